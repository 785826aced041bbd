#include "../src/model/encode.h"
#include "fixture.h"
#include "onnxtop/report.h"

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static void what_is_not_a_model_is_named(UNUSED void **state)
{
    static const struct {
        Str bytes;
        const char *want;
    } cases[] = {{BYTES(""), "is empty"},
                 {BYTES("version https://git-lfs.github.com/spec/v1\n"), "Git LFS"},
                 {BYTES("\xEF\xBB\xBF\n<!DOCTYPE html><p>"), "HTML"},
                 {BYTES("PK\x03\x04...."), "PyTorch"},
                 {BYTES("\x10\0\0\0\0\0\0\0{\"w\":1}"), "safetensors"},
                 {BYTES("\x10\0\0\0ORTM...."), ".ort"},
                 {BYTES("\x08\x08\x3a\x40\x0a"), "truncated: it ends at byte 5"},
                 {BYTES("\x08\x08\x3a\x03\x0a\x01\x07"), "damaged: a node at byte 6"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        assert_null(fixture_open_bytes(cases[i].bytes, &error));
        assert_contains(error.message, cases[i].want);
    }
    assert_contains(fixture_run(2, "onnxtop check samples"), "is a directory");
}

static void limits_are_refused_by_name(UNUSED void **state)
{
    Text nested = {0}, doubling = {0};
    text_add(&nested, "in c bool[];");
    for (int level = 0; level <= 2 * MOST_NESTING + 1; level++)
        text_add(&nested, level <= MOST_NESTING ? "y = If(c) then_branch=<" : ">;");
    text_add(&doubling, "in x f32[2]; function F0 <in a; z = Relu(a); out z;>; y = local.F40(x);");
    for (int level = 0; level < 40; level++)
        text_printf(&doubling, "function F%d <in a; m = local.F%d(a); z = local.F%d(m); out z;>;",
                    level + 1, level, level);
    fixture_save("nested.onnx", nested.data);
    fixture_save("doubling.onnx", doubling.data);
    assert_contains(fixture_run(2, "onnxtop check nested.onnx"), "nested more than 100 deep");
    assert_contains(fixture_run(2, "onnxtop check doubling.onnx"), "more than 20,000,000 nodes");
    free(nested.data);
    free(doubling.data);
}

// A second graph field merges into the first, and gives the model an external initializer `s`.
static void save_with_external(const char *path, const char *location)
{
    Arena arena = {0};
    Message model = {0}, graph = {0}, tensor = {0};
    put_raw(&model, fixture_encode("y = ConstantOfShape(s); out y;", &arena));
    put_int(&tensor, TENSOR_DIMS, 1);
    put_int(&tensor, TENSOR_ELEM, ELEM_INT64);
    put_bytes(&tensor, TENSOR_NAME, STR("s"));
    put_int(&tensor, TENSOR_LOCATION, 1);
    put_property(&tensor, TENSOR_EXTERNAL, "location", str_of(location));
    put_message(&graph, GRAPH_INITIALIZER, &tensor);
    put_message(&model, MODEL_GRAPH, &graph);
    fixture_write_file(path, text_str(&model.bytes));
    message_free(&model);
    arena_free(&arena);
}

static void external_data_is_read_only_from_the_models_folder(UNUSED void **state)
{
    fixture_run(0, "mkdir inner && ln -s ../sizes.bin inner/link.bin && : > inner/short.bin");
    fixture_write_file("sizes.bin", BYTES_OF((int64_t){7331}));
    static const struct {
        const char *location;
        int status;
        const char *want;
    } cases[] = {{"link.bin", 0, "no findings"},
                 {"absent.bin", 0, "is missing"},
                 {"short.bin", 0, "too short"},
                 {"../sizes.bin", 1, "refused"},
                 {"/etc/hostname", 1, "refused"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        save_with_external("inner/m.onnx", cases[i].location);
        assert_contains(fixture_run(cases[i].status, "onnxtop check inner/m.onnx"), cases[i].want);
        assert_int_equal(strstr(fixture_run(0, "onnxtop values inner/m.onnx"), "7331") != NULL,
                         i == 0);
    }
    save_with_external("inner/m.onnx", "link.bin");
    assert_contains(
        fixture_run(2, "ln -s sizes.bin data.onnx && onnxtop export inner/m.onnx -o data.onnx"),
        "one of its data files");
}

static void damaged_samples_open_or_are_refused(UNUSED void **state)
{
    static const char *const samples[] = {"samples/unet.onnx", "samples/mixed_types.onnx",
                                          "samples/needs_fixing.onnx",
                                          "samples/unrolled_loop.onnx"};
    int opened = 0;
    srand48(3);
    for (size_t trial = 0; trial < 2000; trial++) {
        Str bytes = fixture_read_file(samples[trial % COUNT_OF(samples)]);
        for (long flips = 1 + lrand48() % 3; flips--;)
            ((char *)bytes.data)[(size_t)lrand48() % bytes.length] =
                (char)(lrand48() % 2 ? lrand48() : lrand48() % 4);
        Error error = {{0}};
        Model *model = fixture_open_bytes(bytes, &error);
        Document *document = model ? document_new(model, &(Bindings){0}, NULL, &error) : NULL;
        assert_true(document ? document_prepare(document, NULL) : error.message[0]);
        opened += document != NULL;
        document_free(document);
        model_close(model);
    }
    assert_in_range(opened, 500, 1990);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_a_model_is_named),
        cmocka_unit_test(limits_are_refused_by_name),
        cmocka_unit_test(external_data_is_read_only_from_the_models_folder),
        cmocka_unit_test(damaged_samples_open_or_are_refused)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
