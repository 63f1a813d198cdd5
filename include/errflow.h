/* Marks for errflow. Valid C99 and C++11; outside an errflow build every mark compiles to nothing.
 *
 *   errflow_input(pointer, count, "name")    these elements are a starting point, and may carry error
 *   errflow_output(pointer, count, "name")   these elements are a result
 *   errflow_symbolic(pointer, count, "name") like errflow_input, but they carry no error
 *   errflow_constant(value, "name")          this value, which may carry error but is otherwise fixed
 *   errflow_block_begin("name"), errflow_block_end()
 *                                            `approx` gives a verdict on what runs between them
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
void errflow_mark_input(const volatile void *, __SIZE_TYPE__, const char *, int) __attribute__((__nothrow__));
void errflow_mark_symbolic(const volatile void *, __SIZE_TYPE__, const char *, int) __attribute__((__nothrow__));
void errflow_mark_constant(const volatile void *, __SIZE_TYPE__, const char *, int) __attribute__((__nothrow__));
void errflow_mark_output(const volatile void *, __SIZE_TYPE__, const char *, int) __attribute__((__nothrow__));
void errflow_mark_block_begin(const char *) __attribute__((__nothrow__));
void errflow_mark_block_end(void) __attribute__((__nothrow__));
void errflow_mark_trick_begin(void) __attribute__((__nothrow__));
void errflow_mark_trick_end(void) __attribute__((__nothrow__));
#ifdef __cplusplus
}
#endif

/* The last argument tells the elements' type by its size and its class. */
#define ERRFLOW_MARK_(role, pointer, count, name) \
    errflow_mark_##role((pointer), (__SIZE_TYPE__)(count) * sizeof *(pointer), (name), \
                        (int)(sizeof *(pointer) % 256 * 256) + (__builtin_classify_type(*(pointer)) & 255))
#define errflow_input(pointer, count, name) ERRFLOW_MARK_(input, pointer, count, name)
#define errflow_symbolic(pointer, count, name) ERRFLOW_MARK_(symbolic, pointer, count, name)
#define errflow_output(pointer, count, name) ERRFLOW_MARK_(output, pointer, count, name)
#define errflow_constant(value, name) \
    (__extension__({ __typeof__((value) + 0) errflow_value = (value); \
                     ERRFLOW_MARK_(constant, &errflow_value, 1, name); errflow_value; }))
#define errflow_block_begin(name) errflow_mark_block_begin("" name)
#define errflow_block_end() errflow_mark_block_end()
#define errflow_trick_begin() errflow_mark_trick_begin()
#define errflow_trick_end() errflow_mark_trick_end()

#else

/* sizeof keeps the arguments in use without evaluating them. */
#define errflow_input(pointer, count, name) ((void)sizeof((pointer)[0]), (void)sizeof(count), (void)sizeof(name))
#define errflow_output(pointer, count, name) ((void)sizeof((pointer)[0]), (void)sizeof(count), (void)sizeof(name))
#define errflow_symbolic(pointer, count, name) errflow_input(pointer, count, name)
#define errflow_constant(value, name) (value)
#define errflow_block_begin(name) ((void)0)
#define errflow_block_end() ((void)0)
#define errflow_trick_begin() ((void)0)
#define errflow_trick_end() ((void)0)

#endif
#endif
