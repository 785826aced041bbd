// The table of op types. A row is an index of Model.ops.
#include "tables.h"

enum { OP, DOMAIN, FIRST_TOTAL };

static const Column columns[] = {
    [OP] = {"op", "OP", SHOW_TEXT, IN_ALL, 18, 2},
    [DOMAIN] = {"domain", "DOMAIN", SHOW_TEXT, IN_ALL, 13, 0, 100},
    TOTAL_COLUMNS,
};

static uint32_t row_count(Document *document)
{
    return document->model->ops.count;
}

static void fill(Document *document, uint32_t op, uint32_t column, Field *field,
                 UNUSED Arena *arena)
{
    const Totals *totals = &document_costs(document)->ops[op];
    field->tone = column == OP && totals->failed ? TONE_ERROR : TONE_PLAIN;
    if (column < FIRST_TOTAL)
        field->text = column == OP ? document->model->ops.items[op].type
                                   : document->model->ops.items[op].domain;
    else
        fill_totals(document, totals, document_op_time_us(document, op), column - FIRST_TOTAL,
                    field);
}

static IdList nodes_of(Document *document, uint32_t op, UNUSED Arena *arena)
{
    return groups_at(document_op_nodes(document), op);
}

static bool matches(Document *document, const Query *query, uint32_t op)
{
    return any_node_matches(query, nodes_of(document, op, NULL));
}

static void describe(Document *document, uint32_t op, Lines *lines)
{
    const Op *info = &document->model->ops.items[op];
    lines_add(lines, 0, NO_ID, "%s, %s%s", arena_safe(&lines->arena, info->type),
              info->function == NO_ID ? "" : "a function of ",
              info->domain.length ? arena_safe(&lines->arena, info->domain) : "ai.onnx")
        ->tone = TONE_HEADING;
    describe_totals(document, &document_costs(document)->ops[op], document_op_time_us(document, op),
                    lines);
    describe_readers(document, nodes_of(document, op, NULL), "Nodes", lines);
}

const Table ops_table = {"ops",   TABLE_COLUMNS(columns), row_count, fill, nodes_of, matches,
                         describe};
