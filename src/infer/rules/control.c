// If, Loop and Scan.
#include "../rule.h"

// Each trial pass repeats all that is inside, so deep nests start from knowing only types.
enum { MOST_TRIALS = 4, DEEPEST_TRIED = 4 };

static const Fact *result_of(Infer *in, GraphId body, uint32_t index)
{
    IdList results = graph_outputs(in->model, body);
    return index < results.count ? &in->facts[results.items[index]] : &unknown_fact;
}

// A body's initializers may be listed among its inputs, after the real ones.
static bool check_body(Infer *in, GraphId body, uint32_t inputs, uint32_t outputs)
{
    uint32_t takes = 0, gives = graph_outputs(in->model, body).count;
    FOR_IDS (value, graph_inputs(in->model, body))
        takes += model_value(in->model, value)->kind == VALUE_INPUT;
    return (takes <= inputs && inputs <= graph_inputs(in->model, body).count && gives == outputs) ||
           fail(in, "operand-count",
                "A subgraph of this %s must take %u inputs and give %u outputs, but takes %u and "
                "gives %u.",
                in->schema->name, inputs, outputs, takes, gives);
}

static bool require_same_type(Infer *in, const Fact *a, const Fact *b, const char *what,
                              uint32_t index)
{
    return !a->elem || !b->elem || a->elem == b->elem ||
           fail(in, "type-mismatch", "%s %u is %s one way and %s the other. Cast one of them.",
                what, index + 1, fact_text(in->pool, a, in->arena),
                fact_text(in->pool, b, in->arena));
}

static bool infer_if(Infer *in)
{
    const GraphId branches[] = {find_attr(in, "else_branch")->graph,
                                find_attr(in, "then_branch")->graph};
    if (!check_body(in, branches[0], 0, in->outputs.count) ||
        !check_body(in, branches[1], 0, in->outputs.count) || !require_one_element(in, 0))
        return false;
    Dim condition = scalar_input(in, 0);
    bool is_decided = dim_is_constant(in->pool, condition), fails[2];
    uint32_t mark = finding_mark(in);
    for (int taken = 1; taken >= 0; taken--)
        fails[taken] = infer_body(in, branches[taken],
                                  !is_decided                ? REACH_MAYBE
                                  : dim_is(condition, taken) ? REACH_ALWAYS
                                                             : REACH_NEVER,
                                  false);
    if (!is_decided && fails[0] && fails[1])
        promote_faults(in, mark);
    for (uint32_t i = 0; i < in->outputs.count; i++) {
        const Fact *no = result_of(in, branches[0], i), *yes = result_of(in, branches[1], i);
        if (!require_same_type(in, yes, no, "The branches disagree: output", i))
            return false;
        if (is_decided ||
            fails[0] != fails[1]) // A run that goes on has taken the branch that works.
            *output(in, i) = *((is_decided ? dim_is(condition, 1) : fails[0]) ? yes : no);
        else
            *output(in, i) = fact_join(
                in, yes, no, dim_is_formula(in->pool, condition) ? condition : DIM_UNKNOWN);
    }
    return true;
}

// Values that a body's outputs hand to its inputs for the next round.
typedef struct {
    GraphId body;
    uint32_t first_input, count;
    Fact *facts; // What holds of each in every round.
    uint32_t first_output;
} Carried;

static void give_carried(Infer *in, const Carried *carried)
{
    for (uint32_t i = 0; i < carried->count; i++)
        give_body_input(in, graph_inputs(in->model, carried->body).items[carried->first_input + i],
                        carried->facts[i]);
}

static Fact type_only(Infer *in, const Fact *fact)
{
    if (fact->kind == TYPE_TENSOR || fact->kind == TYPE_UNKNOWN)
        return (Fact){fact->kind, fact->elem, fact->trust};
    Fact item = type_only(in, fact->items),
         container = container_fact(in, fact->kind, &item, DIM_UNKNOWN);
    container.elem = fact->elem;
    return container;
}

