// Holds the CUPTI collector and attribution against CUDA's events, on a real GPU. It plays the
// runtime's part: each pretend node only queues its kernels, and gets an event in a trace.
#include "../../profiler/gpu.h"
#include "device_work.h"
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { WARMUP_RUNS = 1, COUNTED_RUNS = 5, UPLOAD_BYTES = 1 << 20, GAP_US = 50 };
#define TOLERANCE 0.05

// The last one overlaps the others.
static const struct {
    int stream, kernels;
    double time_us;
} nodes[] = {{0, 1, 2000}, {0, 1, 8000}, {0, 4, 4000}, {1, 1, 6000}};

typedef struct {
    uint64_t start_ns;
    Text trace;
    double event_us[COUNT_OF(nodes)]; // The mean of the counted runs.
} Session;

static unsigned long long session_us(const Session *session)
{
    return (wall_clock_ns() - session->start_ns) / 1000;
}

static void end_event(Session *session, const char *kind, const char *name, unsigned long long from)
{
    text_printf(
        &session->trace,
        "{\"cat\" : \"%s\",\"tid\" :%d,\"dur\" :%llu,\"ts\" :%llu,\"name\" :\"%s\",\"args\" : "
        "{\"op_name\" : \"Spin\",\"provider\" : \"CUDAExecutionProvider\"}},\n",
        kind, gettid(), session_us(session) - from, from, name);
    usleep(GAP_US);
}

static bool run_once(Session *session, bool is_counted)
{
    unsigned long long run_start = session_us(session);
    device_upload(UPLOAD_BYTES);
    for (int i = 0; i < (int)COUNT_OF(nodes); i++) {
        char name[32];
        snprintf(name, sizeof name, "node%d_kernel_time", i);
        unsigned long long start = session_us(session);
        device_queue(i, nodes[i].stream, nodes[i].kernels, nodes[i].time_us);
        end_event(session, "Node", name, start);
    }
    bool has_run = device_wait();
    end_event(session, "Session", "model_run", run_start);
    for (int i = 0; i < (int)COUNT_OF(nodes) && is_counted; i++)
        session->event_us[i] += device_job_us(i) / COUNTED_RUNS;
    return has_run;
}

static bool collect(Session *session, Profile *profile, Error *error)
{
    int major;
    char name[32];
    const char *fault = device_start(&major);
    if (fault)
        return error_set(error, "no GPU can be used: %s", fault);
    snprintf(name, sizeof name, "libcupti.so.%d", major);
    void *cupti = dlopen(name, RTLD_NOW);
    if (!cupti)
        return error_set(error, "%s", dlerror());
    if (!collector_open(cupti, error))
        return false;
    collector_start();
    session->start_ns = wall_clock_ns();
    for (int run = 0; run < WARMUP_RUNS + COUNTED_RUNS; run++)
        if (!run_once(session, run >= WARMUP_RUNS))
            return error_set(error, "a kernel failed");
    Activity activity = collector_stop();
    Trace trace = {0};
    bool is_read = trace_read(&trace, text_str(&session->trace), WARMUP_RUNS, profile, error);
    if (is_read)
        gpu_attribute(&trace, session->start_ns, &activity, profile);
    trace_free(&trace);
    activity_free(&activity);
    return is_read;
}

static bool judge(const Session *session, const Profile *profile)
{
    bool passes = profile->transfer_us > 0 && profile->dropped_records == 0;
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        const Kernel *kernel = &profile->kernels.items[i];
        printf("%-20s %9.1f us by CUPTI", kernel->name, kernel->time_us);
        if (i < COUNT_OF(nodes)) {
            double miss = kernel->time_us / session->event_us[i] - 1;
            printf(", %9.1f us by events (%+.1f%%), %6.1f us on the host, %s", session->event_us[i],
                   100 * miss, kernel->host_us,
                   kernel->launch_count ? kernel->launches[0].name : "no launch");
            passes &= fabs(miss) <= TOLERANCE && kernel->launch_count == 1 &&
                      lround(kernel->launches[0].launches) == nodes[i].kernels;
        }
        passes &= kernel->kind != KERNEL_UNATTRIBUTED;
        putchar('\n');
    }
    printf("%.0f records dropped. %s\n", profile->dropped_records, passes ? "Passed." : "FAILED.");
    return passes;
}

int main(void)
{
    Session session = {0};
    Profile *profile = profile_new();
    Error error;
    int status = !collect(&session, profile, &error) ? 2 : !judge(&session, profile);
    if (status == 2)
        fprintf(stderr, "check_collector: %s\n", error.message);
    profile_free(profile);
    free(session.trace.data);
    return status;
}
