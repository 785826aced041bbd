// Holds a node against its op's schema: operand counts, attributes and types.
#include "engine.h"
#include <stdlib.h>

typedef enum { FAULT_NONE, FAULT_COUNT, FAULT_ATTR, FAULT_TYPE, FAULT_MIXED_TYPES } Fault;

// Each check first runs with no `why`, so that a healthy node costs no text.
typedef struct {
    Infer *in;
    const Schema *schema;
    Text *why;
    uint32_t bound[MOST_TYPE_VARIABLES]; // One more than the input that fixed each variable.
    uint32_t operand;                    // The input at fault.
} Check;

PRINTF_LIKE(3) static Fault because(Check *check, Fault fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (check->why)
        text_vprintf(check->why, format, arguments);
    va_end(arguments);
    return fault;
}

static Fault check_operands(Check *check, IdList operands, Span parameters, uint32_t least,
                            const char *word)
{
    const Schema *schema = check->schema;
    if (operands.count && !schema_parameter(parameters, operands.count - 1) &&
        !(schema->flags & RUNTIME_ONLY))
        return because(check, FAULT_COUNT, "%s takes at most %u %s%s, and this node has %u.",
                       schema->name, parameters.count, word, plural(parameters.count),
                       operands.count);
    for (uint32_t i = 0; i < GREATER(least, LESSER(operands.count, parameters.count)); i++) {
        const Parameter *parameter = schema_parameter(parameters, i);
        bool is_absent =
            i >= operands.count || (operands.items[i] == NO_ID && parameter->arity == REQUIRED);
        if (is_absent && parameter->arity != OPTIONAL)
            return because(check, FAULT_COUNT,
                           "%s needs the %s '%s' (number %u), and this node has none.",
                           schema->name, word, parameter->name, i + 1);
    }
    return FAULT_NONE;
}

static Fault refuse_attr(Check *check, const Attr *attr)
{
    if (!check->why)
        return FAULT_ATTR;
    Infer *in = check->in;
    Nearest nearest = {.wanted = attr_name(in->model, attr)};
    FOR_SPAN (known, check->schema->attrs)
        nearest_offer(&nearest, str_of(schema_attrs[known].name));
    uint32_t index = infer_attr_as_input(in->model, in->node, attr);
    const char *name = arena_safe(in->arena, nearest.wanted);
    if (index != NO_ID)
        return because(
            check, FAULT_ATTR,
            "%s takes '%s' as input %u here, not as an attribute; `onnxtop export --fix` moves it.",
            check->schema->name, name, index + 1);
    return because(check, FAULT_ATTR, "%s has no attribute '%s'.%s", check->schema->name, name,
                   nearest_hint(&nearest, in->arena));
}

static Fault check_attrs(Check *check)
{
    const Model *model = check->in->model;
    const Schema *schema = check->schema;
    FOR_SPAN (id, model_node(model, check->in->node)->attrs) {
        const Attr *attr = &model->attrs.items[id];
        const AttrSchema *wanted = schema_attr(schema, attr_name(model, attr));
        if (!wanted && !(schema->flags & RUNTIME_ONLY) && !str_starts(attr_name(model, attr), "__"))
            return refuse_attr(check, attr);
        if (wanted && wanted->kind != attr->kind)
            return because(check, FAULT_ATTR,
                           "The attribute '%s' must be of kind %s, and is of kind %s.",
                           wanted->name, attr_kind_name(wanted->kind), attr_kind_name(attr->kind));
    }
    FOR_SPAN (id, schema->attrs)
        if (schema_attrs[id].is_required &&
            !node_attr(model, check->in->node, schema_attrs[id].name))
            return because(check, FAULT_ATTR, "%s needs the attribute '%s'.", schema->name,
                           schema_attrs[id].name);
    return FAULT_NONE;
}

static bool type_set_allows(const TypeSet *set, const Fact *fact)
{
    bool is_optional = fact->kind == TYPE_OPTIONAL;
    fact = is_optional ? fact->items : fact;
    bool is_sequence = fact->kind == TYPE_SEQUENCE;
    fact = is_sequence ? fact->items : fact;
    uint32_t mask = is_optional   ? (is_sequence ? set->optional_sequences : set->optional_tensors)
                    : is_sequence ? set->sequences
                                  : set->tensors;
    if (fact->kind != TYPE_TENSOR)
        return fact->kind != TYPE_MAP || set->has_maps;
    return fact->elem ? mask >> fact->elem & 1 : mask != 0;
}

