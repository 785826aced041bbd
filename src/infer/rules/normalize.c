// Normalisations, plain and fused.
#include "../rule.h"

static bool infer_channel_norm(Infer *in)
{
    const Fact *x = input(in, 0);
    // Before opset 9, spatial=0 gave each position parameters of its own.
    bool is_per_channel = !find_attr(in, "spatial") || int_attr(in, "spatial");
    Dim channels = x->has_rank && x->rank == 1 ? DIM(1) : dim_at(x, 1);
    for (uint32_t i = 1; i < in->inputs.count && is_per_channel; i++)
        if (!require_rank(in, i, 1, 1) ||
            !require_size(in, i, 0, channels, "one for each channel of the input"))
            return false;
    for (uint32_t i = 0; i < in->outputs.count; i++)
        set_shape_like(in, i, input(in, i ? 3 : 0));
    return !op_is(in, "InstanceNormalization") || require_rank(in, 0, 3, MOST_RANK);
}

static bool infer_group_norm(Infer *in)
{
    Dim channels = dim_at(input(in, 0), 1), groups = dim_attr(in, "num_groups");
    if (!may_divide(in, groups, channels))
        return fail_shape(in, "The %s channels of %s do not divide into %s groups.",
                          shown(in, channels), described(in, 0), shown(in, groups));
    bool is_per_channel = in->schema->since >= 21;
    return require_size(in, 1, 0, is_per_channel ? channels : groups,
                        is_per_channel ? "from opset 21, one for each channel"
                                       : "before opset 21, one for each group") &&
           infer_same_shape(in);
}

static bool set_statistics(Infer *in, uint32_t first, uint32_t end, int64_t axis)
{
    Shape shape;
    shape_copy(&shape, input(in, 0));
    for (int64_t reduced = GREATER(axis, 0); reduced < shape.rank; reduced++)
        shape.dims[reduced] = DIM(1);
    for (uint32_t i = first; i < LESSER(end, in->outputs.count); i++)
        if (!set_elem_from_attr(in, i, "stash_type", ELEM_FLOAT32) ||
            (input(in, 0)->has_rank && !set_shape(in, i, &shape)))
            return false;
    return true;
}

static bool infer_layer_norm(Infer *in)
{
    const Fact *x = input(in, 0);
    int64_t axis = int_attr(in, "axis");
    if (x->has_rank && !require_axis(in, &axis, x->rank))
        return false;
    for (uint32_t i = 1; i < in->inputs.count && x->has_rank; i++) {
        // The runtime also takes parameters that are flattened over the normalised axes.
        bool is_flat = axis + 1 < x->rank && input(in, i)->rank == 1;
        if (!is_flat && !require_stretch(in, i, x))
            return false;
    }
    return set_shape_like(in, 0, x) && set_statistics(in, 1, 3, axis);
}

static bool infer_skip_norm(Infer *in)
{
    const Fact *x = input(in, 0);
    for (uint32_t i = 1; i < in->inputs.count; i++)
        if (!require_size(in, i, -1, dim_at(x, -1), "the hidden size of the input"))
            return false;
    return set_shape_like(in, 0, x) && set_shape_like(in, 3, x) &&
           set_statistics(in, 1, 3, x->rank - 1);
}

static bool infer_embed_norm(Infer *in)
{
    const Fact *ids = input(in, 0);
    if (!require_rank(in, 0, 2, 2) || !require_rank(in, 2, 2, 2))
        return false;
    if ((in->inputs.count <= 8 || op_is(in, "QEmbedLayerNormalization")) &&
        !may_not_exceed(in, dim_at(ids, 1), dim_at(input(in, 3), 0)))
        return fail_shape(in, "%s has more tokens than %s has positions.", described(in, 0),
                          described(in, 3));
    SET_DIMS(in, 0, dim_at(ids, 0), dim_at(ids, 1), dim_at(input(in, 2), 1));
    return SET_DIMS(in, 1, dim_at(ids, 0)) && set_shape_like(in, 2, output(in, 0));
}

const Rule normalize_rules[] = {
    {"BatchNormalization InstanceNormalization", infer_channel_norm},
    {"GroupNormalization", infer_group_norm},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", infer_layer_norm},
    {"LRN MeanVarianceNormalization ms:GroupNorm ms:SkipGroupNorm", infer_same_shape},
    {"ms:SkipLayerNormalization ms:SkipSimplifiedLayerNormalization", infer_skip_norm},
    {"ms:EmbedLayerNormalization ms:QEmbedLayerNormalization", infer_embed_norm},
    {0},
};
