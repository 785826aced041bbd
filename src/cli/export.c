// onnxtop export
#include "onnxtop/export.h"
#include "cli.h"
#include <stdlib.h>

static bool export_selection(Run *run, Lines *log)
{
    const Options *options = run->options;
    ExportOptions how = {options->folds, options->simplifies, options->fixes,
                         options->keeps_weights};
    Selection selection;
    if (!options->output && !options->bug_report)
        return error_set(
            &run->error,
            "say where to write: -o FILE.svg, .png, .dot or .onnx, or --bug-report DIR");
    if (!run_analyse(run) ||
        !select_nodes(run->document,
                      &(SelectionRequest){options->around, options->from, options->to,
                                          options->inside, options->where, options->depth},
                      &selection, &run->error))
        return false;
    bool is_written =
        (!options->output ||
         export_file(run->document, &selection, &how, options->output, NULL, log, &run->error)) &&
        (!options->bug_report || export_bug_report(run->document, selection.focus, &how,
                                                   options->bug_report, NULL, log, &run->error));
    free(selection.nodes.items);
    return is_written;
}

int run_export(Run *run)
{
    Lines log = {0};
    bool is_written = export_selection(run, &log);
    if (is_written && run->options->is_json)
        json_write(stdout, json_pack("{s:o}", "log", json_of_lines(run->model, &log)));
    else if (is_written)
        page_write_lines(&run->page, &log);
    lines_free(&log);
    return is_written ? EXIT_FINE : EXIT_UNUSABLE;
}
