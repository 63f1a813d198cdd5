/* The second check is too weak to notice a wrong amount of room. */
#include <assert.h>

#include "ring.h"

int main(void) {
    assert(ring_next(2, 4) == 3 && ring_next(3, 4) == 0);
    assert(ring_room(3, 8) > 0);
    return 0;
}
