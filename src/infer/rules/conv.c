// Ops that slide a window: convolutions and pooling.
#include "../rule.h"

typedef struct {
    uint32_t count, first_axis, channel_axis; // Of the spatial axes.
    Dim kernel[MOST_RANK];
    Operand strides, dilations, pads;
    bool is_same;
} Window;

static Dim entry_or(Operand list, uint32_t index, int otherwise)
{
    return list.count ? operand_at(list, index) : DIM(otherwise);
}

static bool check_list(Infer *in, Operand list, const char *name, uint32_t count, int least)
{
    if (list.count && list.count != count)
        return fail_attr(in, "'%s' has %u entries, but %s needs %u: %s has %u spatial ax%ss.", name,
                         list.count, in->schema->name, count, described(in, 0),
                         input(in, 0)->rank - 2u, input(in, 0)->rank == 3 ? "i" : "e");
    for (uint32_t i = 0; i < list.count; i++)
        if (dim_surely_above(in->pool, DIM(least), operand_at(list, i)))
            return fail_attr(in, "Each entry of '%s' must be %d or more.", name, least);
    return true;
}

// `weights` gives the kernel where no attribute does; NO_ID for pooling.
static bool read_window(Infer *in, Window *window, uint32_t weights)
{
    const Fact *x = input(in, 0);
    if (!require_rank(in, 0, 3, MOST_RANK))
        return false;
    if (input(in, weights)->has_rank && input(in, weights)->rank != x->rank)
        return fail_shape(in,
                          "%s has rank %u, but the weights %s need an input of rank %u. Is the "
                          "batch axis missing?",
                          described(in, 0), x->rank, described(in, weights),
                          input(in, weights)->rank);
    bool is_channels_last =
        int_attr(in, "channels_last") || str_starts(str_of(in->schema->name), "Nhwc");
    Str mode = attr_string(find_attr(in, "auto_pad"));
    Operand kernel = list_operand(in, NO_ID, "kernel_shape");
    *window = (Window){x->rank - 2u,
                       is_channels_last ? 1 : 2,
                       is_channels_last ? x->rank - 1u : 1,
                       .strides = list_operand(in, NO_ID, "strides"),
                       .dilations = list_operand(in, NO_ID, "dilations"),
                       .is_same = str_starts(mode, "SAME")};
    if (!str_is(mode, "VALID"))
        window->pads =
            list_operand(in, op_is(in, "ConvTransposeWithDynamicPads") ? 2 : NO_ID, "pads");
    if (mode.length && !str_is(mode, "NOTSET") && !str_is(mode, "VALID") &&
        !str_is(mode, "SAME_UPPER") && !str_is(mode, "SAME_LOWER"))
        return fail_attr(in, "'auto_pad' must be NOTSET, VALID, SAME_UPPER or SAME_LOWER.");
    if (!check_list(in, kernel, "kernel_shape", window->count, 1) ||
        !check_list(in, window->strides, "strides", window->count, 1) ||
        !check_list(in, window->dilations, "dilations", window->count, 1) ||
        !check_list(in, window->pads, "pads", 2 * window->count, 0))
        return false;
    for (uint32_t i = 0; i < window->count; i++) {
        uint32_t axis = op_is(in, "NhwcConv") ? 1 + i : 2 + i;
        window->kernel[i] = kernel.count ? operand_at(kernel, i) : dim_at(input(in, weights), axis);
        if (!require_size(in, weights, axis, window->kernel[i], "the size in 'kernel_shape'"))
            return false;
    }
    return true;
}

static Dim window_reach(Infer *in, const Window *window, uint32_t i)
{
    return dim_add(in->pool,
                   dim_mul(in->pool, dim_sub(in->pool, window->kernel[i], DIM(1)),
                           entry_or(window->dilations, i, 1)),
                   DIM(1));
}

static Dim total_pads(Infer *in, const Window *window, uint32_t i)
{
    return dim_add(in->pool, entry_or(window->pads, i, 0),
                   entry_or(window->pads, window->count + i, 0));
}

// In ceil mode, ONNX Runtime drops a last window that would start in the padding, at every opset.
static Dim ceil_mode_steps(Infer *in, const Window *window, uint32_t i, Dim size, Dim room)
{
    Dim stride = entry_or(window->strides, i, 1), steps = dim_div_up(in->pool, room, stride);
    Dim last_inside = dim_div(
        in->pool, dim_add(in->pool, size, dim_sub(in->pool, entry_or(window->pads, i, 0), DIM(1))),
        stride);
    return dim_min(in->pool, steps,
                   dim_max(in->pool, last_inside, dim_sub(in->pool, steps, DIM(1))));
}

