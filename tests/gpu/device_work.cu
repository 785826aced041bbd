#include "device_work.h"
#include <cuda_runtime.h>
#include <vector>

static cudaStream_t streams[2];
static cudaEvent_t starts[MOST_JOBS], ends[MOST_JOBS];
static int clock_khz;

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

const char *device_start(int *cuda_major)
{
    *cuda_major = CUDART_VERSION / 1000;
    cudaError_t status = cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, 0);
    for (int i = 0; i < 2 && !status; i++)
        status = cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking);
    for (int job = 0; job < MOST_JOBS && !status; job++)
        if (!(status = cudaEventCreate(&starts[job])))
            status = cudaEventCreate(&ends[job]);
    return status ? cudaGetErrorString(status) : nullptr;
}

void device_queue(int job, int stream, int kernels, double total_us)
{
    cudaEventRecord(starts[job], streams[stream]);
    for (int i = 0; i < kernels; i++)
        spin<<<1, 32, 0, streams[stream]>>>((long long)(total_us / kernels * clock_khz / 1000));
    cudaEventRecord(ends[job], streams[stream]);
}

void device_upload(int bytes)
{
    std::vector<char> source(bytes);
    void *target = nullptr;
    cudaMalloc(&target, bytes);
    cudaMemcpy(target, source.data(), bytes, cudaMemcpyHostToDevice);
    cudaFree(target);
}

bool device_wait(void)
{
    return !cudaDeviceSynchronize() && !cudaGetLastError();
}

double device_job_us(int job)
{
    float time_ms = 0;
    cudaEventElapsedTime(&time_ms, starts[job], ends[job]);
    return time_ms * 1000.0;
}
