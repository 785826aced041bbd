// Finds the user's ONNX Runtime, since its timings are the ones that they will ship.
#include "runtime.h"
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *glob_quoted(const char *path, Arena *arena)
{
    Text quoted = {0};
    for (; *path; path++)
        text_printf(&quoted, strchr("*?[]{}\\,", *path) ? "\\%c" : "%c", *path);
    return text_finish(&quoted, arena);
}

const char *newest_match(const char *pattern, Arena *arena)
{
    glob_t matches;
    const char *newest = NULL;
    if (glob(pattern, GLOB_BRACE, NULL, &matches))
        return NULL;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (!newest || strverscmp(matches.gl_pathv[i], newest) > 0)
            newest = arena_string(arena, str_of(matches.gl_pathv[i]));
    globfree(&matches);
    return newest;
}

static const char *folder_above(const char *path, int levels, Arena *arena)
{
    char *folder = arena_string(arena, str_of(path));
    for (char *slash; levels-- && (slash = strrchr(folder, '/'));)
        *slash = '\0';
    return folder;
}

Words environment_prefixes(const ProfileOptions *options, Arena *arena)
{
    Words prefixes = {0};
    const char *const named[] = {options->runtime, getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX")},
                      *home = getenv("HOME"), *search = getenv("PATH");
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (named[i] && *named[i])
            VEC_PUSH(prefixes, named[i]);
    char *self = realpath("/proc/self/exe", NULL);
    if (self) { // An environment that onnxtop was installed into, or the one beside its build
                // folder.
        VEC_PUSH(prefixes, folder_above(self, 2, arena));
        VEC_PUSH(prefixes, arena_printf(arena, "%s/.venv", folder_above(self, 2, arena)));
    }
    free(self);
    for (Str rest = str_of(search ? search : ""); rest.length;) {
        const char *folder = arena_string(arena, str_split(&rest, ':'));
        bool is_pyenv = str_ends(str_of(folder), "/shims");
        if (*folder == '/' && !access(arena_printf(arena, "%s/python3", folder), X_OK))
            VEC_PUSH(
                prefixes,
                is_pyenv
                    ? newest_match(arena_printf(arena, "%s/versions/*",
                                                glob_quoted(folder_above(folder, 1, arena), arena)),
                                   arena)
                    : folder_above(folder, 1, arena));
        prefixes.count -= prefixes.count && !prefixes.items[prefixes.count - 1];
    }
    if (home)
        VEC_PUSH(prefixes, arena_printf(arena, "%s/.local", home));
    VEC_PUSH(prefixes, "/usr/local");
    return prefixes;
}

static const char *library_under(const char *prefix, Arena *arena)
{
    static const char *const places[] = {
        "{lib,lib64}/python3*/{site,dist}-packages/onnxruntime/capi/", "{,onnxruntime/}capi/",
        "{lib,lib64}/", ""};
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !found; i++)
        found = newest_match(
            arena_printf(arena, "%s/%slibonnxruntime.so*", glob_quoted(prefix, arena), places[i]),
            arena);
    return found;
}

const char *locate_runtime(const ProfileOptions *options, Arena *arena)
{
    struct stat status;
    if (options->runtime && !stat(options->runtime, &status) && S_ISREG(status.st_mode)) {
        bool is_python = str_contains(str_of(options->runtime), "bin/python");
        return is_python ? library_under(folder_above(options->runtime, 2, arena), arena)
                         : arena_printf(arena, "%s%s", strchr(options->runtime, '/') ? "" : "./",
                                        options->runtime);
    }
    if (options->runtime)
        return library_under(options->runtime, arena);
    Words prefixes = environment_prefixes(options, arena);
    const char *found = NULL;
    for (uint32_t i = 0; i < prefixes.count && !found; i++)
        found = library_under(prefixes.items[i], arena);
    free(prefixes.items);
    return found ? found : "libonnxruntime.so.1"; // Left to the system's loader.
}
