// Gives the model's inputs their facts: symbols for named sizes, and the user's sizes where given.
#include "engine.h"
#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { LONGEST_NAME_BYTES = 200 };

typedef struct {
    Infer *in;
    const Bindings *bindings;
    bool *is_used;       // For each of the user's sizes.
    const Ints **shapes; // The user's shape for each input, or NULL.
    Interner identifiers;
} Binder;

static const char reserved_words[] =
    "False None True and as assert async await break class continue def del elif else except "
    "finally for from "
    "global if import in is lambda max min nonlocal not or pass raise return try while with yield";

static const char *identifier_for(Binder *binder, Str name)
{
    Text text = {0};
    text_add(&text, name.length && isdigit((uint8_t)name.data[0]) ? "_" : "");
    for (size_t at = 0; at < name.length && text.length < LONGEST_NAME_BYTES;) {
        int32_t code;
        utf8proc_ssize_t bytes = utf8proc_iterate((const uint8_t *)name.data + at,
                                                  (utf8proc_ssize_t)(name.length - at), &code);
        bool is_letter = bytes > 0 && utf8proc_category(code) >= UTF8PROC_CATEGORY_LU &&
                         utf8proc_category(code) <= UTF8PROC_CATEGORY_LO;
        size_t end = at + (size_t)GREATER(bytes, 1);
        text_add_str(&text, is_letter || isdigit((uint8_t)name.data[at]) ? str_slice(name, at, end)
                                                                         : STR("_"));
        at = end;
    }
    text_add(&text, word_in(text_str(&text), reserved_words) ? "_" : "");
    if (intern_find(&binder->identifiers, text_str(&text)) != NO_ID)
        text_printf(&text, "_%u", binder->identifiers.keys.count + 1);
    const char *identifier = text_finish(&text, binder->in->arena);
    intern(&binder->identifiers, str_of(identifier));
    return identifier;
}

static void remember(Engine *engine, Str name, Dim dim)
{
    if (intern(&engine->dim_names, name) == engine->named_dims.count)
        VEC_PUSH(engine->named_dims, dim);
}

static bool is_nameless(Str name)
{
    return !name.length || str_is(name, "?") || str_is(name, "*") || str_is(name, "None") ||
           str_is(name, "-1");
}

static bool looks_like_formula(Str name)
{
    for (size_t i = 0; i < name.length; i++)
        if (name.data[i] && strchr("+-*/%(", name.data[i]))
            return true;
    return false;
}

// The size that a --shape gives to a named dimension, through any input that has it.
static int64_t size_from_shapes(const Binder *binder, Str name)
{
    IdList inputs = graph_inputs(binder->in->model, MAIN_GRAPH);
    for (uint32_t i = 0; i < inputs.count && binder->bindings->shapes.count; i++) {
        const DeclaredType *type = model_value(binder->in->model, inputs.items[i])->declared;
        for (uint32_t axis = 0; binder->shapes[i] && type &&
                                type->rank == binder->shapes[i]->count && axis < type->rank;
             axis++)
            if (str_equal(type->dims[axis].name, name))
                return binder->shapes[i]->items[axis];
    }
    return -1;
}

static Dim define_dim(Binder *binder, Str declared, ValueId value, uint32_t axis, int64_t size)
{
    Infer *in = binder->in;
    bool has_name = !is_nameless(declared);
    if (!has_name)
        declared = str_of(arena_printf(in->arena, "%s_%u",
                                       arena_string(in->arena, model_value(in->model, value)->name),
                                       axis));
    const char *name = identifier_for(binder, declared);
    size = size < 0 && has_name ? size_from_shapes(binder, declared) : size;
    for (uint32_t i = 0; i < binder->bindings->dims.count; i++) {
        DimBinding given = binder->bindings->dims.items[i];
        if (str_equal(given.name, declared) || str_is(given.name, name)) {
            size = given.size;
            binder->is_used[i] = true;
        }
    }
    Dim dim = size >= 0 ? dim_of(in->pool, size)
                        : dim_symbol(in->pool, (Symbol){name, declared, true, value, axis,
                                                        binder->bindings->allows_empty});
    VEC_PUSH(in->engine->result->input_dims, (InputDim){name, declared, dim, value, axis});
    if (has_name)
        remember(in->engine, declared, dim);
    return dim;
}

// Plain names come first, since a formula in an earlier input may use them.
static void define_plain_names(Binder *binder, ValueId value)
{
    for (const DeclaredType *type = model_value(binder->in->model, value)->declared; type;
         type = type->inner)
        for (uint32_t axis = 0; type->has_shape && axis < type->rank; axis++)
            if (!is_nameless(type->dims[axis].name) && !looks_like_formula(type->dims[axis].name) &&
                !dim_known(declared_dim(binder->in, type->dims[axis])))
                define_dim(binder, type->dims[axis].name, value, axis, -1);
}

