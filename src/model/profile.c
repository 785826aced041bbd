// Turns a profile's kernels into times for the nodes of the file.
#include "onnxtop/profile.h"
#include <stdlib.h>

Profile *profile_new(void)
{
    Profile *profile = ALLOCATE(Profile, 1);
    profile->device = profile->device_reason = profile->runtime = profile->runtime_path =
        profile->sizes = profile->inputs = "";
    return profile;
}

static void charge_kernel(Profile *profile, uint32_t index)
{
    const Kernel *kernel = &profile->kernels.items[index];
    profile->total_us += kernel->time_us;
    profile->unattributed_us +=
        !kernel->sources.count && kernel->kind != KERNEL_TRANSFER ? kernel->time_us : 0;
    for (uint32_t i = 0; i < kernel->sources.count; i++) {
        NodeId node = kernel->sources.items[i];
        uint32_t *own = &profile->node_kernel[node];
        if (*own == NO_ID ||
            (kernel->kind == KERNEL_WORK && profile->kernels.items[*own].kind != KERNEL_WORK))
            *own = index;
        profile->node_us[node] += i ? 0 : kernel->time_us;
        if (profile->node_fate[node] != NODE_TIMED)
            profile->node_fate[node] = i ? NODE_FUSED : NODE_TIMED;
    }
}

void profile_index(Profile *profile, const Model *model)
{
    profile->total_us = profile->unattributed_us = 0;
    profile->node_us = ARENA_NEW(&profile->arena, double, model->nodes.count);
    profile->node_fate = ARENA_NEW(&profile->arena, uint8_t, model->nodes.count);
    profile->node_kernel = memset(ARENA_NEW(&profile->arena, uint32_t, model->nodes.count), 0xFF,
                                  model->nodes.count * sizeof(uint32_t));
    for (uint32_t kernel = 0; kernel < profile->kernels.count; kernel++)
        charge_kernel(profile, kernel);
    // A node with no kernel was folded away, unless its whole graph did not run.
    bool has_failed = findings_count(&profile->findings, SEVERITY_ERROR);
    for (GraphId graph = model->graphs.count; graph-- && !has_failed;) {
        bool has_run = graph == MAIN_GRAPH && profile->kernels.count;
        FOR_SPAN (node, model_graph(model, graph)->nodes)
            has_run |= profile->node_fate[node] != NODE_UNSEEN;
        FOR_SPAN (node, model_graph(model, graph)->nodes)
            if (has_run && profile->node_fate[node] == NODE_UNSEEN)
                profile->node_fate[node] = NODE_FOLDED;
        if (has_run && graph != MAIN_GRAPH &&
            profile->node_fate[model_graph(model, graph)->owner] == NODE_UNSEEN)
            profile->node_fate[model_graph(model, graph)->owner] = NODE_TIMED;
    }
}

double profile_time_with_bodies(const Profile *profile, const Model *model, NodeId node)
{
    double time_us = profile->node_us[node];
    FOR_SPAN (body, model_node(model, node)->bodies)
        FOR_SPAN (inner, model_graph(model, body)->nodes)
            time_us += profile_time_with_bodies(profile, model, inner);
    return time_us;
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    free(profile->kernels.items);
    findings_free(&profile->findings);
    arena_free(&profile->arena);
    free(profile);
}
