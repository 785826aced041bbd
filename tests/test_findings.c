#include "fixture.h"

#define X "in x f32[batch,8]; "
#define SAMPLE(name) ONNXTOP_SOURCE "/samples/" name ".onnx"

static void findings_name_causes_and_only_causes(UNUSED void **state)
{
    // The model, its sizes, its errors and warnings, and a phrase from any of its findings.
    static const char *const cases[][4] = {
        {X "w = f32[3]; a = Add(x, w); b = Relu(a); y = Add(b, w); out y;", "",
         "error shape-mismatch n_a", "8 meets 3"},
        {X "w = f32[3]; a = Add(x, w); b = Mul(x, w); y = Add(a, b); out y;", "",
         "error shape-mismatch n_a; error shape-mismatch n_b", ""},
        {X "w = f32[3]; a = Add(x, w); y = Relu(a) alpha=1; out y;", "",
         "error shape-mismatch n_a; error bad-attribute n_y", "no attribute 'alpha'"},
        {X "y = Add(x, featurs); features = Relu(x); out y;", "", "error undefined-value n_y",
         "Did you mean features?"},
        {X "y = Relu(x); out y; out z;", "", "error undefined-value z", "listed as an output"},
        {X "y = Relu(x); b,y = Split(x); out y;", "", "error duplicate-name n_b", "defined twice"},
        {X "a = Add(x, y); y = Relu(a); out y;", "", "error cycle n_a", ""},
        {X "function F <in a; b = local.F(a); out b;>; y = local.F(x); out y;", "",
         "error cycle n_y", "recursive"},
        {X "y = Relu(a); a = Relu(x); out y;", "", "warning unsorted n_y", ""},
        {"opset 11;" X "y = Einsum(x) equation=\"ab->ba\"; out y;", "", "error opset n_y",
         "valid at opset 12 and later"},
        {"opset 18;" X "y = ReduceMean(x) axes=[1]; out y;", "", "error opset n_y",
         "valid at opsets 1 to 17"},
        {"opset 99;" X "y = Relu(x) novel=1; out y;", "",
         "warning opset -; warning bad-attribute n_y", ""},
        {X "y = Rellu(x); out y;", "", "error unknown-op n_y", "Did you mean Relu"},
        {X "import custom; y = custom.Roll(x); out y;", "", "warning unknown-op n_y", ""},
        {X "g = f32[8]; y = SimplifiedLayerNormalization(x, g); out y;", "", "",
         "not in the ONNX specification"},
        {X "s = i64[2]{1}; y = Reshape(x, s); out y;", "", "error bad-tensor s",
         "needs 16 bytes, but it holds 8"},
        {X "a = Cast(x) to=1; declare a f16; w = f16[8]; y = Add(a, w); out y;", "",
         "error declared-type n_a", ""},
        {X "a = Relu(x); declare a f32[1,4]; y = Relu(a); out y;", "", "warning declared-shape n_a",
         "stale"},
        {X "in c bool[]; w = f32[3]; y = If(c) then_branch=<a = Add(x, w); out a;> else_branch=<b "
           "= Relu(x); out b;>; out y;",
         "", "warning shape-mismatch n_a", ""},
        {X "in c bool[]; w = f32[3]; y = If(c) then_branch=<a = Add(x, w); out a;> else_branch=<b "
           "= Mul(x, w); out b;>; out y;",
         "", "error shape-mismatch n_a; error shape-mismatch n_b", ""},
        {X "c = bool[]{1}; y = If(c) then_branch=<a = Relu(x); out a;> else_branch=<b = Neg(x); "
           "out b;>; out y;",
         "", "", "1 If node always takes the same branch"},
        {"in p f32[past]; in s f32[2]; c = Concat(p, s) axis=0; y = Add(c, s); out y;", "",
         "warning size-constraint n_y", "no past of 1 or more"},
        {"in p f32[past]; in s f32[2]; c = Concat(p, s) axis=0; y = Add(c, s); out y;", "past=0",
         "", ""},
        {"in x f32[h,w]; t = i64[2]{4,100}; y = Reshape(x, t); out y;", "",
         "warning baked-size n_y", "h*w == 400"},
        {"in x f32[n]; m = f32[3000]; y = Mul(x, m); out y;", "", "warning baked-size n_y",
         "n == 3000"},
        {X "in unused i64[1]; w = f32[2]; d = Neg(x); y = Relu(x); out y;", "", "",
         "No output depends on the input unused"},
        {"in x f32[1,3,8,8]; in conv.weight f32[4,3,1,1]; y = Conv(x, conv.weight); out y;", "",
         "warning missing-weights conv.weight", "12 parameters"},
        {X "t = i64[3]{0,2,-1}; y = Reshape(x, t); out y;", "", "", "it stands for [batch,2,4]"},
        {SAMPLE("tiny_bert"), "", "", "seq <= 256"},
        {SAMPLE("tiny_bert"), "seq=300", "error shape-mismatch /embeddings/Add", ""},
        {SAMPLE("unet"), "", "", "height % 4 == 0; width % 4 == 0"},
        {SAMPLE("baked_size"), "", "warning baked-size /window/Mul",
         "[0,0,1,1,0,0,2,2], is computed, but constant after folding"},
        {SAMPLE("baked_size"), "height=24,width=24", "error shape-mismatch /window/Mul", ""},
        {SAMPLE("unrolled_loop"), "", "warning unrolled-loop /decoder/Gather_1",
         "5 nodes (Gather, Concat, MatMul, Tanh) in decoder repeats 40 times"},
        {SAMPLE("ignores_input"), "", "warning constant-output /head/Add", "only on its shape"},
        {SAMPLE("mixed_types"), "", "error type-mismatch divide",
         "Cast count from int64 to float32"},
    };
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Fixture fixture = fixture_open(cases[i][0], cases[i][1]);
        const Findings *findings = document_findings(fixture.document);
        const char *got = fixture_findings(&fixture, SEVERITY_WARNING);
        bool has_phrase = !*cases[i][3];
        for (uint32_t k = 0; k < findings->list.count; k++)
            has_phrase |= strstr(findings->list.items[k].message, cases[i][3]) != NULL;
        if ((strcmp(got, cases[i][2]) != 0 || !has_phrase) && ++misses)
            print_error("%s\n    got '%s', want '%s'%s%s\n", cases[i][0], got, cases[i][2],
                        has_phrase ? "" : ", with ", has_phrase ? "" : cases[i][3]);
        fixture_close(&fixture);
    }
    assert_int_equal(misses, 0);
}

