/* A shear wave that decays on a periodic lattice, by the lattice Boltzmann method with nine velocities. */
#include <math.h>
#include <stdio.h>
#include "errflow.h"

enum { SIDE = 6, CELLS = SIDE * SIDE, WAYS = 9, STEPS = 10 };

static const int east[WAYS] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
static const int north[WAYS] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static double weights[WAYS] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};
static double present[CELLS * WAYS];
static double coming[CELLS * WAYS];
static double speeds[CELLS];

static double equilibrium(int way, double mass, double u, double v)
{
    double along = east[way] * u + north[way] * v;
    double kinetic = 1.5 * (u * u + v * v);
    double shape = 1.0 + 3.0 * along + 4.5 * along * along - kinetic;
    return weights[way] * mass * shape;
}

static void collide(int cell, double rate)
{
    double density = 0.0;
    double eastward = 0.0;
    double northward = 0.0;
    for (int way = 0; way < WAYS; way++) {
        double share = present[cell * WAYS + way];
        density += share;
        eastward += east[way] * share;
        northward += north[way] * share;
    }
    speeds[cell] = eastward / density;
    for (int way = 0; way < WAYS; way++) {
        int to = (cell / SIDE + north[way] + SIDE) % SIDE * SIDE + (cell + east[way] + SIDE) % SIDE;
        double target = equilibrium(way, density, eastward / density, northward / density);
        double excess = present[cell * WAYS + way] - target;
        coming[to * WAYS + way] = present[cell * WAYS + way] - rate * excess;
    }
}

int main(void)
{
    double amplitude = 0.03;
    errflow_input(&amplitude, 1, "amplitude");
    for (int at = 0; at < CELLS * WAYS; at++) {
        double phase = 2.0 * M_PI * (at / WAYS / SIDE + 0.3) / SIDE;
        present[at] = equilibrium(at % WAYS, 1.0, amplitude * sin(phase), 0.01);
    }
    for (int step = 0; step < STEPS; step++) {
        for (int cell = 0; cell < CELLS; cell++)
            collide(cell, 1.3);
        for (int at = 0; at < CELLS * WAYS; at++)
            present[at] = coming[at];
    }
    errflow_output(speeds, CELLS, "speeds");
    for (int i = 0; i < CELLS; i++)
        printf("%.17g\n", speeds[i]);
    return 0;
}
