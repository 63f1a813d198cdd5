/* KLEE's marks, as ApproxSymate's programs use them. `errflow approx` gives them their meaning, and in
 * errflow's other builds they do nothing. */
#ifndef ERRFLOW_KLEE_H
#define ERRFLOW_KLEE_H

#include <stdint.h>
#include <stdlib.h>

#define ERRFLOW_KLEE_ __attribute__((__weak__, __nothrow__, __nodebug__)) void

#ifdef __cplusplus
extern "C" {
#endif
ERRFLOW_KLEE_ klee_make_symbolic(void *start, size_t size, const char *name) { (void)start, (void)size, (void)name; }
ERRFLOW_KLEE_ klee_track_error(void *start, const char *name) { (void)start, (void)name; }
ERRFLOW_KLEE_ klee_silent_exit(int status) { exit(status); }
#ifdef __cplusplus
}
#endif

#define klee_assume(condition) ((condition) ? (void)0 : klee_silent_exit(0))
#define klee_bound_error(value, name, bound) ((void)sizeof(value), (void)sizeof(name), (void)sizeof(bound))

#endif
