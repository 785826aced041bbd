// Questions about an open model: where things are, and what to call them.
#include "loader.h"

GraphId node_callee(const Model *model, NodeId node)
{
    Span bodies = model_node(model, node)->bodies;
    return bodies.count && graph_is_call(model, bodies.first + bodies.count - 1)
               ? bodies.first + bodies.count - 1
               : NO_ID;
}

ValueId value_argument(const Model *model, ValueId id)
{
    const Value *value = model_value(model, id);
    if (value->kind != VALUE_INPUT || !graph_is_call(model, value->graph))
        return NO_ID;
    // A function has no initializers, so its inputs were numbered one after another.
    return node_input(model, model_graph(model, value->graph)->owner,
                      id - graph_inputs(model, value->graph).items[0]);
}

static ValueId result_inside(const Model *model, ValueId value)
{
    NodeId producer = value_producer(model, value);
    GraphId callee = producer == NO_ID ? NO_ID : node_callee(model, producer);
    for (uint32_t i = 0; callee != NO_ID && i < graph_outputs(model, callee).count; i++)
        if (node_output(model, producer, i) == value)
            return graph_outputs(model, callee).items[i];
    return NO_ID;
}

ValueId value_source(const Model *model, ValueId value)
{
    // Calls that only hand a value on can form a cycle, so the steps are counted.
    for (uint32_t step = 0; value != NO_ID && step < 2 * model->graphs.count; step++) {
        ValueId next = value_argument(model, value);
        if (next == NO_ID && (next = result_inside(model, value)) == NO_ID)
            break;
        value = next;
    }
    return value;
}

Opsets graph_opsets(const Model *model, GraphId graph)
{
    uint32_t function = model_graph(model, graph)->function;
    return function == NO_ID ? model->opsets : model->functions.items[function].opsets;
}

int64_t opsets_version(Opsets opsets, Str domain)
{
    for (uint32_t i = opsets.count; i--;)
        if (str_equal(opsets.items[i].domain, domain))
            return opsets.items[i].version;
    return -1;
}

Str node_doc(const Model *model, NodeId node)
{
    return wire_find(model_node(model, node)->message, NODE_DOC);
}

Str node_property(const Model *model, NodeId node, const char *key)
{
    for (Wire wire = wire_over(model_node(model, node)->message); wire_next(&wire);)
        if (wire.tag == NODE_PROPERTY && str_is(wire_find(wire.bytes, PROPERTY_KEY), key))
            return wire_find(wire.bytes, PROPERTY_VALUE);
    return STR("");
}

static Str name_or_id(const Model *model, NodeId node, Arena *arena)
{
    Str name = model_node(model, node)->name;
    return name.length ? name : str_of(arena_printf(arena, "#%u", node));
}

const char *node_label(const Model *model, NodeId node, Arena *arena)
{
    return arena_safe(arena, name_or_id(model, node, arena));
}

const char *node_title(const Model *model, NodeId node, Arena *arena)
{
    return arena_printf(arena, "%s %s", arena_safe(arena, node_op(model, node)->type),
                        node_label(model, node, arena));
}

const char *value_label(const Model *model, ValueId value, Arena *arena)
{
    return arena_safe(arena, model_value(model, value)->name);
}

StrList graph_path(const Model *model, GraphId id, Arena *arena)
{
    uint32_t room = 2 * model_graph(model, id)->depth, first = room;
    Str *steps = ARENA_NEW(arena, Str, room);
    while (id != MAIN_GRAPH) {
        const Graph *graph = model_graph(model, id);
        if (graph->attr != NO_ID)
            steps[--first] = attr_name(model, &model->attrs.items[graph->attr]);
        steps[--first] = name_or_id(model, graph->owner, arena);
        id = model_node(model, graph->owner)->graph;
    }
    return (StrList){steps + first, room - first};
}

const char *graph_path_label(const Model *model, GraphId graph, Arena *arena)
{
    StrList path = graph_path(model, graph, arena);
    Text text = {0};
    for (uint32_t i = 0; i < path.count; i++) {
        text_add(&text, i ? " > " : "");
        text_add(&text, arena_safe(arena, path.items[i]));
    }
    return text_finish(&text, arena);
}

static bool refuse_name(const Model *model, Str name, Error *error)
{
    Arena arena = {0};
    Nearest nearest = {.wanted = name};
    for (NodeId node = 0; node < model->nodes.count; node++)
        nearest_offer(&nearest, model_node(model, node)->name);
    for (ValueId value = 0; value < model->values.count; value++)
        nearest_offer(&nearest, model_value(model, value)->name);
    error_set(error, "no node or value is named '%s'.%s", arena_safe(&arena, name),
              nearest_hint(&nearest, &arena));
    arena_free(&arena);
    return false;
}

// Ids run outside in, so the first match is the outermost. A second one as deep is ambiguous.
static bool find_node(const Model *model, Str name, Named *found, Error *error)
{
    for (NodeId node = 0; node < model->nodes.count && name.length; node++) {
        if (!str_equal(model_node(model, node)->name, name))
            continue;
        if (found->node == NO_ID)
            *found = (Named){node, node_output(model, node, 0)};
        else if (model_graph(model, model_node(model, node)->graph)->depth ==
                 model_graph(model, model_node(model, found->node)->graph)->depth)
            return error_set(error,
                             "more than one node is named '%.*s'; choose by id, such as #%u or #%u",
                             (int)name.length, name.data, found->node, node);
    }
    return true;
}

bool model_find(const Model *model, Str name, Named *found, Error *error)
{
    *found = (Named){NO_ID, NO_ID};
    if (!find_node(model, name, found, error))
        return false;
    for (GraphId graph = 0;
         found->node == NO_ID && found->value == NO_ID && graph < model->graphs.count; graph++) {
        found->value = names_find(model, graph, name);
        found->node = value_producer(model, found->value);
    }
    if (found->node != NO_ID || found->value != NO_ID)
        return true;
    int64_t id;
    if (!str_starts(name, "#") || !str_to_int(str_slice(name, 1, name.length), &id))
        return refuse_name(model, name, error);
    if (id < 0 || id >= model->nodes.count)
        return error_set(error, "there is no node #%lld: the model has %s", (long long)id,
                         human_count(model->nodes.count).text);
    *found = (Named){(NodeId)id, node_output(model, (NodeId)id, 0)};
    return true;
}
