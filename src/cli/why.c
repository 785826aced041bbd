// onnxtop why
#include "cli.h"

int run_why(Run *run)
{
    Named named;
    if (!model_find(run->model, str_of(run->options->operands.items[1]), &named, &run->error) ||
        !run_analyse(run))
        return EXIT_UNUSABLE;
    if (named.value == NO_ID) {
        error_set(&run->error, "that node has no first output to explain");
        return EXIT_UNUSABLE;
    }
    Lines lines = {0};
    why_value(run->document->inference, named.value, &lines);
    if (run->options->is_json)
        json_write(stdout, json_pack("{s:o, s:o}", "value",
                                     json_of_row(&values_table, run->document, named.value),
                                     "chain", json_of_lines(run->model, &lines)));
    else
        page_write_lines(&run->page, &lines);
    lines_free(&lines);
    return EXIT_FINE;
}