static Fault refuse_type(Check *check, uint32_t index, const Parameter *parameter)
{
    check->operand = index;
    if (!check->why)
        return FAULT_TYPE;
    const TypeSet *set = &schema_type_sets[parameter->types];
    text_printf(check->why, "%s does not accept %s as its '%s'; it takes ", check->schema->name,
                described(check->in, index), parameter->name);
    uint32_t mask = set->tensors ? set->tensors : set->sequences | set->optional_tensors;
    text_add(check->why, set->tensors     ? ""
                         : set->sequences ? "a sequence of "
                         : mask           ? "an optional "
                                          : "a map");
    for (Elem elem = ELEM_FLOAT32; elem < ELEM_COUNT; elem++) {
        uint32_t later = mask >> elem >> 1;
        if (mask >> elem & 1)
            text_printf(check->why, "%s%s", elem_info(elem)->name,
                        !later                ? ""
                        : later & (later - 1) ? ", "
                                              : " or ");
    }
    text_add(check->why, set->tensors && input(check->in, index)->kind == TYPE_TENSOR
                             ? ". Put a Cast before it."
                             : ".");
    return FAULT_TYPE;
}

// Of two operands that differ, the one to convert: an integer among floats, else one that is not
// a weight, else the wider or later.
static bool is_odd_one(const Infer *in, uint32_t index, uint32_t other)
{
    Elem own = input(in, index)->elem, theirs = input(in, other)->elem;
    bool is_weight = model_value(in->model, in->inputs.items[index])->weight != NO_ID;
    if (elem_is_integer(own) != elem_is_integer(theirs))
        return elem_is_integer(own);
    if (is_weight != (model_value(in->model, in->inputs.items[other])->weight != NO_ID))
        return !is_weight;
    return elem_is_integer(own) ? elem_info(own)->bits <= elem_info(theirs)->bits
                                : elem_info(own)->bits >= elem_info(theirs)->bits;
}

static Fault refuse_mixed_types(Check *check, uint32_t first, uint32_t second)
{
    Infer *in = check->in;
    check->operand = is_odd_one(in, second, first) ? second : first;
    if (!check->why)
        return FAULT_MIXED_TYPES;
    Elem odd = input(in, check->operand)->elem,
         wanted = input(in, first + second - check->operand)->elem;
    return because(check, FAULT_MIXED_TYPES,
                   "%s needs operands of one type, and gets %s and %s. Cast %s from %s to %s "
                   "before this node.",
                   check->schema->name, described(in, first), described(in, second),
                   value_label(in->model, in->inputs.items[check->operand], in->arena),
                   elem_info(odd)->name, elem_info(wanted)->name);
}

static Fault check_types(Check *check)
{
    for (uint32_t i = 0; i < check->in->inputs.count; i++) {
        const Fact *fact = input(check->in, i);
        const Parameter *parameter = schema_parameter(check->schema->inputs, i);
        if (!parameter || fact->kind == TYPE_UNKNOWN)
            continue;
        if (!type_set_allows(&schema_type_sets[parameter->types], fact))
            return refuse_type(check, i, parameter);
        uint32_t *bound = &check->bound[parameter->variable];
        if (parameter->arity == MIXED || fact->kind != TYPE_TENSOR || !fact->elem)
            continue;
        if (*bound && input(check->in, *bound - 1)->elem != fact->elem)
            return refuse_mixed_types(check, *bound - 1, i);
        *bound = *bound ? *bound : i + 1;
    }
    return FAULT_NONE;
}

static Fault check_node(Check *check, bool attrs_are_clean)
{
    const Schema *schema = check->schema;
    Fault fault = attrs_are_clean ? FAULT_NONE : check_attrs(check);
    fault = fault ? fault
                  : check_operands(check, check->in->inputs, schema->inputs, schema->least_inputs,
                                   "input");
    fault = fault ? fault
                  : check_operands(check, check->in->outputs, schema->outputs,
                                   schema->least_outputs, "output");
    return fault ? fault : check_types(check);
}

static void set_output_types(const Check *check)
{
    Infer *in = check->in;
    for (uint32_t i = 0; i < in->outputs.count; i++) {
        const Parameter *parameter = schema_parameter(check->schema->outputs, i);
        if (!parameter || parameter->arity == MIXED)
            continue;
        const TypeSet *set = &schema_type_sets[parameter->types];
        uint32_t bound = check->bound[parameter->variable];
        if (bound)
            *output(in, i) = (Fact){TYPE_TENSOR, input(in, bound - 1)->elem};
        else if (set->tensors && !set->sequences && !set->has_maps)
            *output(in, i) = (Fact){TYPE_TENSOR, set->tensors & (set->tensors - 1)
                                                     ? ELEM_UNKNOWN
                                                     : (uint8_t)__builtin_ctz(set->tensors)};
    }
}

// Writes "opsets 11 to 17" or "opset 13 and later"; nothing if no version would take the node.
static void write_valid_opsets(Infer *in, const OpInfo *op, Text *text)
{
    int first = 0;
    for (uint32_t i = 0; i <= op->versions.count; i++) {
        const Schema *schema = i < op->versions.count ? &schemas[op->versions.first + i] : NULL;
        bool is_valid = schema && !schema->flags && !check_node(&(Check){in, schema}, false);
        if (first && !is_valid) {
            text_add(text, text->length ? ", and " : "");
            text_printf(text,
                        !schema                      ? "opset %d and later"
                        : first + 1 == schema->since ? "opset %d"
                                                     : "opsets %d",
                        first);
            if (schema && first + 1 < schema->since)
                text_printf(text, " to %d", schema->since - 1);
        }
        first = !is_valid ? 0 : first ? first : schema->since;
    }
}

