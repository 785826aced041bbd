// Holds a model's weights against a checkpoint. Exporters rename and transpose, so a parameter is
// sought by its name, then by its contents, then by its module.
#include "match.h"
#include <math.h>
#include <stdlib.h>

enum { BLOCK = 1024, LEAST_ELEMENTS_MISSED = 16 };

typedef struct {
    Document *document;
    const Model *model;
    Arrays *arrays;
    Changes *changes;
    double tolerance;
    bool *is_used; // By weight.
    bool *is_done; // By array.
} Comparer;

static const Tensor *tensor_of(const Comparer *comparer, WeightId weight)
{
    return &comparer->model->weights.items[weight].tensor;
}

static bool is_transposed(const Tensor *tensor, const Array *array)
{
    return tensor->rank == 2 && array->dims.count == 2 && tensor->dims[0] == array->dims.items[1] &&
           tensor->dims[1] == array->dims.items[0];
}

// Exporters add axes of size 1, for broadcasting.
static bool has_same_shape(const Tensor *tensor, const Array *array)
{
    for (uint32_t own = 0, other = 0;; own++, other++) {
        while (own < tensor->rank && tensor->dims[own] == 1)
            own++;
        while (other < array->dims.count && array->dims.items[other] == 1)
            other++;
        if (own == tensor->rank || other == array->dims.count ||
            tensor->dims[own] != array->dims.items[other])
            return own == tensor->rank && other == array->dims.count;
    }
}

// NaN if the weight cannot be read.
static double difference_from(const Comparer *comparer, WeightId weight, const Array *array,
                              bool *is_flipped)
{
    const Tensor *tensor = tensor_of(comparer, weight);
    TensorData data;
    Error ignored;
    if (!tensor_open(comparer->model, tensor, &data, &ignored))
        return NAN;
    Numbers own = {tensor->elem, data.bytes, data.count, data.is_mapped},
            other = {array->elem, array->bytes, array->count, array->is_mapped};
    double straight = has_same_shape(tensor, array) ? largest_difference(own, other, 0) : INFINITY;
    double flipped = straight > comparer->tolerance && is_transposed(tensor, array)
                         ? largest_difference(own, other, tensor->dims[0])
                         : INFINITY;
    tensor_close(&data);
    *is_flipped = flipped < straight;
    return fmin(straight, flipped);
}

// With `must_equal`, nothing is recorded unless the two agree.
static void compare(Comparer *comparer, uint32_t index, WeightId weight, bool must_equal)
{
    const Array *array = &comparer->arrays->list.items[index];
    const Tensor *tensor = tensor_of(comparer, weight);
    Changes *changes = comparer->changes;
    Arena *arena = &changes->arena;
    bool is_flipped = false, fits = has_same_shape(tensor, array) || is_transposed(tensor, array);
    double difference = fits ? difference_from(comparer, weight, array, &is_flipped) : INFINITY;
    if (must_equal && !(difference <= comparer->tolerance))
        return;
    Str stored_as =
        model_value(comparer->model, comparer->model->weights.items[weight].value)->name;
    const char *name = arena_safe(arena, array->name);
    const char *how =
        arena_printf(arena, "%s%s%s%s", str_equal(stored_as, array->name) ? "" : ", stored as ",
                     str_equal(stored_as, array->name) ? "" : arena_safe(arena, stored_as),
                     is_flipped ? ", transposed" : "",
                     tensor->elem == array->elem
                         ? ""
                         : arena_printf(arena, ", in %s", elem_info(tensor->elem)->name));
    comparer->is_used[weight] = comparer->is_done[index] = true;
    if (difference <= comparer->tolerance)
        VEC_PUSH(
            changes->equal,
            (Change){"equal", {0}, array->name, arena_printf(arena, "%s is equal%s.", name, how)});
    else if (!fits)
        changes_add(changes, "changed", (Str){0}, array->name,
                    "%s is %s in the checkpoint, and %s in the model.", name,
                    dims_text(array->elem, array->dims, arena),
                    dims_text(tensor->elem, (Ints){tensor->dims, tensor->rank}, arena));
    else
        changes_add(changes, "changed", (Str){0}, array->name,
                    isnan(difference) ? "%s cannot be read in the model%s."
                                      : "%s differs%s, by up to %g.",
                    name, how, difference);
}

// A sum, so that no order of the elements changes it.
static uint64_t contents_key(Numbers numbers)
{
    double block[BLOCK];
    uint64_t key = (uint64_t)numbers.count, bits;
    for (size_t at = 0, count; at < (size_t)numbers.count && elem_info(numbers.elem)->bits;
         at += count) {
        count = LESSER(BLOCK, (size_t)numbers.count - at);
        elem_read_reals(numbers.elem, numbers.bytes.data, at, count, block);
        for (size_t i = 0; i < count; i++) {
            memcpy(&bits, &block[i], sizeof bits);
            key += hash_mix(bits >> 29, bits);
        }
    }
    file_release(numbers.is_mapped ? numbers.bytes : STR(""));
    return key;
}

typedef enum { BY_NAME, BY_CONTENTS, BY_MODULE, BY_SIZE, WAY_COUNT } Way;

