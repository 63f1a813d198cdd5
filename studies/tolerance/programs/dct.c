/* The 8x8 discrete cosine transform of four blocks, by rows and then by columns. */
#include <math.h>
#include <stdio.h>
#include "errflow.h"

enum { SIDE = 8, AREA = SIDE * SIDE, BLOCKS = 4 };

static double basis[AREA];
static double samples[BLOCKS * AREA];
static double halfway[AREA];
static double spectrum[BLOCKS * AREA];

static void prepare(void)
{
    for (int wave = 0; wave < SIDE; wave++) {
        double share = wave == 0 ? 0.125 : 0.25;
        double scale = sqrt(share);
        double frequency = M_PI * wave / SIDE;
        for (int at = 0; at < SIDE; at++) {
            double centre = at + 0.5;
            double angle = frequency * centre;
            double height = cos(angle);
            basis[wave * SIDE + at] = scale * height;
        }
    }
}

static void transform(int block)
{
    double offset = 128.0;
    for (int cell = 0; cell < AREA; cell++) {
        double across = 0.0;
        for (int at = 0; at < SIDE; at++) {
            double sample = samples[block * AREA + cell / SIDE * SIDE + at];
            double centred = sample - offset;
            double part = centred * basis[cell % SIDE * SIDE + at];
            across += part;
        }
        halfway[cell] = across;
    }
    for (int cell = 0; cell < AREA; cell++) {
        double down = 0.0;
        for (int at = 0; at < SIDE; at++) {
            double weight = basis[cell / SIDE * SIDE + at];
            double term = halfway[at * SIDE + cell % SIDE] * weight;
            down += term;
        }
        double quantum = 4.0 + cell / SIDE + cell % SIDE;
        spectrum[block * AREA + cell] = down / quantum;
    }
}

int main(void)
{
    for (int i = 0; i < BLOCKS * AREA; i++)
        samples[i] = 90 + i * 73 % 97;
    errflow_input(samples, BLOCKS * AREA, "samples");
    prepare();
    for (int block = 0; block < BLOCKS; block++)
        transform(block);
    errflow_output(spectrum, BLOCKS * AREA, "spectrum");
    for (int i = 0; i < BLOCKS * AREA; i++)
        printf("%.17g\n", spectrum[i]);
    return 0;
}
