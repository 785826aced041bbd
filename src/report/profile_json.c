// A profile as JSON: for scripts, for Perfetto, and beside another profile.
#include "onnxtop/report.h"
#include <math.h>
#include <stdlib.h>

enum { SHOWN_CHANGES = 12, COMPARED_DEPTH = 3, HOST_TRACK = 1, GPU_TRACK = 2 };

static json_t *json_of_launches(const Kernel *kernel)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < kernel->launch_count; i++) {
        const Launch *launch = &kernel->launches[i];
        json_array_append_new(
            list,
            json_pack("{s:o, s:o, s:o, s:o, s:[iii], s:[iii], s:i, s:i}", "name",
                      json_of_str(str_of(launch->name)), "time_us", json_of_number(launch->time_us),
                      "launches", json_of_number(launch->launches), "bytes",
                      json_of_number(launch->bytes), "grid", launch->grid[0], launch->grid[1],
                      launch->grid[2], "block", launch->block[0], launch->block[1],
                      launch->block[2], "registers", launch->registers, "stream", launch->stream));
    }
    return list;
}

static json_t *json_of_all(const Table *table, Document *document)
{
    IdVec rows = table_all_rows(table, document);
    json_t *list = table == &findings_table ? json_of_findings(document, ids_of(rows))
                                            : json_of_rows(table, document, ids_of(rows));
    free(rows.items);
    return list;
}

json_t *json_of_profile(Document *document, IdList kernels)
{
    const Profile *profile = document->profile;
    const Latency *latency = &profile->latency;
    json_t *nodes = json_of_rows(&kernels_table, document, kernels), *folded = json_array(),
           *providers = json_object();
    for (uint32_t i = 0; i < kernels.count && profile->has_gpu_times; i++)
        json_object_set_new(json_array_get(nodes, i), "launches",
                            json_of_launches(&profile->kernels.items[kernels.items[i]]));
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        const Kernel *kernel = &profile->kernels.items[i];
        json_object_set_new(
            providers, kernel->provider,
            json_of_number(json_number_value(json_object_get(providers, kernel->provider)) +
                           kernel->time_us));
    }
    for (NodeId node = 0; node < document->model->nodes.count; node++)
        if (profile->node_fate[node] == NODE_FOLDED)
            json_array_append_new(folded, json_integer(node));
    double unknown = latency->runs ? 0 : NAN;
    json_t *gpu =
        !profile->has_gpu_times
            ? json_null()
            : json_pack(
                  "{s:o, s:o, s:o, s:o, s:o}", "busy_us", json_of_number(profile->gpu_busy_us),
                  "idle_share",
                  json_of_number(fmax(0, 1 - profile->gpu_busy_us / latency->median) + unknown),
                  "transfer_us", json_of_number(profile->transfer_us), "device_bytes",
                  json_of_number(profile->device_bytes), "dropped_records",
                  json_of_number(profile->dropped_records));
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:{s:o, s:o, s:o, s:o, s:o, s:I}, s:o, s:o, s:o, s:o, s:o, s:o, "
        "s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
        "device", json_of_str(str_of(profile->device)), "device_reason",
        json_of_str(str_of(profile->device_reason)), "runtime",
        json_of_str(str_of(profile->runtime)), "sizes", json_of_str(str_of(profile->sizes)),
        "inputs", json_of_str(str_of(profile->inputs)), "latency_us", "median",
        json_of_number(latency->median + unknown), "p95", json_of_number(latency->p95 + unknown),
        "min", json_of_number(latency->least + unknown), "max",
        json_of_number(latency->most + unknown), "std",
        json_of_number(latency->deviation + unknown), "runs", (json_int_t)latency->runs,
        "traced_us", json_of_number(profile->traced_us), "traced_runs",
        json_integer(profile->traced_runs), "kernel_us", json_of_number(profile->total_us),
        "unattributed_us", json_of_number(profile->unattributed_us), "setup_us",
        json_of_number(profile->setup_us), "peak_bytes", json_of_number(profile->peak_bytes), "gpu",
        gpu, "nodes", nodes, "folded", folded, "providers", providers, "modules",
        json_of_all(&modules_table, document), "ops", json_of_all(&ops_table, document), "findings",
        json_of_all(&findings_table, document));
}

static void add_slice(json_t *events, int track, Str name, double start_us, double duration_us,
                      json_t *details)
{
    json_array_append_new(events, json_pack("{s:s, s:i, s:i, s:o, s:f, s:f, s:o}", "ph", "X", "pid",
                                            1, "tid", track, "name", json_of_str(name), "ts",
                                            start_us, "dur", duration_us, "args", details));
}

