// What passes between the program and its profiling worker.
//
// The worker gets its job in its arguments, and the model as WORKER_INPUT_FD. It replies in
// lines: a stage, a refusal, or a whole profile in the saved format.
#pragma once

#define REPLY_STAGE "stage "
#define REPLY_REFUSAL "refusal "
#define PAUSE_FILE                                                                                 \
    "pause" // In the job's folder. While it is there, the worker waits between rounds.

void remove_folder(const char *path);
