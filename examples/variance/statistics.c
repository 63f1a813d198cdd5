/* The one-pass formula cancels when the mean is large beside the spread; two passes do not. */
#include "statistics.h"

double one_pass_variance(const double *values, int count) {
    double sum = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    return (squares - sum * sum / count) / (count - 1);
}

double two_pass_variance(const double *values, int count) {
    double sum = 0, squares = 0;
    for (int i = 0; i < count; i++) sum += values[i];
    double mean = sum / count;
    for (int i = 0; i < count; i++) squares += (values[i] - mean) * (values[i] - mean);
    return squares / (count - 1);
}