json_t *json_of_timeline(Document *document)
{
    const Profile *profile = document->profile;
    json_t *events = json_array();
    for (int track = HOST_TRACK; track <= (profile->has_gpu_times ? GPU_TRACK : HOST_TRACK);
         track++)
        json_array_append_new(
            events,
            json_pack("{s:s, s:i, s:i, s:s, s:{s:s}}", "ph", "M", "pid", 1, "tid", track, "name",
                      "thread_name", "args", "name",
                      track == HOST_TRACK ? "Host, an average run" : "GPU, an average run"));
    double host_us = 0, gpu_us = 0;
    Arena arena = {0};
    for (uint32_t row = 0; row < profile->kernels.count; row++) {
        const Kernel *kernel = &profile->kernels.items[row];
        const char *name = kernel->sources.count
                               ? node_title(document->model, kernel->sources.items[0], &arena)
                               : kernel->name;
        // Rounded, so that a slice never seems to overlap the next.
        double duration_us = round(kernel->host_us * 8) / 8;
        add_slice(events, HOST_TRACK, str_of(name), host_us, duration_us,
                  json_of_row(&kernels_table, document, row));
        gpu_us = fmax(gpu_us, host_us);
        for (uint32_t i = 0; i < kernel->launch_count;
             gpu_us += round(kernel->launches[i++].time_us * 8) / 8)
            add_slice(events, GPU_TRACK, str_of(kernel->launches[i].name), gpu_us,
                      round(kernel->launches[i].time_us * 8) / 8,
                      json_pack("{s:o}", "node", json_of_str(str_of(name))));
        host_us += duration_us;
    }
    arena_free(&arena);
    return json_pack("{s:o, s:s}", "traceEvents", events, "displayTimeUnit", "ms");
}

typedef struct {
    Str name;
    double times_us[2]; // The baseline's, then this profile's.
} Shift;

static int compare_shifts(const void *a, const void *b)
{
    double first = fabs(((const Shift *)a)->times_us[1] - ((const Shift *)a)->times_us[0]),
           second = fabs(((const Shift *)b)->times_us[1] - ((const Shift *)b)->times_us[0]);
    return (first < second) - (first > second);
}

static Str group_of(Document *document, const Kernel *kernel, bool by_op)
{
    NodeId lead = kernel->sources.count ? kernel->sources.items[0] : NO_ID;
    if (by_op)
        return lead != NO_ID ? node_op(document->model, lead)->type
                             : str_of(*kernel->source_op ? kernel->source_op : "(none)");
    Str path = str_of(lead != NO_ID ? document_modules(document)
                                          ->list.items[document_modules(document)->of_node[lead]]
                                          .path
                                    : kernel->module),
        rest = path;
    for (int level = 0; level < COMPARED_DEPTH; level++)
        str_split(&rest, '.');
    return !path.length  ? STR("(model)")
           : rest.length ? str_slice(path, 0, path.length - rest.length - 1)
                         : path;
}

static void add_shift(Lines *lines, Shift change)
{
    double before = change.times_us[0], after = change.times_us[1];
    Text text = {0};
    for (int side = 0; side < 2; side++) { // Padded by columns, since the micro sign has two bytes.
        text_add_repeated(
            &text, ' ',
            10 - LESSER(str_columns(str_of(human_time(change.times_us[side]).text)), 10));
        text_add(&text, human_time(change.times_us[side]).text);
    }
    text_printf(&text, before > 0 ? " %+7.1f%%" : "      new",
                100 * (after - before) / fmax(before, 1e-9));
    lines_add(lines, 0, NO_ID, "%s  %s", text_finish(&text, &lines->arena),
              arena_safe(&lines->arena, change.name));
}

static json_t *compare_by(Document *document, const Profile *baseline, bool by_op, Lines *lines)
{
    Interner names = {0};
    Shift *changes =
        ALLOCATE(Shift, (size_t)baseline->kernels.count + document->profile->kernels.count);
    for (int side = 0; side < 2; side++) {
        const Profile *profile = side ? document->profile : baseline;
        for (uint32_t i = 0; i < profile->kernels.count; i++) {
            Str name = group_of(document, &profile->kernels.items[i], by_op);
            Shift *change = &changes[intern(&names, name)];
            change->name = name;
            change->times_us[side] += profile->kernels.items[i].time_us;
        }
    }
    qsort(changes, names.keys.count, sizeof *changes, compare_shifts);
    json_t *list = json_array();
    lines_add(lines, 0, NO_ID, "  BASELINE       NOW   CHANGE  %s", by_op ? "OP" : "MODULE")->tone =
        TONE_HEADING;
    for (uint32_t i = 0; i < names.keys.count; i++) {
        json_array_append_new(list,
                              json_pack("{s:o, s:o, s:o}", "name", json_of_str(changes[i].name),
                                        "baseline_us", json_of_number(changes[i].times_us[0]),
                                        "time_us", json_of_number(changes[i].times_us[1])));
        if (i < SHOWN_CHANGES)
            add_shift(lines, changes[i]);
    }
    free(changes);
    interner_free(&names);
    return list;
}

json_t *compare_profiles(Document *document, const Profile *baseline, Lines *lines)
{
    const Profile *profile = document->profile;
    Arena *arena = &lines->arena;
    lines_add(lines, 0, NO_ID, "Against %s on %s %s", arena_safe(arena, str_of(baseline->runtime)),
              arena_safe(arena, str_of(baseline->device)),
              arena_safe(arena, str_of(baseline->sizes)))
        ->tone = TONE_HEADING;
    if (baseline->latency.runs && profile->latency.runs)
        add_shift(lines,
                  (Shift){STR("latency"), {baseline->latency.median, profile->latency.median}});
    json_t *modules = compare_by(document, baseline, false, lines);
    return json_pack("{s:o, s:o, s:o}", "latency_us",
                     json_of_number(baseline->latency.runs ? baseline->latency.median : NAN),
                     "modules", modules, "ops", compare_by(document, baseline, true, lines));
}
