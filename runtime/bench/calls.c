/* Finds calls that repeat the one before: the same site, the same caller and the same arguments.

   Clang calls the hooks at the end of this file from unoptimised code. A first run logs every site
   that repeats. A second, with ERRFLOW_WATCH_SITE, hands the calls of one site to memory.c. */
#include "watch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 16,
    DEPTH = 256,
    SITES = 1 << 14,
    PROBES = 16,
    SAMPLES = 32,
    LEAST_WORK = 300,      /* smaller calls are steps of a kernel, such as a random generator's */
    CLOCK_WORK = 1 << 22,  /* the budget is checked once in this much work */
    FOLLOWED_CALLS = 512,
    FOLLOWED_WORK = 1 << 25,
};

struct sample { uint64_t iteration, work, nanoseconds; };

struct site {
    uintptr_t from, callee;
    bool is_followed;
    bool is_sampled;            /* `samples` are those of a loop that has ended */
    uint64_t caller, arguments; /* of the latest call */
    uint64_t calls, repeats, work, streak, stride, count;
    struct sample samples[SAMPLES];
};

struct frame {
    struct site *site;
    uintptr_t base;
    uint64_t serial, arguments, work, clock;
};

struct thread {
    uint64_t work, serial, depth;
    bool in_prologue, is_follower;
    const void *spill; /* an argument's slot, which is written after its hook returns */
    size_t spill_size;
    struct frame *followed, frames[DEPTH];
    struct site sites[SITES];
};

static struct thread *_Atomic threads[THREADS];
static atomic_uint thread_count;
static atomic_flag has_follower, has_ended;
static uint64_t budget, followed_offset;
static _Thread_local struct thread *self __attribute__((tls_model("initial-exec")));
static _Thread_local bool has_started __attribute__((tls_model("initial-exec")));

void *errflow_reserve(size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED)
        _exit(EXIT_FAILURE);
    return memory;
}

static uint64_t nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static bool is_heavy(const struct site *site) { return site->work >= LEAST_WORK * site->calls; }

static void log_site(FILE *log, const struct site *site) {
    fputs("{\"site\":{\"from\":", log);
    errflow_log_code(log, site->from);
    fputs(",\"callee\":", log);
    errflow_log_code(log, site->callee);
    fprintf(log, ",\"calls\":%lu,\"repeats\":%lu,\"work\":%lu,\"samples\":[", site->calls, site->repeats,
            site->work);
    for (const struct sample *sample = site->samples; sample < site->samples + site->count; sample++)
        fprintf(log, "%s[%lu,%lu,%lu]", sample == site->samples ? "" : ",", sample->iteration, sample->work,
                sample->nanoseconds);
    fputs("]}}\n", log);
}

static void report(bool is_cut) {
    FILE *log = errflow_log_open();
    uint64_t work = 0;
    for (int index = 0; index < THREADS && threads[index]; index++) {
        const struct thread *thread = threads[index];
        work += thread->work;
        for (const struct site *site = thread->sites; site < thread->sites + SITES; site++)
            if (site->repeats && is_heavy(site))
                log_site(log, site);
    }
    fprintf(log, "{\"end\":{\"work\":%lu,\"is_cut\":%s}}\n", work, is_cut ? "true" : "false");
    fclose(log);
}

/* Only the first thread that asks ends the watch. */
static bool end_watch(bool is_cut) {
    self = NULL;
    bool is_first = !atomic_flag_test_and_set(&has_ended);
    if (is_first && !followed_offset)
        report(is_cut);
    return is_first;
}

static void end_at_exit(void) { end_watch(false); }

static uint64_t setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

/* What runs during the build, such as a probe, has no budget and is left alone. */
static void start_thread(void) {
    has_started = true;
    unsigned index = thread_count++;
    if (index == 0 && (budget = setting("ERRFLOW_WATCH_NANOSECONDS"))) {
        followed_offset = setting("ERRFLOW_WATCH_SITE");
        atexit(end_at_exit);
    }
    if (budget && index < THREADS)
        threads[index] = self = errflow_reserve(sizeof *self);
}

static struct site *find_site(struct thread *thread, uintptr_t from, uintptr_t callee) {
    uint64_t hash = (from ^ callee << 20) * 0x9e3779b97f4a7c15u >> 40;
    for (int probe = 0; probe < PROBES; probe++) {
        struct site *site = &thread->sites[(hash + probe) % SITES];
        if (!site->from) {
            site->from = from;
            site->callee = callee;
            site->stride = 1;
            site->is_followed = followed_offset && errflow_log_offset(from) == followed_offset;
        }
        if (site->from == from && site->callee == callee)
            return site;
    }
    return NULL;
}

/* Unoptimised code begins by storing each argument in its frame, so the stores before the first load
   or call stand for the arguments. */
static void take_spill(struct thread *thread, const void *next, size_t size) {
    struct frame *frame = &thread->frames[thread->depth];
    for (size_t index = 0; index < thread->spill_size; index++)
        frame->arguments = (frame->arguments + ((const uint8_t *)thread->spill)[index] + 1) * 0x100000001b3u;
    thread->in_prologue = next > __builtin_frame_address(0) && (uintptr_t)next < frame->base;
    thread->spill = next;
    thread->spill_size = thread->in_prologue ? size : 0;
}

