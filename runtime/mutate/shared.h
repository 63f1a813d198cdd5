/* Maps the file that a variable names. All of a run's processes then share it with errflow. */
#include "abi.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* As getenv, but also after `env -i`. It is in lib.rs. */
__attribute__((visibility("hidden"))) const char *errflow_variable(const char *name);

__attribute__((unused)) static void *map_shared(const char *variable, int is_scattered)
{
    const char *name = errflow_variable(variable);
    int file = name ? open(name, O_RDWR) : -1;
    struct stat about;
    if (file < 0 || fstat(file, &about) != 0)
        return NULL;
    void *start = mmap(NULL, about.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    /* The files are sparse and are used here and there, so reading ahead would only fill pages with zeros. */
    if (start != MAP_FAILED && is_scattered)
        madvise(start, about.st_size, MADV_RANDOM);
    return start == MAP_FAILED ? NULL : start;
}