// In `step`, $ stands for the number of the round and + for the next.
static Fixture open_rounds(const char *head, const char *step, int rounds)
{
    Text text = {0};
    text_add(&text, head);
    for (int round = 0; round < rounds; round++)
        for (const char *at = step; *at; at++)
            text_printf(&text, *at == '$' || *at == '+' ? "%d" : "%c",
                        *at == '$'   ? round
                        : *at == '+' ? round + 1
                                     : *at);
    text_printf(&text, "out v%d;", rounds);
    Fixture fixture = fixture_open(text.data, NULL);
    free(text.data);
    return fixture;
}

static void layers_with_their_own_weights_are_not_a_loop(UNUSED void **state)
{
    Fixture shared =
        open_rounds("in v0 f32[n,4]; w = f32[4,4];", "m$ = MatMul(v$, w); v+ = Relu(m$);", 50);
    Fixture own = open_rounds("in v0 f32[n,4]; g = f32[4];",
                              "w$ = f32[4,4]; m$ = MatMul(v$, w$); v+ = Mul(m$, g);", 50);
    assert_string_equal(fixture_findings(&shared, SEVERITY_WARNING), "warning unrolled-loop n_v1");
    assert_int_equal(document_repeats(shared.document)->items[0].count, 50);
    assert_string_equal(fixture_findings(&own, SEVERITY_NOTE), "");
    fixture_close(&shared);
    fixture_close(&own);
}

static void a_crowd_of_alike_findings_is_one(UNUSED void **state)
{
    Fixture fixture = open_rounds("in v0 f32[4]; w = i64[];", "v+ = Add(v0, w);", 1000);
    assert_string_equal(fixture_findings(&fixture, SEVERITY_ERROR), "error type-mismatch n_v1");
    assert_int_equal(document_findings(fixture.document)->list.items[0].count, 1000);
    fixture_close(&fixture);
}

