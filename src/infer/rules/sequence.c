// Sequences and optionals. A short sequence lists its items; any other has only what they share.
#include "../rule.h"

static bool is_listed(const Fact *sequence)
{
    return sequence->kind == TYPE_SEQUENCE && dim_is(sequence->length, sequence->count);
}

static const Fact *any_item(const Fact *container)
{
    return container->kind == TYPE_SEQUENCE || container->kind == TYPE_OPTIONAL ? container->items
                                                                                : &unknown_fact;
}

static Dim length_of(const Fact *sequence)
{
    return sequence->kind == TYPE_SEQUENCE ? sequence->length : DIM_UNKNOWN;
}

// Takes `count` items that start at items[1], and fills in items[0].
static bool set_listed(Infer *in, Fact *items, uint32_t count)
{
    for (uint32_t i = 1; i <= count; i++)
        items[0] = i == 1 ? items[1] : fact_join(in, &items[0], &items[i], DIM_UNKNOWN);
    *output(in, 0) =
        (Fact){TYPE_SEQUENCE, .count = count <= MOST_LISTED_ITEMS ? (uint16_t)count : 0,
               .items = items, .length = dim_of(in->pool, count)};
    return true;
}

static bool set_unlisted(Infer *in, const Fact *item, Dim length)
{
    *output(in, 0) = container_fact(in, TYPE_SEQUENCE, item, length);
    return true;
}

static bool infer_empty(Infer *in)
{
    return set_unlisted(in,
                        &(Fact){TYPE_TENSOR, find_attr(in, "dtype")
                                                 ? (uint8_t)elem_from_number(int_attr(in, "dtype"))
                                                 : ELEM_FLOAT32},
                        DIM(0));
}

static bool infer_construct(Infer *in)
{
    Fact *items = ARENA_NEW(in->arena, Fact, in->inputs.count + 1);
    for (uint32_t i = 0; i < in->inputs.count; i++)
        items[1 + i] = *input(in, i);
    return set_listed(in, items, in->inputs.count);
}

// Where input `index` points in a sequence, `past_end` included; -1 unless its items are listed.
static bool find_place(Infer *in, uint32_t index, bool past_end, int64_t *place)
{
    const Fact *sequence = input(in, 0);
    Dim length = length_of(sequence), wanted = has_input(in, index) ? scalar_input(in, index)
                                               : past_end           ? length
                                                                    : DIM(-1);
    if (!may_not_exceed(in, dim_add(in->pool, wanted, DIM(!past_end)), length) ||
        !may_not_exceed(in, dim_sub(in->pool, DIM(0), wanted), length))
        return fail_shape(in, "Position %s is outside %s, which has %s items.", shown(in, wanted),
                          described(in, 0), shown(in, length));
    if (!is_listed(sequence) || !dim_to_int(in->pool, wanted, place))
        *place = -1;
    else if (*place < 0)
        *place += sequence->count;
    return true;
}

static bool infer_insert(Infer *in)
{
    const Fact *sequence = input(in, 0), *item = input(in, 1);
    int64_t place = -1;
    if (any_item(sequence)->elem && item->elem && any_item(sequence)->elem != item->elem)
        return fail(in, "type-mismatch",
                    "%s cannot go into %s. Cast it, or set the 'dtype' of SequenceEmpty.",
                    described(in, 1), described(in, 0));
    if (!find_place(in, 2, true, &place))
        return false;
    if (place < 0) {
        Fact shared = dim_is(length_of(sequence), 0)
                          ? *item
                          : fact_join(in, any_item(sequence), item, DIM_UNKNOWN);
        return set_unlisted(in, &shared, dim_add(in->pool, length_of(sequence), DIM(1)));
    }
    Fact *items = ARENA_NEW(in->arena, Fact, sequence->count + 2u);
    for (uint32_t i = 0; i <= sequence->count; i++)
        items[1 + i] = i == place ? *item : sequence->items[i < place ? 1 + i : i];
    return set_listed(in, items, sequence->count + 1u);
}

static bool infer_erase(Infer *in)
{
    const Fact *sequence = input(in, 0);
    int64_t place = -1;
    if (!find_place(in, 1, false, &place))
        return false;
    if (place < 0)
        return set_unlisted(in, any_item(sequence), dim_sub(in->pool, length_of(sequence), DIM(1)));
    Fact *items = arena_copy(in->arena, sequence->items, sequence->count, sizeof(Fact));
    for (int64_t i = 1 + place; i < sequence->count; i++)
        items[i] = sequence->items[i + 1];
    return set_listed(in, items, sequence->count - 1u);
}

static bool infer_at(Infer *in)
{
    int64_t place = -1;
    if (!find_place(in, 1, false, &place))
        return false;
    *output(in, 0) = place < 0 ? *any_item(input(in, 0)) : input(in, 0)->items[1 + place];
    return true;
}

static bool set_number(Infer *in, Dim number)
{
    set_dims(in, 0, 0, NULL);
    Cell *cells = new_cells(in, output(in, 0));
    if (cells)
        cells[0] = int_cell(number);
    return true;
}

static bool infer_length(Infer *in)
{
    return set_number(in, length_of(input(in, 0)));
}

static Fact part_of(Infer *in, int64_t axis, Dim size, bool keeps_axis)
{
    const Fact *x = input(in, 0);
    Shape shape = {0};
    shape_push_axes(&shape, x, 0, axis);
    if (keeps_axis)
        shape_push(&shape, size);
    shape_push_axes(&shape, x, axis + 1, x->rank);
    return tensor_fact(in, x->elem, shape.rank, shape.dims);
}

