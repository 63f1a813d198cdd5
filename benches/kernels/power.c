/* Power iteration with an n-by-n matrix of floats and sums in double. Usage: power [n] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 200 };

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 1200;
    float *a = malloc((size_t)n * n * sizeof *a), *x = malloc((size_t)n * sizeof *x);
    double *y = malloc((size_t)n * sizeof *y), norm = 0;
    if (n < 1 || !a || !x || !y) return 1;
    for (int i = 0; i < n * n; i++) a[i] = 1 + i % 97 / 97.0f;
    for (int i = 0; i < n; i++) x[i] = 1;
    for (int round = 0; round < ROUNDS; round++) {
        double squares = 0;
        for (int i = 0; i < n; i++) {
            double sum = 0;
            for (int j = 0; j < n; j++) sum += (double)a[i * n + j] * x[j];
            y[i] = sum;
            squares += sum * sum;
        }
        norm = sqrt(squares);
        for (int i = 0; i < n; i++) x[i] = (float)(y[i] / norm);
    }
    printf("%.7g\n%.7g\n", norm, x[n / 2]);
    free(a);
    free(x);
    free(y);
    return 0;
}
