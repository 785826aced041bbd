// The measurements. Latency comes from the user's own file with no profiler; the times of kernels
// come from a second, traced session of its numbered copy.
#include "bench.h"
#include "client.h"
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LEAST_RUNS = 3,
    MOST_TIMED_RUNS = 200000,
    MOST_TRACED_RUNS = 200,
    WANTED_EVENTS = 30000,
    EVENT_CAP = 900000,
    REST_US = 300000
};

// A traced node takes 5 us or more, so this much time keeps any loop well under the event cap.
#define MOST_TRACED_US 2e6

typedef struct {
    Bench *bench;
    void *plain;
    Tensors results, copy_results;
    Model *optimized; // NULL if the runtime could not save it.
    uint32_t round;
} Measurer;

static bool run_once(Bench *bench, void *session, Tensors *results, double *time_us)
{
    double start_us = clock_us();
    bool has_run = session_run(&bench->runtime, session, &bench->feeds, results);
    *time_us = clock_us() - start_us;
    tensors_release(&bench->runtime, results);
    return has_run;
}

static void *open_plain(Bench *bench)
{
    SessionSpec spec = bench_spec(bench, optimization_level(bench->options.level));
    // The runtime takes a name that ends in .ort for another format.
    bool has_path = !bench->model->file.is_stream && !str_ends(str_of(bench->model->path), ".ort");
    spec.path = has_path ? bench->model->path : NULL;
    spec.bytes = bench->model->file.bytes;
    file_release(spec.bytes);
    bench_tell(bench, "loading the model");
    double start_us = clock_us();
    void *session = session_open(&bench->runtime, &spec);
    bench->common->setup_us = clock_us() - start_us;
    return session;
}

static bool time_runs(Measurer *measurer, Profile *profile)
{
    Bench *bench = measurer->bench;
    const ProfileOptions *options = &bench->options;
    double time_us;
    for (int64_t run = 0; run < (measurer->round ? 1 : options->warmup); run++) {
        bench_tell(bench, "warming up");
        if (!run_once(bench, measurer->plain, &measurer->results, &time_us))
            return false;
    }
    VEC(double) times = {0};
    bool has_run = true;
    double end_us = clock_us() + options->duration_s * (options->is_live ? 0.4e6 : 1e6);
    while (has_run &&
           (options->runs ? times.count < options->runs
                          : times.count < LEAST_RUNS ||
                                (clock_us() < end_us && times.count < MOST_TIMED_RUNS))) {
        bench_tell(bench, "timing runs");
        has_run = run_once(bench, measurer->plain, &measurer->results, &time_us);
        VEC_PUSH(times, time_us);
    }
    profile->latency = latency_of(times.items, has_run ? times.count : 0);
    free(times.items);
    struct rusage usage;
    if (!measurer->round && !getrusage(RUSAGE_SELF, &usage)) {
        profile->peak_bytes = bench->common->peak_bytes = (double)usage.ru_maxrss * 1024;
        profile->device_bytes = bench->common->device_bytes = cuda_used_bytes(&bench->cuda);
    }
    return has_run;
}

static void *open_traced(Measurer *measurer)
{
    Bench *bench = measurer->bench;
    SessionSpec spec = bench_spec(bench, optimization_level(bench->options.level));
    spec.trace_prefix = arena_printf(&bench->arena, "%s/trace", bench->folder);
    spec.optimized_path =
        measurer->round ? NULL : arena_printf(&bench->arena, "%s/optimized.onnx", bench->folder);
    bench_tell(bench, "preparing to trace");
    WritePlan plan;
    plan_numbered(&plan, bench->model);
    void *session = bench_open_copy(bench, &plan, spec);
    Error ignored;
    if (!spec.optimized_path)
        return session;
    measurer->optimized = session ? model_open(spec.optimized_path, &ignored) : NULL;
    unlink(spec.optimized_path);
    if (session)
        return session;
    spec.optimized_path = NULL; // Saving fails past 2 GB, or on a full disk.
    plan_numbered(&plan, bench->model);
    return bench_open_copy(bench, &plan, spec);
}

// Returns how many of its runs were the warm-up; NO_ID if one failed.
static uint32_t run_traced(Measurer *measurer, void *session)
{
    Bench *bench = measurer->bench;
    uint32_t events = (measurer->optimized ? measurer->optimized : bench->model)->nodes.count + 2,
             warmup = 0;
    uint32_t affordable = GREATER(EVENT_CAP / events, 1),
             wanted = LESSER(GREATER(WANTED_EVENTS / events, LEAST_RUNS), MOST_TRACED_RUNS);
    double time_us = 0, spent_us = 0,
           allowed_us = fmin(bench->options.duration_s * 0.5e6, MOST_TRACED_US);
    for (; warmup < LESSER(bench->options.warmup, affordable / 2) &&
           (spent_us += time_us) < MOST_TRACED_US / 2;
         warmup++) {
        bench_tell(bench, "tracing");
        if (!run_once(bench, session, &measurer->copy_results, &time_us))
            return NO_ID;
    }
    spent_us = 0;
    for (uint32_t run = 0; run < LESSER(wanted, affordable - warmup) &&
                           (!run || spent_us < (run < LEAST_RUNS ? MOST_TRACED_US : allowed_us));
         run++, spent_us += time_us) {
        bench_tell(bench, "tracing");
        if (!run_once(bench, session, &measurer->copy_results, &time_us))
            return NO_ID;
    }
    return warmup;
}

