/* Follows a program in one of three ways, which trace/mod.rs chooses and reads.
 *
 * What is stored, decided and returned goes into a hash. One run keeps that hash after every chunk of
 * such events, and another stops at the first chunk that differs. From there on, all events are kept. */
#define _GNU_SOURCE
#include "shared.h"
#include "turns.h"
#include <stdio.h>
#include <string.h>

/* After this many chunks a thread lets the others run, since it may be spinning until one has. */
enum { LONGEST_TURN = 1 << 14 };

static uint64_t *hashes;
static const uint8_t *mutes;
enum { READ = UNREAD + 1 };

static struct watch {
    uintptr_t start, end;
    int mutant;
} watches[1 << 16];
static int watch_count;
static uintptr_t watched_start = UINTPTR_MAX, watched_size, seen[1 << 16];

/* Stands in for the file in a run that is not traced, such as one during the build. */
static TraceHeader nowhere = {.mode = KEEP_EVENTS, .first_chunk = UINT64_MAX}, *trace = &nowhere;

__attribute__((constructor(101))) static void start(void)
{
    TraceHeader *shared = map_shared(TRACE_VARIABLE, 0);
    if (!shared || !(hashes = map_shared(HASHES_VARIABLE, 0)))
        return;
    trace = shared;
    mutes = (uint8_t *)hashes + MUTES_OFFSET;
    if (trace->is_stopped)
        _exit(0);
    map_turns();
    trace->is_keeping = trace->mode == KEEP_EVENTS && trace->digest.events / CHUNK >= trace->first_chunk;
}

static int takes_turns(void)
{
    return __builtin_expect(!__libc_single_threaded, 0) && hashes;
}

static void take_turn(void)
{
    if (takes_turns() && !has_turn())
        wait_for_turn(0);
}

static void stop(void)
{
    trace->is_stopped = 1;
    _exit(0);
}

static int is_muted(uint64_t site)
{
    return mutes && mutes[site % CHUNKS];
}

static void keep(uint64_t site, uintptr_t stack, uint64_t a, uint64_t b, uint64_t c)
{
    if (trace->kept >= trace->capacity)
        stop();
    if (is_muted(site))
        a = b = c = 0;
    ((Event *)(trace + 1))[trace->kept++] = (Event){(uint32_t)site, (uint32_t)stack, {a, b, c}};
}

static uint8_t *state_of(int mutant)
{
    return (uint8_t *)hashes + STATES_OFFSET + mutant;
}

__attribute__((noinline)) static void note_read(uintptr_t address)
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

/* The two hooks below run for nearly every instruction. What is rare is apart, so that they save no registers. */
__attribute__((noinline)) static void note(uint64_t site, uint64_t a, uint64_t b, uint64_t c, uintptr_t stack)
{
    if (a - watched_start < watched_size)
        note_read(a);
    if (trace->is_keeping) {
        take_turn();
        keep(site, stack, a, b, c);
    }
}

void errflow_note(uint64_t site, uint64_t a, uint64_t b, uint64_t c)
{
    if (__builtin_expect(a - watched_start < watched_size || trace->is_keeping, 0))
        note(site, a, b, c, (uintptr_t)__builtin_frame_address(0));
}

__attribute__((noinline)) static void end_chunk(void)
{
    uint64_t chunk = trace->digest.events / CHUNK - 1;
    if (trace->mode == KEEP_EVENTS)
        trace->is_keeping = chunk + 1 >= trace->first_chunk;
    else if (chunk >= CHUNKS || (trace->mode == COMPARE_HASHES && hashes[chunk] != trace->digest.hash))
        stop();
    else if (trace->mode == KEEP_HASHES)
        hashes[chunk] = trace->digest.hash;
    if (takes_turns() && ++turns->chunks >= LONGEST_TURN)
        wait_for_turn(0);
}

static inline void mix(uint64_t a, uint64_t b)
{
    /* The costly steps do not wait for the previous event's. */
    uint64_t event = (a * 0xd6e8feb86659fd93u + b) * 0x9e3779b97f4a7c15u;
    trace->digest.hash = trace->digest.hash * 5 + (event ^ event >> 29);
    if (++trace->digest.events % CHUNK == 0)
        end_chunk();
}

__attribute__((noinline)) static void hash(uint64_t site, uint64_t a, uint64_t b, uint64_t c, uintptr_t stack)
{
    take_turn();
    if (trace->is_keeping)
        keep(site, stack, a, b, c);
    else if (is_muted(site))
        mix(0, 0);
    else
        mix(a, b);
}

/* Like errflow_note, and `a` and `b` count as the program's state. */
void errflow_hash(uint64_t site, uint64_t a, uint64_t b, uint64_t c)
{
    if (__builtin_expect(!__libc_single_threaded || trace->is_keeping || is_muted(site), 0))
        hash(site, a, b, c, (uintptr_t)__builtin_frame_address(0));
    else
        mix(a, b);
}

/* Follows a call that may have started or woken a thread, which must not race with this one. */
void errflow_settle(void)
{
    if (takes_turns()) {
        trace->has_threads = 1;
        wait_for_turn(has_turn());
    }
}

/* The rest stand in for what programs seed their hash tables with, so that two traces can agree. */
long errflow_time(long *to)
{
    return to ? *to = 1000000000 : 1000000000;
}

long errflow_clock(void)
{
    return 1000;
}

/* Any large file will do that is the same in each run. */
static const char *steady(const char *path)
{
    return path && (!strcmp(path, "/dev/urandom") || !strcmp(path, "/dev/random")) ? "/bin/sh" : path;
}

int errflow_open(const char *path, int flags, int mode)
{
    return open((flags & O_ACCMODE) == O_RDONLY ? steady(path) : path, flags, mode);
}

FILE *errflow_fopen(const char *path, const char *mode)
{
    return fopen(mode && *mode == 'r' && !strchr(mode, '+') ? steady(path) : path, mode);
}

long errflow_getrandom(unsigned char *bytes, size_t count)
{
    static uint64_t state;
    for (size_t at = 0; at < count; at++)
        bytes[at] = (state = state * 6364136223846793005u + 1442695040888963407u) >> 56;
    return count;
}
