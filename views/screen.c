// Lays out the screen: header, tabs, the view with its details, and the footer.
#include "views.h"
#include <math.h>
#include <stdlib.h>

enum { SIDE_BY_SIDE_COLUMNS = 140, LEAST_ROWS_FOR_DETAIL = 12 };

static void draw_header(Browser *browser, Arena *arena)
{
    const Terminal *terminal = &browser->terminal;
    const Model *model = browser->model;
    const Findings *findings = document_findings(browser->document);
    int right = COLS - 1;
    for (int severity = SEVERITY_WARNING; severity >= SEVERITY_ERROR; severity--) {
        uint32_t count = findings_count(findings, (Severity)severity);
        const char *label =
            arena_printf(arena, "%u %s%s", count, severity_name((Severity)severity), plural(count));
        if (count && right > 40)
            right -= 2 + terminal_put(terminal, 0, right - (int)strlen(label), COLS,
                                      terminal_tone(terminal, severity_tone((Severity)severity)),
                                      str_of(label));
    }
    const char *slash = strrchr(model->path, '/');
    Text name = {0};
    text_add_fitted(&name, str_of(slash ? slash + 1 : model->path), (size_t)GREATER(COLS / 4, 8),
                    CUT_MIDDLE);
    int column = 1 + terminal_put(terminal, 0, 0, right,
                                  A_BOLD | terminal_colour(terminal, COLOR_GREEN), STR(" onnxtop"));
    column += 2 + terminal_put(terminal, 0, column, right - column, A_BOLD,
                               str_of(text_finish(&name, arena)));
    double bytes;
    const char *const parts[] = {
        arena_printf(arena, "%s nodes",
                     human_count(model_graph(model, MAIN_GRAPH)->nodes.count).text),
        arena_printf(arena, "%s params", human_amount(model_parameters(model, &bytes)).text),
        document_sizes_label(browser->document, arena),
        arena_printf(arena, "opset %lld", (long long)opsets_version(model->opsets, STR("")))};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (*parts[i] && (i == 2 || column + (int)strlen(parts[i]) <= right) &&
            !str_ends(str_of(parts[i]), " -1"))
            column += 2 + terminal_put(terminal, 0, column, right - column,
                                       i == 2 ? terminal_colour(terminal, COLOR_CYAN) : A_NORMAL,
                                       str_of(parts[i]));
}

static void draw_tabs(Browser *browser, Arena *arena)
{
    int column = 0;
    for (ViewId view = 0; view < VIEW_COUNT; view++) {
        bool is_current = view == browser->view;
        const char *label =
            arena_printf(arena, COLS >= 88 || is_current ? " %d %s " : " %d %s", view + 1,
                         COLS >= 78 || is_current ? all_views[view]->title : "");
        column += terminal_put(
            &browser->terminal, 1, column, COLS, is_current ? A_REVERSE | A_BOLD : A_NORMAL,
            str_slice(str_of(label), COLS < 88 && view == browser->view + 1, strlen(label)));
        browser->tab_ends[view] = column;
    }
}

// Takes the part for details off `body`, and draws the rule between them.
static Box split_detail(Browser *browser, Box *body, const char *position)
{
    const Terminal *terminal = &browser->terminal;
    Box detail = {0};
    if (COLS >= SIDE_BY_SIDE_COLUMNS && !(browser->view == VIEW_MODULES && browser->shows_flame)) {
        int width = LESSER(COLS * 3 / 8, 90);
        body->width -= width;
        detail = (Box){body->top, body->width + 2, body->height, width - 2};
        for (int row = body->top; row < body->top + body->height; row++)
            terminal_put(terminal, row, body->width, 1, A_DIM, str_of(glyph(terminal, "│", "|")));
    } else if (body->height >= LEAST_ROWS_FOR_DETAIL) {
        int height = body->height *
                         (browser->view == VIEW_FINDINGS ||
                                  (browser->view == VIEW_MODULES && browser->shows_flame)
                              ? 3
                              : 2) /
                         5 -
                     1;
        body->height -= height + 1;
        detail = (Box){body->top + body->height + 1, 1, height, COLS - 1};
        for (int column = 0; column < COLS; column++)
            terminal_put(terminal, detail.top - 1, column, 1, A_DIM,
                         str_of(glyph(terminal, "─", "-")));
    }
    if (detail.height)
        terminal_put(terminal, detail.left > 1 ? 1 : detail.top - 1,
                     COLS - 1 - (int)strlen(position), COLS, A_DIM, str_of(position));
    return detail;
}

static void draw_list_view(Browser *browser, Box body, Arena *arena)
{
    List *list = current_list(browser);
    Lines lines = {0};
    if (list->view->banner)
        list->view->banner(browser, &lines);
    if (list->filter.length && !browser->prompt.kind)
        lines_add(&lines, 0, NO_ID, "/%s  %s", arena_safe(arena, text_str(&list->filter)),
                  filter_prompt.hint(browser, arena))
            ->tone = TONE_NOTE;
    Box banner = {body.top, 1,
                  LESSER(lines_height(&lines, COLS - 1),
                         list->rows.count ? body.height / 3 : body.height - 2),
                  COLS - 1};
    lines_draw(&browser->terminal, &lines, banner);
    lines_free(&lines);
    body.top += GREATER(banner.height, 0);
    body.height -= GREATER(banner.height, 0);
    if (list_row(list) != NO_ID) {
        Box detail =
            split_detail(browser, &body,
                         arena_printf(arena, " %s of %s ", human_count(list->cursor + 1).text,
                                      human_count(list->rows.count).text));
        if (browser->view == VIEW_MODULES && browser->shows_flame)
            draw_flame(browser, detail);
        else if (detail.height)
            list->view->table->describe(browser->document, list_row(list), &lines);
        lines_draw(&browser->terminal, &lines, detail);
        lines_free(&lines);
    }
    list_draw(browser, list, body);
}

