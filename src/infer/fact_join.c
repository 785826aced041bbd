// What two facts have in common: where branches meet, loops repeat and sequences gather items.
#include "rule.h"

Fact container_fact(Infer *in, TypeKind kind, const Fact *item, Dim length)
{
    return (Fact){(uint8_t)kind, .items = arena_copy(in->arena, item, 1, sizeof *item),
                  .length = length};
}

static bool cells_equal(Cell a, Cell b)
{
    return a.numerator.code == b.numerator.code && a.divisor.code == b.divisor.code &&
           (a.real == b.real || (a.real != a.real && b.real != b.real));
}

bool fact_equal(const Fact *a, const Fact *b)
{
    if (a->kind != b->kind || a->elem != b->elem || a->has_rank != b->has_rank ||
        a->rank != b->rank || a->count != b->count || !a->cells != !b->cells)
        return false;
    for (uint32_t axis = 0; axis < a->rank; axis++)
        if (a->dims[axis].code != b->dims[axis].code)
            return false;
    if (a->kind == TYPE_UNKNOWN || a->kind == TYPE_TENSOR) {
        for (uint32_t i = 0; i < a->count; i++)
            if (!cells_equal(a->cells[i], b->cells[i]))
                return false;
        return true;
    }
    for (uint32_t i = 0; i <= a->count; i++)
        if (!fact_equal(&a->items[i], &b->items[i]))
            return false;
    return a->length.code == b->length.code;
}

static Dim join_dims(Infer *in, Dim a, Dim b, Dim condition)
{
    return dim_same(a, b)         ? a
           : dim_known(condition) ? dim_select(in->pool, condition, a, b)
                                  : DIM_UNKNOWN;
}

static Fact join_tensors(Infer *in, const Fact *a, const Fact *b, Dim condition)
{
    Elem elem = a->elem ? a->elem : b->elem; // They must agree, or the node is refused.
    if (!a->has_rank || !b->has_rank || a->rank != b->rank)
        return (Fact){TYPE_TENSOR, (uint8_t)elem};
    Dim dims[MOST_RANK];
    for (uint32_t axis = 0; axis < a->rank; axis++)
        dims[axis] = join_dims(in, a->dims[axis], b->dims[axis], condition);
    Fact joined = tensor_fact(in, elem, a->rank, dims);
    Cell *cells = a->cells && b->cells ? new_cells(in, &joined) : NULL;
    for (uint32_t i = 0; cells && i < joined.count; i++) {
        if (cells_equal(a->cells[i], b->cells[i]))
            cells[i] = a->cells[i];
        else if (elem_is_integer(elem))
            cells[i] =
                int_cell(join_dims(in, cell_int(a->cells[i]), cell_int(b->cells[i]), condition));
    }
    return joined;
}

static Fact join_kinds(Infer *in, const Fact *a, const Fact *b, Dim condition)
{
    if (fact_equal(a, b) && a->kind != TYPE_TENSOR)
        return *a;
    if (a->kind != b->kind || a->kind == TYPE_UNKNOWN)
        return unknown_fact;
    if (a->kind == TYPE_TENSOR)
        return join_tensors(in, a, b, condition);
    // An empty container has no items to say anything about.
    Fact item = dim_is(a->length, 0)   ? *b->items
                : dim_is(b->length, 0) ? *a->items
                                       : fact_join(in, a->items, b->items, condition);
    Fact joined =
        container_fact(in, a->kind, &item, join_dims(in, a->length, b->length, condition));
    joined.elem = a->elem;
    return joined;
}

Fact fact_join(Infer *in, const Fact *a, const Fact *b, Dim condition)
{
    Fact joined = join_kinds(in, a, b, condition);
    joined.trust = GREATER(a->trust, b->trust);
    return joined;
}
