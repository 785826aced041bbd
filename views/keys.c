// The one table of keys: dispatch, the footer and the help all read it.
#include "views.h"

enum { KEY_ESCAPE = 27, WHEEL_ROWS = 3, TAB_ROW = 1 };

static const struct {
    Action action;
    int keys[4];
    const char *shown, *hint, *help;
} bindings[] = {
    {ACTION_NEXT_VIEW, {'\t'}, "1-8 Tab", NULL, "change view"},
    {ACTION_PREVIOUS_VIEW, {KEY_BTAB}},
    {ACTION_DOWN, {'j', KEY_DOWN}, "j k", NULL, "move; also the arrows, the wheel and a click"},
    {ACTION_UP, {'k', KEY_UP}},
    {ACTION_PAGE_DOWN, {KEY_NPAGE, ' ', 'f' & 0x1F}, "PgUp PgDn", NULL, "move a page"},
    {ACTION_PAGE_UP, {KEY_PPAGE, 'b' & 0x1F}},
    {ACTION_FIRST, {'g', KEY_HOME}, "g G", NULL, "go to the first or last row"},
    {ACTION_LAST, {'G', KEY_END}},
    {ACTION_OPEN,
     {'\r', '\n', KEY_ENTER},
     "Enter",
     NULL,
     "open a function or subgraph, or go to a row's nodes"},
    {ACTION_BACK, {KEY_BACKSPACE, 127, 8}, "Backspace", NULL, "go back"},
    {ACTION_LEFT,
     {'h', KEY_LEFT},
     "h l",
     NULL,
     "go to a producer or consumer; close or open a module"},
    {ACTION_RIGHT, {'l', KEY_RIGHT}},
    {ACTION_FILTER, {'/'}, "/", "filter", "filter as you type"},
    {ACTION_NEXT,
     {'n'},
     "n N",
     NULL,
     "step through the last filter's matches, or else through faults"},
    {ACTION_PREVIOUS, {'N'}},
    {ACTION_SORT, {'s'}, "s S", NULL, "sort by the next column; reverse"},
    {ACTION_REVERSE, {'S'}},
    {ACTION_FOLD, {'z'}, "z", NULL, "fold away shape arithmetic and constants"},
    {ACTION_WHY, {'w'}, "w", "why", "where a type and shape come from"},
    {ACTION_DETAIL, {'i'}, "i", NULL, "all details of the row, with links"},
    {ACTION_DIMS, {'d'}, "d", "dims", "set input sizes"},
    {ACTION_PROFILE, {'p'}, "p", "profile", "start profiling; pause and resume it"},
    {ACTION_FLAME, {'f'}, "f", NULL, "flame view of the modules"},
    {ACTION_EXPORT, {'e'}, "e", "export", "write a picture, a sub-model or a bug report"},
    {ACTION_COPY, {'y'}, "y", NULL, "copy the name to the clipboard"},
    {ACTION_CANCEL, {KEY_ESCAPE}, "Esc", NULL, "cancel long work, or clear the filter"},
    {ACTION_HELP, {'?', KEY_F(1)}, "?", "help", "this help"},
    {ACTION_QUIT, {'q', KEY_F(10)}, "q", "quit", "close this, or quit"},
};

void describe_keys(Lines *lines)
{
    static const char *const queries[][2] = {
        {"attn", "text in a name, op or module; quotes make it literal"},
        {"op:Conv,Gemm", "one of these ops; -op:Conv for all others"},
        {"name:/re/", "a name that matches a pattern"},
        {"in:encoder.layer.3", "inside a module"},
        {"type:float16", "by element type; also rank:4"},
        {"shape:[*,3,...]", "by shape; * is one size, ... is any number"},
        {"time>1ms", "also bytes>10MB and flops>1G"},
        {"is:dynamic", "also failed, shape-only, constant and unused"},
        {"MatMul->*->Softmax", "a chain of producers and consumers"}};
    lines_add(lines, 0, NO_ID, "Keys")->tone = TONE_HEADING;
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (bindings[i].help)
            lines_add(lines, 1, NO_ID, "%-19s %s", bindings[i].shown, bindings[i].help);
    lines_add(lines, 0, NO_ID, "Filters: all terms must hold")->tone = TONE_HEADING;
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        lines_add(lines, 1, NO_ID, "%-19s %s", queries[i][0], queries[i][1]);
}

