/* Moves n damped oscillators, each a struct of reals. Usage: springs [n] */
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 1000 };

struct body {
    double x, y, vx, vy, stiffness;
    int kind;
};

static void step(struct body *body, double dt) {
    body->vx -= dt * (body->stiffness * (body->x - 3) + 0.1 * body->vx);
    body->vy -= dt * (body->stiffness * (body->y - body->kind) + 0.1 * body->vy);
    body->x += dt * body->vx;
    body->y += dt * body->vy;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 100000;
    struct body *bodies = malloc((size_t)n * sizeof *bodies);
    if (n < 1 || !bodies) return 1;
    for (int i = 0; i < n; i++)
        bodies[i] = (struct body){2 + i % 7 / 7.0, 4 + i % 11 / 11.0, 0, 0, 1 + i % 5 / 5.0, 4 + i % 2};
    for (int t = 0; t < STEPS; t++)
        for (int i = 0; i < n; i++) step(&bodies[i], 0.01);
    printf("%.17g\n%.17g\n", bodies[0].x, bodies[n / 2].y);
    free(bodies);
    return 0;
}
