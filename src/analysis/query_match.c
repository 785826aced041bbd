// Applies a query to one node or value.
#include "query.h"
#include <math.h>
#include <stdlib.h>

static bool name_matches(const Term *term, Str name)
{
    if (!term->pattern)
        return str_contains_folded(name, term->text);
    return pcre2_match(term->pattern, (PCRE2_SPTR)(name.length ? name.data : ""), name.length, 0, 0,
                       term->match, NULL) >= 0;
}

static bool dim_matches(const DimPool *pool, Dim dim, Str wanted)
{
    int64_t size, number = 0;
    if (str_is(wanted, "*"))
        return true;
    if (dim_to_int(pool, dim, &size))
        return str_to_int(wanted, &number) && number == size;
    if (str_is(wanted, "?") || str_to_int(wanted, &number))
        return wanted.data[0] == '?' || number == -1;
    Text text = {0};
    dim_write(pool, dim, &text);
    size_t length = 0;
    for (size_t at = 0; at < text.length; at++)
        if (text.data[at] != ' ')
            text.data[length++] = text.data[at];
    bool is_same = str_equal((Str){text.data, length}, wanted);
    free(text.data);
    return is_same;
}

// As a glob is matched: after a mismatch, the last "..." takes one more axis.
static bool shape_matches(const DimPool *pool, const Fact *fact, StrList wanted)
{
    uint32_t at = 0, dots = NO_ID, taken = 0;
    for (uint32_t axis = 0; axis < fact->rank;) {
        if (at < wanted.count && str_is(wanted.items[at], "...")) {
            dots = at++;
            taken = axis;
        } else if (at < wanted.count && dim_matches(pool, fact->dims[axis], wanted.items[at])) {
            at++;
            axis++;
        } else if (dots != NO_ID) {
            at = dots + 1;
            axis = ++taken;
        } else {
            return false;
        }
    }
    while (at < wanted.count && str_is(wanted.items[at], "..."))
        at++;
    return fact->has_rank && at == wanted.count;
}

static bool amount_matches(const Term *term, double amount)
{
    return term->mask & (amount < term->amount    ? BELOW
                         : amount > term->amount  ? ABOVE
                         : amount == term->amount ? EQUAL
                                                  : 0);
}

static double fixed_amount(const DimPool *pool, Dim dim)
{
    int64_t number;
    return dim_to_int(pool, dim, &number) ? (double)number : NAN;
}

double value_fixed_bytes(const Document *document, ValueId value)
{
    const Fact *fact = inference_fact(document->inference, value);
    double bits = fact->has_rank && elem_info(fact->elem)->bits ? elem_info(fact->elem)->bits : NAN;
    for (uint32_t axis = 0; axis < fact->rank; axis++)
        bits *= fixed_amount(document->inference->pool, fact->dims[axis]);
    return ceil(bits / 8);
}

static bool value_matches(const Query *query, const Term *term, ValueId value)
{
    const Inference *inference = query->document->inference;
    const Fact *fact = inference_fact(inference, value);
    switch (term->kind) {
    case TERM_TYPE: return term->mask >> fact->elem & 1;
    case TERM_SHAPE: return inference && shape_matches(inference->pool, fact, term->dims);
    case TERM_RANK: return fact->has_rank && amount_matches(term, fact->rank);
    case TERM_BYTES: return amount_matches(term, value_fixed_bytes(query->document, value));
    case TERM_IS:
        return term->mask & IS_DYNAMIC && inference && !fact_is_static(inference->pool, fact);
    default: return name_matches(term, model_value(query->document->model, value)->name);
    }
}

static bool traits_match(Document *document, const Term *term, Subject subject)
{
    if (!document->inference || (subject.node == NO_ID && subject.value == NO_ID))
        return false;
    const Roles *roles = document_roles(document);
    uint8_t node = subject.node == NO_ID ? 0 : roles->nodes[subject.node],
            own = subject.value == NO_ID ? node : roles->values[subject.value];
    uint32_t traits =
        (node & IS_FAILED ? IS_FAULTY : 0u) | (node & SHAPE_ONLY ? IS_SHAPE_ONLY : 0u) |
        (own & (FROM_DATA | FROM_SIZES) ? 0u : IS_CONSTANT) | (own & IS_NEEDED ? 0u : IS_UNUSED);
    return term->mask & traits;
}

static bool node_matches(const Query *query, const Term *term, NodeId node)
{
    Document *document = query->document;
    const Node *info = model_node(document->model, node);
    if ((term->ops && term->ops[info->op]) || (term->nodes && term->nodes[node]) ||
        (term->modules && term->modules[document_modules(document)->of_node[node]]))
        return true;
    if (term->kind == TERM_FLOPS)
        return document->inference &&
               amount_matches(term, fixed_amount(document->inference->pool,
                                                 document_costs(document)->flops[node]));
    return term->kind == TERM_TIME && document->profile &&
           amount_matches(term, document->profile->node_us[node]);
}

static bool term_matches(const Query *query, const Term *term, Subject subject)
{
    const Model *model = query->document->model;
    if (term->kind == TERM_TIME && subject.time_us > 0)
        return amount_matches(term, subject.time_us);
    if ((subject.node != NO_ID && node_matches(query, term, subject.node)) ||
        (term->kind == TERM_IS && traits_match(query->document, term, subject)))
        return true;
    if (term->kind == TERM_OP || term->kind == TERM_MODULE || term->kind == TERM_CHAIN ||
        term->kind == TERM_TIME || term->kind == TERM_FLOPS)
        return false;
    if (term->kind <= TERM_NAME && subject.text.length && name_matches(term, subject.text))
        return true;
    if (subject.value != NO_ID || subject.node == NO_ID)
        return subject.value != NO_ID && value_matches(query, term, subject.value);
    Str name = model_node(model, subject.node)->name;
    if (term->kind <= TERM_NAME && name_matches(term, name))
        return true;
    FOR_IDS (value, term->kind == TERM_TEXT && term->named_value != NO_ID
                        ? node_inputs(model, subject.node)
                        : (IdList){0})
        if (value == term->named_value)
            return true;
    FOR_IDS (value, term->kind == TERM_NAME && name.length ? (IdList){0}
                                                           : node_outputs(model, subject.node))
        if (value != NO_ID && value_matches(query, term, value))
            return true;
    return false;
}

bool query_matches(const Query *query, Subject subject)
{
    for (uint32_t i = 0; i < query->terms.count; i++)
        if (term_matches(query, &query->terms.items[i], subject) ==
            query->terms.items[i].is_negated)
            return false;
    return true;
}
