// Writes a picture as DOT. Ids are made up, and a model's text goes only into escaped labels.
#include "picture.h"
#include <math.h>
#include <stdlib.h>

enum {
    LINE_COLUMNS = 46,
    SHOWN_CONSTANTS = 4,
    SHOWN_OUTPUTS = 3,
    CLUSTER_LEVELS = 3,
    MOST_STUBS = 40,
    EDGES_PER_BOX = 6,
    LONG_EDGE_BOXES = 60
};

typedef struct {
    Document *document;
    const Model *model;
    const Selection *selection;
    Units units;
    Text *dot;
    Arena arena;
    Interner edges, stubs;
    uint32_t left_out;
} Drawing;

// For an HTML-like label, where Graphviz still expands escapes such as \N.
static void add_escaped(Text *dot, Str safe)
{
    for (size_t at = 0; at < safe.length; at++) {
        char c = safe.data[at];
        const char *escape = c == '&'    ? "&amp;"
                             : c == '<'  ? "&lt;"
                             : c == '>'  ? "&gt;"
                             : c == '"'  ? "&quot;"
                             : c == '\\' ? "\\\\"
                             : c == ']'  ? "&#93;"
                                         : NULL;
        text_add_str(dot, escape ? str_of(escape) : (Str){safe.data + at, 1});
    }
}

static void add_fitted(Text *dot, Str untrusted, size_t columns, Cut cut)
{
    Text fitted = {0};
    text_add_fitted(&fitted, untrusted, columns, cut);
    add_escaped(dot, fitted.length ? text_str(&fitted)
                                   : STR(" ")); // An empty element is a syntax error.
    free(fitted.data);
}

// Sizes of 9 and 12 points are whole pixels, at which Graphviz measures text as browsers draw it.
static void add_row(Drawing *drawing, const char *colour, int points, Str text, Cut cut)
{
    text_printf(drawing->dot, "<TR><TD><FONT COLOR=\"%s\" POINT-SIZE=\"%d\">  ", colour, points);
    add_fitted(drawing->dot, text, LINE_COLUMNS, cut);
    text_add(drawing->dot, "  </FONT></TD></TR>");
}

static const char *fact_label(Drawing *drawing, ValueId value)
{
    const Inference *inference = drawing->document->inference;
    return fact_text(inference->pool, inference_fact(inference, value), &drawing->arena);
}

static void add_result(Drawing *drawing, ValueId value)
{
    for (Str rest = str_of(value == NO_ID ? "" : fact_label(drawing, value)); rest.length;) {
        size_t end = rest.length > LINE_COLUMNS ? LINE_COLUMNS : rest.length, comma = end;
        while (end < rest.length && comma && rest.data[comma - 1] != ',')
            comma--;
        end = comma && rest.length < (size_t)3 * LINE_COLUMNS ? comma : rest.length;
        add_row(drawing, "#000000", 12, str_slice(rest, 0, end), CUT_MIDDLE);
        rest = str_slice(rest, end, rest.length);
    }
}

static void add_settings(Drawing *drawing, NodeId node)
{
    const Model *model = drawing->model;
    Text attrs = {0};
    FOR_SPAN (id, model_node(model, node)->attrs) {
        const Attr *attr = &model->attrs.items[id];
        if (!word_in(attr_name(model, attr),
                     "kernel_shape strides pads axis axes perm to mode equation hidden_size "
                     "direction num_heads blocksize transA transB") &&
            !(str_is(attr_name(model, attr), "group") && attr->integer != 1))
            continue;
        text_printf(&attrs, "%s=", arena_safe(&drawing->arena, attr_name(model, attr)));
        if (str_is(attr_name(model, attr), "to") && attr->kind == ATTR_INT)
            text_add(&attrs, elem_info(elem_from_number(attr->integer))->name);
        else
            attr_write(model, attr, &attrs);
        text_add(&attrs, " ");
    }
    for (Str rest = str_trim(text_str(&attrs)); rest.length;)
        add_row(drawing, "#444444", 9, str_wrap(&rest, LINE_COLUMNS), CUT_END);
    free(attrs.data);
}

static NodeId drawn_producer(const Drawing *drawing, ValueId *value)
{
    while (*value != NO_ID && value_argument(drawing->model, *value) != NO_ID)
        *value = value_argument(drawing->model, *value);
    NodeId producer = value_producer(drawing->model, *value);
    return producer != NO_ID && drawing->units.of_node[producer] != NO_ID ? producer : NO_ID;
}

