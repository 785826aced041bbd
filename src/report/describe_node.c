// One node, value or finding, in full.
#include "tables/tables.h"

enum { SHOWN_OPERANDS = 16, SHOWN_ATTRS = 24 };

static const char *value_text(Document *document, ValueId value, Arena *arena)
{
    return document->inference ? inference_describe(document->inference, value, arena)
                               : value_label(document->model, value, arena);
}

static const char *origin_text(const Model *model, ValueId id, Arena *arena)
{
    ValueId source = value_argument(model, id) != NO_ID ? value_source(model, id) : id;
    const Value *value = model_value(model, source);
    if (value->producer != NO_ID)
        return arena_printf(arena, "from %s", node_title(model, value->producer, arena));
    if (value->kind == VALUE_INITIALIZER)
        return arena_printf(arena, "an initializer of %s",
                            human_bytes(weight_bytes(&model->weights.items[value->weight])).text);
    return value->kind == VALUE_UNDEFINED ? "undefined"
           : value->graph == MAIN_GRAPH   ? "a model input"
                                          : "an input of this body";
}

// Exporters name a value after its node, and saying both would double each line.
static const char *operand_text(Document *document, ValueId value, Arena *arena)
{
    NodeId producer = value_producer(document->model, value);
    Str name = model_value(document->model, value)->name,
        maker = producer == NO_ID ? STR("") : model_node(document->model, producer)->name;
    bool is_implied = maker.length && str_ends(name, "_output_0") &&
                      str_equal(str_slice(name, 0, name.length - strlen("_output_0")), maker);
    return is_implied && document->inference
               ? fact_text(document->inference->pool, inference_fact(document->inference, value),
                           arena)
               : value_text(document, value, arena);
}

static void describe_inputs(Document *document, NodeId node, uint32_t indent, Lines *lines)
{
    const Model *model = document->model;
    IdList reads = node_reads(model, node);
    for (uint32_t i = 0; i < LESSER(reads.count, SHOWN_OPERANDS); i++) {
        ValueId value = reads.items[i];
        if (value != NO_ID)
            lines_add(lines, indent, value_producer(model, value), "%s%s, %s",
                      i < node_inputs(model, node).count ? "in   " : "uses ",
                      operand_text(document, value, &lines->arena),
                      origin_text(model, value, &lines->arena));
    }
    if (reads.count > SHOWN_OPERANDS)
        lines_add(lines, indent, NO_ID, "     and %s more",
                  human_count(reads.count - SHOWN_OPERANDS).text)
            ->tone = TONE_FAINT;
}

static const char *place_text(Document *document, NodeId node, Arena *arena)
{
    // Only these two say what class a module has, and the tree of a large model takes time to
    // build.
    bool names_classes =
        document->model->functions.count ||
        node_property(document->model, node, "pkg.torch.onnx.class_hierarchy").length;
    const Modules *modules =
        document->inference && names_classes ? document_modules(document) : NULL;
    Str class_name = modules ? modules->list.items[modules->of_node[node]].class_name : STR("");
    const char *source = node_source_label(document->model, node, arena);
    return class_name.length ? arena_printf(arena, "%s%s%s", source, *source ? " of " : "in a ",
                                            arena_safe(arena, class_name))
                             : source;
}

static void describe_place(Document *document, NodeId node, uint32_t indent, Lines *lines)
{
    GraphId graph = model_node(document->model, node)->graph;
    const char *place = place_text(document, node, &lines->arena);
    if (graph != MAIN_GRAPH)
        lines_add(lines, indent, model_graph(document->model, graph)->owner, "inside %s",
                  graph_path_label(document->model, graph, &lines->arena))
            ->tone = TONE_FAINT;
    if (*place)
        lines_add(lines, indent, NO_ID, "%s", place)->tone = TONE_FAINT;
}

static void describe_attrs(const Model *model, NodeId node, Lines *lines)
{
    Span attrs = model_node(model, node)->attrs;
    Text text = {0};
    attrs.count = LESSER(attrs.count, SHOWN_ATTRS);
    FOR_SPAN (id, attrs) {
        text_printf(&text, "%s%s=", text.length ? "  " : "attr ",
                    arena_safe(&lines->arena, attr_name(model, &model->attrs.items[id])));
        attr_write(model, &model->attrs.items[id], &text);
    }
    if (text.length)
        lines_add(lines, 0, NO_ID, "%s", text_finish(&text, &lines->arena));
}

static void describe_timing(Document *document, NodeId node, Lines *lines)
{
    const Profile *profile = document->profile;
    if (profile->node_fate[node] == NODE_FOLDED)
        lines_add(lines, 0, NO_ID, "time none: the runtime folded or removed it");
    if (profile->node_kernel[node] == NO_ID)
        return;
    const Kernel *kernel = &profile->kernels.items[profile->node_kernel[node]];
    lines_add(lines, 0, NO_ID, "time %s as %s%s%s%s", human_time(kernel->time_us).text,
              arena_safe(&lines->arena, str_of(kernel->op)),
              kernel->sources.count > 1
                  ? arena_printf(&lines->arena, ", fused from %u nodes", kernel->sources.count)
                  : "",
              *kernel->output ? "; it gave " : "",
              arena_safe(&lines->arena, str_of(kernel->output)));
}

