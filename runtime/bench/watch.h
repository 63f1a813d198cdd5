/* What the two halves of the kernel watcher share. src/bench/pitfalls/kernel/watcher.rs reads their log. */
#ifndef ERRFLOW_WATCH_H
#define ERRFLOW_WATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#pragma GCC visibility push(hidden)

/* memory.c follows the memory that calls from one site use. `work` counts loads and stores, and
   `frame` is where the call's own stack begins. */
void errflow_memory_begin(uintptr_t frame, uint64_t work);
void errflow_memory_read(uintptr_t address, size_t size, uintptr_t code, uint64_t work);
void errflow_memory_write(uintptr_t address, size_t size);
/* Logs how the call relates to the one before, if it `repeats` that one. */
void errflow_memory_end(bool repeats, uint64_t work);

/* log.c */
FILE *errflow_log_open(void);
/* An address as its file's debug information has it, which is the same in every run. */
uintptr_t errflow_log_offset(uintptr_t code);
void errflow_log_code(FILE *log, uintptr_t code);

/* Zeroed memory from outside the program's heap. */
void *errflow_reserve(size_t size);

#pragma GCC visibility pop

#endif
