// Work of known length for a GPU, timed by CUDA's own events.
#pragma once
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_JOBS = 8 };

const char *device_start(int *cuda_major); // NULL, or why there is no device to use.
// Queues `kernels` kernels that take `total_us` together, and returns at once.
void device_queue(int job, int stream, int kernels, double total_us);
void device_upload(int bytes);
bool device_wait(void);
double device_job_us(int job); // After device_wait.

#ifdef __cplusplus
}
#endif
