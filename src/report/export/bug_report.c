// A report, a picture and a small model that fails in the same way.
//
// All three come from a document that was never given the contents of the weights, so there is
// nothing to leak.
#include "onnxtop/report.h"
#include "picture.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_MADE_UP_BYTES = 1 << 20, PICTURE_DEPTH = 2, SHOWN_OPERANDS = 3 };

typedef struct {
    Document *document;
    const Finding *finding; // May be NULL.
    NodeId node;            // May be NO_ID.
    const bool *is_withheld;
    Text repro, picture, report;
    bool is_reproduced;
    Arena arena;
} Report;

// A large made-up weight would make the file large, so it becomes an input.
static void withhold_weights(Report *report, WritePlan *plan)
{
    const Model *model = plan->model;
    bool *is_kept = ARENA_NEW(&plan->arena, bool, model->nodes.count);
    plan->is_withheld =
        arena_copy(&plan->arena, report->is_withheld, model->values.count, sizeof(bool));
    plan->is_dropped = ARENA_NEW(&plan->arena, bool, model->nodes.count);
    plan_inline_calls(plan);
    FOR_IDS (node, plan->nodes)
        is_kept[node] = true;
    for (WeightId id = 0; id < model->weights.count; id++) {
        const Weight *weight = &model->weights.items[id];
        bool is_read = false;
        FOR_IDS (reader, value_consumers(model, weight->value))
            is_read |= is_kept[reader];
        NodeId producer = value_producer(model, weight->value);
        if (!is_read || weight_bytes(weight) <= LARGEST_MADE_UP_BYTES ||
            (report->finding && report->finding->value == weight->value &&
             !strcmp(report->finding->code, "bad-tensor")))
            continue;
        VEC_PUSH(plan->inputs, (Port){weight->value,
                                      declared_from_fact(report->document->inference,
                                                         inference_fact(report->document->inference,
                                                                        weight->value),
                                                         &plan->arena)});
        if (producer != NO_ID)
            plan->is_dropped[producer] = true;
    }
}

static bool has_same_finding(Report *report)
{
    Error error;
    MappedFile file;
    int memory = memfd_create("onnxtop-repro", MFD_CLOEXEC);
    bool is_mapped =
        write(memory, report->repro.data, report->repro.length) > 0 &&
        file_map(&file, arena_printf(&report->arena, "/proc/self/fd/%d", memory), &error);
    close(memory);
    Model *model = is_mapped ? model_open_mapped(file, "repro.onnx", &error) : NULL;
    Document *document = model ? document_new(model, &(Bindings){0}, NULL, &error) : NULL;
    bool is_same = false;
    for (uint32_t i = 0; document && i < document_findings(document)->list.count; i++) {
        const Finding *finding = &document_findings(document)->list.items[i];
        is_same |= !strcmp(finding->code, report->finding->code) &&
                   finding->severity <= report->finding->severity;
    }
    document_free(document);
    model_close(model);
    return is_same;
}

static bool write_repro(Report *report, IdList nodes, Error *error)
{
    const Model *model = report->document->model;
    const Finding *finding = report->finding;
    WritePlan plan;
    plan_cut(&plan, report->document, nodes, false);
    bool has_port = false;
    for (uint32_t i = 0; i < plan.outputs.count && finding; i++)
        has_port |= plan.outputs.items[i].value == finding->value;
    if (finding && finding->value != NO_ID && model_value(model, finding->value)->is_graph_output &&
        !has_port &&
        (finding->node == NO_ID || value_producer(model, finding->value) == finding->node))
        VEC_PUSH(plan.outputs, (Port){finding->value});
    if (report->is_withheld)
        withhold_weights(report, &plan);
    free(report->repro.data);
    report->repro = (Text){0};
    FILE *stream = open_memstream(&report->repro.data, &report->repro.length);
    bool is_written = model_write(&plan, stream, error);
    fclose(stream);
    plan_free(&plan);
    report->is_reproduced = is_written && finding && has_same_finding(report);
    return is_written;
}

