// Makes the inputs of a run: from the user's files, or made up so that the model accepts them.
#include "bench.h"
#include <stdlib.h>

enum { FOLLOWED_STEPS = 6, FOLLOWED_READERS = 8, SETTING_ELEMENTS = 4 };
#define MOST_INPUT_BYTES 16e9

typedef enum { FILL_CONSTANT, FILL_RANDOM, FILL_COUNTING } FillKind;

typedef struct {
    FillKind kind;
    int64_t number; // The constant, the bound on random integers, or the first of a count.
} Fill;

static int64_t size_at(const Bench *bench, ValueId value, int64_t axis)
{
    const Fact *fact = inference_fact(bench->document->inference, value);
    int64_t size;
    axis += axis < 0 ? fact->rank : 0;
    return axis >= 0 && axis < fact->rank &&
                   dim_to_int(bench->document->inference->pool, fact->dims[axis], &size)
               ? size
               : -1;
}

// The length of the shortest axis that these integers index; -1 if they index none.
static int64_t index_bound(const Bench *bench, ValueId value, int steps)
{
    const Model *model = bench->model;
    IdList readers = value == NO_ID || !steps ? (IdList){0} : value_consumers(model, value);
    int64_t bound = -1;
    FOR_IDS (reader, (IdList){readers.items, LESSER(readers.count, FOLLOWED_READERS)}) {
        Str type = node_op(model, reader)->type;
        const Attr *axis = node_attr(model, reader, "axis");
        GraphId callee = node_callee(model, reader);
        int64_t own = -1;
        if (str_starts(type, "Gather") && node_input(model, reader, 1) == value)
            own = size_at(bench, node_input(model, reader, 0), axis ? axis->integer : 0);
        else if (str_ends(type, "EmbedLayerNormalization") && node_input(model, reader, 0) == value)
            own = size_at(bench, node_input(model, reader, 2), 0);
        else if (word_in(type, "Cast Identity Reshape Flatten Squeeze Unsqueeze Transpose Slice "
                               "Expand Concat"))
            own = index_bound(bench, node_output(model, reader, 0), steps - 1);
        FOR_IDS (parameter, callee == NO_ID ? (IdList){0} : graph_inputs(model, callee))
            own = value_argument(model, parameter) == value
                      ? index_bound(bench, parameter, steps - 1)
                      : own;
        bound = own > 0 && (bound < 0 || own < bound) ? own : bound;
    }
    return bound;
}

// The attribute that lists the categories which an encoder after this value knows; NULL if none.
static const Attr *known_categories(const Model *model, ValueId value, int steps)
{
    static const char *const names[] = {"cats_strings", "keys_strings", "cats_int64s",
                                        "keys_int64s"};
    const Attr *found = NULL;
    FOR_IDS (reader, value == NO_ID || !steps ? (IdList){0} : value_consumers(model, value)) {
        for (size_t i = 0; i < COUNT_OF(names) && !found; i++)
            found = node_attr(model, reader, names[i]);
        if (!found && value_consumers(model, value).count <= FOLLOWED_READERS &&
            op_family(node_op(model, reader)) == FAMILY_LAYOUT)
            found = known_categories(model, node_output(model, reader, 0), steps - 1);
    }
    return found;
}

static bool mentions(Str name, const char *word)
{
    return str_contains_folded(name, str_of(word));
}

// The length of the first input that has a sequence axis, or of the first cache.
static int64_t sequence_length(const Bench *bench, bool of_cache)
{
    FOR_IDS (value, graph_inputs(bench->model, MAIN_GRAPH)) {
        const Value *info = model_value(bench->model, value);
        uint32_t rank = inference_fact(bench->document->inference, value)->rank;
        if (info->kind == VALUE_INPUT && rank >= 2 &&
            (mentions(info->name, "past") && rank >= 3) == of_cache)
            return GREATER(size_at(bench, value, of_cache ? -2 : 1), 0);
    }
    return !of_cache;
}

