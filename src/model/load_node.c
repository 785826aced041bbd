// Reads one node: its op, operands and attributes, and queues the graphs that it holds or calls.
#include "loader.h"

enum { WEIGHT_BYTES = 1024, RECENT_VALUES = 4 };

typedef struct {
    Attr attr;
    Str name, reference;
    bool is_damaged;
} ParsedAttr;

// IR version 1 did not state an attribute's kind, so the field that is there tells it.
static AttrKind kind_of_field(uint32_t tag)
{
    static const uint8_t kinds[] = {
        [2] = ATTR_FLOAT, [3] = ATTR_INT,    [4] = ATTR_STRING, [5] = ATTR_TENSOR,
        [6] = ATTR_GRAPH, [7] = ATTR_FLOATS, [8] = ATTR_INTS,   [9] = ATTR_STRINGS};
    return tag >> 3 < COUNT_OF(kinds) ? (AttrKind)kinds[tag >> 3] : ATTR_UNDEFINED;
}

static ParsedAttr parse_attr(Str message)
{
    ParsedAttr parsed = {.attr.message = message};
    AttrKind implied = ATTR_UNDEFINED;
    uint32_t float_bits = 0;
    Wire wire = wire_over(message);
    while (wire_next(&wire)) {
        switch (wire.tag) {
        case ATTRIBUTE_NAME: parsed.name = wire.bytes; continue;
        case ATTRIBUTE_REFERENCE: parsed.reference = wire.bytes; continue;
        case ATTRIBUTE_KIND:
            parsed.attr.kind =
                wire.number < ATTR_KIND_COUNT ? (AttrKind)wire.number : ATTR_UNDEFINED;
            continue;
        case ATTRIBUTE_INT: parsed.attr.integer = (int64_t)wire.number; break;
        case ATTRIBUTE_FLOAT: float_bits = (uint32_t)wire.number; break;
        }
        implied = implied ? implied : kind_of_field(wire.tag);
    }
    parsed.attr.kind = parsed.attr.kind ? parsed.attr.kind : implied;
    if (parsed.attr.kind == ATTR_FLOAT)
        memcpy(&parsed.attr.real, &float_bits, sizeof float_bits);
    parsed.is_damaged = wire.is_damaged;
    return parsed;
}

// Finds what the caller gave for a function's attribute, or its default. A graph that the caller
// gave reads the caller's values, so `outer` moves there.
static bool follow_reference(const Model *model, GraphId graph, Str name, Attr *attr,
                             GraphId *outer)
{
    while (graph != NO_ID && !graph_is_call(model, graph))
        graph = model_graph(model, graph)->outer;
    if (graph == NO_ID)
        return false;
    FOR_SPAN (given, model_node(model, model_graph(model, graph)->owner)->attrs) {
        if (!str_equal(attr_name(model, &model->attrs.items[given]), name))
            continue;
        *attr = model->attrs.items[given];
        if (attr->kind == ATTR_GRAPH)
            *outer = model_graph(model, attr->graph)->outer;
        return true;
    }
    for (Wire wire = wire_over(model->functions.items[model_graph(model, graph)->function].message);
         wire_next(&wire);) {
        if (wire.tag == FUNCTION_DEFAULT &&
            str_equal(wire_find(wire.bytes, ATTRIBUTE_NAME), name)) {
            *attr = parse_attr(wire.bytes).attr;
            return true;
        }
    }
    return false;
}

static bool queue_graph(Loader *loader, Node *node, Graph graph)
{
    Model *model = loader->model;
    graph.owner = model->nodes.count;
    graph.depth = model_graph(model, node->graph)->depth + 1;
    if (graph.depth > MOST_NESTING)
        return loader_too_deep(loader, "subgraphs and functions");
    VEC_PUSH(model->graphs, graph);
    node->bodies.count++;
    return true;
}

static bool add_attr(Loader *loader, Node *node, Str message)
{
    Model *model = loader->model;
    ParsedAttr parsed = parse_attr(message);
    if (parsed.is_damaged)
        return loader_damaged(loader, message.data, "an attribute");
    GraphId outer = node->graph;
    if (parsed.reference.length &&
        !follow_reference(model, node->graph, parsed.reference, &parsed.attr, &outer))
        return true;
    parsed.attr.name = intern(&model->words, parsed.name);
    if (parsed.attr.kind == ATTR_GRAPH) {
        parsed.attr.graph = model->graphs.count;
        if (!queue_graph(loader, node,
                         (Graph){.outer = outer,
                                 .attr = model->attrs.count,
                                 .function = model_graph(model, outer)->function}))
            return false;
    }
    VEC_PUSH(model->attrs, parsed.attr);
    node->attrs.count++;
    return true;
}

