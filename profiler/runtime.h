// ONNX Runtime's C API, loaded at run time. Only the worker uses it, and exits rather than frees.
#pragma once
#include "onnxtop/profiler.h"

typedef struct {
    const char *path, *version;
    void *base, *environment, *allocator;
    void *const *api;  // Function pointers, by their place in the OrtApi struct.
    int last_code;     // The OrtErrorCode of the last failure,
    Text last_message; // and all that it said.
} Runtime;

enum { ORT_NOT_IMPLEMENTED = 9, ORT_OPTIMIZE_NONE = 0, ORT_OPTIMIZE_ALL = 99 };

// The folders of the user's environments, most specific first: --runtime, virtualenv, conda, PATH.
Words environment_prefixes(const ProfileOptions *options, Arena *arena);
const char *newest_match(const char *pattern, Arena *arena); // NULL if none.
const char *glob_quoted(const char *path, Arena *arena);
const char *locate_runtime(const ProfileOptions *options,
                           Arena *arena); // NULL if --runtime has none.
bool runtime_open(Runtime *runtime, const ProfileOptions *options, Arena *arena, Error *error);
int optimization_level(const char *name);              // -1 if there is none of that name.
bool parse_device(const char *name, int *cuda_device); // -1 for the CPU; NULL means the first GPU.

typedef struct {
    const char *path; // Or NULL, for `bytes` whose external data lies in `data_folder`.
    Str bytes;
    const char *data_folder, *trace_prefix, *optimized_path;
    int level, threads, cuda_device;
    bool frees_early; // No arena and no plan, so that memory follows what is live.
    Words custom_ops;
} SessionSpec;

typedef struct {
    Words names;
    VEC(void *) values;
} Tensors;

// Each of these leaves a failure in runtime->last_message.
void *session_open(Runtime *runtime, const SessionSpec *spec);
bool runtime_try_cuda(Runtime *runtime, int device);
// `results` gets a value for each of its names; release them with tensors_release.
bool session_run(Runtime *runtime, void *session, const Tensors *feeds, Tensors *results);
const char *session_end_trace(Runtime *runtime, void *session, uint64_t *start_ns);
void session_close(Runtime *runtime, void *session); // Accepts NULL.
void *tensor_new(Runtime *runtime, Elem elem, Ints dims, StrList strings, void **data);
bool tensor_view(Runtime *runtime, void *value, Elem *elem, int64_t *count, const void **data);
void tensors_release(Runtime *runtime, Tensors *tensors); // Keeps the names.
