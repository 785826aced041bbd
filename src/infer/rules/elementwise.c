// Ops that work element by element, with or without broadcasting.
#include "../rule.h"

static CellOp cell_op(const Infer *in)
{
    static const struct {
        const char *name;
        CellOp op;
    } ops[] = {{"Add", OP_ADD},
               {"Mul", OP_MUL},
               {"Sub", OP_SUB},
               {"Div", OP_DIV},
               {"Equal", OP_EQUAL},
               {"Sum", OP_ADD},
               {"Mod", OP_MOD},
               {"Pow", OP_POW},
               {"Min", OP_MIN},
               {"Max", OP_MAX},
               {"Less", OP_LESS},
               {"Greater", OP_GREATER},
               {"LessOrEqual", OP_AT_MOST},
               {"GreaterOrEqual", OP_AT_LEAST},
               {"And", OP_AND},
               {"Or", OP_OR},
               {"Xor", OP_XOR},
               {"Neg", OP_NEG},
               {"Abs", OP_ABS},
               {"Floor", OP_FLOOR},
               {"Ceil", OP_CEIL},
               {"Round", OP_ROUND},
               {"Sqrt", OP_SQRT},
               {"Reciprocal", OP_RECIPROCAL},
               {"Not", OP_NOT},
               {"Relu", OP_RELU},
               {"Sign", OP_SIGN}};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (op_is(in, ops[i].name))
            return ops[i].op == OP_MOD && int_attr(in, "fmod") ? OP_FMOD : ops[i].op;
    return OP_NONE;
}

static bool infer_unary(Infer *in)
{
    const Fact *x = input(in, 0);
    infer_same_shape(in);
    Cell *cells = x->cells ? new_cells(in, output(in, 0)) : NULL;
    for (uint32_t i = 0; cells && i < x->count; i++)
        cells[i] = cell_unary(in->pool, cell_op(in), x->elem, x->cells[i]);
    return true;
}

static bool infer_identity(Infer *in)
{
    *output(in, 0) = *input(in, 0);
    return true;
}

static bool infer_clip(Infer *in)
{
    const Fact *x = input(in, 0);
    if (!require_one_element(in, 1) || !require_one_element(in, 2))
        return false;
    infer_same_shape(in);
    Cell *cells = x->cells && in->schema->since >= 11 ? new_cells(in, output(in, 0)) : NULL;
    for (uint32_t i = 0; cells && i < x->count; i++) {
        cells[i] = x->cells[i];
        for (uint32_t side = 1; side <= 2; side++)
            if (has_input(in, side))
                cells[i] =
                    cell_binary(in->pool, side == 1 ? OP_MAX : OP_MIN, x->elem, cells[i],
                                input(in, side)->count ? input(in, side)->cells[0] : (Cell){0});
    }
    return true;
}

static bool cast_contents(Infer *in)
{
    const Fact *x = input(in, 0);
    Fact *y = output(in, 0);
    set_shape_like(in, 0, x);
    Cell *cells = x->cells ? new_cells(in, y) : NULL;
    for (uint32_t i = 0; cells && i < x->count; i++)
        cells[i] = cell_cast(in->pool, x->cells[i], x->elem, y->elem);
    if (y->elem == ELEM_INT64 || y->elem == x->elem)
        keep_extremes(in, y, x);
    return true;
}

static bool infer_cast(Infer *in)
{
    // Opset 1 names the type in a string.
    return set_elem_from_attr(in, 0, "to", elem_from_name(attr_string(find_attr(in, "to")))) &&
           cast_contents(in);
}

static bool infer_bit_cast(Infer *in)
{
    if (!set_elem_from_attr(in, 0, "to", ELEM_UNKNOWN))
        return false;
    const ElemInfo *from = elem_info(input(in, 0)->elem), *to = elem_info(output(in, 0)->elem);
    if (from->bits && to->bits && from->bits != to->bits)
        return fail(
            in, "type-mismatch",
            "BitCast keeps the width, but %s has %u bits and %s has %u. Use Cast to convert.",
            described(in, 0), from->bits, to->name, to->bits);
    return infer_same_shape(in);
}

// Broadcasts the inputs whose bits are in `chosen`; all of them past the 32nd.
static bool broadcast_inputs(Infer *in, uint32_t chosen)
{
    Shape shape;
    shape.rank = 0;
    bool has_rank = true;
    for (uint32_t i = 0; i < in->inputs.count; i++) {
        if (!(chosen >> LESSER(i, 31) & 1))
            continue;
        has_rank &= input(in, i)->has_rank;
        if (!require_broadcast(in, &shape, i, input(in, i)->rank))
            return false;
    }
    return !has_rank || set_shape(in, 0, &shape);
}

