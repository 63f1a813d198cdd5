/* Follows the main thread in one of three ways, which trace/mod.rs chooses and reads.
 *
 * What is stored, decided and returned goes into a hash. One run keeps that hash after every chunk of
 * such events, and another stops at the first chunk that differs. From there on, all events are kept. */
#define _GNU_SOURCE
#include "shared.h"

enum { KEEP_HASHES, COMPARE_HASHES, KEEP_EVENTS };

struct event {
    uint32_t site, stack;
    uint64_t values[3];
};

static struct trace {
    uint64_t mode, first_chunk, capacity;
    uint64_t hashed, hash, kept, is_stopped, unused;
    struct event events[];
} *trace;

static uint64_t *hashes;
static int is_keeping;
/* Other threads have their stacks elsewhere. */
static uintptr_t stack_floor = UINTPTR_MAX;

__attribute__((constructor(101))) static void start(void)
{
    if (!(trace = map_shared("ERRFLOW_TRACE")) || !(hashes = map_shared("ERRFLOW_HASHES")))
        return;
    if (trace->is_stopped)
        _exit(0);
    stack_floor = (uintptr_t)__builtin_frame_address(0) - (64 << 20);
    is_keeping = trace->mode == KEEP_EVENTS && trace->hashed / CHUNK >= trace->first_chunk;
}

static void stop(void)
{
    trace->is_stopped = 1;
    _exit(0);
}

static void keep(uint64_t site, uintptr_t stack, uint64_t a, uint64_t b, uint64_t c)
{
    if (trace->kept >= trace->capacity)
        stop();
    trace->events[trace->kept++] = (struct event){(uint32_t)site, (uint32_t)stack, {a, b, c}};
}

#pragma GCC visibility push(hidden)

void errflow_note(uint64_t site, uint64_t a, uint64_t b, uint64_t c)
{
    uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    if (is_keeping && stack > stack_floor)
        keep(site, stack, a, b, c);
}

/* Like errflow_note, and `a` and `b` count as the program's state. */
void errflow_hash(uint64_t site, uint64_t a, uint64_t b, uint64_t c)
{
    uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    if (stack < stack_floor)
        return;
    if (is_keeping)
        return keep(site, stack, a, b, c);
    uint64_t mixed = (trace->hash ^ a) * 0x9e3779b97f4a7c15u + b;
    trace->hash = mixed ^ mixed >> 29;
    if (++trace->hashed % CHUNK)
        return;
    uint64_t chunk = trace->hashed / CHUNK - 1;
    if (trace->mode == KEEP_EVENTS)
        is_keeping = chunk + 1 >= trace->first_chunk;
    else if (chunk >= CHUNKS || (trace->mode == COMPARE_HASHES && hashes[chunk] != trace->hash))
        stop();
    else if (trace->mode == KEEP_HASHES)
        hashes[chunk] = trace->hash;
}

/* These stand in for time and clock, which programs seed their hash tables with. */
long errflow_time(long *to)
{
    return to ? *to = 1000000000 : 1000000000;
}

long errflow_clock(void)
{
    return 1000;
}
