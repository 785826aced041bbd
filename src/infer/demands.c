// What rules demand of sizes: proved, refuted, or kept as a constraint.
#include "engine.h"

enum { MOST_CONSTRAINTS = 4096 };

Finding *report(Infer *in, Severity severity, const char *code, const char *message)
{
    return in->is_quiet ? NULL
                        : findings_add(&in->engine->result->findings, severity, code, in->node,
                                       NO_ID, "%s", message);
}

static const char unsure_branch[] = " This matters only when the branch that holds it runs.";

bool fail(Infer *in, const char *code, const char *format, ...)
{
    // The runtime checks types and attributes as it loads, and sizes only on the path that it
    // takes.
    Reach reach = strcmp(code, "shape-mismatch") ? REACH_ALWAYS : in->engine->reach;
    in->engine->failures += !in->is_quiet;
    if (in->is_quiet || reach == REACH_NEVER)
        return false;
    bool is_guess = false;
    for (uint32_t i = 0; i < in->inputs.count; i++)
        is_guess |= input(in, i)->trust == TRUST_DECLARED;
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(in->arena, format, arguments);
    va_end(arguments);
    const char *caveat = is_guess
                             ? " This rests on shapes that the file declares after an unknown op."
                         : reach ? unsure_branch
                                 : "";
    report(in, *caveat ? SEVERITY_WARNING : SEVERITY_ERROR, code,
           arena_printf(in->arena, "%s%s", message, caveat));
    return false;
}

uint32_t finding_mark(const Infer *in)
{
    return in->engine->result->findings.list.count;
}

void promote_faults(Infer *in, uint32_t mark)
{
    Findings *findings = &in->engine->result->findings;
    for (uint32_t i = mark; i < findings->list.count && in->engine->reach == REACH_ALWAYS; i++) {
        Finding *finding = &findings->list.items[i];
        Str message = str_of(finding->message);
        bool is_in_branch =
            finding->node != NO_ID &&
            model_graph(in->model, model_node(in->model, finding->node)->graph)->owner == in->node;
        if (is_in_branch && str_ends(message, unsure_branch)) {
            finding->severity = SEVERITY_ERROR;
            finding->message =
                arena_printf(&findings->arena, "%.*s The other branch fails too.",
                             (int)(message.length - strlen(unsure_branch)), message.data);
        }
    }
}

const char *described(Infer *in, uint32_t index)
{
    return has_input(in, index)
               ? inference_describe(in->engine->result, in->inputs.items[index], in->arena)
               : "an attribute";
}

const char *shown(Infer *in, Dim dim)
{
    return dim_text(in->pool, dim, in->arena);
}

static void constrain(Infer *in, ConstraintKind kind, Dim a, Dim b)
{
    Engine *engine = in->engine;
    if (in->is_quiet || engine->reach != REACH_ALWAYS || !dim_is_formula(in->pool, a) ||
        !dim_is_formula(in->pool, b))
        return;
    const uint32_t key[] = {kind, a.code, b.code};
    uint32_t index = intern_find(&engine->constraint_keys, BYTES_OF(key));
    if (index != NO_ID) {
        engine->result->constraints.items[index].count++;
    } else if (engine->result->constraints.count < MOST_CONSTRAINTS) {
        intern_copy(&engine->constraint_keys, BYTES_OF(key), in->arena);
        VEC_PUSH(engine->result->constraints, (Constraint){kind, a, b, in->node, 1});
        if (kind == MUST_NOT_EXCEED)
            dim_assume_at_most(in->pool, a, b);
    }
}

Answer constraint_holds(const DimPool *pool, const Constraint *constraint, const int64_t *sizes)
{
    int64_t a, b;
    if (!dim_evaluate(pool, constraint->a, sizes, &a) ||
        !dim_evaluate(pool, constraint->b, sizes, &b))
        return MAYBE;
    switch (constraint->kind) {
    case MUST_BROADCAST: return a == b || a == 1 || b == 1;
    case MUST_STRETCH_TO: return a == b || a == 1;
    case MUST_NOT_EXCEED: return a <= b;
    default: return a == b;
    }
}

static bool surely_differ(Infer *in, Dim a, Dim b)
{
    return dim_surely_above(in->pool, a, b) || dim_surely_above(in->pool, b, a);
}

bool may_equal(Infer *in, Dim a, Dim b)
{
    if (dim_same(a, b))
        return true;
    if (surely_differ(in, a, b))
        return false;
    constrain(in, MUST_EQUAL, a, b);
    return true;
}

bool may_not_exceed(Infer *in, Dim a, Dim b)
{
    if (dim_at_most(in->pool, a, b) == YES)
        return true;
    if (dim_surely_above(in->pool, a, b))
        return false;
    constrain(in, MUST_NOT_EXCEED, a, b);
    return true;
}

bool may_divide(Infer *in, Dim divisor, Dim dividend)
{
    return may_equal(in, dim_mod(in->pool, dividend, divisor), DIM(0));
}

Dim simpler_of(Infer *in, Dim a, Dim b)
{
    if (!dim_known(a) || dim_is_constant(in->pool, b))
        return b;
    return dim_is_formula(in->pool, a) || !dim_is_formula(in->pool, b) ? a : b;
}

static const char *parameter_name(const Infer *in, uint32_t index)
{
    const Parameter *parameter = schema_parameter(in->schema->inputs, index);
    return parameter ? parameter->name : "operand";
}

