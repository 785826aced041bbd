// The timings of a model, as plain data that analyses read like any other column.
#pragma once
#include "onnxtop/finding.h"

typedef enum {
    KERNEL_WORK,
    KERNEL_OVERHEAD,     // A reorder, cast or copy that the runtime put in, charged to its source.
    KERNEL_TRANSFER,     // Inputs going to the device, or outputs coming back.
    KERNEL_UNATTRIBUTED, // Time that no node of the file accounts for.
} KernelKind;

// One CUDA kernel, copy or memset, as launched for a node. Figures are per run.
typedef struct {
    const char *name;
    double time_us, launches, bytes;
    int32_t grid[3], block[3], registers, stream;
} Launch;

// Something that the runtime ran. Figures are per run, and leave out the kernels of its bodies.
typedef struct {
    const char *name, *op, *provider;
    KernelKind kind;
    IdList sources; // The nodes of the file that it stands for.
    double time_us; // On the device if that was measured, else on the host.
    double host_us, calls, copied_bytes;
    double flops, moved_bytes;      // At the sizes that ran; 0 if not known.
    const char *output;             // The type and shape that it was seen to give, or "".
    NodeId output_node;             // The node whose result that is, or NO_ID.
    const char *module, *source_op; // Of the first source, to compare with another model.
    const Launch *launches;
    uint32_t launch_count;
} Kernel;

typedef struct {
    double median, p95, least, most, deviation;
    uint32_t runs;
} Latency;

typedef enum { NODE_UNSEEN, NODE_TIMED, NODE_FUSED, NODE_FOLDED } NodeFate;

typedef struct {
    Arena arena;
    const char *device, *device_reason, *runtime, *runtime_path;
    const char *sizes;  // "batch=1,seq=128"
    const char *inputs; // How each was made.
    Latency latency;    // Of runs with no profiler.
    double traced_us;   // The median of the runs that were traced.
    uint32_t traced_runs;
    double setup_us, peak_bytes;
    bool has_gpu_times;
    double gpu_busy_us, transfer_us, device_bytes, dropped_records;
    VEC(Kernel) kernels;
    Findings findings;
    // Filled by profile_index. A fused kernel's time goes to the node that leads its sources.
    double total_us, unattributed_us;
    double *node_us;
    uint32_t *node_kernel;
    uint8_t *node_fate;
} Profile;

Profile *profile_new(void);
void profile_index(Profile *profile, const Model *model);
double profile_time_with_bodies(const Profile *profile, const Model *model, NodeId node);
void profile_free(Profile *profile); // Accepts NULL.
