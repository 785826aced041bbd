// Work on another thread, so that keys are answered meanwhile.
#pragma once
#include "onnxtop/base.h"
#include <pthread.h>

typedef struct {
    Progress progress;
    pthread_t thread;
    void (*work)(void *context, Progress *progress);
    void *context;
    int wake; // Gets a byte when the work ends.
    bool is_running;
    atomic_bool is_done;
} Job;

void job_start(Job *job, void (*work)(void *context, Progress *progress), void *context, int wake);
void job_wait(const Job *job, int wait_ms);
bool job_finish(Job *job, int wait_ms); // True, once, if the work has ended by then.
void job_cancel(Job *job);              // Waits for it to stop.
