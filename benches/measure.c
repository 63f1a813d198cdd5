/* Runs a command, then writes its CPU seconds, peak resident KiB and elapsed seconds to a file.
 * A child's peak starts at that of the process that spawned it, so Python cannot measure it itself.
 * Usage: measure FILE COMMAND... */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(struct timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

static int fail(const char *what) {
    perror(what);
    return 127;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    struct timeval start, end;
    gettimeofday(&start, NULL);
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        return fail(argv[2]);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) return fail("measure");
    gettimeofday(&end, NULL);
    FILE *file = fopen(argv[1], "w");
    if (!file) return fail(argv[1]);
    fprintf(file, "%f %ld %f\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss,
            seconds(end) - seconds(start));
    if (fclose(file)) return fail(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
