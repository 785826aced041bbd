// Worker processes: work that may crash or hang runs where it cannot take the browser down.
#include "onnxtop/base.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_SPARE_FD = 10, LOG_TAIL_BYTES = 300 };

// Runs between fork and exec, so it makes system calls only.
static _Noreturn void become_worker(char *const *argv, int log, int replies, int input)
{
    const int sources[] = {open("/dev/null", O_RDONLY | O_CLOEXEC), log, log, replies, input};
    int lifted[COUNT_OF(sources)];
    for (size_t fd = 0; fd < COUNT_OF(sources); fd++)
        lifted[fd] = fcntl(sources[fd], F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
    for (size_t fd = 0; fd < COUNT_OF(sources); fd++)
        if (lifted[fd] >= 0)
            dup2(lifted[fd], (int)fd);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0); // Ctrl-C and Ctrl-Z are for the parent to act on.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execv("/proc/self/exe", argv);
    _exit(127);
}

bool worker_start(Worker *worker, const char *const *arguments, int input, Error *error)
{
    int ends[2];
    *worker = (Worker){.replies = -1, .log = memfd_create("onnxtop-log", MFD_CLOEXEC)};
    if (worker->log >= 0 && !pipe2(ends, O_CLOEXEC)) {
        size_t count = 0;
        while (arguments[count])
            count++;
        const char **argv = ALLOCATE(const char *, count + 3);
        argv[0] = "onnxtop";
        argv[1] = "--worker";
        memcpy(argv + 2, arguments, count * sizeof *argv);
        worker->pid = fork();
        if (!worker->pid)
            become_worker((char *const *)argv, worker->log, ends[1], input);
        free(argv);
        close(ends[1]);
        worker->replies = ends[0];
    }
    if (worker->pid > 0)
        return true;
    error_set(error, "cannot start a worker process: %s", strerror(errno));
    close(worker->replies);
    close(worker->log);
    return false;
}

bool worker_finish(Worker *worker, bool kill_first, Error *error)
{
    if (kill_first)
        kill(worker->pid, SIGKILL);
    close(worker->replies);
    int status = 0;
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    char tail[LOG_TAIL_BYTES];
    off_t size = lseek(worker->log, 0, SEEK_END);
    ssize_t got = pread(worker->log, tail, sizeof tail, GREATER(0, size - LOG_TAIL_BYTES));
    close(worker->log);
    *worker = (Worker){.replies = -1, .log = -1};
    if (!status)
        return true;
    Str last = str_trim((Str){tail, (size_t)GREATER(got, 0)});
    for (Str rest = last; rest.length;)
        last = str_split(&rest, '\n');
    if (WIFSIGNALED(status))
        return error_set(error, "it ended on signal %d (%s)%s%.*s", WTERMSIG(status),
                         strsignal(WTERMSIG(status)), last.length ? ": " : "", (int)last.length,
                         last.data);
    if (last.length)
        return error_set(error, "%.*s", (int)last.length, last.data);
    return error_set(error, "it exited with status %d", WEXITSTATUS(status));
}
