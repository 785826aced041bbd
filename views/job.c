#include "job.h"
#include <signal.h>
#include <time.h>
#include <unistd.h>

static void *run(void *argument)
{
    Job *job = argument;
    job->work(job->context, &job->progress);
    job->is_done = true;
    UNUSED ssize_t written = write(job->wake, "", 1);
    return NULL;
}

void job_start(Job *job, void (*work)(void *context, Progress *progress), void *context, int wake)
{
    *job = (Job){.work = work, .context = context, .wake = wake, .is_running = true};
    // Signals from outside must interrupt the thread that waits for keys.
    sigset_t outside, before;
    sigfillset(&outside);
    sigdelset(&outside, SIGBUS);
    sigdelset(&outside, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &outside, &before);
    if (pthread_create(&job->thread, NULL, run, job))
        memory_exhausted();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void job_wait(const Job *job, int wait_ms)
{
    for (double end = clock_us() + wait_ms * 1e3;
         job->is_running && !job->is_done && clock_us() < end;)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

bool job_finish(Job *job, int wait_ms)
{
    job_wait(job, wait_ms);
    if (!job->is_running || !job->is_done)
        return false;
    pthread_join(job->thread, NULL);
    job->is_running = false;
    return true;
}

void job_cancel(Job *job)
{
    if (!job->is_running)
        return;
    job->progress.cancelled = true;
    pthread_join(job->thread, NULL);
    job->is_running = false;
}