static bool infer_split_to_sequence(Infer *in)
{
    const Fact *x = input(in, 0), *split = input(in, 1);
    int64_t axis = int_attr(in, "axis"), count;
    if (!x->has_rank)
        return set_unlisted(in, &(Fact){TYPE_TENSOR, x->elem}, DIM_UNKNOWN);
    if (!require_axis(in, &axis, x->rank))
        return false;
    DimPool *pool = in->pool;
    bool is_list = has_input(in, 1) && (!split->has_rank || split->rank),
         keeps_axis = has_input(in, 1) || int_attr(in, "keepdims");
    Dim size = x->dims[axis], chunk = is_list            ? DIM_UNKNOWN
                                      : has_input(in, 1) ? scalar_input(in, 1)
                                                         : DIM(1);
    Dim length = is_list ? dim_at(split, 0) : dim_div_up(pool, size, chunk);
    if (!dim_to_int(pool, length, &count) || count < 1 || count > MOST_LISTED_ITEMS) {
        Fact item = part_of(in, axis, dim_is(dim_mod(pool, size, chunk), 0) ? chunk : DIM_UNKNOWN,
                            keeps_axis);
        return set_unlisted(in, &item, length);
    }
    Operand sizes = list_operand(in, 1, NULL);
    Dim total = is_list ? DIM(0) : size;
    for (uint32_t i = 0; is_list && i < count; i++)
        total = dim_add(pool, total, operand_at(sizes, i));
    if (!require_size(in, 0, axis, total, "the sum of the sizes in 'split'"))
        return false;
    Fact *items = ARENA_NEW(in->arena, Fact, (size_t)count + 1);
    int64_t strides[MOST_RANK];
    for (uint32_t i = 0; i < count; i++) {
        Dim rest = dim_sub(pool, size, dim_mul(pool, DIM(i), chunk));
        items[1 + i] = part_of(in, axis,
                               is_list         ? operand_at(sizes, i)
                               : i + 1 < count ? chunk
                                               : rest,
                               keeps_axis);
        if (x->cells && x->rank == 1 && dim_is(chunk, 1)) {
            cell_strides(x, strides);
            copy_strided(in, &items[1 + i], x, i, strides);
        }
    }
    return set_listed(in, items, (uint32_t)count);
}

static bool infer_concat_from_sequence(Infer *in)
{
    const Fact *sequence = input(in, 0), *item = any_item(sequence);
    int64_t axis = int_attr(in, "axis");
    bool stacks = int_attr(in, "new_axis");
    output(in, 0)->elem = item->elem;
    if (!item->has_rank || !require_axis(in, &axis, item->rank + (uint32_t)stacks))
        return !item->has_rank;
    Dim total =
        stacks ? length_of(sequence) : dim_mul(in->pool, length_of(sequence), item->dims[axis]);
    for (uint32_t i = 1; i <= sequence->count && !stacks; i++)
        total = dim_add(in->pool, i == 1 ? DIM(0) : total, dim_at(&sequence->items[i], axis));
    Shape shape = {0};
    shape_push_axes(&shape, item, 0, axis);
    shape_push(&shape, total);
    shape_push_axes(&shape, item, axis + !stacks, item->rank);
    return set_shape(in, 0, &shape);
}

static bool infer_sequence_map(Infer *in)
{
    GraphId body = find_attr(in, "body")->graph;
    IdList parameters = graph_inputs(in->model, body), results = graph_outputs(in->model, body);
    for (uint32_t i = 0; i < parameters.count; i++)
        give_body_input(in, parameters.items[i],
                        input(in, i)->kind == TYPE_SEQUENCE ? *input(in, i)->items : *input(in, i));
    infer_body(in, body, REACH_MAYBE, false);
    for (uint32_t i = 0; i < results.count; i++)
        *output(in, i) = container_fact(in, TYPE_SEQUENCE, &in->facts[results.items[i]],
                                        length_of(input(in, 0)));
    return true;
}

static bool infer_optional(Infer *in)
{
    Fact item = has_input(in, 0) ? *input(in, 0)
                                 : fact_declared(in, attr_type(find_attr(in, "type"), in->arena));
    *output(in, 0) = container_fact(in, TYPE_OPTIONAL, &item, DIM(has_input(in, 0)));
    return true;
}

static bool infer_has_element(Infer *in)
{
    const Fact *x = input(in, 0);
    return set_number(in, !has_input(in, 0)          ? DIM(0)
                          : x->kind == TYPE_OPTIONAL ? x->length
                          : x->kind                  ? DIM(1)
                                                     : DIM_UNKNOWN);
}

static bool infer_get_element(Infer *in)
{
    *output(in, 0) = input(in, 0)->kind == TYPE_OPTIONAL ? *input(in, 0)->items : *input(in, 0);
    return true;
}

const Rule sequence_rules[] = {
    {"SequenceEmpty", infer_empty},
    {"SequenceConstruct", infer_construct},
    {"SequenceInsert", infer_insert},
    {"SequenceErase", infer_erase},
    {"SequenceAt", infer_at},
    {"SequenceLength", infer_length},
    {"SplitToSequence", infer_split_to_sequence},
    {"ConcatFromSequence", infer_concat_from_sequence},
    {"SequenceMap", infer_sequence_map},
    {"Optional", infer_optional},
    {"OptionalHasElement", infer_has_element},
    {"OptionalGetElement", infer_get_element},
    {0},
};