static void draw_hints(Browser *browser, int width)
{
    Text hints = {0};
    write_key_hints(browser, &hints);
    // Where they do not all fit, the first go, so that help and quit stay.
    Str rest = text_str(&hints);
    while (rest.length > (size_t)GREATER(width, 0)) {
        str_split(&rest, '\t');
        str_split(&rest, '\t');
    }
    for (int column = 1; rest.length;) {
        column += 1 + terminal_put(&browser->terminal, LINES - 1, column, width - column,
                                   A_BOLD | terminal_colour(&browser->terminal, COLOR_CYAN),
                                   str_split(&rest, '\t'));
        column += 1 + terminal_put(&browser->terminal, LINES - 1, column, width - column, A_NORMAL,
                                   str_split(&rest, '\t'));
    }
    free(hints.data);
}

// Returns the columns that it leaves.
static int draw_activity(Browser *browser, Arena *arena)
{
    const Progress *progress = work_in_progress(browser);
    const char *stage = progress ? progress->stage : NULL, *label;
    if (progress && progress->total)
        label = arena_printf(arena, " %s %.0f%%, Esc stops ", stage ? stage : "working",
                             fmin(99, 100.0 * (double)progress->done / (double)progress->total));
    else if (progress)
        label = arena_printf(arena, " %s, Esc stops ", stage ? stage : "working");
    else if (browser->profiling)
        label = arena_printf(arena, " %s ",
                             browser->is_paused ? "paused" : profiling_stage(browser->profiling));
    else
        return COLS;
    int left = GREATER(COLS - (int)strlen(label), 0);
    terminal_put(&browser->terminal, LINES - 1, left, COLS, A_REVERSE, str_of(label));
    return left;
}

static void draw_prompt(Browser *browser, Arena *arena)
{
    const Terminal *terminal = &browser->terminal;
    const Prompt *prompt = &browser->prompt;
    Text shown = {0};
    int column =
        1 + terminal_put(terminal, LINES - 1, 1, COLS, A_BOLD, str_of(prompt->kind->label));
    text_add_fitted(&shown, text_str(&prompt->text), (size_t)GREATER(COLS - column - 2, 1),
                    CUT_START);
    column += terminal_put(terminal, LINES - 1, column, COLS,
                           prompt->is_suggestion ? A_UNDERLINE : A_NORMAL,
                           str_of(text_finish(&shown, arena)));
    terminal_put(terminal, LINES - 1, column, 1, A_REVERSE, STR(" "));
    terminal_put(terminal, LINES - 1, column + 3, COLS - column - 4, A_DIM,
                 str_of(prompt->kind->hint(browser, arena)));
}

static void draw_footer(Browser *browser, Arena *arena)
{
    terminal_fill(LINES - 1, 0, COLS, A_NORMAL);
    if (browser->prompt.kind) {
        draw_prompt(browser, arena);
    } else if (browser->message.length) {
        Lines lines = {0};
        lines_add(&lines, 0, NO_ID, "%s", browser->message.data)->tone = browser->message_tone;
        int height = LESSER(lines_height(&lines, COLS - 2), GREATER(LINES / 3, 1));
        for (int row = LINES - height; row < LINES; row++)
            terminal_fill(row, 0, COLS, A_NORMAL);
        lines_draw(&browser->terminal, &lines, (Box){LINES - height, 1, height, COLS - 2});
        lines_free(&lines);
    } else {
        draw_hints(browser, draw_activity(browser, arena) - 1);
    }
}

static void draw_body(Browser *browser, Arena *arena)
{
    Box body = {2, 0, LINES - 3, COLS}, inset = {2, 1, LINES - 3, COLS - 2};
    if (browser->popup.lines.list.count) {
        pane_draw(&browser->terminal, &browser->popup, inset);
    } else if (browser->view == VIEW_OVERVIEW) {
        lines_free(&browser->overview.lines);
        overview_view.banner(browser, &browser->overview.lines);
        pane_draw(&browser->terminal, &browser->overview, inset);
    } else if (browser->document->inference || browser->view == VIEW_GRAPH) {
        draw_list_view(browser, body, arena);
    } else {
        terminal_put(&browser->terminal, 3, 1, COLS, A_DIM,
                     str_of(browser->analysing.job.is_running
                                ? "Working out the shapes. Graph (2) shows already."
                                : "The analysis was stopped. `d` starts it again."));
    }
}

void browser_draw(Browser *browser)
{
    Arena arena = {0};
    if (!browser->exporting.job.is_running) {
        erase();
        draw_header(browser, &arena);
        draw_tabs(browser, &arena);
        if (LINES > 4)
            draw_body(browser, &arena);
    }
    draw_footer(browser, &arena);
    refresh();
    arena_free(&arena);
}
