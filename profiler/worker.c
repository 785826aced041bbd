// The profiling worker: takes its job, finds a runtime and a device, and chooses sizes.
#include "bench.h"
#include "client.h"
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SIGN_OF_LIFE_US = 200000 };

void bench_tell(Bench *bench, const char *stage)
{
    if (stage == bench->stage && clock_us() < bench->told_us + SIGN_OF_LIFE_US)
        return;
    bench->stage = stage;
    bench->told_us = clock_us();
    fprintf(bench->replies, REPLY_STAGE "%s\n", stage);
    fflush(bench->replies);
}

static void read_binding(Bench *bench, bool is_shape, Str rest)
{
    int64_t sizes[MOST_RANK] = {0};
    uint32_t rank = 0;
    for (Str list = str_split(&rest, ' '); list.length && rank < MOST_RANK; rank++)
        str_to_int(str_split(&list, ','), &sizes[rank]);
    if (is_shape)
        bindings_add_shape(&bench->bindings, rest, (Ints){sizes, rank});
    else
        bindings_add_dim(&bench->bindings, rest, sizes[0]);
}

static void read_numbers(ProfileOptions *options, char *text)
{
    options->runs = strtoll(text, &text, 10);
    options->warmup = strtoll(text, &text, 10);
    options->threads = strtoll(text, &text, 10);
    options->duration_s = strtod(text, &text);
    options->finds_nan = strtol(text, &text, 10);
    options->is_live = strtol(text, &text, 10);
}

static void read_job(Bench *bench, int argc, char **argv)
{
    ProfileOptions *options = &bench->options;
    const struct {
        const char *key, **text;
    } texts[] = {{"folder", &bench->folder},
                 {"device", &options->device},
                 {"runtime", &options->runtime},
                 {"level", &options->level}};
    for (int i = 3; i + 1 < argc; i += 2) {
        Str key = str_of(argv[i]);
        for (size_t k = 0; k < COUNT_OF(texts); k++)
            *texts[k].text = str_is(key, texts[k].key) ? argv[i + 1] : *texts[k].text;
        if (str_is(key, "numbers"))
            read_numbers(options, argv[i + 1]);
        else if (word_in(key, "dim shape"))
            read_binding(bench, str_is(key, "shape"), str_of(argv[i + 1]));
        else if (word_in(key, "input custom-ops"))
            VEC_PUSH(*(str_is(key, "input") ? &options->inputs : &options->custom_ops),
                     argv[i + 1]);
    }
}

// If the parent is killed outright, nobody else is left to remove the folder.
static void *outlive_parent(void *folder)
{
    while (poll(&(struct pollfd){WORKER_REPLY_FD}, 1, -1) <= 0)
        continue;
    remove_folder(folder);
    _exit(1);
}

static bool choose_sizes(Bench *bench, Error *error)
{
    Inference *open = infer_model(bench->model, &bench->bindings, NULL, error);
    if (!open)
        return false;
    int64_t *sizes = sizes_unset(open, &bench->arena);
    sizes_choose(open, sizes);
    for (uint32_t id = 0; id < dim_symbol_count(open->pool); id++)
        if (dim_symbol_at(open->pool, id)->is_input)
            bindings_add_dim(&bench->bindings, str_of(dim_symbol_at(open->pool, id)->name),
                             sizes[id]);
    inference_free(open);
    bench->document = document_new(bench->model, &bench->bindings, NULL, error);
    if (bench->document)
        bench->common->sizes = document_sizes_label(bench->document, &bench->arena);
    return bench->document != NULL;
}

static bool choose_device(Bench *bench, Error *error)
{
    int wanted;
    Error why;
    parse_device(bench->options.device, &wanted);
    bench->cuda.device = -1;
    bench->common->device = "cpu";
    if (wanted >= 0 &&
        cuda_open(&bench->cuda, &bench->runtime, &bench->options, wanted, NULL, &why)) {
        bench->common->device = arena_printf(&bench->arena, "cuda:%d", wanted);
        bench->common->device_reason = bench->cuda.name;
    } else if (wanted >= 0 && bench->options.device) {
        return error_set(error, "cannot use CUDA: %s", why.message);
    } else {
        bench->common->device_reason =
            wanted < 0 ? "The CPU, as asked."
                       : arena_printf(&bench->arena, "The CPU, because %s", why.message);
    }
    return true;
}

static bool prepare(Bench *bench, const char *path, bool is_stream, Error *error)
{
    MappedFile file;
    if (!file_map(&file, arena_printf(&bench->arena, "/proc/self/fd/%d", WORKER_INPUT_FD), error))
        return false;
    file.is_stream = is_stream;
    bench_tell(bench, "loading the runtime");
    if (!runtime_open(&bench->runtime, &bench->options, &bench->arena, error) ||
        !choose_device(bench, error) || !(bench->model = model_open_mapped(file, path, error)))
        return false;
    bench->common->runtime = arena_printf(&bench->arena, "ONNX Runtime %s", bench->runtime.version);
    bench->common->runtime_path = bench->runtime.path;
    bench_tell(bench, "making inputs");
    return choose_sizes(bench, error) && bench_make_feeds(bench, error);
}

int profile_worker_main(int argc, char **argv)
{
    Bench bench = {.replies = fdopen(WORKER_REPLY_FD, "w")};
    read_job(&bench, argc, argv);
    if (!bench.replies || !bench.folder)
        return 2;
    pthread_t watcher;
    signal(SIGPIPE, SIG_IGN);
    if (!pthread_create(&watcher, NULL, outlive_parent, (void *)bench.folder))
        prctl(PR_SET_PDEATHSIG, 0);
    Error error;
    bench.common = profile_new();
    if (prepare(&bench, argv[2], !strcmp(argv[1], "stream"), &error))
        bench_measure(&bench);
    else
        fprintf(bench.replies, REPLY_REFUSAL "%s\n", error.message);
    fflush(bench.replies);
    _exit(0); // Unloading the runtime would only take time.
}
