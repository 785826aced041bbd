// What the tables share.
#pragma once
#include "onnxtop/report.h"

#define TABLE_COLUMNS(columns) columns, COUNT_OF(columns)

static inline IdList one_id(uint32_t id, Arena *arena)
{
    return (IdList){arena_copy(arena, &id, 1, sizeof id), id != NO_ID};
}

static inline Subject node_subject(NodeId node)
{
    return (Subject){node, NO_ID};
}
static inline Subject value_subject(const Model *model, ValueId value)
{
    return (Subject){value_producer(model, value), value};
}

static inline bool any_node_matches(const Query *query, IdList nodes)
{
    FOR_IDS (node, nodes)
        if (query_matches(query, node_subject(node)))
            return true;
    return false;
}

// The columns that modules and ops have in common, in this order, after their own.
enum {
    TOTAL_NODES,
    TOTAL_PARAMETERS,
    TOTAL_WEIGHT_BYTES,
    TOTAL_FLOPS,
    TOTAL_ACTIVATIONS,
    TOTAL_TIME,
    TOTAL_SHARE,
    TOTAL_UNCOSTED,
    TOTAL_UNSIZED,
    TOTAL_FAILED
};
// clang-format off
#define TOTAL_COLUMNS                                                            \
    {"nodes", "NODES", SHOW_COUNT, IN_ALL, 9},                                   \
    {"parameters", "PARAMS", SHOW_AMOUNT, IN_ALL, 7},                            \
    {"parameter_bytes", "WEIGHTS", SHOW_BYTES, IN_ALL, 8, 0, 110},               \
    {"flops", "FLOPS", SHOW_DIM_AMOUNT, IN_ALL, 8, 0, 70},                       \
    {"activation_bytes", "ACTIVATIONS", SHOW_DIM_BYTES, IN_ALL, 11, 0, 100},     \
    {"time_us", "TIME", SHOW_TIME, IN_ALL | WITH_PROFILE, 8},                    \
    {"share", "SHARE", SHOW_HEAT, IN_ALL | WITH_PROFILE, 14},                    \
    {"uncosted_nodes", "UNCOSTED", SHOW_COUNT, IN_JSON},                         \
    {"unsized_nodes", "UNSIZED", SHOW_COUNT, IN_JSON},                           \
    {"failed", "FAILED", SHOW_COUNT, IN_JSON}
// clang-format on

void fill_totals(const Document *document, const Totals *totals, double time_us, uint32_t column,
                 Field *field);
void describe_totals(Document *document, const Totals *totals, double time_us, Lines *lines);
void describe_readers(Document *document, IdList nodes, const char *heading, Lines *lines);
const char *amount_text(Document *document, Dim dim, Human (*human)(double), Arena *arena);
