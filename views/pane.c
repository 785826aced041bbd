// Lines of text that wrap, and a pane that scrolls through them.
#include "views.h"

enum { HANGING_INDENT = 2 };

// Draws a line from `row` down, if there is a terminal, and returns how many rows it takes.
static int place_line(const Terminal *terminal, const Line *line, Box box, int row, attr_t extra)
{
    Str rest = str_of(line->text);
    int indent = LESSER(2 * (int)line->indent, box.width / 2), rows = 0;
    do {
        int left = indent + (rows && box.width > 16 ? HANGING_INDENT : 0),
            width = GREATER(box.width - left, 1);
        Str part = str_wrap(&rest, (size_t)width);
        if (terminal && row + rows < box.top + box.height)
            terminal_put(terminal, row + rows, box.left + left, width,
                         extra ? extra : terminal_tone(terminal, line->tone),
                         part.length ? part : STR(" "));
        rows++;
    } while (rest.length);
    return rows;
}

int lines_height(const Lines *lines, int width)
{
    int rows = 0;
    for (uint32_t i = 0; i < lines->list.count; i++)
        rows += place_line(NULL, &lines->list.items[i], (Box){.width = width}, 0, A_NORMAL);
    return rows;
}

static void draw_from(const Terminal *terminal, const Lines *lines, Box box, uint32_t first,
                      uint32_t cursor)
{
    int row = box.top;
    for (uint32_t i = first; i < lines->list.count && row < box.top + box.height; i++)
        row += place_line(terminal, &lines->list.items[i], box, row,
                          i == cursor ? A_REVERSE : A_NORMAL);
}

void lines_draw(const Terminal *terminal, const Lines *lines, Box box)
{
    draw_from(terminal, lines, box, 0, NO_ID);
}

void pane_draw(const Terminal *terminal, Pane *pane, Box box)
{
    pane->box = box;
    pane_move(pane, 0);
    uint32_t first = pane->cursor + 1;
    for (int rows = 0; first > pane->scroll && pane->lines.list.count; first--)
        if ((rows += place_line(NULL, &pane->lines.list.items[first - 1], box, 0, A_NORMAL)) >
            box.height)
            break;
    pane->scroll = LESSER(first, pane->cursor);
    draw_from(terminal, &pane->lines, box, pane->scroll, pane->cursor);
}

void pane_move(Pane *pane, int64_t by)
{
    pane->cursor =
        (uint32_t)GREATER(0, LESSER(pane->cursor + by, (int64_t)pane->lines.list.count - 1));
}

void pane_click(Pane *pane, int row)
{
    int end = pane->box.top;
    for (uint32_t i = pane->scroll; i < pane->lines.list.count && end <= row; i++) {
        end += place_line(NULL, &pane->lines.list.items[i], pane->box, 0, A_NORMAL);
        pane->cursor = i;
    }
}
