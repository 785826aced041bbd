// Opens a file: the model's own fields, its functions, and then each graph in turn.
#include "loader.h"
#include <stdlib.h>

typedef VEC(Opset) OpsetVec;

bool loader_damaged(Loader *loader, const char *at, const char *what)
{
    return error_set(loader->error, "%s: damaged: %s at byte %s is not valid protobuf",
                     loader->model->path, what,
                     human_count(at - loader->model->file.bytes.data).text);
}

bool loader_too_deep(Loader *loader, const char *what)
{
    return error_set(loader->error, "%s: %s are nested more than %d deep, which is the limit",
                     loader->model->path, what, MOST_NESTING);
}

uint32_t loader_op(Loader *loader, Str domain, Str type, Str overload)
{
    Model *model = loader->model;
    domain = canonical_domain(domain);
    Str key = type;
    if (domain.length || overload.length || (type.length && !type.data[0])) {
        text_clear(&loader->op_key);
        text_add_repeated(&loader->op_key, '\0', 1);
        const Str parts[] = {BYTES_OF(domain.length), domain, BYTES_OF(type.length), type,
                             overload};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            text_add_str(&loader->op_key, parts[i]);
        key = text_str(&loader->op_key);
    }
    uint32_t op = intern_copy(&loader->op_keys, key, &model->arena);
    if (op == model->ops.count)
        VEC_PUSH(model->ops, (Op){domain, type, overload, NO_ID});
    return op;
}

static void add_opset(OpsetVec *opsets, Str message)
{
    Opset opset = {canonical_domain(wire_find(message, OPSET_DOMAIN)), 0};
    for (Wire wire = wire_over(message); wire_next(&wire);)
        if (wire.tag == OPSET_VERSION)
            opset.version = (int64_t)wire.number;
    VEC_PUSH(*opsets, opset);
}

static Opsets keep_opsets(Model *model, OpsetVec opsets)
{
    Opsets kept = {arena_copy(&model->arena, opsets.items, opsets.count, sizeof(Opset)),
                   opsets.count};
    free(opsets.items);
    return kept;
}

static bool add_function(Loader *loader, Str message)
{
    Model *model = loader->model;
    Function function = {.message = message};
    OpsetVec opsets = {0};
    Wire wire = wire_over(message);
    while (wire_next(&wire)) {
        switch (wire.tag) {
        case FUNCTION_NAME: function.name = wire.bytes; break;
        case FUNCTION_DOMAIN: function.domain = canonical_domain(wire.bytes); break;
        case FUNCTION_OVERLOAD: function.overload = wire.bytes; break;
        case FUNCTION_OPSET: add_opset(&opsets, wire.bytes); break;
        }
    }
    function.opsets = keep_opsets(model, opsets);
    uint32_t op = loader_op(loader, function.domain, function.name, function.overload);
    model->ops.items[op].function = model->functions.count;
    VEC_PUSH(model->functions, function);
    return !wire.is_damaged || loader_damaged(loader, wire.at, "a function");
}

static bool refuse_file(Loader *loader, const Wire *wire)
{
    const Model *model = loader->model;
    Str file = model->file.bytes;
    const char *format = sniff_format(file);
    if (format)
        return error_set(loader->error, "%s: %s", model->path, format);
    if (!model->ir_version)
        return error_set(loader->error, "%s: not an ONNX model: it has no graph", model->path);
    if (!wire->is_damaged)
        return error_set(loader->error,
                         "%s: has no graph; it may be truncated, as it ends at byte %s",
                         model->path, human_count((int64_t)file.length).text);
    if (!wire->is_short)
        return loader_damaged(loader, wire->at, "the field");
    const char *part = wire->tag == MODEL_GRAPH      ? "the graph"
                       : wire->tag == MODEL_FUNCTION ? "a function"
                                                     : "a field";
    return error_set(loader->error,
                     "%s: truncated: it ends at byte %s, inside %s of %s that starts at byte %s; "
                     "copy or download it again",
                     model->path, human_count((int64_t)file.length).text, part,
                     human_bytes((double)wire->number).text,
                     human_count(wire->at - file.data).text);
}

