// The model, and its profile, on one screen.
#include "tables/tables.h"
#include <math.h>
#include <stdlib.h>

enum {
    SHOWN_VALUES = 12,
    SHOWN_OPS = 14,
    SHOWN_FINDINGS = 4,
    SHOWN_PROPERTIES = 6,
    SHOWN_COLUMNS = 100
};

const char *producer_label(const Model *model, Arena *arena)
{
    return arena_printf(arena, "%s%s%s", arena_safe(arena, model->producer),
                        model->producer_version.length ? " " : "",
                        arena_safe(arena, model->producer_version));
}

static void describe_file(const Model *model, Lines *lines)
{
    Arena *arena = &lines->arena;
    Text opsets = {0};
    for (uint32_t i = 0; i < LESSER(model->opsets.count, SHOWN_VALUES); i++)
        text_printf(&opsets, "%s%s %lld", i ? ", " : "",
                    model->opsets.items[i].domain.length
                        ? arena_safe(arena, model->opsets.items[i].domain)
                        : "ai.onnx",
                    (long long)model->opsets.items[i].version);
    double bytes, parameters = model_parameters(model, &bytes);
    uint32_t outer = model_graph(model, MAIN_GRAPH)->nodes.count;
    lines_add(lines, 0, NO_ID, "%s", arena_safe(arena, str_of(model->path)))->tone = TONE_HEADING;
    lines_add(lines, 1, NO_ID, "File        %s, IR %lld%s%s",
              human_bytes((double)model->file.bytes.length).text, (long long)model->ir_version,
              model->producer.length ? ", made by " : "", producer_label(model, arena));
    lines_add(lines, 1, NO_ID, "Opsets      %s", text_finish(&opsets, arena));
    lines_add(lines, 1, NO_ID, "Nodes       %s%s", human_count(outer).text,
              model->nodes.count > outer
                  ? arena_printf(arena, ", and %s in subgraphs and function calls",
                                 human_count(model->nodes.count - outer).text)
                  : "");
    lines_add(lines, 1, NO_ID, "Parameters  %s in %s weight%s, %s", human_amount(parameters).text,
              human_count(model->weights.count).text, plural(model->weights.count),
              human_bytes(bytes).text);
}

static void describe_costs(Document *document, Lines *lines)
{
    const Costs *costs = document_costs(document);
    uint32_t uncosted = costs->modules[0].uncosted;
    lines_add(lines, 1, NO_ID, "FLOPs       %s%s",
              amount_text(document, costs->modules[0].flops, human_amount, &lines->arena),
              uncosted ? arena_printf(&lines->arena, ", without %s node%s of unknown cost",
                                      human_count(uncosted).text, plural(uncosted))
                       : "");
    if (costs->peak_node != NO_ID)
        lines_add(lines, 1, costs->peak_node, "Peak live   %s%s, in %s",
                  costs->modules[0].unsized ? "at least " : "",
                  amount_text(document, costs->peak_bytes, human_bytes, &lines->arena),
                  node_title(document->model, costs->peak_node, &lines->arena));
}

static void describe_boundary(Document *document, IdList values, bool are_inputs, Lines *lines)
{
    const Model *model = document->model;
    uint32_t count = 0;
    lines_add(lines, 0, NO_ID, are_inputs ? "Inputs" : "Outputs")->tone = TONE_HEADING;
    FOR_IDS (value, values) {
        IdList readers = value_consumers(model, value);
        if ((are_inputs && model_value(model, value)->kind != VALUE_INPUT) ||
            count++ >= SHOWN_VALUES)
            continue;
        lines_add(lines, 1,
                  !are_inputs     ? value_producer(model, value)
                  : readers.count ? readers.items[0]
                                  : NO_ID,
                  "%s",
                  document->inference
                      ? inference_describe(document->inference, value, &lines->arena)
                      : value_label(model, value, &lines->arena));
    }
    if (count > SHOWN_VALUES)
        lines_add(lines, 1, NO_ID, "and %s more", human_count(count - SHOWN_VALUES).text)->tone =
            TONE_FAINT;
}

static void describe_ops(Document *document, Lines *lines)
{
    IdVec rows = table_all_rows(&ops_table, document);
    table_sort(&ops_table, document, table_find_column(&ops_table, "nodes"), false, &rows, NULL);
    Text text = {0};
    for (uint32_t i = 0; i < LESSER(rows.count, SHOWN_OPS); i++)
        text_printf(&text, "%s%s %s", i ? ", " : "",
                    arena_safe(&lines->arena, document->model->ops.items[rows.items[i]].type),
                    human_count(document_costs(document)->ops[rows.items[i]].nodes).text);
    if (rows.count > SHOWN_OPS)
        text_printf(&text, ", and %u more kinds", rows.count - SHOWN_OPS);
    lines_add(lines, 0, NO_ID, "Ops")->tone = TONE_HEADING;
    lines_add(lines, 1, NO_ID, "%s", text_finish(&text, &lines->arena));
    free(rows.items);
}

static const char *shortened(Str text, Arena *arena)
{
    Text fitted = {0};
    text_add_fitted(&fitted, text, SHOWN_COLUMNS, CUT_END);
    return text_finish(&fitted, arena);
}

