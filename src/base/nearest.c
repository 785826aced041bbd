// "Did you mean": the candidates within a few edits of a word, or that contain it.
#include "onnxtop/base.h"
#include <ctype.h>

enum { LONGEST_WORD = 200, MOST_EDITS = 4 };

// Edits that turn `a` into `b`, ignoring case; more than `limit` as soon as that is certain.
static size_t edit_distance(Str a, Str b, size_t limit)
{
    if (GREATER(a.length, b.length) - LESSER(a.length, b.length) > limit || b.length > LONGEST_WORD)
        return limit + 1;
    size_t row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= b.length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a.length; i++) {
        size_t from = i > limit ? i - limit : 1, to = LESSER(b.length, i + limit);
        size_t diagonal = row[from - 1], least = row[from - 1] = from == 1 ? i : limit + 1;
        for (size_t j = from; j <= to; j++) {
            size_t replaced =
                diagonal + (tolower((uint8_t)a.data[i - 1]) != tolower((uint8_t)b.data[j - 1]));
            diagonal = row[j];
            row[j] = LESSER(replaced, LESSER(row[j], row[j - 1]) + 1);
            least = LESSER(least, row[j]);
        }
        if (least > limit)
            return limit + 1;
    }
    return row[b.length];
}

void nearest_offer(Nearest *nearest, Str candidate)
{
    const size_t room = COUNT_OF(nearest->best);
    size_t limit = LESSER(MOST_EDITS, nearest->wanted.length / 4 + 1);
    size_t worst = nearest->count == room ? nearest->best[room - 1].distance : SIZE_MAX;
    if (!candidate.length || !worst)
        return;
    size_t distance = edit_distance(nearest->wanted, candidate, LESSER(limit, worst - 1));
    if (distance > limit && (worst <= distance || !str_contains_folded(candidate, nearest->wanted)))
        return;
    for (size_t i = 0; i < nearest->count; i++)
        if (str_equal(nearest->best[i].name, candidate))
            return;
    if (distance >= worst)
        return;
    size_t at = nearest->count < room ? nearest->count++ : room - 1;
    for (; at && nearest->best[at - 1].distance > distance; at--)
        nearest->best[at] = nearest->best[at - 1];
    nearest->best[at].name = candidate;
    nearest->best[at].distance = distance;
}

const char *nearest_hint(const Nearest *nearest, Arena *arena)
{
    Text text = {0};
    for (size_t i = 0; i < nearest->count; i++) {
        text_add(&text, !i ? " Did you mean " : i + 1 < nearest->count ? ", " : " or ");
        text_add(&text, arena_safe(arena, nearest->best[i].name));
    }
    text_add(&text, nearest->count ? "?" : "");
    return text_finish(&text, arena);
}
