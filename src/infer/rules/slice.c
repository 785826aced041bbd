// Ops that cut ranges out of a tensor.
#include "../rule.h"

// A place on an axis, counted from the end if negative, then held within low and high.
static Dim clamp_place(Infer *in, Dim place, Dim size, Dim low, Dim high)
{
    DimPool *pool = in->pool;
    int64_t number;
    bool is_far = dim_to_int(pool, place, &number) && !dim_is_constant(pool, size) &&
                  (number >= INT32_MAX || number <= -INT32_MAX);
    if (is_far)
        return number > 0 ? high : low;
    if (dim_is(place, 0) && dim_is(low, 0) && dim_same(high, size))
        return place;
    Dim is_negative = dim_less(pool, place, DIM(0));
    Dim from_front = dim_min(pool, place, high),
        from_end = dim_min(pool, dim_max(pool, dim_add(pool, place, size), low), high);
    return dim_select(pool, is_negative, from_end, from_front);
}

static Dim slice_length(Infer *in, Dim size, Dim start, Dim end, Dim step, Dim *first)
{
    DimPool *pool = in->pool;
    Answer rises = dim_at_most(pool, DIM(0), step);
    *first = DIM_UNKNOWN;
    if (rises == MAYBE)
        return DIM_UNKNOWN;
    if (dim_is(size, 0))
        return *first = DIM(0);
    Dim high = rises ? size : dim_sub(pool, size, DIM(1));
    int64_t number;
    // ONNX Runtime reads the largest integer as "to the end" in either direction.
    bool is_open =
        !rises && dim_to_int(pool, end, &number) && (number == INT32_MAX || number == INT64_MAX);
    Dim last = is_open ? DIM(-1) : clamp_place(in, end, size, DIM(rises ? 0 : -1), high);
    *first = clamp_place(in, start, size, DIM(0), high);
    Dim distance = rises ? dim_sub(pool, last, *first) : dim_sub(pool, *first, last);
    distance = dim_same(distance, size) ? size : dim_max(pool, distance, DIM(0));
    Dim stride = rises ? step : dim_sub(pool, DIM(0), step);
    bool is_one_step =
        dim_to_int(pool, step, &number) && (number >= INT32_MAX || number <= -INT32_MAX);
    return is_one_step ? dim_min(pool, distance, DIM(1)) : dim_div_up(pool, distance, stride);
}

static bool check_slice_lists(Infer *in, Operand starts)
{
    static const char *const attrs[] = {"starts", "ends", "axes", NULL};
    for (uint32_t i = 1; i <= 4; i++) {
        Operand list = list_operand(in, i, attrs[i - 1]);
        if (!require_rank(in, i, 1, 1))
            return false;
        if (list.cells && starts.cells && list.count != starts.count)
            return fail_shape(
                in, "Slice needs as many ends, axes and steps as starts, but gets %s and %s.",
                described(in, 1), described(in, i));
    }
    return true;
}

static bool infer_slice(Infer *in)
{
    const Fact *x = input(in, 0);
    Operand starts = list_operand(in, 1, "starts"), ends = list_operand(in, 2, "ends"),
            chosen = list_operand(in, 3, "axes"), steps = list_operand(in, 4, NULL);
    if (!check_slice_lists(in, starts))
        return false;
    if (!x->has_rank)
        return true;
    uint32_t axes[MOST_RANK], count = chosen.is_given ? chosen.count : starts.count;
    bool is_known = starts.cells != NULL;
    if (count > x->rank)
        return fail_shape(in, "Slice is given ranges for %u axes, but %s has %u.", count,
                          described(in, 0), x->rank);
    for (uint32_t i = 0; i < count; i++)
        axes[i] = i;
    if (chosen.is_given && !require_axes(in, chosen, x->rank, axes, &is_known))
        return false;
    if (!is_known)
        return set_dims(in, 0, x->rank, NULL);
    Shape shape;
    shape_copy(&shape, x);
    int64_t strides[MOST_RANK], offset = 0, place, stride;
    bool follows_cells = x->cells != NULL;
    if (follows_cells)
        cell_strides(x, strides);
    for (uint32_t i = 0, axis; i < count; i++) {
        Dim step = steps.is_given ? operand_at(steps, i) : DIM(1), first;
        axis = axes[i];
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (axes[earlier] == axis)
                return fail_shape(in, "Slice is given axis %u twice.", axis);
        if (dim_is(step, 0))
            return fail_shape(in, "Slice is given a step of 0 in %s.", described(in, 4));
        shape.dims[axis] = slice_length(in, x->dims[axis], operand_at(starts, i),
                                        operand_at(ends, i), step, &first);
        follows_cells = follows_cells && dim_to_int(in->pool, first, &place) &&
                        dim_to_int(in->pool, step, &stride);
        if (follows_cells) {
            offset += place * strides[axis];
            strides[axis] *= stride > -MOST_CELLS && stride < MOST_CELLS ? stride : 0;
        }
    }
    set_shape(in, 0, &shape);
    if (follows_cells)
        copy_strided(in, output(in, 0), x, offset, strides);
    return true;
}