static void describe_findings(Document *document, Lines *lines)
{
    const Findings *findings = document_findings(document);
    lines_add(lines, 0, NO_ID, "Findings: %s", findings_summary(findings, &lines->arena))->tone =
        TONE_HEADING;
    for (uint32_t i = 0; i < LESSER(findings->list.count, SHOWN_FINDINGS); i++) {
        const Finding *finding = &findings->list.items[i];
        lines_add(lines, 1, finding->node, "%s: %s", finding->code,
                  shortened(str_of(finding->message), &lines->arena))
            ->tone = severity_tone(finding->severity);
    }
}

void describe_model(Document *document, Lines *lines)
{
    const Model *model = document->model;
    describe_file(model, lines);
    if (document->inference)
        describe_costs(document, lines);
    describe_boundary(document, graph_inputs(model, MAIN_GRAPH), true, lines);
    describe_boundary(document, graph_outputs(model, MAIN_GRAPH), false, lines);
    if (document->inference) {
        describe_findings(document, lines);
        describe_ops(document, lines);
    }
    for (uint32_t i = 0; i < LESSER(model->properties.count, SHOWN_PROPERTIES); i++) {
        if (!i)
            lines_add(lines, 0, NO_ID, "Metadata")->tone = TONE_HEADING;
        lines_add(lines, 1, NO_ID, "%s: %s",
                  shortened(model->properties.items[i].key, &lines->arena),
                  shortened(model->properties.items[i].value, &lines->arena));
    }
}

static void describe_providers(const Profile *profile, Lines *lines)
{
    Interner names = {0};
    double *times = ALLOCATE(double, profile->kernels.count), overhead_us = 0;
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        const Kernel *kernel = &profile->kernels.items[i];
        times[intern(&names, str_of(kernel->provider))] += kernel->time_us;
        overhead_us += kernel->kind == KERNEL_OVERHEAD ? kernel->time_us : 0;
    }
    Text text = {0};
    for (uint32_t i = 0; i < names.keys.count; i++)
        if (names.keys.items[i].length)
            text_printf(&text, ", %s on %s", human_time(times[i]).text,
                        arena_safe(&lines->arena, names.keys.items[i]));
    lines_add(lines, 0, NO_ID,
              "Kernels  %s in %u%s; %.1f%% added by the runtime, %.1f%% unattributed",
              human_time(profile->total_us).text, profile->kernels.count,
              text_finish(&text, &lines->arena), 100 * overhead_us / fmax(profile->total_us, 1e-9),
              100 * profile->unattributed_us / fmax(profile->total_us, 1e-9));
    free(times);
    interner_free(&names);
}

void describe_profile(Document *document, Lines *lines)
{
    const Profile *profile = document->profile;
    const Latency *latency = &profile->latency;
    Arena *arena = &lines->arena;
    lines_add(lines, 0, NO_ID, "%s on %s%s%s", arena_safe(arena, str_of(profile->runtime)),
              arena_safe(arena, str_of(profile->device)), *profile->sizes ? " at " : "",
              arena_safe(arena, str_of(profile->sizes)))
        ->tone = TONE_HEADING;
    if (latency->runs)
        lines_add(lines, 0, NO_ID,
                  "Latency  %s median, %s p95, %s to %s in %s run%s with no profiler",
                  human_time(latency->median).text, human_time(latency->p95).text,
                  human_time(latency->least).text, human_time(latency->most).text,
                  human_count(latency->runs).text, plural(latency->runs));
    if (profile->kernels.count)
        describe_providers(profile, lines);
    if (profile->has_gpu_times)
        lines_add(
            lines, 0, NO_ID,
            "GPU      busy %s, idle %.0f%% of a run; transfers %s; %s of memory; %.0f records "
            "dropped",
            human_time(profile->gpu_busy_us).text,
            100 * fmax(0, 1 - profile->gpu_busy_us /
                                  fmax(latency->runs ? latency->median : profile->traced_us, 1e-9)),
            human_time(profile->transfer_us).text, human_bytes(profile->device_bytes).text,
            profile->dropped_records);
    if (profile->traced_runs && latency->runs)
        lines_add(lines, 0, NO_ID,
                  "Tracing  makes a run %s (%+.0f%%), over %s run%s; a kernel's time includes 1-2 "
                  "\xC2\xB5s of that",
                  human_time(profile->traced_us).text,
                  100 * (profile->traced_us / fmax(latency->median, 1e-9) - 1),
                  human_count(profile->traced_runs).text, plural(profile->traced_runs))
            ->tone = TONE_FAINT;
    if (profile->setup_us > 0)
        lines_add(lines, 0, NO_ID, "Session  made in %s; peak memory %s",
                  human_time(profile->setup_us).text, human_bytes(profile->peak_bytes).text)
            ->tone = TONE_FAINT;
    const char *const notes[][2] = {{"Inputs", profile->inputs},
                                    {"Device", profile->device_reason},
                                    {"Library", profile->runtime_path}};
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        Text text = {0};
        text_add_fitted(&text, str_of(notes[i][1]), 400, CUT_END);
        if (text.length)
            lines_add(lines, 0, NO_ID, "%-8s %s", notes[i][0], text_finish(&text, arena))->tone =
                TONE_FAINT;
    }
}
