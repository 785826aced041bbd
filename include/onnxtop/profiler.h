// Runs a model in the user's own ONNX Runtime, in a worker process, and keeps what it measured.
#pragma once
#include "onnxtop/analysis.h"

typedef VEC(const char *) Words;

typedef struct {
    const char *device, *runtime, *level; // Each may be NULL.
    Words inputs, custom_ops;
    int64_t runs, warmup,
        threads; // 0 runs: as many as the duration allows. 0 threads: the default.
    double duration_s, timeout_s;
    bool finds_nan;
    bool is_live; // Go on measuring until stopped.
} ProfileOptions;

ProfileOptions profile_defaults(void);
bool profile_check_options(const ProfileOptions *options, Error *error);
// Adds the shape of each --input file to `bindings`.
bool inputs_bind_files(const Model *model, Words files, Bindings *bindings, Error *error);

typedef struct Profiling Profiling;
typedef enum {
    PROFILING_BUSY,
    PROFILING_DONE,    // Also if the model failed, or the worker died: the findings say so.
    PROFILING_REFUSED, // There is no runtime or device to try it on.
} ProfilingState;

Profiling *profiling_start(const Model *model, const Bindings *bindings,
                           const ProfileOptions *options, Error *error);
int profiling_descriptor(const Profiling *profiling); // Readable when there is news.
// Never waits. Sets `*latest` to a newer profile, which the caller then owns, or to NULL.
ProfilingState profiling_poll(Profiling *profiling, Profile **latest, Error *error);
const char *profiling_stage(const Profiling *profiling);
void profiling_pause(Profiling *profiling, bool is_paused);
void profiling_stop(Profiling *profiling); // Accepts NULL. Leaves no process or file behind.

void profile_write(FILE *stream, Document *document, const Profile *profile); // The saved format.
// A saved profile of this model, or a trace that ONNX Runtime wrote of it. With no model, any
// saved profile, without its nodes.
Profile *profile_load(const Model *model, const char *path, Error *error);
Profile *profile_parse(const Model *model, Str text, const char *path, Error *error);

// What was found of ONNX Runtime and CUDA. False if nothing could be run with these options.
bool profiler_doctor(const ProfileOptions *options, Lines *lines);
int profile_worker_main(int argc, char **argv);
