// Borrowed strings and the builder of new ones.
#include "onnxtop/base.h"
#include <errno.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

bool str_starts(Str s, const char *prefix)
{
    size_t length = strlen(prefix);
    return s.length >= length && str_is(str_slice(s, 0, length), prefix);
}

bool str_ends(Str s, const char *suffix)
{
    size_t length = strlen(suffix);
    return s.length >= length && str_is(str_slice(s, s.length - length, s.length), suffix);
}

bool str_contains(Str s, const char *part)
{
    return s.length && memmem(s.data, s.length, part, strlen(part));
}

static char folded(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c + 'a' - 'A') : c;
}

bool str_equal_folded(Str a, Str b)
{
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++)
        if (folded(a.data[i]) != folded(b.data[i]))
            return false;
    return true;
}

bool str_contains_folded(Str s, Str part)
{
    if (!part.length)
        return true;
    int first = part.data[0] | 0x20, last = part.data[part.length - 1] | 0x20;
    for (size_t at = 0; at + part.length <= s.length; at++)
        if (((s.data[at] | 0x20) == first) & ((s.data[at + part.length - 1] | 0x20) == last) &&
            str_equal_folded((Str){s.data + at, part.length}, part))
            return true;
    return false;
}

bool word_in(Str word, const char *list)
{
    for (Str rest = str_of(list); rest.length;)
        if (str_equal(str_split(&rest, ' '), word))
            return true;
    return false;
}

int str_compare(Str a, Str b)
{
    size_t shared = LESSER(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

Str str_trim(Str s)
{
    size_t from = 0, to = s.length;
    while (from < to && is_space(s.data[from]))
        from++;
    while (from < to && is_space(s.data[to - 1]))
        to--;
    return str_slice(s, from, to);
}

Str str_split(Str *rest, char separator)
{
    const char *found = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
    size_t length = found ? (size_t)(found - rest->data) : rest->length;
    Str head = str_slice(*rest, 0, length);
    *rest = str_slice(*rest, length + 1, rest->length);
    return head;
}

bool str_to_int(Str s, int64_t *number)
{
    char digits[24] = "", *end;
    if (!s.length || s.length >= sizeof digits)
        return false;
    memcpy(digits, s.data, s.length);
    errno = 0;
    *number = strtoll(digits, &end, 10);
    return !errno && end == digits + s.length;
}

uint64_t str_hash(Str s)
{
    return s.length ? XXH3_64bits(s.data, s.length) : 0;
}

char *arena_string(Arena *arena, Str s)
{
    char *copy = arena_take(arena, s.length + 1, 1);
    return s.length ? memcpy(copy, s.data, s.length) : copy;
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments)
{
    Text text = {0};
    text_vprintf(&text, format, arguments);
    return text_finish(&text, arena);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *result = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return result;
}

// Lengthens the text by `extra` bytes, and returns where they go.
static char *extend(Text *text, size_t extra)
{
    if (!text->data || text->length + extra >= text->capacity) {
        text->capacity = GREATER(128, (text->length + extra) * 2);
        text->data = memory_resize(text->data, text->capacity, 1);
    }
    text->length += extra;
    text->data[text->length] = '\0';
    return text->data + text->length - extra;
}

void text_add_str(Text *text, Str more)
{
    if (more.length)
        memcpy(extend(text, more.length), more.data, more.length);
}

void text_add(Text *text, const char *more)
{
    text_add_str(text, str_of(more));
}

void text_add_repeated(Text *text, char c, size_t count)
{
    memset(extend(text, count), c, count);
}

void text_add_int(Text *text, int64_t number)
{
    char digits[24];
    text_add_str(text,
                 (Str){digits, (size_t)snprintf(digits, sizeof digits, "%lld", (long long)number)});
}

void text_vprintf(Text *text, const char *format, va_list arguments)
{
    char *formatted;
    if (vasprintf(&formatted, format, arguments) < 0)
        memory_exhausted();
    text_add(text, formatted);
    free(formatted);
}

void text_printf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_clear(Text *text)
{
    text->length = 0;
    extend(text, 0);
}

char *text_finish(Text *text, Arena *arena)
{
    char *result = arena_string(arena, text_str(text));
    free(text->data);
    *text = (Text){0};
    return result;
}
