// All that a run on the GPU needs: the driver, a device, the provider's libraries and CUPTI.
#pragma once
#include "gpu.h"
#include "runtime.h"

typedef struct {
    int device; // -1 if it is not in use.
    char name[128];
    void *driver, *context;
    size_t free_bytes; // Before the model was loaded.
} Cuda;

// `error` names every missing piece, with its fix. `log`, which may be NULL, gets each that is
// found.
bool cuda_open(Cuda *cuda, Runtime *runtime, const ProfileOptions *options, int device, Lines *log,
               Error *error);
double cuda_used_bytes(const Cuda *cuda);
Activity cuda_collect(const Cuda *cuda); // Waits for the device, then stops the collector.