static bool is_valid_later(Infer *in, const OpInfo *op)
{
    return !check_node(&(Check){in, &schemas[op->versions.first + op->versions.count - 1]}, false);
}

static Verdict refuse(Infer *in, const OpInfo *op)
{
    static const char *const codes[] = {"opset", "operand-count", "bad-attribute", "type-mismatch",
                                        "type-mismatch"};
    Text why = {0}, valid = {0};
    Check check = {in, op->schema, &why, .operand = NO_ID};
    const char *name = schemas[op->versions.first].name;
    Fault fault = FAULT_NONE;
    if (!op->schema)
        text_printf(&why, "%s does not exist yet at this opset.", name);
    else if (op->schema->flags & REMOVED)
        text_printf(&why, "%s was removed at opset %d.", name, op->schema->since);
    else
        fault = check_node(&check, false);
    if (fault != FAULT_MIXED_TYPES)
        write_valid_opsets(in, op, &valid);
    // A newer opset, or a newer runtime, may allow what the schemas here do not.
    bool is_sure =
        (op->opset == INT64_MAX || op->opset <= op->newest_opset || op->newest_opset < 0) &&
        !(fault == FAULT_TYPE && op->schema->flags & RUNTIME_ONLY);
    // Opset 1 was lax about types, but nobody mends a type by going back to it.
    bool is_opset = valid.length && (fault != FAULT_TYPE || is_valid_later(in, op));
    if (is_opset)
        text_printf(&why, " The model imports opset %lld; as it stands, the node is valid at %s.",
                    (long long)op->opset, valid.data);
    Finding *finding = report(in, is_sure ? SEVERITY_ERROR : SEVERITY_WARNING,
                              codes[is_opset ? 0 : fault], why.data);
    if (finding && check.operand != NO_ID)
        finding->value = in->inputs.items[check.operand];
    free(why.data);
    free(valid.data);
    return is_sure ? VERDICT_REFUSED : VERDICT_UNKNOWN;
}

static Verdict report_unknown_op(Infer *in, const OpInfo *info)
{
    const Op *op = node_op(in->model, in->node);
    const char *name = arena_safe(in->arena, op->type),
               *domain = op->domain.length ? arena_safe(in->arena, op->domain) : "ai.onnx";
    bool is_error = info->opset <= info->newest_opset;
    Nearest nearest = {.wanted = op->type};
    const char *home = NULL;
    for (const Schema *schema = schemas;
         schema < schemas + schema_count && !in->is_quiet && !info->is_reported; schema++) {
        if (str_is(op->domain, schema->domain))
            nearest_offer(&nearest, str_of(schema->name));
        else if (str_is(op->type, schema->name) && !home)
            home = schema->domain[0] ? schema->domain : "ai.onnx";
    }
    report(
        in, is_error ? SEVERITY_ERROR : SEVERITY_WARNING, "unknown-op",
        arena_printf(
            in->arena,
            "%s has no implementation: the domain %s has no such op, and the file has no function "
            "for it. %s%s",
            name, domain,
            is_error
                ? "Export it as standard ops, or give it a domain of its own and a custom kernel."
                : "It runs only where a custom-op library or a newer runtime supplies it.",
            home ? arena_printf(in->arena, " The domain %s has an op of that name.", home)
                 : nearest_hint(&nearest, in->arena)));
    return VERDICT_UNKNOWN;
}

static bool has_same_attrs(const Model *model, Span a, Span b)
{
    for (uint32_t i = 0; i < a.count && a.count == b.count; i++)
        if (model->attrs.items[a.first + i].name != model->attrs.items[b.first + i].name ||
            model->attrs.items[a.first + i].kind != model->attrs.items[b.first + i].kind)
            return false;
    return a.count == b.count;
}

Verdict check_schema(Infer *in, OpInfo *op)
{
    if (!op->versions.count) {
        Verdict verdict = report_unknown_op(in, op);
        op->is_reported |= !in->is_quiet;
        return verdict;
    }
    Span attrs = model_node(in->model, in->node)->attrs;
    Check check = {in, op->schema};
    if (!op->schema || op->schema->flags & REMOVED ||
        check_node(&check,
                   op->has_clean_attrs && has_same_attrs(in->model, attrs, op->clean_attrs)))
        return refuse(in, op);
    op->clean_attrs = attrs;
    op->has_clean_attrs = true;
    if (op->schema->flags & RUNTIME_ONLY && !op->schema->domain[0])
        report(in, SEVERITY_NOTE, "runtime-only-op",
               arena_printf(in->arena,
                            "%s is not in the ONNX specification at this opset. ONNX Runtime runs "
                            "it; other tools will refuse it.",
                            op->schema->name));
    set_output_types(&check);
    return VERDICT_FINE;
}