// Forgets what changes from round to round, until nothing more does.
static void settle(Infer *in, Carried *carried)
{
    bool is_settled = !carried->count;
    for (int trial = 0; trial < MOST_TRIALS && !is_settled &&
                        model_graph(in->model, carried->body)->depth <= DEEPEST_TRIED;
         trial++) {
        give_carried(in, carried);
        infer_body(in, carried->body, REACH_ALWAYS, true);
        is_settled = true;
        for (uint32_t i = 0; i < carried->count; i++) {
            const Fact *next = result_of(in, carried->body, carried->first_output + i);
            Fact joined = next->trust == TRUST_POISONED
                              ? carried->facts[i]
                              : fact_join(in, &carried->facts[i], next, DIM_UNKNOWN);
            is_settled &= fact_equal(&joined, &carried->facts[i]);
            carried->facts[i] = joined;
        }
    }
    for (uint32_t i = 0; i < carried->count && !is_settled; i++)
        carried->facts[i] = type_only(in, &carried->facts[i]);
    give_carried(in, carried);
}

// A size after the last round, from what it was at first and what one round makes of it.
static Dim final_size(Infer *in, Dim first, Dim before, Dim after, Dim rounds)
{
    Dim growth = dim_sub(in->pool, after, before);
    if (dim_is_formula(in->pool, growth) &&
        (dim_is(growth, 0) || !dim_is_formula(in->pool, before)))
        return dim_add(in->pool, first, dim_mul(in->pool, rounds, growth));
    return dim_is_formula(in->pool, after) && dim_at_most(in->pool, DIM(1), rounds) == YES
               ? after
               : DIM_UNKNOWN;
}

static Fact final_fact(Infer *in, const Carried *carried, uint32_t index, const Fact *first,
                       Dim rounds)
{
    const Fact
        *before =
            &in->facts[graph_inputs(in->model, carried->body).items[carried->first_input + index]],
        *after = result_of(in, carried->body, carried->first_output + index);
    Fact last = fact_join(in, &carried->facts[index], after, DIM_UNKNOWN);
    if (last.kind == TYPE_SEQUENCE && first->kind == TYPE_SEQUENCE && !last.count)
        last.length = final_size(in, first->length, before->length, after->length, rounds);
    if (!last.has_rank || last.cells)
        return last;
    Dim *dims = ARENA_NEW(in->arena, Dim, last.rank);
    for (uint32_t axis = 0; axis < last.rank; axis++)
        dims[axis] =
            final_size(in, dim_at(first, axis), dim_at(before, axis), dim_at(after, axis), rounds);
    last.dims = dims;
    return last;
}

static Fact with_axis(Infer *in, const Fact *fact, int64_t axis, Dim size)
{
    Shape shape = {0};
    axis += axis < 0 ? fact->rank + 1 : 0;
    shape_push_axes(&shape, fact, 0, axis);
    shape_push(&shape, size);
    shape_push_axes(&shape, fact, axis, fact->rank);
    Fact stacked = fact->has_rank ? tensor_fact(in, fact->elem, shape.rank, shape.dims)
                                  : (Fact){TYPE_TENSOR, fact->elem};
    stacked.trust = fact->trust;
    return stacked;
}

static Fact without_axis(Infer *in, const Fact *fact, int64_t axis)
{
    Shape shape = {0};
    shape_push_axes(&shape, fact, 0, axis);
    shape_push_axes(&shape, fact, axis + 1, fact->rank);
    Fact part = fact->has_rank ? tensor_fact(in, fact->elem, shape.rank, shape.dims)
                               : (Fact){TYPE_TENSOR, fact->elem};
    part.trust = fact->trust;
    return part;
}

// The runtime shapes the round number and the condition as the body declares them: scalar or [1].
static Fact control_scalar(Infer *in, ValueId value, Elem elem, Dim number)
{
    const DeclaredType *declared = model_value(in->model, value)->declared;
    Fact fact = tensor_fact(in, elem, declared && declared->rank == 1, (Dim[]){DIM(1)});
    Cell *cells = new_cells(in, &fact);
    if (cells)
        cells[0] = int_cell(number);
    return fact;
}