// Constants, and sizes whose arithmetic is not drawn, are written inside the box that reads them.
static bool is_inline(const Drawing *drawing, ValueId value)
{
    return drawn_producer(drawing, &value) == NO_ID && value != NO_ID &&
           !(document_roles(drawing->document)->values[value] & FROM_DATA);
}

static void add_constants(Drawing *drawing, NodeId node)
{
    IdList inputs = node_inputs(drawing->model, node);
    for (uint32_t i = 0, shown = 0; i < inputs.count && shown < SHOWN_CONSTANTS; i++) {
        if (!is_inline(drawing, inputs.items[i]))
            continue;
        const char *name = infer_input_name(drawing->model, node, i),
                   *label = fact_label(drawing, inputs.items[i]), *contents = strstr(label, " = ");
        add_row(drawing, "#444444", 9,
                str_of(arena_printf(&drawing->arena, "%s%s%s", name ? name : "in",
                                    contents ? "" : " ", contents ? contents : label)),
                CUT_END);
        shown++;
    }
}

static void add_fault(Drawing *drawing, NodeId node)
{
    const Findings *findings = document_findings(drawing->document);
    const Finding *finding = document_node_finding(drawing->document, node);
    for (uint32_t i = 0;
         i < findings->list.count && !(finding && finding->severity != SEVERITY_NOTE);
         i++) // It may lie in a body.
        for (NodeId at = findings->list.items[i].node;
             at != NO_ID && !findings->list.items[i].severity;
             at = model_graph(drawing->model, model_node(drawing->model, at)->graph)->owner)
            finding = at == node ? &findings->list.items[i] : finding;
    Str rest =
        finding ? str_of(arena_printf(&drawing->arena, "%s: %s", finding->code, finding->message))
                : STR("");
    for (int line = 0; rest.length && line < 10; line++)
        add_row(drawing, finding->severity == SEVERITY_ERROR ? "#b00020" : "#8a5a00", 9,
                str_wrap(&rest, LINE_COLUMNS), CUT_END);
}

static void add_box(Drawing *drawing, uint32_t id)
{
    static const char *const colours[FAMILY_COUNT] = {"#555555", "#2f5597", "#94620a", "#2f6b4f",
                                                      "#2b6f77", "#6b5540", "#6a3d9a", "#777777"};
    const Model *model = drawing->model;
    const Unit *unit = &drawing->units.list.items[id];
    const Profile *profile = drawing->document->profile;
    bool is_group = unit->title && unit->count > 1, has_failed = unit->failed != NO_ID,
         is_focus = unit->first == drawing->selection->focus;
    const Finding *finding =
        is_group ? NULL : document_node_finding(drawing->document, unit->first);
    double share = profile && profile->total_us > 0 ? unit->time_us / profile->total_us : 0;
    int cool = 255 - (int)(150 * sqrt(fmin(share, 1)));
    text_printf(drawing->dot,
                "u%u [label=<<TABLE BORDER=\"%d\" COLOR=\"%s\" BGCOLOR=\"#ff%02x%02x\" "
                "CELLBORDER=\"0\" CELLSPACING=\"0\" CELLPADDING=\"2\">",
                id, has_failed || is_focus ? 3 : 1,
                has_failed ? "#d00020"
                : is_focus ? "#000000"
                           : "#999999",
                has_failed ? 0xEC : (255 + cool) / 2, has_failed ? 0xEC : cool);
    text_printf(
        drawing->dot,
        "<TR><TD BGCOLOR=\"%s\" CELLPADDING=\"3\"><FONT COLOR=\"#ffffff\" POINT-SIZE=\"12\"><B>",
        has_failed ? "#d00020"
        : is_group ? "#37474f"
                   : colours[op_family(node_op(model, unit->first))]);
    add_fitted(drawing->dot, is_group ? str_of(unit->title) : node_op(model, unit->first)->type,
               LINE_COLUMNS - 10, CUT_MIDDLE);
    text_add(drawing->dot, "</B></FONT></TD></TR>");
    if (is_group) {
        add_row(drawing, "#444444", 9,
                str_of(arena_printf(&drawing->arena, "%s nodes, %s parameters",
                                    human_count(unit->count).text,
                                    human_amount(unit->parameters).text)),
                CUT_END);
        add_row(drawing, "#444444", 9,
                str_of(arena_printf(&drawing->arena, "%s .. %s",
                                    arena_safe(&drawing->arena, node_op(model, unit->first)->type),
                                    arena_safe(&drawing->arena, node_op(model, unit->last)->type))),
                CUT_END);
    } else {
        add_row(drawing, "#666666", 9, str_of(node_label(model, unit->first, &drawing->arena)),
                CUT_START);
        add_settings(drawing, unit->first);
        add_constants(drawing, unit->first);
    }
    for (uint32_t i = 0; i < SHOWN_OUTPUTS && (is_group || !has_failed); i++)
        add_result(drawing, node_output(model, unit->last, i));
    if (unit->time_us > 0)
        add_row(drawing, "#7a2e00", 12,
                str_of(arena_printf(&drawing->arena, "%s, %.1f%%", human_time(unit->time_us).text,
                                    100 * share)),
                CUT_END);
    if (has_failed || (finding && finding->severity == SEVERITY_WARNING))
        add_fault(drawing, has_failed ? unit->failed : unit->first);
    text_add(drawing->dot, "</TABLE>>];\n");
}

