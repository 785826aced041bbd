// Ops that pick or place elements by index or by value.
#include "../rule.h"

static bool check_indices(Infer *in, uint32_t index, int64_t axis)
{
    Dim size = input(in, 0)->dims[axis], least, greatest;
    find_extremes(in, input(in, index), &least, &greatest);
    if (!dim_known(least) || dim_is(fact_element_count(in->pool, input(in, index)), 0))
        return true;
    bool is_below_end = may_not_exceed(in, dim_add(in->pool, greatest, DIM(1)), size);
    if (is_below_end && may_not_exceed(in, dim_sub(in->pool, DIM(0), least), size))
        return true;
    return fail_shape(in, "%s holds the index %s, but %s has only %s on axis %lld.",
                      described(in, index), shown(in, is_below_end ? least : greatest),
                      described(in, 0), shown(in, size), (long long)axis);
}

static void gather_cells(Infer *in, uint32_t axis)
{
    const Fact *x = input(in, 0), *indices = input(in, 1);
    Fact *y = output(in, 0);
    Cell *cells = x->cells && indices->cells ? new_cells(in, y) : NULL;
    if (!cells || !x->count)
        return;
    int64_t strides[MOST_RANK], size = static_size(x, axis), place;
    cell_strides(x, strides);
    int64_t inner = strides[axis];
    for (int64_t i = 0; i < y->count; i++)
        if (dim_to_int(in->pool, cell_int(indices->cells[i / inner % indices->count]), &place) &&
            place >= -size && place < size)
            cells[i] =
                x->cells[(i / inner / indices->count * size + (place + size) % size) * inner +
                         i % inner];
}

static void gathered_shape(Infer *in, int64_t axis, Shape *shape)
{
    shape->rank = 0;
    shape_push_axes(shape, input(in, 0), 0, axis);
    shape_push_axes(shape, input(in, 1), 0, MOST_RANK);
    shape_push_axes(shape, input(in, 0), axis + 1, MOST_RANK);
}

static bool infer_gather(Infer *in)
{
    int64_t axis = int_attr(in, "axis");
    if (!require_axis(in, &axis, input(in, 0)->rank) || !check_indices(in, 1, axis))
        return false;
    Shape shape;
    gathered_shape(in, axis, &shape);
    set_shape(in, 0, &shape);
    gather_cells(in, (uint32_t)axis);
    return true;
}

static bool infer_gather_quantized(Infer *in)
{
    int64_t axis = int_attr(in, "gather_axis"), bits = int_attr(in, "bits");
    if (!require_axis(in, &axis, input(in, 0)->rank))
        return false;
    Shape shape;
    gathered_shape(in, axis, &shape);
    if (input(in, 0)->elem == ELEM_UINT8 && bits > 0 && shape.rank &&
        shape.rank <= MOST_RANK) // Several codes share a byte.
        shape.dims[shape.rank - 1] = dim_mul(in->pool, shape.dims[shape.rank - 1], DIM(8 / bits));
    return set_shape(in, 0, &shape);
}

static bool check_elementwise_indices(Infer *in)
{
    const Fact *x = input(in, 0), *indices = input(in, 1);
    int64_t axis = int_attr(in, "axis");
    if (!x->has_rank)
        return true;
    if (!require_axis(in, &axis, x->rank) || !require_rank(in, 1, x->rank, x->rank))
        return false;
    for (uint32_t other = 0; other < indices->rank; other++)
        if (other != axis && !may_not_exceed(in, indices->dims[other], x->dims[other]))
            return fail_shape(in, "%s is larger than %s on axis %u, which is not the indexed one.",
                              described(in, 1), described(in, 0), other);
    return check_indices(in, 1, axis);
}

static bool infer_gather_elements(Infer *in)
{
    if (!check_elementwise_indices(in))
        return false;
    set_shape_like(in, 0, input(in, 1));
    if (input(in, 0)->rank == 1)
        gather_cells(in, 0);
    return true;
}

static bool require_updates(Infer *in, const Shape *shape)
{
    if (shape->rank <= MOST_RANK && !require_rank(in, 2, shape->rank, shape->rank))
        return false;
    for (uint32_t axis = 0; axis < LESSER(shape->rank, MOST_RANK); axis++)
        if (!require_size(in, 2, axis, shape->dims[axis],
                          "one update for each place that the indices name"))
            return false;
    return true;
}

// Exporters write `sizes[i] = n` as a scatter into a shape.
static bool scatter_cells(Infer *in)
{
    const Fact *x = input(in, 0), *indices = input(in, 1), *updates = input(in, 2);
    set_shape_like(in, 0, x);
    bool replaces = !find_attr(in, "reduction") || string_attr_is(in, "reduction", "none");
    if (!replaces || x->rank != 1 || !x->cells || !updates->cells ||
        indices->count != updates->count || !fact_has_fixed_contents(in->pool, indices))
        return true;
    Cell *cells = new_cells(in, output(in, 0));
    int64_t place;
    for (uint32_t i = 0; cells && i < x->count; i++)
        cells[i] = x->cells[i];
    for (uint32_t i = 0; cells && i < indices->count; i++)
        if (dim_to_int(in->pool, cell_int(indices->cells[i]), &place) &&
            place >= -(int64_t)x->count && place < x->count)
            cells[(place + x->count) % x->count] = updates->cells[i];
    return true;
}

static bool infer_scatter_elements(Infer *in)
{
    Shape shape;
    shape_copy(&shape, input(in, 1));
    return check_elementwise_indices(in) &&
           (!input(in, 1)->has_rank || require_updates(in, &shape)) && scatter_cells(in);
}

