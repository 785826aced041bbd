// GPU attribution is a pure function, so it is tested with made-up records, and no GPU.
#include "../profiler/gpu.h"
#include "fixture.h"
#include "onnxtop/report.h"
#include <math.h>
#ifdef ONNXTOP_HAS_CUPTI
#include <cupti_activity.h>
#include <cupti_version.h>
#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 NewerKernel;
typedef CUpti_ActivityMemcpy6 NewerCopy;
#else
typedef CUpti_ActivityKernel9 NewerKernel;
typedef CUpti_ActivityMemcpy5 NewerCopy;
#endif
#endif

#define START_NS 1800000000000000000u
#define AT(us) (START_NS + (uint64_t)(us)*1000)
#define EVENT(cat, name, op, provider, ts, dur)                                                    \
    "{\"cat\" : \"" cat "\",\"tid\" :7,\"dur\" :" #dur ",\"ts\" :" #ts ",\"name\" :\"" name        \
    "\",\"args\" : {\"op_name\" : \"" op "\",\"provider\" : \"" provider                           \
    "ExecutionProvider\"}},\n"

// A warm-up run, then one that counts: a, an If that holds b, and c on the CPU.
static const char trace_text[] = EVENT("Node", "n_a_kernel_time", "Relu", "CUDA", 10, 10)
    EVENT("Session", "model_run", "", "", 0, 500)
        EVENT("Node", "n_a_kernel_time", "Relu", "CUDA", 1010, 10)
            EVENT("Node", "n_b_kernel_time", "Neg", "CUDA", 1035, 10)
                EVENT("Node", "n_y_kernel_time", "If", "CUDA", 1030, 30)
                    EVENT("Node", "n_c_kernel_time", "Tanh", "CPU", 1070, 25)
                        EVENT("Session", "model_run", "", "", 1000, 900);

static void add_launch(Activity *activity, int call_us, uint32_t thread, int start_us,
                       int duration_us, Launch launch)
{
    uint32_t correlation = 1000 - activity->records.count;
    if (call_us >= 0)
        VEC_PUSH(activity->calls, (ApiCall){correlation, thread, AT(call_us), AT(call_us + 2)});
    VEC_PUSH(activity->records,
             (GpuRecord){correlation, AT(start_us), AT(start_us + duration_us), launch});
}

static void device_time_goes_to_the_node_that_launched_it(UNUSED void **state)
{
    Fixture fixture =
        fixture_open("in x f32[2]; in k bool[]; a = Relu(x); y = If(k) then_branch=<b = Neg(a); "
                     "out b;> else_branch=<out a;>; c = Tanh(y); out c;",
                     NULL);
    Profile *profile = profile_new();
    Trace trace;
    assert_true(trace_read(&trace, str_of(trace_text), 1, profile, &(Error){0}));
    attribute_by_name(fixture.model, profile);
    Activity activity = {.dropped = 2};
    add_launch(&activity, 1038, 7, 1300, 50,
               (Launch){"neg", .stream = 2}); // Listed first, and overlaps the next.
    add_launch(&activity, 1012, 7, 1072, 250, (Launch){"relu"}); // It runs while the host is in c.
    add_launch(&activity, 1015, 7, 1400, 50, (Launch){"relu"});
    add_launch(&activity, 1050, 7, 1500, 4,
               (Launch){"copy", .bytes = 1}); // In the If, after its body.
    add_launch(&activity, 1002, 7, 1003, 6, (Launch){"copy to device", .bytes = 8});
    add_launch(&activity, 12, 7, 1001, 999, (Launch){"relu"}); // The warm-up's, however late.
    add_launch(&activity, 1012, 8, 1600, 3, (Launch){"other thread"});
    add_launch(&activity, -1, 7, 1700, 7, (Launch){"its call was dropped"});
    gpu_attribute(&trace, START_NS, &activity, profile);
    gpu_check(fixture.model, document_roles(fixture.document)->nodes, profile);
    profile_index(profile, fixture.model);
    const double want_us[] = {300, 4, 25, 50}; // By id: a, y, c, b.
    assert_memory_equal(profile->node_us, want_us, sizeof want_us);
    assert_true(profile->transfer_us == 6 && profile->unattributed_us == 10 &&
                profile->dropped_records == 2);
    assert_true(profile->gpu_busy_us == 6 + 278 + 50 + 4 + 3 + 7);
    assert_true(profile->kernels.items[0].host_us == 10 &&
                profile->kernels.items[0].launches[0].launches == 2);

    // It survives being saved, and shows in JSON.
    Text saved = {0};
    FILE *stream = open_memstream(&saved.data, &saved.length);
    profile_write(stream, fixture.document, profile);
    fclose(stream);
    Profile *loaded = profile_parse(fixture.model, text_str(&saved), "saved", &(Error){0});
    document_set_profile(fixture.document, loaded);
    assert_string_equal(fixture_findings(&fixture, SEVERITY_WARNING),
                        "warning cpu-fallback n_c; warning records-dropped -");
    json_t *json =
        json_pack("[oo]", json_of_profile(fixture.document, (IdList){(uint32_t[]){0}, 1}),
                  json_of_timeline(fixture.document));
    char *text = json_dumps(json, 0);
    assert_contains(text, "\"launches\": [{\"name\": \"relu\", \"time_us\": 300, \"launches\": 2");
    assert_contains(text, "\"tid\": 2, \"name\": \"neg\"");
    free(text);
    free(saved.data);
    json_decref(json);
    profile_free(loaded);
    profile_free(profile);
    activity_free(&activity);
    trace_free(&trace);
    fixture_close(&fixture);
}