static void error_messages_lead_to_the_users_node(UNUSED void **state)
{
    static const char *const cases[][4] = {
        {SAMPLE("unet"),
         "[ONNXRuntimeError] : 1 : FAIL : Non-zero status code returned while running Concat node. "
         "Name:'/up.0/Concat' Status Message: Axis 2 has mismatched dimensions of 15 and 16",
         "/up.0/Concat", "height=30; the nearest that work are 28 and 32"},
        {SAMPLE("unet"),
         "\x1b[1;31mrunning Concat node.\u00a0Name:'/up.0/Concat' mismatched dimensions of\u00a015 "
         "and 16\x1b[m",
         "/up.0/Concat", "height=30; the nearest"},
        {SAMPLE("wrong_features"),
         "running Gemm node. Name:'fused /classifier/MatMul/MatMulAddFusion' Status Message: GEMM: "
         "Dimension mismatch",
         "/classifier/MatMul", "supplies 512 features"},
        {SAMPLE("mixed_types"), "running Div node. Name:'_inlfunc_Mean_token_2_divide'", "divide",
         "Cast count"},
        {SAMPLE("mixed_types"),
         "Node (/center/Mean) Op (Mean) [TypeInferenceError] (op_type:Div, node name: divide): B "
         "has inconsistent type",
         "divide", "Cast count"},
        {SAMPLE("baked_size"),
         "running Mul node. Name:'' Status Message: Attempting to broadcast an axis by a dimension "
         "other than 1. 24 by 32",
         "/window/Mul", "the nearest that works is 32"},
        {SAMPLE("baked_size"),
         "[TRT] [E] ModelImporter.cpp:771: While parsing node number 7 [Pad -> \"features\"]:",
         "/pad/Pad", "constant after folding"},
        {SAMPLE("baked_size"),
         "NotImplementedError: Converter is not implemented (OperationDescription(domain='', "
         "operation_type='Pad', version=13))",
         "/pad/Pad", "computed-operand"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Fixture fixture = fixture_open(cases[i][0], NULL);
        Explanation explanation;
        Text cause = {0};
        explain_error(fixture.document, str_of(cases[i][1]), &explanation);
        assert_int_equal(explanation.nodes.count, 1);
        assert_string_equal(node_label(fixture.model, explanation.nodes.items[0], &fixture.arena),
                            cases[i][2]);
        for (uint32_t line = 0; line < explanation.cause.list.count; line++)
            text_add(&cause, explanation.cause.list.items[line].text);
        assert_contains(text_finish(&cause, &fixture.arena), cases[i][3]);
        explanation_free(&explanation);
        fixture_close(&fixture);
    }
}

static void queries_match_what_they_say(UNUSED void **state)
{
    static const struct {
        const char *query;
        uint32_t count;
    } cases[] = {{"op:softmax,RELU", 4},
                 {"op:MatMul in:encoder.layer.1", 7},
                 {"op:MatMul in:/encoder/layer.1/attn -query", 4},
                 {"in:attn op:Softmax", 2},
                 {"op:MatMul in:head,encoder.layer.1", 8},
                 {"/encoder/layer.0/attn/Softmax", 1},
                 {"name:/layer\\.[1-3].up/", 3},
                 {"shape:[batch,...] rank:4 op:Softmax", 2},
                 {"shape:[*, *, 128]", 6},
                 {"type:int64 op:Concat", 8},
                 {"MatMul->Softmax->MatMul", 6},
                 {"Softmax -> * -> Transpose", 6},
                 {"is:shape-only op:MatMul", 0},
                 {"is:shape-only op:Shape", 17},
                 {"is:failed", 0},
                 {"\"op:MatMul\"", 0},
                 {"#3", 1},
                 {"bytes>=16 is:constant", 6},
                 {"time>1ms", 0}};
    Fixture fixture = fixture_open(SAMPLE("tiny_bert"), NULL);
    Error error;
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Query *query = query_parse(fixture.document, str_of(cases[i].query), &error);
        uint32_t count = 0;
        for (NodeId node = 0; query && node < fixture.model->nodes.count; node++)
            count += query_matches(query, (Subject){node, NO_ID});
        if ((!query || count != cases[i].count) && ++misses)
            print_error("%s: got %u, want %u\n", cases[i].query, count, cases[i].count);
        query_free(query);
    }
    assert_int_equal(misses, 0);
    assert_null(query_parse(fixture.document, STR("type:flaot32"), &error));
    assert_contains(error.message, "Did you mean float32");
    fixture_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_name_causes_and_only_causes),
        cmocka_unit_test(layers_with_their_own_weights_are_not_a_loop),
        cmocka_unit_test(a_crowd_of_alike_findings_is_one),
        cmocka_unit_test(error_messages_lead_to_the_users_node),
        cmocka_unit_test(queries_match_what_they_say)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