// The least that shows the fault: the node, then more of what leads to it, then all.
static bool make_repro(Report *report, Error *error)
{
    Document *document = report->document;
    const Model *model = document->model;
    const Finding *finding = report->finding;
    NodeId outermost = report->node;
    while (outermost != NO_ID && model_node(model, outermost)->graph != MAIN_GRAPH)
        outermost = model_graph(model, model_node(model, outermost)->graph)->owner;
    bool is_written = true;
    for (int attempt = 0;
         attempt < 4 && is_written && !report->is_reproduced && (finding || attempt < 2);
         attempt++) {
        Selection selection = {0};
        SelectionRequest request = {.to = attempt == 2 && outermost != NO_ID
                                              ? arena_printf(&report->arena, "#%u", outermost)
                                              : NULL};
        if (attempt >= 2)
            select_nodes(document, &request, &selection, error);
        else if (report->node != NO_ID && (attempt || !finding))
            select_around(document, report->node, PICTURE_DEPTH, &selection);
        else if (report->node != NO_ID)
            VEC_PUSH(selection.nodes, report->node);
        if (attempt < 2 && finding && finding->origin != NO_ID &&
            !strcmp(finding->code, "duplicate-name") && !attempt)
            VEC_PUSH(selection.nodes, finding->origin);
        is_written = write_repro(report, ids_of(selection.nodes), error);
        free(selection.nodes.items);
    }
    return is_written;
}

// In a fence that is longer than any run of backticks in it, so that names stay text.
static void add_block(Report *report, const char *heading, Lines *lines)
{
    size_t fence = 3;
    for (uint32_t i = 0; i < lines->list.count; i++)
        for (const char *at = lines->list.items[i].text; (at = strchr(at, '`'));
             at += strspn(at, "`"))
            fence = GREATER(fence, strspn(at, "`") + 1);
    text_printf(&report->report, "## %s\n\n", heading);
    text_add_repeated(&report->report, '`', fence);
    text_add(&report->report, "text\n");
    for (uint32_t i = 0; i < lines->list.count; i++)
        for (Str rest = str_of(lines->list.items[i].text), all = rest; rest.length;) {
            text_add_repeated(&report->report, ' ',
                              2 * (size_t)lines->list.items[i].indent +
                                  (rest.data == all.data ? 0 : 2));
            text_add_str(&report->report, str_wrap(&rest, 100));
            text_add(&report->report, "\n");
        }
    text_add_repeated(&report->report, '`', fence);
    text_add(&report->report, "\n\n");
    lines_free(lines);
}

static void describe_setting(Document *document, Lines *lines)
{
    const Model *model = document->model;
    lines_add(lines, 0, NO_ID,
              "Exported by %s; IR %lld; %s nodes; checked by onnxtop " ONNXTOP_VERSION,
              model->producer.length ? producer_label(model, &lines->arena) : "an unnamed tool",
              (long long)model->ir_version, human_count(model->nodes.count).text);
    for (uint32_t i = 0; i < model->opsets.count; i++)
        lines_add(lines, 0, NO_ID, "Opset %lld of %s", (long long)model->opsets.items[i].version,
                  model->opsets.items[i].domain.length
                      ? arena_safe(&lines->arena, model->opsets.items[i].domain)
                      : "ai.onnx");
    uint32_t shown = 0;
    FOR_IDS (value, graph_inputs(model, MAIN_GRAPH))
        if (model_value(model, value)->kind == VALUE_INPUT && shown++ < 20)
            lines_add(lines, 0, NO_ID, "Input %s",
                      inference_describe(document->inference, value, &lines->arena));
}

static void write_report(Report *report)
{
    Document *document = report->document;
    Lines lines = {0};
    text_printf(&report->report, "# ONNX model report%s%s\n\n", report->finding ? ": " : "",
                report->finding ? report->finding->code : "");
    if (report->finding)
        describe_finding(document, report->finding, &lines);
    else
        describe_node_briefly(document, report->node, &lines);
    add_block(report, report->finding ? "What is wrong" : "The node", &lines);
    text_add(&report->report,
             report->picture.length ? "![The graph around it](graph.svg)\n\n" : "");
    describe_setting(document, &lines);
    add_block(report, "The model", &lines);
    for (uint32_t i = 0; report->node != NO_ID && i < SHOWN_OPERANDS; i++)
        if (node_input(document->model, report->node, i) != NO_ID)
            why_value(document->inference, node_input(document->model, report->node, i), &lines);
    if (lines.list.count)
        add_block(report, "Where its operands' types and shapes come from", &lines);
    text_printf(&report->report,
                "## To reproduce\n\n`repro.onnx` is a part of the model, %s. %s\n\n```sh\nonnxtop "
                "check repro.onnx     # without running it\n"
                "onnxtop profile repro.onnx   # in ONNX Runtime, with generated inputs\n```\n",
                report->is_withheld ? "with made-up weights" : "with its real weights",
                report->is_reproduced ? "It has the same finding."
                : report->finding
                    ? "The finding does not show in it: it needs the whole model, or its weights."
                    : "It holds the node and its neighbours.");
}