static bool check_equal_split(Infer *in, Dim size, Dim parts)
{
    if (in->schema->since < 18)
        return may_divide(in, parts, size) ||
               fail_shape(in, "%s cannot be split into %s equal parts: the axis has %s.",
                          described(in, 0), shown(in, parts), shown(in, size));
    if (!find_attr(in, "num_outputs"))
        return fail_attr(in,
                         "From opset 18, Split needs either a 'split' input or a 'num_outputs' "
                         "attribute, and has neither. Add num_outputs=%u.",
                         in->outputs.count);
    if (int_attr(in, "num_outputs") != in->outputs.count)
        return fail_attr(in, "Split has num_outputs=%lld, and %u outputs.",
                         (long long)int_attr(in, "num_outputs"), in->outputs.count);
    return true;
}

static bool infer_split(Infer *in)
{
    const Fact *x = input(in, 0);
    DimPool *pool = in->pool;
    Operand sizes = list_operand(in, 1, "split");
    bool is_equal = !sizes.is_given || (sizes.cells && !sizes.count);
    int64_t axis = int_attr(in, "axis"), strides[MOST_RANK], offset;
    Dim parts = dim_of(pool, in->outputs.count), size = dim_at(x, axis), used = DIM(0);
    if (is_equal && !check_equal_split(in, size, parts))
        return false;
    if (!is_equal && !require_rank(in, 1, 1, 1))
        return false;
    if (!is_equal && sizes.cells && sizes.count != in->outputs.count)
        return fail_shape(in, "Split has %u outputs, but %s gives %u sizes.", in->outputs.count,
                          described(in, 1), sizes.count);
    if (!x->has_rank || !require_axis(in, &axis, x->rank))
        return !x->has_rank;
    if (x->cells)
        cell_strides(x, strides);
    for (uint32_t i = 0; i < in->outputs.count; i++) {
        Dim part = !is_equal                   ? operand_at(sizes, i)
                   : in->schema->since < 18    ? dim_div(pool, size, parts)
                   : i + 1 < in->outputs.count ? dim_div_up(pool, size, parts)
                                               : dim_sub(pool, size, used);
        if (!may_not_exceed(in, DIM(0), part))
            return fail_shape(in, "Part %u of %s would have a size of %s.", i + 1, described(in, 0),
                              shown(in, part));
        set_shape_with(in, i, x, axis, part);
        bool is_placed = x->cells && dim_to_int(pool, used, &offset);
        used = dim_add(pool, used, part);
        if (is_placed && dim_at_most(pool, used, size) == YES)
            copy_strided(in, output(in, i), x, offset * strides[axis], strides);
    }
    return is_equal || may_equal(in, used, size) ||
           fail_shape(in, "The sizes in %s add up to %s, but %s has %s on axis %lld.",
                      described(in, 1), shown(in, used), described(in, 0), shown(in, size),
                      (long long)axis);
}

static bool infer_center_crop_pad(Infer *in)
{
    const Fact *x = input(in, 0);
    Operand sizes = list_operand(in, 1, NULL), chosen = list_operand(in, NO_ID, "axes");
    uint32_t axes[MOST_RANK];
    bool is_known = false;
    if (chosen.is_given && !require_axes(in, chosen, x->rank, axes, &is_known))
        return false;
    if (!require_size(in, 1, 0, DIM(chosen.is_given ? chosen.count : x->rank),
                      "one size for each axis"))
        return false;
    Shape shape;
    shape_copy(&shape, x);
    for (uint32_t i = 0; i < (is_known ? chosen.count : x->rank); i++)
        if (!require_nonnegative(in, 1, shape.dims[is_known ? axes[i] : i] = operand_at(sizes, i)))
            return false;
    return set_shape(in, 0, &shape);
}

static bool infer_crop(Infer *in)
{
    Operand border = list_operand(in, NO_ID, "border"), scale = list_operand(in, NO_ID, "scale");
    Dim sizes[2];
    for (uint32_t i = 0; i < 2; i++)
        sizes[i] =
            scale.is_given
                ? operand_at(scale, i)
                : dim_sub(in->pool, dim_at(input(in, 0), 2 + i),
                          dim_add(in->pool, operand_at(border, 1 - i), operand_at(border, 3 - i)));
    return require_rank(in, 0, 4, 4) &&
           SET_DIMS(in, 0, dim_at(input(in, 0), 0), dim_at(input(in, 0), 1), sizes[0], sizes[1]);
}

static bool infer_unfold(Infer *in)
{
    const Fact *x = input(in, 0);
    int64_t axis = int_attr(in, "dim");
    if (!require_axis(in, &axis, x->rank))
        return false;
    Shape shape;
    shape_copy(&shape, x);
    Dim steps = dim_div(in->pool, dim_sub(in->pool, x->dims[axis], dim_attr(in, "size")),
                        dim_of(in->pool, int_attr(in, "step")));
    shape.dims[axis] = dim_add(in->pool, steps, DIM(1));
    shape_push(&shape, dim_attr(in, "size"));
    return set_shape(in, 0, &shape);
}

const Rule slice_rules[] = {
    {"Slice DynamicSlice", infer_slice},
    {"Split", infer_split},
    {"CenterCropPad", infer_center_crop_pad, RANKED(0)},
    {"Crop", infer_crop},
    {"ms:UnfoldTensor", infer_unfold, RANKED(0)},
    {0},
};
