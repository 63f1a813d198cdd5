/* Goes before each rewritten file, which is already preprocessed: no directives here.
 * It must compile as any C and any C++. */
typedef __typeof__(sizeof 0) errflow_size;
int errflow_enter(void) __asm__("errflow_enter");
void errflow_leave(int *) __asm__("errflow_leave");

/* What no 64-bit integer can hold becomes 0. The caller's cast then wraps the rest around. */
static __inline__ unsigned long long errflow_integer(double real)
{
    if (real >= 0)
        return real < 18446744073709551616.0 ? (unsigned long long)real : 0;
    return real >= -9223372036854775808.0 ? (unsigned long long)(long long)real : 0;
}

static __inline__ unsigned long long errflow_long_integer(long double real)
{
    if (real >= 0)
        return real < 18446744073709551616.0L ? (unsigned long long)real : 0;
    return real >= -9223372036854775808.0L ? (unsigned long long)(long long)real : 0;
}

/* The length that a string of 32-bit characters has in UTF-16. */
static __inline__ errflow_size errflow_utf16_length(const void *text)
{
    const unsigned *code = (const unsigned *)text;
    errflow_size length = 0;
    for (; *code; code++)
        length += 1 + (*code > 0xffff);
    return length;
}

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

/* Says of big-endian memory where each byte is that a little-endian machine would have at an address.
 * The steps repeat from the base on, and each is a distance, counted from the letter i. */
struct errflow_view {
    errflow_size base, period;
    const char *steps;
};

static __inline__ struct errflow_view errflow_view_of(const volatile void *base, errflow_size period, const char *steps)
{
    struct errflow_view view;
    view.base = (errflow_size)base, view.period = period, view.steps = steps;
    return view;
}

static __inline__ unsigned char *errflow_byte(struct errflow_view view, const volatile void *start, errflow_size offset)
{
    errflow_size at = (errflow_size)start + offset;
    return (unsigned char *)(at + view.steps[(at - view.base) % view.period] - 'i');
}

/* Where a number of `size` bytes is. It stays put if it spans several words. */
static __inline__ void *errflow_mirror(struct errflow_view view, const volatile void *start, errflow_size size)
{
    unsigned char *first = errflow_byte(view, start, 0), *last = errflow_byte(view, start, size - 1);
    return last + size - 1 == first ? last : (void *)start;
}

/* Where a pointer can lead to words of several widths, the program notes the latest objects that it
 * was given. An address belongs to the nearest that starts at or below it. */
enum { errflow_most_notes = 16 };
__attribute__((weak)) struct errflow_view errflow_notes[errflow_most_notes];
__attribute__((weak)) const volatile void *errflow_starts[errflow_most_notes];

static __inline__ void errflow_note(const volatile void *start, struct errflow_view view)
{
    int at = 0;
    while (at < errflow_most_notes - 1 && errflow_starts[at] != start)
        at++;
    for (; at > 0; at--)
        errflow_notes[at] = errflow_notes[at - 1], errflow_starts[at] = errflow_starts[at - 1];
    errflow_notes[0] = view, errflow_starts[0] = start;
}

static __inline__ struct errflow_view errflow_noted(const volatile void *address)
{
    int at, best = -1;
    for (at = 0; at < errflow_most_notes; at++)
        if (errflow_starts[at] && errflow_starts[at] <= address && (best < 0 || errflow_starts[at] > errflow_starts[best]))
            best = at;
    return best < 0 ? errflow_view_of(0, 1, "i") : errflow_notes[best];
}

/* A little-endian copy, which the caller frees. */
static __inline__ char *errflow_gather(struct errflow_view view, const volatile void *start, errflow_size size)
{
    char *copy = (char *)__builtin_malloc(size + 1);
    while (size--)
        copy[size] = *errflow_byte(view, start, size);
    return copy;
}

/* Puts a little-endian copy in its place, and frees it. */
static __inline__ void errflow_scatter(struct errflow_view view, const volatile void *start, char *copy, long size)
{
    while (size-- > 0)
        *errflow_byte(view, start, size) = copy[size];
    __builtin_free(copy);
}

/* A bit-field, where a little-endian machine has it. */
static __inline__ long long errflow_bits(struct errflow_view view, const volatile void *record, long first, int count, int is_signed)
{
    unsigned long long value = 0;
    long at;
    for (at = first + count - 1; at >= first; at--) {
        int bit = *errflow_byte(view, record, at / 8) >> at % 8 & 1;
        value = is_signed && at == first + count - 1 ? -(unsigned long long)bit : value << 1 | bit;
    }
    return value;
}

static __inline__ long long errflow_set_bits(struct errflow_view view, const volatile void *record, long first, int count, int is_signed, unsigned long long value)
{
    long at;
    for (at = first; at < first + count; at++, value >>= 1) {
        unsigned char *byte = errflow_byte(view, record, at / 8);
        *byte = (*byte & ~(1 << at % 8)) | (value & 1) << at % 8;
    }
    return errflow_bits(view, record, first, count, is_signed);
}
