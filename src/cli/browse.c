// onnxtop MODEL
#include "cli.h"
#include "onnxtop/browser.h"
#include <unistd.h>

int run_browser(Run *run)
{
    const Options *options = run->options;
    bool is_timed = options->wants_profile || options->profile.finds_nan;
    if (!isatty(STDOUT_FILENO) || options->is_json)
        return is_timed || options->load ? run_profile(run) : run_info(run);
    if (!profile_check_options(&options->profile, &run->error) ||
        (options->load && !(run->profile = profile_load(run->model, options->load, &run->error))))
        return EXIT_UNUSABLE;
    BrowserStart start = {run->model,   &run->bindings, &options->profile,
                          run->profile, options->where, is_timed && !options->load};
    run->profile = NULL;
    return browser_run(&start, &run->error) ? EXIT_FINE : EXIT_UNUSABLE;
}
