/* Finds edges by counting the neighbours that are like each pixel, and prints them as a PGM picture.
 *
 * A pixel takes one of two paths, which share their variables. On the first it is flat, and the variables
 * only show by how much. On the second they make the picture. Try:
 *
 *   errflow approx examples/edges.c --inject 0.5 --inject-into flat
 */
#include <math.h>
#include <stdio.h>
#include "errflow.h"

enum { SIDE = 96, RADIUS = 2, MASK = (2 * RADIUS + 1) * (2 * RADIUS + 1) };

static double picture[SIDE][SIDE];
static unsigned char edges[SIDE][SIDE];

/* A disc, a tilted square and a bar, on a gentle slope with some grain. */
static double scene(int x, int y)
{
    double grain = (x * 7 + y * 13) % 5;
    if (hypot(x - 32, y - 34) < 21)
        return 200 + grain;
    if (fabs(x - 64.0) + fabs(y - 60.0) < 25)
        return 140 + grain;
    return (y > 76 && y < 86 && x > 8 && x < 44 ? 230 : 40 + x / 4.0) + grain;
}

static double likeness(int x, int y)
{
    double area = 0.0;
    for (int dy = -RADIUS; dy <= RADIUS; dy++)
        for (int dx = -RADIUS; dx <= RADIUS; dx++)
            area += exp(-pow((picture[y + dy][x + dx] - picture[y][x]) / 25.0, 6.0));
    return area;
}

int main(void)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            picture[y][x] = scene(x, y);
    errflow_input(&picture[0][0], SIDE * SIDE, "picture");

    for (int y = RADIUS; y < SIDE - RADIUS; y++) {
        for (int x = RADIUS; x < SIDE - RADIUS; x++) {
            double area = likeness(x, y), unlike, strength;
            if (area > 0.85 * MASK) {
                errflow_block_begin("flat");
                unlike = MASK - area;
                strength = 2.0 * unlike;
                errflow_block_end();
            } else {
                errflow_block_begin("edge");
                unlike = MASK - area;
                strength = 22.0 * unlike;
                errflow_block_end();
            }
            edges[y][x] = (unsigned char)fmin(fmax(strength, 0.0), 255.0);
        }
    }
    errflow_output(&edges[0][0], SIDE * SIDE, "edges");
    printf("P5 %d %d 255\n", SIDE, SIDE);
    fwrite(edges, 1, sizeof edges, stdout);
    return 0;
}
