// Ops that make a tensor larger: by joining, repeating or padding.
#include "../rule.h"

static void concat_cells(Infer *in, uint32_t axis)
{
    Fact *y = output(in, 0);
    bool has_any = false;
    for (uint32_t i = 0; i < in->inputs.count; i++) {
        has_any |= input(in, i)->cells != NULL;
        if (!fact_is_static(in->pool, input(in, i)) || input(in, i)->rank != y->rank)
            return;
    }
    Cell *cells = has_any ? new_cells(in, y) : NULL;
    if (!cells || !y->count)
        return;
    int64_t strides[MOST_RANK];
    cell_strides(y, strides);
    int64_t row = strides[axis] * static_size(y, axis), offset = 0;
    for (uint32_t i = 0; i < in->inputs.count; i++) {
        const Fact *part = input(in, i);
        int64_t width = strides[axis] * static_size(part, axis);
        for (int64_t k = 0; part->cells && k < part->count; k++)
            cells[k / width * row + offset + k % width] = part->cells[k];
        offset += width;
    }
}

static bool concat_inputs(Infer *in, uint32_t first, uint32_t step)
{
    uint32_t lead = first;
    while (lead < in->inputs.count && !input(in, lead)->has_rank)
        lead += step;
    if (lead >= in->inputs.count)
        return true;
    Shape shape;
    shape_copy(&shape, input(in, lead));
    int64_t axis = find_attr(in, "axis") ? int_attr(in, "axis") : 1;
    if (!require_axis(in, &axis, shape.rank))
        return false;
    shape.dims[axis] = DIM(0);
    for (uint32_t i = first; i < in->inputs.count; i += step) {
        const Fact *part = input(in, i);
        if (part->has_rank && part->rank != shape.rank)
            return fail_shape(in, "Concat needs operands of one rank, and gets %s and %s.",
                              described(in, lead), described(in, i));
        for (uint32_t other = 0; other < shape.rank; other++) {
            Dim size = dim_at(part, other), *joined = &shape.dims[other];
            if (other != axis && !may_equal(in, *joined, size))
                return fail_shape(in,
                                  "Concat joins along axis %lld, so the other sizes must agree; "
                                  "but %s has %s on axis %u where %s has %s.",
                                  (long long)axis, described(in, lead), shown(in, *joined), other,
                                  described(in, i), shown(in, size));
            *joined =
                other == axis ? dim_add(in->pool, *joined, size) : simpler_of(in, *joined, size);
        }
    }
    set_shape(in, 0, &shape);
    if (step == 1)
        concat_cells(in, (uint32_t)axis);
    return true;
}

static bool infer_concat(Infer *in)
{
    return concat_inputs(in, 0, 1);
}

static bool infer_quantized_concat(Infer *in)
{
    return concat_inputs(in, 2, 3);
}

static bool repeat_cells(Infer *in)
{
    const Fact *x = input(in, 0);
    Fact *y = output(in, 0);
    Cell *cells = x->cells ? new_cells(in, y) : NULL;
    for (uint32_t i = 0; cells && i < y->count; i++)
        cells[i] = x->cells[broadcast_index(x, y, i)];
    keep_extremes(in, y, x);
    return true;
}

static bool infer_expand(Infer *in)
{
    Operand sizes = list_operand(in, 1, NULL);
    if (!sizes.cells || sizes.count > MOST_RANK)
        return true;
    Shape shape = {sizes.count};
    for (uint32_t axis = 0; axis < sizes.count; axis++)
        if (!require_nonnegative(in, 1, shape.dims[axis] = operand_at(sizes, axis)))
            return false;
    return require_broadcast(in, &shape, 0, input(in, 0)->rank) && set_shape(in, 0, &shape) &&
           repeat_cells(in);
}

static bool infer_tile(Infer *in)
{
    const Fact *x = input(in, 0);
    if (in->schema->since < 6) // It took a count and an axis then.
        return set_dims(in, 0, x->rank, NULL);
    Operand times = list_operand(in, 1, NULL);
    if (!require_rank(in, 1, 1, 1) ||
        !require_size(in, 1, 0, DIM(x->rank), "one for each axis of the input"))
        return false;
    Shape shape = {x->rank};
    for (uint32_t axis = 0; axis < x->rank; axis++) {
        if (!require_nonnegative(in, 1, operand_at(times, axis)))
            return false;
        shape.dims[axis] = dim_mul(in->pool, x->dims[axis], operand_at(times, axis));
    }
    return set_shape(in, 0, &shape) && repeat_cells(in);
}

static void pad_cells(Infer *in, Dim before)
{
    const Fact *x = input(in, 0), *fill = input(in, 2);
    Fact *y = output(in, 0);
    int64_t shift;
    bool is_constant = in->schema->since >= 11 &&
                       (!find_attr(in, "mode") || string_attr_is(in, "mode", "constant"));
    Cell *cells = is_constant && x->cells && x->rank == 1 && dim_to_int(in->pool, before, &shift) &&
                          shift > -MOST_CELLS
                      ? new_cells(in, y)
                      : NULL;
    Cell padding = !has_input(in, 2) ? cell_cast(in->pool, int_cell(DIM(0)), ELEM_INT64, x->elem)
                   : fill->count     ? fill->cells[0]
                                     : (Cell){0};
    for (int64_t i = 0; cells && i < y->count; i++)
        cells[i] = i >= shift && i - shift < x->count ? x->cells[i - shift] : padding;
}

static bool infer_pad(Infer *in)
{
    const Fact *x = input(in, 0);
    Operand pads = list_operand(in, 1, find_attr(in, "paddings") ? "paddings" : "pads"),
            chosen = list_operand(in, 3, NULL);
    uint32_t axes[MOST_RANK], count = chosen.is_given ? chosen.count : x->rank;
    bool is_known = true;
    for (uint32_t axis = 0; axis < x->rank; axis++)
        axes[axis] = axis;
    if (chosen.is_given && !require_axes(in, chosen, x->rank, axes, &is_known))
        return false;
    if (!is_known)
        return set_dims(in, 0, x->rank, NULL);
    if (pads.cells && pads.count != 2 * count)
        return fail_shape(in,
                          "Pad needs %u pads, a start and an end for each axis of %s, but %s has "
                          "%u. PyTorch lists only the last axes; ONNX lists all.",
                          2 * count, described(in, 0), described(in, 1), pads.count);
    Shape shape;
    shape_copy(&shape, x);
    for (uint32_t i = 0; i < count; i++) {
        Dim *size = &shape.dims[axes[i]];
        *size = dim_add(in->pool, *size,
                        dim_add(in->pool, operand_at(pads, i), operand_at(pads, count + i)));
        if (!may_not_exceed(in, DIM(0), *size))
            return fail_shape(in, "The negative pads in %s take more from axis %u than %s has.",
                              described(in, 1), axes[i], described(in, 0));
    }
    set_shape(in, 0, &shape);
    pad_cells(in, operand_at(pads, 0));
    return true;
}

const Rule join_rules[] = {
    {"Concat", infer_concat},
    {"ms:QLinearConcat", infer_quantized_concat},
    {"Expand", infer_expand, RANKED(0)},
    {"Tile", infer_tile, RANKED(0)},
    {"Pad ms:Pad", infer_pad, RANKED(0)},
    {0},
};