static void name_kernels(Bench *bench, Profile *profile)
{
    const Dim *flops = document_costs(bench->document)->flops;
    const int64_t *sizes = observed_sizes(bench, profile);
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        Kernel *kernel = &profile->kernels.items[i];
        // The helpers of a group, such as the Reshapes around a Gemm, do none of its arithmetic.
        bool computes =
            kernel->kind == KERNEL_WORK &&
            op_family(&(Op){.type = str_of(kernel->op), .function = NO_ID}) != FAMILY_LAYOUT;
        FOR_IDS (node, computes ? kernel->sources : (IdList){0}) {
            int64_t count;
            if (dim_evaluate(bench->document->inference->pool, flops[node], sizes, &count))
                kernel->flops += (double)count * kernel->calls;
            // The trace leaves out weights that the runtime has repacked.
            FOR_IDS (operand, node_inputs(bench->model, node)) {
                ValueId value = value_source(bench->model, operand);
                if (value != NO_ID && model_value(bench->model, value)->weight != NO_ID)
                    kernel->moved_bytes +=
                        weight_bytes(&bench->model->weights
                                          .items[model_value(bench->model, value)->weight]) *
                        kernel->calls;
            }
        }
        kernel->name = with_users_names(bench->model, str_of(kernel->name), &profile->arena);
    }
}

static bool trace_runs(Measurer *measurer, Profile *profile)
{
    Bench *bench = measurer->bench;
    void *session = open_traced(measurer);
    if (session && bench->cuda.device >= 0)
        collector_start();
    uint32_t warmup = session ? run_traced(measurer, session) : NO_ID;
    uint64_t start_ns = 0;
    const char *path =
        warmup != NO_ID ? session_end_trace(&bench->runtime, session, &start_ns) : NULL;
    Activity activity = bench->cuda.device >= 0 ? cuda_collect(&bench->cuda) : (Activity){0};
    session_close(&bench->runtime, session);
    MappedFile file = {.descriptor = -1};
    Trace trace = {0};
    Error why;
    bench_tell(bench, "reading the trace");
    if (!path)
        error_set(&why, "%s",
                  with_users_names(bench->model, text_str(&bench->runtime.last_message),
                                   &profile->arena));
    bool is_read = path && file_map(&file, path, &why) &&
                   trace_read(&trace, file.bytes, warmup, profile, &why);
    if (is_read && measurer->optimized)
        attribute_kernels(bench->model, document_roles(bench->document)->nodes, measurer->optimized,
                          profile);
    else if (is_read)
        attribute_by_name(bench->model, profile);
    if (is_read && bench->cuda.device >= 0)
        gpu_attribute(&trace, start_ns, &activity, profile);
    profile->kernels.count *= is_read;
    if (!is_read)
        findings_add(&profile->findings, SEVERITY_ERROR, "trace-failed", NO_ID, NO_ID,
                     "The model runs, but its nodes could not be timed: %s.", why.message);
    file_unmap(&file);
    if (path)
        unlink(path);
    trace_free(&trace);
    activity_free(&activity);
    return is_read;
}

// True if another round could follow.
static bool measure_round(Measurer *measurer, Profile *profile)
{
    Bench *bench = measurer->bench;
    if (!measurer->plain || !time_runs(measurer, profile)) {
        explain_failure(bench, measurer->plain, profile);
        return false;
    }
    if (!bench->options.is_live) // Two sessions of a large model might not fit in memory.
        session_close(&bench->runtime, measurer->plain);
    if (bench->options.finds_nan)
        find_nan(bench, profile);
    if (!trace_runs(measurer, profile))
        return false;
    name_kernels(bench, profile);
    check_observed(bench, profile);
    gpu_check(bench->model, document_roles(bench->document)->nodes, profile);
    return bench->options.is_live;
}

void bench_measure(Bench *bench)
{
    Measurer measurer = {bench, open_plain(bench), bench_results(bench, false),
                         bench_results(bench, true)};
    const char *pause_path = arena_printf(&bench->arena, "%s/%s", bench->folder, PAUSE_FILE);
    for (bool goes_on = true; goes_on; measurer.round++) {
        Profile *profile = profile_new();
        *profile = *bench->common;
        goes_on = measure_round(&measurer, profile);
        profile_write(bench->replies, bench->document, profile);
        profile_free(profile);
        do {
            bench_tell(bench, goes_on ? "live" : "finishing");
        } while (goes_on && !usleep(REST_US) && !access(pause_path, F_OK));
    }
    model_close(measurer.optimized);
}
