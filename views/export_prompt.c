// The `e` key: asks for a file name, and writes the selection there in the background.
#include "onnxtop/export.h"
#include "views.h"
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_STEM = 48 };

static const char *const endings[] = {".svg", ".png", ".dot", ".onnx", "-report/"};

static void write_export(void *context, Progress *progress)
{
    Browser *browser = context;
    Exporting *job = &browser->exporting;
    const char *path = text_cstr(&job->path);
    job->is_written =
        str_ends(str_of(path), "/")
            ? export_bug_report(browser->document, job->selection.focus, &(ExportOptions){0}, path,
                                progress, &job->log, &job->error)
            : export_file(browser->document, &job->selection, &(ExportOptions){0}, path, progress,
                          &job->log, &job->error);
}

static void accept_path(Browser *browser)
{
    Exporting *job = &browser->exporting;
    Str typed = str_trim(text_str(&browser->prompt.text));
    const char *home = str_starts(typed, "~/") ? getenv("HOME") : NULL;
    if (!typed.length)
        return;
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        if (browser->lists[view].job.is_running)
            list_invalidate(&browser->lists[view]);
    lines_free(&job->log);
    text_clear(&job->path);
    text_printf(&job->path, "%s%.*s", home ? home : "", (int)typed.length - !!home,
                typed.data + !!home);
    job_start(&job->job, write_export, browser, browser->terminal.wake[1]);
}

void collect_export(Browser *browser)
{
    Exporting *job = &browser->exporting;
    if (!job_finish(&job->job, 0))
        return;
    if (job->is_written)
        browser_say(browser, TONE_PLAIN, "%s", job->log.list.items[job->log.list.count - 1].text);
    else
        browser_say(browser, TONE_ERROR, "%s", job->error.message);
}

static void next_ending(Browser *browser)
{
    Text *text = &browser->prompt.text;
    size_t current = 0;
    while (current < COUNT_OF(endings) && !str_ends(text_str(text), endings[current]))
        current++;
    text->length -= current < COUNT_OF(endings) ? strlen(endings[current]) : 0;
    text_add(text, endings[current + 1 < COUNT_OF(endings) ? current + 1 : 0]);
}

static const char *export_hint(Browser *browser, Arena *arena)
{
    bool exists = !access(text_cstr(&browser->prompt.text), F_OK);
    return arena_printf(arena, "%s%s node%s; Tab: png, dot, onnx, bug report",
                        exists ? "replaces a file; " : "",
                        human_count(browser->exporting.selection.nodes.count).text,
                        plural(browser->exporting.selection.nodes.count));
}

static const PromptKind export_prompt = {"export to: ", NULL, next_ending,
                                         accept_path,   NULL, export_hint};

// A name from the model becomes a file name only as letters and digits.
static void suggest_path(Str name, Text *path)
{
    for (size_t at = name.length - LESSER(name.length, LONGEST_STEM); at < name.length; at++) {
        bool is_plain = !(name.data[at] & 0x80) && isalnum((uint8_t)name.data[at]);
        if (is_plain || (path->length && path->data[path->length - 1] != '_'))
            text_add_repeated(path, is_plain ? name.data[at] : '_', 1);
    }
    text_add(path, path->length ? "" : "graph");
    size_t stem = path->length;
    text_add(path, endings[0]);
    for (int copy = 2; !access(path->data, F_OK); copy++) {
        path->length = stem;
        text_printf(path, "-%d%s", copy, endings[0]);
    }
}

static const char *choose_selection(Browser *browser, Selection *selection, Arena *arena)
{
    List *list = current_list(browser);
    uint32_t row = browser->view == VIEW_OVERVIEW ? NO_ID : list_row(list);
    IdList nodes =
        row == NO_ID ? (IdList){0} : list->view->table->nodes(browser->document, row, arena);
    Error unused;
    if (!nodes.count) {
        select_nodes(browser->document, &(SelectionRequest){0}, selection, &unused);
        return "model";
    }
    const char *label = browser->view == VIEW_FINDINGS || browser->view == VIEW_PROFILE
                            ? node_label(browser->model, nodes.items[0], arena)
                            : row_label(browser, row, arena);
    if (nodes.count == 1 || browser->view == VIEW_PROFILE)
        select_around(browser->document, nodes.items[0], -1, selection);
    else
        select_listed(browser->document, nodes,
                      arena_string(&browser->document->arena, str_of(label)), selection);
    return label;
}

void start_export(Browser *browser)
{
    Arena arena = {0};
    free(browser->exporting.selection.nodes.items);
    prompt_open(browser, &export_prompt, STR(""));
    suggest_path(str_of(choose_selection(browser, &browser->exporting.selection, &arena)),
                 &browser->prompt.text);
    browser->prompt.is_suggestion = true;
    arena_free(&arena);
}
