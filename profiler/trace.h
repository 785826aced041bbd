// ONNX Runtime's trace: its events, how they nest, and their totals for each kernel.
#pragma once
#include "onnxtop/profiler.h"

typedef struct {
    uint32_t kernel; // NO_ID for an event that spans a whole run.
    uint32_t thread, order;
    uint32_t parent; // The event that holds it, on its thread; or NO_ID.
    bool is_counted; // It lies in a whole run after the warm-up.
    double start_us, duration_us;
} Event;

typedef struct {
    VEC(Event) events; // By thread, then by start.
    Interner names;    // In step with the profile's kernels.
    VEC(double) runs_us;
} Trace;

// Adds a kernel to `profile`, with no sources yet, for each name in the trace.
bool trace_read(Trace *trace, Str text, uint32_t warmup, Profile *profile, Error *error);
void trace_nest(Trace *trace, const Profile *profile);
void trace_free(Trace *trace);
Latency latency_of(double *times_us, uint32_t count); // Sorts them.

// Give each kernel its sources: through the runtime's optimised graph, in which names are those
// of NAMES_NUMBERED; or, for a trace that was made elsewhere, by name alone.
void attribute_kernels(const Model *model, const uint8_t *roles, const Model *optimized,
                       Profile *profile);
void attribute_by_name(const Model *model, Profile *profile);
uint32_t numbered_id(Str name, const char *prefix, uint32_t count); // The last in it, or NO_ID.