/* Keeps evenly spaced iterations of the site's first loop of three or more. */
static void sample(struct site *site, bool repeats, uint64_t work, uint64_t began) {
    if (!repeats && !site->is_sampled) {
        site->is_sampled = site->streak >= 3;
        if (!site->is_sampled)
            site->streak = site->count = 0;
    }
    if (site->is_sampled || site->streak++ % site->stride)
        return;
    uint64_t time = began ? nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began : 0;
    site->samples[site->count++] = (struct sample){site->streak, work, time};
    if (site->count == SAMPLES) {
        site->count /= 2;
        site->stride *= 2;
        for (uint64_t index = 0; index < site->count; index++)
            site->samples[index] = site->samples[2 * index];
    }
}

static void leave(struct thread *thread) {
    struct frame *frame = &thread->frames[thread->depth--];
    struct site *site = frame->site;
    uint64_t caller = frame[-1].serial, work = thread->work - frame->work;
    bool repeats = site->calls && site->caller == caller && site->arguments == frame->arguments;
    site->caller = caller;
    site->arguments = frame->arguments;
    site->calls++;
    site->repeats += repeats;
    site->work += work;
    sample(site, repeats, work, frame->clock);
    if (frame == thread->followed) {
        thread->followed = NULL;
        /* The program's own allocator may be instrumented, and writing the log calls it. */
        self = NULL;
        errflow_memory_end(repeats, thread->work);
        self = thread;
        if (site->repeats >= FOLLOWED_CALLS || (site->repeats >= 3 && site->work >= FOLLOWED_WORK))
            _exit(0);
    }
}

/* Also leaves the frames that a longjmp skipped. */
static void leave_up_to(struct thread *thread, uintptr_t base) {
    if (thread->in_prologue)
        take_spill(thread, NULL, 0);
    while (thread->depth && thread->frames[thread->depth].base <= base)
        leave(thread);
}

static void enter(struct thread *thread, uintptr_t from, uintptr_t callee, uintptr_t base) {
    leave_up_to(thread, base);
    struct site *site = thread->depth + 1 < DEPTH ? find_site(thread, from, callee) : NULL;
    if (!site)
        return;
    struct frame *frame = &thread->frames[++thread->depth];
    bool is_timed = !site->is_sampled && site->streak % site->stride == 0 && is_heavy(site);
    *frame = (struct frame){site, base, ++thread->serial, 0, thread->work,
                            is_timed ? nanoseconds(CLOCK_THREAD_CPUTIME_ID) : 0};
    thread->in_prologue = true;
    if (site->is_followed && !thread->is_follower)
        thread->is_follower = !atomic_flag_test_and_set(&has_follower);
    if (site->is_followed && thread->is_follower && !thread->followed) {
        thread->followed = frame;
        errflow_memory_begin(base, thread->work);
    }
}

/* Whether the kernel is in a small function that it keeps calling with equal arguments. That is how
   it draws from a random generator, whose state is meant to go on. */
static bool is_drawing(const struct thread *thread) {
    const struct frame *frame = &thread->frames[thread->depth];
    return thread->followed && frame != thread->followed && !is_heavy(frame->site) &&
           2 * frame->site->repeats > frame->site->calls;
}

/* Kept out of line, so that the hooks need no registers saved. */
__attribute__((noinline)) static void attend(const void *address, size_t size, bool is_store,
                                             const void *code) {
    struct thread *thread = self;
    if (thread->in_prologue)
        take_spill(thread, is_store ? address : NULL, size);
    bool is_seen = thread->is_follower && !is_drawing(thread);
    if (is_seen && is_store)
        errflow_memory_write((uintptr_t)address, size);
    else if (is_seen)
        errflow_memory_read((uintptr_t)address, size, (uintptr_t)code, thread->work);
    bool is_spent = thread->work % CLOCK_WORK == 0 && nanoseconds(CLOCK_PROCESS_CPUTIME_ID) > budget;
    if (is_spent && end_watch(true))
        _exit(0);
}

static inline void touch(const void *address, size_t size, bool is_store, const void *code) {
    struct thread *thread = self;
    if (thread && (++thread->work % CLOCK_WORK == 0 || thread->in_prologue || thread->is_follower))
        attend(address, size, is_store, code);
}

/* -fsanitize-coverage reports loads and stores, even of a function's own variables. */
#define ACCESS_HOOKS(size) \
    void __sanitizer_cov_load##size(void *at) { touch(at, size, false, __builtin_return_address(0)); } \
    void __sanitizer_cov_store##size(void *at) { touch(at, size, true, NULL); }
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

/* -fsanitize=thread reports the rest: calls, returns, exceptions and copies of whole objects. */
void __tsan_init(void) {}

void __tsan_func_entry(void *from) {
    if (!has_started)
        start_thread();
    uintptr_t callee = (uintptr_t)__builtin_return_address(0);
    if (self)
        enter(self, (uintptr_t)from, callee, (uintptr_t)__builtin_frame_address(1));
}

void __tsan_func_exit(void) {
    if (self)
        leave_up_to(self, (uintptr_t)__builtin_frame_address(1));
}

static inline void *copy(void *to, const void *from, size_t size, const void *code) {
    touch(from, size, false, code);
    touch(to, size, true, NULL);
    return memmove(to, from, size);
}

void *__tsan_memcpy(void *to, const void *from, size_t size) {
    return copy(to, from, size, __builtin_return_address(0));
}

void *__tsan_memmove(void *to, const void *from, size_t size) {
    return copy(to, from, size, __builtin_return_address(0));
}

void *__tsan_memset(void *to, int byte, size_t size) {
    touch(to, size, true, NULL);
    return memset(to, byte, size);
}
