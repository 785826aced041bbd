// Reading whole files through a map, and writing them whole or not at all.
#include "onnxtop/base.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Protobuf itself stops at 2 GiB, so a longer stream is not a model.
#define MOST_STREAM_BYTES ((size_t)1 << 31)

// Returns a memory file with all that `source` gave, or -1.
static int drain(int source, const char *path, Error *error)
{
    char buffer[1 << 16];
    int copy = memfd_create("onnxtop", MFD_CLOEXEC);
    for (size_t total = 0; copy >= 0 && total <= MOST_STREAM_BYTES;) {
        ssize_t got = read(source, buffer, sizeof buffer);
        if (!got)
            return copy;
        if (got < 0 || write(copy, buffer, (size_t)got) != got)
            break;
        total += (size_t)got;
        errno = EFBIG;
    }
    error_set(error, "%s: %s", path,
              errno == EFBIG ? "a stream is limited to 2 GiB" : strerror(errno));
    if (copy >= 0)
        close(copy);
    return -1;
}

static int64_t written_ns(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 +
                     (uint64_t)status->st_mtim.tv_nsec);
}

static bool map_descriptor(MappedFile *file, const char *path, Error *error)
{
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status))
        return error_set(error, "%s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s: is a directory; name the file inside it", path);
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return error_set(error, "%s: is a device, not a file", path);
    if (!S_ISREG(status.st_mode)) {
        int stream = file->descriptor;
        file->descriptor = drain(stream, path, error);
        file->is_stream = true;
        close(stream);
        return file->descriptor >= 0 && map_descriptor(file, path, error);
    }
    file->written_ns = written_ns(&status);
    if (!status.st_size)
        return true;
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (data == MAP_FAILED) // NOLINT(performance-no-int-to-ptr): the system's own constant.
        return error_set(error, "%s: cannot map it: %s", path, strerror(errno));
    file->bytes = (Str){data, (size_t)status.st_size};
    return true;
}

bool file_map(MappedFile *file, const char *path, Error *error)
{
    bool is_stdin = !strcmp(path, "-");
    *file = (MappedFile){STR(""),
                         is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC),
                         is_stdin};
    if (map_descriptor(file, path, error))
        return true;
    file_unmap(file);
    return false;
}

bool file_is_unchanged(const MappedFile *file, Error *error)
{
    struct stat status;
    return file->is_stream ||
           (!fstat(file->descriptor, &status) && written_ns(&status) == file->written_ns &&
            (size_t)status.st_size == file->bytes.length) ||
           error_set(error, FILE_CHANGED);
}

void file_unmap(MappedFile *file)
{
    if (file->bytes.length)
        munmap((void *)file->bytes.data, file->bytes.length);
    if (file->descriptor >= 0)
        close(file->descriptor);
    *file = (MappedFile){STR(""), -1, false};
}

void file_release(Str part)
{
    size_t page = (size_t)getpagesize(), into_page = (uintptr_t)part.data % page;
    if (part.length >= page)
        madvise((char *)part.data - into_page, part.length + into_page, MADV_DONTNEED);
}

// A draft with no name vanishes if the program is killed. Not every file system has them.
static int open_draft(const OutputFile *output)
{
    char *folder = strdup(output->path);
    int descriptor = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    free(folder);
    return descriptor >= 0
               ? descriptor
               : open(output->draft_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

bool output_open(OutputFile *output, const char *path, Error *error)
{
    *output = (OutputFile){0};
    struct stat status;
    bool exists = !stat(path, &status);
    // Renaming over a device or a pipe would replace it, and over a link would break the link.
    bool is_direct = exists && !S_ISREG(status.st_mode);
    output->path = exists && !is_direct ? realpath(path, NULL) : strdup(path);
    int descriptor = -1;
    if (is_direct)
        descriptor = open(path, O_WRONLY | O_CLOEXEC);
    else if (output->path &&
             asprintf(&output->draft_path, "%s.%d.part", output->path, getpid()) > 0)
        descriptor = open_draft(output);
    output->stream = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (output->stream)
        return true;
    error_set(error, "cannot write %s: %s", path, strerror(errno));
    output_discard(output);
    return false;
}

static bool publish(const OutputFile *output)
{
    struct stat status;
    char link_path[32];
    snprintf(link_path, sizeof link_path, "/proc/self/fd/%d", fileno(output->stream));
    if (fstat(fileno(output->stream), &status))
        return false;
    if (!status.st_nlink &&
        linkat(AT_FDCWD, link_path, AT_FDCWD, output->draft_path, AT_SYMLINK_FOLLOW))
        return false;
    return !rename(output->draft_path, output->path);
}

bool output_commit(OutputFile *output, Error *error)
{
    bool is_written = !fflush(output->stream) && !ferror(output->stream) &&
                      (!output->draft_path || publish(output));
    if (!is_written)
        error_set(error, "cannot write %s: %s", output->path, strerror(errno));
    output_discard(output);
    return is_written;
}

void output_discard(OutputFile *output)
{
    if (output->stream) {
        fclose(output->stream);
        if (output->draft_path)
            unlink(output->draft_path);
    }
    free(output->path);
    free(output->draft_path);
    *output = (OutputFile){0};
}
