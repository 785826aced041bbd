// Collects CUPTI's activity records. The library is loaded at run time, for CUDA 12 or 13.
#include "gpu.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

uint64_t wall_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#ifdef ONNXTOP_HAS_CUPTI
#include <cupti_activity.h>
#include <cupti_version.h>

enum { BUFFER_BYTES = 4 << 20, NEWEST_MAJOR = 13 };

// Each release only adds to the end of these, so one version's struct reads the others' records.
typedef CUpti_ActivityKernel9 KernelRecord;
typedef CUpti_ActivityMemcpy5 CopyRecord;
#if CUPTI_API_VERSION >= 130000
#define SAME_PLACE(Old, New, field)                                                                \
    _Static_assert(offsetof(Old, field) == offsetof(New, field), #field)
SAME_PLACE(KernelRecord, CUpti_ActivityKernel10, registersPerThread);
SAME_PLACE(KernelRecord, CUpti_ActivityKernel10, start);
SAME_PLACE(KernelRecord, CUpti_ActivityKernel10, blockZ);
SAME_PLACE(KernelRecord, CUpti_ActivityKernel10, correlationId);
SAME_PLACE(KernelRecord, CUpti_ActivityKernel10, name);
SAME_PLACE(CopyRecord, CUpti_ActivityMemcpy6, bytes);
SAME_PLACE(CopyRecord, CUpti_ActivityMemcpy6, correlationId);
#endif
#if CUPTI_API_VERSION >= 130500
SAME_PLACE(KernelRecord, CUpti_ActivityKernel13, start);
SAME_PLACE(KernelRecord, CUpti_ActivityKernel13, name);
SAME_PLACE(CopyRecord, CUpti_ActivityMemcpy7, correlationId);
SAME_PLACE(CUpti_ActivityMemset4, CUpti_ActivityMemset5, correlationId);
#endif

// Libraries such as cuDNN call the driver directly, so both kinds of call are needed.
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                           CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER};

// CUPTI's callbacks carry no context, and may come on any thread.
static struct {
    pthread_mutex_t lock;
    void *library;
    Activity activity;
} shared = {PTHREAD_MUTEX_INITIALIZER};

#define CUPTI(function) ((__typeof__(&function))dlsym(shared.library, #function))

static const char *demangled(Activity *activity, const char *name)
{
    uint32_t id = intern_copy(&activity->mangled, str_of(name ? name : "kernel"), &activity->arena);
    if (id == activity->names.count) {
        void *library = dlopen("libstdc++.so.6", RTLD_NOW);
        char *(*demangle)(const char *, char *, size_t *, int *) =
            library ? dlsym(library, "__cxa_demangle") : NULL;
        char *plain = demangle && name && str_starts(str_of(name), "_Z")
                          ? demangle(name, NULL, NULL, NULL)
                          : NULL;
        VEC_PUSH(activity->names, plain ? arena_string(&activity->arena, str_of(plain))
                                        : activity->mangled.keys.items[id].data);
        free(plain);
    }
    return activity->names.items[id];
}

static void add_record(Activity *activity, GpuRecord record)
{
    if (record.start_ns && record.end_ns >= record.start_ns)
        VEC_PUSH(activity->records, record);
    else
        activity->dropped++; // CUPTI gives zeros for what it could not time.
}

