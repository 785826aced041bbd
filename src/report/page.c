// Lines and tables as text and CSV.
#include "onnxtop/report.h"
#include <math.h>
#include <stdlib.h>

enum { SAMPLED_ROWS = 4096, WIDEST_PADDING = 64, MOST_COLUMNS = 24, ROWS_PER_ARENA = 1024 };

static void write_toned(const Page *page, Tone tone, Str text)
{
    static const char *const codes[] = {"", "1", "2", "1;31", "1;33", "1;36"};
    bool is_coloured = page->has_colour && tone != TONE_PLAIN;
    if (is_coloured)
        fprintf(page->stream, "\x1b[%sm", codes[tone]);
    fwrite(text.data, 1, text.length, page->stream);
    fputs(is_coloured ? "\x1b[m\n" : "\n", page->stream);
}

void page_write_lines(const Page *page, const Lines *lines)
{
    for (uint32_t i = 0; i < lines->list.count; i++) {
        const Line *line = &lines->list.items[i];
        Str rest = str_of(line->text);
        int indent = 2 * (int)line->indent;
        do {
            fprintf(page->stream, "%*s", indent, "");
            write_toned(page, line->tone,
                        str_wrap(&rest, page->columns > (size_t)indent + 20
                                            ? page->columns - (size_t)indent - 1
                                            : SIZE_MAX - 1));
            indent = 2 * (int)line->indent + 2;
        } while (rest.length);
    }
}

typedef struct {
    const Table *table;
    Document *document;
    size_t widths[MOST_COLUMNS]; // 0 for a column that is left out.
    Arena arena;
    Text field, line;
} Layout;

static size_t format_field(Layout *layout, uint32_t row, uint32_t column)
{
    text_clear(&layout->field);
    if (row == NO_ID) {
        text_add(&layout->field, layout->table->columns[column].title);
    } else {
        Field field = table_field(layout->table, layout->document, row, column, &layout->arena);
        field_write(layout->document, layout->table->columns[column].show, &field, &layout->field);
    }
    return str_columns(text_str(&layout->field));
}

// Widths come from a sample, so a longer field elsewhere pushes its row out, and is never cut.
static void measure_columns(Layout *layout, IdList rows)
{
    uint32_t sampled = LESSER(rows.count, SAMPLED_ROWS);
    for (uint32_t column = 0; column < layout->table->column_count; column++) {
        const Column *info = &layout->table->columns[column];
        size_t width =
            !rows.count || (info->show == SHOW_PATH && layout->document->model->graphs.count > 1 &&
                            rows.count > sampled);
        if (!column_is_present(layout->document, info, IN_TEXT))
            continue;
        for (uint64_t i = 0; i < sampled; i++) {
            size_t own =
                format_field(layout, rows.items[(i + 1) * rows.count / sampled - 1], column);
            width = GREATER(width, LESSER(own, WIDEST_PADDING));
        }
        width = GREATER(width, rows.count > sampled && info->show != SHOW_PATH);
        layout->widths[column] = width ? GREATER(width, strlen(info->title)) : 0;
    }
}

static void format_row(Layout *layout, uint32_t row)
{
    size_t owed = 0; // Padding is written only before something, so that no line ends in spaces.
    text_clear(&layout->line);
    for (uint32_t column = 0; column < layout->table->column_count; column++) {
        if (!layout->widths[column])
            continue;
        size_t width = format_field(layout, row, column),
               padding = layout->widths[column] - LESSER(width, layout->widths[column]);
        bool is_right = show_is_number(layout->table->columns[column].show);
        owed += is_right ? padding : 0;
        if (layout->field.length) {
            text_add_repeated(&layout->line, ' ', owed);
            text_add_str(&layout->line, text_str(&layout->field));
            owed = 0;
        }
        owed += 2 + (is_right ? 0 : padding);
    }
}

void page_write_table(const Page *page, const Table *table, Document *document, IdList rows)
{
    Layout layout = {table, document};
    measure_columns(&layout, rows);
    for (uint32_t i = 0; i <= rows.count && !ferror(page->stream); i++) {
        format_row(&layout, i ? rows.items[i - 1] : NO_ID);
        write_toned(page, i ? TONE_PLAIN : TONE_HEADING, text_str(&layout.line));
        if (i % ROWS_PER_ARENA == 0)
            arena_free(&layout.arena);
    }
    arena_free(&layout.arena);
    free(layout.field.data);
    free(layout.line.data);
}

// A spreadsheet runs text that starts like a formula, so such text gets a leading apostrophe.
static void write_csv_text(FILE *stream, Str text)
{
    Str start = str_trim(text);
    fputs(start.length && strchr("=+-@", start.data[0]) ? "\"'" : "\"", stream);
    for (size_t at = 0; at < text.length; at++) {
        if (text.data[at] == '"')
            fputc('"', stream);
        fputc(text.data[at], stream);
    }
    fputc('"', stream);
}

static void write_csv_field(FILE *stream, Layout *layout, uint32_t row, uint32_t column)
{
    const Column *info = &layout->table->columns[column];
    Field field = table_field(layout->table, layout->document, row, column, &layout->arena);
    text_clear(&layout->field);
    for (uint32_t i = 0; i < GREATER(field.ids.count, 1);
         i++) { // One by one, so that no list is cut short.
        Field one = field;
        one.ids = field.ids.count ? (IdList){field.ids.items + i, 1} : field.ids;
        text_add(&layout->field, i ? "; " : "");
        field_write(layout->document, info->show, &one, &layout->field);
    }
    if (show_is_number(info->show) && isfinite(field.number))
        fprintf(stream, "%.10g", field.number);
    else if (layout->field.length)
        write_csv_text(stream, text_str(&layout->field));
}

void csv_write_table(FILE *stream, const Table *table, Document *document, IdList rows)
{
    Layout layout = {table, document};
    for (uint32_t i = 0; i <= rows.count; i++) {
        for (uint32_t column = 0, written = 0; column < table->column_count; column++) {
            if (!column_is_present(document, &table->columns[column], IN_JSON))
                continue;
            fputs(written++ ? "," : "", stream);
            if (i)
                write_csv_field(stream, &layout, rows.items[i - 1], column);
            else
                fputs(table->columns[column].key, stream);
        }
        fputs("\r\n", stream);
        arena_free(&layout.arena);
    }
    free(layout.field.data);
}
