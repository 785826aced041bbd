// Ops that make a tensor from attributes or from sizes.
#include "../rule.h"

static bool infer_tensor_constant(Infer *in, const Tensor *tensor)
{
    Error why;
    Fact fact = fact_of_tensor(in, tensor);
    if (!fact.cells && tensor_check(in->model, tensor, &why) == DATA_BROKEN)
        return fail(in, "bad-tensor", "The tensor in this Constant is broken: %s.", why.message);
    *output(in, 0) = fact;
    return true;
}

static bool infer_constant(Infer *in)
{
    Span attrs = model_node(in->model, in->node)->attrs;
    if (attrs.count != 1)
        return fail_attr(in, "Constant needs exactly one value attribute, and this one has %u.",
                         attrs.count);
    const Attr *attr = &in->model->attrs.items[attrs.first];
    Tensor tensor;
    if (attr_tensor(attr, in->arena, &tensor))
        return infer_tensor_constant(in, &tensor);
    bool is_list = attr->kind >= ATTR_FLOATS;
    Operand list = list_operand(in, 0, arena_string(in->arena, attr_name(in->model, attr)));
    Elem elem = attr->kind == ATTR_INT || attr->kind == ATTR_INTS       ? ELEM_INT64
                : attr->kind == ATTR_FLOAT || attr->kind == ATTR_FLOATS ? ELEM_FLOAT32
                                                                        : ELEM_STRING;
    Fact *y = output(in, 0);
    *y = tensor_fact(in, elem, is_list,
                     (Dim[]){dim_of(in->pool, list.count + attr_strings(attr, in->arena).count)});
    Cell *cells = new_cells(in, y);
    for (uint32_t i = 0; cells && i < y->count; i++)
        cells[i] = is_list              ? list.cells[i]
                   : elem == ELEM_INT64 ? int_cell(dim_of(in->pool, attr->integer))
                                        : real_cell(attr->real, elem);
    return true;
}

static bool set_shape_from(Infer *in, uint32_t index, const char *attr)
{
    Operand sizes = list_operand(in, index, attr);
    if (!sizes.cells || sizes.count > MOST_RANK)
        return true;
    Shape shape = {sizes.count};
    for (uint32_t axis = 0; axis < sizes.count; axis++)
        if (!require_nonnegative(in, index, shape.dims[axis] = operand_at(sizes, axis)))
            return false;
    return set_shape(in, 0, &shape);
}

static bool infer_constant_of_shape(Infer *in)
{
    Tensor tensor;
    Fact fill = {.elem = ELEM_FLOAT32, .count = 1, .cells = (Cell[]){real_cell(0, ELEM_FLOAT32)}};
    if (attr_tensor(find_attr(in, "value"), in->arena, &tensor)) {
        if (tensor.count != 1)
            return fail_attr(in,
                             "The 'value' of ConstantOfShape must have one element, and has %lld.",
                             (long long)tensor.count);
        fill = fact_of_tensor(in, &tensor);
    }
    Fact *y = output(in, 0);
    y->elem = fill.elem;
    if (!set_shape_from(in, 0, NULL)) // The runtime takes the sizes at any rank.
        return false;
    Cell *cells = fill.cells ? new_cells(in, y) : NULL;
    for (uint32_t i = 0; cells && i < y->count; i++)
        cells[i] = fill.cells[0];
    return true;
}

static bool infer_shape(Infer *in)
{
    const Fact *x = input(in, 0);
    if (!x->has_rank)
        return set_dims(in, 0, 1, NULL);
    int64_t ends[] = {int_attr(in, "start"), find_attr(in, "end") ? int_attr(in, "end") : x->rank};
    for (int i = 0; i < 2; i++)
        ends[i] = ends[i] < 0 ? GREATER(ends[i] + x->rank, 0) : LESSER(ends[i], x->rank);
    SET_DIMS(in, 0, DIM(GREATER(ends[1] - ends[0], 0)));
    Cell *cells = new_cells(in, output(in, 0));
    for (int64_t axis = ends[0]; cells && axis < ends[1]; axis++)
        cells[axis - ends[0]] = int_cell(x->dims[axis]);
    return true;
}

static bool infer_size(Infer *in)
{
    set_dims(in, 0, 0, NULL);
    Cell *cells = new_cells(in, output(in, 0));
    if (cells)
        cells[0] = int_cell(fact_element_count(in->pool, input(in, 0)));
    return true;
}

static Cell only_cell(Infer *in, uint32_t index)
{
    return input(in, index)->count == 1 ? input(in, index)->cells[0] : (Cell){0};
}

