/* Read before each of musl's math sources, so that they compile against the system's headers. */
#define _GNU_SOURCE
#include <math.h>

#define hidden
#define weak_alias(name, alias) struct musl_unused
