#include "device.h"
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Cuda *cuda;
    Lines *log;
    Words folders; // Patterns of the places that NVIDIA's libraries may be in.
    Text missing;
    Arena arena;
} Search;

// The driver's functions return 0 for success.
#define DRIVER(cuda, name, ...) ((int (*)(__VA_ARGS__))dlsym((cuda)->driver, name))

static bool lacks(Search *search, const char *piece, const char *what)
{
    text_printf(&search->missing, "%s%s", search->missing.length ? "; " : "", what);
    if (search->log)
        lines_add(search->log, 0, NO_ID, "%-13s %s", piece, what)->tone = TONE_WARNING;
    return false;
}

static bool has(Search *search, const char *piece, const char *what)
{
    if (search->log)
        lines_add(search->log, 0, NO_ID, "%-13s %s", piece,
                  arena_safe(&search->log->arena, str_of(what)));
    return true;
}

static bool open_device(Search *search, int device)
{
    Cuda *cuda = search->cuda;
    int count = 0, handle = 0, code;
    size_t total;
    if (!(cuda->driver = dlopen("libcuda.so.1", RTLD_NOW)))
        return lacks(search, "Driver",
                     "there is no NVIDIA driver (libcuda.so.1): install one, or start the "
                     "container with --gpus");
    if ((code = DRIVER(cuda, "cuInit", unsigned)(0)) ||
        (code = DRIVER(cuda, "cuDeviceGetCount", int *)(&count)) || device >= count)
        return lacks(search, "Device",
                     arena_printf(&search->arena,
                                  "the driver shows no device %d (%d found, CUDA status %d): check "
                                  "nvidia-smi and CUDA_VISIBLE_DEVICES",
                                  device, count, code));
    if ((code = DRIVER(cuda, "cuDeviceGet", int *, int)(&handle, device)) ||
        (code = DRIVER(cuda, "cuDeviceGetName", char *, int, int)(cuda->name, sizeof cuda->name,
                                                                  handle)) ||
        (code = DRIVER(cuda, "cuDevicePrimaryCtxRetain", void **, int)(&cuda->context, handle)) ||
        (code = DRIVER(cuda, "cuCtxSetCurrent", void *)(cuda->context)) ||
        (code = DRIVER(cuda, "cuMemGetInfo_v2", size_t *, size_t *)(&cuda->free_bytes, &total)))
        return lacks(search, "Device",
                     arena_printf(&search->arena,
                                  "device %d cannot be used (CUDA status %d): it may be full, or "
                                  "held by another process",
                                  device, code));
    return has(search, "Device", cuda->name);
}

static void list_folders(Search *search, const Runtime *runtime, const ProfileOptions *options)
{
    Arena *arena = &search->arena;
    const char *slash = strrchr(runtime->path, '/'),
               *toolkit = getenv("CUDA_HOME") ? getenv("CUDA_HOME") : getenv("CUDA_PATH");
    const char *own = glob_quoted(
        arena_string(arena, (Str){runtime->path, slash ? (size_t)(slash - runtime->path) : 0}),
        arena);
    VEC_PUSH(search->folders, arena_printf(arena, "%s/{.,../../nvidia/*/lib}", own));
    Words prefixes = environment_prefixes(options, arena);
    for (uint32_t i = 0; i < prefixes.count; i++)
        VEC_PUSH(search->folders,
                 arena_printf(arena, "%s/{lib,lib/python3*/site-packages/nvidia/*/lib}",
                              glob_quoted(prefixes.items[i], arena)));
    VEC_PUSH(search->folders,
             arena_printf(arena, "%s/{lib,lib64,extras/CUPTI/lib64}",
                          toolkit ? glob_quoted(toolkit, arena) : "/usr/local/cuda*"));
    free(prefixes.items);
}

// Once it is loaded by its path, the provider finds it by its name.
static void *load_library(Search *search, const char *name)
{
    void *library = NULL;
    const char *path = name;
    for (uint32_t i = 0; i < search->folders.count && !library; i++)
        if ((path =
                 newest_match(arena_printf(&search->arena, "%s/%s", search->folders.items[i], name),
                              &search->arena)))
            library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        library = dlopen(path = name, RTLD_LAZY | RTLD_GLOBAL);
    const char *piece = str_starts(str_of(name), "libcupti")   ? "CUPTI"
                        : str_starts(str_of(name), "libcudnn") ? "cuDNN"
                                                               : "CUDA library";
    if (library)
        has(search, piece, path);
    else
        lacks(search, piece,
              arena_printf(&search->arena, "%s (%s) was not found: pip install %s", piece, name,
                           piece[1] == 'U' && piece[2] == 'P'
                               ? (str_ends(str_of(name), ".12") ? "nvidia-cuda-cupti-cu12"
                                                                : "nvidia-cuda-cupti")
                               : "'onnxruntime-gpu[cuda,cudnn]'"));
    return library;
}

