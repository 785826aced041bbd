// Joins the device's records to the trace's nodes. A kernel runs long after its launch, so it is
// placed by the call that launched it, never by its own time.
#include "gpu.h"
#include <stdlib.h>

void activity_free(Activity *activity)
{
    free(activity->calls.items);
    free(activity->records.items);
    free(activity->names.items);
    interner_free(&activity->mangled);
    arena_free(&activity->arena);
    *activity = (Activity){0};
}

static int compare_calls(const void *a, const void *b)
{
    return (((const ApiCall *)a)->correlation > ((const ApiCall *)b)->correlation) -
           (((const ApiCall *)a)->correlation < ((const ApiCall *)b)->correlation);
}

static int compare_records(const void *a, const void *b)
{
    return (((const GpuRecord *)a)->start_ns > ((const GpuRecord *)b)->start_ns) -
           (((const GpuRecord *)a)->start_ns < ((const GpuRecord *)b)->start_ns);
}

// The innermost event on the thread that holds the moment; NULL if there is none.
static const Event *event_at(const Trace *trace, uint32_t thread, double time_us)
{
    const Event *events = trace->events.items;
    uint32_t after = 0;
    for (uint32_t end = trace->events.count; after < end;) {
        uint32_t middle = (after + end) / 2;
        if (events[middle].thread < thread ||
            (events[middle].thread == thread && events[middle].start_us <= time_us))
            after = middle + 1;
        else
            end = middle;
    }
    // The trace cuts times down to whole microseconds.
    for (uint32_t at = after - 1; at != NO_ID && events[at].thread == thread;
         at = events[at].parent)
        if (time_us < events[at].start_us + events[at].duration_us + 1)
            return &events[at];
    return NULL;
}

static uint32_t extra_row(Profile *profile, uint32_t *row, KernelKind kind, const char *name)
{
    if (*row == NO_ID) {
        *row = profile->kernels.count;
        VEC_PUSH(profile->kernels,
                 (Kernel){name, "", "CUDAExecutionProvider", kind, .calls = 1, .output = "",
                          .output_node = NO_ID, .module = "", .source_op = ""});
    }
    return *row;
}

static double first_counted_us(const Trace *trace)
{
    double first_us = 1e300;
    for (uint32_t i = 0; i < trace->events.count; i++)
        if (trace->events.items[i].is_counted)
            first_us = LESSER(first_us, trace->events.items[i].start_us);
    return first_us;
}

// The row for each record; NO_ID for those of the warm-up.
static uint32_t *place_records(const Trace *trace, uint64_t trace_start_ns,
                               const Activity *activity, Profile *profile)
{
    uint32_t *rows = ids_unset(activity->records.count), transfers = NO_ID, strays = NO_ID;
    double counted_us = first_counted_us(trace);
    for (uint32_t i = 0; i < activity->records.count; i++) {
        const GpuRecord *record = &activity->records.items[i];
        const ApiCall *call = activity->calls.count
                                  ? bsearch(&(ApiCall){record->correlation}, activity->calls.items,
                                            activity->calls.count, sizeof *call, compare_calls)
                                  : NULL;
        double time_us =
            (double)(int64_t)((call ? call->start_ns + (call->end_ns - call->start_ns) / 2
                                    : record->start_ns) -
                              trace_start_ns) /
            1e3;
        const Event *event = call ? event_at(trace, call->thread, time_us) : NULL;
        if (event ? !event->is_counted : time_us < counted_us)
            continue;
        if (event && event->kernel != NO_ID)
            rows[i] = event->kernel;
        else if (event && record->launch.bytes > 0)
            rows[i] = extra_row(profile, &transfers, KERNEL_TRANSFER, "inputs and outputs");
        else
            rows[i] = extra_row(profile, &strays, KERNEL_UNATTRIBUTED, "unattributed");
    }
    return rows;
}

static void add_launches(Profile *profile, Kernel *kernel, const Activity *activity, IdList records,
                         double share)
{
    VEC(Launch) launches = {0};
    kernel->time_us = 0;
    FOR_IDS (index, records) {
        const GpuRecord *record = &activity->records.items[index];
        uint32_t at = 0;
        while (at < launches.count && strcmp(launches.items[at].name, record->launch.name) != 0)
            at++;
        if (at == launches.count) {
            VEC_PUSH(launches, record->launch);
            launches.items[at].name = arena_string(&profile->arena, str_of(record->launch.name));
            launches.items[at].bytes = 0;
        }
        double time_us = (double)(record->end_ns - record->start_ns) / 1e3 * share;
        launches.items[at].time_us += time_us;
        launches.items[at].launches += share;
        launches.items[at].bytes += record->launch.bytes * share;
        kernel->time_us += time_us;
        kernel->copied_bytes += record->launch.bytes * share;
    }
    kernel->launches = arena_copy(&profile->arena, launches.items, launches.count, sizeof(Launch));
    kernel->launch_count = launches.count;
    free(launches.items);
}

void gpu_attribute(const Trace *trace, uint64_t trace_start_ns, Activity *activity,
                   Profile *profile)
{
    if (activity->calls.count)
        qsort(activity->calls.items, activity->calls.count, sizeof(ApiCall), compare_calls);
    if (activity->records.count)
        qsort(activity->records.items, activity->records.count, sizeof(GpuRecord), compare_records);
    uint32_t *rows = place_records(trace, trace_start_ns, activity, profile);
    double share = 1.0 / GREATER(trace->runs_us.count, 1);
    Groups by_row = groups_make(rows, activity->records.count, profile->kernels.count);
    for (uint32_t row = 0; row < profile->kernels.count; row++) {
        Kernel *kernel = &profile->kernels.items[row];
        if (groups_at(&by_row, row).count ||
            !str_starts(str_of(kernel->provider), "CPU")) // A node on the CPU keeps its own time.
            add_launches(profile, kernel, activity, groups_at(&by_row, row), share);
        profile->transfer_us += kernel->kind == KERNEL_TRANSFER ? kernel->time_us : 0;
    }
    // Streams overlap, so the busy time is that of their union.
    uint64_t covered_ns = 0;
    for (uint32_t i = 0; i < activity->records.count; i++) {
        const GpuRecord *record = &activity->records.items[i];
        if (rows[i] != NO_ID && record->end_ns > covered_ns) {
            profile->gpu_busy_us +=
                (double)(record->end_ns - GREATER(record->start_ns, covered_ns)) / 1e3 * share;
            covered_ns = record->end_ns;
        }
    }
    profile->has_gpu_times = true;
    profile->dropped_records = (double)activity->dropped;
    groups_free(&by_row);
    free(rows);
}