static void describe_in_brief(const Finding *finding, Lines *lines)
{
    lines_add(lines, 0, NO_ID, "%s: %s", finding->code, finding->message)->tone =
        severity_tone(finding->severity);
}

static void describe_heading(Document *document, NodeId node, Lines *lines)
{
    const char *title = node_title(document->model, node, &lines->arena);
    lines_add(lines, 0, node, model_node(document->model, node)->name.length ? "%s  #%u" : "%s",
              title, node)
        ->tone = TONE_HEADING;
    describe_place(document, node, 0, lines);
}

void describe_node_briefly(Document *document, NodeId node, Lines *lines)
{
    describe_heading(document, node, lines);
    describe_inputs(document, node, 0, lines);
}

void describe_node(Document *document, NodeId node, Lines *lines)
{
    const Model *model = document->model;
    Arena *arena = &lines->arena;
    const Finding *finding = document_node_finding(document, node);
    describe_heading(document, node, lines);
    if (finding && finding->severity != SEVERITY_NOTE)
        describe_in_brief(finding, lines);
    describe_inputs(document, node, 0, lines);
    IdList outputs = node_outputs(model, node);
    for (uint32_t i = 0; i < LESSER(outputs.count, SHOWN_OPERANDS); i++) {
        if (outputs.items[i] == NO_ID)
            continue;
        IdList readers = value_consumers(model, outputs.items[i]);
        const char *fate =
            readers.count ? arena_printf(arena, "to %s", node_title(model, readers.items[0], arena))
            : model_value(model, outputs.items[i])->is_graph_output ? "an output"
                                                                    : "unused";
        lines_add(lines, 0, readers.count ? readers.items[0] : NO_ID, "out  %s, %s%s",
                  operand_text(document, outputs.items[i], arena), fate,
                  readers.count > 1
                      ? arena_printf(arena, " and %s more", human_count(readers.count - 1).text)
                      : "");
    }
    describe_attrs(model, node, lines);
    if (finding && finding->severity == SEVERITY_NOTE)
        describe_in_brief(finding, lines);
    if (document->profile)
        describe_timing(document, node, lines);
    Dim flops = document->inference ? document_costs(document)->flops[node] : DIM_UNKNOWN;
    if (dim_known(flops) && !dim_is(flops, 0))
        lines_add(lines, 0, NO_ID, "FLOP %s", amount_text(document, flops, human_amount, arena))
            ->tone = TONE_FAINT;
    GraphId callee = node_callee(model, node);
    if (callee != NO_ID)
        lines_add(lines, 0, NO_ID, "calls a function of %s nodes",
                  human_count(model_graph(model, callee)->nodes.count).text)
            ->tone = TONE_FAINT;
}

void describe_value(Document *document, ValueId value, Lines *lines)
{
    lines_add(lines, 0, value_producer(document->model, value), "%s, %s",
              value_text(document, value, &lines->arena),
              origin_text(document->model, value, &lines->arena))
        ->tone = TONE_HEADING;
    describe_readers(document, value_consumers(document->model, value), "Read by", lines);
}

void describe_finding(Document *document, const Finding *finding, Lines *lines)
{
    const Model *model = document->model;
    Arena *arena = &lines->arena;
    NodeId node = finding->node;
    const char *subject = node != NO_ID             ? node_title(model, node, arena)
                          : finding->value != NO_ID ? value_label(model, finding->value, arena)
                                                    : "";
    lines_add(lines, 0, node, "%s[%s]%s%s%s", severity_name(finding->severity), finding->code,
              *subject ? " " : "", subject,
              finding->count > 1
                  ? arena_printf(arena, ", and %s more alike", human_count(finding->count - 1).text)
                  : "")
        ->tone = severity_tone(finding->severity);
    lines_add(lines, 1, NO_ID, "%s", finding->message);
    if (node != NO_ID && finding->severity != SEVERITY_NOTE &&
        finding->nodes.count <= finding->count)
        describe_inputs(document, node, 1, lines);
    if (node != NO_ID)
        describe_place(document, node, 1, lines);
    if (finding->origin != NO_ID && finding->origin != node) {
        const char *source = node_source_label(model, finding->origin, arena);
        lines_add(lines, 1, finding->origin, "origin: %s%s%s",
                  node_title(model, finding->origin, arena), *source ? ", " : "", source)
            ->tone = TONE_FAINT;
    }
}

const char *findings_summary(const Findings *findings, Arena *arena)
{
    Text text = {0};
    for (Severity severity = SEVERITY_ERROR; severity < SEVERITY_COUNT; severity++) {
        uint32_t count = findings_count(findings, severity);
        if (count)
            text_printf(&text, "%s%s %s%s", text.length ? ", " : "", human_count(count).text,
                        severity_name(severity), plural(count));
    }
    return text.length ? text_finish(&text, arena) : "no findings";
}
