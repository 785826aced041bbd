// What keys do in every view.
#include "views.h"
#include <stdlib.h>

static Pane *active_pane(Browser *browser)
{
    return browser->popup.lines.list.count  ? &browser->popup
           : browser->view == VIEW_OVERVIEW ? &browser->overview
                                            : NULL;
}

static Lines *open_popup(Browser *browser)
{
    lines_free(&browser->popup.lines);
    browser->popup = (Pane){0};
    return &browser->popup.lines;
}

NodeId selected_node(Browser *browser)
{
    const Pane *pane = active_pane(browser);
    if (pane)
        return pane->cursor < pane->lines.list.count ? pane->lines.list.items[pane->cursor].node
                                                     : NO_ID;
    uint32_t row = list_row(current_list(browser));
    Arena arena = {0};
    IdList nodes = row == NO_ID
                       ? (IdList){0}
                       : all_views[browser->view]->table->nodes(browser->document, row, &arena);
    NodeId node = nodes.count ? nodes.items[0] : NO_ID;
    arena_free(&arena);
    return node;
}

static void move_by(Browser *browser, Action action)
{
    Pane *pane = active_pane(browser);
    int64_t page = GREATER((pane ? pane->box : current_list(browser)->box).height - 2, 1);
    int64_t distance = action <= ACTION_DOWN ? 1 : action <= ACTION_PAGE_DOWN ? page : UINT32_MAX;
    distance *= action == ACTION_UP || action == ACTION_PAGE_UP || action == ACTION_FIRST ? -1 : 1;
    if (pane)
        pane_move(pane, distance);
    else
        list_move(current_list(browser), distance);
}

static void step_to_match(Browser *browser, uint32_t step)
{
    List *list = current_list(browser);
    Error error;
    Str text = list->filter.length          ? text_str(&list->filter)
               : browser->last_query.length ? text_str(&browser->last_query)
                                            : STR("is:failed");
    Query *query = list->rows.count ? query_parse(browser->document, text, &error) : NULL;
    uint32_t at = list->cursor, tried = 0;
    while (query && tried < list->rows.count) {
        at = (at + step) % list->rows.count;
        if (list->view->table->matches(browser->document, query, list->rows.items[at]))
            break;
        tried++;
    }
    if (query && tried < list->rows.count)
        list->cursor = at;
    else
        browser_say(browser, TONE_PLAIN, "No row here matches %.*s", (int)text.length, text.data);
    query_free(query);
}

// Through the columns that show, and then back to the table's own order.
static void sort_by_next(List *list)
{
    uint32_t at = 0;
    while (list->sort != NO_ID && at < list->shown_count && list->shown[at].column <= list->sort)
        at++;
    while (at < list->shown_count &&
           list->view->table->columns[list->shown[at].column].show == SHOW_HEAT)
        at++;
    list->sort = at < list->shown_count ? list->shown[at].column : NO_ID;
    list->is_reversed = false;
}

static void explain_why(Browser *browser)
{
    NodeId node = selected_node(browser);
    const Finding *finding = node == NO_ID ? NULL : document_node_finding(browser->document, node);
    if (node == NO_ID || node_output(browser->model, node, 0) == NO_ID) {
        browser_say(browser, TONE_PLAIN, "Select a row that leads to a node first.");
        return;
    }
    Lines *lines = open_popup(browser);
    // A node that fails has no result, so its operands are what need explaining.
    IdList inputs = node_inputs(browser->model, node);
    inputs.count = LESSER(inputs.count, 4);
    FOR_IDS (value, finding && finding->severity == SEVERITY_ERROR && inputs.count
                        ? inputs
                        : (IdList){node_outputs(browser->model, node).items, 1})
        if (value != NO_ID)
            why_value(browser->document->inference, value, lines);
}

static void copy_name(Browser *browser)
{
    Arena arena = {0};
    Pane *pane = active_pane(browser);
    uint32_t row = pane ? NO_ID : list_row(current_list(browser));
    const char *name = row != NO_ID                     ? row_label(browser, row, &arena)
                       : pane && pane->lines.list.count ? pane->lines.list.items[pane->cursor].text
                                                        : "";
    terminal_copy(str_of(name));
    if (*name)
        browser_say(browser, TONE_PLAIN, "Copied %s", name);
    arena_free(&arena);
}

static void toggle_profiling(Browser *browser)
{
    if (!browser->profiling) {
        start_profiling(browser);
        if (browser->view == VIEW_OVERVIEW)
            show_view(browser, VIEW_PROFILE);
        return;
    }
    browser->is_paused = !browser->is_paused;
    profiling_pause(browser->profiling, browser->is_paused);
}

