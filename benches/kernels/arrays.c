/* Makes arrays for kernels in other files, which so cannot know who else writes to them. */
#include "arrays.h"
#include <stdlib.h>

double *random_array(size_t count) {
    static unsigned seed = 1;
    double *array = malloc(count * sizeof *array);
    if (!array) exit(1);
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1103515245u + 12345u;
        array[i] = 1 + (seed >> 16) / 65537.0;
    }
    return array;
}
