/* Sums up the readings of a pressure gauge. Each analysis finds something in it: try `errflow check`. */
#include <math.h>
#include <stdio.h>
#include "errflow.h"

enum { COUNT = 12 };

static float mean_of(const float *readings)
{
    float sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += readings[i];
    return sum / COUNT;
}

static float noise_of(const float *readings, float mean)
{
    float squares = 0;
    for (int i = 0; i < COUNT; i++)
        squares += readings[i] * readings[i];
    float variance = squares / COUNT - mean * mean;
    return sqrtf(fabsf(variance));
}

static int alarm_level(float pressure, float limit)
{
    float excess = pressure - limit;
    if (excess < 0)
        return 0;
    return excess > 50 ? 2 : 1;
}

static unsigned tag_of(const char *name)
{
    unsigned tag = 0;
    while (*name)
        tag = 31 * tag + *name++;
    return tag % 1000;
}

int main(void)
{
    float readings[COUNT], limit = 1100;
    for (int i = 0; i < COUNT; i++)
        readings[i] = 1013 + i % 4 / 16.0f;
    errflow_input(readings, COUNT, "readings");
    errflow_input(&limit, 1, "limit");

    float mean = mean_of(readings), noise = noise_of(readings, mean);
    errflow_output(&noise, 1, "noise");
    printf("station %u\n", tag_of("Zürich"));
    printf("mean %.1f, alarm %d\n", mean, alarm_level(mean, limit));
    printf("noise %.3f\n", noise);
    return 0;
}
