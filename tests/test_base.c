#include "fixture.h"

static void untrusted_text_stays_text(UNUSED void **state)
{
    static const struct {
        const char *raw;
        size_t columns;
        Cut cut;
        const char *want;
    } cases[] = {
        {"\x1b[2Jx", 20, CUT_END, "\\x1b[2Jx"},
        {"a\xc2\x9b"
         "b\xe2\x80\xae",
         20, CUT_END, "a\\u009bb\\u202e"},
        {"\xff\xc0\xaf", 20, CUT_END, "\\xff\\xc0\\xaf"},
        {"模型模型模型", 7, CUT_END, "模型.."},
        {"/a/b/c/MatMul", 8, CUT_START, "..MatMul"},
        {"abcdefghijklm", 8, CUT_MIDDLE, "ab..jklm"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Text text = {0};
        text_add_fitted(&text, str_of(cases[i].raw), cases[i].columns, cases[i].cut);
        assert_string_equal(text_cstr(&text), cases[i].want);
        free(text.data);
    }
}

static void numbers_read_well(UNUSED void **state)
{
    assert_string_equal(human_count(-1234567).text, "-1,234,567");
    assert_string_equal(human_amount(22565376).text, "22.6 M");
    assert_string_equal(human_bytes(999600).text, "1.00 MB");
    assert_string_equal(human_time(41).text, "41 µs");
}

static void narrow_types_decode(UNUSED void **state)
{
    static const struct {
        Elem elem;
        const char *bytes;
        size_t index;
        const char *want;
    } cases[] = {
        {ELEM_FLOAT16, "\x00\xc0", 0, "-2"},
        {ELEM_FLOAT16, "\x01\x00", 0, "5.96046e-08"},
        {ELEM_FLOAT16, "\x00\x7c", 0, "inf"},
        {ELEM_BFLOAT16, "\xc0\x3f", 0, "1.5"},
        {ELEM_FLOAT8_E4M3FN, "\x7e", 0, "448"},
        {ELEM_FLOAT8_E4M3FN, "\x7f", 0, "nan"},
        {ELEM_FLOAT8_E4M3FNUZ, "\x7f", 0, "240"},
        {ELEM_FLOAT8_E4M3FNUZ, "\x80", 0, "nan"},
        {ELEM_FLOAT8_E5M2, "\x7b", 0, "57344"},
        {ELEM_FLOAT8_E5M2FNUZ, "\x7f", 0, "57344"},
        {ELEM_FLOAT8_E8M0, "\x80", 0, "2"},
        {ELEM_FLOAT4_E2M1, "\xf1", 1, "-6"},
        {ELEM_FLOAT4_E2M1, "\xf1", 0, "0.5"},
        {ELEM_INT4, "\x8f", 1, "-8"},
        {ELEM_UINT2, "\xe4", 3, "3"},
        {ELEM_INT2, "\xe4", 2, "-2"},
        {ELEM_FLOAT6_E2M3, "\xc0\x07", 1, "7.5"},
        {ELEM_FLOAT6_E3M2, "\x1f", 0, "28"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double number;
        char got[32];
        elem_read_reals(cases[i].elem, cases[i].bytes, cases[i].index, 1, &number);
        snprintf(got, sizeof got, "%g", number);
        if (strcmp(got, cases[i].want) != 0)
            fail_msg("%s: got %s, want %s", elem_info(cases[i].elem)->name, got, cases[i].want);
    }
}

static void shapes_are_read_as_people_type_them(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"x=1x3x8", "x"},           {"1,3,8", ""},
        {"[1, 3, 8]", ""},          {"(1, 3, 8)", ""},
        {"x:1x3x8", "x"},           {"input:0:1X3X8", "input:0"},
        {" 'a b' = 1×3×8 ", "a b"}, {"onnx::Add_7=[1,3,8]", "onnx::Add_7"},
        {"y:2x2,x:1x3x8", "x"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Bindings bindings = {0};
        Error error;
        if (!bindings_parse_shape(&bindings, str_of(cases[i][0]), &error))
            fail_msg("%s", error.message);
        ShapeBinding last = bindings.shapes.items[bindings.shapes.count - 1];
        assert_string_equal(last.input.data, cases[i][1]);
        assert_int_equal(last.shape.count, 3);
        assert_memory_equal(last.shape.items, ((int64_t[]){1, 3, 8}), 3 * sizeof(int64_t));
        bindings_free(&bindings);
    }
    static const char *const wrong[] = {"x=1x-3", "x=1xbatch", "x=1.5", "x=", "", "x=1xx3"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        Bindings bindings = {0};
        if (bindings_parse_shape(&bindings, str_of(wrong[i]), &(Error){0}))
            fail_msg("took '%s'", wrong[i]);
        bindings_free(&bindings);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(untrusted_text_stays_text),
                                       cmocka_unit_test(numbers_read_well),
                                       cmocka_unit_test(narrow_types_decode),
                                       cmocka_unit_test(shapes_are_read_as_people_type_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
