/* Smooths n numbers by harmonic means, with a division for each. Usage: harmonic [n] */
#include "arrays.h"
#include <stdio.h>
#include <stdlib.h>

enum { PASSES = 1000 };

static void smooth(int n, const double *from, double *to) {
    for (int i = 1; i < n - 1; i++) to[i] = 2 * from[i - 1] * from[i + 1] / (from[i - 1] + from[i + 1]);
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 300000;
    if (n < 3) return 1;
    double *u = random_array((size_t)n), *v = random_array((size_t)n);
    for (int pass = 0; pass < PASSES; pass += 2) {
        smooth(n, u, v);
        smooth(n, v, u);
    }
    printf("%.17g\n%.17g\n", u[1], u[n / 2]);
    free(u);
    free(v);
    return 0;
}
