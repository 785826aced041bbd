// Each row is a model and what its value `y` should be, or the error that it should get.
#include "../src/infer/rule.h"
#include "fixture.h"

#define X "in x f32[batch,seq,8]; "
#define IMAGE "in x f32[1,3,h,w]; "
#define SIZE_OF_X(axis) "s = Shape(x); i = i64[]{" #axis "}; n = Gather(s, i); "
#define MS "import com.microsoft; "

static const char *const cases[][2] = {
    {"in a f32[batch,8]; b = f32[3,8]; y = Gemm(a, b) transB=1;", "f32[batch,3]"},
    {"in a f32; b = f32[8,3]; y = Gemm(a, b);", "f32[?1,3]"},
    {"in a f32[2,9]; b = f32[8,3]; y = Gemm(a, b);", "shape-mismatch"},
    {"in a f32[2,8]; b = f32[8,1]; c = f32[3]; y = Gemm(a, b, c);", "shape-mismatch"},
    {X "b = f32[8,3]; y = Gemm(x, b);", "shape-mismatch"},
    {"opset 29;" X "b = f32[8,3]; y = Gemm(x, b);", "f32[batch,seq,3]"},
    {X "b = f32[8]; y = MatMul(x, b);", "f32[batch,seq]"},
    {X "y = Einsum(x, x) equation=\"...id,...jd->...ij\";", "f32[batch,seq,seq]"},
    {X "b = f32[4]; y = Add(x, b);", "shape-mismatch"},
    {X "b = i64[]; y = Div(x, b);", "type-mismatch"},
    {X "t = i64[4]{0,0,2,-1}; y = Reshape(x, t);", "f32[batch,seq,2,4]"},
    {X "t = i64[2]{-1,4}; y = Reshape(x, t);", "f32[2*batch*seq,4]"},
    {X "t = i64[3]{0,0,9}; y = Reshape(x, t);", "shape-mismatch"},
    {X "t = i32[1]{-1}; y = Reshape(x, t);", "type-mismatch"},
    {"in x f32[0,4]; t = i64[2]{4,0}; y = Reshape(x, t) allowzero=1;", "f32[4,0]"},
    {X "y = Flatten(x) axis=2;", "f32[batch*seq,8]"},
    {X "y = Squeeze(x);", "f32"},
    {X "a = i64[1]{2}; y = Squeeze(x, a);", "shape-mismatch"},
    {"opset 11;" X "y = Unsqueeze(x) axes=[-1,0];", "f32[1,batch,seq,8,1]"},
    {X "y = Transpose(x) perm=[0,1];", "shape-mismatch"},
    {X "in p f32[batch,past,8]; y = Concat(p, x) axis=1;", "f32[batch,past + seq,8]"},
    {"in a f32[past]; in b f32[seq]; in m f32[past + seq]; c = Concat(a, b) axis=0; y = Add(c, m);",
     "f32[past + seq]"},
    {X "a = i64[1]{1}; e = i64[1]{9223372036854775807}; k = i64[1]{2}; y = Slice(x, a, e, a, k);",
     "f32[batch,seq//2,8]"},
    {X "a = i64[1]{1}; m = i64[1]{-1}; e = i64[1]{-9223372036854775807}; y = Slice(x, m, e, a, m);",
     "f32[batch,seq,8]"},
    {"opset 18; in x f32[13]; a,b,c,y = Split(x) num_outputs=4;", "f32[1]"},
    {"opset 18; in x f32[12]; a,y = Split(x);", "bad-attribute"},
    {X "t = i64[3]{-1,1,8}; y = Expand(x, t);", "shape-mismatch"},
    {X SIZE_OF_X(1) "z = i64[]{0}; o = i64[]{1}; y = Range(z, n, o);", "i64[seq]"},
    {X SIZE_OF_X(1) "f = Cast(n) to=1; k = f32[]{32}; d = Div(f, k); c = Ceil(d); m = Mul(c, k); y "
                    "= Cast(m) to=7;",
     "i64[] = 32*((seq + 31)//32)"},
    {X SIZE_OF_X(
         1) "f = Cast(n) to=1; k = f32[]{3}; d = Div(f, k); m = Mul(d, k); y = Cast(m) to=7;",
     "i64[]"},
    {"a = f32[]{10}; b = f32[]{0.7}; m = Mul(a, b); y = Cast(m) to=7;", "i64[] = 7"},
    {"a = i64[]{-7}; b = i64[]{2}; y = Div(a, b);", "i64[] = -3"},
    {X "s = Shape(x); m = i64[]{-1}; o = i64[]{1}; e = Equal(s, m); y = Where(e, o, s);",
     "i64[3] = [batch,seq,8]"},
    {X "i = NonZero(x); y = Transpose(i);", "i64[?1,3]"},
    {"w = f32[4,2]; i = i64[]{4}; y = Gather(w, i);", "shape-mismatch"},
    {"in x f32[n,3,3]; y = Det(x);", "f32[n]"},
    {X "k = i64[1]{9}; y,i = TopK(x, k);", "shape-mismatch"},
    {X "y = ReduceMean(x) axes=[1] keepdims=0;", "f32[batch,8]"},
    {X "y = ReduceMean(x) axes=[1] keepdims=2;", "f32[batch,8]"},
    {X "a = i64[]{1}; y = ReduceSum(x, a);", "shape-mismatch"},
    {"s = i64[2,1]{3,4}; y = ConstantOfShape(s);", "f32[3,4]"},
    {"in x f32[1,8]; s = f32[3,1]; y = PRelu(x, s);", "f32[3,8]"},
    {"opset 26;" X "y = BitCast(x) to=7;", "type-mismatch"},
    {X "s = i64[2]{3,4}; y = SplitToSequence(x, s) axis=2;", "shape-mismatch"},
    {X "w = f32[1,16,8]; r = f32[1,16,5]; y = LSTM(x, w, r) hidden_size=4;", "shape-mismatch"},
    {"in b f32[1,n,4]; in s f32[2,1,n]; y = NonMaxSuppression(b, s);", "shape-mismatch"},
    {"in x f32[1,1,1]; y = MaxPool(x) kernel_shape=[2] strides=[2];", "f32[1,1,1]"},
    {IMAGE "k = f32[8,3,7,7]; y = Conv(x, k) strides=[2,2] pads=[3,3,3,3];",
     "f32[1,8,(h + 1)//2,(w + 1)//2]"},
    {IMAGE "k = f32[8,4,3,3]; y = Conv(x, k);", "shape-mismatch"},
    {IMAGE "k = f32[3,8,2,2]; y = ConvTranspose(x, k) strides=[2,2];", "f32[1,8,2*h,2*w]"},
    {"in x f32[1,1,10]; y = MaxPool(x) kernel_shape=[1] strides=[2] ceil_mode=1;", "f32[1,1,5]"},
    {"in x f32[1,1,10]; y = MaxPool(x) kernel_shape=[2] strides=[2,2];", "bad-attribute"},
    {IMAGE "s = f32[4]{1,1,0.6,2}; y = Resize(x, , s);", "f32[1,3,3*h//5,2*w]"},
    {IMAGE "s = f32[2]{2,2}; y = Resize(x, , s);", "shape-mismatch"},
    {IMAGE "p = i64[8]{0,0,1,2,0,0,3,4}; y = Pad(x, p);", "f32[1,3,h + 4,w + 6]"},
    {IMAGE "g = f32[4]; y = BatchNormalization(x, g, g, g, g);", "shape-mismatch"},
    {X "w = f32[2,16,8]; r = f32[2,16,4]; y = LSTM(x, w, r) hidden_size=4 "
       "direction=\"bidirectional\";",
     "f32[batch,2,seq,4]"},
    {"in x f32[1,n,1]; h = i64[]{6}; l = i64[]{16}; y = STFT(x, h, , l);",
     "f32[1,(n - 10)//6,9,2]"},
    {X "l = SplitToSequence(x) axis=1; y = ConcatFromSequence(l) axis=0;", "f32[batch*seq,1,8]"},
    {X "o = Optional(x); y = OptionalGetElement(o);", "f32[batch,seq,8]"},
    {"import ai.onnx.ml; in x f32[n,2]; y = ai.onnx.ml.ZipMap(x) classlabels_int64s=[4,5];",
     "sequence(map(i64,f32[]))"},
    {MS X "w = f32[8,24]; y = com.microsoft.Attention(x, w) num_heads=2;", "f32[batch,seq,8]"},
    {MS X "in p f32[batch,2,past,4]; o,y,v = com.microsoft.MultiHeadAttention(x, x, x, , , , p, p) "
          "num_heads=2;",
     "f32[batch,2,past + seq,4]"},
    {MS X "in l i32[batch]; in t i32[]; y,k,v = com.microsoft.GroupQueryAttention(x, , , , , l, t) "
          "num_heads=2 kv_num_heads=1;",
     "f32[batch,seq,4]"},
    {MS X
     "b = u8[5,1,8]; s = f32[5]; y = com.microsoft.MatMulNBits(x, b, s) K=8 N=5 block_size=16;",
     "f32[batch,seq,5]"},
    {X "in c bool[]; y = If(c) then_branch=<a = Relu(x); out a;> else_branch=<b = Concat(x, x) "
       "axis=1; out b;>;",
     "f32[batch,?1,8]"},
    {X "c = bool[]{0}; y = If(c) then_branch=<w = f32[3]; a = Add(x, w); out a;> else_branch=<b = "
       "Relu(x); out b;>;",
     "f32[batch,seq,8]"},
    {X SIZE_OF_X(0) "y = Loop(n, , x) body=<in i i64[]; in c bool[]; in v; g = Concat(v, x) "
                    "axis=1; out c; out g;>;",
     "f32[batch,batch*seq + seq,8]"},
    {X "y = Relu(x, x);", "operand-count"},
    {X "n = i64[]{3}; y = Loop(n, , ) body=<in i i64[]; in c bool[]; g = Relu(x); out c; out g;>;",
     "f32[3,batch,seq,8]"},
    {X "y = Scan(x) num_scan_inputs=1 scan_input_axes=[1] body=<in row; r = Relu(row); out r;>;",
     "f32[seq,batch,8]"},
    {X "function F <in a; b = Transpose(a) perm=^order; out b;>; t = local.F(x) order=[2,0,1]; y = "
       "local.F(t);",
     "f32[seq,batch,8]"},
    {X "import custom; u = custom.Roll(x); declare u f32[batch,5]; y = Relu(u);", "f32[batch,5]"},
    {X "import custom; u = custom.Roll(x); y = Relu(u);", "?"},
};

static void each_op_gives_a_shape_or_names_the_fault(UNUSED void **state)
{
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Fixture fixture = fixture_open(cases[i][0], NULL);
        const Findings *findings = document_findings(fixture.document);
        const char *got = findings_count(findings, SEVERITY_ERROR) ? findings->list.items[0].code
                                                                   : fixture_fact(&fixture, "y");
        if (strcmp(got, cases[i][1]) != 0 && ++misses)
            print_error("%s\n    got %s, want %s\n", cases[i][0], got, cases[i][1]);
        fixture_close(&fixture);
    }
    assert_int_equal(misses, 0);
}

static void every_standard_op_has_a_rule(UNUSED void **state)
{
    for (const Schema *schema = schemas; schema < schemas + schema_count; schema++)
        if (!(schema->flags & RUNTIME_ONLY) && !str_ends(str_of(schema->domain), "training") &&
            !rule_for(str_of(schema->domain), str_of(schema->name)))
            fail_msg("%s has no rule", schema->name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_op_gives_a_shape_or_names_the_fault),
                                       cmocka_unit_test(every_standard_op_has_a_rule)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