// A module is framed if it holds several boxes, but not all that its parent does.
static void add_module(Drawing *drawing, const Groups *boxes, uint32_t id, uint32_t outer_count,
                       uint32_t framed_at, int level)
{
    const Module *modules = document_modules(drawing->document)->list.items;
    uint32_t count = boxes->starts[modules[id].end] - boxes->starts[id], largest = 0;
    for (uint32_t child = id + 1; child < modules[id].end && count; child = modules[child].end)
        largest = GREATER(largest, boxes->starts[modules[child].end] - boxes->starts[child]);
    bool is_framed = id && count > 1 && largest < count && level < CLUSTER_LEVELS &&
                     (count < outer_count || !level);
    if (is_framed) {
        text_printf(drawing->dot,
                    "subgraph cluster_%u {\nstyle=\"rounded,filled\"; color=\"#b8c2cc\"; "
                    "fillcolor=\"%s\"; labeljust=l; fontsize=10; fontcolor=\"#45525e\"; label=<",
                    id, level % 2 ? "#eaeef2" : "#f5f7f9");
        add_fitted(drawing->dot,
                   str_of(modules[id].path + strlen(modules[framed_at].path) + (framed_at > 0)),
                   LINE_COLUMNS, CUT_START);
        text_add(drawing->dot, ">;\n");
    }
    FOR_IDS (unit, groups_at(boxes, id))
        add_box(drawing, unit);
    for (uint32_t child = id + 1; child < modules[id].end && count; child = modules[child].end)
        add_module(drawing, boxes, child, is_framed ? count : outer_count,
                   is_framed ? id : framed_at, level + is_framed);
    text_add(drawing->dot, is_framed ? "}\n" : "");
}

// A labelled stub stands for a value at the edge of the picture. Returns its number, or NO_ID.
static uint32_t stub_for(Drawing *drawing, ValueId value, uint32_t beside, const char *note)
{
    const uint32_t key[] = {value, beside};
    uint32_t id = intern_find(&drawing->stubs, BYTES_OF(key));
    if (id != NO_ID || drawing->stubs.keys.count >= MOST_STUBS + drawing->units.list.count / 2) {
        drawing->left_out += id == NO_ID;
        return id;
    }
    id = intern_copy(&drawing->stubs, BYTES_OF(key), &drawing->arena);
    text_printf(drawing->dot,
                "s%u [shape=box, style=\"rounded,%s\", color=\"#888888\", fillcolor=\"#eeeeee\", "
                "margin=0.03, label=<<TABLE BORDER=\"0\" CELLSPACING=\"0\" CELLPADDING=\"1\">",
                id, note ? "dashed" : "filled");
    add_row(drawing, "#333333", 9, model_value(drawing->model, value)->name, CUT_START);
    add_row(drawing, "#333333", 9, str_of(note && *note ? note : fact_label(drawing, value)),
            CUT_MIDDLE);
    text_add(drawing->dot, "</TABLE>>];\n");
    return id;
}

static void add_edge(Drawing *drawing, char from_kind, uint32_t from, char to_kind, uint32_t to)
{
    const uint32_t key[] = {(uint32_t)from_kind, from, (uint32_t)to_kind, to};
    uint32_t known = drawing->edges.keys.count;
    if (from == NO_ID || to == NO_ID || (from_kind == to_kind && from == to) ||
        intern_copy(&drawing->edges, BYTES_OF(key), &drawing->arena) < known)
        return;
    if (known > EDGES_PER_BOX * drawing->units.list.count + MOST_STUBS)
        drawing->left_out++;
    else
        text_printf(drawing->dot, "%c%u -> %c%u%s;\n", from_kind, from, to_kind, to,
                    from_kind == to_kind && from > to ? " [constraint=false]" : "");
}

