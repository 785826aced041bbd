// These run the real ONNX Runtime.
#include "fixture.h"
#include "onnxtop/profiler.h"
#include <jansson.h>

#define QUICKLY "--device cpu --duration 0.02"

static json_t *profile_of(int status, const char *arguments)
{
    json_t *profile = json_loads(
        fixture_run(status, "onnxtop profile %s " QUICKLY " --json", arguments), 0, NULL);
    assert_non_null(profile);
    return profile;
}

static const char *dumped(json_t *json, Arena *arena)
{
    char *text = json_dumps(json, JSON_ENCODE_ANY);
    const char *kept = arena_string(arena, str_of(text ? text : ""));
    free(text);
    return kept;
}

static void the_heavy_node_is_on_top_even_inside_a_function(UNUSED void **state)
{
    fixture_save("heavy.onnx",
                 "function F <in a; heavy = MatMul(a, a); out heavy;>; in x f32[600,600]; in s "
                 "f32[4]; a = Relu(s); b = Tanh(a); y = local.F(x); out y f32; out b f32;");
    Arena arena = {0};
    json_t *profile = profile_of(0, "heavy.onnx");
    assert_string_equal(
        dumped(json_object_get(json_array_get(json_object_get(profile, "nodes"), 0), "sources"),
               &arena),
        "[\"n_heavy\"]");
    assert_true(
        json_number_value(json_object_get(json_object_get(profile, "latency_us"), "median")) > 0);
    json_decref(profile);
    arena_free(&arena);
}

static void all_time_has_sources_and_fusions_are_groups(UNUSED void **state)
{
    static const char *const samples[] = {"samples/tiny_bert.onnx", "samples/baked_size.onnx",
                                          "samples/unrolled_loop.onnx", "samples/unet.onnx"};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        json_t *profile = profile_of(0, samples[i]);
        assert_true(json_number_value(json_object_get(profile, "kernel_us")) > 0);
        assert_true(json_number_value(json_object_get(profile, "unattributed_us")) == 0);
        if (i == COUNT_OF(samples) - 1)
            assert_contains(dumped(json_object_get(profile, "nodes"), &arena),
                            "[\"/down.1/Conv\", \"/down.1/Relu\"]");
        json_decref(profile);
    }
    arena_free(&arena);
}

static void a_size_that_depends_on_data_is_costed_as_it_ran(UNUSED void **state)
{
    fixture_save("found.onnx",
                 "in x f32[7]; e = Exp(x); found = NonZero(e); row = Cast(found) to=1; "
                 "column = Transpose(row); y = MatMul(column, row); out y f32;");
    fixture_run(0, "onnxtop profile found.onnx " QUICKLY " --optimize none --save found.json");
    json_t *saved = json_load_file("found.json", 0, NULL), *kernel;
    size_t index;
    double flops = 0;
    json_array_foreach (json_object_get(saved, "kernels"), index, kernel) {
        if (!strcmp(json_string_value(json_object_get(kernel, "op")), "MatMul"))
            flops += json_number_value(json_object_get(kernel, "flops"));
    }
    assert_int_equal(flops, 2 * 7 * 7);
    json_decref(saved);
}

