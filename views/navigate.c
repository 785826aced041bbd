// Going to nodes, graphs and views, and coming back.
#include "views.h"
#include <stdlib.h>

enum { LONGEST_HISTORY = 200 };

static void free_scope(Scope *scope)
{
    free(scope->pinned.items);
    free(scope->title.data);
}

static void free_visit(Visit *visit)
{
    free_scope(&visit->scope);
    free(visit->filter.data);
}

void forget_history(Browser *browser)
{
    for (uint32_t i = 0; i < browser->history.count; i++)
        free_visit(&browser->history.items[i]);
    free(browser->history.items);
    free_scope(&browser->scope);
}

void show_view(Browser *browser, ViewId view)
{
    lines_free(&browser->popup.lines);
    browser->view = view;
    if (all_views[view]->enter)
        all_views[view]->enter(browser);
}

// With `replaces`, the scope and filter go into the history too, and the caller sets new ones.
static void remember(Browser *browser, bool replaces)
{
    List *graph = &browser->lists[VIEW_GRAPH];
    if (browser->history.count == LONGEST_HISTORY) {
        free_visit(&browser->history.items[0]);
        memmove(browser->history.items, browser->history.items + 1,
                --browser->history.count * sizeof(Visit));
    }
    VEC_PUSH(browser->history, (Visit){browser->view, replaces ? browser->scope : (Scope){NO_ID},
                                       replaces ? graph->filter : (Text){0}, list_row(graph)});
    if (!replaces)
        return;
    graph->filter = (Text){0};
    graph->cursor = 0;
    list_invalidate(graph);
}

void show_graph(Browser *browser, GraphId graph)
{
    remember(browser, true);
    browser->scope = (Scope){graph};
    show_view(browser, VIEW_GRAPH);
}

void show_node(Browser *browser, NodeId node)
{
    List *graph = &browser->lists[VIEW_GRAPH];
    uint32_t before = graph->cursor;
    bool is_in_context =
        browser->view == VIEW_GRAPH || (!graph->filter.length && !browser->scope.title.length);
    if (is_in_context && !graph->is_stale && !graph->job.is_running && list_select(graph, node)) {
        uint32_t found = graph->cursor;
        graph->cursor = before;
        remember(browser, false);
        graph->cursor = found;
        show_view(browser, VIEW_GRAPH);
        return;
    }
    show_graph(browser, model_node(browser->model, node)->graph);
    browser->folds_shapes &= !is_folded_away(browser, node);
    graph->wanted_row = node;
}

void show_nodes(Browser *browser, IdList nodes, const char *title)
{
    if (nodes.count <= 1) {
        if (nodes.count)
            show_node(browser, nodes.items[0]);
        else
            browser_say(browser, TONE_PLAIN, "This row has no nodes.");
        return;
    }
    Selection selection;
    select_listed(browser->document, nodes, "", &selection);
    remember(browser, true);
    browser->scope = (Scope){MAIN_GRAPH, selection.nodes};
    text_add(&browser->scope.title, *title ? title : "nodes");
    browser->lists[VIEW_GRAPH].wanted_row =
        browser->view == VIEW_MODULES ? selection.nodes.items[0] : nodes.items[0];
    show_view(browser, VIEW_GRAPH);
}

const char *row_label(Browser *browser, uint32_t row, Arena *arena)
{
    static const char *const keys[] = {"name", "path", "op", "message", "shape"};
    const Table *table = all_views[browser->view]->table;
    Text text = {0};
    for (size_t i = 0; i < COUNT_OF(keys) && !text.length; i++) {
        uint32_t column = table_find_column(table, table == &kernels_table ? "sources" : keys[i]);
        Field field = column == NO_ID || (table == &nodes_table && i)
                          ? (Field){0}
                          : table_field(table, browser->document, row, column, arena);
        field.indent = 0;
        if (column != NO_ID)
            field_write(browser->document, table->columns[column].show, &field, &text);
    }
    if (!text.length && table == &nodes_table)
        text_printf(&text, "#%u", row);
    return text_finish(&text, arena);
}

void show_row_nodes(Browser *browser, uint32_t row)
{
    Arena arena = {0};
    const char *title = browser->view == VIEW_FINDINGS
                            ? document_findings(browser->document)->list.items[row].code
                            : row_label(browser, row, &arena);
    show_nodes(browser, all_views[browser->view]->table->nodes(browser->document, row, &arena),
               title);
    arena_free(&arena);
}

void go_back(Browser *browser)
{
    List *graph = &browser->lists[VIEW_GRAPH];
    if (!browser->history.count)
        return;
    Visit visit = browser->history.items[--browser->history.count];
    if (visit.scope.graph != NO_ID) {
        list_invalidate(graph);
        free_scope(&browser->scope);
        free(graph->filter.data);
        browser->scope = visit.scope;
        graph->filter = visit.filter;
    }
    if (graph->is_stale || graph->job.is_running || !list_select(graph, visit.row))
        graph->wanted_row = visit.row;
    show_view(browser, visit.view);
}
