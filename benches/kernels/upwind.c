/* Carries n values along a flow, with a comparison for each that picks its neighbour. Usage: upwind [n] */
#include "arrays.h"
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 1000 };

static void step(int n, const double *flow, const double *from, double *to) {
    for (int i = 1; i < n - 1; i++) {
        double left = from[i - 1], right = from[i + 1];
        to[i] = 0.7 * from[i] + 0.3 * (flow[i] > 1.4 ? left : right);
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 300000;
    if (n < 3) return 1;
    double *flow = random_array((size_t)n), *u = random_array((size_t)n), *v = random_array((size_t)n);
    for (int t = 0; t < STEPS; t += 2) {
        step(n, flow, u, v);
        step(n, flow, v, u);
    }
    printf("%.17g\n%.17g\n", u[1], u[n / 2]);
    free(flow);
    free(u);
    free(v);
    return 0;
}