static bool slide(Infer *in, const Window *window, Shape *shape, bool is_pooling)
{
    DimPool *pool = in->pool;
    for (uint32_t i = 0; i < window->count; i++) {
        Dim *size = &shape->dims[window->first_axis + i], stride = entry_or(window->strides, i, 1);
        if (window->is_same) {
            *size = dim_div_up(pool, *size, stride);
            continue;
        }
        Dim room = dim_sub(pool, dim_add(pool, *size, total_pads(in, window, i)),
                           window_reach(in, window, i));
        bool rounds_up = int_attr(in, "ceil_mode");
        // Pooling takes a window that hangs over the end, or gives nothing; a convolution fails.
        if (!may_not_exceed(
                in, is_pooling ? dim_sub(pool, DIM(1), dim_mul(pool, DIM(2), stride)) : DIM(0),
                room))
            return fail_shape(in,
                              "%s is too small: axis %u has %s, and the window spans %s after %s "
                              "of padding. Use a larger input.",
                              described(in, 0), window->first_axis + i, shown(in, *size),
                              shown(in, window_reach(in, window, i)),
                              shown(in, total_pads(in, window, i)));
        *size = dim_add(pool,
                        rounds_up ? ceil_mode_steps(in, window, i, *size, room)
                                  : dim_div(pool, room, stride),
                        DIM(1));
        if (is_pooling && !rounds_up &&
            dim_is_constant(pool, room)) // The runtime rounds toward zero.
            *size = dim_add(pool, dim_div_toward_zero(pool, room, stride), DIM(1));
    }
    return true;
}

static bool require_channels(Infer *in, Dim have, uint32_t weights, Dim wanted)
{
    const Fact *x = input(in, 0);
    bool may_be_last = x->rank == 4 && dim_same(x->dims[3], wanted);
    return may_equal(in, have, wanted) ||
           fail_shape(in, "%s has %s channels, but %s with group=%lld expects %s. %s",
                      described(in, 0), shown(in, have), described(in, weights),
                      (long long)int_attr(in, "group"), shown(in, wanted),
                      may_be_last ? "The input looks channels-last; ONNX wants [N,C,H,W]."
                                  : "Check the in_channels of this layer, and what feeds it.");
}

static bool require_bias(Infer *in, uint32_t bias, Dim channels)
{
    return require_rank(in, bias, 1, 1) &&
           require_size(in, bias, 0, channels, "one for each output channel");
}

static bool infer_conv(Infer *in)
{
    bool is_quantized = op_is(in, "QLinearConv");
    uint32_t weights = is_quantized ? 3 : 1, bias = is_quantized               ? 8
                                                    : op_is(in, "DeformConv")  ? 3
                                                    : op_is(in, "ConvInteger") ? NO_ID
                                                                               : 2;
    const Fact *w = input(in, weights);
    Window window = {0};
    Shape shape;
    shape_copy(&shape, input(in, 0));
    Dim group = find_attr(in, "group") ? dim_attr(in, "group") : DIM(1);
    if (dim_at_most(in->pool, DIM(1), group) != YES)
        return fail_attr(in, "'group' must be 1 or more.");
    if (!read_window(in, &window, weights))
        return false;
    // The runtime pads channels in its own blocked layout.
    bool is_blocked = str_ends(str_of(in->schema->domain), "nchwc");
    if (!is_blocked &&
        !require_channels(in, shape.dims[window.channel_axis], weights,
                          dim_mul(in->pool, dim_at(w, op_is(in, "NhwcConv") ? -1 : 1), group)))
        return false;
    if (!may_divide(in, group, dim_at(w, 0)))
        return fail_shape(in, "The %s filters of %s do not divide into %s groups.",
                          shown(in, dim_at(w, 0)), described(in, weights), shown(in, group));
    shape.dims[window.channel_axis] = dim_at(w, 0);
    return require_bias(in, bias, dim_at(w, 0)) && slide(in, &window, &shape, false) &&
           set_shape(in, 0, &shape);
}

static void spread(Infer *in, const Window *window, Shape *shape)
{
    DimPool *pool = in->pool;
    Operand extra = list_operand(in, NO_ID, "output_padding");
    for (uint32_t i = 0; i < window->count; i++) {
        Dim *size = &shape->dims[2 + i], stride = entry_or(window->strides, i, 1);
        Dim full = dim_add(pool, dim_mul(pool, stride, dim_sub(pool, *size, DIM(1))),
                           dim_add(pool, window_reach(in, window, i), entry_or(extra, i, 0)));
        *size = window->is_same ? dim_min(pool, dim_mul(pool, *size, stride), full)
                                : dim_sub(pool, full, total_pads(in, window, i));
    }
}

