#include "../profiler/bench.h"
#include "fixture.h"

static void pictures_show_the_fault_and_fold(UNUSED void **state)
{
    fixture_run(0, "onnxtop export samples/wrong_features.onnx --around /classifier/MatMul -o "
                   "a.svg && onnxtop export samples/unet.onnx -o a.png");
    const char *svg = fixture_read_file("a.svg").data;
    assert_contains(svg, "#d00020");
    assert_contains(svg, "f32[batch,512]");
    assert_null(strstr(svg, "<script"));
    assert_true(str_starts(fixture_read_file("a.png"), "\x89PNG"));
    assert_contains(
        fixture_run(0, "onnxtop export samples/unrolled_loop.onnx -o a.dot && cat a.dot"),
        "Repeated block x40");
    assert_contains(
        fixture_run(0, "onnxtop export samples/tiny_bert.onnx --fold -o a.dot && cat a.dot"),
        "<B>attn</B>");
}

static void output_is_whole_or_absent_and_never_the_input(UNUSED void **state)
{
    assert_contains(fixture_run(2, "cp samples/unet.onnx u.onnx && ln u.onnx v.onnx && onnxtop "
                                   "export u.onnx --fix -o v.onnx"),
                    "will not write");
    assert_contains(
        fixture_run(
            2, "mkdir full && ulimit -f 4 && onnxtop export samples/tiny_bert.onnx -o full/a.onnx"),
        "cannot write");
    assert_contains(fixture_run(2, "onnxtop export u.onnx -o absent/a.svg"), "cannot write");
    assert_string_equal(fixture_run(0, "cmp u.onnx samples/unet.onnx && ls -A full"), "");
}

// The first output for fixed inputs, in the real runtime.
static Str output_of(Runtime *runtime, const char *path, const char *sizes, Arena *arena)
{
    Fixture fixture = fixture_open(path, sizes);
    Bench bench = {.model = fixture.model,
                   .document = fixture.document,
                   .runtime = *runtime,
                   .common = profile_new(),
                   .cuda.device = -1};
    Tensors results = bench_results(&bench, false);
    Error error;
    void *session =
        session_open(&bench.runtime, &(SessionSpec){path, .threads = 1, .cuda_device = -1});
    if (!session || !bench_make_feeds(&bench, &error) ||
        !session_run(&bench.runtime, session, &bench.feeds, &results))
        fail_msg("%s: %s", path, text_cstr(&bench.runtime.last_message));
    Elem elem;
    int64_t count;
    const void *data;
    assert_true(tensor_view(&bench.runtime, results.values.items[0], &elem, &count, &data));
    Str bytes = {data, (size_t)elem_bytes(elem, count)};
    bytes.data = arena_string(arena, bytes);
    tensors_release(&bench.runtime, &results);
    tensors_release(&bench.runtime, &bench.feeds);
    session_close(&bench.runtime, session);
    void *blocks[] = {results.names.items, results.values.items, bench.feeds.names.items,
                      bench.feeds.values.items};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    profile_free(bench.common);
    arena_free(&bench.arena);
    fixture_close(&fixture);
    return bytes;
}