static void add_input_edges(Drawing *drawing, NodeId node, uint32_t unit)
{
    FOR_IDS (read, node_reads(drawing->model, node)) {
        ValueId value = read;
        NodeId producer = drawn_producer(drawing, &value);
        if (value == NO_ID || is_inline(drawing, value))
            continue;
        uint32_t from = producer == NO_ID ? 0 : drawing->units.of_node[producer];
        bool is_input = model_value(drawing->model, value)->kind == VALUE_INPUT,
             is_far = unit > from + LONG_EDGE_BOXES;
        // A long edge costs layout time and crosses everything, so a stub repeats its source.
        if (producer != NO_ID && !is_far)
            add_edge(drawing, 'u', from, 'u', unit);
        else
            add_edge(drawing, 's',
                     stub_for(drawing, value, unit / LONG_EDGE_BOXES, is_input ? NULL : ""), 'u',
                     unit);
    }
}

static void add_output_edges(Drawing *drawing, NodeId node, uint32_t unit)
{
    const Model *model = drawing->model;
    FOR_IDS (value, node_outputs(model, node)) {
        uint32_t outside = 0;
        NodeId first = NO_ID;
        FOR_IDS (reader, value == NO_ID || drawing->selection->is_whole
                             ? (IdList){0}
                             : value_consumers(model, value))
            if (drawing->units.of_node[reader] == NO_ID &&
                !is_plumbing(document_roles(drawing->document)->nodes[reader]) && !outside++)
                first = reader;
        const char *note =
            !outside ? NULL
                     : arena_printf(&drawing->arena, outside > 1 ? "to %s and %u more" : "to %s",
                                    arena_safe(&drawing->arena, node_op(model, first)->type),
                                    outside - 1);
        if (outside || (value != NO_ID && model_value(model, value)->is_graph_output))
            add_edge(drawing, 'u', unit, 's', stub_for(drawing, value, NO_ID, note));
    }
}

static void add_caption(Drawing *drawing)
{
    const Model *model = drawing->model;
    const char *slash = strrchr(model->path, '/'),
               *sizes = document_sizes_label(drawing->document, &drawing->arena);
    Text caption = {0};
    text_printf(&caption, "%s, opset %lld%s%s%s%s", slash ? slash + 1 : model->path,
                (long long)opsets_version(model->opsets, STR("")), *sizes ? ", " : "", sizes,
                *drawing->selection->title ? ", " : "", drawing->selection->title);
    if (drawing->units.hidden)
        text_printf(&caption, "; %s nodes for shapes and constants are not drawn",
                    human_count(drawing->units.hidden).text);
    if (drawing->left_out)
        text_printf(&caption, "; %s edges are left out", human_count(drawing->left_out).text);
    if (drawing->document->profile)
        text_printf(&caption, "; times on %s %s", drawing->document->profile->device,
                    drawing->document->profile->sizes);
    text_add(drawing->dot, "labelloc=t; fontsize=11; label=<");
    Str rest = text_str(&caption);
    for (int line = 0; rest.length && line < 6; line++) {
        add_fitted(drawing->dot, str_wrap(&rest, 80), 160, CUT_END);
        text_add(drawing->dot, "<BR/>");
    }
    text_add(drawing->dot, " >;\n");
    free(caption.data);
}

void write_dot(Document *document, const Selection *selection, bool folds, Text *dot)
{
    Drawing drawing = {document, document->model, selection, .dot = dot};
    units_make(document, selection, folds, &drawing.units);
    uint32_t count = drawing.units.list.count, *modules = ALLOCATE(uint32_t, count);
    for (uint32_t unit = 0; unit < count; unit++)
        modules[unit] = drawing.units.list.items[unit].module;
    Groups boxes = groups_make(modules, count, document_modules(document)->list.count);
    text_printf(dot,
                "digraph onnxtop {\nbgcolor=white; pad=0.2; nodesep=0.25; ranksep=0.3; "
                "newrank=true; fontname=\"Helvetica,Arial,sans-serif\";%s\n"
                "node [shape=plain, fontname=\"Helvetica,Arial,sans-serif\"];\nedge "
                "[color=\"#555555\", arrowsize=0.7];\n",
                count > 100 ? " nslimit=2; mclimit=0.2;" : "");
    add_module(&drawing, &boxes, 0, count, 0, 0);
    FOR_IDS (node, ids_of(selection->nodes)) {
        if (drawing.units.of_node[node] != NO_ID) {
            add_input_edges(&drawing, node, drawing.units.of_node[node]);
            add_output_edges(&drawing, node, drawing.units.of_node[node]);
        }
    }
    add_caption(&drawing);
    text_add(dot, "}\n");
    free(modules);
    groups_free(&boxes);
    units_free(&drawing.units);
    interner_free(&drawing.edges);
    interner_free(&drawing.stubs);
    arena_free(&drawing.arena);
}
