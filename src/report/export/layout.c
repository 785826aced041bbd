// Lays a picture out with libgvc, which is loaded in a worker: it may be absent, slow, or crash.
#include "picture.h"
#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LAYOUT_SECONDS = 30, POLL_MS = 20 };
#define LAYOUT_BYTES ((rlim_t)2 << 30)

static const char advice[] = "Graphviz is not installed. Get it with `apt install graphviz` or "
                             "`conda install graphviz`, or export a .dot file";

static void *open_graphviz(Arena *arena)
{
    static const char *const names[] = {"libgvc.so.6", "libgvc.so.7", "libgvc.so"};
    const char *prefix = getenv("CONDA_PREFIX");
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !library; i++) {
        library = dlopen(names[i], RTLD_NOW);
        if (!library && prefix)
            library = dlopen(arena_printf(arena, "%s/lib/%s", prefix, names[i]), RTLD_NOW);
    }
    return library;
}

bool graphviz_doctor(Lines *lines)
{
    void *library = open_graphviz(&lines->arena);
    Dl_info place;
    if (library && dladdr(dlsym(library, "gvContext"), &place))
        lines_add(lines, 0, NO_ID, "Graphviz      %s",
                  arena_safe(&lines->arena, str_of(place.dli_fname)));
    else
        lines_add(lines, 0, NO_ID, "Graphviz      none. %s.", advice)->tone = TONE_WARNING;
    return library != NULL;
}

static void limit_memory(void)
{
    char counts[64] = "";
    FILE *status = fopen("/proc/self/statm", "r");
    rlim_t used = status && fgets(counts, sizeof counts, status)
                      ? strtoul(counts, NULL, 10) * (unsigned long)getpagesize()
                      : 0;
    setrlimit(RLIMIT_AS, &(struct rlimit){used + LAYOUT_BYTES, used + LAYOUT_BYTES});
    if (status)
        fclose(status);
}

// The worker ends with _exit, so it frees nothing.
int layout_worker_main(int argc, char **argv)
{
    Arena arena = {0};
    void *library = open_graphviz(&arena);
    if (!library || argc != 2) {
        fputs(advice, stderr);
        return 1;
    }
    limit_memory();
    void *(*new_context)(void) = dlsym(library, "gvContext"),
         *(*read_graph)(FILE *, void *) = dlsym(library, "agread");
    int (*lay_out_graph)(void *, void *, const char *) = dlsym(library, "gvLayout"),
                                                    (*render)(void *, void *, const char *,
                                                              FILE *) = dlsym(library, "gvRender");
    int (*set)(void *, const char *, const char *, const char *) = dlsym(library, "agsafeset");
    FILE *input = fdopen(WORKER_INPUT_FD, "r"), *output = fdopen(WORKER_REPLY_FD, "w");
    void *context = new_context(), *graph = input && output ? read_graph(input, NULL) : NULL;
    if (graph && !strcmp(argv[1], "png"))
        set(graph, "size", "160,160", ""); // In inches: viewers refuse a larger bitmap.
    return !graph || lay_out_graph(context, graph, "dot") ||
           render(context, graph, argv[1], output) || fflush(output);
}

bool lay_out(Str dot, const char *format, Progress *progress, Text *picture, Error *error)
{
    Worker worker;
    int input = memfd_create("onnxtop-dot", MFD_CLOEXEC);
    bool is_started = (pwrite(input, dot.data, dot.length, 0) == (ssize_t)dot.length ||
                       error_set(error, "cannot hand the picture to Graphviz")) &&
                      worker_start(&worker, (const char *[]){"layout", format, NULL}, input, error);
    close(input);
    if (!is_started)
        return false;
    progress_begin(progress, "drawing", 0);
    ssize_t got = 1;
    for (double end = clock_us() + LAYOUT_SECONDS * 1e6;
         got > 0 && clock_us() < end && progress_advance(progress, 0);) {
        char piece[1 << 16];
        if (poll(&(struct pollfd){worker.replies, POLLIN}, 1, POLL_MS) > 0 &&
            (got = read(worker.replies, piece, sizeof piece)) > 0)
            text_add_str(picture, (Str){piece, (size_t)got});
    }
    Error why;
    bool is_finished = worker_finish(&worker, got > 0, &why);
    if (got > 0)
        return error_set(error,
                         "the layout was stopped, or took over %d s; draw less, with --fold or a "
                         "smaller --depth",
                         LAYOUT_SECONDS);
    return is_finished || error_set(error, "cannot draw: %s", why.message);
}