static void copies_give_the_originals_outputs(UNUSED void **state)
{
    fixture_save("calls.onnx",
                 "function F <in a; s = Shape(a); o = Constant() value=i64[]{1}; n = Gather(s, o); "
                 "c = Greater(n, o);"
                 " r = If(c) then_branch=<t = Tanh(a); out t f32;> else_branch=<e = Neg(a); out e "
                 "f32;>; z = Reshape(r, s); out z;>;"
                 "in x f32[batch,4]; u = local.F(x); dead = Neg(u); y = local.F(u); out y f32;");
    fixture_save(
        "sound.onnx",
        "opset 18; in x f32[batch,4]; axes = i64[1]{1}; y = ReduceMean(x, axes); out y f32;");
    fixture_save(
        "unsound.onnx",
        "opset 18; in x f32[batch,4]; y = ReduceMean(a) axes=[1]; a = Identity(x); out y f32;");
    static const struct {
        const char *original, *source, *options, *sizes;
    } cases[] = {
        {"samples/tiny_bert.onnx", NULL, "--simplify", "batch=2,seq=7"},
        {"samples/tiny_bert.onnx", NULL, "--simplify --dim batch=2,seq=7", "batch=2,seq=7"},
        {"samples/tiny_bert.onnx", NULL, "--from input_ids --to logits", "batch=2,seq=7"},
        {"samples/baked_size.onnx", NULL, "--simplify", "batch=1,height=32,width=32"},
        {"calls.onnx", NULL, "--simplify", "batch=3"},
        {"calls.onnx", NULL, "--to y", "batch=3"},
        {"sound.onnx", "unsound.onnx", "--fix", "batch=3"}};
    static Runtime runtime; // It cannot be unloaded.
    Arena arena = {0};
    Error error;
    if (!runtime_open(&runtime, &(ProfileOptions){0}, &arena, &error))
        fail_msg("%s", error.message);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture_run(0, "onnxtop export %s %s -o copy.onnx",
                    cases[i].source ? cases[i].source : cases[i].original, cases[i].options);
        Str got = output_of(&runtime, "copy.onnx",
                            strstr(cases[i].options, "--dim") ? NULL : cases[i].sizes, &arena);
        if (!got.length ||
            !str_equal(got, output_of(&runtime, cases[i].original, cases[i].sizes, &arena)))
            fail_msg("%s %s changes the output", cases[i].original, cases[i].options);
    }
    arena_free(&arena);
    assert_string_equal(
        fixture_run(0,
                    "onnxtop export samples/tiny_bert.onnx --simplify --dim batch=1,seq=4 -o "
                    "s.onnx >/dev/null && onnxtop nodes s.onnx --where is:shape-only | tail -n +2"),
        "");
    assert_contains(fixture_run(0, "onnxtop export calls.onnx --simplify -o s.onnx"),
                    "Replaced 2 If nodes");
    fixture_run(0, "onnxtop export calls.onnx --inside n_u -o inner.onnx && onnxtop profile "
                   "inner.onnx --runs 1");
}

static void simplifying_keeps_what_an_empty_input_needs(UNUSED void **state)
{
    fixture_save("cache.onnx",
                 "in x f32[past]; n = Size(x); z = i64[]{0}; c = Equal(n, z); y = If(c) "
                 "then_branch=<t = Neg(x); out t;> else_branch=<e = Relu(x); out e;>; out y;");
    assert_contains(
        fixture_run(0, "onnxtop export cache.onnx --simplify -o s.onnx && onnxtop nodes s.onnx"),
        "Neg");
}

static void a_bug_report_fails_alike_and_holds_nothing_private(UNUSED void **state)
{
    const float marker = 0.7331f;
    fixture_save("secret.onnx",
                 "in x f32[1,1,2,2]; k = Constant() value=f32[2]{0.7331,0.7331}; g = "
                 "f32[]{0.7331}; ids = i64[3]{7331,7331,7331}; up = f32[4]{1,1,2,2};"
                 "a = Mul(k, g); b = Mul(x, a); c = Resize(b, , up); f = Cast(ids) to=1; y = "
                 "Add(c, f); out y;");
    fixture_run(0,
                "onnxtop export secret.onnx --bug-report r && onnxtop export secret.onnx --around "
                "n_b --bug-report s && onnxtop export samples/wrong_features.onnx --bug-report t");
    assert_contains(fixture_run(1, "onnxtop check r/repro.onnx"), "error[shape-mismatch] Add n_y");
    assert_contains(fixture_run(0, "onnxtop values s/repro.onnx"), "[1,1,4,4]");
    Str all = (fixture_run(0, "cat r/* s/* t/* > all"), fixture_read_file("all"));
    assert_null(memmem(all.data, all.length, &marker, sizeof marker));
    assert_null(memmem(all.data, all.length, &(int64_t){7331}, sizeof(int64_t)));
    assert_false(str_contains(all, "0.7331") || str_contains(all, "7331,") ||
                 str_contains(all, "/home/someone"));
    assert_contains(fixture_read_file("t/report.md").data, "model.py:12");
    all =
        (fixture_run(0, "onnxtop export secret.onnx --around n_b --bug-report kept --keep-weights"),
         fixture_read_file("kept/repro.onnx"));
    assert_non_null(memmem(all.data, all.length, &marker, sizeof marker));
}

