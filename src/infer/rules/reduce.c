// Ops that sum up an axis: reductions, selections of the largest, and losses.
#include "../rule.h"

static void reduce_cells(Infer *in)
{
    const Fact *x = input(in, 0);
    Fact *y = output(in, 0);
    CellOp op = op_is(in, "ReduceProd")  ? OP_MUL
                : op_is(in, "ReduceSum") ? OP_ADD
                : op_is(in, "ReduceMin") ? OP_MIN
                : op_is(in, "ReduceMax") ? OP_MAX
                                         : OP_NONE;
    bool is_one = dim_is(fact_element_count(in->pool, y), 1);
    Cell *cells = op && is_one && x->cells && (x->count || op <= OP_MUL) ? new_cells(in, y) : NULL;
    if (!cells)
        return;
    cells[0] = x->count ? x->cells[0]
                        : cell_cast(in->pool, int_cell(DIM(op == OP_MUL)), ELEM_INT64, x->elem);
    for (uint32_t i = 1; i < x->count; i++)
        cells[0] = cell_binary(in->pool, op, x->elem, cells[0], x->cells[i]);
}

// The runtime takes no other number for true.
static bool keeps_axes(const Infer *in)
{
    return int_attr(in, "keepdims") == 1;
}

static bool set_reduced(Infer *in, uint64_t reduced)
{
    const Fact *x = input(in, 0);
    bool keeps = keeps_axes(in);
    Shape shape = {0};
    for (uint32_t axis = 0; axis < x->rank; axis++)
        if (keeps || !(reduced >> axis & 1))
            shape_push(&shape, reduced >> axis & 1 ? DIM(1) : x->dims[axis]);
    return set_shape(in, 0, &shape);
}

static bool infer_reduce(Infer *in)
{
    const Fact *x = input(in, 0);
    Operand list = list_operand(in, in->schema->domain[0] ? NO_ID : 1, "axes");
    bool is_empty = !list.is_given || (list.cells && !list.count), is_known = true,
         keeps = keeps_axes(in);
    if (!is_empty && !in->schema->domain[0] && !require_rank(in, 1, 1, 1))
        return false;
    if (is_empty && int_attr(in, "noop_with_empty_axes"))
        return infer_same_shape(in);
    if (!x->has_rank)
        return !is_empty || keeps || set_dims(in, 0, 0, NULL);
    uint32_t axes[MOST_RANK] = {0};
    if (!is_empty && !require_axes(in, list, x->rank, axes, &is_known))
        return false;
    if (!is_known)
        return keeps ? set_dims(in, 0, x->rank, NULL)
                     : !list.cells || list.count > x->rank ||
                           set_dims(in, 0, x->rank - list.count, NULL);
    uint64_t reduced = is_empty ? UINT64_MAX : 0;
    for (uint32_t i = 0; i < list.count; i++)
        reduced |= (uint64_t)1 << axes[i];
    set_reduced(in, reduced);
    reduce_cells(in);
    return true;
}

static bool infer_arg_extreme(Infer *in)
{
    int64_t axis = int_attr(in, "axis");
    return require_axis(in, &axis, input(in, 0)->rank) && set_reduced(in, (uint64_t)1 << axis);
}

static bool infer_top_k(Infer *in)
{
    const Fact *x = input(in, 0);
    int64_t axis = int_attr(in, "axis");
    Dim k = has_input(in, 1) ? scalar_input(in, 1) : dim_attr(in, "k");
    if (!require_axis(in, &axis, x->rank) || !require_rank(in, 1, 1, 1) ||
        !require_one_element(in, 1) || !require_nonnegative(in, 1, k))
        return false;
    if (!may_not_exceed(in, k, x->dims[axis]))
        return fail_shape(
            in,
            "TopK asks for %s items, but %s has only %s on axis %lld. Use the lesser of the two.",
            shown(in, k), described(in, 0), shown(in, x->dims[axis]), (long long)axis);
    k = dim_known(k) ? k : new_data_dim(in, in->outputs.items[0], (uint32_t)axis);
    return set_shape_with(in, 0, x, axis, k) && set_shape_with(in, 1, x, axis, k);
}

static bool infer_loss(Infer *in)
{
    const Fact *scores = input(in, 0);
    if (!require_rank(in, 0, 2, MOST_RANK) ||
        (scores->has_rank && !require_rank(in, 1, scores->rank - 1u, scores->rank - 1u)))
        return false;
    for (uint32_t axis = 0; axis < input(in, 1)->rank; axis++)
        if (!require_size(in, 1, axis, dim_at(scores, axis ? axis + 1 : 0),
                          "one label for each row of scores"))
            return false;
    set_shape_like(in, 1, scores);
    return string_attr_is(in, "reduction", "none") ? set_shape_like(in, 0, input(in, 1))
                                                   : set_dims(in, 0, 0, NULL);
}

static bool infer_determinant(Infer *in)
{
    const Fact *x = input(in, 0);
    return require_rank(in, 0, 2, MOST_RANK) &&
           require_size(in, 0, -1, dim_at(x, -2), "its matrices must be square") &&
           set_dims(in, 0, x->rank - 2u, x->dims);
}

static bool infer_scalar(Infer *in)
{
    return set_dims(in, 0, 0, NULL);
}

const Rule reduce_rules[] = {
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare "
     "ms:QLinearReduceMean ms:ReduceSumInteger",
     infer_reduce},
    {"ArgMax ArgMin", infer_arg_extreme, RANKED(0)},
    {"TopK", infer_top_k, RANKED(0)},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", infer_loss},
    {"Det", infer_determinant, RANKED(0)},
    {"ms:IsAllFinite", infer_scalar},
    {0},
};