static uint64_t weight_key(Comparer *comparer, WeightId id, Way way, Arena *arena)
{
    const Weight *weight = &comparer->model->weights.items[id];
    IdList readers = value_consumers(comparer->model, weight->value);
    if (way == BY_NAME)
        return str_hash(model_value(comparer->model, weight->value)->name);
    if (way == BY_SIZE)
        return comparer->is_used[id] ? 0 : (uint64_t)weight->tensor.count;
    if (way == BY_MODULE) {
        const Modules *modules = document_modules(comparer->document);
        const char *path = readers.count && !comparer->is_used[id]
                               ? modules->list.items[modules->of_node[readers.items[0]]].path
                               : NULL;
        return path ? str_hash(str_of(arena_printf(arena, "%s.%s", path,
                                                   weight->tensor.rank > 1 ? "weight" : "bias")))
                    : 0;
    }
    TensorData data;
    Error ignored;
    uint64_t key =
        tensor_open(comparer->model, &weight->tensor, &data, &ignored)
            ? contents_key((Numbers){weight->tensor.elem, data.bytes, data.count, data.is_mapped})
            : 0;
    tensor_close(&data);
    return key;
}

// Either side's names may have a prefix that the other lacks, such as `module.` or `model.`.
static uint32_t find_by_name(const Interner *keys, Str name, Arena *arena)
{
    uint64_t key = str_hash(str_of(arena_printf(arena, "model.%s", arena_string(arena, name))));
    uint32_t prefixed = intern_find(keys, BYTES_OF(key)), found = NO_ID;
    for (int stripped = 0; stripped < 3 && found == NO_ID && name.length;
         stripped++, str_split(&name, '.')) {
        key = str_hash(name);
        found = intern_find(keys, BYTES_OF(key));
    }
    return found != NO_ID ? found : prefixed;
}

static bool match_by(Comparer *comparer, Way way, Error *error)
{
    Arena arena = {0};
    Interner keys = {0};
    uint32_t count = comparer->model->weights.count, *kinds = ids_unset(count);
    for (WeightId weight = 0; weight < count; weight++) {
        uint64_t key = weight_key(comparer, weight, way, &arena);
        kinds[weight] = key ? intern_copy(&keys, BYTES_OF(key), &arena) : NO_ID;
    }
    Groups alike = groups_make(kinds, count, keys.keys.count);
    bool is_read = true;
    for (uint32_t i = 0; i < comparer->arrays->list.count && is_read; i++) {
        Array *array = &comparer->arrays->list.items[i];
        if (comparer->is_done[i] || !(is_read = array_load(comparer->arrays, array, error)))
            continue;
        uint64_t key =
            way == BY_CONTENTS
                ? contents_key((Numbers){array->elem, array->bytes, array->count, array->is_mapped})
                : (uint64_t)array->count;
        uint32_t kind = way == BY_NAME || way == BY_MODULE
                            ? find_by_name(&keys, array->name, &arena)
                            : intern_find(&keys, BYTES_OF(key));
        IdList candidates = kind == NO_ID ? (IdList){0} : groups_at(&alike, kind);
        // The only weight left of a size is taken to be the same parameter, changed.
        bool is_certain = way == BY_NAME || (way != BY_CONTENTS && candidates.count == 1 &&
                                             array->count >= LEAST_ELEMENTS_MISSED);
        for (int allows_used = 0; allows_used <= (way <= BY_CONTENTS);
             allows_used++) // Exporters store equal parameters once.
            FOR_IDS (weight, (IdList){candidates.items, LESSER(candidates.count, BLOCK)})
                if (!comparer->is_done[i] && comparer->is_used[weight] == allows_used)
                    compare(comparer, i, weight, !is_certain);
        array_unload(comparer->arrays, array);
    }
    groups_free(&alike);
    interner_free(&keys);
    arena_free(&arena);
    free(kinds);
    return is_read;
}

bool diff_state_dict(Document *document, Arrays *arrays, double tolerance, Changes *changes,
                     Error *error)
{
    const Model *model = document->model;
    *changes = (Changes){0};
    Comparer comparer = {document,
                         model,
                         arrays,
                         changes,
                         tolerance,
                         ALLOCATE(bool, model->weights.count),
                         ALLOCATE(bool, arrays->list.count)};
    bool is_read = true;
    for (Way way = BY_NAME; way < WAY_COUNT && is_read &&
                            changes->equal.count + changes->list.count < arrays->list.count;
         way++)
        is_read = match_by(&comparer, way, error);
    uint32_t changed = changes->list.count, missing = 0;
    for (uint32_t i = 0; i < arrays->list.count; i++) {
        const Array *array = &arrays->list.items[i];
        if (comparer.is_done[i] ||
            str_ends(array->name, "num_batches_tracked")) // It is no parameter.
            continue;
        changes_add(changes, "missing", (Str){0}, array->name,
                    "%s %s is not in the model: unused, changed, or folded into another.",
                    arena_safe(&changes->arena, array->name),
                    dims_text(array->elem, array->dims, &changes->arena));
        missing++;
    }
    for (WeightId id = 0; id < model->weights.count; id++) {
        const Weight *weight = &model->weights.items[id];
        if (!comparer.is_used[id] && weight->tensor.count >= LEAST_ELEMENTS_MISSED &&
            !elem_is_integer(weight->tensor.elem) && value_producer(model, weight->value) == NO_ID)
            changes_add(changes, "extra", (Str){0}, model_value(model, weight->value)->name,
                        "%s is not in the checkpoint.",
                        inference_describe(document->inference, weight->value, &changes->arena));
    }
    changes->summary = arena_printf(
        &changes->arena, "%u equal, %u changed, %u missing from the model, %u only in the model.",
        changes->equal.count, changed, missing, changes->list.count - changed - missing);
    free(comparer.is_used);
    free(comparer.is_done);
    return is_read;
}
