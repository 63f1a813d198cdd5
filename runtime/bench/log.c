/* The watcher's log: one JSON object on each line. */
#define _GNU_SOURCE
#include "watch.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

FILE *errflow_log_open(void) {
    const char *path = getenv("ERRFLOW_WATCH_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        _exit(EXIT_FAILURE);
    return log;
}

static const struct link_map *module_of(uintptr_t code) {
    Dl_info info;
    void *module;
    return dladdr1((void *)code, &info, &module, RTLD_DL_LINKMAP) ? module : NULL;
}

uintptr_t errflow_log_offset(uintptr_t code) {
    const struct link_map *module = module_of(code);
    return module ? code - module->l_addr : code;
}

void errflow_log_code(FILE *log, uintptr_t code) {
    const struct link_map *module = module_of(code);
    char path[PATH_MAX];
    if (!realpath(module && *module->l_name ? module->l_name : "/proc/self/exe", path))
        *path = 0;
    fprintf(log, "{\"offset\":%zu,\"module\":[", errflow_log_offset(code));
    /* As numbers, a path's bytes need no escapes. */
    for (const char *byte = path; *byte; byte++)
        fprintf(log, byte == path ? "%d" : ",%d", (unsigned char)*byte);
    fputs("]}", log);
}