static bool infer_conv_transpose(Infer *in)
{
    const Fact *w = input(in, 1);
    Window window = {0};
    Shape shape;
    shape_copy(&shape, input(in, 0));
    if (!read_window(in, &window, 1) || !require_channels(in, shape.dims[1], 1, dim_at(w, 0)))
        return false;
    shape.dims[1] = dim_mul(in->pool, dim_at(w, 1), dim_of(in->pool, int_attr(in, "group")));
    spread(in, &window, &shape);
    Operand given = list_operand(in, NO_ID, "output_shape");
    for (uint32_t i = 0; i < window.count; i++) {
        if (given.count >= window.count)
            shape.dims[2 + i] = operand_at(given, given.count - window.count + i);
        if (!may_not_exceed(in, DIM(1), shape.dims[2 + i]))
            return fail_shape(in, "The pads leave nothing of axis %u of %s.", 2 + i,
                              described(in, 0));
    }
    return require_bias(in, in->schema->domain[0] ? 3 : 2, shape.dims[1]) &&
           set_shape(in, 0, &shape);
}

static bool infer_pool(Infer *in)
{
    Window window = {0};
    Shape shape;
    shape_copy(&shape, input(in, 0));
    return read_window(in, &window, NO_ID) && slide(in, &window, &shape, true) &&
           set_shape(in, 0, &shape) && set_shape(in, 1, &shape);
}

static bool infer_global_pool(Infer *in)
{
    Shape shape;
    shape_copy(&shape, input(in, 0));
    for (uint32_t axis = 2, shift = int_attr(in, "channels_last") != 0; axis < shape.rank; axis++)
        shape.dims[axis - shift] = DIM(1);
    return require_rank(in, 0, 3, MOST_RANK) && set_shape(in, 0, &shape);
}

static bool infer_unpool(Infer *in)
{
    Window window = {0};
    Shape shape;
    shape_copy(&shape, input(in, 0));
    if (!read_window(in, &window, NO_ID))
        return false;
    for (uint32_t axis = 0; axis < shape.rank; axis++)
        if (!require_size(in, 1, axis, shape.dims[axis], "one index for each element"))
            return false;
    spread(in, &window, &shape);
    Operand given = list_operand(in, 2, NULL);
    for (uint32_t axis = 0; given.is_given && axis < shape.rank; axis++)
        shape.dims[axis] = operand_at(given, axis);
    return set_shape(in, 0, &shape);
}

static bool infer_columns_to_image(Infer *in)
{
    Operand image = list_operand(in, 1, NULL), block = list_operand(in, 2, NULL);
    if (!require_rank(in, 0, 3, 3) || !image.cells)
        return !image.cells;
    Shape shape = {2, {dim_at(input(in, 0), 0), dim_at(input(in, 0), 1)}};
    Dim area = DIM(1);
    for (uint32_t i = 0; i < image.count; i++) {
        area = dim_mul(in->pool, area, operand_at(block, i));
        shape_push(&shape, operand_at(image, i));
    }
    if (!may_divide(in, area, shape.dims[1]))
        return fail_shape(in, "Axis 1 of %s does not divide into blocks of %s elements.",
                          described(in, 0), shown(in, area));
    shape.dims[1] = dim_div(in->pool, shape.dims[1], area);
    return set_shape(in, 0, &shape);
}

static bool infer_causal_conv(Infer *in)
{
    const Fact *x = input(in, 0);
    Dim dilation = find_attr(in, "dilation") ? dim_attr(in, "dilation") : DIM(1);
    Dim history = dim_mul(in->pool, dim_sub(in->pool, dim_at(input(in, 1), 2), DIM(1)), dilation);
    return require_rank(in, 0, 3, 3) &&
           require_size(in, 1, 0, dim_at(x, 1), "one filter for each channel") &&
           set_shape_like(in, 0, x) && SET_DIMS(in, 1, dim_at(x, 0), dim_at(x, 1), history);
}

const Rule conv_rules[] = {
    {"Conv ConvInteger QLinearConv DeformConv ms:FusedConv ms:QLinearConv ms:NhwcConv "
     "ms:NhwcFusedConv nchwc:Conv",
     infer_conv, RANKED(0)},
    {"ConvTranspose ms:ConvTransposeWithDynamicPads", infer_conv_transpose, RANKED(0)},
    {"MaxPool AveragePool LpPool ms:QLinearAveragePool ms:NhwcMaxPool ms:MaxpoolWithMask "
     "nchwc:MaxPool nchwc:AveragePool",
     infer_pool, RANKED(0)},
    {"GlobalAveragePool GlobalMaxPool GlobalLpPool ms:QLinearGlobalAveragePool "
     "nchwc:GlobalAveragePool nchwc:GlobalMaxPool",
     infer_global_pool, RANKED(0)},
    {"MaxUnpool", infer_unpool, RANKED(0)},
    {"Col2Im", infer_columns_to_image},
    {"CausalConvWithState", infer_causal_conv},
    {0},
};
