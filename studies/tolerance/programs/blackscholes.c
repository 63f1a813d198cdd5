/* European options near the money, with a polynomial for the normal distribution. */
#include <math.h>
#include <stdio.h>
#include "errflow.h"

enum { OPTIONS = 32 };

static double normal(double deviations)
{
    double distance = fabs(deviations);
    double density = exp(-0.5 * distance * distance) * 0.3989422804014327;
    double k = 1.0 / (1.0 + 0.2316419 * distance);
    double inner = 1.781477937 + k * (-1.821255978 + k * 1.330274429);
    double polynomial = k * (0.319381530 + k * (-0.356563782 + k * inner));
    double tail = density * polynomial;
    return deviations < 0.0 ? tail : 1.0 - tail;
}

static double call(double spot, double strike, double rate, double volatility, double years)
{
    double root = sqrt(years);
    double spread = volatility * root;
    double moneyness = log(spot / strike);
    double drift = (rate + 0.5 * volatility * volatility) * years;
    double upper = (moneyness + drift) / spread;
    double lower = upper - spread;
    double discounted = strike * exp(-rate * years);
    double gain = spot * normal(upper);
    double cost = discounted * normal(lower);
    double value = gain - cost;
    return value;
}

int main(void)
{
    double spots[OPTIONS];
    double prices[OPTIONS];
    for (int i = 0; i < OPTIONS; i++)
        spots[i] = 98.7 + 0.083 * i;
    errflow_input(spots, OPTIONS, "spots");
    for (int i = 0; i < OPTIONS; i++)
        prices[i] = call(spots[i], 100.1, 0.031, 0.05 + 0.001 * (i % 7), 0.03 + 0.007 * (i % 5));
    errflow_output(prices, OPTIONS, "prices");
    for (int i = 0; i < OPTIONS; i++)
        printf("%.17g\n", prices[i]);
    return 0;
}