static Fill choose_fill(Bench *bench, ValueId value, const Fact *fact, int64_t count)
{
    Str name = model_value(bench->model, value)->name;
    if (mentions(name, "mask") || fact->elem == ELEM_BOOL)
        return (Fill){FILL_CONSTANT, 1};
    if (!elem_is_integer(
            fact->elem)) // A few floats are settings, such as a speed, that must not be near 0.
        return count <= SETTING_ELEMENTS && fact->rank <= 1 ? (Fill){FILL_CONSTANT, 1}
                                                            : (Fill){FILL_RANDOM};
    if (mentions(name, "token_type") || mentions(name, "segment"))
        return (Fill){FILL_CONSTANT, 0};
    if (mentions(name, "position"))
        return (Fill){FILL_COUNTING, sequence_length(bench, true)};
    if (mentions(name, "len") && fact->rank <= 1)
        return (Fill){FILL_CONSTANT, (mentions(name, "past") ? 0 : sequence_length(bench, false)) +
                                         sequence_length(bench, true) -
                                         mentions(name, "seqlens_k")};
    Ints categories =
        attr_ints(known_categories(bench->model, value, FOLLOWED_STEPS), &bench->arena);
    if (categories.count)
        return (Fill){FILL_CONSTANT, categories.items[0]};
    int64_t bound = index_bound(bench, value, FOLLOWED_STEPS);
    return bound > 0                  ? (Fill){FILL_RANDOM, bound}
           : fact->elem == ELEM_UINT8 ? (Fill){FILL_RANDOM, 256}
                                      : (Fill){FILL_CONSTANT, 1};
}

// Narrow floats are written by their bits, which is exact for what is made up here.
static void store_number(Elem elem, char *data, int64_t index, double number)
{
    float single = (float)number;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    int64_t word = elem_is_integer(elem)   ? (int64_t)number
                   : elem == ELEM_BFLOAT16 ? bits >> 16
                                           : bits;
    if (elem == ELEM_FLOAT16)
        word = (bits >> 16 & 0x8000) |
               ((bits & INT32_MAX) < 0x38800000
                    ? 0
                    : LESSER(((bits & INT32_MAX) - 0x38000000 + 0x1000) >> 13, 0x7C00));
    size_t width = elem_info(elem)->bits / 8;
    memcpy(data + (size_t)index * width, elem == ELEM_FLOAT64 ? (const void *)&number : &word,
           width);
}

static bool can_store(Elem elem)
{
    return elem_info(elem)->bits >= (elem_is_integer(elem) ? 8 : 16) &&
           elem_info(elem)->class != CLASS_COMPLEX;
}

static const char *make_up(Bench *bench, ValueId value, Ints dims, int64_t count, void **tensor)
{
    const Fact *fact = inference_fact(bench->document->inference, value);
    Str *strings = ARENA_NEW(&bench->arena, Str, fact->elem == ELEM_STRING ? (size_t)count : 0);
    StrList known =
        attr_strings(known_categories(bench->model, value, FOLLOWED_STEPS), &bench->arena);
    for (int64_t i = 0; fact->elem == ELEM_STRING && i < count; i++)
        strings[i] = known.count ? known.items[0] : STR("a");
    void *data = NULL;
    *tensor =
        tensor_new(&bench->runtime, fact->elem, dims,
                   (StrList){strings, fact->elem == ELEM_STRING ? (uint32_t)count : 0}, &data);
    if (!data || !can_store(fact->elem)) {
        if (data)
            memset(data, 0, (size_t)elem_bytes(fact->elem, count));
        return fact->elem != ELEM_STRING ? "zeros"
               : known.count             ? "its first category"
                                         : "all \"a\"";
    }
    Fill fill = choose_fill(bench, value, fact, count);
    unsigned short seed[3] = {1, 2, (unsigned short)bench->feeds.names.count};
    for (int64_t i = 0, row = dims.count ? dims.items[dims.count - 1] : 1; i < count; i++)
        store_number(fact->elem, data, i,
                     fill.kind == FILL_RANDOM
                         ? erand48(seed) * (double)GREATER(fill.number, 1)
                         : (double)(fill.number + (fill.kind == FILL_COUNTING ? i % row : 0)));
    return arena_printf(
        &bench->arena,
        fill.kind == FILL_RANDOM     ? "random below %lld"
        : fill.kind == FILL_COUNTING ? "counting from %lld"
                                     : "all %lld",
        (long long)(fill.kind == FILL_RANDOM ? GREATER(fill.number, 1) : fill.number));
}

