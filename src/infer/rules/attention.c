// Attention in its standard and its fused forms, and text generation.
#include "../rule.h"

typedef struct {
    Dim batch, heads, length, width;
} Heads;

// Reads [batch, heads, length, width], or [batch, length, heads*width] with the count in `attr`.
static bool read_heads(Infer *in, uint32_t index, const char *attr, Heads *heads)
{
    const Fact *x = input(in, index);
    Dim count = dim_attr(in, attr);
    *heads = x->rank == 4 ? (Heads){x->dims[0], x->dims[1], x->dims[2], x->dims[3]}
                          : (Heads){dim_at(x, 0), count, dim_at(x, 1),
                                    dim_div(in->pool, dim_at(x, 2), count)};
    return x->rank != 3 || may_divide(in, count, x->dims[2]) ||
           fail_shape(in, "The %s features of %s do not divide into %s heads.",
                      shown(in, x->dims[2]), described(in, index), shown(in, count));
}

static Dim with_past(Infer *in, uint32_t past, int64_t axis, Dim length)
{
    return has_input(in, past) ? dim_add(in->pool, dim_at(input(in, past), axis), length) : length;
}

static bool check_cache(Infer *in, uint32_t past, Heads heads)
{
    return require_rank(in, past, 4, 4) &&
           require_size(in, past, 0, heads.batch, "the batch size of the query") &&
           require_size(in, past, 1, heads.heads, "the number of key and value heads");
}

static bool infer_attention(Infer *in)
{
    Heads q, k, v;
    for (uint32_t i = 0; i < 3; i++)
        if (!require_rank(in, i, 3, 4))
            return false;
    if (!read_heads(in, 0, "q_num_heads", &q) || !read_heads(in, 1, "kv_num_heads", &k) ||
        !read_heads(in, 2, "kv_num_heads", &v) || !check_cache(in, 4, k) || !check_cache(in, 5, v))
        return false;
    if (!may_equal(in, q.width, k.width) || !may_equal(in, k.length, v.length) ||
        !may_divide(in, k.heads, q.heads))
        return fail_shape(
            in,
            "%s, %s and %s do not fit: queries and keys need one head size, keys and values one "
            "length, and the query heads must be a multiple of the key heads.",
            described(in, 0), described(in, 1), described(in, 2));
    Dim total = with_past(in, 4, 2, k.length);
    SET_DIMS(in, 1, q.batch, k.heads, total, k.width);
    SET_DIMS(in, 2, q.batch, v.heads, total, v.width);
    SET_DIMS(in, 3, q.batch, q.heads, q.length, total);
    return input(in, 0)->rank == 4
               ? SET_DIMS(in, 0, q.batch, q.heads, q.length, v.width)
               : SET_DIMS(in, 0, q.batch, q.length, dim_mul(in->pool, q.heads, v.width));
}

static bool infer_linear_attention(Infer *in)
{
    Heads q, v;
    bool has_value_heads = int_attr(in, "v_num_heads") > 0;
    if (!require_rank(in, 0, 3, 3) || !read_heads(in, 0, "q_num_heads", &q) ||
        !read_heads(in, 2, has_value_heads ? "v_num_heads" : "kv_num_heads", &v))
        return false;
    for (uint32_t i = 1; i < in->outputs.count && !has_input(in, 3); i++)
        output(in, i)->elem = input(in, 0)->elem;
    SET_DIMS(in, 1, q.batch, v.heads, q.width, v.width);
    SET_DIMS(in, 2, q.batch, q.length, v.heads, q.width, v.width);
    return SET_DIMS(in, 0, q.batch, q.length,
                    dim_mul(in->pool, has_value_heads ? v.heads : q.heads, v.width));
}

// It projects its own queries, keys and values from one input.
static bool infer_fused_attention(Infer *in)
{
    const Fact *x = input(in, 0);
    Operand sizes = list_operand(in, NO_ID, "qkv_hidden_sizes");
    uint32_t past = op_is(in, "QAttention") ? 8 : 4;
    Dim hidden =
            sizes.count ? operand_at(sizes, 2) : dim_div(in->pool, dim_at(input(in, 1), 1), DIM(3)),
        heads = dim_attr(in, "num_heads");
    if (!require_rank(in, 0, 3, 3) ||
        !require_size(in, 0, 2, dim_at(input(in, 1), 0), "the rows of its weights"))
        return false;
    Dim total = int_attr(in, "past_present_share_buffer") ? dim_at(input(in, past), 3)
                                                          : with_past(in, past, 3, dim_at(x, 1));
    return SET_DIMS(in, 0, dim_at(x, 0), dim_at(x, 1), hidden) &&
           SET_DIMS(in, 1, DIM(2), dim_at(x, 0), heads, total, dim_div(in->pool, hidden, heads));
}

