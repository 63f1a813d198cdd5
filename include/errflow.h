/* Marks for errflow. Valid C99 and C++11; outside an errflow build every mark compiles to nothing.
 *
 *   errflow_input(pointer, count, "name")    these elements are a starting point
 *   errflow_output(pointer, count, "name")   these elements are a result
 *   errflow_trick_begin(), errflow_trick_end()
 *                                            between them, within one function, the precise
 *                                            value follows the native one
 */
#ifndef ERRFLOW_H
#define ERRFLOW_H

#ifdef __ERRFLOW__

#ifdef __cplusplus
extern "C" {
#endif
/* errflow replaces calls to these while it compiles; nothing defines them. */
void errflow_mark_input(const volatile void *, __SIZE_TYPE__, const char *) __attribute__((__nothrow__));
void errflow_mark_output(const volatile void *, __SIZE_TYPE__, const char *) __attribute__((__nothrow__));
void errflow_mark_trick_begin(void) __attribute__((__nothrow__));
void errflow_mark_trick_end(void) __attribute__((__nothrow__));
#ifdef __cplusplus
}
#endif

#define errflow_input(pointer, count, name) \
    errflow_mark_input((pointer), (__SIZE_TYPE__)(count) * sizeof *(pointer), (name))
#define errflow_output(pointer, count, name) \
    errflow_mark_output((pointer), (__SIZE_TYPE__)(count) * sizeof *(pointer), (name))
#define errflow_trick_begin() errflow_mark_trick_begin()
#define errflow_trick_end() errflow_mark_trick_end()

#else

/* sizeof keeps the arguments in use without evaluating them. */
#define errflow_input(pointer, count, name) ((void)sizeof((pointer)[0]), (void)sizeof(count), (void)sizeof(name))
#define errflow_output(pointer, count, name) ((void)sizeof((pointer)[0]), (void)sizeof(count), (void)sizeof(name))
#define errflow_trick_begin() ((void)0)
#define errflow_trick_end() ((void)0)

#endif
#endif