void collector_decode(const void *record, Activity *activity)
{
    const KernelRecord *kernel = record;
    const CopyRecord *copy = record;
    const CUpti_ActivityMemset4 *fill = record;
    const CUpti_ActivityAPI *call = record;
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        add_record(activity, (GpuRecord){kernel->correlationId,
                                         kernel->start,
                                         kernel->end,
                                         {demangled(activity, kernel->name),
                                          .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                                          .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
                                          kernel->registersPerThread, (int32_t)kernel->streamId}});
    else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        add_record(activity,
                   (GpuRecord){copy->correlationId,
                               copy->start,
                               copy->end,
                               {copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? "copy to device"
                                : copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? "copy to host"
                                                                                    : "copy",
                                .bytes = (double)copy->bytes, .stream = (int32_t)copy->streamId}});
    else if (kind == CUPTI_ACTIVITY_KIND_MEMSET)
        add_record(activity, (GpuRecord){fill->correlationId,
                                         fill->start,
                                         fill->end,
                                         {"memset", .bytes = (double)fill->bytes,
                                          .stream = (int32_t)fill->streamId}});
    else if ((kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER) &&
             call->start && call->end >= call->start)
        VEC_PUSH(activity->calls,
                 (ApiCall){call->correlationId, call->threadId, call->start, call->end});
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = ALLOCATE(uint8_t, BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, UNUSED size_t size,
                        size_t used)
{
    __typeof__(&cuptiActivityGetNextRecord) next = CUPTI(cuptiActivityGetNextRecord);
    size_t dropped = 0;
    pthread_mutex_lock(&shared.lock);
    for (CUpti_Activity *record = NULL; used && next(buffer, used, &record) == CUPTI_SUCCESS;)
        collector_decode(record, &shared.activity);
    if (CUPTI(cuptiActivityGetNumDroppedRecords)(context, stream, &dropped) == CUPTI_SUCCESS)
        shared.activity.dropped += dropped;
    pthread_mutex_unlock(&shared.lock);
    free(buffer);
}

static void ignore_callback(UNUSED void *user, UNUSED CUpti_CallbackDomain domain,
                            UNUSED CUpti_CallbackId id, UNUSED const void *data)
{
}

static CUptiResult switch_kinds(bool is_on)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(kinds) && result == CUPTI_SUCCESS; i++)
        result = (is_on ? CUPTI(cuptiActivityEnable) : CUPTI(cuptiActivityDisable))(kinds[i]);
    return result;
}

bool collector_is_built(void)
{
    return true;
}

bool collector_open(void *library, Error *error)
{
    shared.library = library;
    uint32_t version = 0;
    CUpti_SubscriberHandle subscriber;
    if (!CUPTI(cuptiActivityRegisterTimestampCallback) ||
        CUPTI(cuptiGetVersion)(&version) != CUPTI_SUCCESS || version / 10000 > NEWEST_MAJOR)
        return error_set(error, "this CUPTI is not one of CUDA 12 or 13");
    // Subscribing claims CUPTI, and fails if another profiler has it.
    CUptiResult result = CUPTI(cuptiSubscribe)(&subscriber, ignore_callback, NULL);
    result = result ? result : CUPTI(cuptiSetThreadIdType)(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    result = result ? result : CUPTI(cuptiActivityRegisterTimestampCallback)(wall_clock_ns);
    result = result ? result : CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer);
    result = result ? result : switch_kinds(true);
    result = result ? result
                    : switch_kinds(false); // Until the traced runs, so that latency is undisturbed.
    const char *reason = "unknown";
    CUPTI(cuptiGetResultString)(result, &reason);
    return !result || error_set(error, "CUPTI would not start (%s)%s", reason,
                                result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                    ? "; stop Nsight or the debugger that holds it"
                                    : "");
}

void collector_start(void)
{
    switch_kinds(true);
}

Activity collector_stop(void)
{
    switch_kinds(false);
    CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_lock(&shared.lock);
    Activity activity = shared.activity;
    shared.activity = (Activity){0};
    pthread_mutex_unlock(&shared.lock);
    return activity;
}

#else // With no toolkit, opening always fails, so the others are never reached.

bool collector_is_built(void)
{
    return false;
}

bool collector_open(UNUSED void *library, Error *error)
{
    return error_set(error, "this onnxtop was built without the CUDA toolkit, so CUPTI support is "
                            "left out; build it again where cupti.h is installed");
}

void collector_start(void)
{
}

Activity collector_stop(void)
{
    return (Activity){0};
}

#endif
