/* Prints what a new formula gives at some points, and then how long it takes beside the old one.
   errflow writes formulas.h, with the type `real`, the functions `before` and `after`, and WIDTH.
   The arguments are a file of points as doubles, their number, and how many of the first are to be timed. */
#include "formulas.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 9, CALLS = 30000 };

static double seconds(real (*volatile formula)(const real *), const real *points, int count)
{
    static volatile real sink;
    struct timespec start, end;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (int turn = 0; turn <= CALLS / count; turn++)
        for (int point = 0; point < count; point++)
            sink = formula(points + WIDTH * point);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 4 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 1;
    int count = atoi(argv[2]), timed = atoi(argv[3]);
    real *points = malloc(sizeof(real) * WIDTH * count);
    double value, least[2] = {1e9, 1e9};

    for (int index = 0; index < WIDTH * count && fread(&value, sizeof value, 1, file) == 1; index++)
        points[index] = (real)value;
    for (int point = 0; point < count; point++)
        printf("%.17g\n", (double)after(points + WIDTH * point));
    for (int round = 0; round < 2 * ROUNDS; round++)
        least[round % 2] = fmin(least[round % 2], seconds(round % 2 ? after : before, points, timed));
    printf("%g\n", least[1] / least[0]);
    return 0;
}
