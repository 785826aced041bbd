// Graph: nodes in running order, joined by lanes.
#include "views.h"
#include <stdlib.h>

enum { MOST_CHOICES = 200 };

bool is_folded_away(Browser *browser, NodeId node)
{
    return browser->folds_shapes && browser->document->inference &&
           is_plumbing(document_roles(browser->document)->nodes[node]);
}

// A filter or an order looks inside the graph's functions and subgraphs too.
static IdVec graph_rows(Browser *browser, bool is_filtered)
{
    const Model *model = browser->model;
    const Scope *scope = &browser->scope;
    IdVec rows = {ALLOCATE(NodeId, model->nodes.count), 0, model->nodes.count};
    const uint8_t *roles = browser->folds_shapes && browser->document->inference
                               ? document_roles(browser->document)->nodes
                               : NULL;
    bool *is_inside = ALLOCATE(bool, model->graphs.count);
    for (GraphId graph = scope->graph;
         graph < (is_filtered && !scope->title.length ? model->graphs.count : scope->graph + 1);
         graph++) {
        is_inside[graph] = graph == scope->graph ||
                           is_inside[model_node(model, model_graph(model, graph)->owner)->graph];
        FOR_IDS (node, scope->title.length ? ids_of(scope->pinned)
                       : is_inside[graph]  ? graph_order(model, graph)
                                           : (IdList){0})
            if (!roles || !is_plumbing(roles[node]))
                rows.items[rows.count++] = node;
    }
    free(is_inside);
    return rows;
}

// Indexed by which sides a line leaves on: up 1, down 2, left 4, right 8.
static const char *line_glyph(const Terminal *terminal, unsigned sides)
{
    static const char *const boxes[] = {" ", "╵", "╷", "│", "─", "╯", "╮", "┤",
                                        "─", "╰", "╭", "├", "─", "┴", "┬", "┼"};
    static const char *const plain[] = {" ", "|", "|", "|", "-", "'", ".", "+",
                                        "-", "`", ".", "+", "-", "+", "+", "+"};
    return glyph(terminal, boxes[sides], plain[sides]);
}

static void draw_mark(Browser *browser, NodeId node, bool is_constant, Box box, attr_t selection)
{
    const Terminal *terminal = &browser->terminal;
    const Finding *finding = document_node_finding(browser->document, node);
    bool has_failed =
        browser->document->inference && document_roles(browser->document)->nodes[node] & IS_FAILED;
    Tone tone = has_failed                                         ? TONE_ERROR
                : finding && finding->severity == SEVERITY_WARNING ? TONE_WARNING
                : is_constant                                      ? TONE_FAINT
                                                                   : TONE_PLAIN;
    const char *mark = has_failed             ? glyph(terminal, "✗", "X")
                       : tone == TONE_WARNING ? "!"
                       : model_node(browser->model, node)->bodies.count ? glyph(terminal, "▣", "#")
                       : is_constant                                    ? glyph(terminal, "·", ".")
                                     : glyph(terminal, "●", "o");
    terminal_put(terminal, box.top, box.left, 1, selection | terminal_tone(terminal, tone),
                 str_of(mark));
}

static int draw_lanes(Browser *browser, uint32_t at, Box box, attr_t selection)
{
    static const short colours[] = {COLOR_GREEN, COLOR_CYAN, COLOR_MAGENTA, COLOR_BLUE};
    const List *list = &browser->lists[VIEW_GRAPH];
    LaneRow row = list->lanes ? list->lanes[at] : (LaneRow){0};
    unsigned joined = row.reads | 1u << row.lane, used = joined | row.above;
    int first = __builtin_ctz(joined), last = 31 - __builtin_clz(joined),
        count = 32 - __builtin_clz(used), room = (box.width - 1) / 2;
    for (int lane = 0; lane < LESSER(count, room); lane++) {
        bool is_read = row.reads >> lane & 1;
        unsigned vertical = (row.above & 1u << lane ? 1u : 0u) | (row.below & 1u << lane ? 2u : 0u),
                 across = (lane > first && lane <= last ? 4u : 0u) |
                          (lane >= first && lane < last ? 8u : 0u);
        attr_t style =
            selection ? selection : terminal_colour(&browser->terminal, colours[lane % 4]);
        // A line that only passes over a lane does not join it.
        terminal_put(&browser->terminal, box.top, box.left + 1 + 2 * lane, 1, style,
                     str_of(line_glyph(&browser->terminal,
                                       vertical && !is_read ? vertical : vertical | across)));
        if (across & 8)
            terminal_put(&browser->terminal, box.top, box.left + 2 + 2 * lane, 1, selection,
                         str_of(line_glyph(&browser->terminal, 12)));
    }
    if (room > 0)
        draw_mark(browser, list->rows.items[at], row.is_constant,
                  (Box){box.top, box.left + 1 + 2 * LESSER(row.lane, room - 1)}, selection);
    return 1 + 2 * (count + count % 2); // In steps of two lanes, so that it twitches less.
}

