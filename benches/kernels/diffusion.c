/* Heat along a rod, for `approx`: five operations on reals for each cell and step. */
#include <stdio.h>
#include <stdlib.h>
#include "errflow.h"

enum { CELLS = 20000 };

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 100;
    double rate = 0.2, *heat = malloc(CELLS * sizeof *heat), total = 0;
    for (int i = 0; i < CELLS; i++)
        heat[i] = 1 + i % 17;
    errflow_input(heat, CELLS, "heat");
    errflow_input(&rate, 1, "rate");
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < CELLS - 1; i++) {
            double curve = heat[i - 1] - 2 * heat[i] + heat[i + 1];
            heat[i] += rate * curve;
        }
    }
    errflow_output(heat, CELLS, "heat");
    for (int i = 0; i < CELLS; i++)
        total += heat[i];
    printf("%g\n", total);
    return 0;
}
