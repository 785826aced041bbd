// Bounds on formulas, and all that rests on them: comparisons, min and max.
#include "poly.h"

enum { PROOF_STEPS = 48 };

typedef struct {
    int64_t low, high;
} Interval;

static bool is_unbounded(int64_t bound)
{
    return bound == INT64_MIN || bound == INT64_MAX;
}

static int64_t multiply_bounds(int64_t a, int64_t b)
{
    int64_t product;
    if (!a || !b)
        return 0;
    if (is_unbounded(a) || is_unbounded(b) || __builtin_mul_overflow(a, b, &product))
        return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
    return product;
}

static int64_t term_low(const DimPool *pool, const Term *term, Floor floor)
{
    Interval range = {term->coefficient, term->coefficient};
    for (uint32_t i = 0; i < MOST_FACTORS && term->atoms[i]; i++) {
        const Atom *atom = atom_at(pool, term->atoms[i]);
        int64_t a = multiply_bounds(range.low, atom->low[floor]),
                b = multiply_bounds(range.low, atom->high[floor]);
        int64_t c = multiply_bounds(range.high, atom->low[floor]),
                d = multiply_bounds(range.high, atom->high[floor]);
        range =
            (Interval){LESSER(LESSER(a, b), LESSER(c, d)), GREATER(GREATER(a, b), GREATER(c, d))};
    }
    return range.low;
}

static int64_t add_lows(int64_t a, int64_t b)
{
    int64_t sum;
    return a == INT64_MIN || b == INT64_MIN || __builtin_add_overflow(a, b, &sum) ? INT64_MIN : sum;
}

static int64_t plain_low(const DimPool *pool, const Poly *poly, Floor floor)
{
    int64_t low = poly->constant;
    for (uint32_t i = 0; i < poly->count; i++)
        low = add_lows(low, term_low(pool, &poly->terms[i], floor));
    if (!pool->has_assumptions || !poly->count)
        return low;
    Poly varying;
    poly_copy(&varying, poly);
    varying.constant = 0;
    const Expression *known = poly_find(pool, &varying);
    return known ? GREATER(low, add_lows(known->assumed_low, poly->constant)) : low;
}

// A min that is added, or a max that is subtracted, needs both of its cases bounded.
static bool needs_both_cases(const Atom *atom, const Term *term)
{
    return atom->kind == (term->coefficient > 0 ? ATOM_MIN : ATOM_MAX);
}

static const Term *term_to_open(const DimPool *pool, const Poly *poly)
{
    const Term *chosen = NULL;
    for (const Term *term = poly->terms; term < poly->terms + poly->count; term++) {
        const Atom *atom = lone_atom(pool, term);
        if (needs_both_cases(atom, term))
            return term;
        if (!chosen && atom->kind != ATOM_SYMBOL &&
            (atom->kind != ATOM_DIV || dim_is_constant(pool, atom->b)))
            chosen = term;
    }
    return chosen;
}

// Term by term, x - 2*(x//2) has no bound. Opening an atom lets the two x cancel.
static int64_t opened_low(const DimPool *pool, const Poly *poly, Floor floor, int *steps)
{
    if (poly->is_lost)
        return INT64_MIN;
    int64_t plain = plain_low(pool, poly, floor), opened, divisor;
    const Term *term = term_to_open(pool, poly);
    if (!term || --*steps < 0)
        return plain;
    const Atom *atom = lone_atom(pool, term);
    Poly rest, next;
    poly_copy(&rest, poly);
    poly_remove_term(&rest, (uint32_t)(term - poly->terms));
    if (atom->kind == ATOM_DIV && dim_to_int(pool, atom->b, &divisor)) {
        poly_set(&next, 0);
        poly_add_scaled(&next, &rest, divisor);
        poly_add_dim(pool, &next, atom->a, term->coefficient);
        poly_set(&rest, 1 - divisor);
        poly_add_scaled(&next, &rest, GREATER(term->coefficient, 0));
        opened = opened_low(pool, &next, floor, steps);
        opened = is_unbounded(opened) ? INT64_MIN : -floor_divide(-opened, divisor);
    } else {
        poly_copy(&next, &rest);
        poly_add_dim(pool, &next, atom->a, term->coefficient);
        poly_add_dim(pool, &rest, atom->b, term->coefficient);
        int64_t first = opened_low(pool, &next, floor, steps),
                second = opened_low(pool, &rest, floor, steps);
        opened = needs_both_cases(atom, term) ? LESSER(first, second) : GREATER(first, second);
    }
    return GREATER(plain, opened);
}

int64_t poly_low(const DimPool *pool, const Poly *poly, Floor floor)
{
    int steps = PROOF_STEPS;
    return opened_low(pool, poly, floor, &steps);
}

int64_t poly_high(const DimPool *pool, const Poly *poly, Floor floor)
{
    Poly negated;
    poly_set(&negated, 0);
    poly_add_scaled(&negated, poly, -1);
    int64_t low = poly_low(pool, &negated, floor);
    return low == INT64_MIN ? INT64_MAX : -low;
}

static Interval interval_of(const DimPool *pool, Dim dim, Floor floor)
{
    Poly poly;
    poly_load(pool, dim, &poly);
    return (Interval){poly_low(pool, &poly, floor), poly_high(pool, &poly, floor)};
}