// /encoder/attn/MatMul says no more than /encoder/attn does beside its op.
static Str without_op(Str name, Str op)
{
    size_t stem = name.length - LESSER(name.length, op.length + 1);
    return stem && name.data[stem] == '/' && str_equal(str_slice(name, stem + 1, name.length), op)
               ? str_slice(name, 0, stem)
               : name;
}

static void adjust(Browser *browser, NodeId node, uint32_t column, Field *field, attr_t *style)
{
    static const short colours[FAMILY_COUNT] = {[FAMILY_LAYER] = COLOR_GREEN,
                                                [FAMILY_ACTIVATION] = COLOR_MAGENTA,
                                                [FAMILY_NORM] = COLOR_CYAN,
                                                [FAMILY_POOL] = COLOR_CYAN};
    const char *key = nodes_table.columns[column].key;
    uint8_t roles =
        browser->document->inference ? document_roles(browser->document)->nodes[node] : FROM_DATA;
    const Finding *finding =
        roles & IS_FAILED ? document_node_finding(browser->document, node) : NULL;
    Family family = !strcmp(key, "op") ? op_family(node_op(browser->model, node)) : FAMILY_OTHER;
    *style = is_plumbing(roles)
                 ? A_DIM
                 : terminal_colour(&browser->terminal, colours[family]) |
                       (family == FAMILY_LAYER || family == FAMILY_CONTROL ? A_BOLD : A_NORMAL);
    field->tone = roles & IS_FAILED ? TONE_ERROR : field->tone;
    if (!strcmp(key, "name"))
        field->text = without_op(field->text, node_op(browser->model, node)->type);
    if (!strcmp(key, "name") && !field->text.length &&
        node_output(browser->model, node, 0) != NO_ID)
        field->text = model_value(browser->model, node_output(browser->model, node, 0))->name;
    if (field->fact && finding && finding->severity == SEVERITY_ERROR)
        *field = (Field){str_of(finding->code), .tone = TONE_ERROR};
}

static void describe_scope(Browser *browser, Lines *lines)
{
    const Scope *scope = &browser->scope;
    if (scope->title.length)
        lines_add(lines, 0, NO_ID, "%s nodes of %s; Backspace returns",
                  human_count(scope->pinned.count).text,
                  arena_safe(&lines->arena, text_str(&scope->title)))
            ->tone = TONE_NOTE;
    else if (scope->graph != MAIN_GRAPH)
        lines_add(lines, 0, NO_ID, "inside %s%s",
                  graph_path_label(browser->model, scope->graph, &lines->arena),
                  browser->document->inference &&
                          browser->document->inference->reach[scope->graph] == REACH_NEVER
                      ? ", which never runs"
                      : "")
            ->tone = TONE_NOTE;
    if (browser->folds_shapes)
        lines_add(lines, 0, NO_ID, "Shape arithmetic and constants are folded away; z shows them")
            ->tone = TONE_FAINT;
}

