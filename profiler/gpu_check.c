// Findings about a run on the GPU.
#include "gpu.h"
#include <stdlib.h>

enum { LEAST_LAUNCHES = 20 };

static void check_fallbacks(const Model *model, const uint8_t *roles, Profile *profile)
{
    IdVec nodes = {0};
    double cpu_us = 0, copy_us = 0, copied_bytes = 0;
    uint32_t copies = 0;
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        const Kernel *kernel = &profile->kernels.items[i];
        // The runtime keeps shape arithmetic on the CPU on purpose.
        if (str_starts(str_of(kernel->provider), "CPU") && kernel->kind == KERNEL_WORK &&
            !is_plumbing(roles[kernel->sources.items[0]])) {
            VEC_PUSH(nodes, kernel->sources.items[0]);
            cpu_us += kernel->time_us;
        } else if (str_starts(str_of(kernel->op), "Memcpy")) {
            copies++;
            copy_us += kernel->host_us;
            copied_bytes += kernel->copied_bytes;
        }
    }
    IdList kept = keep_ids(nodes, &profile->arena);
    if (!kept.count)
        return;
    Finding *finding = findings_add(
        &profile->findings, SEVERITY_WARNING, "cpu-fallback", kept.items[0], NO_ID,
        "%u node%s ran on the CPU, for %s a run, starting with this %s. The graph copies %s to and "
        "from the device in %u place%s, where the host waits %s. Use a type or opset that has a "
        "CUDA kernel.",
        kept.count, plural(kept.count), human_time(cpu_us).text,
        arena_safe(&profile->arena, node_op(model, kept.items[0])->type),
        human_bytes(copied_bytes).text, copies, plural(copies), human_time(copy_us).text);
    finding->nodes = kept;
    finding->count = kept.count;
}

void gpu_check(const Model *model, const uint8_t *roles, Profile *profile)
{
    if (!profile->has_gpu_times)
        return;
    check_fallbacks(model, roles, profile);
    double launches = 0;
    for (uint32_t i = 0; i < profile->kernels.count; i++)
        for (uint32_t k = 0; k < profile->kernels.items[i].launch_count; k++)
            launches += profile->kernels.items[i].launches[k].launches;
    if (launches >= LEAST_LAUNCHES && profile->gpu_busy_us < profile->latency.median / 2 &&
        profile->gpu_busy_us / launches < 20)
        findings_add(
            &profile->findings, SEVERITY_WARNING, "launch-bound", NO_ID, NO_ID,
            "The GPU is idle for %.0f%% of a run: its %.0f launches take %s each, less than it "
            "takes to issue them. Use a larger batch, fuse nodes, or turn on CUDA graphs.",
            100 * (1 - profile->gpu_busy_us / profile->latency.median), launches,
            human_time(profile->gpu_busy_us / launches).text);
    if (profile->dropped_records > 0 || !(launches > 0))
        findings_add(&profile->findings, SEVERITY_WARNING, "records-dropped", NO_ID, NO_ID,
                     "CUPTI lost %.0f records and gave %.0f a run, so the GPU times are too low.",
                     profile->dropped_records, launches);
}
