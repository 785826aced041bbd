// Draws the list widget: only the rows that show are formatted.
#include "views.h"
#include <math.h>
#include <stdlib.h>

enum { SCROLL_MARGIN = 2, PERCENT_COLUMNS = 6 };

typedef struct {
    Browser *browser;
    List *list;
    uint32_t count; // Of the rows that show.
    Arena arena;
    Text text;
} Painter;

static Field format_field(Painter *painter, uint32_t row, uint32_t column, attr_t *style)
{
    const View *view = painter->list->view;
    Field field =
        table_field(view->table, painter->browser->document, row, column, &painter->arena);
    *style = A_NORMAL;
    if (view->adjust)
        view->adjust(painter->browser, row, column, &field, style);
    *style = field.tone ? terminal_tone(&painter->browser->terminal, field.tone) : *style;
    if (field.text.length > 1000) { // Only the ends of it could show.
        Text ends = {0};
        text_add_fitted(&ends, field.text, 500, CUT_MIDDLE);
        field.text = str_of(text_finish(&ends, &painter->arena));
    }
    text_clear(&painter->text);
    // A formula has no room in a column. The detail pane gives it, and the sizes of this estimate.
    if (dim_known(field.dim) && isnan(field.number) &&
        !isnan(field.number = document_estimate(painter->browser->document, field.dim)))
        text_add(&painter->text, "~");
    field_write(painter->browser->document, view->table->columns[column].show, &field,
                &painter->text);
    return field;
}

// The widest field on the screen, rounded up so that columns do not twitch as it scrolls.
static int wanted_width(Painter *painter, uint32_t column)
{
    size_t width = 0;
    attr_t style;
    for (uint32_t i = 0; i < painter->count; i++) {
        format_field(painter, painter->list->rows.items[painter->list->scroll + i], column, &style);
        width = GREATER(width, str_columns(text_str(&painter->text)));
    }
    return (int)LESSER((width + 7) / 8 * 8, 400);
}

static void lay_out_columns(Painter *painter, int left, int width)
{
    List *list = painter->list;
    const Table *table = list->view->table;
    int wanted[MOST_SHOWN_COLUMNS], spare = width + 1;
    list->shown_count = 0;
    for (uint32_t column = 0; column < table->column_count; column++) {
        const Column *info = &table->columns[column];
        if (!column_is_present(painter->browser->document, info, IN_BROWSER) ||
            list->box.width < info->min_total)
            continue;
        wanted[list->shown_count] = info->stretch ? wanted_width(painter, column) : 0;
        list->shown[list->shown_count++] = (ShownColumn){column, 0, info->width};
        spare -= info->width + 1;
    }
    for (bool has_grown = true; has_grown && spare > 0;) {
        has_grown = false;
        for (uint32_t i = 0; i < list->shown_count; i++) {
            int step = LESSER(LESSER(table->columns[list->shown[i].column].stretch, spare),
                              wanted[i] - list->shown[i].width);
            list->shown[i].width += GREATER(step, 0);
            spare -= GREATER(step, 0);
            has_grown |= step > 0;
        }
    }
    for (uint32_t i = 0; i < list->shown_count; left += list->shown[i++].width + 1) {
        list->shown[i].left = left;
        list->shown[i].width =
            LESSER(list->shown[i].width, list->box.left + list->box.width - left);
    }
}

static void put_aligned(Painter *painter, int screen_row, ShownColumn place, attr_t style, Str text)
{
    const Column *info = &painter->list->view->table->columns[place.column];
    bool is_name =
        !strcmp(info->key, "name") || !strcmp(info->key, "where") || !strcmp(info->key, "label");
    Text fitted = {0};
    if (place.width > 0)
        text_add_fitted(&fitted, text, (size_t)place.width,
                        info->show == SHOW_FACT                           ? CUT_MIDDLE
                        : is_name && painter->list->view != &modules_view ? CUT_START
                                                                          : CUT_END);
    int indent = show_is_number(info->show) && info->show != SHOW_HEAT
                     ? place.width - (int)str_columns(text_str(&fitted))
                     : 0;
    terminal_put(&painter->browser->terminal, screen_row, place.left + indent, place.width - indent,
                 style, text_str(&fitted));
    free(fitted.data);
}

