// Starts the profiling worker and listens to it. Whatever becomes of it is only a result.
#include "client.h"
#include "onnxtop/profiler.h"
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

struct Profiling {
    const Model *model;
    Worker worker;
    Arena arena;
    char *folder;
    Text unread;
    char stage[64];
    double timeout_us, heard_us;
    bool is_paused, is_refused;
};

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void remove_folder(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

// Paths and names need not be UTF-8, so the job is a list of arguments: a key, then its value.
static void add_argument(Words *arguments, const char *key, const char *value)
{
    if (value) {
        VEC_PUSH(*arguments, key);
        VEC_PUSH(*arguments, value);
    }
}

static Words job_arguments(Profiling *profiling, const Bindings *bindings,
                           const ProfileOptions *options)
{
    Arena *arena = &profiling->arena;
    Words arguments = {0};
    VEC_PUSH(arguments, "profile");
    add_argument(&arguments, profiling->model->file.is_stream ? "stream" : "model",
                 profiling->model->path);
    add_argument(&arguments, "folder", profiling->folder);
    add_argument(&arguments, "device", options->device);
    add_argument(&arguments, "runtime", options->runtime);
    add_argument(&arguments, "level", options->level);
    add_argument(&arguments, "numbers",
                 arena_printf(arena, "%lld %lld %lld %.17g %d %d", (long long)options->runs,
                              (long long)options->warmup, (long long)options->threads,
                              options->duration_s, options->finds_nan, options->is_live));
    for (uint32_t i = 0; i < options->inputs.count; i++)
        add_argument(&arguments, "input", options->inputs.items[i]);
    for (uint32_t i = 0; i < options->custom_ops.count; i++)
        add_argument(&arguments, "custom-ops", options->custom_ops.items[i]);
    for (uint32_t i = 0; i < bindings->dims.count; i++)
        add_argument(&arguments, "dim",
                     arena_printf(arena, "%lld %s", (long long)bindings->dims.items[i].size,
                                  bindings->dims.items[i].name.data));
    for (uint32_t i = 0; i < bindings->shapes.count; i++) {
        Text text = {0};
        for (uint32_t axis = 0; axis < bindings->shapes.items[i].shape.count; axis++)
            text_printf(&text, "%lld,", (long long)bindings->shapes.items[i].shape.items[axis]);
        text_printf(&text, " %s", bindings->shapes.items[i].input.data);
        add_argument(&arguments, "shape", text_finish(&text, arena));
    }
    VEC_PUSH(arguments, NULL);
    return arguments;
}

Profiling *profiling_start(const Model *model, const Bindings *bindings,
                           const ProfileOptions *options, Error *error)
{
    Profiling *profiling = ALLOCATE(Profiling, 1);
    const char *temporary = getenv("TMPDIR");
    *profiling = (Profiling){model, .stage = "starting", .timeout_us = options->timeout_s * 1e6,
                             .heard_us = clock_us()};
    profiling->folder = arena_printf(&profiling->arena, "%s/onnxtop-XXXXXX",
                                     temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(profiling->folder)) {
        error_set(error, "cannot make the folder %s: %s; set TMPDIR", profiling->folder,
                  strerror(errno));
        profiling->folder = NULL;
    } else {
        Words arguments = job_arguments(profiling, bindings, options);
        if (worker_start(&profiling->worker, arguments.items, model->file.descriptor, error))
            fcntl(profiling->worker.replies, F_SETFL, O_NONBLOCK);
        free(arguments.items);
    }
    if (profiling->worker.pid > 0)
        return profiling;
    profiling_stop(profiling);
    return NULL;
}

int profiling_descriptor(const Profiling *profiling)
{
    return profiling->worker.replies;
}

const char *profiling_stage(const Profiling *profiling)
{
    return profiling->stage;
}

static void take_replies(Profiling *profiling, Profile **latest, Error *error)
{
    Str rest = text_str(&profiling->unread);
    while (rest.length && memchr(rest.data, '\n', rest.length)) {
        Str line = str_split(&rest, '\n');
        if (str_starts(line, REPLY_STAGE)) {
            snprintf(profiling->stage, sizeof profiling->stage, "%.*s",
                     (int)(line.length - strlen(REPLY_STAGE)), line.data + strlen(REPLY_STAGE));
        } else if (str_starts(line, REPLY_REFUSAL)) {
            error_set(error, "%.*s", (int)(line.length - strlen(REPLY_REFUSAL)),
                      line.data + strlen(REPLY_REFUSAL));
            profiling->is_refused = true;
        } else {
            profile_free(*latest);
            *latest = profile_parse(profiling->model, line, "the worker's reply", error);
            profiling->is_refused |= !*latest;
        }
    }
    if (rest.length)
        memmove(profiling->unread.data, rest.data, rest.length);
    profiling->unread.length = rest.length;
}

static void report_death(Profiling *profiling, bool is_late, const Error *how, Profile **latest)
{
    Str cause = str_of(how->message);
    const char *advice =
        is_late ? "Raise --timeout if it is only slow."
        : str_contains(cause, "signal 9 ") || str_contains(cause, "memory")
            ? "It most likely ran out of memory; try smaller sizes with --dim."
        : str_contains(cause, "signal 8 ")
            ? "That is an integer Div or Mod by zero; give real data with --input."
            : "That is a fault in the runtime or in a custom op; try --optimize none.";
    if (!*latest)
        *latest = profile_new();
    findings_add(&(*latest)->findings, SEVERITY_ERROR, is_late ? "run-timeout" : "run-crashed",
                 NO_ID, NO_ID, "ONNX Runtime stopped while %s: %s. %s", profiling->stage,
                 is_late ? arena_printf(&profiling->arena, "it gave no sign for %g s",
                                        profiling->timeout_us / 1e6)
                         : how->message,
                 advice);
    profile_index(*latest, profiling->model);
}

ProfilingState profiling_poll(Profiling *profiling, Profile **latest, Error *error)
{
    char piece[1 << 16];
    ssize_t got;
    *latest = NULL;
    while ((got = read(profiling->worker.replies, piece, sizeof piece)) > 0) {
        text_add_str(&profiling->unread, (Str){piece, (size_t)got});
        profiling->heard_us = clock_us();
    }
    take_replies(profiling, latest, error);
    bool is_late = got && !profiling->is_paused && profiling->timeout_us > 0 &&
                   clock_us() > profiling->heard_us + profiling->timeout_us;
    if (got && !is_late)
        return PROFILING_BUSY;
    Error how;
    if (!worker_finish(&profiling->worker, is_late, &how) && !profiling->is_refused)
        report_death(profiling, is_late, &how, latest);
    return profiling->is_refused ? PROFILING_REFUSED : PROFILING_DONE;
}

void profiling_pause(Profiling *profiling, bool is_paused)
{
    const char *path = arena_printf(&profiling->arena, "%s/%s", profiling->folder, PAUSE_FILE);
    profiling->is_paused = is_paused;
    profiling->heard_us = clock_us();
    if (is_paused)
        close(creat(path, 0600));
    else
        unlink(path);
}

void profiling_stop(Profiling *profiling)
{
    if (!profiling)
        return;
    Error ignored;
    if (profiling->worker.pid > 0)
        worker_finish(&profiling->worker, true, &ignored);
    if (profiling->folder)
        remove_folder(profiling->folder);
    free(profiling->unread.data);
    arena_free(&profiling->arena);
    free(profiling);
}
