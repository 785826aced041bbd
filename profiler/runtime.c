// The few calls of ONNX Runtime's C API that profiling needs. The API is an append-only struct of
// function pointers, so their places are all that is needed of its header.
#include "runtime.h"
#include <dlfcn.h>
#include <stdlib.h>

enum { API_VERSION = 11, LOG_WARNING = 2 };

enum {
    GET_ERROR_CODE = 1,
    GET_ERROR_MESSAGE = 2,
    CREATE_ENV_WITH_LOGGER = 4,
    DISABLE_TELEMETRY = 6,
    CREATE_SESSION = 7,
    CREATE_SESSION_FROM_ARRAY = 8,
    RUN = 9,
    CREATE_OPTIONS = 10,
    SET_OPTIMIZED_PATH = 11,
    ENABLE_PROFILING = 14,
    DISABLE_MEMORY_PATTERN = 17,
    DISABLE_ARENA = 19,
    SET_LEVEL = 23,
    SET_THREADS = 24,
    CREATE_TENSOR = 48,
    GET_TENSOR_DATA = 51,
    FILL_STRINGS = 52,
    GET_ELEMENT_TYPE = 60,
    GET_RANK = 61,
    GET_DIMS = 62,
    GET_TYPE_AND_SHAPE = 65,
    GET_ALLOCATOR = 78,
    RELEASE_STATUS = 93,
    RELEASE_SESSION = 95,
    RELEASE_VALUE = 96,
    RELEASE_SHAPE = 99,
    RELEASE_OPTIONS = 100,
    END_PROFILING = 110,
    ADD_CONFIG = 130,
    GET_PROFILING_START = 146,
    APPEND_CUDA = 204,
    CREATE_CUDA_OPTIONS = 205,
    UPDATE_CUDA_OPTIONS = 206,
    RELEASE_CUDA_OPTIONS = 208,
};

// The function in a slot, given its parameter types. It returns a status: NULL for success.
#define API(slot, ...) ((void *(*)(__VA_ARGS__))runtime->api[slot])

static void release(Runtime *runtime, int slot, void *object)
{
    if (object)
        ((void (*)(void *))runtime->api[slot])(object);
}

static bool succeeds(Runtime *runtime, void *status)
{
    if (!status)
        return true;
    runtime->last_code = ((int (*)(void *))runtime->api[GET_ERROR_CODE])(status);
    text_clear(&runtime->last_message);
    text_add(&runtime->last_message, API(GET_ERROR_MESSAGE, void *)(status));
    release(runtime, RELEASE_STATUS, status);
    return false;
}

// The worker's stderr is kept, and its last line explains a crash.
static void log_message(UNUSED void *user, UNUSED int level, UNUSED const char *category,
                        UNUSED const char *id, UNUSED const char *place, const char *message)
{
    fprintf(stderr, "%s\n", message);
}

