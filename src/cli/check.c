// onnxtop check
#include "cli.h"
#include <stdlib.h>

int run_check(Run *run)
{
    if (!run_analyse(run))
        return EXIT_UNUSABLE;
    double bytes;
    model_parameters(run->model, &bytes);
    bool reads_weights = run->options->reads_weights || bytes <= MOST_BYTES_READ_UNASKED;
    if (reads_weights)
        run_measure_weights(run, NULL);
    IdVec rows;
    if (!run_choose_rows(run, &findings_table, NULL, &rows))
        return EXIT_UNUSABLE;
    const Findings *findings = document_findings(run->document);
    if (run->options->is_json) {
        json_write(stdout, json_pack("{s:o, s:b}", "findings",
                                     json_of_findings(run->document, ids_of(rows)), "weights_read",
                                     reads_weights));
    } else {
        run_write_findings(run, ids_of(rows));
        printf("%s: %s.%s\n", arena_safe(&run->document->arena, str_of(run->model->path)),
               findings_summary(findings, &run->document->arena),
               reads_weights ? "" : " The weights were not read; --weights looks for NaN in them.");
    }
    free(rows.items);
    return findings_count(findings, SEVERITY_ERROR) ? EXIT_FAULTS : EXIT_FINE;
}