static void many_short_kernels_are_bound_by_launches(UNUSED void **state)
{
    for (int busy_us = 100; busy_us <= 900; busy_us += 800) {
        Profile *profile = profile_new();
        *profile = (Profile){.has_gpu_times = true, .gpu_busy_us = busy_us, .latency.median = 1000};
        Launch launch = {"add", busy_us, 50};
        VEC_PUSH(profile->kernels,
                 (Kernel){"k", "Add", "CUDA", .launches = &launch, .launch_count = 1});
        gpu_check(NULL, NULL, profile);
        assert_int_equal(profile->findings.list.count, busy_us == 100);
        profile_free(profile);
    }
}

static void records_decode_from_the_toolkits_own_structs(UNUSED void **state)
{
#ifdef ONNXTOP_HAS_CUPTI
    Activity activity = {0};
    collector_decode(&(NewerKernel){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .start = 5,
                                    .end = 9,
                                    .correlationId = 3,
                                    .name = "_Z4spinPfi",
                                    .gridX = 2,
                                    .blockZ = 4,
                                    .registersPerThread = 32,
                                    .streamId = 7},
                     &activity);
    collector_decode(
        &(CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "untimed"},
        &activity);
    collector_decode(&(NewerCopy){.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                  .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                                  .bytes = 64,
                                  .start = 1,
                                  .end = 2,
                                  .correlationId = 4},
                     &activity);
    collector_decode(&(CUpti_ActivityMemset4){.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                              .bytes = 16,
                                              .start = 1,
                                              .end = 2,
                                              .correlationId = 5},
                     &activity);
    collector_decode(&(CUpti_ActivityAPI){.kind = CUPTI_ACTIVITY_KIND_DRIVER,
                                          .start = 1,
                                          .end = 3,
                                          .threadId = 11,
                                          .correlationId = 3},
                     &activity);
    const GpuRecord *records = activity.records.items;
    assert_int_equal(activity.records.count, 3);
    assert_int_equal(activity.dropped, 1);
    assert_string_equal(records[0].launch.name, "spin(float*, int)");
    assert_true(records[0].correlation == 3 && records[0].end_ns == 9 &&
                records[0].launch.grid[0] == 2 && records[0].launch.block[2] == 4 &&
                records[0].launch.registers == 32 && records[0].launch.stream == 7);
    assert_string_equal(records[1].launch.name, "copy to host");
    assert_true(records[1].launch.bytes == 64 && records[1].correlation == 4 &&
                records[2].launch.bytes == 16 && records[2].correlation == 5);
    assert_true(activity.calls.count == 1 && activity.calls.items[0].thread == 11);
    activity_free(&activity);
#else
    skip();
#endif
}

// ONNXTOP_GPU_RUNTIME names an environment with the real onnxruntime-gpu wheel; CI sets it.
static void the_gpu_wheel_with_no_device_fails_by_name(UNUSED void **state)
{
    if (!getenv("ONNXTOP_GPU_RUNTIME"))
        skip();
    static const char run[] = "CUDA_VISIBLE_DEVICES= onnxtop profile samples/unet.onnx --runtime "
                              "\"$ONNXTOP_GPU_RUNTIME\" --runs 1";
    assert_contains(fixture_run(2, "%s --device cuda", run), "driver");
    assert_contains(fixture_run(0, "%s", run), "The CPU, because");
    // A copy of its two libraries, in which the provider asks for a CUDA release that is nowhere.
    fixture_run(
        0, "capi=$(echo \"$ONNXTOP_GPU_RUNTIME\"/lib/python3*/site-packages/onnxruntime/capi) && "
           "mkdir odd && ln -s \"$capi\"/libonnxruntime.so.* odd/ &&"
           " LC_ALL=C sed 's/\\(libcu[a-zA-Z]*\\.so\\.\\)1[23]/\\177/g; "
           "s/libcurand\\.so\\.10/libcudnn.so.777/' "
           "\"$capi\"/libonnxruntime_providers_cuda.so > odd/libonnxruntime_providers_cuda.so");
    const char *refusal =
        fixture_run(2, "onnxtop profile samples/unet.onnx --runtime odd --device cuda");
    assert_contains(refusal, "CUDA library (libcublas.so.77) was not found: pip install");
    assert_contains(refusal, "cuDNN (libcudnn.so.777) was not found: pip install");
    assert_contains(refusal, "CUPTI (libcupti.so.77) was not found: pip install");
}

// The toolkit's stub of the driver loads, and has no device.
static void a_driver_with_no_device_is_named(UNUSED void **state)
{
    int status;
    fixture_try(&status,
                "mkdir driver && cp /usr/local/cuda/lib64/stubs/libcuda.so driver/libcuda.so.1");
    if (status)
        skip();
    assert_contains(
        fixture_run(2, "LD_LIBRARY_PATH=driver onnxtop profile samples/unet.onnx --device cuda:1"),
        "the driver shows no device 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(device_time_goes_to_the_node_that_launched_it),
        cmocka_unit_test(many_short_kernels_are_bound_by_launches),
        cmocka_unit_test(records_decode_from_the_toolkits_own_structs),
        cmocka_unit_test(a_driver_with_no_device_is_named),
        cmocka_unit_test(the_gpu_wheel_with_no_device_fails_by_name)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
