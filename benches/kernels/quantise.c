/* Converts n reals to whole numbers, on many scales. Usage: quantise [n] */
#include "arrays.h"
#include <stdio.h>
#include <stdlib.h>

enum { SCALES = 2000 };

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 300000;
    int *levels = calloc((size_t)n, sizeof *levels);
    if (n < 1 || !levels) return 1;
    double *signal = random_array((size_t)n);
    for (int round = 0; round < SCALES; round++) {
        double scale = 3.14159 * (round + 1);
        for (int i = 0; i < n; i++) levels[i] += (int)(scale * signal[i] + 0.4142);
    }
    printf("%d\n%d\n%.17g\n", levels[0], levels[n / 2], signal[n / 2] / 3);
    free(levels);
    free(signal);
    return 0;
}