static bool infer_range(Infer *in)
{
    if (!require_one_element(in, 0) || !require_one_element(in, 1) || !require_one_element(in, 2))
        return false;
    DimPool *pool = in->pool;
    Fact *y = output(in, 0);
    Elem elem = y->elem;
    Cell start = only_cell(in, 0), step = has_input(in, 2)
                                              ? only_cell(in, 2)
                                              : cell_cast(pool, int_cell(DIM(1)), ELEM_INT64, elem);
    Cell distance = cell_binary(
        pool, OP_SUB, elem_info(elem)->bits < 32 && !elem_is_integer(elem) ? ELEM_FLOAT32 : elem,
        only_cell(in, 1), start);
    if (dim_is(cell_int(step), 0) || (cell_is_real(step) && step.real == 0))
        return fail_shape(in, "Range has a step of 0, so it would never end.");
    // The runtime divides in float64, whatever the type.
    Cell steps = elem_is_integer(elem)
                     ? int_cell(dim_div_up(pool, cell_int(distance), cell_int(step)))
                     : cell_unary(pool, OP_CEIL, ELEM_FLOAT64,
                                  cell_binary(pool, OP_DIV, ELEM_FLOAT64, distance, step));
    Dim length = dim_max(pool, cell_int(cell_cast(pool, steps, ELEM_FLOAT64, ELEM_INT64)), DIM(0));
    SET_DIMS(in, 0, length);
    Cell *cells = new_cells(in, y);
    for (uint32_t i = 0; cells && i < y->count; i++)
        cells[i] = i ? cell_binary(pool, OP_ADD, elem, cells[i - 1], step) : start;
    if (!cells && elem_is_integer(elem) && dim_at_most(pool, DIM(1), cell_int(step)) == YES) {
        y->least = cell_int(start);
        y->greatest =
            dim_add(pool, y->least, dim_mul(pool, dim_sub(pool, length, DIM(1)), cell_int(step)));
    }
    return true;
}

static bool infer_from_attributes(Infer *in)
{
    return set_elem_from_attr(in, 0, op_is(in, "DequantizePacked") ? "output_dtype" : "dtype",
                              ELEM_FLOAT32) &&
           set_shape_from(in, NO_ID, "shape");
}

static bool infer_like(Infer *in)
{
    return set_elem_from_attr(in, 0, "dtype", input(in, 0)->elem) &&
           (!op_is(in, "EyeLike") || require_rank(in, 0, 2, 2)) && infer_same_shape(in);
}

static bool infer_multinomial(Infer *in)
{
    return set_elem_from_attr(in, 0, "dtype", ELEM_INT32) && require_rank(in, 0, 2, 2) &&
           SET_DIMS(in, 0, dim_at(input(in, 0), 0), dim_of(in->pool, int_attr(in, "sample_size")));
}

static bool infer_one_hot(Infer *in)
{
    const Fact *indices = input(in, 0);
    int64_t axis = int_attr(in, "axis");
    if (!require_axis(in, &axis, indices->rank + 1u) || !require_one_element(in, 1) ||
        !require_nonnegative(in, 1, scalar_input(in, 1)) || !require_rank(in, 2, 1, 1) ||
        !require_size(in, 2, 0, DIM(2), "the values for off and on"))
        return false;
    Shape shape = {0};
    shape_push_axes(&shape, indices, 0, axis);
    shape_push(&shape, scalar_input(in, 1));
    shape_push_axes(&shape, indices, axis, indices->rank);
    return set_shape(in, 0, &shape);
}

// The outputs are the new values of the tensors that follow the rate, the step and the gradients.
static bool infer_optimizer(Infer *in)
{
    uint32_t tensors = in->outputs.count / (op_is(in, "Adam") ? 3 : 2);
    for (uint32_t i = 0; i < in->outputs.count; i++) {
        const Fact *old = input(in, 2 + i + (i < tensors ? 0 : tensors));
        output(in, i)->elem = old->elem;
        set_shape_like(in, i, old);
    }
    return true;
}

const Rule constant_rules[] = {
    {"Constant", infer_constant},
    {"ConstantOfShape", infer_constant_of_shape},
    {"Shape", infer_shape},
    {"Size", infer_size},
    {"Range ms:Range", infer_range},
    {"RandomNormal RandomUniform DequantizePacked", infer_from_attributes},
    {"RandomNormalLike RandomUniformLike Bernoulli EyeLike", infer_like},
    {"Multinomial", infer_multinomial},
    {"OneHot", infer_one_hot, RANKED(0)},
    {"preview:Adagrad preview:Adam preview:Momentum", infer_optimizer},
    {0},
};
