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
    uint64_t hashed, hash, kept, is_stopped, has_threads;
    struct event events[];
} *trace;

/* After the hashes comes a byte for each mutant, which says whether its element of a table is read. */
static uint64_t *hashes;
enum { UNREAD = 1, READ };

static struct watch {
    uintptr_t start, end;
    int mutant;
} watches[1 << 16];
static int watch_count;
static uintptr_t watched_start = UINTPTR_MAX, watched_size, seen[1 << 16];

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

static uint8_t *state_of(int mutant)
{
    return (uint8_t *)(hashes + CHUNKS) + mutant;
}

static void note_read(uintptr_t address)
{
    if (seen[address & 0xffff] == address)
        return;
    seen[address & 0xffff] = address;
    for (struct watch *watch = watches; watch < watches + watch_count; watch++)
        if (address + 8 > watch->start && address < watch->end)
            *state_of(watch->mutant) = READ;
}

#pragma GCC visibility push(hidden)

void errflow_watch(int mutant, void *place, size_t size)
{
    if (!hashes || trace->mode != KEEP_HASHES || watch_count == 1 << 16 || mutant >= CHUNKS)
        return;
    uintptr_t start = (uintptr_t)place, end = watch_count ? watched_start + watched_size : 0;
    watches[watch_count++] = (struct watch){start, start + size, mutant};
    *state_of(mutant) = *state_of(mutant) ? *state_of(mutant) : UNREAD;
    watched_start = start - 8 < watched_start ? start - 8 : watched_start;
    watched_size = (start + size > end ? start + size : end) - watched_start;
}

void errflow_note(uint64_t site, uint64_t a, uint64_t b, uint64_t c)
{
    uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    if (a - watched_start < watched_size)
        note_read(a);
    if (is_keeping && stack > stack_floor)
        keep(site, stack, a, b, c);
}

/* Like errflow_note, and `a` and `b` count as the program's state. */
void errflow_hash(uint64_t site, uint64_t a, uint64_t b, uint64_t c)
{
    uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    if (stack < stack_floor) {
        if (hashes && !trace->has_threads)
            trace->has_threads = 1;
        return;
    }
    if (is_keeping)
        return keep(site, stack, a, b, c);
    /* Mixed last, or a value that is stored and then returned could cancel itself. */
    uint64_t mixed = (trace->hash ^ (a * 0xd6e8feb86659fd93u + b)) * 0x9e3779b97f4a7c15u;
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
