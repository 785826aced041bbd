// Fourier transforms, windows and filter banks.
#include "../rule.h"

static Dim one_sided(Infer *in, Dim length)
{
    return dim_add(in->pool, dim_div(in->pool, length, DIM(2)), DIM(1));
}

static bool infer_window(Infer *in)
{
    return set_elem_from_attr(in, 0, "output_datatype", ELEM_FLOAT32) &&
           require_nonnegative(in, 0, scalar_input(in, 0)) && SET_DIMS(in, 0, scalar_input(in, 0));
}

static bool infer_mel_matrix(Infer *in)
{
    return set_elem_from_attr(in, 0, "output_datatype", ELEM_FLOAT32) &&
           SET_DIMS(in, 0, one_sided(in, scalar_input(in, 1)), scalar_input(in, 0));
}

static bool infer_dft(Infer *in)
{
    const Fact *x = input(in, 0);
    int64_t axis = in->schema->since < 20 ? int_attr(in, "axis") : -2;
    if (!require_rank(in, 0, 2, MOST_RANK))
        return false;
    if (has_input(in, 2) && !dim_to_int(in->pool, scalar_input(in, 2), &axis))
        return set_dims(in, 0, x->rank, NULL);
    if (!require_axis(in, &axis, x->rank))
        return false;
    bool is_half = int_attr(in, "onesided"), gives_reals = is_half && int_attr(in, "inverse");
    Dim length = has_input(in, 1) ? scalar_input(in, 1)
                 : gives_reals ? dim_mul(in->pool, DIM(2), dim_sub(in->pool, x->dims[axis], DIM(1)))
                               : x->dims[axis];
    Shape shape;
    shape_copy(&shape, x);
    shape.dims[axis] = is_half && !gives_reals ? one_sided(in, length) : length;
    shape.dims[shape.rank - 1] = DIM(gives_reals ? 1 : 2);
    return set_shape(in, 0, &shape);
}

static bool infer_stft(Infer *in)
{
    const Fact *signal = input(in, 0);
    Dim frame = has_input(in, 3) ? scalar_input(in, 3) : dim_at(input(in, 2), 0);
    if (!require_rank(in, 0, 2, 3) || !require_size(in, 2, 0, frame, "the frame length"))
        return false;
    if (!may_not_exceed(in, frame, dim_at(signal, 1)))
        return fail_shape(in, "%s is shorter than one frame of %s samples.", described(in, 0),
                          shown(in, frame));
    Dim hops = dim_div(in->pool, dim_sub(in->pool, dim_at(signal, 1), frame), scalar_input(in, 1));
    return SET_DIMS(in, 0, dim_at(signal, 0), dim_add(in->pool, hops, DIM(1)),
                    int_attr(in, "onesided") ? one_sided(in, frame) : frame, DIM(2));
}

const Rule signal_rules[] = {
    {"BlackmanWindow HammingWindow HannWindow", infer_window},
    {"MelWeightMatrix", infer_mel_matrix},
    {"DFT", infer_dft, RANKED(0)},
    {"STFT", infer_stft},
    {0},
};
