/* The inner products of n vectors that another file has made. Usage: gram [n] */
#include "arrays.h"
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 900;
    if (n < 1) return 1;
    double *a = random_array((size_t)n * n), *gram = random_array((size_t)n * n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += a[i * n + k] * a[j * n + k];
            gram[i * n + j] = gram[j * n + i] = sum;
        }
    printf("%.17g\n%.17g\n", gram[n - 1], gram[n / 2 * n + n / 2]);
    free(a);
    free(gram);
    return 0;
}
