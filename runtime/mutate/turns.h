/* Lets a program's threads run one at a time, in an order that repeats, so that their events form one trace.
 *
 * A thread needs the turn to run traced code, and keeps it until it blocks. A scheduler thread gives the turn
 * to the next that wants it, but only once the kernel shows every thread asleep. So no lock or other means of
 * waiting need be known to it. The program's heap, descriptors and errno are left alone. */
#include <dirent.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <time.h>

enum { SEATS = 1024 };

/* Each library has a copy of this code, so the state is at a fixed address. A forked child starts afresh. */
static struct turns {
    void *volatile holder;
    /* A thread that is to have the turn back, once those that it woke are asleep again. */
    volatile int settling;
    /* How many threads wait, and their ids. */
    volatile int waiting, seats[SEATS];
    int has_scheduler;
    /* Since the turn was last given. */
    unsigned chunks;
    _Alignas(16) char stack[1 << 16];
} *const turns = (struct turns *)0x200000000000;

static void map_turns(void)
{
    if (mmap(turns, sizeof *turns, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == turns)
        madvise(turns, sizeof *turns, MADV_WIPEONFORK);
}

static long ask_kernel(long number, long a, long b, long c, long d)
{
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
    return number;
}

static void sleep_while(volatile int *word, int value, const struct timespec *longest)
{
    ask_kernel(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, value, (long)longest);
}

static void wake(volatile int *word)
{
    ask_kernel(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, SEATS, 0);
}

/* `name` is a thread's folder under `tasks`. Its state follows the last bracket of its `stat`. */
static int is_busy(long tasks, const char *name)
{
    char text[64], state = 0;
    long folder = ask_kernel(SYS_openat, tasks, (long)name, O_PATH, 0);
    long file = ask_kernel(SYS_openat, folder, (long)"stat", O_RDONLY, 0);
    long size = ask_kernel(SYS_read, file, (long)text, sizeof text, 0);
    ask_kernel(SYS_close, file, 0, 0, 0);
    ask_kernel(SYS_close, folder, 0, 0, 0);
    for (long at = 0; at + 2 < size; at++)
        if (text[at] == ')')
            state = text[at + 2];
    return state == 'R' || state == 'D';
}

/* Whether none but the caller is busy. */
static int is_quiet(long tasks)
{
    _Alignas(8) char entries[4096];
    int busy = 0;
    ask_kernel(SYS_lseek, tasks, 0, SEEK_SET, 0);
    for (long size; (size = ask_kernel(SYS_getdents64, tasks, (long)entries, sizeof entries, 0)) > 0;)
        for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
            const char *name = ((struct dirent64 *)at)->d_name;
            if (*name != '.' && (busy += is_busy(tasks, name)) > 1)
                return 0;
        }
    return 1;
}

/* Threads follow each other in the order of their ids, which is that of their births even if ids wrap round. */
static volatile int *next_seat(int last)
{
    volatile int *next = NULL;
    for (volatile int *seat = turns->seats; seat < turns->seats + SEATS; seat++) {
        if (*seat && *seat == turns->settling)
            return seat;
        if (*seat && (!next || (unsigned)(*seat - last - 1) < (unsigned)(*next - last - 1)))
            next = seat;
    }
    return next;
}

static int schedule(void *unused)
{
    (void)unused;
    /* Its copies of the program's descriptors would hold pipes open. */
    ask_kernel(SYS_close_range, 0, ~0u, 0, 0);
    long tasks = ask_kernel(SYS_open, (long)"/proc/self/task", O_RDONLY, 0, 0);
    for (int last = (int)ask_kernel(SYS_getpid, 0, 0, 0, 0) - 1, tries = 0;; tries++) {
        int waiting = turns->waiting;
        /* Twice, since a thread may wake one that was already looked at. */
        volatile int *seat = waiting && is_quiet(tasks) && is_quiet(tasks) ? next_seat(last) : NULL;
        if (seat) {
            last = *seat;
            turns->holder = NULL;
            turns->settling = *seat = tries = 0;
            __sync_sub_and_fetch(&turns->waiting, 1);
            wake(seat);
        } else {
            struct timespec nap = {0, 10000L << (tries < 8 ? tries : 8)};
            sleep_while(&turns->waiting, waiting, waiting ? &nap : NULL);
            tries = turns->waiting == waiting ? tries : 0;
        }
    }
}

static void start_scheduler(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    clone(schedule, turns->stack + sizeof turns->stack, CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int has_turn(void)
{
    return turns->holder == __builtin_thread_pointer();
}

__attribute__((noinline)) static void wait_for_turn(int is_settling)
{
    int self = (int)ask_kernel(SYS_gettid, 0, 0, 0, 0), at = 0;
    if (!__sync_lock_test_and_set(&turns->has_scheduler, 1))
        start_scheduler();
    if (is_settling)
        turns->settling = self;
    while (!__sync_bool_compare_and_swap(&turns->seats[at], 0, self))
        at = (at + 1) % SEATS;
    __sync_add_and_fetch(&turns->waiting, 1);
    wake(&turns->waiting);
    while (turns->seats[at] == self)
        sleep_while(&turns->seats[at], self, NULL);
    turns->holder = __builtin_thread_pointer();
    turns->chunks = is_settling ? turns->chunks : 0;
}
