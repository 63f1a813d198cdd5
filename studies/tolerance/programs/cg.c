/* A fixed number of steps of conjugate gradients, on a tridiagonal system. */
#include <stdio.h>
#include "errflow.h"

enum { ORDER = 40, STEPS = 25 };

static double diagonal[ORDER];
static double load[ORDER];
static double solution[ORDER];
static double residual[ORDER];
static double direction[ORDER];
static double image[ORDER];

static void multiply(double coupling)
{
    for (int i = 0; i < ORDER; i++) {
        double left = i > 0 ? direction[i - 1] : 0.0;
        double right = i + 1 < ORDER ? direction[i + 1] : 0.0;
        double own = diagonal[i] * direction[i];
        double pull = coupling * (left + right);
        image[i] = own - pull;
    }
}

int main(void)
{
    for (int i = 0; i < ORDER; i++) {
        diagonal[i] = 2.21 + 0.003 * (i % 5);
        load[i] = 1.0 + 0.1 * (i * 7 % 11);
    }
    errflow_input(load, ORDER, "load");
    double energy = 0.0;
    for (int i = 0; i < ORDER; i++) {
        direction[i] = residual[i] = load[i];
        energy += load[i] * load[i];
    }
    for (int step = 0; step < STEPS; step++) {
        multiply(1.1);
        double curvature = 0.0;
        for (int i = 0; i < ORDER; i++)
            curvature += direction[i] * image[i];
        double length = energy / curvature;
        double remaining = 0.0;
        for (int i = 0; i < ORDER; i++) {
            double move = length * direction[i];
            solution[i] += move;
            residual[i] -= length * image[i];
            remaining += residual[i] * residual[i];
        }
        double turn = remaining / energy;
        energy = remaining;
        for (int i = 0; i < ORDER; i++)
            direction[i] = residual[i] + turn * direction[i];
    }
    errflow_output(solution, ORDER, "solution");
    for (int i = 0; i < ORDER; i++)
        printf("%.17g\n", solution[i]);
    return 0;
}
