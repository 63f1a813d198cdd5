/* Stands in for parts of the C library in an experiment, through the linker's --wrap.
 *
 * Each part is compiled when its macro is defined. It acts always if the macro is 1, and if it is 2
 * only between errflow_enter and errflow_leave, which rewritten calls are wrapped in. */
#include <locale.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int depth;
#define ACTS(part) ((part) == 1 || depth > 0)

#ifdef BINARY_FILES
#include <fcntl.h>
#include <io.h>

/* Returns the modes that the streams and new files had, a bit for each that was binary. */
static int set_binary(int modes)
{
    fflush(stdout);
    int before = (_fmode == _O_BINARY) << 2;
    _fmode = modes & 4 ? _O_BINARY : _O_TEXT;
    for (int stream = 0; stream < 2; stream++)
        before |= (_setmode(stream, modes >> stream & 1 ? _O_BINARY : _O_TEXT) == _O_BINARY) << stream;
    return before;
}

__attribute__((constructor(101))) static void start_binary(void)
{
    if (ACTS(BINARY_FILES))
        set_binary(7);
}
#endif

#if C_LOCALE == 2
static char program_locale[1024];
#endif

int errflow_enter(void)
{
    if (depth++ > 0)
        return 0;
#if C_LOCALE == 2
    snprintf(program_locale, sizeof program_locale, "%s", setlocale(LC_ALL, NULL));
    setlocale(LC_ALL, "C");
#endif
#if BINARY_FILES == 2
    return set_binary(7);
#endif
    return 0;
}

void errflow_leave(int *entered)
{
    (void)entered;
    if (--depth > 0)
        return;
#if C_LOCALE == 2
    setlocale(LC_ALL, program_locale);
#endif
#if BINARY_FILES == 2
    set_binary(*entered);
#endif
}

#ifdef ONE_RAND
static uint32_t rand_state = 1;
int __real_rand(void);
void __real_srand(unsigned);

void __wrap_srand(unsigned seed)
{
    __real_srand(rand_state = seed);
}

/* The least range that C allows. RAND_MAX is redefined to match where the program is compiled. */
int __wrap_rand(void)
{
    rand_state = rand_state * 747796405u + 2891336453u;
    return ACTS(ONE_RAND) ? (int)(rand_state >> 17) : __real_rand();
}

#ifndef _WIN32
long __real_random(void);
void __real_srandom(unsigned);

void __wrap_srandom(unsigned seed)
{
    __real_srandom(rand_state = seed);
}

/* It has the same range, since programs divide it by RAND_MAX too. */
long __wrap_random(void)
{
    int ours = __wrap_rand();
    return ACTS(ONE_RAND) ? ours : __real_random();
}
#endif
#endif

#ifdef STABLE_SORT
typedef int comparison(const void *, const void *);
void __real_qsort(void *, size_t, size_t, comparison *);

static void merge_sort(char *items, char *spare, size_t count, size_t size, comparison *compare)
{
    if (count < 2)
        return;
    char *middle = items + count / 2 * size, *end = items + count * size;
    merge_sort(items, spare, count / 2, size, compare);
    merge_sort(middle, spare, count - count / 2, size, compare);
    char *left = items, *right = middle, *merged = spare;
    for (; left < middle; merged += size) {
        char **next = right == end || compare(left, right) <= 0 ? &left : &right;
        memcpy(merged, *next, size);
        *next += size;
    }
    /* What remains of the right half is in its place already. */
    memcpy(items, spare, merged - spare);
}

void __wrap_qsort(void *items, size_t count, size_t size, comparison *compare)
{
    char *spare = ACTS(STABLE_SORT) ? malloc(count * size + 1) : NULL;
    if (spare)
        merge_sort(items, spare, count, size, compare);
    else
        __real_qsort(items, count, size, compare);
    free(spare);
}
#endif

#ifdef SHORT_WCHAR
#include "wide.h"
#endif

#if defined ZERO_FILL || defined PATTERN_FILL
#ifdef ZERO_FILL
#define FILL 0
#else
#define FILL 0xfe
#endif
void *__real_malloc(size_t);

void *__wrap_malloc(size_t size)
{
    void *block = __real_malloc(size);
    return block ? memset(block, FILL, size) : block;
}

/* C++'s new and new[], for each type that size_t can be. */
#define NEW(name) void *__wrap_##name(size_t size) { return __wrap_malloc(size ? size : 1); }
NEW(_Znwm) NEW(_Znam) NEW(_Znwj) NEW(_Znaj) NEW(_Znwy) NEW(_Znay)
#endif

#if defined PINNED && !defined _WIN32
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* It advances with each look, so that a program that waits for it gets on. */
static int64_t nanoseconds(void)
{
    static int64_t now = 1000000000000000000;
    return now += 1000000;
}

static long fill(void *block, size_t size)
{
    for (size_t at = 0; at < size; at++)
        ((unsigned char *)block)[at] = (unsigned char)(nanoseconds() / 1000000 * 167);
    return (long)size;
}

#define PIN(type, name, parameters, arguments, body) \
    __attribute__((weak)) type __real_##name parameters; \
    type __wrap_##name parameters \
    { \
        if (!ACTS(PINNED)) \
            return __real_##name arguments; \
        int64_t now = nanoseconds(); \
        body \
    }

PIN(time_t, time, (time_t *to), (to), if (to) *to = now / 1000000000; return now / 1000000000;)
PIN(clock_t, clock, (void), (), return now % 1000000000000 / 1000;)
PIN(int, gettimeofday, (struct timeval *to, void *zone), (to, zone),
    *to = ((struct timeval){now / 1000000000, now % 1000000000 / 1000}); return 0;)
PIN(int, clock_gettime, (clockid_t id, struct timespec *to), (id, to),
    *to = ((struct timespec){now / 1000000000, now % 1000000000}); return 0;)
PIN(int, timespec_get, (struct timespec *to, int base), (to, base),
    *to = ((struct timespec){now / 1000000000, now % 1000000000}); return base;)
PIN(pid_t, getpid, (void), (), (void)now; return 0x7fff0000;)
PIN(ssize_t, getrandom, (void *to, size_t size, unsigned flags), (to, size, flags), (void)now; return fill(to, size);)
PIN(int, getentropy, (void *to, size_t size), (to, size), (void)now; return fill(to, size) < 0;)
/* libstdc++'s system_clock::now, steady_clock::now and random_device. */
PIN(int64_t, _ZNSt6chrono3_V212system_clock3nowEv, (void), (), return now;)
PIN(int64_t, _ZNSt6chrono3_V212steady_clock3nowEv, (void), (), return now;)
PIN(unsigned, _ZNSt13random_device9_M_getvalEv, (void *device), (device), return (unsigned)(now / 1000000);)
#endif

#ifdef ONE_LIBM
#include "libm.h"
#endif
