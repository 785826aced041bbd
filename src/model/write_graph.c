// The nodes and graphs of a model's copy, and the names in them.
#include "encode.h"
#include <stdlib.h>

static bool flagged(const bool *flags, uint32_t id)
{
    return flags && flags[id];
}

static GraphId inlined_body(const Writer *writer, NodeId node)
{
    FOR_SPAN (body, model_node(writer->model, node)->bodies)
        if (flagged(writer->plan->is_inlined, body))
            return body;
    return NO_ID;
}

static Str unique_name(Writer *writer, Interner *taken, Str name, uint32_t id, bool is_value)
{
    while (intern_find(taken, name) != NO_ID ||
           (is_value && graph_find_value(writer->model, MAIN_GRAPH, name) != NO_ID))
        name =
            str_of(arena_printf(&writer->arena, "%s_%u", arena_string(&writer->arena, name), id));
    intern(taken, name);
    return name;
}

// Equal contents are stored once, under the name of the first value that has them.
static Str stored_name(Writer *writer, const Literal *literal, Str name)
{
    const uint64_t key[] = {
        literal->elem,
        str_hash((Str){(const char *)literal->dims.items, literal->dims.count * sizeof(int64_t)}),
        str_hash(literal->bytes)};
    uint32_t id = intern_copy(&writer->literal_keys, BYTES_OF(key), &writer->arena);
    if (id == writer->literal_names.count) {
        VEC_PUSH(writer->literal_names, name);
        put_literal(&writer->initializers, GRAPH_INITIALIZER, name, literal);
    }
    return writer->literal_names.items[id];
}

static const Literal *stored_contents(const Writer *writer, ValueId value)
{
    return writer->plan->stored && !model_value(writer->model, value)->is_graph_output
               ? writer->plan->stored[value]
               : NULL;
}

Str writer_name(Writer *writer, ValueId id)
{
    while (id != NO_ID && writer->same_as[id] != id && !stored_contents(writer, id))
        id = writer->same_as[id];
    if (id == NO_ID || writer->names[id].data)
        return id == NO_ID ? STR("") : writer->names[id];
    const Value *value = model_value(writer->model, id);
    const Literal *literal = stored_contents(writer, id);
    Str name = value->name;
    if (writer->plan->naming == NAMES_NUMBERED &&
        !(value->is_listed_input && value->graph == MAIN_GRAPH))
        name = str_of(arena_printf(&writer->arena, "%s%u", VALUE_PREFIX, id));
    else if (value->graph != MAIN_GRAPH && (writer->is_lifted[value->graph] || literal))
        name = unique_name(writer, &writer->taken_values, name, id, true);
    writer->is_read[id] = !literal;
    return writer->names[id] = literal ? stored_name(writer, literal, name) : name;
}

static Str node_name(Writer *writer, NodeId id)
{
    const Node *node = model_node(writer->model, id);
    if (writer->plan->naming == NAMES_NUMBERED)
        return str_of(arena_printf(&writer->arena, "%s%u", NODE_PREFIX, id));
    if (!node->name.length ||
        (writer->plan->naming == NAMES_KEPT && writer->model->graphs.count == 1))
        return node->name;
    if (writer->plan->naming == NAMES_UNIQUE || writer->is_lifted[node->graph])
        return unique_name(writer, &writer->taken_nodes, node->name, id, false);
    intern(&writer->taken_nodes, node->name);
    return node->name;
}

static void put_node_inputs(Writer *writer, Message *copy, NodeId id, Span moved)
{
    const MovedAttr *attrs = writer->plan->moved_attrs.items;
    uint32_t count = node_inputs(writer->model, id).count;
    FOR_SPAN (i, moved)
        count = GREATER(count, attrs[i].input + 1);
    for (uint32_t index = 0; index < count; index++) {
        Str name = writer_name(writer, node_input(writer->model, id, index));
        FOR_SPAN (i, moved) {
            if (attrs[i].input == index) {
                const char *wanted = arena_printf(
                    &writer->arena, "%s_%u",
                    arena_string(
                        &writer->arena,
                        attr_name(writer->model, &writer->model->attrs.items[attrs[i].attr])),
                    id);
                name = stored_name(
                    writer, &attrs[i].value,
                    unique_name(writer, &writer->taken_values, str_of(wanted), id, true));
            }
        }
        put_bytes(copy, NODE_INPUT, name);
    }
}