static bool act_on_pane(Browser *browser, Action action)
{
    bool is_popup = browser->popup.lines.list.count;
    if (action == ACTION_OPEN && selected_node(browser) != NO_ID)
        show_node(browser, selected_node(browser));
    else if (is_popup && (action == ACTION_QUIT || action == ACTION_CANCEL ||
                          action == ACTION_BACK || action == ACTION_HELP || action == ACTION_OPEN))
        open_popup(browser);
    else if (action == ACTION_FILTER || action == ACTION_FOLD)
        show_view(browser, is_popup && browser->view != VIEW_OVERVIEW ? browser->view : VIEW_GRAPH);
    else
        return action >= ACTION_LEFT && action <= ACTION_REVERSE && action != ACTION_BACK;
    return action != ACTION_FILTER && action != ACTION_FOLD;
}

static bool act_on_list(Browser *browser, List *list, Action action)
{
    uint32_t row = list_row(list);
    for (uint32_t i = 0; i < list->view->action_count && row != NO_ID; i++) {
        if (list->view->actions[i].action == action && list->view->actions[i].run) {
            list->view->actions[i].run(browser, row);
            return true;
        }
    }
    if (action == ACTION_OPEN && row != NO_ID) {
        show_row_nodes(browser, row);
    } else if (action == ACTION_DETAIL && row != NO_ID) {
        list->view->table->describe(browser->document, row, open_popup(browser));
    } else if (action == ACTION_NEXT || action == ACTION_PREVIOUS) {
        step_to_match(browser, action == ACTION_NEXT ? 1 : list->rows.count - 1);
    } else if (action == ACTION_SORT || action == ACTION_REVERSE) {
        list->is_reversed = !list->is_reversed;
        if (action == ACTION_SORT)
            sort_by_next(list);
        list->cursor = 0;
        list_invalidate(list);
    } else {
        return false;
    }
    return true;
}

static void cancel(Browser *browser)
{
    List *list = current_list(browser);
    if (list->filter.length || (list->job.is_running && list->sort != NO_ID)) {
        list->sort = list->filter.length ? list->sort : NO_ID;
        list->wanted_row = list_row(list);
        text_clear(&list->filter);
        list_invalidate(list);
    } else if (!cancel_work(browser)) {
        go_back(browser);
    }
}

static void toggle_folding(Browser *browser)
{
    List *graph = &browser->lists[VIEW_GRAPH];
    browser->folds_shapes = !browser->folds_shapes;
    graph->wanted_row = list_row(graph);
    // The cursor moves on to the next node that still shows.
    for (uint32_t at = graph->cursor; browser->folds_shapes && at < graph->rows.count &&
                                      is_folded_away(browser, graph->wanted_row);
         at++)
        graph->wanted_row = graph->rows.items[at];
    list_invalidate(graph);
    show_view(browser, VIEW_GRAPH);
}

static void act_on_analysis(Browser *browser, Action action)
{
    switch (action) {
    case ACTION_FOLD: toggle_folding(browser); break;
    case ACTION_DIMS: prompt_open(browser, &dims_prompt, STR("")); break;
    case ACTION_WHY: explain_why(browser); break;
    case ACTION_EXPORT: start_export(browser); break;
    default:
        browser->shows_flame = !browser->shows_flame || browser->view != VIEW_MODULES;
        show_view(browser, VIEW_MODULES);
    }
}

void browser_act(Browser *browser, Action action)
{
    if (active_pane(browser) ? act_on_pane(browser, action)
                             : act_on_list(browser, current_list(browser), action))
        return;
    if (action >= ACTION_UP && action <= ACTION_LAST)
        move_by(browser, action);
    switch (action) {
    case ACTION_NEXT_VIEW: show_view(browser, (browser->view + 1) % VIEW_COUNT); break;
    case ACTION_PREVIOUS_VIEW:
        show_view(browser, (browser->view + VIEW_COUNT - 1) % VIEW_COUNT);
        break;
    case ACTION_BACK: go_back(browser); break;
    case ACTION_FILTER:
        prompt_open(browser, &filter_prompt, text_str(&current_list(browser)->filter));
        break;
    case ACTION_PROFILE: toggle_profiling(browser); break;
    case ACTION_COPY: copy_name(browser); break;
    case ACTION_HELP: describe_keys(open_popup(browser)); break;
    case ACTION_CANCEL: cancel(browser); break;
    case ACTION_QUIT: browser->must_quit = true; break;
    case ACTION_FOLD:
    case ACTION_DIMS:
    case ACTION_WHY:
    case ACTION_EXPORT:
    case ACTION_FLAME:
        if (browser_is_analysed(browser))
            act_on_analysis(browser, action);
        break;
    default: break;
    }
}
