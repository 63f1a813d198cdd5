/* Counts, in one run of the unmutated program, how often each probe is reached and at which depth,
 * which calls lead where, and what goes into and out of each function. abi.rs describes the file. */
#include "shared.h"
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#else
#define __libc_single_threaded 0
#endif

static struct {
    SurveyHeader header;
    u32 used[2 * ENTRIES];
    Entry entries[2 * ENTRIES];
} *survey;
static Calls *functions;

enum { PROBES = 0, STACKS = ENTRIES };

/* This holds the depth, and in its low half the current stack's entry plus one. Libraries share the program's. */
__thread uint64_t errflow_context;

__attribute__((constructor(101))) static void start(void)
{
    survey = map_shared(SURVEY_VARIABLE, 1);
    functions = map_shared(CALLS_VARIABLE, 1);
}

static uint64_t add(uint64_t *to, uint64_t amount)
{
    return __libc_single_threaded ? (*to += amount) : __sync_add_and_fetch(to, amount);
}

/* `table` is where one of the two starts. The list of what is used spares errflow a search of both. */
static Entry *find(int table, uint64_t key)
{
    uint64_t at = key * 0x9e3779b97f4a7c15u >> 40;
    for (int tries = 0; tries < 64; tries++) {
        u32 slot = table + (at + tries) % ENTRIES;
        Entry *entry = &survey->entries[slot];
        if (!entry->key && __sync_bool_compare_and_swap(&entry->key, 0, key))
            survey->used[__sync_fetch_and_add(&survey->header.used, 1) % (2 * ENTRIES)] = slot;
        if (entry->key == key)
            return entry;
    }
    survey->header.is_full = 1;
    return NULL;
}

#pragma GCC visibility push(hidden)

int errflow_hit(int probe, int is_infected)
{
    uint64_t name = (uint64_t)(probe + 1) << 32;
    Entry *entry = survey ? find(PROBES, name | errflow_context >> 32) : NULL;
    /* In a full table the probe still has its entry without a depth. */
    if (entry || (survey && (entry = find(PROBES, name)))) {
        add(&entry->count, 1);
        if (is_infected)
            add(&entry->infections, 1);
    }
    return 0;
}

/* Returns the caller's context. */
uint64_t errflow_enter(uint64_t definition)
{
    uint64_t caller = errflow_context;
    Entry *entry = survey ? find(STACKS, caller << 32 | (definition + 1)) : NULL;
    if (entry)
        add(&entry->count, 1);
    errflow_context = ((caller >> 32) + 1) << 32 | (entry ? (uint64_t)(entry - survey->entries - STACKS + 1) : (uint32_t)caller);
    return caller;
}

uint64_t errflow_current(void)
{
    return errflow_context;
}

/* Restores a function's context after a longjmp or an exception. */
void errflow_resume(uint64_t context)
{
    errflow_context = context;
}

/* Keeps a uniform sample of a function's calls. */
void errflow_leave(uint64_t caller, uint64_t function, uint64_t in, uint64_t out)
{
    errflow_context = caller;
    if (!functions)
        return;
    Calls *record = &functions[function];
    uint64_t calls = add(&record->count, 1), random = calls * 0x9e3779b97f4a7c15u;
    random = (random ^ random >> 32) * 0xd6e8feb86659fd93u;
    uint64_t at = calls <= SAMPLES ? calls - 1 : (uint64_t)((unsigned __int128)random * calls >> 64);
    if (at < SAMPLES)
        record->samples[at] = (Sample){in, out};
}