static Span moved_attrs_of(const WritePlan *plan, NodeId node)
{
    Span span = {0};
    for (uint32_t end = plan->moved_attrs.count; span.first < end;) {
        uint32_t middle = (span.first + end) / 2;
        if (plan->moved_attrs.items[middle].node < node)
            span.first = middle + 1;
        else
            end = middle;
    }
    while (span.first + span.count < plan->moved_attrs.count &&
           plan->moved_attrs.items[span.first + span.count].node == node)
        span.count++;
    return span;
}

// The functions inside a kept call are all expanded under it, so marking those is enough.
static void need_functions(Writer *writer, NodeId node)
{
    uint32_t function = node_op(writer->model, node)->function;
    if (function != NO_ID)
        writer->needs_function[function] = true;
    FOR_SPAN (body, model_node(writer->model, node)->bodies)
        FOR_SPAN (inner, model_graph(writer->model, body)->nodes)
            need_functions(writer, inner);
}

static void put_kept_node(Writer *writer, Message *graph, NodeId id)
{
    const Node *node = model_node(writer->model, id);
    const WritePlan *plan = writer->plan;
    Span moved = moved_attrs_of(plan, id);
    Message copy = {0};
    put_node_inputs(writer, &copy, id, moved);
    FOR_IDS (value, node_outputs(writer->model, id))
        put_bytes(&copy, NODE_OUTPUT,
                  value != NO_ID && stored_contents(writer, value)
                      ? str_of(arena_printf(&writer->arena, "unused_%u", value))
                      : writer_name(writer, value));
    Str name = node_name(writer, id);
    if (name.length)
        put_bytes(&copy, NODE_NAME, name);
    bool is_bare = plan->is_withheld || plan->naming == NAMES_NUMBERED;
    put_fields(&copy, node->message,
               FIELD_BIT(NODE_OP) | FIELD_BIT(NODE_DOMAIN) | FIELD_BIT(NODE_OVERLOAD) |
                   (is_bare ? 0 : FIELD_BIT(NODE_DOC) | FIELD_BIT(NODE_PROPERTY)),
               true);
    FOR_SPAN (attr, node->attrs) {
        bool is_moved = false;
        FOR_SPAN (i, moved)
            is_moved |= plan->moved_attrs.items[i].attr == attr;
        if (!is_moved)
            put_attr(writer, &copy, id, &writer->model->attrs.items[attr]);
    }
    if (node_op(writer->model, id)->function != NO_ID)
        need_functions(writer, id);
    put_message(graph, GRAPH_NODE, &copy);
}

void put_simple_node(Message *graph, const char *op, const Str *inputs, uint32_t input_count,
                     Str output, Message *attr)
{
    Message node = {0};
    for (uint32_t i = 0; i < input_count; i++)
        put_bytes(&node, NODE_INPUT, inputs[i]);
    put_bytes(&node, NODE_OUTPUT, output);
    put_bytes(&node, NODE_OP, str_of(op));
    if (attr)
        put_message(&node, NODE_ATTRIBUTE, attr);
    put_message(graph, GRAPH_NODE, &node);
}

// An output must be made by a node, so a stored one becomes a Constant.
static void put_stored_outputs(Writer *writer, Message *graph, NodeId node)
{
    FOR_IDS (value, node_outputs(writer->model, node)) {
        if (value == NO_ID || !writer->plan->stored || !writer->plan->stored[value] ||
            stored_contents(writer, value))
            continue;
        Message attr = {0};
        put_bytes(&attr, ATTRIBUTE_NAME, STR("value"));
        put_literal(&attr, ATTRIBUTE_TENSOR, STR(""), writer->plan->stored[value]);
        put_int(&attr, ATTRIBUTE_KIND, ATTR_TENSOR);
        put_simple_node(graph, "Constant", NULL, 0, writer_name(writer, value), &attr);
    }
}