// The NVIDIA libraries that the provider is linked to, in the order that it lists them.
static Words needed_libraries(Str file, Arena *arena)
{
    Words names = {0};
    const Elf64_Ehdr *header = (const void *)file.data;
    if (file.length < sizeof *header || !str_starts(file, ELFMAG) ||
        header->e_shoff > file.length ||
        header->e_shnum > (file.length - header->e_shoff) / sizeof(Elf64_Shdr))
        return names;
    const Elf64_Shdr *sections = (const void *)(file.data + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        bool is_dynamic = section->sh_type == SHT_DYNAMIC && section->sh_link < header->e_shnum &&
                          section->sh_offset <= file.length &&
                          section->sh_size <= file.length - section->sh_offset;
        for (size_t i = 0; is_dynamic && i < section->sh_size / sizeof(Elf64_Dyn); i++) {
            const Elf64_Dyn *entry =
                (const Elf64_Dyn *)(const void *)(file.data + section->sh_offset) + i;
            Str rest = str_slice(file,
                                 entry->d_tag == DT_NEEDED
                                     ? sections[section->sh_link].sh_offset + entry->d_un.d_val
                                     : file.length,
                                 file.length),
                name = str_split(&rest, '\0');
            if ((str_starts(name, "libcu") || str_starts(name, "libnv")) &&
                !str_starts(name, "libcuda.so"))
                VEC_PUSH(names, arena_string(arena, name));
        }
    }
    return names;
}

// Returns CUPTI, of the same CUDA release as the provider; NULL if anything is missing.
static void *load_libraries(Search *search, const Runtime *runtime)
{
    const char *slash = strrchr(runtime->path, '/'), *major = ".13";
    const char *provider = arena_printf(&search->arena, "%.*s/libonnxruntime_providers_cuda.so",
                                        slash ? (int)(slash - runtime->path) : 0, runtime->path);
    MappedFile file;
    Error ignored;
    if (!file_map(&file, provider, &ignored)) {
        lacks(search, "CUDA provider",
              "this ONNX Runtime is a CPU-only build: pip install onnxruntime-gpu in its place");
        return NULL;
    }
    has(search, "CUDA provider", provider);
    Words names = needed_libraries(file.bytes, &search->arena);
    bool has_all = true, has_cudnn = false;
    for (uint32_t i = 0; i < names.count; i++) {
        has_all &= load_library(search, names.items[i]) != NULL;
        has_cudnn |= str_starts(str_of(names.items[i]), "libcudnn");
        major = str_starts(str_of(names.items[i]), "libcublas") ||
                        str_starts(str_of(names.items[i]), "libcudart")
                    ? strrchr(names.items[i], '.')
                    : major;
    }
    has_all &= has_cudnn ||
               load_library(search,
                            "libcudnn.so.9"); // Newer providers load it only when it is first used.
    void *cupti = load_library(search, arena_printf(&search->arena, "libcupti.so%s", major));
    free(names.items);
    file_unmap(&file);
    return has_all ? cupti : NULL;
}

bool cuda_open(Cuda *cuda, Runtime *runtime, const ProfileOptions *options, int device, Lines *log,
               Error *error)
{
    Search search = {cuda, log};
    Error why;
    list_folders(&search, runtime, options);
    void *cupti = load_libraries(&search, runtime);
    // With a CPU-only runtime there is no need to wake the GPU, unless all is to be listed.
    bool has_device = (cupti || log || options->device) && open_device(&search, device);
    if ((!collector_is_built() && (cupti || log)) || (cupti && has_device))
        cupti = collector_open(cupti, &why) || lacks(&search, "CUPTI", why.message) ? cupti : NULL;
    bool works = cupti && has_device &&
                 (runtime_try_cuda(runtime, device) ||
                  lacks(&search, "CUDA provider",
                        arena_safe(&search.arena, text_str(&runtime->last_message))));
    cuda->device = works ? device : -1;
    if (!works)
        error_set(error, "%s.", text_cstr(&search.missing));
    free(search.missing.data);
    free(search.folders.items);
    arena_free(&search.arena);
    return works;
}

double cuda_used_bytes(const Cuda *cuda)
{
    size_t free_bytes, total;
    bool is_known = cuda->device >= 0 && !DRIVER(cuda, "cuCtxSetCurrent", void *)(cuda->context) &&
                    !DRIVER(cuda, "cuMemGetInfo_v2", size_t *, size_t *)(&free_bytes, &total);
    return is_known && free_bytes < cuda->free_bytes ? (double)(cuda->free_bytes - free_bytes) : 0;
}

Activity cuda_collect(const Cuda *cuda)
{
    DRIVER(cuda, "cuCtxSynchronize", void)();
    return collector_stop();
}

bool profiler_doctor(const ProfileOptions *options, Lines *lines)
{
    Runtime runtime;
    Cuda cuda = {0};
    Error why;
    int device;
    parse_device(options->device, &device);
    if (!runtime_open(&runtime, options, &lines->arena, &why)) {
        lines_add(lines, 0, NO_ID, "ONNX Runtime  %s.", why.message)->tone = TONE_ERROR;
        return false;
    }
    lines_add(lines, 0, NO_ID, "ONNX Runtime  %s, %s", runtime.version,
              arena_safe(&lines->arena, str_of(runtime.path)));
    bool has_gpu = device >= 0 && cuda_open(&cuda, &runtime, options, device, lines, &why),
         is_usable = has_gpu || device < 0 || !options->device;
    lines_add(lines, 0, NO_ID,
              has_gpu     ? "--profile will use the GPU."
              : is_usable ? "--profile will use the CPU."
                          : "--device cuda will fail.")
        ->tone = TONE_HEADING;
    return is_usable;
}
