/* Goes before each rewritten file, which is already preprocessed: no directives here. */
int errflow_enter(void) __asm__("errflow_enter");
void errflow_leave(int *) __asm__("errflow_leave");

/* Reverses the bytes of each word of `width` bytes. */
static __inline__ void errflow_swap(void *start, long size, long width)
{
    unsigned char *word = (unsigned char *)start, held;
    long low;
    for (; size >= width; size -= width, word += width)
        for (low = 0; low < width / 2; low++) {
            held = word[low];
            word[low] = word[width - 1 - low];
            word[width - 1 - low] = held;
        }
}

static __inline__ void *errflow_swapped_copy(const void *start, long size, long width)
{
    void *copy = __builtin_memcpy(__builtin_malloc(size + 1), start, size);
    errflow_swap(copy, size, width);
    return copy;
}
