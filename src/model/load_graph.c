// Reads one graph or function body, and ties the names that it reads to the values they mean.
#include "loader.h"

enum { LARGE_TENSOR_BYTES = 256 << 10, MAPPED_AT_ONCE_BYTES = 2 << 20 };

static void add_initializer(Loader *loader, GraphId graph, Str message, bool is_sparse)
{
    Model *model = loader->model;
    Weight weight;
    (is_sparse ? tensor_decode_sparse : tensor_decode)(message, &model->arena, &weight.tensor);
    if (message.length >= LARGE_TENSOR_BYTES) {
        // Reading a header may map megabytes around it, so its name is kept apart and those go
        // back.
        weight.tensor.name.data = arena_string(&model->arena, weight.tensor.name);
        size_t start = (size_t)(message.data - model->file.bytes.data);
        file_release(str_slice(model->file.bytes, start - LESSER(start, MAPPED_AT_ONCE_BYTES),
                               start + message.length));
    }
    weight.value = loader_value(loader, graph, weight.tensor.name, VALUE_INITIALIZER);
    model->values.items[weight.value].weight = model->weights.count;
    VEC_PUSH(model->weights, weight);
}

static bool read_graph_fields(Loader *loader, GraphId graph, Str message)
{
    Wire wire = wire_over(message);
    while (wire_next(&wire)) {
        switch (wire.tag) {
        case GRAPH_NODE:
            if (!load_node(loader, graph, wire.bytes))
                return false;
            break;
        case GRAPH_NAME: loader->model->graphs.items[graph].name = wire.bytes; break;
        case GRAPH_INITIALIZER: add_initializer(loader, graph, wire.bytes, false); break;
        case GRAPH_SPARSE_INITIALIZER: add_initializer(loader, graph, wire.bytes, true); break;
        case GRAPH_INPUT: VEC_PUSH(loader->inputs, wire.bytes); break;
        case GRAPH_OUTPUT: VEC_PUSH(loader->outputs, wire.bytes); break;
        case GRAPH_VALUE_INFO: VEC_PUSH(loader->value_infos, wire.bytes); break;
        }
    }
    return !wire.is_damaged || loader_damaged(loader, wire.at, "a graph");
}

static bool read_function_fields(Loader *loader, GraphId graph, Str message)
{
    for (Wire wire = wire_over(message); wire_next(&wire);) {
        if (wire.tag == FUNCTION_NODE && !load_node(loader, graph, wire.bytes))
            return false;
        if (wire.tag == FUNCTION_INPUT)
            VEC_PUSH(loader->inputs, wire.bytes);
        if (wire.tag == FUNCTION_OUTPUT)
            VEC_PUSH(loader->outputs, wire.bytes);
        if (wire.tag == FUNCTION_VALUE_INFO)
            VEC_PUSH(loader->value_infos, wire.bytes);
    }
    return true;
}

static bool read_fields(Loader *loader, GraphId id)
{
    const Model *model = loader->model;
    if (graph_is_call(model, id))
        return read_function_fields(
            loader, id, model->functions.items[model_graph(model, id)->function].message);
    bool is_main = id == MAIN_GRAPH;
    // Protobuf merges a message that is given more than once.
    for (Wire wire = wire_over(is_main ? model->file.bytes
                                       : model->attrs.items[model_graph(model, id)->attr].message);
         wire_next(&wire);)
        if (wire.tag == (is_main ? MODEL_GRAPH : ATTRIBUTE_GRAPH) &&
            !read_graph_fields(loader, id, wire.bytes))
            return false;
    return true;
}

static ValueId define_value(Loader *loader, GraphId graph, Str name, ValueKind kind)
{
    ValueId value = loader_value(loader, graph, name, kind);
    names_define(loader->model, graph, (Span){value, 1});
    return value;
}

static ValueId resolve(Loader *loader, GraphId graph, Str name)
{
    ValueId value = graph_find_value(loader->model, graph, name);
    return value != NO_ID ? value : define_value(loader, graph, name, VALUE_UNDEFINED);
}

// The first declaration of a value stands: that of an input, then of an output, then value_info.
static bool declare(Loader *loader, GraphId graph, ValueId value, Str info)
{
    Model *model = loader->model;
    DeclaredType *type = NULL;
    for (Wire wire = wire_over(info); wire_next(&wire);)
        if (wire.tag == INFO_TYPE && !declared_decode(wire.bytes, &model->arena, &type))
            return loader_too_deep(loader, "types");
    if (value != NO_ID && model_value(model, value)->graph == graph &&
        !model_value(model, value)->declared)
        model->values.items[value].declared = type;
    return true;
}

static bool add_inputs(Loader *loader, GraphId graph)
{
    Model *model = loader->model;
    bool is_call = graph_is_call(model, graph);
    model->graphs.items[graph].inputs = (Span){model->operands.count, loader->inputs.count};
    for (uint32_t i = 0; i < loader->inputs.count; i++) {
        Str entry = loader->inputs.items[i], name = is_call ? entry : wire_find(entry, INFO_NAME);
        ValueId value = names_find(model, graph, name);
        if (value == NO_ID || model_value(model, value)->kind != VALUE_INITIALIZER)
            value = define_value(loader, graph, name, VALUE_INPUT);
        model->values.items[value].is_listed_input = true;
        VEC_PUSH(model->operands, value);
        if (!is_call && !declare(loader, graph, value, entry))
            return false;
    }
    return true;
}

static bool add_outputs(Loader *loader, GraphId graph)
{
    Model *model = loader->model;
    bool is_call = graph_is_call(model, graph);
    model->graphs.items[graph].outputs = (Span){model->operands.count, loader->outputs.count};
    for (uint32_t i = 0; i < loader->outputs.count; i++) {
        Str entry = loader->outputs.items[i];
        ValueId value = resolve(loader, graph, is_call ? entry : wire_find(entry, INFO_NAME));
        model->values.items[value].is_graph_output |= model_value(model, value)->graph == graph;
        VEC_PUSH(model->operands, value);
        if (!is_call && !declare(loader, graph, value, entry))
            return false;
    }
    return true;
}

bool load_graph(Loader *loader, GraphId graph)
{
    Model *model = loader->model;
    NodeId first_node = model->nodes.count;
    ValueId first_value = model->graphs.items[graph].values.first = model->values.count;
    loader->inputs.count = loader->outputs.count = loader->value_infos.count =
        loader->unresolved.count = 0;
    if (!read_fields(loader, graph))
        return false;
    names_define(model, graph, (Span){first_value, model->values.count - first_value});
    if (!add_inputs(loader, graph))
        return false;
    for (uint32_t i = 0; i < loader->unresolved.count; i++)
        model->operands.items[loader->unresolved.items[i].operand] =
            resolve(loader, graph, loader->unresolved.items[i].name);
    if (!add_outputs(loader, graph))
        return false;
    for (uint32_t i = 0; i < loader->value_infos.count; i++) {
        Str info = loader->value_infos.items[i];
        if (!declare(loader, graph, names_find(model, graph, wire_find(info, INFO_NAME)), info))
            return false;
    }
    model->graphs.items[graph].nodes = (Span){first_node, model->nodes.count - first_node};
    model->graphs.items[graph].values.count = model->values.count - first_value;
    return true;
}
