// Types that the file declares: read as facts, and held against what was inferred.
#include "engine.h"

static Dim find_named_dim(void *context, Str name)
{
    Engine *engine = context;
    uint32_t index = intern_find(&engine->dim_names, name);
    return index == NO_ID ? DIM_UNKNOWN : engine->named_dims.items[index];
}

Dim declared_dim(Infer *in, DeclaredDim dim)
{
    if (dim.has_size)
        return dim.size < 0 ? DIM_UNKNOWN : dim_of(in->pool, dim.size);
    Dim named = find_named_dim(in->engine, dim.name);
    named = dim_known(named) || !dim.name.length
                ? named
                : dim_parse(in->pool, dim.name, find_named_dim, in->engine);
    return dim_at_most(in->pool, DIM(0), named) == NO ? DIM_UNKNOWN : named;
}

Fact fact_declared(Infer *in, const DeclaredType *type)
{
    if (!type)
        return unknown_fact;
    if (type->kind != TYPE_TENSOR) {
        Fact item = fact_declared(in, type->inner),
             fact = container_fact(in, type->kind, &item, DIM_UNKNOWN);
        fact.elem = (uint8_t)type->elem;
        return fact;
    }
    if (!type->has_shape)
        return (Fact){TYPE_TENSOR, (uint8_t)type->elem};
    Dim dims[MOST_RANK];
    for (uint32_t axis = 0; axis < type->rank; axis++)
        dims[axis] = declared_dim(in, type->dims[axis]);
    return tensor_fact(in, type->elem, type->rank, dims);
}

static bool types_differ(const DeclaredType *type, const Fact *fact)
{
    if (!type || fact->kind == TYPE_UNKNOWN)
        return false;
    // The runtime lets a value stand where an optional one is declared, and the reverse.
    if ((type->kind == TYPE_OPTIONAL) != (fact->kind == TYPE_OPTIONAL))
        return type->kind == TYPE_OPTIONAL ? types_differ(type->inner, fact)
                                           : types_differ(type, fact->items);
    if (type->kind != fact->kind || (type->elem && fact->elem && type->elem != fact->elem))
        return true;
    return type->kind != TYPE_TENSOR && types_differ(type->inner, fact->items);
}

// A name promises little: exporters give the same one to sizes that differ.
static bool shapes_differ(const DimPool *pool, const DeclaredType *type, const Fact *fact)
{
    if (!type->has_shape || !fact->has_rank)
        return false;
    int64_t size;
    for (uint32_t axis = 0; axis < type->rank && type->rank == fact->rank; axis++)
        if (type->dims[axis].has_size && type->dims[axis].size >= 0 &&
            dim_to_int(pool, fact->dims[axis], &size) && size != type->dims[axis].size)
            return true;
    return type->rank != fact->rank;
}

void check_declared(Infer *in, ValueId id)
{
    const Value *value = model_value(in->model, id);
    const Fact *fact = &in->facts[id];
    if (!value->declared || in->is_quiet)
        return;
    bool is_type = types_differ(value->declared, fact);
    // A function's value_info describes one of its calls at best.
    bool is_binding = model_graph(in->model, value->graph)->function == NO_ID;
    if (!is_binding || (!is_type && (in->engine->reach == REACH_NEVER ||
                                     !shapes_differ(in->pool, value->declared, fact))))
        return;
    Fact declared = fact_declared(in, value->declared);
    bool is_shown = value->is_graph_output && value->graph == MAIN_GRAPH;
    const char *advice = is_type    ? "ONNX Runtime refuses that. Correct the declaration, or the "
                                      "node if the declared type was meant"
                         : is_shown ? "Callers that trust the declared shape will be wrong; "
                                      "`onnxtop export --fix` corrects it"
                                    : "The entry is stale; `onnxtop export --fix` drops it";
    Finding *finding = report(in, is_type ? SEVERITY_ERROR : SEVERITY_WARNING,
                              is_type ? "declared-type" : "declared-shape",
                              arena_printf(in->arena, "%s is declared as %s, but is %s. %s.",
                                           value_label(in->model, id, in->arena),
                                           fact_text(in->pool, &declared, in->arena),
                                           fact_text(in->pool, fact, in->arena), advice));
    finding->value = id;
    if (is_type) // Whether the node or the label is wrong, what follows only repeats it.
        in->facts[id] = (Fact){.trust = TRUST_POISONED};
}
