/* Preloaded into clang, it makes one start serve many compiles. Loading LLVM takes as long as a small file does.
 *
 * A request on stdin is a length, and then strings that each end in a zero: the folder, the file for what the
 * compiler says, and its words. The answer on stdout is the status from wait(). src/run/sandbox/resident.rs asks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int Main(int, char **, char **);
typedef int Start(Main *, int, char **, void *, void *, void *, void *);

static Main *clang_main;

static int receive(void *to, size_t size)
{
    for (ssize_t got; size > 0; to = (char *)to + got, size -= got)
        if ((got = read(0, to, size)) <= 0)
            return 0;
    return 1;
}

static int compile(char *request, uint32_t size)
{
    char **words = calloc(size + 1, sizeof *words);
    int count = 0;
    for (char *at = request; words && at < request + size; at += strlen(at) + 1)
        words[count++] = at;
    if (count < 3 || chdir(words[0]) != 0)
        return 127;
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
    dup2(open(words[1], O_WRONLY | O_CREAT | O_CLOEXEC, 0600), 1);
    dup2(1, 2);
    return clang_main(count - 2, words + 2, environ);
}

static int serve(int count, char **words, char **variables)
{
    (void)count, (void)words, (void)variables;
    unsetenv("LD_PRELOAD");
    for (uint32_t size; receive(&size, sizeof size);) {
        char *request = malloc(size);
        if (!request || !receive(request, size))
            break;
        pid_t child = fork();
        if (child == 0)
            return compile(request, size);
        free(request);
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0 || write(1, &status, sizeof status) < 0)
            break;
    }
    _exit(0);
}

int __libc_start_main(Main *main, int count, char **words, void *start, void *end, void *unload, void *stack)
{
    clang_main = main;
    return ((Start *)dlsym(RTLD_NEXT, "__libc_start_main"))(serve, count, words, start, end, unload, stack);
}