// The shape of what index tuples pick out; a rank past the limit if their length is unknown.
static bool indexed_shape(Infer *in, Shape *shape)
{
    const Fact *x = input(in, 0), *indices = input(in, 1);
    int64_t batch = int_attr(in, "batch_dims"), length;
    shape->rank = MOST_RANK + 1;
    if (!require_rank(in, 1, 1, MOST_RANK))
        return false;
    if (!x->has_rank || !dim_to_int(in->pool, dim_at(indices, -1), &length))
        return true;
    if (batch < 0 || batch >= indices->rank || length < 0 || length > x->rank - batch)
        return fail_shape(
            in,
            "%s holds tuples of %lld indices, but %s has only %u axes, %lld of them batch axes.",
            described(in, 1), (long long)length, described(in, 0), x->rank, (long long)batch);
    shape->rank = 0;
    shape_push_axes(shape, indices, 0, indices->rank - 1);
    shape_push_axes(shape, x, batch + length, x->rank);
    return true;
}

static bool infer_gather_nd(Infer *in)
{
    Shape shape;
    return indexed_shape(in, &shape) && set_shape(in, 0, &shape);
}

static bool infer_scatter_nd(Infer *in)
{
    Shape shape;
    return indexed_shape(in, &shape) && (shape.rank > MOST_RANK || require_updates(in, &shape)) &&
           scatter_cells(in);
}

// How many elements are not zero, if the contents tell.
static Dim count_nonzero(Infer *in, const Fact *fact)
{
    Dim count = fact->cells ? DIM(0) : DIM_UNKNOWN;
    for (uint32_t i = 0; fact->cells && i < fact->count; i++)
        count = dim_add(in->pool, count,
                        cell_int(cell_cast(in->pool, fact->cells[i], fact->elem, ELEM_BOOL)));
    return count;
}

static bool infer_nonzero(Infer *in)
{
    const Fact *x = input(in, 0);
    Dim count = count_nonzero(in, x);
    // Old exporters write arange(n) as NonZero of n ones.
    NodeId maker = value_producer(in->model, in->inputs.items[0]);
    Tensor fill;
    if (!dim_known(count) && maker != NO_ID && node_is(in->model, maker, "ConstantOfShape") &&
        attr_tensor(node_attr(in->model, maker, "value"), in->arena, &fill)) {
        Fact each = fact_of_tensor(in, &fill);
        count = dim_mul(in->pool, count_nonzero(in, &each), fact_element_count(in->pool, x));
    }
    // For a scalar, the specification says no rows and ONNX Runtime gives one.
    SET_DIMS(in, 0, x->rank ? DIM(x->rank) : DIM_UNKNOWN, count);
    Cell *cells =
        x->rank == 1 && fact_has_fixed_contents(in->pool, x) ? new_cells(in, output(in, 0)) : NULL;
    for (uint32_t i = 0; cells && i < x->count; i++)
        if (dim_is(cell_int(cell_cast(in->pool, x->cells[i], x->elem, ELEM_BOOL)), 1))
            *cells++ = int_cell(DIM(i));
    return true;
}

static bool infer_compress(Infer *in)
{
    const Fact *x = input(in, 0);
    int64_t axis = int_attr(in, "axis");
    bool is_flat = !find_attr(in, "axis");
    Dim size = is_flat ? fact_element_count(in->pool, x) : dim_at(x, axis);
    Dim kept = dim_at_most(in->pool, dim_at(input(in, 1), 0), size) == YES
                   ? count_nonzero(in, input(in, 1))
                   : DIM_UNKNOWN;
    if (is_flat)
        return SET_DIMS(in, 0, kept);
    return !x->has_rank ||
           (require_axis(in, &axis, x->rank) && set_shape_with(in, 0, x, axis, kept));
}

static bool infer_unique(Infer *in)
{
    const Fact *x = input(in, 0);
    int64_t axis = int_attr(in, "axis");
    bool is_flat = !find_attr(in, "axis"), is_standard = !in->schema->domain[0];
    if (!is_flat && x->has_rank && !require_axis(in, &axis, x->rank))
        return false;
    Dim distinct = new_data_dim(in, in->outputs.items[0], (uint32_t)axis),
        all = is_flat ? fact_element_count(in->pool, x) : dim_at(x, axis);
    for (uint32_t i = is_flat ? 0 : 1; i < in->outputs.count; i++)
        SET_DIMS(in, i, i == (is_standard ? 2 : 1) ? all : distinct);
    return is_flat || set_shape_with(in, 0, x, axis, distinct);
}

static bool infer_embedding(Infer *in)
{
    Shape shape;
    gathered_shape(in, 0, &shape);
    return require_rank(in, 0, 2, 2) && set_shape(in, 0, &shape);
}

const Rule gather_rules[] = {
    {"Gather", infer_gather, RANKED(0) | RANKED(1)},
    {"ms:GatherBlockQuantized", infer_gather_quantized, RANKED(0) | RANKED(1)},
    {"ms:TorchEmbedding", infer_embedding, RANKED(0) | RANKED(1)},
    {"GatherElements", infer_gather_elements},
    {"GatherND ms:GatherND", infer_gather_nd},
    {"Scatter ScatterElements", infer_scatter_elements},
    {"ScatterND", infer_scatter_nd},
    {"TensorScatter", infer_same_shape},
    {"NonZero", infer_nonzero},
    {"Compress", infer_compress},
    {"Unique ms:Unique", infer_unique},
    {0},
};
