#include "fixture.h"
#include <math.h>

enum { SYMBOLS = 3, TRIALS = 20000, POINTS = 6 };

static Dim resolve(void *pool, Str name)
{
    return name.length == 1 && name.data[0] >= 'a' && name.data[0] < 'a' + SYMBOLS
               ? dim_symbol_at(pool, (uint32_t)(name.data[0] - 'a'))->dim
               : DIM_UNKNOWN;
}

static DimPool *new_pool(void)
{
    static const char *const names[SYMBOLS] = {"a", "b", "c"};
    DimPool *pool = dim_pool_new();
    for (int i = 0; i < SYMBOLS; i++)
        dim_symbol(pool, (Symbol){names[i], str_of(names[i]), true});
    return pool;
}

static void formulas_read_as_a_person_writes_them(UNUSED void **state)
{
    static const char *const cases[][2] = {{"b + a", "a + b"},
                                           {"(a - 1)//32 + 1", "(a + 31)//32"},
                                           {"((a - 1)//2)//2 + 1", "(a + 3)//4"},
                                           {"(a - 3)//2 + 1", "(a - 1)//2"},
                                           {"a + (7 - a % 7) % 7", "7*((a + 6)//7)"},
                                           {"a - 2*(a//2)", "a % 2"},
                                           {"(a*b*12 + a*c*12)//(3*a)", "4*b + 4*c"},
                                           {"(a*b + a + b + 1)//(a + 1)", "b + 1"},
                                           {"max(a, min(a, 512))", "a"},
                                           {"min(a, 9223372036854775807)", "a"},
                                           {"min(a//2, a)", "a//2"},
                                           {"5 - a", "5 - a"},
                                           {"floor(a/2 - 1/2) + 1", "(a + 1)//2"},
                                           {"a//0", "?"},
                                           {"a*4611686018427387904*4", "?"},
                                           {"a +", "?"}};
    DimPool *pool = new_pool();
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            dim_text(pool, dim_parse(pool, str_of(cases[i][0]), resolve, pool), &arena),
            cases[i][1]);
    arena_free(&arena);
    dim_pool_free(pool);
}

// A random formula, with what it should be at each point; NaN after a division by zero.
typedef struct {
    Dim dim;
    double at[POINTS];
} Sample;

static Sample random_formula(DimPool *pool, int64_t points[POINTS][SYMBOLS], int depth)
{
    static Dim (*const ops[])(DimPool *, Dim, Dim) = {dim_add, dim_sub,    dim_mul,
                                                      dim_div, dim_mod,    dim_min,
                                                      dim_max, dim_div_up, dim_div_toward_zero,
                                                      dim_less};
    Sample sample;
    if (!depth || lrand48() % 5 == 0) {
        long symbol = lrand48() % (SYMBOLS + 2), number = lrand48() % 14 - 3;
        sample.dim = symbol < SYMBOLS ? dim_symbol_at(pool, (uint32_t)symbol)->dim : DIM(number);
        for (int i = 0; i < POINTS; i++)
            sample.at[i] = (double)(symbol < SYMBOLS ? points[i][symbol] : number);
        return sample;
    }
    size_t op = (size_t)lrand48() % COUNT_OF(ops);
    Sample left = random_formula(pool, points, depth - 1),
           right = random_formula(pool, points, lrand48() % 2 ? depth - 1 : 0);
    sample.dim = ops[op](pool, left.dim, right.dim);
    for (int i = 0; i < POINTS; i++) {
        double a = left.at[i], b = right.at[i];
        double result =
            (double[]){a + b,      a - b,      a * b,       floor(a / b), a - b * floor(a / b),
                       fmin(a, b), fmax(a, b), ceil(a / b), trunc(a / b), a < b}[op];
        sample.at[i] = isnan(a + b) || !(fabs(result) < 1e12) ? NAN : result;
    }
    return sample;
}

static void check_sample(DimPool *pool, int64_t points[POINTS][SYMBOLS], const Sample *sample,
                         const Sample *other)
{
    Arena arena = {0};
    const char *text = dim_text(pool, sample->dim, &arena);
    Dim forms[] = {sample->dim, dim_parse(pool, str_of(text), resolve, pool)};
    Answer is_at_most = dim_at_most(pool, sample->dim, other->dim);
    for (int i = 0; i < POINTS; i++) {
        int64_t got;
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            if (!isnan(sample->at[i]) && dim_evaluate(pool, forms[form], points[i], &got) &&
                (double)got != sample->at[i])
                fail_msg("%s is %lld, not %g, at a=%lld b=%lld c=%lld", text, (long long)got,
                         sample->at[i], (long long)points[i][0], (long long)points[i][1],
                         (long long)points[i][2]);
        if (is_at_most != MAYBE && !isnan(sample->at[i] + other->at[i]) &&
            (sample->at[i] <= other->at[i]) != (is_at_most == YES))
            fail_msg("wrongly compared %s with %s", text, dim_text(pool, other->dim, &arena));
    }
    arena_free(&arena);
}

