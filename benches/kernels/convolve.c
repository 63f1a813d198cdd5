/* Blurs an n-by-n image of floats, again and again. Usage: convolve [n] */
#include <stdio.h>
#include <stdlib.h>

enum { PASSES = 1000 };

static void blur(int n, const float *from, float *to) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            const float *up = from + (i - 1) * n + j, *at = up + n, *down = at + n;
            to[i * n + j] = 0.05f * (up[-1] + up[1] + down[-1] + down[1])
                          + 0.1f * (up[0] + at[-1] + at[1] + down[0]) + 0.4f * at[0];
        }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 800;
    float *u = malloc((size_t)n * n * sizeof *u), *v = malloc((size_t)n * n * sizeof *v);
    if (n < 3 || !u || !v) return 1;
    for (int i = 0; i < n * n; i++) u[i] = v[i] = 1 + i % 251 / 251.0f;
    for (int pass = 0; pass < PASSES; pass += 2) {
        blur(n, u, v);
        blur(n, v, u);
    }
    printf("%.9g\n%.9g\n", u[n + 1], u[n / 2 * n + n / 2]);
    free(u);
    free(v);
    return 0;
}
