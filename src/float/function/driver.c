/* The main program for `errflow float --function`. It calls the function on each sample in a child
 * process, and after a crash or a hang starts another child on the next sample.
 *
 * Usage: driver FILE SAMPLES WIDTH RESULT_BYTES CALL_LIMIT_MS DEADLINE_MS
 * FILE holds a record for each sample: a status word, WIDTH doubles, and room for the results. */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <xmmintrin.h>

/* batch.rs reads these. The low byte of the last two holds the signal or the exit status. */
enum { NOT_RUN, DONE, NO_NUMBER, HUNG, SIGNALLED = 0x100, EXITED = 0x200 };
/* The status word's upper half has these flags of the CPU, if the call raised them. */
enum { OUT_OF_RANGE = _MM_EXCEPT_UNDERFLOW | _MM_EXCEPT_OVERFLOW };
/* Each hang shortens the limit, down to this, so that many hangs do not take for ever. */
enum { SHORTEST_LIMIT_MS = 50 };
enum { LONGEST_GAP_MS = 400 };

int errflow_call(double *inputs, char *results);

/* It is read every few milliseconds, so a long gap is time for which the whole job was suspended. */
static long now_ms(void) {
    static long last, running;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    long now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    if (now - last < LONGEST_GAP_MS) running += now - last;
    last = now;
    return running;
}

int main(int argc, char **argv) {
    if (argc != 7) return 2;
    long count = atol(argv[2]), width = atol(argv[3]), size = 8 + 8 * width + atol(argv[4]);
    long limit = atol(argv[5]), deadline = now_ms() + atol(argv[6]);
    char *records = mmap(0, count * size, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
    volatile long *next = mmap(0, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (records == MAP_FAILED || next == MAP_FAILED) return perror("cannot map the samples"), 2;
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, 0);

    while (*next < count && now_ms() < deadline) {
        pid_t child = fork();
        if (child < 0) return perror("cannot start a process"), 2;
        if (child == 0) {
            for (; *next < count; ++*next) {
                char *record = records + *next * size;
                _mm_setcsr(_mm_getcsr() & ~OUT_OF_RANGE);
                int failed = errflow_call((double *)(record + 8), record + 8 + 8 * width);
                *(uint64_t *)record = (uint64_t)(_mm_getcsr() & OUT_OF_RANGE) << 32 | (failed ? NO_NUMBER : DONE);
            }
            fflush(0);
            _exit(0);
        }
        int status, hung = 0;
        for (long seen = *next, since = now_ms(); waitpid(child, &status, WNOHANG) == 0;) {
            if (*next != seen) seen = *next, since = now_ms();
            if (now_ms() - since > limit) hung = 1;
            if (hung || now_ms() >= deadline) kill(child, SIGKILL);
            sigtimedwait(&child_ended, 0, &(struct timespec){0, 5000000});
        }
        if (*next == count || now_ms() >= deadline) break;
        if (hung && limit / 4 > SHORTEST_LIMIT_MS) limit /= 4;
        *(uint64_t *)(records + (*next)++ * size) =
            hung ? HUNG : WIFSIGNALED(status) ? SIGNALLED | WTERMSIG(status) : EXITED | WEXITSTATUS(status);
    }
    return 0;
}