static bool read_model_fields(Loader *loader)
{
    Model *model = loader->model;
    OpsetVec opsets = {0};
    Wire wire = wire_over(model->file.bytes);
    bool is_whole = true, has_graph = false;
    while (is_whole && wire_next(&wire)) {
        switch (wire.tag) {
        case MODEL_IR_VERSION: model->ir_version = (int64_t)wire.number; break;
        case MODEL_PRODUCER: model->producer = wire.bytes; break;
        case MODEL_PRODUCER_VERSION: model->producer_version = wire.bytes; break;
        case MODEL_VERSION: model->model_version = (int64_t)wire.number; break;
        case MODEL_DOC: model->doc = wire.bytes; break;
        case MODEL_GRAPH: has_graph = true; break;
        case MODEL_OPSET: add_opset(&opsets, wire.bytes); break;
        case MODEL_FUNCTION: is_whole = add_function(loader, wire.bytes); break;
        case MODEL_PROPERTY:
            VEC_PUSH(model->properties, (Property){wire_find(wire.bytes, PROPERTY_KEY),
                                                   wire_find(wire.bytes, PROPERTY_VALUE)});
            break;
        }
    }
    // Opset imports came with IR version 3; before it, everything was opset 1.
    if (!opsets.count && model->ir_version > 0 && model->ir_version < 3)
        VEC_PUSH(opsets, (Opset){STR(""), 1});
    model->opsets = keep_opsets(model, opsets);
    return is_whole && ((!wire.is_damaged && has_graph) || refuse_file(loader, &wire));
}

static bool load(Loader *loader)
{
    Model *model = loader->model;
    if (!read_model_fields(loader) || !measure_functions(loader))
        return false;
    VEC_PUSH(model->graphs,
             (Graph){.owner = NO_ID, .outer = NO_ID, .attr = NO_ID, .function = NO_ID});
    // Loading a graph queues those inside it, so an outer graph's names are always there first.
    for (GraphId graph = 0; graph < model->graphs.count; graph++) {
        if (load_graph(loader, graph))
            continue;
        const char *format = sniff_format(model->file.bytes);
        return format && error_set(loader->error, "%s: %s", model->path, format);
    }
    link_graphs(model);
    return true;
}

Model *model_open_mapped(MappedFile file, const char *path, Error *error)
{
    Model *model = ALLOCATE(Model, 1);
    model->file = file;
    model->path = arena_string(&model->arena, str_of(path));
    Loader loader = {.model = model, .error = error};
    bool is_loaded = load(&loader);
    void *scratch[] = {
        loader.constant_weight_ids.items, loader.op_key.data,     loader.function_sizes,
        loader.input_names.items,         loader.inputs.items,    loader.outputs.items,
        loader.value_infos.items,         loader.unresolved.items};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        free(scratch[i]);
    interner_free(&loader.op_keys);
    interner_free(&loader.constant_weights);
    if (is_loaded)
        return model;
    model_close(model);
    return NULL;
}

Model *model_open(const char *path, Error *error)
{
    MappedFile file;
    return file_map(&file, path, error) ? model_open_mapped(file, path, error) : NULL;
}

void model_close(Model *model)
{
    if (!model)
        return;
    void *arrays[] = {
        model->properties.items, model->functions.items,     model->graphs.items,
        model->nodes.items,      model->values.items,        model->weights.items,
        model->attrs.items,      model->ops.items,           model->redefinitions.items,
        model->operands.items,   model->cycle_entries.items, model->order};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    interner_free(&model->words);
    groups_free(&model->consumers);
    names_free(model);
    file_unmap(&model->file);
    arena_free(&model->arena);
    free(model);
}
