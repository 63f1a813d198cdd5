/* Two ways to compute a sample variance. */
double one_pass_variance(const double *values, int count);
double two_pass_variance(const double *values, int count);