static void bind_input(Binder *binder, ValueId value, const Ints *shape)
{
    Infer *in = binder->in;
    const DeclaredType *type = model_value(in->model, value)->declared;
    Fact *fact = &in->facts[value];
    *fact = fact_declared(in, type);
    if (fact->kind == TYPE_SEQUENCE)
        fact->length = new_data_dim(in, value, 0);
    if (fact->kind != TYPE_TENSOR || (!fact->has_rank && !shape))
        return;
    Shape dims = {shape ? shape->count : fact->rank};
    bool departs = fact->has_rank && fact->rank != dims.rank, has_negative = false;
    for (uint32_t axis = 0; axis < dims.rank; axis++) {
        int64_t given = shape ? shape->items[axis] : -1;
        Dim dim = DIM_UNKNOWN;
        if (fact->rank == dims.rank) {
            DeclaredDim declared = type->dims[axis];
            dim = is_nameless(declared.name) ? fact->dims[axis] : declared_dim(in, declared);
            dim = dim_known(dim) ? dim : define_dim(binder, declared.name, value, axis, given);
            has_negative |= declared.has_size && declared.size < 0;
            departs |= shape && declared.has_size && declared.size >= 0 && declared.size != given;
        }
        dims.dims[axis] = shape ? dim_of(in->pool, given) : dim;
    }
    Findings *findings = &in->engine->result->findings;
    if (departs)
        findings_add(findings, SEVERITY_WARNING, "declared-shape", NO_ID, value,
                     "The input is declared as %s. Inference goes on with the shape that you gave, "
                     "but a runtime will refuse it.",
                     inference_describe(in->engine->result, value, in->arena));
    if (has_negative)
        findings_add(findings, SEVERITY_NOTE, "declared-shape", NO_ID, value,
                     "The input %s has a negative size. It is read as dynamic, as ONNX Runtime "
                     "does; a name is the proper way to say so.",
                     value_label(in->model, value, in->arena));
    *fact = tensor_fact(in, type->elem, dims.rank, dims.dims);
}

static bool match_shape(Binder *binder, const ShapeBinding *given, Error *error)
{
    const Model *model = binder->in->model;
    IdList inputs = graph_inputs(model, MAIN_GRAPH);
    Nearest nearest = {.wanted = given->input};
    uint32_t matches = 0, found = 0, first = NO_ID;
    for (uint32_t i = 0; i < inputs.count; i++) {
        const Value *value = model_value(model, inputs.items[i]);
        if (value->kind != VALUE_INPUT)
            continue;
        first = LESSER(first, i);
        nearest_offer(&nearest, value->name);
        if (!given->input.length || str_equal(given->input, value->name)) {
            matches++;
            found = i;
        }
    }
    Arena *arena = binder->in->arena;
    if (first == NO_ID)
        return error_set(error, "the model has no inputs to give a shape");
    const char *example = value_label(model, inputs.items[first], arena);
    if (!matches)
        return error_set(error, "no input is named '%s'.%s", arena_safe(arena, given->input),
                         nearest.count ? nearest_hint(&nearest, arena)
                                       : arena_printf(arena, " The first is %s.", example));
    if (matches > 1 && !given->input.length)
        return error_set(
            error, "the model has %u inputs, so say which the shape is for, as in --shape %s=1x8",
            matches, example);
    binder->shapes[found] = &given->shape;
    return true;
}

static bool refuse_dim(Binder *binder, Str name, Error *error)
{
    const Inference *result = binder->in->engine->result;
    Arena *arena = binder->in->arena;
    Nearest nearest = {.wanted = name};
    Text all = {0};
    for (uint32_t i = 0; i < result->input_dims.count; i++) {
        nearest_offer(&nearest, str_of(result->input_dims.items[i].name));
        if (i < 12)
            text_printf(&all, "%s%s",
                        i ? ", " : " The model has: ", result->input_dims.items[i].name);
    }
    text_add(&all, all.length ? "." : " Every input has a fixed shape.");
    const char *listing = text_finish(&all, arena);
    return error_set(error, "no input dimension is named '%s'.%s", arena_safe(arena, name),
                     nearest.count ? nearest_hint(&nearest, arena) : listing);
}

static bool bind(Binder *binder, Error *error)
{
    const Model *model = binder->in->model;
    IdList inputs = graph_inputs(model, MAIN_GRAPH);
    for (uint32_t i = 0; i < binder->bindings->shapes.count; i++)
        if (!match_shape(binder, &binder->bindings->shapes.items[i], error))
            return false;
    FOR_IDS (value, inputs)
        if (model_value(model, value)->kind == VALUE_INPUT)
            define_plain_names(binder, value);
    for (uint32_t i = 0; i < inputs.count; i++)
        if (model_value(model, inputs.items[i])->kind == VALUE_INPUT)
            bind_input(binder, inputs.items[i], binder->shapes[i]);
    for (uint32_t i = 0; i < binder->bindings->dims.count; i++) {
        DimBinding given = binder->bindings->dims.items[i];
        // A declared formula has no size of its own, but may be given the one that it has.
        if (!binder->is_used[i] && !dim_same(declared_dim(binder->in, (DeclaredDim){given.name}),
                                             dim_of(binder->in->pool, given.size)))
            return refuse_dim(binder, given.name, error);
    }
    return true;
}

bool bind_inputs(Infer *in, const Bindings *bindings, Error *error)
{
    Binder binder = {in, bindings, ALLOCATE(bool, bindings->dims.count),
                     ALLOCATE(const Ints *, graph_inputs(in->model, MAIN_GRAPH).count)};
    bool is_bound = bind(&binder, error);
    free(binder.is_used);
    free(binder.shapes);
    interner_free(&binder.identifiers);
    return is_bound;
}