bool require_rank(Infer *in, uint32_t index, uint32_t least, uint32_t most)
{
    const Fact *fact = input(in, index);
    if (!fact->has_rank || (fact->rank >= least && fact->rank <= most))
        return true;
    const char *wanted = least == most       ? ""
                         : most == MOST_RANK ? " or more"
                                             : arena_printf(in->arena, " to %u", most);
    return fail_shape(in, "%s needs rank %u%s for its '%s', but %s has rank %u. %s",
                      in->schema->name, least, wanted, parameter_name(in, index),
                      described(in, index), fact->rank,
                      fact->rank < least ? "Add the missing axis with Unsqueeze."
                                         : "Squeeze or Reshape it first.");
}

bool require_size(Infer *in, uint32_t index, int64_t axis, Dim size, const char *meaning)
{
    return may_equal(in, dim_at(input(in, index), axis), size) ||
           fail_shape(in, "%s has %s on axis %lld, but as the '%s' of %s it needs %s: %s.",
                      described(in, index), shown(in, dim_at(input(in, index), axis)),
                      (long long)axis, parameter_name(in, index), in->schema->name, shown(in, size),
                      meaning);
}

bool require_one_element(Infer *in, uint32_t index)
{
    return may_equal(in, fact_element_count(in->pool, input(in, index)), DIM(1)) ||
           fail_shape(in, "%s needs a single number for its '%s', and gets %s.", in->schema->name,
                      parameter_name(in, index), described(in, index));
}

bool require_nonnegative(Infer *in, uint32_t index, Dim size)
{
    return may_not_exceed(in, DIM(0), size) ||
           fail_shape(in, "%s asks for a size of %s, and %s takes no negative sizes.%s",
                      described(in, index), shown(in, size), in->schema->name,
                      op_is(in, "Expand")
                          ? " PyTorch's -1 for \"keep this axis\" is written 1 in ONNX."
                          : "");
}

bool require_axis(Infer *in, int64_t *axis, uint32_t rank)
{
    if (*axis < -(int64_t)rank || *axis >= rank)
        return fail_shape(in,
                          "%s is given axis %lld, where there %s only %u for %s. An axis was "
                          "probably lost before this node.",
                          in->schema->name, (long long)*axis, rank == 1 ? "is" : "are", rank,
                          described(in, 0));
    *axis += *axis < 0 ? rank : 0;
    return true;
}

bool require_axes(Infer *in, Operand list, uint32_t rank, uint32_t *axes, bool *is_known)
{
    *is_known = list.cells && list.count <= MOST_RANK;
    for (uint32_t i = 0; *is_known && i < list.count; i++) {
        int64_t axis;
        *is_known = dim_to_int(in->pool, operand_at(list, i), &axis);
        if (*is_known && !require_axis(in, &axis, rank))
            return false;
        axes[i] = (uint32_t)axis;
    }
    return true;
}

bool may_broadcast(Infer *in, Dim *result, Dim b)
{
    Dim a = *result;
    *result = dim_is(a, 1) ? b : a;
    if (dim_is(a, 1) || dim_is(b, 1) || dim_same(a, b))
        return true;
    bool a_stays = surely_differ(in, a, DIM(1)), b_stays = surely_differ(in, b, DIM(1));
    if (a_stays && b_stays) {
        *result = simpler_of(in, a, b);
        return may_equal(in, a, b);
    }
    if (a_stays || b_stays) {
        *result = a_stays ? a : b;
        constrain(in, MUST_STRETCH_TO, a_stays ? b : a, *result);
        return true;
    }
    constrain(in, MUST_BROADCAST, a, b);
    // max is right only where neither is 0, which a size that depends on data may be.
    bool are_formulas = dim_is_formula(in->pool, a) && dim_is_formula(in->pool, b);
    *result = are_formulas ? dim_max(in->pool, a, b) : DIM_UNKNOWN;
    return true;
}

static bool refuse_broadcast(Infer *in, uint32_t index, uint32_t from_end, Dim size)
{
    uint32_t other = index ? 0 : 1; // For Expand, the sizes come from its second input.
    while (other + 1 < index && !dim_same(dim_at(input(in, other), -(int64_t)from_end), size))
        other++;
    return fail_shape(
        in, "%s and %s do not broadcast: %s meets %s on axis -%u, where sizes must be equal or 1.",
        described(in, other), described(in, index), shown(in, size),
        shown(in, dim_at(input(in, index), -(int64_t)from_end)), from_end);
}

bool require_broadcast(Infer *in, Shape *shape, uint32_t index, uint32_t rank)
{
    const Fact *fact = input(in, index);
    if (rank > shape->rank) {
        uint32_t added = rank - shape->rank;
        memmove(shape->dims + added, shape->dims, shape->rank * sizeof(Dim));
        for (uint32_t axis = 0; axis < added; axis++)
            shape->dims[axis] = DIM(1);
        shape->rank = rank;
    }
    for (uint32_t axis = 0; axis < rank; axis++) {
        Dim *size = &shape->dims[shape->rank - rank + axis], before = *size;
        if (!may_broadcast(in, size, fact->dims[axis]))
            return refuse_broadcast(in, index, fact->rank - axis, before);
    }
    return true;
}

bool require_stretch(Infer *in, uint32_t index, const Fact *target)
{
    const Fact *fact = input(in, index);
    bool fits = !target->has_rank || fact->rank <= target->rank;
    for (int64_t axis = -1; fits && axis >= -(int64_t)fact->rank; axis--) {
        Dim size = dim_at(fact, axis), wanted = dim_at(target, axis);
        if (surely_differ(in, size, DIM(1)))
            fits = may_equal(in, size, wanted);
        else if (!dim_is(size, 1) && !dim_same(size, wanted))
            constrain(in, MUST_STRETCH_TO, size, wanted);
    }
    return fits || fail_shape(in,
                              "%s does not fit %s: as the '%s' of %s, each of its sizes must be "
                              "equal or 1, and it may not add axes.",
                              described(in, index), fact_text(in->pool, target, in->arena),
                              parameter_name(in, index), in->schema->name);
}