static void simplifying_writing_and_comparing_keep_the_value(UNUSED void **state)
{
    DimPool *pool = new_pool();
    int known = 0;
    srand48(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t points[POINTS][SYMBOLS];
        for (int i = 0; i < POINTS * SYMBOLS; i++)
            points[i / SYMBOLS][i % SYMBOLS] = 1 + lrand48() % (i < SYMBOLS * 2 ? 3 : 40);
        Sample sample = random_formula(pool, points, 4), other = random_formula(pool, points, 2);
        check_sample(pool, points, &sample, &other);
        known += dim_known(sample.dim);
    }
    assert_true(known > TRIALS / 2);
    dim_pool_free(pool);
}

// A random chain of ops that change the last two of four axes.
static const char *random_chain(Arena *arena, int length)
{
    Text text = {0};
    text_add(&text,
             "in v0 f32[1,2,a,b]; w = f32[2,2,3,3]; two = i64[1]{2}; flat = i64[4]{1,2,-1,1};");
    for (int i = 0; i < length; i++) {
        long x = lrand48() % 9 - 4, y = lrand48() % 40 - 20, stride = 1 + lrand48() % 3,
             pad = lrand48() % 2;
        const char *const steps[] = {
            arena_printf(arena, "v%d = Conv(v%d, w) strides=[%ld,2] pads=[%ld,1,1,0];", i + 1, i,
                         stride, pad),
            arena_printf(arena,
                         "v%d = MaxPool(v%d) kernel_shape=[3,2] strides=[2,%ld] pads=[1,%ld,1,0] "
                         "ceil_mode=%ld;",
                         i + 1, i, stride, pad, x & 1),
            arena_printf(arena, "v%d = ConvTranspose(v%d, w) strides=[%ld,2];", i + 1, i, stride),
            arena_printf(arena,
                         "s%d = i64[1]{%ld}; e%d = i64[1]{%ld}; t%d = i64[1]{%ld}; v%d = "
                         "Slice(v%d, s%d, e%d, two, t%d);",
                         i, x, i, y, i, pad ? stride : -stride, i + 1, i, i, i, i),
            arena_printf(arena, "s%d = f32[4]{1,1,%g,0.5}; v%d = Resize(v%d, , s%d);", i,
                         0.6 * (double)stride, i + 1, i, i),
            arena_printf(arena, "v%d = Concat(v%d, v%d) axis=%ld;", i + 1, i, i, 2 + pad),
            arena_printf(arena, "v%d = Transpose(v%d) perm=[0,1,3,2];", i + 1, i),
            arena_printf(arena, "v%d = Reshape(v%d, flat);", i + 1, i)};
        text_add(&text, steps[(size_t)lrand48() % COUNT_OF(steps)]);
    }
    text_printf(&text, "out v%d;", length);
    return text_finish(&text, arena);
}

static void symbolic_inference_agrees_with_integer_inference(UNUSED void **state)
{
    int compared = 0;
    srand48(2);
    for (int trial = 0; trial < 1500; trial++) {
        Arena arena = {0};
        const char *text = random_chain(&arena, 4);
        int64_t a = 1 + lrand48() % 60, b = 1 + lrand48() % 60, got, want;
        Fixture open = fixture_open(text, NULL),
                fixed = fixture_open(
                    text, arena_printf(&arena, "a=%lld,b=%lld", (long long)a, (long long)b));
        const Inference *formulas = open.document->inference, *numbers = fixed.document->inference;
        int64_t *sizes = sizes_unset(formulas, &arena);
        sizes[0] = a;
        sizes[1] = b;
        bool overhangs = false;
        for (ValueId value = 0; value < open.model->values.count && !overhangs &&
                                !findings_count(&numbers->findings, SEVERITY_ERROR);
             value++) {
            assert_int_equal(findings_count(&formulas->findings, SEVERITY_ERROR), 0);
            for (uint32_t axis = 0; axis < formulas->facts[value].rank; axis++) {
                if (!dim_evaluate(formulas->pool, formulas->facts[value].dims[axis], sizes, &got) ||
                    !dim_to_int(numbers->pool, numbers->facts[value].dims[axis], &want))
                    continue;
                // Formulas assume that a pooling window fits; the runtime gives 1 where it does
                // not.
                NodeId maker = open.model->values.items[value].producer;
                overhangs |= got == 0 && want == 1 && node_is(open.model, maker, "MaxPool");
                if (got != want && !overhangs)
                    fail_msg("%s\nat a=%lld b=%lld: %s, but %s", text, (long long)a, (long long)b,
                             inference_describe(formulas, value, &arena),
                             inference_describe(numbers, value, &arena));
                compared++;
            }
        }
        fixture_close(&open);
        fixture_close(&fixed);
        arena_free(&arena);
    }
    assert_true(compared > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_read_as_a_person_writes_them),
        cmocka_unit_test(simplifying_writing_and_comparing_keep_the_value),
        cmocka_unit_test(symbolic_inference_agrees_with_integer_inference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