static void draw_heading(Painter *painter)
{
    const List *list = painter->list;
    const Terminal *terminal = &painter->browser->terminal;
    attr_t style = A_REVERSE | terminal_colour(terminal, COLOR_GREEN);
    terminal_fill(list->box.top, list->box.left, list->box.width, style);
    for (uint32_t i = 0; i < list->shown_count; i++) {
        const char *mark = list->shown[i].column != list->sort ? ""
                           : list->is_reversed                 ? glyph(terminal, "▲", "^")
                                                               : glyph(terminal, "▼", "v");
        put_aligned(
            painter, list->box.top, list->shown[i], style,
            str_of(arena_printf(&painter->arena, "%s%s",
                                list->view->table->columns[list->shown[i].column].title, mark)));
    }
}

// A bar's length follows the root of the share, since in a large graph no share is large.
static void draw_heat(Painter *painter, int screen_row, ShownColumn place, attr_t selection,
                      double share)
{
    const Terminal *terminal = &painter->browser->terminal;
    int number_width = place.width > PERCENT_COLUMNS + 4 ? PERCENT_COLUMNS + 1 : 0;
    if (number_width)
        terminal_put(terminal, screen_row, place.left, number_width, selection,
                     str_of(arena_printf(&painter->arena, "%*s", PERCENT_COLUMNS,
                                         text_cstr(&painter->text))));
    attr_t colour = terminal_colour(terminal, share >= 0.1    ? COLOR_RED
                                              : share >= 0.02 ? COLOR_YELLOW
                                                              : COLOR_GREEN);
    terminal_fill(screen_row, place.left + number_width, place.width - number_width, A_NORMAL);
    terminal_bar(terminal, screen_row, place.left + number_width, place.width - number_width,
                 colour, sqrt(share));
}

static void draw_row(Painter *painter, uint32_t at, int gutter_width)
{
    List *list = painter->list;
    int screen_row = list->box.top + 1 + (int)(at - list->scroll);
    attr_t selection = at == list->cursor ? A_REVERSE : A_NORMAL, style;
    terminal_fill(screen_row, list->box.left, list->box.width, selection);
    if (list->view->gutter)
        list->view->gutter(painter->browser, at, (Box){screen_row, list->box.left, 1, gutter_width},
                           selection);
    for (uint32_t i = 0; i < list->shown_count; i++) {
        Field field = format_field(painter, list->rows.items[at], list->shown[i].column, &style);
        if (list->view->table->columns[list->shown[i].column].show != SHOW_HEAT)
            put_aligned(painter, screen_row, list->shown[i], selection ? selection : style,
                        text_str(&painter->text));
        else if (!isnan(field.number))
            draw_heat(painter, screen_row, list->shown[i], selection, field.number);
    }
}

static void keep_cursor_in_view(List *list, uint32_t height)
{
    uint32_t margin = height > 4 * SCROLL_MARGIN ? SCROLL_MARGIN : 0;
    if (list->cursor + height < list->scroll ||
        list->cursor > list->scroll + 2 * height) // After a jump, show both sides.
        list->scroll = list->cursor - LESSER(list->cursor, height / 2);
    list->scroll = LESSER(list->scroll, list->cursor - LESSER(list->cursor, margin));
    if (list->cursor + margin >= list->scroll + height)
        list->scroll = list->cursor + margin + 1 - height;
    list->scroll = LESSER(list->scroll, list->rows.count - LESSER(list->rows.count, height));
}

void list_draw(Browser *browser, List *list, Box box)
{
    uint32_t height = (uint32_t)GREATER(box.height - 1, 1);
    list->box = box;
    keep_cursor_in_view(list, height);
    Painter painter = {browser, list, LESSER(height, list->rows.count - list->scroll)};
    int gutter_width = 1;
    for (uint32_t i = 0; i < painter.count && list->view->gutter; i++) {
        int own = list->view->gutter(browser, list->scroll + i, (Box){0}, A_NORMAL);
        gutter_width = GREATER(gutter_width, LESSER(own, box.width / 5));
    }
    lay_out_columns(&painter, box.left + gutter_width, box.width - gutter_width);
    draw_heading(&painter);
    for (uint32_t i = 0; i < painter.count; i++)
        draw_row(&painter, list->scroll + i, gutter_width);
    if (!painter.count && !list->job.is_running && !list->is_stale)
        terminal_put(&browser->terminal, box.top + 1, box.left + 1, box.width - 1, A_DIM,
                     str_of(list->filter.length ? "Nothing matches. Esc clears the filter."
                                                : list->view->when_empty));
    arena_free(&painter.arena);
    free(painter.text.data);
}
