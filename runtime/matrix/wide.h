/* Part of stubs.c: the common functions on wide strings, for a program that is built with -fshort-wchar. */
typedef uint16_t unit;

size_t __wrap_wcslen(const unit *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

unit *__wrap_wmemmove(unit *to, const unit *from, size_t count) { return memmove(to, from, count * sizeof *to); }
unit *__wrap_wmemcpy(unit *to, const unit *from, size_t count) { return __wrap_wmemmove(to, from, count); }
unit *__wrap_wcscpy(unit *to, const unit *from) { return __wrap_wmemmove(to, from, __wrap_wcslen(from) + 1); }

unit *__wrap_wcscat(unit *to, const unit *from)
{
    __wrap_wcscpy(to + __wrap_wcslen(to), from);
    return to;
}

unit *__wrap_wcsncpy(unit *to, const unit *from, size_t count)
{
    for (size_t at = 0; at < count; at++)
        to[at] = *from ? *from++ : 0;
    return to;
}

unit *__wrap_wmemset(unit *to, unit value, size_t count)
{
    while (count--)
        to[count] = value;
    return to;
}

static int compare_units(const unit *left, const unit *right, size_t count, int stops_at_zero)
{
    for (; count-- && (*left || *right || !stops_at_zero); left++, right++)
        if (*left != *right)
            return *left < *right ? -1 : 1;
    return 0;
}

int __wrap_wmemcmp(const unit *left, const unit *right, size_t count) { return compare_units(left, right, count, 0); }
int __wrap_wcsncmp(const unit *left, const unit *right, size_t count) { return compare_units(left, right, count, 1); }
int __wrap_wcscmp(const unit *left, const unit *right) { return compare_units(left, right, SIZE_MAX, 1); }

const unit *__wrap_wmemchr(const unit *text, unit wanted, size_t count)
{
    for (; count--; text++)
        if (*text == wanted)
            return text;
    return NULL;
}

const unit *__wrap_wcschr(const unit *text, unit wanted) { return __wrap_wmemchr(text, wanted, __wrap_wcslen(text) + 1); }

const unit *__wrap_wcsrchr(const unit *text, unit wanted)
{
    for (size_t at = __wrap_wcslen(text) + 1; at--;)
        if (text[at] == wanted)
            return text + at;
    return NULL;
}

size_t __wrap_mbstowcs(unit *to, const char *from, size_t room)
{
    size_t count = 0;
    for (wchar_t code; !to || count < room; count++) {
        int length = mbtowc(&code, from, MB_CUR_MAX);
        if (length < 0)
            return -1;
        if (code > 0xffff) {
            if (to && count + 1 == room)
                break;
            if (to)
                to[count] = 0xd800 + ((code - 0x10000) >> 10);
            count++, code = 0xdc00 + (code & 0x3ff);
        }
        if (to)
            to[count] = code;
        if (!length)
            break;
        from += length;
    }
    return count;
}

size_t __real_wcstombs(char *, const wchar_t *, size_t);

size_t __wrap_wcstombs(char *to, const unit *from, size_t room)
{
    wchar_t *codes = calloc(__wrap_wcslen(from) + 1, sizeof *codes), *next = codes;
    if (!codes)
        abort();
    for (; *from; from++) {
        int is_pair = from[0] >> 10 == 0x36 && from[1] >> 10 == 0x37;
        *next++ = is_pair ? 0x10000 + ((from[0] & 0x3ff) << 10) + (from[1] & 0x3ff) : from[0];
        from += is_pair;
    }
    size_t length = __real_wcstombs(to, codes, room);
    free(codes);
    return length;
}