static Cell broadcast_cell(Infer *in, uint32_t operand, uint32_t index)
{
    const Fact *fact = input(in, operand);
    return fact->cells ? fact->cells[broadcast_index(fact, output(in, 0), index)] : (Cell){0};
}

// The extremes of a sum are reached only if the operands vary along different axes.
static void combine_extremes(Infer *in, CellOp op)
{
    const Fact *a = input(in, 0), *b = input(in, 1);
    for (int64_t axis = -1; axis >= -(int64_t)LESSER(a->rank, b->rank); axis--)
        if (!dim_is(dim_at(a, axis), 1) && !dim_is(dim_at(b, axis), 1))
            return;
    Dim a_least, a_greatest, b_least, b_greatest;
    find_extremes(in, a, &a_least, &a_greatest);
    find_extremes(in, b, &b_least, &b_greatest);
    bool rises = op == OP_ADD || (op == OP_MUL && dim_at_most(in->pool, DIM(0), a_least) == YES &&
                                  dim_at_most(in->pool, DIM(0), b_least) == YES);
    if ((!rises && op != OP_SUB) || !dim_known(a_least) || !dim_known(b_least) ||
        a->elem != ELEM_INT64)
        return;
    output(in, 0)->least = cell_int(cell_binary(in->pool, op, a->elem, int_cell(a_least),
                                                int_cell(rises ? b_least : b_greatest)));
    output(in, 0)->greatest = cell_int(cell_binary(in->pool, op, a->elem, int_cell(a_greatest),
                                                   int_cell(rises ? b_greatest : b_least)));
}

static bool infer_broadcast(Infer *in)
{
    if (int_attr(in, "broadcast")) // Before opset 7, B was laid against A from an axis.
        return infer_same_shape(in);
    if (!broadcast_inputs(in, UINT32_MAX))
        return false;
    Fact *y = output(in, 0);
    Elem elem = input(in, 0)->elem;
    CellOp op = input(in, 0)->cells || elem_is_integer(elem) ? cell_op(in) : OP_NONE;
    Cell *cells =
        op && input(in, 0)->cells && in->inputs.count <= MOST_RANK ? new_cells(in, y) : NULL;
    for (uint32_t i = 0; cells && i < y->count; i++) {
        cells[i] = broadcast_cell(in, 0, i);
        for (uint32_t k = 1; k < in->inputs.count; k++) {
            Cell other = broadcast_cell(in, k, i);
            bool is_lossy =
                elem_is_integer(elem) && !elem_is_integer(input(in, k)->elem); // Pow's exponent.
            cells[i] = cell_binary(in->pool, op, elem, cells[i],
                                   is_lossy ? (Cell){0}
                                            : cell_cast(in->pool, other, input(in, k)->elem, elem));
        }
    }
    if (!cells && op && y->has_rank && in->inputs.count == 2)
        combine_extremes(in, op);
    return true;
}

static bool infer_where(Infer *in)
{
    if (!broadcast_inputs(in, UINT32_MAX))
        return false;
    Fact *y = output(in, 0);
    Cell *cells = input(in, 0)->cells ? new_cells(in, y) : NULL;
    for (uint32_t i = 0; cells && i < y->count; i++) {
        Dim condition = cell_int(broadcast_cell(in, 0, i));
        Cell yes = broadcast_cell(in, 1, i), no = broadcast_cell(in, 2, i);
        cells[i] = dim_is(condition, 1) ? yes
                   : dim_is(condition, 0)
                       ? no
                       : int_cell(dim_select(in->pool, condition, cell_int(yes), cell_int(no)));
    }
    return true;
}

static bool infer_quantized_binary(Infer *in)
{
    return broadcast_inputs(in, op_is(in, "QLinearWhere") ? 1 | 1 << 1 | 1 << 4
                                : op_is(in, "MulInteger") ? 1 | 1 << 2
                                                          : 1 | 1 << 3);
}

// The runtime broadcasts both ways, where the specification stretches only the slope.
static bool infer_prelu(Infer *in)
{
    return in->schema->since < 7 || !input(in, 1)->has_rank ? infer_same_shape(in)
                                                            : infer_broadcast(in);
}

