// How a rule reads its node's attributes and operands, and sets its outputs.
#include "rule.h"

const Attr *find_attr(const Infer *in, const char *name)
{
    return node_attr(in->model, in->node, name);
}

int64_t int_attr(const Infer *in, const char *name)
{
    const Attr *attr = find_attr(in, name);
    if (attr)
        return attr->kind == ATTR_INT ? attr->integer : 0;
    const AttrSchema *known = schema_attr(in->schema, str_of(name));
    return known ? known->default_int : 0;
}

Dim dim_attr(const Infer *in, const char *name)
{
    return find_attr(in, name) ? dim_of(in->pool, int_attr(in, name)) : DIM_UNKNOWN;
}

Ints ints_attr(const Infer *in, const char *name)
{
    return attr_ints(find_attr(in, name), in->arena);
}

bool string_attr_is(const Infer *in, const char *name, const char *text)
{
    return str_is(attr_string(find_attr(in, name)), text);
}

Operand list_operand(Infer *in, uint32_t index, const char *attr)
{
    if (has_input(in, index)) {
        const Fact *fact = input(in, index);
        int64_t count;
        if (fact_cells(fact))
            return (Operand){fact->cells, fact->count, true};
        if (dim_to_int(in->pool, fact_element_count(in->pool, fact), &count) && count >= 0 &&
            count <= MOST_CELLS)
            return (Operand){ARENA_NEW(in->arena, Cell, (size_t)count), (uint32_t)count, true};
        return (Operand){.is_given = true};
    }
    const Attr *given = attr ? find_attr(in, attr) : NULL;
    if (!given)
        return (Operand){0};
    Ints ints = attr_ints(given, in->arena);
    Floats floats = attr_floats(given, in->arena);
    Cell *cells = ARENA_NEW(in->arena, Cell, ints.count + floats.count);
    for (uint32_t i = 0; i < ints.count + floats.count; i++)
        cells[i] = i < ints.count ? int_cell(dim_of(in->pool, ints.items[i]))
                                  : real_cell(floats.items[i], ELEM_FLOAT32);
    return (Operand){cells, ints.count + floats.count, true};
}

Dim operand_at(Operand list, uint32_t index)
{
    return index < list.count ? cell_int(list.cells[index]) : DIM_UNKNOWN;
}

Dim scalar_input(const Infer *in, uint32_t index)
{
    const Fact *fact = input(in, index);
    if (!fact_cells(fact) || fact->count != 1)
        return DIM_UNKNOWN;
    return cell_int(elem_is_integer(fact->elem)
                        ? fact->cells[0]
                        : cell_cast(in->pool, fact->cells[0], fact->elem, ELEM_INT64));
}

void shape_push_axes(Shape *shape, const Fact *fact, int64_t from, int64_t to)
{
    for (int64_t axis = GREATER(from, 0); axis < LESSER(to, fact->rank); axis++)
        shape_push(shape, fact->dims[axis]);
}

void shape_copy(Shape *shape, const Fact *fact)
{
    shape->rank = 0;
    shape_push_axes(shape, fact, 0, fact->rank);
}

Dim product_of_axes(Infer *in, const Fact *fact, int64_t from, int64_t to)
{
    Dim product = DIM(1);
    for (int64_t axis = from; axis < to; axis++)
        product = dim_mul(in->pool, product, dim_at(fact, axis));
    return product;
}

Fact tensor_fact(Infer *in, Elem elem, uint32_t rank, const Dim *dims)
{
    if (rank > MOST_RANK)
        return (Fact){TYPE_TENSOR, (uint8_t)elem};
    return (Fact){TYPE_TENSOR, (uint8_t)elem, .has_rank = true, .rank = (uint16_t)rank,
                  .dims = dims ? arena_copy(in->arena, dims, rank, sizeof *dims)
                               : ARENA_NEW(in->arena, Dim, rank)};
}

bool set_dims(Infer *in, uint32_t index, uint32_t rank, const Dim *dims)
{
    Fact *fact = output(in, index);
    *fact = tensor_fact(in, fact->elem, rank, dims);
    return true;
}

bool set_shape(Infer *in, uint32_t index, const Shape *shape)
{
    return set_dims(in, index, shape->rank, shape->dims);
}

bool set_shape_like(Infer *in, uint32_t index, const Fact *like)
{
    Fact *fact = output(in, index);
    *fact = (Fact){TYPE_TENSOR, fact->elem, .has_rank = like->has_rank, .rank = like->rank,
                   .dims = like->dims};
    return true;
}

bool set_shape_with(Infer *in, uint32_t index, const Fact *like, int64_t axis, Dim size)
{
    axis += axis < 0 ? like->rank : 0;
    if (axis < 0 || axis >= like->rank)
        return true;
    Shape shape;
    shape_copy(&shape, like);
    shape.dims[axis] = size;
    return set_shape(in, index, &shape);
}

bool set_elem_from_attr(Infer *in, uint32_t index, const char *attr, Elem otherwise)
{
    int64_t number = find_attr(in, attr) ? int_attr(in, attr) : 0;
    Elem elem = number ? elem_from_number(number) : otherwise;
    *output(in, index) = (Fact){TYPE_TENSOR, (uint8_t)elem};
    const Parameter *parameter = schema_parameter(in->schema->outputs, index);
    if (!elem || !parameter || in->schema->flags & RUNTIME_ONLY ||
        schema_type_sets[parameter->types].tensors >> elem & 1)
        return true;
    output(in, index)->elem = ELEM_UNKNOWN;
    return fail(in, "type-mismatch",
                "%s cannot give %s at this opset. Choose another '%s', or a later opset.",
                in->schema->name, elem_info(elem)->name, attr);
}

bool infer_same_shape(Infer *in)
{
    for (uint32_t i = 0; i < in->outputs.count; i++)
        set_shape_like(in, i, input(in, 0));
    return true;
}
