// Measures local functions before any is expanded, so that a model whose calls multiply without
// end is refused at once, and one that recurses still opens.
#include "loader.h"

#define UNMEASURED 0
#define MEASURING UINT64_MAX

static bool measure_function(Loader *loader, uint32_t function, uint32_t depth);

// Adds the nodes of a graph or function, and of all that they hold or call, to `size`.
static bool measure_nodes(Loader *loader, uint32_t function, Str message, uint32_t node_tag,
                          uint32_t depth, uint64_t *size)
{
    Model *model = loader->model;
    if (depth > MOST_NESTING)
        return loader_too_deep(loader, "functions and subgraphs");
    for (Wire nodes = wire_over(message); wire_next(&nodes);) {
        if (nodes.tag != node_tag)
            continue;
        *size = LESSER(*size + 1, MOST_NODES + 1);
        for (Wire field = wire_over(nodes.bytes); wire_next(&field);) {
            Str body =
                field.tag == NODE_ATTRIBUTE ? wire_find(field.bytes, ATTRIBUTE_GRAPH) : STR("");
            if (body.length && !measure_nodes(loader, function, body, GRAPH_NODE, depth + 1, size))
                return false;
        }
        uint32_t op =
            loader_op(loader, wire_find(nodes.bytes, NODE_DOMAIN), wire_find(nodes.bytes, NODE_OP),
                      wire_find(nodes.bytes, NODE_OVERLOAD));
        uint32_t callee = model->ops.items[op].function;
        if (callee == NO_ID)
            continue;
        if (!measure_function(loader, callee, depth + 1))
            return false;
        if (loader->function_sizes[callee] == MEASURING ||
            model->functions.items[callee].is_recursive)
            model->functions.items[function].is_recursive = true;
        else
            *size += loader->function_sizes[callee];
    }
    return true;
}

static bool measure_function(Loader *loader, uint32_t function, uint32_t depth)
{
    if (loader->function_sizes[function] != UNMEASURED)
        return true;
    loader->function_sizes[function] = MEASURING;
    uint64_t size = 1; // A call of an empty function costs something too.
    bool fits = measure_nodes(loader, function, loader->model->functions.items[function].message,
                              FUNCTION_NODE, depth, &size);
    loader->function_sizes[function] = size;
    return fits;
}

bool measure_functions(Loader *loader)
{
    loader->function_sizes = ALLOCATE(uint64_t, loader->model->functions.count);
    for (uint32_t function = 0; function < loader->model->functions.count; function++)
        if (!measure_function(loader, function, 0))
            return false;
    return true;
}
