/* Prints the variance of the numbers on stdin, computed in two ways. */
#include <stdio.h>

#include "statistics.h"

enum { MOST = 1000 };

int main(void) {
    double values[MOST];
    int count = 0;
    while (count < MOST && scanf("%lf", &values[count]) == 1) count++;
    if (count < 2) return 1;
    printf("one pass:   %.6f\n", one_pass_variance(values, count));
    printf("two passes: %.6f\n", two_pass_variance(values, count));
    return 0;
}
