/* Gaussian pairs by the polar method, from a congruential generator that computes in doubles. */
#include <math.h>
#include <stdio.h>
#include "errflow.h"

enum { PAIRS = 256 };

static double state = 271828183.0;

/* state = 5^13 * state mod 2^46, in halves of 23 bits so that every product is exact. */
static double draw(void)
{
    double half = 8388608.0;
    double factor = 1220703125.0;
    double factor_high = floor(factor / half);
    double factor_low = factor - half * factor_high;
    double state_high = floor(state / half);
    double state_low = state - half * state_high;
    double cross = factor_high * state_low + factor_low * state_high;
    double middle = cross - half * floor(cross / half);
    double whole = half * middle + factor_low * state_low;
    state = whole - half * half * floor(whole / half / half);
    double uniform = state / half / half;
    return uniform;
}

int main(void)
{
    double deviation = 1.3;
    double moments[4] = {0.0};
    errflow_input(&deviation, 1, "deviation");
    for (int pair = 0; pair < PAIRS; pair++) {
        double x = 2.0 * draw() - 1.0;
        double y = 2.0 * draw() - 1.0;
        double radius2 = x * x + y * y;
        if (radius2 <= 1.0) {
            double logarithm = log(radius2);
            double stretch = deviation * sqrt(-2.0 * logarithm / radius2);
            double first = x * stretch;
            double second = y * stretch;
            moments[0] += fabs(first);
            moments[1] += fabs(second);
            moments[2] += first * first;
            moments[3] += second * second;
        }
    }
    errflow_output(moments, 4, "moments");
    for (int i = 0; i < 4; i++)
        printf("%.17g\n", moments[i]);
    return 0;
}
