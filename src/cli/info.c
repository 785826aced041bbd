// onnxtop info
#include "cli.h"

int run_info(Run *run)
{
    if (!run_analyse(run))
        return EXIT_UNUSABLE;
    if (run->options->is_json) {
        json_write(stdout, json_of_model(run->document));
        return EXIT_FINE;
    }
    Lines lines = {0};
    describe_model(run->document, &lines);
    page_write_lines(&run->page, &lines);
    lines_free(&lines);
    return EXIT_FINE;
}