static Interval quotient_interval(Interval a, Interval b)
{
    if (b.low < 0)
        return (Interval){INT64_MIN, INT64_MAX};
    int64_t least = GREATER(b.low, 1),
            most = GREATER(b.high, 1); // Nothing runs past a division by 0.
    return (Interval){a.low == INT64_MIN ? a.low : floor_divide(a.low, a.low < 0 ? least : most),
                      a.high == INT64_MAX ? a.high
                                          : floor_divide(a.high, a.high < 0 ? most : least)};
}

void atom_set_bounds(const DimPool *pool, Atom *atom)
{
    for (Floor floor = FROM_ZERO; floor <= FROM_ONE; floor++) {
        Interval a = interval_of(pool, atom->a, floor), b = interval_of(pool, atom->b, floor);
        Interval range = atom->kind == ATOM_DIV ? quotient_interval(a, b)
                         : atom->kind == ATOM_MIN
                             ? (Interval){LESSER(a.low, b.low), LESSER(a.high, b.high)}
                             : (Interval){GREATER(a.low, b.low), GREATER(a.high, b.high)};
        atom->low[floor] = range.low;
        atom->high[floor] = range.high;
    }
}

static int64_t least_difference(const DimPool *pool, Dim a, Dim b, Floor floor)
{
    int64_t first, second;
    if (dim_to_int(pool, a, &first) && dim_to_int(pool, b, &second))
        return (first > second) -
               (first < second); // Only the sign is asked for, and it cannot overflow.
    Poly difference;
    poly_load(pool, a, &difference);
    poly_add_dim(pool, &difference, b, -1);
    return poly_low(pool, &difference, floor);
}

static Dim compare(DimPool *pool, Dim a, Dim b)
{
    if (least_difference(pool, b, a, FROM_ONE) >= 0)
        return DIM(YES);
    return least_difference(pool, a, b, FROM_ONE) > 0 ? DIM(NO) : DIM_UNKNOWN;
}

Answer dim_at_most(DimPool *pool, Dim a, Dim b)
{
    Dim answer = dim_memoised(pool, MEMO_AT_MOST, a, b, compare);
    return dim_is(answer, YES) ? YES : dim_is(answer, NO) ? NO : MAYBE;
}

bool dim_surely_above(DimPool *pool, Dim a, Dim b)
{
    return dim_at_most(pool, a, b) == NO && least_difference(pool, a, b, FROM_ZERO) > 0;
}

void dim_assume_at_most(DimPool *pool, Dim a, Dim b)
{
    Poly slack;
    poly_load(pool, dim_sub(pool, b, a), &slack);
    int64_t constant = slack.constant;
    slack.constant = 0;
    if (!slack.count || constant == INT64_MIN || !dim_known(poly_store(pool, &slack)))
        return;
    Expression *varying = poly_find(pool, &slack);
    varying->assumed_low = GREATER(varying->assumed_low, -constant);
    pool->has_assumptions = true;
    memset(pool->memos, 0, sizeof pool->memos);
}

// Exporters write INT32_MAX or more for "no limit", and no formula is meant to pass it.
static bool is_no_limit(const DimPool *pool, Dim limit, Dim other, AtomKind kind)
{
    int64_t number;
    return !dim_is_constant(pool, other) && dim_to_int(pool, limit, &number) &&
           (kind == ATOM_MIN ? number >= INT32_MAX : number <= -INT32_MAX);
}

static Dim extreme(DimPool *pool, AtomKind kind, Dim a, Dim b)
{
    if (is_no_limit(pool, a, b, kind) || is_no_limit(pool, b, a, kind))
        return dim_is_constant(pool, a) ? b : a;
    if (dim_at_most(pool, a, b) == YES)
        return kind == ATOM_MIN ? a : b;
    if (dim_at_most(pool, b, a) == YES)
        return kind == ATOM_MIN ? b : a;
    bool swaps = dim_is_constant(pool, a) || (!dim_is_constant(pool, b) && a.code > b.code);
    return atom_make(pool, kind, swaps ? b : a, swaps ? a : b);
}

static Dim lesser(DimPool *pool, Dim a, Dim b)
{
    return extreme(pool, ATOM_MIN, a, b);
}

static Dim greater(DimPool *pool, Dim a, Dim b)
{
    return extreme(pool, ATOM_MAX, a, b);
}

Dim dim_min(DimPool *pool, Dim a, Dim b)
{
    return dim_memoised(pool, MEMO_MIN, a, b, lesser);
}

Dim dim_max(DimPool *pool, Dim a, Dim b)
{
    return dim_memoised(pool, MEMO_MAX, a, b, greater);
}

Dim dim_less(DimPool *pool, Dim a, Dim b)
{
    Answer is_not_less = dim_at_most(pool, b, a);
    if (is_not_less != MAYBE)
        return DIM(is_not_less == NO);
    return dim_min(pool, dim_max(pool, dim_sub(pool, b, a), DIM(0)), DIM(1));
}

Dim dim_differs(DimPool *pool, Dim a, Dim b)
{
    return dim_add(pool, dim_less(pool, a, b), dim_less(pool, b, a));
}

Dim dim_select(DimPool *pool, Dim one_or_zero, Dim if_one, Dim if_zero)
{
    if (dim_is(one_or_zero, 1) || dim_same(if_one, if_zero))
        return if_one;
    return dim_add(pool, if_zero, dim_mul(pool, one_or_zero, dim_sub(pool, if_one, if_zero)));
}
