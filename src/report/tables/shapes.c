// The table of values grouped by type and shape. A row is a group.
#include "tables.h"
#include <math.h>

enum { TYPE, SHAPE, VALUES, BYTES, EXAMPLE };
enum { SHOWN_VALUES = 12 };

static const Column columns[] = {
    [TYPE] = {"type", "TYPE", SHOW_TYPE, IN_ALL, 9},
    [SHAPE] = {"shape", "SHAPE", SHOW_SHAPE, IN_ALL, 20, 3},
    [VALUES] = {"values", "VALUES", SHOW_COUNT, IN_ALL, 9},
    [BYTES] = {"bytes", "EACH", SHOW_BYTES, IN_ALL, 8},
    [EXAMPLE] = {"example", "FIRST", SHOW_TEXT, IN_ALL, 12, 2},
};

static uint32_t row_count(Document *document)
{
    return document_shapes(document)->count;
}

static IdList values_of(Document *document, uint32_t row)
{
    return groups_at(&document_shapes(document)->values, row);
}

static void fill(Document *document, uint32_t row, uint32_t column, Field *field,
                 UNUSED Arena *arena)
{
    IdList values = values_of(document, row);
    if (column == VALUES || column == BYTES)
        field->number =
            column == VALUES ? values.count : value_fixed_bytes(document, values.items[0]);
    else if (column == EXAMPLE)
        field->text = model_value(document->model, values.items[0])->name;
    else
        field->fact = inference_fact(document->inference, values.items[0]);
}

static IdList nodes_of(Document *document, uint32_t row, Arena *arena)
{
    IdVec nodes = {0};
    FOR_IDS (value, values_of(document, row)) {
        NodeId producer = value_producer(document->model, value);
        FOR_IDS (node, producer == NO_ID ? value_consumers(document->model, value)
                                         : (IdList){&producer, 1})
            VEC_PUSH(nodes, node);
    }
    return keep_ids(nodes, arena);
}

static bool matches(Document *document, const Query *query, uint32_t row)
{
    FOR_IDS (value, values_of(document, row))
        if (query_matches(query, value_subject(document->model, value)))
            return true;
    return false;
}

static void describe(Document *document, uint32_t row, Lines *lines)
{
    IdList values = values_of(document, row);
    Text text = {0};
    fact_write(document->inference->pool, inference_fact(document->inference, values.items[0]),
               &text);
    lines_add(lines, 0, NO_ID, "%s value%s of %s", human_count(values.count).text,
              plural(values.count), text_finish(&text, &lines->arena))
        ->tone = TONE_HEADING;
    for (uint32_t i = 0; i < LESSER(values.count, SHOWN_VALUES); i++)
        lines_add(lines, 1, value_producer(document->model, values.items[i]), "%s",
                  value_label(document->model, values.items[i], &lines->arena));
}

const Table shapes_table = {"shapes", TABLE_COLUMNS(columns), row_count, fill, nodes_of, matches,
                            describe};