// Pairs of a key and its hint, each ended by a tab.
void write_key_hints(const Browser *browser, Text *text)
{
    const View *view = all_views[browser->view];
    if (browser->popup.lines.list.count) {
        text_add(text, "j k\tmove\tEnter\tgo to the line's node\tq\tclose\t");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        const char *hint = bindings[i].hint;
        for (uint32_t own = 0; own < view->action_count; own++)
            hint = view->actions[own].action == bindings[i].action && view->actions[own].hint
                       ? view->actions[own].hint
                       : hint;
        if (hint)
            text_printf(text, "%s\t%s\t", bindings[i].shown, hint);
    }
}

static void click_list(Browser *browser, List *list, MEVENT event)
{
    if (event.x >= list->box.left + list->box.width || event.y < list->box.top ||
        event.y >= list->box.top + list->box.height)
        return;
    uint32_t at = list->scroll + (uint32_t)(event.y - list->box.top - 1);
    if (event.y > list->box.top && at == list->cursor)
        browser_act(browser, ACTION_OPEN);
    else if (event.y > list->box.top && at < list->rows.count)
        list->cursor = at;
    for (uint32_t i = 0; i < list->shown_count && event.y == list->box.top; i++) {
        if (event.x >= list->shown[i].left &&
            event.x < list->shown[i].left + list->shown[i].width) {
            list->is_reversed = list->sort == list->shown[i].column && !list->is_reversed;
            list->sort = list->shown[i].column;
            list->cursor = 0;
            list_invalidate(list);
        }
    }
}

static void use_mouse(Browser *browser)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return;
    for (int step = 0; step < WHEEL_ROWS && event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED);
         step++)
        browser_act(browser, event.bstate & BUTTON4_PRESSED ? ACTION_UP : ACTION_DOWN);
    if (!(event.bstate & BUTTON1_PRESSED))
        return;
    ViewId tab = VIEW_OVERVIEW;
    while (tab < VIEW_COUNT && event.x >= browser->tab_ends[tab])
        tab++;
    if (event.y == TAB_ROW && tab < VIEW_COUNT)
        show_view(browser, tab);
    else if (browser->popup.lines.list.count || browser->view == VIEW_OVERVIEW)
        pane_click(browser->popup.lines.list.count ? &browser->popup : &browser->overview, event.y);
    else
        click_list(browser, current_list(browser), event);
}

void browser_key(Browser *browser, int key)
{
    if (key == KEY_RESIZE)
        return;
    text_clear(&browser->message);
    if (browser->exporting.job.is_running) { // It has the document to itself.
        if (key == KEY_ESCAPE || key == 'q')
            cancel_work(browser);
        return;
    }
    if (browser->prompt.kind) {
        prompt_key(browser, key);
        return;
    }
    // Keys that are typed ahead act on the rows that the keys before them asked for.
    List *list = current_list(browser);
    if (list->is_stale)
        list_refresh(browser, list);
    if (key == KEY_MOUSE)
        use_mouse(browser);
    else if (key >= '1' && key < '1' + VIEW_COUNT)
        show_view(browser, (ViewId)(key - '1'));
    else if (key == ('l' & 0x1F))
        clearok(curscr, TRUE);
    for (size_t i = 0; i < COUNT_OF(bindings) && key; i++)
        for (size_t k = 0; k < COUNT_OF(bindings[i].keys); k++)
            if (bindings[i].keys[k] == key)
                browser_act(browser, bindings[i].action);
}
