// Plans a sub-model: the chosen nodes, the constants and size arithmetic that they need, and
// typed inputs and outputs where the cut runs.
#include "analyses.h"
#include <stdlib.h>

enum { MOST_HELPER_NODES = 20000 };

const DeclaredType *declared_from_fact(const Inference *inference, const Fact *fact, Arena *arena)
{
    DeclaredType *type = ARENA_NEW(arena, DeclaredType, 1);
    *type = (DeclaredType){fact->kind, fact->elem, fact->has_rank, .rank = fact->rank,
                           .dims = ARENA_NEW(arena, DeclaredDim, fact->rank)};
    if (fact->kind > TYPE_TENSOR)
        type->inner = (DeclaredType *)declared_from_fact(inference, fact->items, arena);
    for (uint32_t axis = 0; axis < fact->rank; axis++) {
        DeclaredDim *dim = &type->dims[axis];
        dim->has_size = dim_to_int(inference->pool, fact->dims[axis], &dim->size);
        if (!dim->has_size && dim_is_formula(inference->pool, fact->dims[axis]))
            dim->name = str_of(dim_text(inference->pool, fact->dims[axis], arena));
    }
    return type;
}

const Literal *literal_from_fact(const Inference *inference, const Fact *fact, Arena *arena)
{
    size_t width = elem_info(fact->elem)->bits / 8;
    if (fact->trust != TRUST_INFERRED || !fact_has_fixed_contents(inference->pool, fact) ||
        (elem_is_integer(fact->elem) ? !width : width < 4))
        return NULL;
    int64_t *dims = ARENA_NEW(arena, int64_t, fact->rank), number;
    char *bytes = ARENA_NEW(arena, char, fact->count *width);
    for (uint32_t axis = 0; axis < fact->rank; axis++)
        dim_to_int(inference->pool, fact->dims[axis], &dims[axis]);
    for (uint32_t i = 0; i < fact->count; i++) {
        float single = width == 4 ? (float)fact->cells[i].real : 0;
        dim_to_int(inference->pool, fact->cells[i].numerator, &number);
        memcpy(bytes + i * width,
               elem_is_integer(fact->elem) ? (const void *)&number
               : width == 4                ? (const void *)&single
                                           : &fact->cells[i].real,
               width);
    }
    return arena_copy(arena,
                      &(Literal){fact->elem, {dims, fact->rank}, {bytes, fact->count * width}}, 1,
                      sizeof(Literal));
}

typedef struct {
    Document *document;
    const Model *model;
    WritePlan *plan;
    bool *is_kept, *is_settled; // By node, and by value.
    IdVec pending;              // Kept nodes whose operands are not yet settled.
    uint32_t helpers;
} Cutter;

static Port port_for(Cutter *cutter, ValueId value)
{
    const Fact *fact = inference_fact(cutter->document->inference, value);
    // A declaration that contradicts inference is kept, since that may be the fault to show.
    bool keeps_declared = !fact->has_rank && model_value(cutter->model, value)->declared;
    return (Port){value, keeps_declared ? NULL
                                        : declared_from_fact(cutter->document->inference, fact,
                                                             &cutter->plan->arena)};
}

static void settle_operand(Cutter *cutter, ValueId value)
{
    const Model *model = cutter->model;
    const Roles *roles = document_roles(cutter->document);
    if (value == NO_ID || cutter->is_settled[value])
        return;
    cutter->is_settled[value] = true;
    const Value *info = model_value(model, value);
    NodeId producer = info->producer;
    const Fact *fact = inference_fact(cutter->document->inference, value);
    bool is_helper = producer != NO_ID &&
                     (roles->nodes[producer] & SHAPE_ONLY ||
                      !(roles->values[value] & (FROM_DATA | FROM_SIZES))) &&
                     fact->trust == TRUST_INFERRED;
    if (info->kind == VALUE_INITIALIZER || info->kind == VALUE_UNDEFINED ||
        (producer != NO_ID && cutter->is_kept[producer]))
        return;
    if (info->kind == VALUE_INPUT && graph_is_call(model, info->graph)) {
        settle_operand(cutter, value_argument(model, value));
    } else if (is_helper && roles->values[value] & FROM_SIZES && !info->is_graph_output &&
               (cutter->plan->stored[value] =
                    literal_from_fact(cutter->document->inference, fact, &cutter->plan->arena))) {
        return;
    } else if (is_helper && cutter->helpers++ < MOST_HELPER_NODES) {
        cutter->is_kept[producer] = true;
        VEC_PUSH(cutter->pending, producer);
    } else {
        VEC_PUSH(cutter->plan->inputs, port_for(cutter, value));
    }
}

