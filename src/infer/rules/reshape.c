// Ops that keep every element and change where it stands.
#include "../rule.h"

static bool set_reshaped(Infer *in, const Shape *shape)
{
    set_shape(in, 0, shape);
    keep_contents(output(in, 0), input(in, 0));
    return true;
}

// The element counts of both sides, without the sizes that they share, which keeps formulas short.
// A shared size might be 0, and then anything goes; but no input is meant to work only when empty.
static void uncommon_counts(Infer *in, const Fact *x, const Shape *target, uint32_t open, Dim *have,
                            Dim *want)
{
    bool is_matched[MOST_RANK] = {false};
    *have = x->has_rank ? DIM(1) : DIM_UNKNOWN;
    *want = DIM(1);
    for (uint32_t axis = 0; axis < target->rank; axis++) {
        Dim size = target->dims[axis];
        if (axis == open)
            continue;
        uint32_t own = 0;
        while (own < x->rank &&
               (is_matched[own] || dim_is(size, 0) || !dim_same(x->dims[own], size)))
            own++;
        if (own < x->rank)
            is_matched[own] = true;
        else
            *want = dim_mul(in->pool, *want, size);
    }
    for (uint32_t axis = 0; axis < x->rank; axis++)
        *have = is_matched[axis] ? *have : dim_mul(in->pool, *have, x->dims[axis]);
}

static bool refuse_counts(Infer *in, Shape *target, uint32_t open)
{
    if (open != NO_ID)
        target->dims[open] = DIM(1);
    Fact rest = tensor_fact(in, ELEM_UNKNOWN, target->rank, target->dims);
    return fail_shape(in,
                      "%s has %s elements, but the target %s %s %s. A size in the target was "
                      "probably fixed for another input size.",
                      described(in, 0), shown(in, fact_element_count(in->pool, input(in, 0))),
                      described(in, 1), open == NO_ID ? "holds" : "needs a multiple of",
                      shown(in, fact_element_count(in->pool, &rest)));
}

static bool infer_reshape(Infer *in)
{
    const Fact *x = input(in, 0);
    Operand sizes = list_operand(in, 1, "shape");
    if (!require_rank(in, 1, 1, 1))
        return false;
    if (!sizes.cells || sizes.count > MOST_RANK)
        return true;
    Shape target;
    target.rank = sizes.count;
    uint32_t open = NO_ID;
    for (uint32_t axis = 0; axis < sizes.count; axis++) {
        Dim size = operand_at(sizes, axis);
        if (dim_is(size, -1) && open == NO_ID) {
            open = axis;
        } else if (dim_is(size, 0) && !int_attr(in, "allowzero")) {
            if (x->has_rank && axis >= x->rank)
                return fail_shape(
                    in, "The 0 at place %u of %s copies that axis, but %s has none there.", axis,
                    described(in, 1), described(in, 0));
            size = dim_at(x, axis);
        } else if (dim_surely_above(in->pool, DIM(0), size)) {
            return fail_shape(in, "The target %s may hold one -1 and no other negative size.",
                              described(in, 1));
        }
        target.dims[axis] = size;
    }
    Dim have, want;
    uncommon_counts(in, x, &target, open, &have, &want);
    if (open != NO_ID && dim_is(want, 0))
        target.dims[open] = DIM_UNKNOWN; // The runtime decides by the sizes that are not 0.
    else if (open == NO_ID ? !may_equal(in, have, want) : !may_divide(in, want, have))
        return refuse_counts(in, &target, open);
    else if (open != NO_ID)
        target.dims[open] = dim_div(in->pool, have, want);
    return set_reshaped(in, &target);
}

static bool infer_flatten(Infer *in)
{
    const Fact *x = input(in, 0);
    int64_t axis = int_attr(in, "axis");
    if (!x->has_rank)
        return set_dims(in, 0, 2, NULL);
    return (axis == x->rank || require_axis(in, &axis, x->rank)) &&
           set_reshaped(in, &(Shape){2,
                                     {product_of_axes(in, x, 0, axis),
                                      product_of_axes(in, x, axis, x->rank)}});
}

static bool infer_squeeze(Infer *in)
{
    const Fact *x = input(in, 0);
    Operand list = list_operand(in, 1, "axes");
    uint32_t axes[MOST_RANK] = {0};
    bool is_known = true, is_dropped[MOST_RANK] = {false},
         drops_all = !list.is_given || (list.cells && !list.count);
    if (!drops_all && !require_axes(in, list, x->rank, axes, &is_known))
        return false;
    if (!is_known)
        return !list.cells || list.count != 1 || !x->rank || set_dims(in, 0, x->rank - 1u, NULL);
    for (uint32_t i = 0; i < list.count; i++) {
        is_dropped[axes[i]] = true;
        if (!may_equal(in, x->dims[axes[i]], DIM(1)))
            return fail_shape(in,
                              "Squeeze removes axis %u of %s, which is %s, not 1. PyTorch leaves "
                              "such an axis alone; ONNX does not.",
                              axes[i], described(in, 0), shown(in, x->dims[axes[i]]));
    }
    Shape shape = {0};
    for (uint32_t axis = 0; axis < x->rank; axis++) {
        Dim size = x->dims[axis];
        if (drops_all && !dim_is_constant(in->pool, size) &&
            dim_at_most(in->pool, DIM(2), size) != YES)
            return true; // The rank depends on whether this size is 1.
        if (!is_dropped[axis] && !(drops_all && dim_is(size, 1)))
            shape_push(&shape, size);
    }
    return set_reshaped(in, &shape);
}