static void diff_sees_changes_and_not_names(UNUSED void **state)
{
    fixture_save("a.onnx", "in x f32[n,2]; w = f32[2]{1,2}; v = f32[2]{3,4}; p = Mul(x, w); q = "
                           "Mul(x, v); s = Softmax(p) axis=1; y = Sub(s, q); out y;");
    static const char *const cases[][2] = {
        {"in x f32[n,2]; B = f32[2]{3,4}; A = f32[2]{1,2}; Q = Mul(x, B); P = Mul(x, A); S = "
         "Softmax(P) axis=1; y = Sub(S, Q); out y;",
         "No differences.\n"},
        {"in x f32[n,2]; w = f32[2]{1,2.5}; v = f32[2]{3,4}; P = Mul(x, w); Q = Mul(x, v); S = "
         "Softmax(P) axis=0; y = Sub(S, Q); out y;",
         "weight     The weight w differs by up to 0.5.\nattribute  Softmax n_s: 'axis' was 1, and "
         "is 0.\n2 differences.\n"},
        {"in x f32[n,2]; w = f32[2]{1,2}; v = f32[2]{3,4}; P = Mul(x, w); Q = Mul(x, v); R = "
         "Relu(P); S = Softmax(R) axis=1; y = Sub(S, Q); out y;",
         "op-count   Relu nodes: were 0, are 1.\nadded      Relu n_R is new.\n2 differences.\n"},
        {"in x f32[n,2]; w = f32[2]{1,2}; v = f32[2]{3,4}; p = Mul(x, w); q = Mul(x, v); s = "
         "Softmax(p) axis=1; y = Sub(q, s); out y;",
         "rewired    Sub n_y: input 1 was s, and is q.\nrewired    Sub n_y: input 2 was q, and is "
         "s.\n2 differences.\n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture_save("b.onnx", cases[i][0]);
        assert_string_equal(fixture_run(i > 0, "onnxtop diff a.onnx b.onnx"), cases[i][1]);
    }
}

static void diff_finds_renamed_and_transposed_parameters(UNUSED void **state)
{
    static const char index[] =
        "{\"fc.weight\":{\"dtype\":\"F32\",\"shape\":[3,2],\"data_offsets\":[0,24]},\"module."
        "bias\":{\"dtype\":\"F32\",\"shape\":[3],\"data_offsets\":[24,36]},"
        "\"lost\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[36,40]}}";
    const float numbers[] = {1, 4, 2, 5, 3, 6, 7, 8, 9.25f, 11};
    Text file = {0};
    text_add_str(&file, BYTES_OF((uint64_t){sizeof index - 1}));
    text_add(&file, index);
    text_add_str(&file, BYTES_OF(numbers));
    fixture_write_file("c.safetensors", text_str(&file));
    free(file.data);
    fixture_save("m.onnx",
                 "in x f32[1,2]; onnx::MatMul_7 = f32[2,3]{1,2,3,4,5,6}; bias = f32[3]{7,8,9}; m = "
                 "MatMul(x, onnx::MatMul_7); y = Add(m, bias); out y;");
    const char *json = fixture_run(1, "onnxtop diff m.onnx c.safetensors --json");
    assert_contains(json, "fc.weight is equal, stored as onnx::MatMul_7, transposed.");
    assert_contains(json, "module.bias differs, stored as bias, by up to 0.25.");
    assert_contains(json, "\"kind\": \"missing\", \"weight\": \"lost\"");
    assert_contains(fixture_run(1, "onnxtop diff m.onnx c.safetensors --tolerance 0.3"),
                    "2 equal, 0 changed, 1 missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pictures_show_the_fault_and_fold),
        cmocka_unit_test(output_is_whole_or_absent_and_never_the_input),
        cmocka_unit_test(copies_give_the_originals_outputs),
        cmocka_unit_test(simplifying_keeps_what_an_empty_input_needs),
        cmocka_unit_test(a_bug_report_fails_alike_and_holds_nothing_private),
        cmocka_unit_test(diff_sees_changes_and_not_names),
        cmocka_unit_test(diff_finds_renamed_and_transposed_parameters)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
