/* Linked into every program that `mutate` runs. It chooses the mutant before any constructor does
 * anything, and ends one that runs away.
 *
 * Time is counted in CPU time, so that a loaded machine changes no outcome. */
#define _GNU_SOURCE
#include "shared.h"
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>

__attribute__((visibility("hidden"))) int errflow_mutant;

static Limits limits;
static u64 *forks;
static char verdict_file[4096], large_file[4096], marked_file[4096];

/* A script would hide how one of its programs ended, so that goes to a file. Each process writes its
 * own line, since one that came first may be killed before it has. */
static void stop(const char *why)
{
    (void)!write(open(verdict_file, O_WRONLY | O_CREAT | O_APPEND, 0600), why, strlen(why));
    kill(0, SIGKILL);
}

/* getrusage would also count the supervisor, which this process was before it became the program. */
static u64 peak_kibibytes(void)
{
    static char status[4096];
    int file = open("/proc/self/status", O_RDONLY);
    (void)!read(file, status, sizeof status - 1);
    close(file);
    const char *line = strstr(status, "VmHWM:");
    return line ? atol(line + strlen("VmHWM:")) : 0;
}

static void out_of_time(int number)
{
    (void)number;
    stop(peak_kibibytes() > limits.growing_kibibytes ? OUT_OF_MEMORY : OUT_OF_TIME);
}

__attribute__((destructor(101))) static void finish(void)
{
    if (*large_file && peak_kibibytes() > limits.large_kibibytes)
        close(open(large_file, O_WRONLY | O_CREAT, 0600));
}

static void start_timer(void)
{
    struct itimerval once = {.it_value = {limits.milliseconds / 1000, limits.milliseconds % 1000 * 1000}};
    setitimer(ITIMER_PROF, &once, NULL);
}

static void count_fork(void)
{
    if (forks != MAP_FAILED && __sync_add_and_fetch(forks, 1) > limits.forks)
        stop(TOO_MANY_FORKS);
}

static void add_mark(void)
{
    int file = open(marked_file, O_WRONLY | O_CREAT | O_APPEND, 0600);
    (void)!write(file, ".", 1);
    close(file);
}

/* The trace has this, to learn which elements are ever read. */
__attribute__((weak, visibility("hidden"))) void errflow_watch(int mutant, void *place, size_t size);

/* Switches on a mutant of one element of a table. */
__attribute__((visibility("hidden"))) void errflow_patch(int mutant, void *place, const void *value, size_t size)
{
    if (mutant == errflow_mutant)
        memcpy(place, value, size);
    if (errflow_watch)
        errflow_watch(mutant, place, size);
}

__attribute__((constructor(101))) static void start(void)
{
    const char *mutant = errflow_variable(MUTANT_VARIABLE), *words = errflow_variable(LIMITS_VARIABLE);
    const char *out = errflow_variable("ERRFLOW_OUT");
    errflow_mutant = mutant ? atoi(mutant) : 0;
    struct rlimit stack;
    if (out)
        snprintf(marked_file, sizeof marked_file, "%s.%s", out, mutant ? FORKS_EXTENSION : UNASKED_EXTENSION);
    if (out && !mutant)
        add_mark();
    if (!words || !out)
        return;
    for (size_t at = 0; at < sizeof limits; at += sizeof(u64))
        *(u64 *)((char *)&limits + at) = strtoull(words, (char **)&words, 10);
    if (!limits.milliseconds) {
        pthread_atfork(add_mark, NULL, NULL);
        return;
    }
    snprintf(verdict_file, sizeof verdict_file, "%s", out);
    snprintf(large_file, sizeof large_file, "%s.%s", out, LARGE_EXTENSION);
    /* Endless recursion should end as it would for the user, and as soon. */
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && limits.stack_bytes < stack.rlim_cur)
        stack.rlim_cur = limits.stack_bytes, setrlimit(RLIMIT_STACK, &stack);
    forks = mmap(NULL, sizeof *forks, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_atfork(count_fork, NULL, start_timer);
    signal(SIGPROF, out_of_time);
    start_timer();
}
