// onnxtop profile
#include "cli.h"
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_ROWS = 20, USUAL_TOTALS = 8, POLL_MS = 200 };

// A signal ends the program at once, and the worker then cleans up after itself.
static bool measure(Run *run)
{
    Profiling *profiling =
        profiling_start(run->model, &run->bindings, &run->options->profile, &run->error);
    ProfilingState state = profiling ? PROFILING_BUSY : PROFILING_REFUSED;
    bool shows_stage = isatty(STDERR_FILENO);
    while (state == PROFILING_BUSY) {
        Profile *latest;
        poll(&(struct pollfd){profiling_descriptor(profiling), POLLIN}, 1, POLL_MS);
        state = profiling_poll(profiling, &latest, &run->error);
        if (latest) {
            profile_free(run->profile);
            run->profile = latest;
        }
        if (shows_stage)
            fprintf(stderr, "\r%-40s\r", state == PROFILING_BUSY ? profiling_stage(profiling) : "");
    }
    profiling_stop(profiling);
    return state == PROFILING_DONE &&
           (run->profile || error_set(&run->error, "the worker gave no profile"));
}

// They are opened first, so that a path that cannot be written is refused before the long part.
static bool open_outputs(Run *run, OutputFile *outputs)
{
    const char *const paths[] = {run->options->save, run->options->perfetto, run->options->csv};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && (!model_guard_output(run->model, paths[i], &run->error) ||
                         !output_open(&outputs[i], paths[i], &run->error)))
            return false;
    return true;
}

static bool write_outputs(Run *run, OutputFile *outputs, IdList rows)
{
    if (outputs[0].stream)
        profile_write(outputs[0].stream, run->document, run->profile);
    if (outputs[1].stream)
        json_write(outputs[1].stream, json_of_timeline(run->document));
    if (outputs[2].stream)
        csv_write_table(outputs[2].stream, &kernels_table, run->document, rows);
    for (int i = 0; i < 3; i++)
        if (outputs[i].stream && !output_commit(&outputs[i], &run->error))
            return false;
    return true;
}

static void write_totals(Run *run, const Table *table)
{
    IdVec rows = table_all_rows(table, run->document);
    uint32_t kept = 0;
    if (table == &ops_table)
        table_sort(table, run->document, table_find_column(table, "time_us"), false, &rows, NULL);
    // Modules keep their tree, so only those that matter are listed.
    FOR_IDS (row, ids_of(rows))
        if (table == &ops_table
                ? kept < USUAL_TOTALS && document_op_time_us(run->document, row) > 0
                : document_module_time_us(run->document, row) >= run->profile->total_us / 10)
            rows.items[kept++] = row;
    if (kept > 1) {
        putchar('\n');
        page_write_table(&run->page, table, run->document, (IdList){rows.items, kept});
    }
    free(rows.items);
}

static void write_text(Run *run, IdList rows, const Lines *comparison)
{
    Lines lines = {0};
    IdVec findings = {0};
    if (*run->profile->runtime)
        describe_profile(run->document, &lines);
    page_write_lines(&run->page, &lines);
    if (run->profile->kernels.count) {
        uint32_t shown = run->options->top < 0 ? LESSER(rows.count, USUAL_ROWS) : rows.count;
        putchar('\n');
        page_write_table(&run->page, &kernels_table, run->document, (IdList){rows.items, shown});
        if (shown < rows.count)
            printf("and %s more; --top 0 lists all\n", human_count(rows.count - shown).text);
        write_totals(run, &ops_table);
        write_totals(run, &modules_table);
    }
    putchar('\n');
    page_write_lines(&run->page, comparison);
    // Notes about the model itself belong to `check`.
    const Findings *all = document_findings(run->document);
    for (uint32_t i = 0; i < all->list.count; i++)
        if (all->list.items[i].severity != SEVERITY_NOTE ||
            !strcmp(all->list.items[i].code, "not-finite"))
            VEC_PUSH(findings, i);
    run_write_findings(run, ids_of(findings));
    free(findings.items);
    lines_free(&lines);
}

static void write_report(Run *run, IdList rows, const Profile *baseline)
{
    Lines comparison = {0};
    json_t *compared = baseline ? compare_profiles(run->document, baseline, &comparison) : NULL;
    if (run->options->is_json) {
        json_t *report = json_of_profile(run->document, rows);
        json_object_set(report, "baseline", compared);
        json_write(stdout, report);
    } else {
        write_text(run, rows, &comparison);
    }
    json_decref(compared);
    lines_free(&comparison);
}

int run_profile(Run *run)
{
    const Options *options = run->options;
    OutputFile outputs[3] = {{0}};
    Profile *baseline = NULL;
    IdVec rows = {0};
    bool is_done =
        profile_check_options(&options->profile, &run->error) &&
        (!options->baseline || (baseline = profile_load(NULL, options->baseline, &run->error))) &&
        open_outputs(run, outputs) && (options->load || measure(run)) && run_analyse(run) &&
        run_choose_rows(run, &kernels_table, "time_us", &rows) &&
        write_outputs(run, outputs, ids_of(rows));
    if (is_done)
        write_report(run, ids_of(rows), baseline);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        output_discard(&outputs[i]);
    profile_free(baseline);
    free(rows.items);
    return !is_done                                                  ? EXIT_UNUSABLE
           : findings_count(&run->profile->findings, SEVERITY_ERROR) ? EXIT_FAULTS
                                                                     : EXIT_FINE;
}
