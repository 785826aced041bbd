// Matrix products, plain, fused and quantised, and Einsum.
#include "../rule.h"
#include <ctype.h>

static bool require_inner(Infer *in, Dim supplied, uint32_t second, Dim expected)
{
    return may_equal(in, supplied, expected) ||
           fail_shape(in,
                      "%s supplies %s features, but %s expects %s. Check the input size, and the "
                      "in_features of this layer.",
                      described(in, 0), shown(in, supplied), described(in, second),
                      shown(in, expected));
}

static bool multiply(Infer *in, uint32_t second)
{
    const Fact *a = input(in, 0), *b = input(in, second);
    if (!require_rank(in, 0, 1, MOST_RANK) || !require_rank(in, second, 1, MOST_RANK))
        return false;
    if (!a->has_rank || !b->has_rank)
        return true;
    bool is_fused = in->schema->domain[0];
    if (is_fused && (int_attr(in, "transBatchA") || int_attr(in, "transBatchB")))
        return set_dims(in, 0, GREATER(a->rank, b->rank), NULL);
    bool flips_a = is_fused && a->rank > 1 && int_attr(in, "transA"),
         flips_b = b->rank == 1 || (is_fused && int_attr(in, "transB"));
    Shape shape;
    shape.rank = 0;
    shape_push_axes(&shape, a, 0, a->rank - 2);
    if (!require_inner(in, dim_at(a, flips_a ? -2 : -1), second, dim_at(b, flips_b ? -1 : -2)) ||
        !require_broadcast(in, &shape, second, GREATER(b->rank, 2) - 2u))
        return false;
    if (a->rank > 1)
        shape_push(&shape, dim_at(a, flips_a ? -1 : -2));
    if (b->rank > 1)
        shape_push(&shape, dim_at(b, flips_b ? -2 : -1));
    return set_shape(in, 0, &shape);
}

static bool infer_matmul(Infer *in)
{
    return multiply(in, 1);
}

static bool infer_quantized_matmul(Infer *in)
{
    return multiply(in, 3);
}

static bool infer_integer_matmul(Infer *in)
{
    output(in, 0)->elem = input(in, 0)->elem == ELEM_UINT16 && input(in, 1)->elem == ELEM_UINT16
                              ? ELEM_UINT32
                              : ELEM_INT32;
    return multiply(in, 1);
}

// Y[M,N] = A[M,K] * B[K,N] + C, where A and B may be stored transposed.
static bool general_product(Infer *in, uint32_t second, uint32_t bias)
{
    const Fact *a = input(in, 0), *b = input(in, second);
    bool takes_batches = in->schema->since >= 29 && !in->schema->domain[0],
         flips_a = int_attr(in, "transA"), flips_b = int_attr(in, "transB");
    if (a->rank > 2 && !takes_batches)
        return fail_shape(in,
                          "%s multiplies matrices only before opset 29, and %s has rank %u. Use "
                          "MatMul and Add, or flatten it first.",
                          in->schema->name, described(in, 0), a->rank);
    if (!require_rank(in, 0, takes_batches && !flips_a ? 1 : 2, MOST_RANK) ||
        !require_rank(in, second, 2, 2) ||
        !require_inner(in, dim_at(a, flips_a ? -2 : -1), second, dim_at(b, flips_b)))
        return false;
    Shape shape = {0};
    shape_push_axes(&shape, a, 0, a->rank - 2);
    if (a->rank != 1)
        shape_push(&shape, dim_at(a, flips_a ? -1 : -2));
    shape_push(&shape, dim_at(b, !flips_b));
    return (takes_batches && !a->has_rank) ||
           (set_shape(in, 0, &shape) && require_stretch(in, bias, output(in, 0)));
}

static bool infer_gemm(Infer *in)
{
    return (!op_is(in, "GemmFloat8") || set_elem_from_attr(in, 0, "dtype", ELEM_FLOAT32)) &&
           general_product(in, 1, 2);
}

static bool infer_quantized_gemm(Infer *in)
{
    output(in, 0)->elem = has_input(in, 8) ? input(in, 8)->elem : ELEM_FLOAT32;
    return general_product(in, 3, 6);
}

// The weights are packed, so attributes give their sizes.
static bool infer_packed_matmul(Infer *in)
{
    bool flips = op_is(in, "MatMulBnb4") && !int_attr(in, "transB");
    return require_rank(in, 0, 1, MOST_RANK) &&
           require_inner(in, dim_at(input(in, 0), -1), 1, dim_attr(in, flips ? "N" : "K")) &&
           set_shape_with(in, 0, input(in, 0), -1, dim_attr(in, flips ? "K" : "N"));
}

static bool infer_grouped_matmul(Infer *in)
{
    const Fact *weights = input(in, 1);
    bool flips = int_attr(in, "transB");
    return require_rank(in, 0, 2, 2) && require_rank(in, 1, 3, 3) && require_rank(in, 2, 2, 2) &&
           require_inner(in, dim_at(input(in, 0), 1), 1, dim_at(weights, flips ? 2 : 1)) &&
           SET_DIMS(in, 0, dim_at(input(in, 0), 0), dim_at(input(in, 2), 1),
                    dim_at(weights, flips ? 1 : 2));
}

