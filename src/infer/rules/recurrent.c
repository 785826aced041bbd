// RNN, GRU and LSTM.
#include "../rule.h"

static bool check_state(Infer *in, uint32_t index, const Dim *dims)
{
    for (uint32_t axis = 0; axis < 3; axis++)
        if (!require_rank(in, index, 3, 3) ||
            !require_size(in, index, axis, dims[axis],
                          "a state is [directions,batch,hidden], and one that was traced keeps the "
                          "batch size of the example"))
            return false;
    return true;
}

static bool infer_recurrent(Infer *in)
{
    const Fact *x = input(in, 0);
    bool is_batch_first = int_attr(in, "layout"), is_quantized = in->schema->domain[0];
    Dim directions = DIM(string_attr_is(in, "direction", "bidirectional") ? 2 : 1);
    Dim hidden = find_attr(in, "hidden_size") ? dim_attr(in, "hidden_size")
                                              : dim_at(input(in, 2), is_quantized ? 1 : 2);
    Dim steps = dim_at(x, is_batch_first), batch = dim_at(x, !is_batch_first);
    Dim rows = dim_mul(in->pool, hidden, DIM(op_is(in, "RNN") ? 1 : op_is(in, "GRU") ? 3 : 4));
    const Dim state[] = {is_batch_first ? batch : directions, is_batch_first ? directions : batch,
                         hidden};
    if (!require_rank(in, 0, 3, 3) || !require_rank(in, 1, 3, 3) ||
        !require_size(in, 1, 0, directions, "one set of weights for each direction") ||
        !require_size(in, 1, is_quantized ? 2 : 1, rows, "'hidden_size' for each gate") ||
        !require_rank(in, 2, 3, 3) ||
        !require_size(in, 2, 0, directions, "one set of weights for each direction") ||
        !require_size(in, 2, is_quantized ? 2 : 1, rows, "'hidden_size' for each gate") ||
        !require_size(in, 2, is_quantized ? 1 : 2, hidden, "'hidden_size'") ||
        !require_size(in, 0, 2, dim_at(input(in, 1), is_quantized ? 1 : 2),
                      "the input size that its weights were made for") ||
        !require_size(in, 4, 0, batch, "one length for each sequence in the batch") ||
        !check_state(in, 5, state) || !check_state(in, 6, state))
        return false;
    set_dims(in, 1, 3, state);
    set_dims(in, 2, 3, state);
    return is_batch_first ? SET_DIMS(in, 0, batch, steps, directions, hidden)
                          : SET_DIMS(in, 0, steps, directions, batch, hidden);
}

const Rule recurrent_rules[] = {
    {"RNN GRU LSTM ms:DynamicQuantizeLSTM", infer_recurrent},
    {0},
};
