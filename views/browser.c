// The event loop: keys, signals, threads and the profiler's worker.
#include "views.h"
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_SCREEN_PATIENCE_MS = 25, BUSY_REDRAW_MS = 100, PROFILE_REDRAW_MS = 500 };

const View *const all_views[VIEW_COUNT] = {&overview_view, &graph_view,  &modules_view,
                                           &ops_view,      &shapes_view, &weights_view,
                                           &findings_view, &profile_view};

void browser_say(Browser *browser, Tone tone, const char *format, ...)
{
    Text raw = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    text_clear(&browser->message);
    text_add_fitted(&browser->message, text_str(&raw), 1000, CUT_END);
    browser->message_tone = tone;
    free(raw.data);
}

static void suspend(Browser *browser)
{
    if (browser->profiling)
        profiling_pause(browser->profiling, true);
    terminal_suspend();
    if (browser->profiling)
        profiling_pause(browser->profiling, browser->is_paused);
}

// False once the terminal has gone, as when an SSH connection drops.
static bool wait_for_news(Browser *browser)
{
    bool hears_worker = browser->profiling && !browser->exporting.job.is_running;
    struct pollfd sources[] = {
        {fileno(browser->terminal.keyboard), POLLIN},
        {browser->terminal.wake[0], POLLIN},
        {hears_worker ? profiling_descriptor(browser->profiling) : -1, POLLIN}};
    poll(sources, COUNT_OF(sources),
         work_in_progress(browser) ? BUSY_REDRAW_MS
         : browser->profiling      ? PROFILE_REDRAW_MS
                                   : -1);
    char drained[64];
    while (read(browser->terminal.wake[0], drained, sizeof drained) > 0)
        continue;
    if (terminal_is_told_to_suspend())
        suspend(browser);
    return !(sources[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void serve(Browser *browser)
{
    do {
        for (int key; !browser->must_quit && (key = getch()) != ERR;)
            browser_key(browser, key);
        collect_work(browser);
        if (browser->must_quit || browser->fatal.message[0] || terminal_is_told_to_quit())
            return;
        if (current_list(browser)->is_stale && !browser->exporting.job.is_running)
            list_refresh(browser, current_list(browser));
        browser_draw(browser);
    } while (wait_for_news(browser) && file_is_unchanged(&browser->model->file, &browser->fatal));
}

static void begin(Browser *browser, const BrowserStart *start)
{
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        list_init(&browser->lists[view], all_views[view]);
    text_add(&browser->lists[VIEW_GRAPH].filter, start->filter ? start->filter : "");
    browser->view = start->filter                               ? VIEW_GRAPH
                    : start->starts_profiling || start->profile ? VIEW_PROFILE
                                                                : VIEW_OVERVIEW;
    browser->profile_options.is_live =
        !browser->profile_options.runs && !browser->profile_options.finds_nan;
    start_analysis(browser, start->bindings);
    double bytes;
    model_parameters(browser->model, &bytes);
    if (bytes <= MOST_BYTES_READ_UNASKED)
        start_weighing(browser);
    // A usual model is analysed by now, and then opens whole, or is refused with no flash.
    job_wait(&browser->analysing.job, FIRST_SCREEN_PATIENCE_MS);
    collect_work(browser);
    if (start->starts_profiling)
        start_profiling(browser);
}

static void end(Browser *browser)
{
    while (cancel_work(browser))
        continue;
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        list_free(&browser->lists[view]);
    terminal_close(&browser->terminal);
    forget_history(browser);
    document_free(browser->document);
    profile_free(browser->profile);
    bindings_free(&browser->analysing.bindings);
    lines_free(&browser->overview.lines);
    lines_free(&browser->popup.lines);
    lines_free(&browser->exporting.log);
    void *blocks[] = {browser->stats,
                      browser->is_collapsed,
                      browser->prompt.text.data,
                      browser->last_query.data,
                      browser->message.data,
                      browser->exporting.path.data,
                      browser->exporting.selection.nodes.items};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    close(browser->terminal.wake[0]);
    close(browser->terminal.wake[1]);
}

bool browser_run(const BrowserStart *start, Error *error)
{
    int wake[2];
    if (pipe2(wake, O_CLOEXEC | O_NONBLOCK))
        return error_set(error, "too many files are open");
    Browser *browser = ALLOCATE(Browser, 1);
    *browser = (Browser){.terminal.wake = {wake[0], wake[1]},
                         .model = start->model,
                         .document = document_bare(start->model),
                         .profile = start->profile,
                         .stats = ALLOCATE(WeightStats, start->model->weights.count),
                         .profile_options = *start->profile_options};
    begin(browser, start);
    if (!browser->fatal.message[0] && terminal_open(&browser->terminal, &browser->fatal))
        serve(browser);
    end(browser);
    *error = browser->fatal;
    free(browser);
    return !error->message[0];
}
