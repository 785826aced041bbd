// Sessions of the model's copy, in which every node and value has a name that gives its id.
#include "bench.h"
#include <stdlib.h>

void plan_numbered(WritePlan *plan, const Model *model)
{
    plan_whole(plan, model);
    plan_inline_calls(plan);
    plan->naming = NAMES_NUMBERED;
}

// The runtime refuses data that links out of the folder that it is given, so it gets the real
// folder that holds all the data files.
static const char *data_folder(const Model *model, Arena *arena)
{
    char *folder = NULL;
    Str last = STR("");
    for (WeightId id = 0; id < model->weights.count; id++) {
        const Tensor *tensor = &model->weights.items[id].tensor;
        const char *path = tensor->storage == STORED_EXTERNAL && !str_equal(tensor->location, last)
                               ? tensor_data_path(model, tensor, arena)
                               : NULL;
        char *real = path ? realpath(path, NULL) : NULL;
        if (!real)
            continue;
        last = tensor->location;
        folder = folder ? folder : arena_string(arena, str_of(real));
        size_t shared = 0;
        for (size_t at = 0;
             real[at] && (real[at] == folder[at] || (!folder[at] && real[at] == '/')); at++) {
            shared = real[at] == '/' ? at : shared;
            if (!folder[at])
                break;
        }
        folder[GREATER(shared, 1)] = '\0';
        free(real);
    }
    return folder;
}

SessionSpec bench_spec(const Bench *bench, int level)
{
    return (SessionSpec){.level = level,
                         .threads = (int)bench->options.threads,
                         .cuda_device = bench->cuda.device,
                         .custom_ops = bench->options.custom_ops};
}

void *bench_open_copy(Bench *bench, WritePlan *plan, SessionSpec spec)
{
    char *bytes = NULL;
    size_t length = 0;
    Error error;
    spec.data_folder = plan->data_folder = data_folder(bench->model, &bench->arena);
    FILE *stream = open_memstream(&bytes, &length);
    bool is_written = model_write(plan, stream, &error);
    fclose(stream);
    plan_free(plan);
    spec.bytes = (Str){bytes, length};
    void *session = is_written ? session_open(&bench->runtime, &spec) : NULL;
    if (!is_written) {
        text_clear(&bench->runtime.last_message);
        text_add(&bench->runtime.last_message, error.message);
    }
    free(bytes);
    return session;
}

Tensors bench_results(Bench *bench, bool is_copy)
{
    Tensors results = {0};
    FOR_IDS (id, graph_outputs(bench->model, MAIN_GRAPH)) {
        const Value *value = model_value(bench->model, id);
        VEC_PUSH(results.names, is_copy && !value->is_listed_input
                                    ? arena_printf(&bench->arena, VALUE_PREFIX "%u", id)
                                    : arena_string(&bench->arena, value->name));
    }
    return results;
}