static bool infer_unsqueeze(Infer *in)
{
    const Fact *x = input(in, 0);
    Operand list = list_operand(in, 1, "axes");
    uint32_t axes[MOST_RANK], rank = x->rank + list.count;
    bool is_known;
    if (!list.cells || rank > MOST_RANK)
        return true;
    if (!require_axes(in, list, rank, axes, &is_known))
        return false;
    if (!is_known)
        return set_dims(in, 0, rank, NULL);
    uint64_t added = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        if (added >> axes[i] & 1)
            return fail_shape(in, "Unsqueeze is given axis %u twice.", axes[i]);
        added |= (uint64_t)1 << axes[i];
    }
    Shape shape;
    shape.rank = rank;
    for (uint32_t axis = 0, own = 0; axis < rank; axis++)
        shape.dims[axis] = added >> axis & 1 ? DIM(1) : x->dims[own++];
    return set_reshaped(in, &shape);
}

static bool infer_transpose(Infer *in)
{
    const Fact *x = input(in, 0);
    const Attr *given = find_attr(in, "perm");
    Ints order = attr_ints(given, in->arena);
    if (!x->has_rank)
        return !given || set_dims(in, 0, order.count, NULL);
    if (given && order.count != x->rank)
        return fail_shape(in, "The 'perm' of this Transpose has %u entries, but %s has rank %u.",
                          order.count, described(in, 0), x->rank);
    Shape shape;
    shape.rank = x->rank;
    int64_t own_strides[MOST_RANK], strides[MOST_RANK];
    uint64_t used = 0;
    if (x->cells)
        cell_strides(x, own_strides);
    for (uint32_t axis = 0; axis < x->rank; axis++) {
        int64_t from = given ? order.items[axis] : x->rank - 1 - (int64_t)axis;
        if (from < 0 || from >= x->rank || used >> from & 1)
            return fail_attr(
                in, "The 'perm' of Transpose must name each axis from 0 to %d once, and has %lld.",
                x->rank - 1, (long long)from);
        used |= (uint64_t)1 << from;
        shape.dims[axis] = x->dims[from];
        strides[axis] = x->cells ? own_strides[from] : 0;
    }
    set_shape(in, 0, &shape);
    if (x->cells)
        copy_strided(in, output(in, 0), x, 0, strides);
    keep_extremes(in, output(in, 0), x);
    return true;
}

static bool infer_block_move(Infer *in)
{
    const Fact *x = input(in, 0);
    DimPool *pool = in->pool;
    if (!require_rank(in, 0, 4, 4))
        return false;
    if (int_attr(in, "blocksize") <= 0)
        return fail_attr(in, "The 'blocksize' must be 1 or more.");
    Dim side = dim_attr(in, "blocksize"), area = dim_mul(pool, side, side);
    bool to_space = op_is(in, "DepthToSpace");
    Dim (*for_space)(DimPool *, Dim, Dim) = to_space ? dim_mul : dim_div,
                                     (*for_depth)(DimPool *, Dim, Dim) =
                                         to_space ? dim_div : dim_mul;
    if (to_space ? !may_divide(in, area, dim_at(x, 1))
                 : !may_divide(in, side, dim_at(x, 2)) || !may_divide(in, side, dim_at(x, 3)))
        return fail_shape(in, "The %s of %s must be a multiple of %s.",
                          to_space ? "channels" : "height and width", described(in, 0),
                          shown(in, to_space ? area : side));
    return SET_DIMS(in, 0, dim_at(x, 0), for_depth(pool, dim_at(x, 1), area),
                    for_space(pool, dim_at(x, 2), side), for_space(pool, dim_at(x, 3), side));
}

static bool infer_pack(Infer *in)
{
    const Fact *x = input(in, 0);
    int64_t axis = int_attr(in, "axis"), width = int_attr(in, "bits"), group = 1, codes = 1;
    bool packs = op_is(in, "Pack");
    if (packs && !set_elem_from_attr(in, 0, "output_type", ELEM_UINT8))
        return false;
    if (!x->has_rank || !require_axis(in, &axis, x->rank))
        return !x->has_rank;
    if (!packs)
        return require_nonnegative(in, 1, scalar_input(in, 1)) &&
               set_shape_with(in, 0, x, axis, scalar_input(in, 1));
    if (!find_attr(in, "bits")) {
        group = int_attr(in, "group_size");
        for (int64_t i = 0; i < group; i++)
            if (int_attr(in, "radix") < 2 ||
                __builtin_mul_overflow(codes, int_attr(in, "radix"), &codes))
                return fail_attr(
                    in,
                    "The 'radix' must be 2 or more, and its power 'group_size' must fit 63 bits.");
        width = codes > 1 ? 64 - __builtin_clzll((uint64_t)codes - 1) : 0;
    }
    Dim bits = dim_mul(in->pool, dim_div_up(in->pool, x->dims[axis], dim_of(in->pool, group)),
                       dim_of(in->pool, width));
    return set_shape_with(in, 0, x, axis,
                          dim_div_up(in->pool, bits, DIM(elem_info(output(in, 0)->elem)->bits)));
}

const Rule reshape_rules[] = {
    {"Reshape", infer_reshape},
    {"Flatten", infer_flatten},
    {"Squeeze", infer_squeeze, RANKED(0)},
    {"Unsqueeze ms:ExpandDims", infer_unsqueeze, RANKED(0)},
    {"Transpose", infer_transpose},
    {"DepthToSpace SpaceToDepth", infer_block_move},
    {"Pack Unpack", infer_pack},
    {0},
};
