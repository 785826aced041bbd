// What all tables share: fields as text, filtering and sorting.
#include "onnxtop/table.h"
#include <math.h>
#include <stdlib.h>

enum { ROWS_PER_REPORT = 4096, SHOWN_NAMES = 6 };

bool column_is_present(const Document *document, const Column *column, Presence where)
{
    return column->presence & where && (!(column->presence & WITH_PROFILE) || document->profile) &&
           (!(column->presence & WITH_GPU) ||
            (document->profile && document->profile->has_gpu_times));
}

uint32_t table_find_column(const Table *table, const char *key)
{
    for (uint32_t column = 0; column < table->column_count; column++)
        if (!strcmp(table->columns[column].key, key) ||
            str_equal_folded(str_of(table->columns[column].title), str_of(key)))
            return column;
    return NO_ID;
}

Field table_field(const Table *table, Document *document, uint32_t row, uint32_t column,
                  Arena *arena)
{
    Field field = {.number = NAN};
    table->fill(document, row, column, &field, arena);
    int64_t number;
    if (dim_known(field.dim) && dim_to_int(document->inference->pool, field.dim, &number))
        field.number = (double)number;
    return field;
}

static void write_number(Show show, double number, Text *text)
{
    switch (show) {
    case SHOW_ID:
        text_add(text, "#");
        text_add_int(text, (int64_t)number);
        break;
    case SHOW_COUNT:
        text_add(text, fabs(number) < 1e18 ? human_count((int64_t)number).text
                                           : human_amount(number).text);
        break;
    case SHOW_BYTES:
    case SHOW_DIM_BYTES: text_add(text, human_bytes(number).text); break;
    case SHOW_REAL: text_printf(text, "%.4g", number); break;
    case SHOW_TIME: text_add(text, human_time(number).text); break;
    case SHOW_HEAT: text_printf(text, "%.1f%%", 100 * number); break;
    default: text_add(text, human_amount(number).text);
    }
}

static void write_names(const Model *model, IdList ids, bool are_nodes, Text *text)
{
    for (uint32_t i = 0; i < LESSER(ids.count, SHOWN_NAMES); i++) {
        Str name = ids.items[i] == NO_ID ? STR("-")
                   : are_nodes           ? model_node(model, ids.items[i])->name
                                         : model_value(model, ids.items[i])->name;
        text_add(text, i ? ", " : "");
        text_add_safe(text, name);
        if (!name.length)
            write_number(SHOW_ID, ids.items[i], text);
    }
    if (ids.count > SHOWN_NAMES)
        text_printf(text, " and %s more", human_count(ids.count - SHOWN_NAMES).text);
}

void field_write(const Document *document, Show show, const Field *field, Text *text)
{
    const DimPool *pool = document->inference ? document->inference->pool : NULL;
    text_add_repeated(text, ' ', (size_t)field->indent * 2);
    if (field->is_least)
        text_add(text, ">");
    if (show == SHOW_PATH && field->number > MAIN_GRAPH) {
        Arena arena = {0};
        text_add(text, graph_path_label(document->model, (GraphId)field->number, &arena));
        arena_free(&arena);
    } else if (show_is_number(show) && !isnan(field->number)) {
        write_number(show, field->number, text);
    } else if (dim_known(field->dim)) {
        dim_write(pool, field->dim, text);
    } else if (field->fact && pool) {
        if (show == SHOW_TYPE)
            fact_write_type(field->fact, text);
        else
            (show == SHOW_SHAPE ? fact_write_shape : fact_write)(pool, field->fact, text);
    } else if (field->ids.count) {
        write_names(document->model, field->ids, show == SHOW_NODES, text);
    }
    text_add_safe(text, field->text);
}

IdVec table_all_rows(const Table *table, Document *document)
{
    uint32_t count = table->row_count(document);
    IdVec rows = {ALLOCATE(uint32_t, count), count, count};
    for (uint32_t row = 0; row < count; row++)
        rows.items[row] = table == &nodes_table ? document->model->order[row] : row;
    return rows;
}

void table_filter(const Table *table, Document *document, const Query *query, IdVec *rows,
                  Progress *progress)
{
    uint32_t kept = 0;
    progress_begin(progress, "filtering", rows->count);
    for (uint32_t i = 0;
         i < rows->count && (i % ROWS_PER_REPORT || progress_advance(progress, ROWS_PER_REPORT));
         i++)
        if (table->matches(document, query, rows->items[i]))
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
}

typedef struct {
    const Interner *keys;
    int sign;
} KeyOrder;

static int compare_texts(const void *a, const void *b, void *context)
{
    const KeyOrder *order = context;
    return order->sign * strverscmp(order->keys->keys.items[*(const uint32_t *)a].data,
                                    order->keys->keys.items[*(const uint32_t *)b].data);
}

static int compare_numbers(const void *a, const void *b, void *context)
{
    const KeyOrder *order = context;
    double first, second;
    memcpy(&first, order->keys->keys.items[*(const uint32_t *)a].data, sizeof first);
    memcpy(&second, order->keys->keys.items[*(const uint32_t *)b].data, sizeof second);
    return isnan(first) || isnan(second) ? !!isnan(first) - !!isnan(second)
                                         : order->sign * ((first < second) - (first > second));
}

// Most columns have few distinct keys, so only those are compared, and rows are dealt out by rank.
void table_sort(const Table *table, Document *document, uint32_t column, bool is_reversed,
                IdVec *rows, Progress *progress)
{
    Show show = table->columns[column].show;
    Arena arena = {0};
    Text text = {0};
    Interner keys = {0};
    uint32_t *key_of = ALLOCATE(uint32_t, rows->count), done = 0;
    progress_begin(progress, "sorting", rows->count);
    for (; done < rows->count &&
           (done % ROWS_PER_REPORT || progress_advance(progress, ROWS_PER_REPORT));
         done++) {
        Field field = table_field(table, document, rows->items[done], column, &arena);
        double number =
            dim_known(field.dim) ? document_estimate(document, field.dim) : field.number;
        field.indent = 0;
        text_clear(&text);
        if (!show_is_number(show))
            field_write(document, show, &field, &text);
        key_of[done] =
            intern_copy(&keys, show_is_number(show) ? BYTES_OF(number) : text_str(&text), &arena);
    }
    uint32_t count = done == rows->count ? keys.keys.count : 0, *sorted = ALLOCATE(uint32_t, count),
             *rank = ALLOCATE(uint32_t, count);
    for (uint32_t key = 0; key < count; key++)
        sorted[key] = key;
    qsort_r(sorted, count, sizeof *sorted, show_is_number(show) ? compare_numbers : compare_texts,
            &(KeyOrder){&keys, is_reversed != (show == SHOW_ID) ? -1 : 1});
    for (uint32_t place = 0; place < count; place++)
        rank[sorted[place]] = place;
    uint32_t dealt = count ? rows->count : 0;
    for (uint32_t i = 0; i < dealt; i++)
        key_of[i] = rank[key_of[i]];
    Groups by_rank = groups_make(key_of, dealt, count);
    for (uint32_t i = 0; i < dealt; i++)
        key_of[i] = rows->items[by_rank.items[i]];
    for (uint32_t i = 0; i < dealt; i++)
        rows->items[i] = key_of[i];
    groups_free(&by_rank);
    void *scratch[] = {key_of, sorted, rank, text.data};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        free(scratch[i]);
    interner_free(&keys);
    arena_free(&arena);
}