static bool queue_call(Loader *loader, Node *node, uint32_t function)
{
    Model *model = loader->model;
    model->functions.items[function].call_count++;
    if (model->functions.items[function].is_recursive)
        return true;
    // A function's size covers the calls inside it.
    if (model_graph(model, node->graph)->function == NO_ID)
        loader->promised_nodes += loader->function_sizes[function];
    return queue_graph(loader, node,
                       (Graph){.name = model->functions.items[function].name,
                               .outer = NO_ID,
                               .attr = NO_ID,
                               .function = function});
}

// Some exporters keep their weights in Constant nodes.
static void note_constant_weight(Loader *loader, const Node *node, ValueId value)
{
    Model *model = loader->model;
    const Attr *attr = &model->attrs.items[node->attrs.first];
    bool may_be_large =
        attr->message.length >= WEIGHT_BYTES || str_contains(attr->message, "location");
    Weight weight = {.value = value};
    if (!may_be_large || !attr_tensor(attr, &model->arena, &weight.tensor))
        return;
    if (attr->message.length < WEIGHT_BYTES && weight.tensor.storage != STORED_EXTERNAL)
        return;
    uint32_t known =
        intern_copy(&loader->constant_weights, BYTES_OF(attr->message.data), &model->arena);
    if (known == loader->constant_weight_ids.count) {
        VEC_PUSH(loader->constant_weight_ids, model->weights.count);
        VEC_PUSH(model->weights, weight);
    }
    model->values.items[value].weight = loader->constant_weight_ids.items[known];
}

// Most inputs were made just before, and comparing with those names costs less than hashing.
static ValueId recent_value(const Model *model, GraphId graph, Str name, ValueId end)
{
    uint32_t available = end - model_graph(model, graph)->values.first;
    for (uint32_t back = 1; back <= LESSER(available, RECENT_VALUES); back++)
        if (str_equal(model_value(model, end - back)->name, name))
            return end - back;
    return NO_ID;
}

static void add_inputs(Loader *loader, Node *node, ValueId first_output)
{
    Model *model = loader->model;
    node->input_count = loader->input_names.count;
    for (uint32_t i = 0; i < node->input_count; i++) {
        Str name = loader->input_names.items[i];
        ValueId value = name.length ? recent_value(model, node->graph, name, first_output) : NO_ID;
        if (name.length && value == NO_ID)
            VEC_PUSH(loader->unresolved, (Unresolved){name, model->operands.count});
        VEC_PUSH(model->operands, value);
    }
}

bool load_node(Loader *loader, GraphId graph, Str message)
{
    Model *model = loader->model;
    Node node = {.message = message,
                 .name = STR(""),
                 .graph = graph,
                 .first_operand = model->operands.count,
                 .attrs.first = model->attrs.count,
                 .bodies.first = model->graphs.count};
    Str type = STR(""), domain = STR(""), overload = STR("");
    ValueId first_output = model->values.count;
    loader->input_names.count = 0;
    Wire wire = wire_over(message);
    while (wire_next(&wire)) {
        switch (wire.tag) {
        case NODE_INPUT: VEC_PUSH(loader->input_names, wire.bytes); break;
        case NODE_OUTPUT:
            VEC_PUSH(model->operands, wire.bytes.length
                                          ? loader_value(loader, graph, wire.bytes, VALUE_OUTPUT)
                                          : NO_ID);
            node.output_count++;
            break;
        case NODE_NAME: node.name = wire.bytes; break;
        case NODE_OP: type = wire.bytes; break;
        case NODE_DOMAIN: domain = wire.bytes; break;
        case NODE_OVERLOAD: overload = wire.bytes; break;
        case NODE_ATTRIBUTE:
            if (!add_attr(loader, &node, wire.bytes))
                return false;
            break;
        }
    }
    if (wire.is_damaged)
        return loader_damaged(loader, wire.at, "a node");
    add_inputs(loader, &node, first_output);
    node.op = loader_op(loader, domain, type, overload);
    uint32_t function = model->ops.items[node.op].function;
    if (function != NO_ID && !queue_call(loader, &node, function))
        return false;
    if (node.attrs.count == 1 && first_output < model->values.count && str_is(type, "Constant"))
        note_constant_weight(loader, &node, first_output);
    VEC_PUSH(model->nodes, node);
    if (GREATER(model->nodes.count, loader->promised_nodes) > MOST_NODES)
        return error_set(
            loader->error,
            "%s: has more than %s nodes once its functions are expanded, which is the limit",
            model->path, human_count(MOST_NODES).text);
    return true;
}