static void choose_subject(Report *report, NodeId node)
{
    const Findings *findings = document_findings(report->document);
    report->finding = node != NO_ID ? document_node_finding(report->document, node) : NULL;
    // Absent weights are no fault to report while there is another.
    for (uint32_t i = findings->list.count; node == NO_ID && i--;)
        if (!report->finding || strcmp(findings->list.items[i].code, "missing-data") != 0)
            report->finding = &findings->list.items[i];
    report->node = node != NO_ID || !report->finding ? node
                   : report->finding->node != NO_ID || !report->finding->nodes.count
                       ? report->finding->node
                       : report->finding->nodes.items[0];
}

static bool draw(Report *report, Progress *progress, Lines *log, Error *error)
{
    Selection selection;
    if (report->node != NO_ID)
        select_around(report->document, report->node, PICTURE_DEPTH, &selection);
    else
        select_nodes(report->document, &(SelectionRequest){0}, &selection, error);
    Error why;
    if (!render_picture(report->document, &selection, false, "svg", progress, &report->picture,
                        &why)) {
        lines_add(log, 0, NO_ID, "There is no graph.svg: %s.", why.message)->tone = TONE_WARNING;
        text_clear(&report->picture);
    }
    free(selection.nodes.items);
    return progress_advance(progress, 0) || error_set(error, "cancelled");
}

// All three are written out before any gets its name.
static bool save_all(Report *report, const char *folder, Error *error)
{
    const struct {
        const char *name;
        const Text *text;
    } files[] = {{"repro.onnx", &report->repro},
                 {"graph.svg", &report->picture},
                 {"report.md", &report->report}};
    OutputFile outputs[COUNT_OF(files)] = {{0}};
    bool is_new = !mkdir(folder, 0777),
         is_saved = is_new || errno == EEXIST ||
                    error_set(error, "cannot make the folder %s: %s", folder, strerror(errno));
    for (size_t i = 0; i < COUNT_OF(files) && is_saved; i++) {
        const char *path = arena_printf(&report->arena, "%s/%s", folder, files[i].name);
        if (!files[i].text->length)
            continue;
        is_saved = model_guard_output(report->document->model, path, error) &&
                   output_open(&outputs[i], path, error);
        if (is_saved &&
            (!fwrite(files[i].text->data, files[i].text->length, 1, outputs[i].stream) ||
             fflush(outputs[i].stream)))
            is_saved = output_commit(&outputs[i], error);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        is_saved = is_saved && (!outputs[i].stream || output_commit(&outputs[i], error));
        output_discard(&outputs[i]);
    }
    if (!is_saved && is_new)
        rmdir(folder);
    return is_saved;
}

bool export_bug_report(Document *document, NodeId node, const ExportOptions *options,
                       const char *folder, Progress *progress, Lines *log, Error *error)
{
    bool *is_withheld = options->keeps_weights ? NULL : find_withheld(document);
    Bindings private = document->bindings;
    private.is_withheld = is_withheld;
    Report report = {document_new(document->model, &private, progress, error),
                     .is_withheld = is_withheld};
    if (report.document) {
        document_set_profile(report.document, document->profile);
        choose_subject(&report, node);
    }
    bool is_saved =
        report.document &&
        (report.finding || report.node != NO_ID ||
         error_set(error, "the model has no finding to report; name a node with --around")) &&
        make_repro(&report, error) && draw(&report, progress, log, error);
    if (is_saved) {
        write_report(&report);
        is_saved = save_all(&report, folder, error);
    }
    if (is_saved)
        lines_add(log, 0, NO_ID, "Wrote report.md, %srepro.onnx (%s, %s) in %s",
                  report.picture.length ? "graph.svg and " : "",
                  human_bytes((double)report.repro.length).text,
                  is_withheld ? "no real weights" : "real weights",
                  arena_safe(&log->arena, str_of(folder)));
    void *blocks[] = {report.repro.data, report.picture.data, report.report.data, is_withheld};
    document_free(report.document);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    arena_free(&report.arena);
    return is_saved;
}