// A node that lies inside a kept node comes with it.
static bool is_inside_kept(const Cutter *cutter, NodeId node)
{
    while ((node = model_graph(cutter->model, model_node(cutter->model, node)->graph)->owner) !=
           NO_ID)
        if (cutter->is_kept[node])
            return true;
    return false;
}

static void order_kept(const Cutter *cutter, GraphId graph, IdVec *nodes)
{
    FOR_IDS (node, graph_order(cutter->model, graph)) {
        if (cutter->is_kept[node])
            VEC_PUSH(*nodes, node);
        FOR_SPAN (body, cutter->is_kept[node] ? (Span){0} : model_node(cutter->model, node)->bodies)
            order_kept(cutter, body, nodes);
    }
}

static bool feeds_chosen(const Model *model, NodeId node, const bool *is_chosen)
{
    FOR_IDS (value, node_outputs(model, node))
        FOR_IDS (reader, value == NO_ID ? (IdList){0} : value_consumers(model, value))
            if (is_chosen[reader])
                return true;
    return false;
}

static void add_outputs(Cutter *cutter, NodeId node, const bool *is_chosen)
{
    FOR_IDS (value, node_outputs(cutter->model, node)) {
        if (value == NO_ID)
            continue;
        IdList readers = value_consumers(cutter->model, value);
        bool leaves = model_value(cutter->model, value)->is_graph_output || !readers.count;
        FOR_IDS (reader, readers)
            leaves |= !is_chosen[reader] && !is_inside_kept(cutter, reader);
        if (leaves)
            VEC_PUSH(cutter->plan->outputs, port_for(cutter, value));
    }
}

void plan_cut(WritePlan *plan, Document *document, IdList nodes, bool only_ends)
{
    const Model *model = document->model;
    *plan = (WritePlan){model};
    plan->stored = ARENA_NEW(&plan->arena, const Literal *, model->values.count);
    Cutter cutter = {document, model, plan, ALLOCATE(bool, model->nodes.count),
                     ALLOCATE(bool, model->values.count)};
    FOR_IDS (node, nodes)
        cutter.is_kept[node] = true;
    bool *is_chosen = arena_copy(&plan->arena, cutter.is_kept, model->nodes.count, sizeof(bool));
    FOR_IDS (node, nodes) {
        if (!is_inside_kept(&cutter, node)) {
            VEC_PUSH(cutter.pending, node);
            if (!only_ends || !feeds_chosen(model, node, is_chosen))
                add_outputs(&cutter, node, is_chosen);
        }
    }
    for (uint32_t i = 0; i < cutter.pending.count; i++)
        FOR_IDS (value, node_reads(model, cutter.pending.items[i]))
            settle_operand(&cutter, value);
    cutter.pending.count = 0;
    order_kept(&cutter, MAIN_GRAPH, &cutter.pending);
    // A helper with several outputs may have been taken in after one of them became an input.
    uint32_t inputs = 0;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        NodeId producer = value_producer(model, plan->inputs.items[i].value);
        if (producer == NO_ID || !cutter.is_kept[producer])
            plan->inputs.items[inputs++] = plan->inputs.items[i];
    }
    plan->inputs.count = inputs;
    plan->nodes = keep_ids(cutter.pending, &plan->arena);
    free(cutter.is_kept);
    free(cutter.is_settled);
}