static bool infer_stretched_second(Infer *in)
{
    return require_stretch(in, 1, input(in, 0)) && infer_same_shape(in);
}

static bool infer_split_gelu(Infer *in)
{
    return set_shape_with(in, 0, input(in, 0), -1,
                          dim_div(in->pool, dim_at(input(in, 0), -1), DIM(2)));
}

static bool infer_along_axis(Infer *in)
{
    int64_t axis = int_attr(in, "axis");
    bool is_given = !has_input(in, 1) || dim_to_int(in->pool, scalar_input(in, 1), &axis);
    return (!is_given || require_axis(in, &axis, input(in, 0)->rank)) && infer_same_shape(in);
}

static bool infer_matrix_wise(Infer *in)
{
    return require_rank(in, 0, 2, MOST_RANK) && infer_same_shape(in);
}

// A scale with one entry per channel must match the axis that it is for.
static bool check_scale(Infer *in)
{
    const Fact *x = input(in, 0), *scale = input(in, 1);
    int64_t axis = int_attr(in, "axis"), size;
    if (!x->has_rank || scale->rank != 1 || int_attr(in, "block_size") ||
        !dim_to_int(in->pool, scale->dims[0], &size) || size == 1 || in->schema->domain[0])
        return true;
    return require_axis(in, &axis, x->rank) &&
           require_size(in, 1, 0, x->dims[axis], "one for each entry of the quantised axis");
}

static bool infer_quantize(Infer *in)
{
    return (has_input(in, 2) || set_elem_from_attr(in, 0, "output_dtype", ELEM_UINT8)) &&
           check_scale(in) && infer_same_shape(in);
}

static bool infer_dequantize(Infer *in)
{
    return set_elem_from_attr(in, 0, "output_dtype", input(in, 1)->elem) && check_scale(in) &&
           infer_same_shape(in);
}

static bool infer_dynamic_quantize(Infer *in)
{
    return set_shape_like(in, 0, input(in, 0)) && set_dims(in, 1, 0, NULL) &&
           set_dims(in, 2, 0, NULL);
}

static bool infer_hash(Infer *in)
{
    output(in, 0)->elem = int_attr(in, "positive") ? ELEM_UINT32 : ELEM_INT32;
    return infer_same_shape(in);
}

const Rule elementwise_rules[] = {
    {"Neg Abs Floor Ceil Round Sqrt Reciprocal Not Relu Sign", infer_unary},
    {"Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan Tanh Erf Exp Expm1 Log Log1p IsInf "
     "IsNaN BitwiseNot "
     "Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Selu Shrink Sigmoid Softplus Softsign "
     "Swish ThresholdedRelu "
     "SwiGLU GeGLU Dropout RegexFullMatch ReverseSequence Affine ImageScaler ParametricSoftplus "
     "Scale ScaledTanh "
     "ms:Gelu ms:QuickGelu ms:BiasAdd ms:BiasDropout ms:BiasSoftmax ms:QLinearLeakyRelu "
     "ms:QLinearSigmoid "
     "ms:QLinearSoftmax ms:SampleOp",
     infer_same_shape},
    {"Identity MemcpyFromHost MemcpyToHost", infer_identity},
    {"Clip", infer_clip},
    {"Cast", infer_cast},
    {"CastLike", cast_contents},
    {"BitCast", infer_bit_cast},
    {"Add Sub Mul Div Mod Pow Min Max Sum Mean Equal Less Greater LessOrEqual GreaterOrEqual And "
     "Or Xor "
     "BitShift BitwiseAnd BitwiseOr BitwiseXor StringConcat ms:ComplexMul ms:ComplexMulConj",
     infer_broadcast},
    {"Where", infer_where},
    {"ms:QLinearAdd ms:QLinearMul ms:QLinearWhere ms:MulInteger", infer_quantized_binary},
    {"PRelu", infer_prelu},
    {"ms:BiasGelu ms:FastGelu", infer_stretched_second},
    {"ms:BiasSplitGelu", infer_split_gelu},
    {"Softmax LogSoftmax Hardmax LpNormalization CumSum CumProd LogCumSumExp", infer_along_axis,
     RANKED(0)},
    {"Trilu ms:Trilu ms:Inverse", infer_matrix_wise},
    {"QuantizeLinear ms:QuantizeLinear", infer_quantize},
    {"DequantizeLinear ms:DequantizeLinear", infer_dequantize},
    {"DynamicQuantizeLinear", infer_dynamic_quantize},
    {"ms:MurmurHash3", infer_hash},
    {0},
};
