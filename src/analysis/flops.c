// The arithmetic that one node does. A multiply and an add count as two; moving data counts as
// none.
#include "analyses.h"

typedef struct {
    const Inference *inference;
    DimPool *pool;
    NodeId node;
} Site;

static const Fact *operand(const Site *site, uint32_t index)
{
    return inference_fact(site->inference, node_input(site->inference->model, site->node, index));
}

static Dim size_of(const Fact *fact, int axis)
{
    axis += axis < 0 ? fact->rank : 0;
    return axis >= 0 && axis < fact->rank ? fact->dims[axis] : DIM_UNKNOWN;
}

static Dim elements(const Site *site, uint32_t index)
{
    return fact_element_count(site->pool, operand(site, index));
}

static Dim results(const Site *site)
{
    return fact_element_count(
        site->pool,
        inference_fact(site->inference, node_output(site->inference->model, site->node, 0)));
}

static Dim twice(const Site *site, Dim a, Dim b)
{
    return dim_mul(site->pool, dim_mul(site->pool, DIM(2), b), a);
}

static Dim no_arithmetic(UNUSED const Site *site)
{
    return DIM(0);
}

static Dim one_per_input(const Site *site)
{
    return elements(site, 0);
}

static Dim normalization(const Site *site)
{
    return dim_mul(site->pool, DIM(5), results(site));
}

static Dim matrix_product(const Site *site)
{
    const Attr *flips = node_attr(site->inference->model, site->node, "transA");
    return twice(site, results(site), size_of(operand(site, 0), flips && flips->integer ? -2 : -1));
}

static Dim convolution(const Site *site)
{
    Str type = node_op(site->inference->model, site->node)->type;
    uint32_t weights = str_is(type, "QLinearConv") ? 3 : 1;
    Dim per_element =
        dim_div(site->pool, elements(site, weights), size_of(operand(site, weights), 0));
    return twice(site, str_is(type, "ConvTranspose") ? elements(site, 0) : results(site),
                 per_element);
}

static Dim pooling(const Site *site)
{
    Arena arena = {0};
    Ints kernel = attr_ints(node_attr(site->inference->model, site->node, "kernel_shape"), &arena);
    Dim count = results(site);
    for (uint32_t i = 0; i < kernel.count; i++)
        count = dim_mul(site->pool, count, dim_of(site->pool, kernel.items[i]));
    arena_free(&arena);
    return count;
}

static Dim recurrence(const Site *site)
{
    Dim steps = dim_mul(site->pool, size_of(operand(site, 0), 0), size_of(operand(site, 0), 1));
    return twice(site, steps, dim_add(site->pool, elements(site, 1), elements(site, 2)));
}

// Scores and their mix, over the keys of this step; ONNX Runtime's Attention also projects.
static Dim attention(const Site *site)
{
    const Op *op = node_op(site->inference->model, site->node);
    const Fact *present =
        inference_fact(site->inference, node_output(site->inference->model, site->node, 1));
    bool projects = op->domain.length && str_ends(op->type, "Attention") &&
                    op->type.length <= strlen("QAttention");
    Dim keys = present->has_rank
                   ? size_of(present, -2)
                   : size_of(operand(site, projects || !operand(site, 1)->has_rank ? 0 : 1), -2);
    Dim mixing = dim_mul(site->pool, DIM(2), twice(site, results(site), keys));
    return projects ? dim_add(site->pool, mixing,
                              twice(site, elements(site, 0), size_of(operand(site, 1), 1)))
                    : mixing;
}

// Each combination of the letters is one multiply and add. The sizes of "..." are not counted.
static Dim einsum(const Site *site)
{
    Str rest = attr_string(node_attr(site->inference->model, site->node, "equation")),
        terms = str_split(&rest, '-');
    bool is_counted[256] = {[' '] = true};
    Dim count = str_contains(terms, ".") ? DIM_UNKNOWN : DIM(2);
    for (uint32_t index = 0; terms.length; index++) {
        Str term = str_split(&terms, ',');
        int axis = 0;
        for (size_t at = 0; at < term.length; axis += term.data[at++] != ' ') {
            if (!is_counted[(uint8_t)term.data[at]])
                count = dim_mul(site->pool, count, size_of(operand(site, index), axis));
            is_counted[(uint8_t)term.data[at]] = true;
        }
    }
    return count;
}

static const struct {
    const char *ops;
    Dim (*count)(const Site *site);
} counters[] = {
    {"Constant ConstantOfShape Shape Size Identity Reshape Flatten Squeeze Unsqueeze Transpose "
     "Concat Split Slice Gather GatherElements "
     "GatherND ScatterElements ScatterND Expand Tile Pad Cast CastLike Dropout DepthToSpace "
     "SpaceToDepth Range Trilu If Loop Scan "
     "SequenceEmpty SequenceConstruct SequenceInsert SequenceAt SequenceLength SplitToSequence "
     "ConcatFromSequence ZipMap",
     no_arithmetic},
    {"Add Sub Mul Div Mod Pow Min Max Sum Mean Neg Abs Sqrt Reciprocal Exp Log Erf Sin Cos Tanh "
     "Sigmoid Relu LeakyRelu PRelu Elu Selu Gelu "
     "HardSigmoid HardSwish Softplus Mish Swish Clip Floor Ceil Round Sign Equal Less Greater "
     "LessOrEqual GreaterOrEqual And Or Xor Not Where "
     "IsNaN IsInf CumSum QuantizeLinear DequantizeLinear DynamicQuantizeLinear BiasGelu FastGelu "
     "QuickGelu QLinearAdd QLinearMul Resize Upsample",
     results},
    {"ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ArgMax "
     "ArgMin GlobalAveragePool GlobalMaxPool NonZero",
     one_per_input},
    {"Softmax LogSoftmax BatchNormalization InstanceNormalization LayerNormalization "
     "GroupNormalization RMSNormalization SimplifiedLayerNormalization "
     "SkipLayerNormalization SkipSimplifiedLayerNormalization EmbedLayerNormalization",
     normalization},
    {"MatMul Gemm MatMulInteger QLinearMatMul FusedMatMul FusedGemm QGemm MatMulNBits MatMulBnb4 "
     "DynamicQuantizeMatMul MatMulIntegerToFloat GroupedMatMul",
     matrix_product},
    {"Conv ConvInteger QLinearConv FusedConv DeformConv ConvTranspose", convolution},
    {"MaxPool AveragePool LpPool", pooling},
    {"RNN GRU LSTM", recurrence},
    {"Attention QAttention MultiHeadAttention GroupQueryAttention", attention},
    {"Einsum", einsum},
};

void count_flops(const Inference *inference, uint32_t op, IdList nodes, Dim *flops)
{
    const Op *info = &inference->model->ops.items[op];
    Dim (*count)(const Site *) =
        info->function != NO_ID ? no_arithmetic : NULL; // A call's nodes count for it.
    for (size_t i = 0; i < COUNT_OF(counters) && !count; i++)
        count = word_in(info->type, counters[i].ops) ? counters[i].count : NULL;
    FOR_IDS (node, count ? nodes : (IdList){0})
        flops[node] = count(&(Site){inference, inference->pool, node});
}
