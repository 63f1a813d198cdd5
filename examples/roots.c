/* The roots of a*x^2 + b*x + c by the school formula, which loses the small one. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    double a = 1, b = argc > 1 ? atof(argv[1]) : 1e9, c = 1;
    double d = b * b - 4 * a * c;
    double x1 = (-b + sqrt(d)) / (2 * a);
    double x2 = (-b - sqrt(d)) / (2 * a);

    /* The product of the roots is c / a, which gives the small one without a subtraction. */
    double stable_x1 = c / (a * x2);
    printf("%.17g\n", x1);
    printf("%.17g\n", x2);
    printf("%.17g\n", stable_x1);
    return 0;
}
