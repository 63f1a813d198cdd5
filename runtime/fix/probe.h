/* Records the operands of formulas. errflow puts this before a file's own text, after a definition of
   ERRFLOW_OPERANDS. It includes no header, so that the file's feature macros still come first. */
#pragma clang diagnostic ignored "-Weverything"
#ifndef ERRFLOW_PROBE
#define ERRFLOW_PROBE

extern int errflow_open(const char *, int, ...) __asm__("open");
extern long errflow_write(int, const void *, unsigned long) __asm__("write");
extern int errflow_close(int) __asm__("close");
extern int *errflow_errno(void) __asm__("__errno_location");

/* A record is the index of the formula, its operands, and its value. */
static __thread unsigned long long errflow_records[ERRFLOW_FORMULAS][ERRFLOW_WIDTH];

static __inline__ double errflow_operand(int formula, int index, double value)
{
    __builtin_memcpy(&errflow_records[formula][1 + index], &value, 8);
    return value;
}

/* Keeps the first executions, ever fewer of the later ones, and each in which a value has a new sign or
   exponent. The last catches the rare execution that cancels. */
static __inline__ double errflow_result(int formula, double value)
{
    static unsigned char seen[ERRFLOW_FORMULAS][ERRFLOW_WIDTH][4096];
    static unsigned long long counts[ERRFLOW_FORMULAS], next[ERRFLOW_FORMULAS];
    unsigned long long *record = errflow_records[formula];
    int is_kept = counts[formula]++ >= next[formula], column;

    if (is_kept)
        next[formula] = counts[formula] + counts[formula] / 64;
    record[0] = formula;
    errflow_operand(formula, ERRFLOW_WIDTH - 2, value);
    for (column = 1; column < ERRFLOW_WIDTH; column++) {
        is_kept |= !seen[formula][column][record[column] >> 52];
        seen[formula][column][record[column] >> 52] = 1;
    }
    if (is_kept) {
        /* The flags are O_WRONLY | O_APPEND. */
        int error = *errflow_errno(), file = errflow_open(ERRFLOW_OPERANDS, 02001);
        errflow_write(file, record, sizeof errflow_records[0]);
        errflow_close(file);
        *errflow_errno() = error;
    }
    return value;
}
#endif
#line 1
