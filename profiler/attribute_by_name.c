// Maps kernels to nodes where there is only a trace: by the names that fusions leave behind.
#include "trace.h"
#include <stdlib.h>

typedef struct {
    const Model *model;
    Interner names;
    IdVec nodes; // In step with `names`.
} Directory;

static NodeId look_up(const Directory *directory, Str name)
{
    uint32_t id = name.length ? intern_find(&directory->names, name) : NO_ID;
    return id < directory->nodes.count
               ? directory->nodes.items[id]
               : value_producer(directory->model,
                                graph_find_value(directory->model, MAIN_GRAPH, name));
}

static NodeId find_source(const Directory *directory, const Kernel *kernel)
{
    const Model *model = directory->model;
    Str name = str_of(kernel->name);
    NodeId node = numbered_id(name, NODE_PREFIX, model->nodes.count);
    bool is_inlined = str_starts(name, "_inlfunc_");
    name = str_slice(name, str_starts(name, "fused ") ? strlen("fused ") : 0, name.length);
    for (size_t from = 0; from < (is_inlined ? name.length : 1) && name.length < 1000; from++)
        for (size_t to = name.length;
             to > from && node == NO_ID && (!from || name.data[from - 1] == '_'); to--)
            if (to == name.length || name.data[to] == '/' || name.data[to] == '_')
                node = look_up(directory, str_slice(name, from, to));
    int64_t index;
    if (node == NO_ID && str_starts(name, kernel->op) &&
        str_to_int(str_slice(name, strlen(kernel->op) + 1, name.length), &index) && index >= 0 &&
        index < model->nodes.count && !model_node(model, (NodeId)index)->name.length &&
        str_is(node_op(model, (NodeId)index)->type, kernel->op))
        node = (NodeId)index;
    return node;
}

void attribute_by_name(const Model *model, Profile *profile)
{
    Directory directory = {model};
    for (NodeId node = 0; node < model->nodes.count; node++)
        if (intern(&directory.names, model_node(model, node)->name) == directory.nodes.count)
            VEC_PUSH(directory.nodes, node);
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        Kernel *kernel = &profile->kernels.items[i];
        NodeId nodes[] = {find_source(&directory, kernel), NO_ID};
        // A fused Conv is named after the value of its activation.
        NodeId before =
            nodes[0] == NO_ID ? NO_ID : value_producer(model, node_input(model, nodes[0], 0));
        bool has_lead = before != NO_ID && str_ends(str_of(kernel->op), "Conv") &&
                        !node_is(model, nodes[0], "Conv") && node_is(model, before, "Conv");
        nodes[1] = nodes[0];
        nodes[0] = has_lead ? before : nodes[0];
        kernel->sources =
            (IdList){arena_copy(&profile->arena, nodes, 2, sizeof *nodes), nodes[0] == NO_ID ? 0
                                                                           : has_lead        ? 2
                                                                                             : 1};
        kernel->kind = kernel->sources.count ? KERNEL_WORK : KERNEL_UNATTRIBUTED;
    }
    interner_free(&directory.names);
    free(directory.nodes.items);
}