// NumPy's default is float64, so a file of another type is converted to the input's.
static const char *copy_given(Bench *bench, const Array *array, Elem wanted, void **tensor)
{
    bool converts = wanted != array->elem && can_store(wanted) && can_store(array->elem);
    void *data = NULL;
    *tensor = tensor_new(&bench->runtime, converts ? wanted : array->elem, array->dims,
                         array->strings, &data);
    for (int64_t i = 0; data && converts && i < array->count; i++) {
        double number;
        elem_read_reals(array->elem, array->bytes.data, (size_t)i, 1, &number);
        store_number(wanted, data, i,
                     elem_is_integer(wanted) && !(number > -0x1p63 && number < 0x1p63) ? 0
                                                                                       : number);
    }
    if (data && !converts)
        memcpy(data, array->bytes.data, array->bytes.length);
    return converts ? arena_printf(&bench->arena, "from your file, converted from %s",
                                   elem_info(array->elem)->name)
                    : "from your file";
}

static bool add_feed(Bench *bench, ValueId value, const Array *array, Text *summary, Error *error)
{
    const Fact *fact = inference_fact(bench->document->inference, value);
    const char *label = value_label(bench->model, value, &bench->arena), *how;
    int64_t sizes[MOST_RANK];
    for (uint32_t axis = 0; axis < fact->rank; axis++)
        sizes[axis] = size_at(bench, value, axis);
    int64_t count = dims_product((Ints){sizes, fact->rank});
    void *tensor;
    if (array) {
        how = copy_given(bench, array, fact->elem, &tensor);
    } else if (fact->kind != TYPE_TENSOR || !fact->elem) {
        return fact->kind == TYPE_OPTIONAL ||
               error_set(error, "cannot make the input %s: only tensors of a known type can be fed",
                         label);
    } else if (!fact->has_rank) {
        return error_set(
            error, "the input %s has no declared shape; give one with --shape or --input", label);
    } else if (count < 0 ||
               (double)count * GREATER(elem_info(fact->elem)->bits, 8) / 8 > MOST_INPUT_BYTES) {
        return error_set(
            error, "the input %s would pass the limit of 16 GB; give smaller sizes with --dim",
            label);
    } else {
        how = make_up(bench, value, (Ints){sizes, fact->rank}, count, &tensor);
        bench->has_made_up_inputs = true;
    }
    if (!tensor)
        return error_set(error, "cannot make the input %s: %s", label,
                         text_cstr(&bench->runtime.last_message));
    VEC_PUSH(bench->feeds.names,
             arena_string(&bench->arena, model_value(bench->model, value)->name));
    VEC_PUSH(bench->feeds.values, tensor);
    text_printf(summary, "%s%s %s", summary->length ? "; " : "",
                inference_describe(bench->document->inference, value, &bench->arena), how);
    return true;
}

bool bench_make_feeds(Bench *bench, Error *error)
{
    GivenInputs given;
    Text summary = {0};
    bool is_made = given_inputs_open(&given, bench->model, bench->options.inputs, error);
    FOR_IDS (value, graph_inputs(bench->model, MAIN_GRAPH)) {
        const Array *array = NULL;
        for (uint32_t i = 0; i < given.inputs.count; i++)
            array = given.inputs.items[i] == value ? given.arrays.items[i] : array;
        if (array || model_value(bench->model, value)->kind == VALUE_INPUT)
            is_made = is_made && add_feed(bench, value, array, &summary, error);
    }
    bench->common->inputs = text_finish(&summary, &bench->arena);
    given_inputs_close(&given);
    return is_made;
}
