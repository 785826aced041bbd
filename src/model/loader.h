// What the files that build a Model share.
#pragma once
#include "onnxtop/model.h"
#include "wire.h"

typedef VEC(Str) StrVec;

typedef struct {
    Str name;
    uint32_t operand; // Its place in Model.operands.
} Unresolved;

typedef struct {
    Model *model;
    Error *error;
    Interner op_keys;
    Text op_key;
    Interner constant_weights; // Where each large Constant lies, since calls repeat them.
    IdVec constant_weight_ids;
    uint64_t *function_sizes;
    uint64_t promised_nodes; // Nodes in the calls that are queued or loaded.
    // Of the graph being loaded:
    StrVec input_names, inputs, outputs, value_infos;
    VEC(Unresolved) unresolved;
} Loader;

bool loader_damaged(Loader *loader, const char *at, const char *what); // Returns false.
bool loader_too_deep(Loader *loader, const char *what);                // Returns false.
uint32_t loader_op(Loader *loader, Str domain, Str type, Str overload);
bool load_node(Loader *loader, GraphId graph, Str message);
bool load_graph(Loader *loader, GraphId graph);
bool measure_functions(Loader *loader); // Fills function_sizes, and finds recursion.
void link_graphs(Model *model);         // Captures, consumers, order and cycles.
// What a file is if it is not ONNX, with advice; NULL if it is nothing recognised.
const char *sniff_format(Str bytes);

// Enters the graph's values, noting those whose name is taken.
void names_define(Model *model, GraphId graph, Span values);
ValueId names_find(const Model *model, GraphId graph, Str name); // In this graph alone.
void names_free(Model *model);

// Merges a TypeProto into `*type`, which may be NULL. False if it is nested too deep.
bool declared_decode(Str message, Arena *arena, DeclaredType **type);
void tensor_decode_sparse(Str message, Arena *arena, Tensor *tensor);
Ints wire_ints(Str message, uint32_t tag, Arena *arena);
StrList wire_strings(Str message, uint32_t tag, Arena *arena);

static inline Str canonical_domain(Str domain)
{
    return !domain.length || str_is(domain, "ai.onnx") ? STR("") : domain;
}

// Adds a value. That of a node's output belongs to the node being loaded.
static inline ValueId loader_value(Loader *loader, GraphId graph, Str name, ValueKind kind)
{
    Model *model = loader->model;
    VEC_PUSH(model->values, (Value){.name = name,
                                    .graph = graph,
                                    .weight = NO_ID,
                                    .kind = (uint8_t)kind,
                                    .producer = kind == VALUE_OUTPUT ? model->nodes.count : NO_ID});
    return model->values.count - 1;
}
