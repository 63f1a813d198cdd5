/* Part of stubs.c. One run records what libm returned, in the file that ERRFLOW_RECORD names. Another,
 * on any target, gets those results for the same arguments from the file that ERRFLOW_REPLAY names.
 *
 * UNARY and BINARY are lists, such as F(sin) F(cos), that errflow defines. */

/* A function's number, two arguments and the result. In the file each is little-endian. */
struct call {
    uint64_t words[4];
};

enum { MOST_CALLS = 3 << 20 };
/* The table grows with the calls, since touching new pages is slow under an emulator. */
static struct call *table;
static int slot_bits = 10;
static long known;
static FILE *record;
static int busy;

static struct call *slot_for(const struct call *call)
{
    uint64_t hash = call->words[0];
    for (int word = 1; word < 3; word++)
        hash = (hash ^ hash >> 29 ^ call->words[word] ^ call->words[word] >> 32) * 0x9e3779b97f4a7c15u;
    for (size_t at = hash >> (64 - slot_bits);; at = (at + 1) % (1u << slot_bits))
        if (!table[at].words[0] || !memcmp(&table[at], call, 3 * sizeof(uint64_t)))
            return &table[at];
}

static void grow(void)
{
    struct call *old = table;
    size_t count = old ? 1u << slot_bits++ : 0;
    if (!(table = calloc(1u << slot_bits, sizeof *table)))
        abort();
    while (count--)
        if (old[count].words[0])
            *slot_for(&old[count]) = old[count];
    free(old);
}

static void remember(const struct call *call)
{
    if (++known > 3L << (slot_bits - 2))
        grow();
    *slot_for(call) = *call;
}

static struct call little_endian(struct call call)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    for (int word = 0; word < 4; word++)
        call.words[word] = __builtin_bswap64(call.words[word]);
#endif
    return call;
}

static void open_table(void)
{
    const char *from = getenv("ERRFLOW_REPLAY"), *to = getenv("ERRFLOW_RECORD");
    grow();
    record = to ? fopen(to, "ab") : NULL;
    FILE *file = from ? fopen(from, "rb") : NULL;
    for (struct call call; file && known < MOST_CALLS && fread(&call, sizeof call, 1, file);) {
        call = little_endian(call);
        remember(&call);
    }
    if (file)
        fclose(file);
}

static double settle(uint64_t function, double x, double y, double result)
{
    struct call call = {{function}};
    memcpy(&call.words[1], (double[]){x, y, result}, 3 * sizeof(double));
    while (__sync_lock_test_and_set(&busy, 1)) {}
    if (!table)
        open_table();
    struct call *slot = slot_for(&call);
    if (slot->words[0] && ACTS(ONE_LIBM)) {
        memcpy(&result, &slot->words[3], sizeof result);
    } else if (!slot->words[0] && record && known < MOST_CALLS) {
        remember(&call);
        call = little_endian(call);
        fwrite(&call, sizeof call, 1, record);
    }
    __sync_lock_release(&busy);
    return result;
}

#define F(name) number_##name, number_##name##f,
enum { number_none, UNARY BINARY };
#undef F

/* The volatile rounds a result that x87 code returns with more bits. */
#define WRAP(type, name, parameters, arguments, second) \
    type __real_##name parameters; \
    type __wrap_##name parameters \
    { \
        volatile type computed = __real_##name arguments; \
        return (type)settle(number_##name, x, second, computed); \
    }

#define F(name) WRAP(double, name, (double x), (x), 0) WRAP(float, name##f, (float x), (x), 0)
UNARY
#undef F
#define F(name) \
    WRAP(double, name, (double x, double y), (x, y), y) WRAP(float, name##f, (float x, float y), (x, y), y)
BINARY