bool runtime_open(Runtime *runtime, const ProfileOptions *options, Arena *arena, Error *error)
{
    static const char advice[] =
        "Get it with `pip install onnxruntime` (or onnxruntime-gpu), or name one with --runtime";
    *runtime = (Runtime){locate_runtime(options, arena)};
    if (!runtime->path)
        return error_set(error, "there is no libonnxruntime.so at %s. %s", options->runtime,
                         advice);
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    void *library = dlopen(runtime->path, RTLD_NOW | RTLD_LOCAL),
         *(*get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : NULL;
    if (!get_base && !strchr(runtime->path, '/'))
        return error_set(
            error, "ONNX Runtime was not found in the active environment or on the system. %s",
            advice);
    if (!get_base)
        return error_set(error, "cannot load ONNX Runtime: %s", dlerror());
    const struct {
        void *const *(*get_api)(uint32_t);
        const char *(*get_version)(void);
    } *base = runtime->base = get_base();
    runtime->version = base->get_version();
    if (!(runtime->api = base->get_api(API_VERSION)))
        return error_set(error, "ONNX Runtime %s is too old; 1.11 or later is needed",
                         runtime->version);
    return (succeeds(runtime,
                     API(CREATE_ENV_WITH_LOGGER, void *, void *, int, const char *, void **)(
                         log_message, NULL, LOG_WARNING, "onnxtop", &runtime->environment)) &&
            succeeds(runtime, API(DISABLE_TELEMETRY, void *)(runtime->environment)) &&
            succeeds(runtime, API(GET_ALLOCATOR, void **)(&runtime->allocator))) ||
           error_set(error, "cannot start ONNX Runtime: %s", text_cstr(&runtime->last_message));
}

// Any error here is fatal, since ignoring it would leave everything on the CPU.
static bool add_cuda(Runtime *runtime, void *options, int device)
{
    char number[16];
    snprintf(number, sizeof number, "%d", device);
    void *cuda = NULL;
    bool is_added =
        succeeds(runtime, API(CREATE_CUDA_OPTIONS, void **)(&cuda)) &&
        succeeds(runtime, API(UPDATE_CUDA_OPTIONS, void *, const char **, const char **, size_t)(
                              cuda, (const char *[]){"device_id"}, (const char *[]){number}, 1)) &&
        succeeds(runtime, API(APPEND_CUDA, void *, void *)(options, cuda));
    release(runtime, RELEASE_CUDA_OPTIONS, cuda);
    return is_added;
}

bool runtime_try_cuda(Runtime *runtime, int device)
{
    void *options = NULL;
    bool works = succeeds(runtime, API(CREATE_OPTIONS, void **)(&options)) &&
                 add_cuda(runtime, options, device);
    release(runtime, RELEASE_OPTIONS, options);
    return works;
}

static bool add_custom_ops(Runtime *runtime, void *options, const char *path)
{
    char *full_path = realpath(path, NULL);
    void *library = dlopen(full_path ? full_path : path, RTLD_NOW | RTLD_LOCAL),
         *(*register_ops)(void *, void *) = library ? dlsym(library, "RegisterCustomOps") : NULL;
    free(full_path);
    if (register_ops)
        return succeeds(runtime, register_ops(options, runtime->base));
    text_clear(&runtime->last_message);
    text_printf(&runtime->last_message, "cannot load custom ops: %s", dlerror());
    return false;
}

static bool configure(Runtime *runtime, void *options, const SessionSpec *spec)
{
    for (uint32_t i = 0; i < spec->custom_ops.count; i++)
        if (!add_custom_ops(runtime, options, spec->custom_ops.items[i]))
            return false;
    return succeeds(runtime, API(SET_LEVEL, void *, int)(options, spec->level)) &&
           succeeds(runtime, API(SET_THREADS, void *, int)(options, spec->threads)) &&
           (!spec->trace_prefix || succeeds(runtime, API(ENABLE_PROFILING, void *, const char *)(
                                                         options, spec->trace_prefix))) &&
           (!spec->optimized_path ||
            succeeds(runtime, API(SET_OPTIMIZED_PATH, void *,
                                  const char *)(options, spec->optimized_path))) &&
           (!spec->data_folder ||
            succeeds(runtime, API(ADD_CONFIG, void *, const char *, const char *)(
                                  options, "session.model_external_initializers_file_folder_path",
                                  spec->data_folder))) &&
           (!spec->frees_early ||
            (succeeds(runtime, API(DISABLE_MEMORY_PATTERN, void *)(options)) &&
             succeeds(runtime, API(DISABLE_ARENA, void *)(options)))) &&
           (spec->cuda_device < 0 || add_cuda(runtime, options, spec->cuda_device));
}

void *session_open(Runtime *runtime, const SessionSpec *spec)
{
    void *options = NULL, *session = NULL;
    if (succeeds(runtime, API(CREATE_OPTIONS, void **)(&options)) &&
        configure(runtime, options, spec))
        succeeds(runtime, spec->path ? API(CREATE_SESSION, void *, const char *, void *, void **)(
                                           runtime->environment, spec->path, options, &session)
                                     : API(CREATE_SESSION_FROM_ARRAY, void *, const void *, size_t,
                                           void *, void **)(runtime->environment, spec->bytes.data,
                                                            spec->bytes.length, options, &session));
    release(runtime, RELEASE_OPTIONS, options);
    return session;
}

bool session_run(Runtime *runtime, void *session, const Tensors *feeds, Tensors *results)
{
    while (results->values.count < results->names.count)
        VEC_PUSH(results->values, NULL);
    return succeeds(runtime,
                    API(RUN, void *, void *, const char **, void **, size_t, const char **, size_t,
                        void **)(session, NULL, feeds->names.items, feeds->values.items,
                                 feeds->names.count, results->names.items, results->names.count,
                                 results->values.items));
}

const char *session_end_trace(Runtime *runtime, void *session, uint64_t *start_ns)
{
    char *path = NULL;
    if (succeeds(runtime, API(GET_PROFILING_START, void *, uint64_t *)(session, start_ns)))
        succeeds(runtime,
                 API(END_PROFILING, void *, void *, char **)(session, runtime->allocator, &path));
    return path;
}

void session_close(Runtime *runtime, void *session)
{
    release(runtime, RELEASE_SESSION, session);
}

void *tensor_new(Runtime *runtime, Elem elem, Ints dims, StrList strings, void **data)
{
    void *value = NULL;
    const char **texts = ALLOCATE(const char *, strings.count);
    Arena arena = {0};
    for (uint32_t i = 0; i < strings.count; i++)
        texts[i] = arena_string(&arena, strings.items[i]);
    bool is_made =
        succeeds(runtime, API(CREATE_TENSOR, void *, const int64_t *, size_t, int, void **)(
                              runtime->allocator, dims.items, dims.count, (int)elem, &value)) &&
        succeeds(runtime, elem == ELEM_STRING ? API(FILL_STRINGS, void *, const char **,
                                                    size_t)(value, texts, strings.count)
                                              : API(GET_TENSOR_DATA, void *, void **)(value, data));
    free(texts);
    arena_free(&arena);
    return is_made ? value : NULL;
}

bool tensor_view(Runtime *runtime, void *value, Elem *elem, int64_t *count, const void **data)
{
    void *shape = NULL;
    int64_t dims[MOST_RANK];
    size_t rank = 0;
    int type = 0;
    bool is_read = succeeds(runtime, API(GET_TYPE_AND_SHAPE, void *, void **)(value, &shape)) &&
                   succeeds(runtime, API(GET_ELEMENT_TYPE, void *, int *)(shape, &type)) &&
                   succeeds(runtime, API(GET_RANK, void *, size_t *)(shape, &rank)) &&
                   rank <= MOST_RANK &&
                   succeeds(runtime, API(GET_DIMS, void *, int64_t *, size_t)(shape, dims, rank)) &&
                   succeeds(runtime, API(GET_TENSOR_DATA, void *, const void **)(value, data));
    release(runtime, RELEASE_SHAPE, shape);
    *elem = elem_from_number(type);
    *count = is_read ? dims_product((Ints){dims, (uint32_t)rank}) : 0;
    return is_read;
}

void tensors_release(Runtime *runtime, Tensors *tensors)
{
    while (tensors->values.count)
        release(runtime, RELEASE_VALUE, tensors->values.items[--tensors->values.count]);
}
