// The table of nodes. A row is a NodeId.
#include "tables.h"

enum {
    ID,
    OP,
    NAME,
    RESULT,
    INPUTS,
    OUTPUTS,
    PATH,
    DOMAIN,
    MODULE,
    SOURCE,
    FLOPS,
    BYTES,
    TIME,
    SHARE
};

static const Column columns[] = {
    [ID] = {"id", "ID", SHOW_ID, IN_PIPES},
    [OP] = {"op", "OP", SHOW_TEXT, IN_ALL, 12, 1},
    [NAME] = {"name", "NAME", SHOW_TEXT, IN_ALL, 14, 5},
    [RESULT] = {"result", "RESULT", SHOW_FACT, IN_SIGHT, 18, 5},
    [INPUTS] = {"inputs", "INPUTS", SHOW_VALUES, IN_JSON},
    [OUTPUTS] = {"outputs", "OUTPUTS", SHOW_VALUES, IN_JSON},
    [PATH] = {"path", "INSIDE", SHOW_PATH, IN_PIPES},
    [DOMAIN] = {"domain", "DOMAIN", SHOW_TEXT, IN_JSON},
    [MODULE] = {"module", "MODULE", SHOW_TEXT, IN_JSON},
    [SOURCE] = {"source", "SOURCE", SHOW_TEXT, IN_JSON},
    [FLOPS] = {"flops", "FLOPS", SHOW_DIM_AMOUNT, IN_JSON | IN_BROWSER, 8, 0, 110},
    [BYTES] = {"output_bytes", "BYTES", SHOW_DIM_BYTES, IN_JSON},
    [TIME] = {"time_us", "TIME", SHOW_TIME, IN_ALL | WITH_PROFILE, 8},
    [SHARE] = {"share", "SHARE", SHOW_HEAT, IN_BROWSER | WITH_PROFILE, 8},
};

static uint32_t row_count(Document *document)
{
    return document->model->nodes.count;
}

static void fill_time(const Document *document, NodeId node, bool is_share, Field *field)
{
    const Profile *profile = document->profile;
    if (profile->node_fate[node] == NODE_TIMED)
        field->number = profile_time_with_bodies(profile, document->model, node) /
                        (is_share ? profile->total_us : 1);
    else if (!is_share && profile->node_fate[node] != NODE_UNSEEN)
        *field = (Field){str_of(profile->node_fate[node] == NODE_FUSED ? "fused" : "folded"),
                         field->number, .tone = TONE_FAINT};
}

// Where the sizes depend on data, a run tells what they were.
static void fill_result(const Document *document, NodeId node, Field *field, Arena *arena)
{
    const Fact *fact = field->fact =
        inference_fact(document->inference, node_output(document->model, node, 0));
    uint32_t index =
        document->profile && document->inference ? document->profile->node_kernel[node] : NO_ID;
    const Kernel *kernel = index == NO_ID ? NULL : &document->profile->kernels.items[index];
    bool is_open = !fact->has_rank;
    for (uint32_t axis = 0; axis < fact->rank && kernel; axis++)
        is_open |= !dim_is_formula(document->inference->pool, fact->dims[axis]);
    if (kernel && is_open && kernel->output_node == node && *kernel->output)
        *field = (Field){str_of(arena_printf(arena, "%s as run", kernel->output))};
}

static void fill(Document *document, NodeId node, uint32_t column, Field *field, Arena *arena)
{
    const Model *model = document->model;
    bool is_analysed = document->inference;
    switch (column) {
    case ID: field->number = node; break;
    case OP: field->text = node_op(model, node)->type; break;
    case NAME: field->text = model_node(model, node)->name; break;
    case RESULT: fill_result(document, node, field, arena); break;
    case INPUTS: field->ids = node_inputs(model, node); break;
    case OUTPUTS: field->ids = node_outputs(model, node); break;
    case PATH: field->number = model_node(model, node)->graph; break;
    case DOMAIN: field->text = node_op(model, node)->domain; break;
    case MODULE:
        field->text = str_of(
            document_modules(document)->list.items[document_modules(document)->of_node[node]].path);
        break;
    case SOURCE: field->text = str_of(node_source_label(model, node, arena)); break;
    case FLOPS:
        field->dim = is_analysed ? document_costs(document)->flops[node] : DIM_UNKNOWN;
        break;
    case BYTES: field->dim = document_costs(document)->output_bytes[node]; break;
    default: fill_time(document, node, column == SHARE, field);
    }
}

static IdList nodes_of(UNUSED Document *document, NodeId node, Arena *arena)
{
    return one_id(node, arena);
}

static bool matches(UNUSED Document *document, const Query *query, NodeId node)
{
    return query_matches(query, node_subject(node));
}

const Table nodes_table = {"nodes", TABLE_COLUMNS(columns), row_count, fill, nodes_of,
                           matches, describe_node};
