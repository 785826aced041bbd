// Matches the arrays in --input files with the model's inputs.
#include "bench.h"
#include <stdlib.h>
#include <unistd.h>

static ValueId input_named(const Model *model, Str name)
{
    ValueId value = graph_find_value(model, MAIN_GRAPH, name);
    return value != NO_ID && model_value(model, value)->is_listed_input ? value : NO_ID;
}

static ValueId input_at(const Model *model, int64_t place)
{
    FOR_IDS (value, graph_inputs(model, MAIN_GRAPH))
        if (model_value(model, value)->kind == VALUE_INPUT && !place--)
            return value;
    return NO_ID;
}

// By its own name; else by the file's; else by the number in arr_0 or input_0; else the only one.
static ValueId input_for(const Model *model, const Arrays *file, const Array *array)
{
    const char *slash = strrchr(file->path, '/'), *base = slash ? slash + 1 : file->path,
               *dot = strrchr(base, '.');
    Str stem = {base, dot ? (size_t)(dot - base) : strlen(base)},
        label = file->archive ? array->name : stem;
    ValueId value = input_named(model, array->name);
    value = value == NO_ID && !file->archive ? input_named(model, stem) : value;
    Str kind = str_split(&label, '_');
    int64_t place;
    if (value == NO_ID && word_in(kind, "arr input") && str_to_int(label, &place))
        value = input_at(model, place);
    return value == NO_ID && file->list.count == 1 && input_at(model, 1) == NO_ID
               ? input_at(model, 0)
               : value;
}

static bool refuse_name(const Model *model, const char *path, Str name, Error *error)
{
    Nearest nearest = {.wanted = name};
    Arena arena = {0};
    FOR_IDS (value, graph_inputs(model, MAIN_GRAPH))
        nearest_offer(&nearest, model_value(model, value)->name);
    if (name.length)
        error_set(error, "%s: no input is named '%s'.%s", path, arena_safe(&arena, name),
                  nearest_hint(&nearest, &arena));
    else
        error_set(error, "%s: say which input it is for, as --input NAME=FILE", path);
    arena_free(&arena);
    return false;
}

static bool open_one(GivenInputs *given, const Model *model, const char *word, Error *error)
{
    // Names and paths may both hold `=`, so the file is the longest ending that exists.
    const char *path = word;
    while (access(path, F_OK) && strchr(path, '='))
        path = strchr(path, '=') + 1;
    Str name = {word, path == word ? 0 : (size_t)(path - word) - 1};
    MappedFile mapped;
    if (!file_map(&mapped, path, error))
        return false;
    VEC_PUSH(given->files, (Arrays){0});
    Arrays *file = &given->files.items[given->files.count - 1];
    if (!arrays_open(file, mapped, path, error))
        return false;
    if (mapped.is_stream)
        return error_set(error, "%s: --input needs a file, not a pipe", path);
    uint32_t before = given->inputs.count;
    for (uint32_t i = 0; i < file->list.count; i++) {
        Array *array = &file->list.items[i];
        ValueId value = name.length ? input_named(model, name) : input_for(model, file, array);
        if (name.length && file->list.count > 1 && !str_equal(array->name, name))
            continue;
        if (value == NO_ID)
            return refuse_name(model, path, name.length ? name : array->name, error);
        if (array->dims.count > MOST_RANK || !array_load(file, array, error))
            return array->dims.count > MOST_RANK &&
                   error_set(error, "%s: it has more than %d axes", path, MOST_RANK);
        VEC_PUSH(given->arrays, array);
        VEC_PUSH(given->inputs, value);
    }
    return given->inputs.count > before || error_set(error, "%s: it holds no array named '%.*s'",
                                                     path, (int)name.length, name.data);
}

bool given_inputs_open(GivenInputs *given, const Model *model, Words files, Error *error)
{
    *given = (GivenInputs){0};
    for (uint32_t i = 0; i < files.count; i++)
        if (!open_one(given, model, files.items[i], error))
            return false;
    return true;
}

void given_inputs_close(GivenInputs *given)
{
    for (uint32_t i = 0; i < given->files.count; i++)
        arrays_close(&given->files.items[i]);
    free(given->files.items);
    free(given->arrays.items);
    free(given->inputs.items);
}

bool inputs_bind_files(const Model *model, Words files, Bindings *bindings, Error *error)
{
    GivenInputs given;
    bool is_open = given_inputs_open(&given, model, files, error);
    for (uint32_t i = 0; is_open && i < given.inputs.count; i++)
        if (model_value(model, given.inputs.items[i])->kind == VALUE_INPUT)
            bindings_add_shape(bindings, model_value(model, given.inputs.items[i])->name,
                               given.arrays.items[i]->dims);
    given_inputs_close(&given);
    return is_open;
}