// One is gone to at once; among several, the user chooses.
static void go_to_one_of(Browser *browser, IdVec nodes, const char *heading, const char *when_none)
{
    if (nodes.count == 1)
        show_node(browser, nodes.items[0]);
    else if (!nodes.count)
        browser_say(browser, TONE_PLAIN, "%s", when_none);
    Lines *lines = &browser->popup.lines;
    for (uint32_t i = 0; nodes.count > 1 && i < nodes.count; i++) {
        if (!i)
            lines_add(lines, 0, NO_ID, "%s", heading)->tone = TONE_HEADING;
        GraphId graph = model_node(browser->model, nodes.items[i])->graph;
        lines_add(lines, 1, nodes.items[i], "%s  %s",
                  node_title(browser->model, nodes.items[i], &lines->arena),
                  graph == browser->scope.graph
                      ? ""
                      : graph_path_label(browser->model, graph, &lines->arena));
        browser->popup.cursor = 1;
    }
    free(nodes.items);
}

static bool is_side_line(Browser *browser, NodeId node)
{
    return browser->document->inference
               ? is_plumbing(document_roles(browser->document)->nodes[node])
               : !node_reads(browser->model, node).count;
}

// From real work, the keys follow real work; plumbing is offered only where there is nothing else.
static void offer(Browser *browser, IdVec *nodes, NodeId node)
{
    if (node == NO_ID || nodes->count == MOST_CHOICES)
        return;
    if (nodes->count && is_side_line(browser, node) != is_side_line(browser, nodes->items[0])) {
        if (is_side_line(browser, node))
            return;
        nodes->count = 0;
    }
    if (!nodes->count || nodes->items[nodes->count - 1] != node)
        VEC_PUSH(*nodes, node);
}

static void go_to_producer(Browser *browser, NodeId node)
{
    const Model *model = browser->model;
    IdVec nodes = {0};
    FOR_IDS (value, node_reads(model, node)) {
        while (value != NO_ID && value_argument(model, value) != NO_ID)
            value = value_argument(model, value);
        offer(browser, &nodes, value_producer(model, value));
    }
    go_to_one_of(browser, nodes, "Go to which producer?", "It reads only inputs and weights.");
}

static void go_to_consumer(Browser *browser, NodeId node)
{
    const Model *model = browser->model;
    IdVec nodes = {0};
    FOR_IDS (value, node_outputs(model, node))
        FOR_IDS (reader, value == NO_ID ? (IdList){0} : value_consumers(model, value))
            offer(browser, &nodes, reader);
    if (!nodes.count)
        offer(browser, &nodes, model_graph(model, model_node(model, node)->graph)->owner);
    go_to_one_of(browser, nodes, "Go to which consumer?", "No node reads it.");
}

static void open_node(Browser *browser, NodeId node)
{
    Span bodies = model_node(browser->model, node)->bodies;
    const List *list = &browser->lists[VIEW_GRAPH];
    IdVec firsts = {0};
    FOR_SPAN (body, bodies)
        if (graph_order(browser->model, body).count)
            VEC_PUSH(firsts, graph_order(browser->model, body).items[0]);
    if (firsts.count > 1) {
        go_to_one_of(browser, firsts, "Open which subgraph?", "");
        return;
    }
    if (firsts.count) {
        show_graph(browser, model_node(browser->model, firsts.items[0])->graph);
    } else if (list->filter.length || browser->scope.title.length ||
               list->sort != NO_ID) { // Among its neighbours.
        show_graph(browser, model_node(browser->model, node)->graph);
        browser->lists[VIEW_GRAPH].sort = NO_ID;
        browser->lists[VIEW_GRAPH].wanted_row = node;
    } else {
        browser_act(browser, ACTION_DETAIL);
    }
    free(firsts.items);
}

static const ViewAction actions[] = {{ACTION_OPEN, NULL, open_node},
                                     {ACTION_LEFT, "follow", go_to_producer},
                                     {ACTION_RIGHT, NULL, go_to_consumer},
                                     {ACTION_FOLD, "fold"}};

const View graph_view = {
    .title = "Graph",
    .table = &nodes_table,
    .when_empty = "No nodes.",
    .actions = actions,
    .action_count = COUNT_OF(actions),
    .rows = graph_rows,
    .gutter = draw_lanes,
    .adjust = adjust,
    .banner = describe_scope,
};
