// Text from a model, made fit for a terminal: escaped, measured, cut and wrapped.
#include "onnxtop/base.h"
#include <iconv.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { NAME_COLUMNS_IN_MESSAGES = 160, MOST_BYTES_PER_COLUMN = 8 };

typedef struct {
    int32_t code; // -1 for a byte that is not UTF-8.
    size_t bytes;
} Character;

static Character character_at(Str s, size_t at)
{
    if ((uint8_t)s.data[at] < 0x80)
        return (Character){s.data[at], 1};
    int32_t code;
    utf8proc_ssize_t bytes =
        utf8proc_iterate((const uint8_t *)s.data + at, (utf8proc_ssize_t)(s.length - at), &code);
    return bytes > 0 ? (Character){code, (size_t)bytes} : (Character){-1, 1};
}

static bool is_printable(int32_t code)
{
    if (code < 0x80)
        return code >= ' ' && code != 0x7F;
    utf8proc_category_t category = utf8proc_category(code);
    return category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_CF &&
           category != UTF8PROC_CATEGORY_CN && category != UTF8PROC_CATEGORY_ZL &&
           category != UTF8PROC_CATEGORY_ZP;
}

static size_t columns_of(Character c)
{
    return c.code < 0x80 ? 1 : (size_t)utf8proc_charwidth(c.code);
}

// Names are nearly always plain ASCII, which this loop checks many bytes at a time.
bool str_is_plain(Str s)
{
    uint8_t is_odd = 0;
    for (size_t at = 0; at < s.length; at++)
        is_odd |= (uint8_t)(s.data[at] - ' ') > '~' - ' ';
    return !is_odd;
}

void text_add_safe(Text *text, Str untrusted)
{
    size_t copied = 0;
    for (size_t at = str_is_plain(untrusted) ? untrusted.length : 0; at < untrusted.length;) {
        Character c = character_at(untrusted, at);
        if (!is_printable(c.code)) {
            text_add_str(text, str_slice(untrusted, copied, at));
            if (c.code < 0x80)
                text_printf(text, "\\x%02x", (uint8_t)untrusted.data[at]);
            else
                text_printf(text, "\\u%04x", (unsigned)c.code);
            copied = at + c.bytes;
        }
        at += c.bytes;
    }
    text_add_str(text, str_slice(untrusted, copied, untrusted.length));
}

void text_add_utf8(Text *text, Str untrusted)
{
    size_t copied = 0;
    for (size_t at = 0; at < untrusted.length;) {
        Character c = character_at(untrusted, at);
        if (c.code < 0) {
            text_add_str(text, str_slice(untrusted, copied, at));
            text_add(text, "\xEF\xBF\xBD");
            copied = at + 1;
        }
        at += c.bytes;
    }
    text_add_str(text, str_slice(untrusted, copied, untrusted.length));
}

Str text_decode(Str file, Text *decoded)
{
    if (!str_starts(file, "\xFF\xFE") && !str_starts(file, "\xFE\xFF"))
        return str_slice(file, str_starts(file, "\xEF\xBB\xBF") ? 3 : 0, file.length);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return file;
    size_t room = file.length * 2;
    text_add_repeated(decoded, '\0', room);
    iconv(converter, (char **)&file.data, &file.length, &(char *){decoded->data}, &room);
    iconv_close(converter);
    decoded->length -= room;
    return text_str(decoded);
}

size_t str_columns(Str safe)
{
    size_t columns = str_is_plain(safe) ? safe.length : 0;
    for (size_t at = columns; at < safe.length;) {
        Character c = character_at(safe, at);
        columns += columns_of(c);
        at += c.bytes;
    }
    return columns;
}

// The bytes of the longest prefix that fits.
static size_t prefix_bytes(Str safe, size_t columns)
{
    size_t at = 0;
    while (at < safe.length) {
        Character c = character_at(safe, at);
        if (columns_of(c) > columns)
            break;
        columns -= columns_of(c);
        at += c.bytes;
    }
    return at;
}

static Str suffix_within(Str safe, size_t columns)
{
    size_t at = 0;
    for (size_t left = str_columns(safe); left > columns;) {
        Character c = character_at(safe, at);
        left -= columns_of(c);
        at += c.bytes;
    }
    return str_slice(safe, at, safe.length);
}

void text_add_fitted(Text *text, Str untrusted, size_t columns, Cut cut)
{
    Text safe = {0};
    // Only the ends of a very long name can show, so the rest is never looked at.
    size_t reach = (columns + 1) * MOST_BYTES_PER_COLUMN;
    bool skips = untrusted.length > 2 * reach;
    text_add_safe(&safe, skips ? str_slice(untrusted, 0, reach) : untrusted);
    if (skips)
        text_add_safe(&safe, str_slice(untrusted, untrusted.length - reach, untrusted.length));
    Str all = text_str(&safe);
    if (!skips && str_columns(all) <= columns) {
        text_add_str(text, all);
    } else {
        size_t dots = columns > 4 ? 2 : 0, room = columns - dots;
        size_t head = cut == CUT_END ? room : cut == CUT_MIDDLE ? room / 3 : 0;
        text_add_str(text, str_slice(all, 0, prefix_bytes(all, head)));
        text_add_repeated(text, '.', dots);
        if (head < room)
            text_add_str(text, suffix_within(all, room - head));
    }
    free(safe.data);
}

const char *arena_safe(Arena *arena, Str s)
{
    if (s.length <= NAME_COLUMNS_IN_MESSAGES && str_is_plain(s))
        return arena_string(arena, s);
    Text text = {0};
    text_add_fitted(&text, s, NAME_COLUMNS_IN_MESSAGES, CUT_MIDDLE);
    return text_finish(&text, arena);
}

Str str_wrap(Str *rest, size_t columns)
{
    size_t end = prefix_bytes(*rest, columns), next = end;
    if (end < rest->length) {
        const char *space = memrchr(rest->data, ' ', end + 1);
        if (space && space > rest->data) {
            end = (size_t)(space - rest->data);
            next = end + 1;
        } else if (!end) {
            end = next = character_at(*rest, 0).bytes;
        }
    }
    Str line = str_slice(*rest, 0, end);
    *rest = str_slice(*rest, next, rest->length);
    return line;
}