static bool infer_loop(Infer *in)
{
    GraphId body = find_attr(in, "body")->graph;
    uint32_t state_count = GREATER(in->inputs.count, 2) - 2;
    if (!check_body(in, body, state_count + 2, GREATER(in->outputs.count, state_count) + 1))
        return false;
    IdList parameters = graph_inputs(in->model, body);
    Dim limit = dim_max(in->pool, scalar_input(in, 0), DIM(0)),
        starts = has_input(in, 1) ? scalar_input(in, 1) : DIM(1);
    Carried carried = {body, 2, state_count, ARENA_NEW(in->arena, Fact, state_count),
                       .first_output = 1};
    for (uint32_t i = 0; i < state_count; i++)
        carried.facts[i] = *input(in, 2 + i);
    Dim round = new_data_dim(in, parameters.items[0], 0);
    dim_assume_at_most(in->pool, dim_add(in->pool, round, DIM(1)),
                       dim_at_most(in->pool, DIM(1), limit) == YES ? limit : DIM_UNKNOWN);
    give_body_input(in, parameters.items[0],
                    control_scalar(in, parameters.items[0], ELEM_INT64, round));
    give_body_input(
        in, parameters.items[1],
        control_scalar(in, parameters.items[1], ELEM_BOOL, DIM(1))); // Or no round would run.
    bool is_skipped = dim_is(limit, 0) || dim_is(starts, 0);
    settle(in, &carried);
    infer_body(in, body, is_skipped ? REACH_NEVER : REACH_ALWAYS, false);
    const Fact *goes_on = result_of(in, body, 0);
    bool runs_out =
        fact_cells(goes_on) && goes_on->count == 1 && dim_is(cell_int(goes_on->cells[0]), 1);
    Dim rounds = is_skipped ? DIM(0) : runs_out ? dim_mul(in->pool, starts, limit) : DIM_UNKNOWN;
    rounds = dim_known(rounds) ? rounds : new_data_dim(in, in->outputs.items[0], 0);
    for (uint32_t i = 0; i < in->outputs.count; i++) {
        const Fact *result = result_of(in, body, 1 + i);
        if (i < state_count && !require_same_type(in, input(in, 2 + i), result,
                                                  "A round changes a type: carried value", i))
            return false;
        if (is_skipped) // What the runtime stacks from no rounds follows its own inference.
            *output(in, i) =
                i < state_count ? *input(in, 2 + i) : (Fact){TYPE_TENSOR, result->elem};
        else
            *output(in, i) = i < state_count ? final_fact(in, &carried, i, input(in, 2 + i), rounds)
                                             : with_axis(in, result, 0, rounds);
    }
    return true;
}

static int64_t axis_entry(Infer *in, const char *attr, uint32_t index)
{
    Ints axes = ints_attr(in, attr);
    return index < axes.count ? axes.items[index] : 0;
}

static bool infer_scan(Infer *in)
{
    GraphId body = find_attr(in, "body")->graph;
    uint32_t batched = in->schema->since < 9,
             given = in->inputs.count - batched; // Opset 8 had lengths and a batch axis.
    int64_t scanned = int_attr(in, "num_scan_inputs");
    if (scanned < 1 || scanned > given)
        return fail_attr(in, "'num_scan_inputs' must be from 1 to %u.", given);
    uint32_t state_count = given - (uint32_t)scanned;
    if (!check_body(in, body, given, GREATER(in->outputs.count, state_count)))
        return false;
    Carried carried = {body, 0, state_count, ARENA_NEW(in->arena, Fact, state_count)};
    Dim rounds = DIM_UNKNOWN, batch = dim_at(input(in, in->inputs.count - 1), 0);
    for (uint32_t i = 0; i < given; i++) {
        Fact fact = batched ? without_axis(in, input(in, 1 + i), 0) : *input(in, i);
        if (i < state_count) {
            carried.facts[i] = fact;
            continue;
        }
        int64_t axis = axis_entry(in, "scan_input_axes", i - state_count);
        if (fact.has_rank && (!require_axis(in, &axis, fact.rank) ||
                              !require_size(in, batched + i, batched + axis, rounds,
                                            "all scanned inputs have one length")))
            return false;
        rounds = simpler_of(in, rounds, dim_at(&fact, axis));
        give_body_input(in, graph_inputs(in->model, body).items[i],
                        without_axis(in, &fact, fact.has_rank ? axis : 0));
    }
    settle(in, &carried);
    infer_body(in, body, REACH_ALWAYS, false);
    for (uint32_t i = 0; i < in->outputs.count; i++) {
        const Fact *result = result_of(in, body, i);
        Fact fact = i < state_count
                        ? fact_join(in, &carried.facts[i], result, DIM_UNKNOWN)
                        : with_axis(in, result, axis_entry(in, "scan_output_axes", i - state_count),
                                    rounds);
        *output(in, i) = batched ? with_axis(in, &fact, 0, batch) : fact;
    }
    return true;
}

const Rule control_rules[] = {
    {"If", infer_if},
    {"Loop", infer_loop},
    {"Scan", infer_scan},
    {0},
};
