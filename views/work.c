// Long work: analysis, reading weights and profiling. Results replace what the views read.
#include "views.h"
#include <stdlib.h>

static void before_change(Browser *browser)
{
    for (ViewId view = 0; view < VIEW_COUNT; view++) {
        List *list = &browser->lists[view];
        // Nodes stay as they are, so a plain list of them need not be made again.
        if (view != VIEW_GRAPH || list->job.is_running || list->filter.length ||
            list->sort != NO_ID)
            list_invalidate(list);
    }
}

static void after_change(Browser *browser)
{
    document_node_finding(browser->document, 0); // So that no list's thread has to work it out.
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        list_revalidate(browser, &browser->lists[view]);
}

static void analyse(void *context, Progress *progress)
{
    Browser *browser = context;
    Analysing *analysing = &browser->analysing;
    analysing->result =
        document_new(browser->model, &analysing->bindings, progress, &analysing->error);
    if (analysing->result)
        document_prepare(analysing->result, progress);
}

static void drop_analysis(Analysing *analysing)
{
    job_cancel(&analysing->job);
    document_free(analysing->result);
    analysing->result = NULL;
}

void start_analysis(Browser *browser, const Bindings *bindings)
{
    Analysing *analysing = &browser->analysing;
    drop_analysis(analysing);
    if (bindings != &analysing->bindings) {
        bindings_free(&analysing->bindings);
        bindings_append(&analysing->bindings, bindings);
    }
    job_start(&analysing->job, analyse, browser, browser->terminal.wake[1]);
}

static void collect_analysis(Browser *browser)
{
    Analysing *analysing = &browser->analysing;
    bool is_first = !browser->document->inference;
    if (!analysing->result) {
        browser_say(browser, TONE_ERROR, "%s", analysing->error.message);
        browser->fatal = is_first ? analysing->error : browser->fatal;
        return;
    }
    before_change(browser);
    list_invalidate(&browser->lists[VIEW_GRAPH]);
    document_free(browser->document);
    browser->document = analysing->result;
    analysing->result = NULL;
    if (!is_first && browser->profiling)
        start_profiling(browser); // Again, at the new sizes.
    document_set_profile(browser->document, browser->profile);
    document_set_stats(browser->document, browser->stats);
    free(browser->is_collapsed);
    browser->is_collapsed = NULL;
    after_change(browser);
    list_refresh(browser, &browser->lists[VIEW_GRAPH]);
}

bool browser_is_analysed(Browser *browser)
{
    if (browser->document->inference)
        return true;
    if (!browser->analysing.job.is_running)
        start_analysis(browser, &browser->analysing.bindings);
    browser_say(browser, TONE_PLAIN, "That needs the shapes, which are on their way.");
    return false;
}

static void weigh(void *context, Progress *progress)
{
    Browser *browser = context;
    weights_measure(browser->model, browser->stats, NULL, progress);
}

void start_weighing(Browser *browser)
{
    WeightId waiting = 0;
    while (waiting < browser->model->weights.count && browser->stats[waiting].is_ready)
        waiting++;
    if (waiting < browser->model->weights.count && !browser->weighing.is_running)
        job_start(&browser->weighing, weigh, browser, browser->terminal.wake[1]);
}

static void stop_profiling(Browser *browser)
{
    profiling_stop(browser->profiling);
    browser->profiling = NULL;
    browser->is_paused = false;
}

void start_profiling(Browser *browser)
{
    stop_profiling(browser);
    const Bindings *bindings =
        browser->document->inference ? &browser->document->bindings : &browser->analysing.bindings;
    browser->profile_refusal.message[0] = '\0';
    browser->profiling = profiling_start(browser->model, bindings, &browser->profile_options,
                                         &browser->profile_refusal);
}

static void collect_profile(Browser *browser)
{
    Profile *latest;
    ProfilingState state = profiling_poll(browser->profiling, &latest, &browser->profile_refusal);
    if (latest) {
        before_change(browser);
        document_set_profile(browser->document, latest);
        profile_free(browser->profile);
        browser->profile = latest;
        after_change(browser);
    }
    if (state == PROFILING_BUSY)
        return;
    stop_profiling(browser);
    if (state == PROFILING_REFUSED)
        browser_say(browser, TONE_ERROR, "%s", browser->profile_refusal.message);
    else if (browser->profile && findings_count(&browser->profile->findings, SEVERITY_ERROR))
        browser_say(browser, TONE_ERROR, "The run failed. Findings (7) says where.");
}

void collect_work(Browser *browser)
{
    collect_export(browser);
    if (browser->exporting.job.is_running)
        return;
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        list_collect(&browser->lists[view], 0);
    if (job_finish(&browser->analysing.job, 0))
        collect_analysis(browser);
    if (job_finish(&browser->weighing, 0)) {
        before_change(browser);
        document_set_stats(browser->document, browser->stats);
        after_change(browser);
    }
    if (browser->profiling)
        collect_profile(browser);
}

const Progress *work_in_progress(Browser *browser)
{
    const Job *const jobs[] = {&browser->exporting.job, &browser->analysing.job,
                               &current_list(browser)->job, &browser->weighing};
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        if (jobs[i]->is_running)
            return &jobs[i]->progress;
    return NULL;
}

bool cancel_work(Browser *browser)
{
    if (browser->exporting.job.is_running)
        job_cancel(&browser->exporting.job);
    else if (browser->analysing.job.is_running)
        drop_analysis(&browser->analysing);
    else if (browser->weighing.is_running)
        job_cancel(&browser->weighing);
    else if (browser->profiling)
        stop_profiling(browser);
    else
        return false;
    browser_say(browser, TONE_PLAIN, "Stopped.");
    return true;
}