static bool infer_distances(Infer *in)
{
    return require_rank(in, 0, 2, 2) && require_rank(in, 1, 2, 2) &&
           require_inner(in, dim_at(input(in, 0), 1), 1, dim_at(input(in, 1), 1)) &&
           SET_DIMS(in, 0, dim_at(input(in, 0), 0), dim_at(input(in, 1), 0));
}

typedef struct {
    Dim sizes[128];
    uint32_t uses[128];
    Shape rest; // The axes that "..." stands for.
} Letters;

static uint32_t count_letters(Str term)
{
    uint32_t count = 0;
    for (size_t i = 0; i < term.length; i++)
        count += isalpha((uint8_t)term.data[i]) && !(term.data[i] & 0x80);
    return count;
}

static bool read_einsum_term(Infer *in, Letters *letters, uint32_t index, Str term)
{
    const Fact *x = input(in, index);
    uint32_t named = count_letters(term), axis = 0;
    bool has_dots = str_contains(term, "...");
    if (!require_rank(in, index, named, has_dots ? MOST_RANK : named))
        return false;
    for (size_t at = 0; at < term.length; at++) {
        uint8_t letter = (uint8_t)term.data[at];
        if (letter == '.' && has_dots) {
            uint32_t count = x->rank - named;
            while (letters->rest.rank < count)
                shape_push(&letters->rest, DIM(1));
            for (uint32_t back = count; back--; axis++)
                if (!may_broadcast(in, &letters->rest.dims[back], x->dims[axis]))
                    return fail_shape(in,
                                      "The axes that '...' stands for in %s do not broadcast with "
                                      "those of the other operands.",
                                      described(in, index));
            has_dots = false;
        } else if (letter < 128 && isalpha(letter)) {
            Dim before = letters->sizes[letter] =
                letters->uses[letter]++ ? letters->sizes[letter] : DIM(1);
            if (!may_broadcast(in, &letters->sizes[letter], x->dims[axis++]))
                return fail_shape(
                    in, "The letter %c of the equation stands for %s, but %s has %s there.", letter,
                    shown(in, before), described(in, index), shown(in, x->dims[axis - 1]));
        }
    }
    return true;
}

static void push_rest(Shape *shape, const Letters *letters)
{
    for (uint32_t back = letters->rest.rank; back--;) // They are kept last first.
        shape_push(shape, letters->rest.dims[back]);
}

static bool infer_einsum(Infer *in)
{
    Str equation = attr_string(find_attr(in, "equation")), result = equation,
        terms = str_split(&result, '-');
    Letters letters = {0};
    uint32_t count = 1;
    for (size_t at = 0; at < terms.length; at++)
        count += terms.data[at] == ',';
    if (count != in->inputs.count)
        return fail_attr(in, "The equation has %u terms, and the node has %u inputs.", count,
                         in->inputs.count);
    for (uint32_t i = 0; i < count; i++) {
        if (!input(in, i)->has_rank)
            return true;
        if (!read_einsum_term(in, &letters, i, str_split(&terms, ',')))
            return false;
    }
    Shape shape = {0};
    if (!result.length) {
        push_rest(&shape, &letters);
        for (size_t letter = 0; letter < COUNT_OF(letters.uses); letter++)
            if (letters.uses[letter] == 1)
                shape_push(&shape, letters.sizes[letter]);
    }
    for (size_t at = 1; at < result.length; at++) {
        uint8_t letter = (uint8_t)result.data[at];
        if (letter == '.' && result.data[at - 1] != '.')
            push_rest(&shape, &letters);
        if (letter >= 128 || !isalpha(letter))
            continue;
        if (!letters.uses[letter])
            return fail_attr(in, "The equation's result has the letter %c, which no operand has.",
                             letter);
        shape_push(&shape, letters.sizes[letter]);
    }
    return set_shape(in, 0, &shape);
}

const Rule matmul_rules[] = {
    {"MatMul MatMulInteger ms:FusedMatMul ms:FusedMatMulActivation ms:TransposeMatMul "
     "ms:DynamicQuantizeMatMul "
     "ms:MatMulIntegerToFloat ms:GemmFastGelu",
     infer_matmul},
    {"QLinearMatMul", infer_quantized_matmul},
    {"ms:MatMulInteger16", infer_integer_matmul},
    {"Gemm ms:FusedGemm ms:GemmFloat8", infer_gemm},
    {"ms:QGemm", infer_quantized_gemm},
    {"ms:MatMulNBits ms:MatMulBnb4", infer_packed_matmul},
    {"GroupedMatMul", infer_grouped_matmul},
    {"ms:MoE ms:QMoE", infer_same_shape},
    {"ms:CDist", infer_distances},
    {"Einsum", infer_einsum},
    {0},
};
