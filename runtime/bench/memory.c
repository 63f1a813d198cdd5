/* Compares the memory that a call uses with what the call before it found and left, byte by byte. */
#include "watch.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, SLOTS = 1 << 17, MOST_PAGES = SLOTS / 2, WORDS = 64 };

enum {
    READ_FIRST = 1, /* the call read the byte before writing it */
    WRITTEN = 2,
    UNREAD = 4,     /* nothing has read what the call wrote */
    THIS_CALL = 7,
    EARLIER = 3,    /* the same marks, shifted by this, are the earlier call's */
    CONSULTED = 64, /* this call read the byte twice before writing it */
};

struct page {
    uintptr_t start;
    uint8_t marks[PAGE];
    uint8_t found[PAGE]; /* at a call's first read */
    uint8_t left[PAGE];  /* at the earlier call's end */
};

/* A value that the earlier call changed, and this one read. */
struct word { uintptr_t address, code; size_t size; uint64_t earlier, found, work; };

/* The counts are of bytes. src/bench/pitfalls/kernel/watcher.rs says what each means. */
static struct call {
    uint64_t same, carried, fed, fresh, discarded, began, count;
    struct word words[WORDS];
} call;

static struct page *slots[SLOTS], *pages[MOST_PAGES];
static size_t page_count;
/* Where the stack of the call in progress begins, or zero between calls. */
static uintptr_t frame;

/* Between calls, only pages that a call has used matter. */
static struct page *page_of(uintptr_t address) {
    uintptr_t start = address & -(uintptr_t)PAGE;
    size_t slot = (start * 0x9e3779b97f4a7c15u >> 40) % SLOTS;
    while (slots[slot] && slots[slot]->start != start)
        slot = (slot + 1) % SLOTS;
    if (!slots[slot] && frame) {
        if (page_count == MOST_PAGES)
            _exit(0);
        slots[slot] = pages[page_count++] = errflow_reserve(sizeof(struct page));
        slots[slot]->start = start;
    }
    return slots[slot];
}

static bool is_local(uintptr_t address) {
    return address < frame && address > (uintptr_t)__builtin_frame_address(0);
}

/* A call may have given its memory back. */
static bool is_mapped(uintptr_t address) {
    return msync((void *)(address & -(uintptr_t)PAGE), 1, MS_ASYNC) == 0;
}

void errflow_memory_begin(uintptr_t base, uint64_t work) {
    frame = base;
    call = (struct call){.began = work};
}

/* Counts a byte that the call reads before writing it, and returns whether the earlier call changed it. */
static bool count_input(struct page *page, size_t at) {
    uint8_t value = *(uint8_t *)(page->start + at), earlier = page->marks[at] >> EARLIER;
    uint64_t *kind = !earlier ? &call.fresh
                     : earlier & READ_FIRST && value == page->found[at] ? &call.same
                     : value == page->left[at] ? &call.carried
                     : &call.fed;
    ++*kind;
    page->found[at] = value;
    page->marks[at] |= READ_FIRST;
    return kind == &call.carried;
}

void errflow_memory_read(uintptr_t address, size_t size, uintptr_t code, uint64_t work) {
    if (is_local(address))
        return;
    struct page *page = NULL;
    uint64_t earlier = 0;
    bool is_carried = false;
    for (size_t index = 0; index < size; index++) {
        size_t at = (address + index) % PAGE;
        if (index == 0 || at == 0)
            page = page_of(address + index);
        if (!page)
            continue;
        if (index < sizeof earlier)
            earlier |= (uint64_t)page->found[at] << 8 * index;
        if ((page->marks[at] & THIS_CALL) == READ_FIRST)
            page->marks[at] |= CONSULTED;
        if (frame && !(page->marks[at] & THIS_CALL))
            is_carried |= count_input(page, at);
        page->marks[at] &= frame ? ~UNREAD : ~(UNREAD << EARLIER);
    }
    if (is_carried && call.count < WORDS) {
        struct word *word = &call.words[call.count++];
        *word = (struct word){address, code, size, earlier, 0, work};
        memcpy(&word->found, (void *)address, size < sizeof earlier ? size : sizeof earlier);
    }
}

void errflow_memory_write(uintptr_t address, size_t size) {
    if (!frame || is_local(address))
        return;
    struct page *page = NULL;
    for (uintptr_t byte = address; byte < address + size; byte++) {
        if (!page || byte % PAGE == 0)
            page = page_of(byte);
        page->marks[byte % PAGE] |= WRITTEN | UNREAD;
    }
}

static double as_real(uint64_t bits, size_t size) {
    union { uint64_t bits; float narrow; double wide; } value = {bits};
    return size == sizeof(float) ? value.narrow : value.wide;
}

/* Whether both calls read the word only to add or xor the same amount, so that it steers nothing. */
static bool is_tally(const struct word *word) {
    uint64_t left = 0;
    bool is_consulted = page_of(word->address)->marks[word->address % PAGE] & CONSULTED;
    if (is_consulted || word->size > sizeof left || !is_mapped(word->address))
        return false;
    memcpy(&left, (void *)word->address, word->size);
    if (left == word->found)
        return false;
    uint64_t difference = (left - word->found) - (word->found - word->earlier);
    double found = as_real(word->found, word->size);
    double first = found - as_real(word->earlier, word->size), second = as_real(left, word->size) - found;
    bool is_real_sum = word->size >= sizeof(float) && fabs(second - first) < fabs(first) / 100;
    return difference << (64 - 8 * word->size) == 0 || left == word->earlier || is_real_sum;
}

/* The first carried word that the call read before most of its work, and that is no tally. */
static const struct word *steering_word(uint64_t work) {
    for (const struct word *word = call.words; word < call.words + call.count; word++)
        if (word->work - call.began < (work - call.began) / 2 && !is_tally(word))
            return word;
    return NULL;
}

static void close_page(struct page *page) {
    const uint8_t *now = is_mapped(page->start) ? (uint8_t *)page->start : page->left;
    for (size_t at = 0; at < PAGE; at++) {
        uint8_t marks = page->marks[at];
        bool is_replaced = (marks & (WRITTEN | READ_FIRST)) == WRITTEN && marks >> EARLIER & UNREAD;
        call.discarded += is_replaced && now[at] != page->left[at];
        page->marks[at] = (marks & THIS_CALL) << EARLIER;
        page->left[at] = now[at];
    }
}

void errflow_memory_end(bool repeats, uint64_t work) {
    const struct word *steering = steering_word(work);
    frame = 0;
    for (size_t index = 0; index < page_count; index++)
        close_page(pages[index]);
    if (!repeats)
        return;
    FILE *log = errflow_log_open();
    fprintf(log, "{\"repeat\":{\"same\":%lu,\"carried\":%lu,\"fed\":%lu,\"fresh\":%lu,", call.same,
            call.carried, call.fed, call.fresh);
    fprintf(log, "\"discarded\":%lu,\"steers\":%s", call.discarded, steering ? "true" : "false");
    if (call.count) {
        fputs(",\"reader\":", log);
        errflow_log_code(log, (steering ? steering : call.words)->code);
    }
    fputs("}}\n", log);
    fclose(log);
}
