#include "fixture.h"
#include <glob.h>
#include <jansson.h>

static void commands_keep_their_promises(UNUSED void **state)
{
    static const struct {
        const char *command;
        int status;
        const char *want;
    } cases[] = {
        {"onnxtop samples/tiny_bert.onnx", 0, "logits f32[batch,seq,2]"},
        {"cat samples/tiny_bert.onnx | onnxtop info -", 0, "logits f32[batch,seq,2]"},
        {"onnxtop --dim batch=2,seq=5 values samples/tiny_bert.onnx --where logits --json", 0,
         "\"shape\": [2, 5, 2]"},
        {"onnxtop values samples/tiny_bert.onnx --shape '[3, 4]' --where logits", 0, "[3,4,2]"},
        {"onnxtop info samples/mixed_types.onnx", 0, "1 error"},
        {"onnxtop check samples/mixed_types.onnx --json", 1,
         "\"node\": \"divide\", \"value\": \"count\", \"path\": [\"/center/Mean\"]"},
        {"onnxtop check samples/mixed_types.onnx --json", 1, "\"origin\": \"size\""},
        {"onnxtop check samples/unet.onnx --shape 1x3x30x32", 1,
         "has 15. You gave height=30; the nearest that work are 28 and 32.\n"},
        {"onnxtop why samples/unet.onnx mask", 0, "height is axis 2 of the input image"},
        {"onnxtop ops samples/tiny_bert.onnx --dim batch=1,seq=10 --where op:Relu --json", 0,
         "\"flops\": 2560"},
        {"onnxtop modules samples/unrolled_loop.onnx", 0, "x40"},
        {"onnxtop info samples/tiny_bert.onnx --dim btach=1", 2, "Did you mean batch?"},
        {"onnxtop info samples/tiny_bert.onnx --shape input_id=1x2", 2, "Did you mean input_ids?"},
        {"onnxtop why samples/tiny_bert.onnx logitz", 2, "Did you mean logits?"},
        {"onnxtop info samples/tiny_bert.onnx --jsno", 2, "Did you mean --json?"},
        {"onnxtop chekc samples/tiny_bert.onnx", 2, "Did you mean check?"},
        {"onnxtop info samples/tiny_bert.onnx --fold", 2, "not an option of info"},
        {"onnxtop nodes samples/tiny_bert.onnx > /dev/full", 2, "cannot write the output"},
        {"onnxtop check absent.onnx --json 2>/dev/null | wc -c", 0, "0"},
        {"onnxtop --generate bash > c.sh && bash -n c.sh && cat c.sh", 0, "--bug-report"},
        {"onnxtop --generate man", 0, ".TH ONNXTOP"},
        {"onnxtop --version", 0, "onnxtop " ONNXTOP_VERSION},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(fixture_run(cases[i].status, "%s", cases[i].command), cases[i].want);
}

static void a_sum_with_unknown_parts_says_so(UNUSED void **state)
{
    fixture_save("open.onnx",
                 "in x f32[8]; a = Abs(x); i = NonZero(a); j = Abs(i); y = Neg(j); out y;");
    const char *ops = fixture_run(0, "onnxtop ops open.onnx | tr -s ' '");
    assert_contains(ops, "\nAbs 2 0 0 B >8 >32 B\n");
    assert_contains(ops, "\nNeg 1 0 0 B\n");
    assert_contains(fixture_run(0, "onnxtop info open.onnx"), "Peak live   at least 64 B");
}

static void a_long_table_keeps_its_order_in_json(UNUSED void **state)
{
    enum { ROWS = 20000 };
    Text text = {0};
    text_add(&text, "in v0 f32[n];");
    for (int i = 0; i < ROWS; i++)
        text_printf(&text, "v%d = Neg(v%d);", i + 1, i);
    fixture_save("long.onnx", text.data);
    json_t *table = json_loads(fixture_run(0, "onnxtop nodes long.onnx --json"), 0, NULL), *row;
    size_t index;
    assert_int_equal(json_array_size(json_object_get(table, "nodes")), ROWS);
    json_array_foreach (json_object_get(table, "nodes"), index, row)
        assert_int_equal(json_integer_value(json_object_get(row, "id")), index);
    // A reader that leaves early gets no complaint.
    assert_string_equal(fixture_run(0, "onnxtop nodes long.onnx --json | head -c 2"), "{\"");
    json_decref(table);
    free(text.data);
}

static void weights_get_statistics_and_remarks(UNUSED void **state)
{
    fixture_save("w.onnx",
                 "in x f32[4]; a = f32[4]{1,3,0,nan}; h = f16[4]{0x3C00,0xC000,0,0x7C00}; b = "
                 "f32[32,32]; c = f32[32,32]; big = i8[4096]; y = Add(x, a); out y;");
    const char *json = fixture_run(0, "onnxtop weights w.onnx --json");
    assert_contains(json, "\"min\": 0, \"max\": 3, \"mean\": 1.333333333, \"std\": 1.247219129, "
                          "\"zeros\": 1, \"nan\": 1, \"inf\": 0");
    assert_contains(json, "\"min\": -2, \"max\": 1, \"mean\": -0.3333333333");
    assert_contains(json, "\"copy of b\"");
    assert_contains(json, "\"zeros\": 4096");
    assert_contains(fixture_run(0, "onnxtop check w.onnx"), "warning[nan-weight] a");
}

static void names_stay_text_in_every_format(UNUSED void **state)
{
    Arena arena = {0};
    Str model = fixture_encode(
        "in x f32[2]; @@@@@@@@@@@@@@@@@@@@@@@@@@@@ = Relu(x); out @@@@@@@@@@@@@@@@@@@@@@@@@@@@;",
        &arena);
    static const char hazard[] = "\x1b[2J\x7f\xff</b>&amp;\"\\N]]>```%n\0z";
    for (char *at; (at = memmem(model.data, model.length, "@@@@@@@@@@@@@@@@@@@@@@@@@@@@", 28));)
        memcpy(at, hazard, sizeof hazard - 1);
    fixture_write_file("odd.onnx", model);
    static const char *const commands[] = {"info", "nodes", "values", "check",
                                           "why odd.onnx '#0' #"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_null(strpbrk(fixture_run(0, "onnxtop %s odd.onnx", commands[i]), "\x1b\x7f\xff"));
        const char *text = fixture_run(0, "onnxtop --json %s odd.onnx", commands[i]);
        json_t *json = json_loads(text, JSON_ALLOW_NUL, NULL);
        assert_non_null(json);
        assert_null(strpbrk(text, "\x1b\x7f\xff"));
        json_decref(json);
    }
    fixture_run(0, "onnxtop export odd.onnx --around '#0' --bug-report odd");
    assert_contains(fixture_read_file("odd/graph.svg").data, "&lt;/b&gt;&amp;amp;&quot;\\N]]&gt;");
    assert_contains(fixture_read_file("odd/report.md").data, "````text");
    arena_free(&arena);
}

static const char *squeezed(Str text, Arena *arena)
{
    char *packed = arena_string(arena, text), *to = packed;
    for (size_t at = 0; at < text.length; at++)
        if (text.data[at] != ' ' && text.data[at] != '\n')
            *to++ = text.data[at];
    *to = '\0';
    return packed;
}

// In a `console` block, the lines after a command must be in its output, unless they hold "...".
static void the_manual_is_true(UNUSED void **state)
{
    glob_t pages;
    Arena arena = {0};
    int commands = 0, status;
    assert_int_equal(glob(ONNXTOP_SOURCE "/{README,docs/*}.md", GLOB_BRACE, NULL, &pages), 0);
    for (size_t page = 0; page < pages.gl_pathc; page++) {
        const char *output = NULL;
        for (Str rest = fixture_read_file(pages.gl_pathv[page]); rest.length;) {
            Str line = str_split(&rest, '\n');
            if (str_starts(line, "$ ")) {
                output =
                    fixture_try(&status, arena_string(&arena, str_slice(line, 2, line.length)));
                if (status != 0 && status != 1)
                    fail_msg("%.*s\n%s", (int)line.length, line.data, output);
                commands++;
            } else if (str_starts(line, "```")) {
                output = NULL;
            } else if (output && !str_contains(line, "...") &&
                       !strstr(squeezed(str_of(output), &arena), squeezed(line, &arena))) {
                fail_msg("%s shows '%.*s', which is not in:\n%s", pages.gl_pathv[page],
                         (int)line.length, line.data, output);
            }
        }
    }
    assert_true(commands > 20);
    globfree(&pages);
    arena_free(&arena);
}

static void the_readme_shows_the_real_picture(UNUSED void **state)
{
    // Graphviz releases place things differently, so only the words are compared.
    static const char words[] = "grep -o '>[^<]*</text>' %s | sort";
    fixture_run(0, "onnxtop export samples/wrong_features.onnx -o fresh.svg");
    assert_string_equal(fixture_run(0, words, "fresh.svg"),
                        fixture_run(0, words, ONNXTOP_SOURCE "/docs/wrong_features.svg"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(commands_keep_their_promises),
                                       cmocka_unit_test(a_sum_with_unknown_parts_says_so),
                                       cmocka_unit_test(a_long_table_keeps_its_order_in_json),
                                       cmocka_unit_test(weights_get_statistics_and_remarks),
                                       cmocka_unit_test(names_stay_text_in_every_format),
                                       cmocka_unit_test(the_manual_is_true),
                                       cmocka_unit_test(the_readme_shows_the_real_picture)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