static bool infer_multi_head_attention(Infer *in)
{
    const Fact *query = input(in, 0), *key = input(in, 1);
    Heads q, k, v;
    if (!require_rank(in, 0, 3, 5) || !read_heads(in, 0, "num_heads", &q) ||
        !read_heads(in, 1, "num_heads", &k) || !read_heads(in, 2, "num_heads", &v))
        return false;
    if (query->rank == 5 || key->rank == 5) { // Packed as [batch, length, heads, 2 or 3, width].
        const Fact *packed = query->rank == 5 ? query : key;
        k = v = (Heads){packed->dims[0], packed->dims[2], packed->dims[1], packed->dims[4]};
    }
    Dim total = has_input(in, 6) && has_input(in, 8) ? dim_at(input(in, 6), 2)
                                                     : with_past(in, 6, 2, k.length);
    SET_DIMS(in, 1, q.batch, q.heads, total, k.width);
    SET_DIMS(in, 2, q.batch, q.heads, total, v.width);
    SET_DIMS(in, 3, q.batch, q.heads, q.length, total);
    return check_cache(in, 6, q) &&
           SET_DIMS(in, 0, q.batch, q.length, dim_mul(in->pool, q.heads, v.width));
}

static bool infer_grouped_attention(Infer *in)
{
    const Fact *query = input(in, 0);
    DimPool *pool = in->pool;
    Dim heads = dim_attr(in, "num_heads"), kv_heads = dim_attr(in, "kv_num_heads");
    Dim packed_heads =
        has_input(in, 1) ? heads : dim_add(pool, heads, dim_mul(pool, DIM(2), kv_heads));
    Heads cache = {dim_at(query, 0), kv_heads, DIM_UNKNOWN,
                   dim_div(pool, dim_at(query, 2), packed_heads)};
    if (!require_rank(in, 0, 3, 3) || !check_cache(in, 3, cache) || !check_cache(in, 4, cache))
        return false;
    if (!may_divide(in, packed_heads, dim_at(query, 2)))
        return fail_shape(in, "The features of %s do not divide into %s heads.", described(in, 0),
                          shown(in, packed_heads));
    // A cache that is already long enough is written in place.
    bool is_sparse = op_is(in, "SparseAttention");
    Dim total = is_sparse || int_attr(in, "sliding_window_cache") ? DIM(0) : scalar_input(in, 6);
    for (uint32_t i = 1; i <= 2; i++) {
        const Fact *past = input(in, 2 + i);
        output(in, i)->elem = has_input(in, 2 + i) ? past->elem : query->elem;
        SET_DIMS(in, i, cache.batch, kv_heads,
                 has_input(in, 2 + i) ? dim_max(pool, dim_at(past, 2), total) : total,
                 simpler_of(in, dim_at(past, 3), past->has_rank ? DIM_UNKNOWN : cache.width));
    }
    SET_DIMS(in, 3, cache.batch, heads, dim_at(query, 1), scalar_input(in, 6));
    return SET_DIMS(in, 0, cache.batch, dim_at(query, 1), dim_mul(pool, heads, cache.width));
}

static bool infer_position_bias(Infer *in)
{
    return SET_DIMS(in, 0, DIM(1), dim_at(input(in, 0), 1), scalar_input(in, 1),
                    scalar_input(in, 2));
}

static bool infer_paired_rotary(Infer *in)
{
    return set_shape_like(in, 0, input(in, 1)) && set_shape_like(in, 1, input(in, 3));
}

static bool infer_generation(Infer *in)
{
    Dim batch = dim_at(input(in, 0), 0), length = scalar_input(in, 1),
        returned = scalar_input(in, 4);
    if (!str_ends(str_of(in->schema->name), "BeamSearch"))
        return SET_DIMS(in, 0, batch, length);
    return SET_DIMS(in, 0, batch, returned, length) && SET_DIMS(in, 1, batch, returned);
}

const Rule attention_rules[] = {
    {"Attention preview:FlexAttention", infer_attention, RANKED(0)},
    {"LinearAttention", infer_linear_attention},
    {"ms:Attention ms:QAttention", infer_fused_attention},
    {"ms:MultiHeadAttention", infer_multi_head_attention},
    {"ms:GroupQueryAttention ms:SparseAttention", infer_grouped_attention},
    {"RotaryEmbedding ms:RotaryEmbedding ms:MRotaryEmbedding ms:LongformerAttention",
     infer_same_shape},
    {"ms:GemmaRotaryEmbedding", infer_paired_rotary},
    {"ms:RelativePositionBias", infer_position_bias},
    {"ms:BeamSearch ms:WhisperBeamSearch ms:GreedySearch ms:Sampling", infer_generation},
    {0},
};
