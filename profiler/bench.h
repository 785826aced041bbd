// The profiling worker's state. The process ends when its job does, so little of this is freed.
#pragma once
#include "device.h"
#include "onnxtop/arrays.h"
#include "runtime.h"
#include "trace.h"

typedef struct {
    ProfileOptions options;
    Bindings bindings;
    const char *folder;
    FILE *replies;
    Model *model;
    Document *document; // At the sizes that run.
    Runtime runtime;
    Cuda cuda;
    Tensors feeds;
    bool has_made_up_inputs;
    Profile *common; // What every round's profile starts with.
    Arena arena;
    const char *stage; // The last that was told, and when.
    double told_us;
} Bench;

void bench_tell(Bench *bench, const char *stage); // Also a sign of life.
bool bench_make_feeds(Bench *bench, Error *error);
void bench_measure(Bench *bench);

// A session of the model as `plan` rewrites it, with numbered names and no functions.
void plan_numbered(WritePlan *plan, const Model *model);
void *bench_open_copy(Bench *bench, WritePlan *plan, SessionSpec spec);
SessionSpec bench_spec(const Bench *bench, int level);
Tensors bench_results(Bench *bench, bool is_copy); // The names of the model's outputs.

const char *with_users_names(const Model *model, Str text,
                             Arena *arena); // In place of numbered ones.

// Each adds findings to `profile`.
void explain_failure(Bench *bench, bool is_loaded, Profile *profile); // Of runtime.last_message.
void find_nan(Bench *bench, Profile *profile);
void check_observed(Bench *bench, Profile *profile);

// As for dim_evaluate: the sizes that depend on data, as the run gave them. `profile` owns them.
const int64_t *observed_sizes(Bench *bench, Profile *profile);

// The arrays in --input files, each with the input that it is for.
typedef struct {
    VEC(Arrays) files;
    VEC(Array *) arrays;
    IdVec inputs;
} GivenInputs;

bool given_inputs_open(GivenInputs *given, const Model *model, Words files, Error *error);
void given_inputs_close(GivenInputs *given);
