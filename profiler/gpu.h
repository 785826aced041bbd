// What the GPU did, as CUPTI records it, and which node caused it.
#pragma once
#include "trace.h"

// A call of the CUDA runtime or driver. Times are CLOCK_REALTIME, in nanoseconds.
typedef struct {
    uint32_t correlation, thread;
    uint64_t start_ns, end_ns;
} ApiCall;

// A kernel, copy or memset on the device.
typedef struct {
    uint32_t correlation;
    uint64_t start_ns, end_ns;
    Launch launch; // Its name, sizes and stream.
} GpuRecord;

typedef struct {
    VEC(ApiCall) calls;
    VEC(GpuRecord) records;
    uint64_t dropped;
    Interner mangled; // In step with `names`.
    Words names;
    Arena arena;
} Activity;

void activity_free(Activity *activity);

// Gives each kernel of `profile` the device time of what it launched. `trace_start_ns` is the
// moment that the trace counts from. What no node launched gets rows of its own.
void gpu_attribute(const Trace *trace, uint64_t trace_start_ns, Activity *activity,
                   Profile *profile);
void gpu_check(const Model *model, const uint8_t *roles, Profile *profile); // Adds findings.

uint64_t wall_clock_ns(void); // The trace's clock. CUPTI is told to use it too.

// CUPTI has one collector for a process.
bool collector_is_built(void); // It needs the toolkit's headers.
bool collector_open(void *library, Error *error);
void collector_start(void);
Activity collector_stop(void);                                 // The device must have finished.
void collector_decode(const void *record, Activity *activity); // One CUpti_Activity.
