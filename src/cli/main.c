// Starts a command, or a worker.
#include "cli.h"
#include "onnxtop/browser.h"
#include "onnxtop/export.h"
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

// A mapped file that shrinks, as when the model is exported again, faults on the next read.
static void end_on_changed_file(UNUSED int signal_number)
{
    static const char message[] = "onnxtop: " FILE_CHANGED "\n";
    browser_restore_terminal(); // NOLINT(bugprone-signal-handler): it makes system calls only.
    UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_UNUSABLE);
}

static Page standard_page(void)
{
    struct winsize size = {0};
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool is_terminal = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (Page){stdout,
                  is_terminal && !(no_colour && *no_colour) && terminal &&
                      strcmp(terminal, "dumb") != 0,
                  size.ws_col};
}

static bool open_model(Run *run)
{
    const Options *options = run->options;
    for (uint32_t i = 0; i < options->dims.count; i++)
        if (!bindings_parse_dims(&run->bindings, str_of(options->dims.items[i]), &run->error))
            return false;
    for (uint32_t i = 0; i < options->shapes.count; i++)
        if (!bindings_parse_shape(&run->bindings, str_of(options->shapes.items[i]), &run->error))
            return false;
    run->model = model_open(options->operands.items[0], &run->error);
    return run->model &&
           inputs_bind_files(run->model, options->profile.inputs, &run->bindings, &run->error);
}

static int dispatch(Run *run)
{
    const Options *options = run->options;
    if (options->wants_version)
        puts("onnxtop " ONNXTOP_VERSION);
    else if (options->wants_help)
        write_help(stdout, options->command);
    else if (options->generate)
        return write_generated(stdout, options->generate, &run->error) ? EXIT_FINE : EXIT_UNUSABLE;
    else
        return !options->operands.count || open_model(run) ? commands[options->command].run(run)
                                                           : EXIT_UNUSABLE;
    return EXIT_FINE;
}

int main(int argc, char **argv)
{
    signal(SIGBUS, end_on_changed_file);
    signal(SIGXFSZ, SIG_IGN); // A file that grows past a limit is then an ordinary write error.
    if (argc > 2 && !strcmp(argv[1], "--worker")) {
        prctl(PR_SET_NAME, "onnxtop-worker"); // Else `top` calls it "exe".
        _exit((strcmp(argv[2], "layout") ? profile_worker_main : layout_worker_main)(argc - 2,
                                                                                     argv + 2));
    }
    Options options;
    Run run = {&options, .page = standard_page()};
    int status = options_parse(&options, argc, argv, &run.error) ? dispatch(&run) : EXIT_UNUSABLE;
    if (status != EXIT_UNUSABLE && (fflush(stdout) || ferror(stdout))) {
        error_set(&run.error, "cannot write the output: %s", strerror(errno));
        status = EXIT_UNUSABLE;
    }
    if (run.model && !file_is_unchanged(&run.model->file, &run.error))
        status = EXIT_UNUSABLE;
    if (run.error.message[0])
        fprintf(stderr, "onnxtop: %s\n", run.error.message);
    document_free(run.document);
    profile_free(run.profile);
    free(run.stats);
    model_close(run.model);
    bindings_free(&run.bindings);
    options_free(&options);
    return status;
}
