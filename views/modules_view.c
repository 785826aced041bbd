// Modules: the author's tree, which opens and closes.
#include "views.h"
#include <stdlib.h>

enum { ROWS_AT_FIRST = 60 };

static const Module *module_at(Browser *browser, uint32_t id)
{
    return &document_modules(browser->document)->list.items[id];
}

// At first it is open as deep as fits a screen or two, and wherever a fault lies.
static bool *collapsed(Browser *browser)
{
    const Modules *modules = document_modules(browser->document);
    if (browser->is_collapsed)
        return browser->is_collapsed;
    uint32_t counts[64] = {0}, depth = 1;
    for (uint32_t id = 0; id < modules->list.count; id++)
        counts[LESSER(modules->list.items[id].depth, 63)]++;
    for (uint32_t shown = 1 + counts[1];
         depth < 62 && (shown += counts[depth + 1]) <= ROWS_AT_FIRST;)
        depth++;
    browser->is_collapsed = ALLOCATE(bool, modules->list.count);
    for (uint32_t id = 0; id < modules->list.count; id++)
        browser->is_collapsed[id] = modules->list.items[id].depth >= depth &&
                                    !document_costs(browser->document)->modules[id].failed;
    return browser->is_collapsed;
}

static IdVec tree_rows(Browser *browser, bool is_filtered)
{
    IdVec rows = {0};
    const bool *is_collapsed = collapsed(browser);
    for (uint32_t id = 0; id < module_at(browser, 0)->end;
         id = is_collapsed[id] && !is_filtered ? module_at(browser, id)->end : id + 1)
        VEC_PUSH(rows, id);
    return rows;
}

static int draw_handle(Browser *browser, uint32_t at, Box box, attr_t selection)
{
    const Terminal *terminal = &browser->terminal;
    uint32_t id = browser->lists[VIEW_MODULES].rows.items[at];
    if (box.width && document_costs(browser->document)->modules[id].failed)
        terminal_put(terminal, box.top, box.left, 1,
                     selection | terminal_tone(terminal, TONE_ERROR),
                     str_of(glyph(terminal, "✗", "X")));
    if (box.width && module_at(browser, id)->end > id + 1)
        terminal_put(
            terminal, box.top, box.left + 1, 1, selection,
            str_of(collapsed(browser)[id] ? glyph(terminal, "▸", "+") : glyph(terminal, "▾", "-")));
    return 3;
}

// Out of the tree's order, a short name would not say which it is.
static void adjust(Browser *browser, uint32_t id, uint32_t column, Field *field,
                   UNUSED attr_t *style)
{
    if (!column && id && browser->lists[VIEW_MODULES].sort != NO_ID) {
        field->text = str_of(module_at(browser, id)->path);
        field->indent = 0;
    }
}

static void close_module(Browser *browser, uint32_t id)
{
    List *list = &browser->lists[VIEW_MODULES];
    if (id && (collapsed(browser)[id] || module_at(browser, id)->end == id + 1)) {
        list_select(list, module_at(browser, id)->parent);
        return;
    }
    collapsed(browser)[id] = true;
    list_invalidate(list);
}

static void open_module(Browser *browser, uint32_t id)
{
    collapsed(browser)[id] = false;
    list_invalidate(&browser->lists[VIEW_MODULES]);
}

static const ViewAction actions[] = {{ACTION_OPEN, "nodes"},
                                     {ACTION_LEFT, "close, open", close_module},
                                     {ACTION_RIGHT, NULL, open_module},
                                     {ACTION_FLAME, "flame"}};

const View modules_view = {
    .title = "Modules",
    .table = &modules_table,
    .when_empty = "No modules.",
    .actions = actions,
    .action_count = COUNT_OF(actions),
    .rows = tree_rows,
    .gutter = draw_handle,
    .adjust = adjust,
};
