#include <stddef.h>

/* Gives numbers between 1 and 2, the same in each run. */
double *random_array(size_t count);