static void failures_land_on_their_nodes(UNUSED void **state)
{
    fixture_save("kernels.onnx", "in x f64[2]; in h u16[2]; a = Atanh(x); b = Acosh(a); c = "
                                 "Asinh(x); out b f64; out c f64;");
    fixture_save("inner.onnx",
                 "function F <in a; in i; picked = Gather(a, i); out picked;>; in x f32[4]; in k "
                 "i64[1]; nine = i64[]{9}; j = Mul(k, nine); y = local.F(x, j); out y f32;");
    fixture_save(
        "slow.onnx",
        "in c bool[]; in x f32[2]; y = Loop(, c, x) body=<in i i64[]; in go bool[]; in v f32[2]; w "
        "= Neg(v); on = Identity(go); out on bool[]; out w f32[2];>; out y f32;");
    static const char *const cases[][2] = {
        {"samples/mixed_types.onnx", "error[load-failed] Div divide"},
        {"samples/unet.onnx --dim height=30", "error[run-failed] Concat /up.0/Concat"},
        {"inner.onnx", "error[run-failed] Gather n_picked"},
        {"kernels.onnx", "error[missing-kernel] Atanh n_a"},
        {"kernels.onnx", "error[missing-kernel] Asinh n_c"},
        {"samples/gives_nan.onnx --find-nan", "error[not-finite] Log /fc/Log"},
        {"slow.onnx --timeout 2", "error[run-timeout]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(fixture_run(1, "onnxtop profile %s " QUICKLY, cases[i][0]), cases[i][1]);
    assert_contains(fixture_run(0, "onnxtop profile samples/tiny_bert.onnx --find-nan " QUICKLY),
                    "No node gave NaN");
}

static void a_death_on_either_side_leaves_nothing_behind(UNUSED void **state)
{
    static const char await_worker[] =
        "until worker=$(pgrep -P $!); do sleep 0.05; done; sleep 0.5";
    assert_contains(
        fixture_run(1, "onnxtop profile slow.onnx --device cpu & %s; kill -KILL $worker; wait $!",
                    await_worker),
        "error[run-crashed]");
    fixture_run(
        0,
        "onnxtop profile slow.onnx --device cpu & %s; kill -KILL $!; for i in $(seq 100); do grep "
        "-qs '^State:.[RS]' /proc/$worker/status || exit 0; sleep 0.1; done; exit 1",
        await_worker);
    assert_string_equal(fixture_run(0, "find . -name 'onnxtop-*'"), "");
}

static void inputs_are_read_in_any_layout(UNUSED void **state)
{
    // The matrix [[1, 2, 3], [4, 5, -6]], as big-endian 16-bit integers in Fortran order.
    static const char file[] = "\x93NUMPY\x01\x00\x3b\x00{'descr': '>i2', 'fortran_order': True, "
                               "'shape': (2, 3), }\n\0\1\0\4\0\2\0\5\0\3\xff\xfa";
    fixture_write_file("x.npy", (Str){file, sizeof file - 1});
    fixture_save("row.onnx",
                 "in x f32[r,c]; one = i64[]{1}; row = Gather(x, one); y = Sqrt(row); out y f32;");
    const char *report =
        fixture_run(1, "onnxtop profile row.onnx --input x.npy --find-nan " QUICKLY);
    assert_contains(report, "x f32[2,3] from your file, converted from int16");
    assert_contains(report, "row runs from -6 to 5");
    assert_contains(fixture_run(2, "onnxtop profile row.onnx --input z=x.npy"),
                    "no input is named 'z'");
}

static void saved_profiles_open_with_no_runtime(UNUSED void **state)
{
    const char *made = fixture_run(0, "onnxtop profile samples/unet.onnx " QUICKLY
                                      " --save p.json --csv p.csv --perfetto t.json");
    assert_contains(fixture_run(0, "onnxtop profile samples/unet.onnx --load p.json --runtime "
                                   "absent --save q.json && cmp p.json q.json"),
                    "/down.1/Conv +1 fused");
    assert_contains(made, "/down.1/Conv +1 fused");
    assert_contains(fixture_run(0, "iconv -t UTF-16 p.json > wide.json && onnxtop nodes "
                                   "samples/unet.onnx --load wide.json --where op:Relu"),
                    "fused");
    assert_contains(fixture_run(2, "onnxtop profile samples/tiny_bert.onnx --load p.json"),
                    "a different model");
    assert_contains(fixture_run(2, "sed 's/\"version\": 1/\"version\": 2/' p.json | onnxtop "
                                   "profile samples/unet.onnx --load -"),
                    "from a newer onnxtop");
    assert_contains(fixture_run(2, "sed 's/\"median\": [0-9.]*/\"median\": null/' p.json | onnxtop "
                                   "profile samples/unet.onnx --load -"),
                    "'median' is not a number");
    assert_contains(fixture_run(2, "echo '[{},]' | onnxtop profile samples/unet.onnx --load -"),
                    "on line 1");
    assert_contains(
        fixture_run(0, "onnxtop profile samples/baked_size.onnx " QUICKLY " --baseline p.json"),
        "-100.0%  down.1");
    assert_contains(fixture_read_file("p.csv").data, "time_us,share,op,name,sources");
    assert_contains(fixture_read_file("t.json").data, "\"ph\": \"X\"");
    // A file of format 1, as released, must open in every later release.
    assert_contains(fixture_run(0, "onnxtop profile samples/unet.onnx --load " ONNXTOP_SOURCE
                                   "/tests/data/unet_profile_v1.json"),
                    "/down.1/Conv +1 fused");
}

#define EVENT(cat, name, op, ts, dur)                                                              \
    "{\"cat\" : \"" cat "\",\"tid\" :7,\"dur\" :" #dur ",\"ts\" :" #ts ",\"name\" :\"" name        \
    "\",\"args\" : {\"op_name\" : \"" op "\"}},\n"

static void a_trace_leaves_out_the_warm_up_and_counts_bodies_once(UNUSED void **state)
{
    static const char trace[] = "[\n" EVENT("Node", "n_y_kernel_time", "Loop", 1, 900)
        EVENT("Session", "model_run", "", 0, 999) EVENT("Node", "n_w_kernel_time", "Neg", 1010, 30)
            EVENT("Node", "n_w_kernel_time", "Neg", 1050, 40)
                EVENT("Node", "n_y_kernel_time", "Loop", 1005, 100)
                    EVENT("Node", "a\"b_kernel_time", "Add", 1110, 5)
                        EVENT("Session", "model_run", "", 1000, 120)
                            EVENT("Node", "n_w_kernel_time", "Neg", 2000, 77);
    Fixture fixture = fixture_open(
        "in c bool[]; y = Loop(, c) body=<in i; in go; w = Neg(i); out go; out w;>;", NULL);
    Error error;
    Profile *profile = profile_parse(fixture.model, str_of(trace), "trace", &error);
    assert_non_null(profile);
    assert_true(profile->node_us[0] == 30 && profile->node_us[1] == 70 &&
                profile->unattributed_us == 5 && profile->total_us == 105);
    assert_string_equal(profile->kernels.items[2].name, "a\"b");
    profile_free(profile);
    fixture_close(&fixture);
}

static void a_missing_piece_is_named_and_never_skipped(UNUSED void **state)
{
    assert_contains(fixture_run(2, "onnxtop profile samples/unet.onnx --runtime samples"),
                    "pip install onnxruntime");
    assert_contains(
        fixture_run(2, "CUDA_VISIBLE_DEVICES= onnxtop profile samples/unet.onnx --device cuda"),
        "cannot use CUDA");
    assert_contains(
        fixture_run(0, "CUDA_VISIBLE_DEVICES= onnxtop profile samples/unet.onnx --runs 1"),
        "The CPU, because");
    assert_contains(
        fixture_run(1, "onnxtop profile samples/unet.onnx " QUICKLY " --custom-ops absent.so"),
        "cannot load custom ops");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_heavy_node_is_on_top_even_inside_a_function),
        cmocka_unit_test(all_time_has_sources_and_fusions_are_groups),
        cmocka_unit_test(a_size_that_depends_on_data_is_costed_as_it_ran),
        cmocka_unit_test(failures_land_on_their_nodes),
        cmocka_unit_test(a_death_on_either_side_leaves_nothing_behind),
        cmocka_unit_test(inputs_are_read_in_any_layout),
        cmocka_unit_test(saved_profiles_open_with_no_runtime),
        cmocka_unit_test(a_trace_leaves_out_the_warm_up_and_counts_bodies_once),
        cmocka_unit_test(a_missing_piece_is_named_and_never_skipped)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
