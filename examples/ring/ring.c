/* Positions in a ring buffer. */
#include "ring.h"

int ring_next(int position, int size) {
    return (position + 1) % size;
}

int ring_room(int used, int size) {
    return size - used;
}