static void put_inlined(Writer *writer, Message *graph, NodeId node, GraphId body)
{
    const Model *model = writer->model;
    IdList results = graph_outputs(model, body);
    writer->is_lifted[body] = true;
    FOR_IDS (parameter, graph_is_call(model, body) ? graph_inputs(model, body) : (IdList){0})
        writer->same_as[parameter] = value_argument(model, parameter);
    for (uint32_t i = 0; i < results.count; i++) {
        ValueId result = results.items[i], output = node_output(model, node, i);
        if (output != NO_ID && !stored_contents(writer, output) &&
            model_value(model, result)->graph == body && value_producer(model, result) != NO_ID &&
            writer->same_as[result] == result)
            writer->same_as[result] = output;
    }
    put_nodes(writer, graph, graph_order(model, body));
    for (uint32_t i = 0; i < results.count; i++) {
        ValueId output = node_output(model, node, i);
        bool is_made =
            value_producer(model, results.items[i]) == NO_ID ||
            !flagged(writer->plan->is_dropped, value_producer(model, results.items[i])) ||
            (writer->plan->stored && writer->plan->stored[results.items[i]]);
        if (output != NO_ID && writer->same_as[results.items[i]] != output &&
            !stored_contents(writer, output) && is_made)
            put_simple_node(graph, "Identity", (Str[]){writer_name(writer, results.items[i])}, 1,
                            writer_name(writer, output), NULL);
    }
}

void put_nodes(Writer *writer, Message *graph, IdList nodes)
{
    FOR_IDS (node, nodes) {
        GraphId body = inlined_body(writer, node);
        if (flagged(writer->plan->is_dropped, node))
            put_stored_outputs(writer, graph, node);
        else if (body != NO_ID)
            put_inlined(writer, graph, node, body);
        else
            put_kept_node(writer, graph, node);
    }
}

void put_port(Writer *writer, Message *graph, uint32_t tag, Port port)
{
    Message info = {0};
    put_bytes(&info, INFO_NAME, writer_name(writer, port.value));
    put_type(&info, INFO_TYPE,
             port.type ? port.type : model_value(writer->model, port.value)->declared);
    put_message(graph, tag, &info);
}

// Only now is it known which initializers the copy reads.
void put_values(Writer *writer, Message *message, GraphId graph)
{
    const WritePlan *plan = writer->plan;
    FOR_SPAN (id, model_graph(writer->model, graph)->values) {
        const Value *value = model_value(writer->model, id);
        if (writer->is_port[id] ||
            (!writer->is_read[id] && !(plan->keeps_unused && value->kind == VALUE_INITIALIZER)))
            continue;
        if (value->kind == VALUE_INITIALIZER)
            put_tensor(writer, message, GRAPH_INITIALIZER, writer_name(writer, id),
                       &writer->model->weights.items[value->weight].tensor,
                       flagged(plan->is_withheld, id));
        bool is_listed = value->is_listed_input || value->is_graph_output;
        if (value->declared && value->kind == VALUE_OUTPUT && !flagged(plan->is_undeclared, id) &&
            model_graph(writer->model, graph)->function == NO_ID && writer->same_as[id] == id &&
            (!is_listed || graph == MAIN_GRAPH))
            put_port(writer, message, GRAPH_VALUE_INFO, (Port){id});
    }
}

void put_body(Writer *writer, Message *attr, GraphId id)
{
    const Graph *graph = model_graph(writer->model, id);
    Message copy = {0};
    // In a function that is inlined twice, or beside lifted nodes, its names could collide.
    bool is_renamed = graph->function != NO_ID || writer->has_lifted;
    writer->is_lifted[id] = is_renamed;
    put_nodes(writer, &copy, graph_order(writer->model, id));
    put_bytes(&copy, GRAPH_NAME, graph->name.length ? graph->name : STR("body"));
    FOR_IDS (value, graph_inputs(writer->model, id))
        put_port(writer, &copy, GRAPH_INPUT, (Port){value});
    FOR_IDS (value, graph_outputs(writer->model, id))
        put_port(writer, &copy, GRAPH_OUTPUT, (Port){value});
    put_values(writer, &copy, id);
    writer->is_lifted[id] = false; // So that its initializers are not written again.
    put_message(attr, ATTRIBUTE_GRAPH, &copy);
}
