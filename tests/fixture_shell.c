// Runs the real program in a folder of its own.
#include "fixture.h"
#include <sys/wait.h>
#include <unistd.h>

static Arena arena;
static char folder[] = "/tmp/onnxtop-test-XXXXXX";

int fixture_enter_folder(UNUSED void **state)
{
    if (!mkdtemp(folder) || chdir(folder) || symlink(ONNXTOP_SOURCE "/samples", "samples"))
        return -1;
    return setenv("PATH", arena_printf(&arena, "%s:%s", ONNXTOP_BUILD, getenv("PATH")), 1) ||
           setenv("TMPDIR", folder, 1);
}

int fixture_leave_folder(UNUSED void **state)
{
    fixture_run(0, "cd / && rm -r %s", folder);
    arena_free(&arena);
    return 0;
}

void fixture_write_file(const char *path, Str bytes)
{
    OutputFile output;
    Error error;
    assert_true(output_open(&output, path, &error));
    fwrite(bytes.data, 1, bytes.length, output.stream);
    assert_true(output_commit(&output, &error));
}

Str fixture_read_file(const char *path)
{
    MappedFile file;
    Error error;
    if (!file_map(&file, path, &error))
        fail_msg("%s", error.message);
    Str bytes = {arena_string(&arena, file.bytes), file.bytes.length};
    file_unmap(&file);
    return bytes;
}

const char *fixture_try(int *status, const char *command)
{
    FILE *pipe = popen(arena_printf(&arena, "{ %s\n} 2>&1 </dev/null", command), "r");
    const char *output =
        fixture_read_file(arena_printf(&arena, "/proc/self/fd/%d", fileno(pipe))).data;
    int ending = pclose(pipe);
    *status = WIFEXITED(ending) ? WEXITSTATUS(ending) : -1;
    if (strstr(output, "Sanitizer") || strstr(output, "runtime error: "))
        fail_msg("%s\n%s", command, output);
    return output;
}

const char *fixture_run(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *command = arena_vprintf(&arena, format, arguments);
    va_end(arguments);
    int got;
    const char *output = fixture_try(&got, command);
    if (got != status)
        fail_msg("`%s` exited with %d, not %d:\n%s", command, got, status, output);
    return output;
}
