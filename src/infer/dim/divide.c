// Division, in a form that makes equal formulas meet. There is no atom for %: a % b is kept as
// a - b*(a//b), so padding to a multiple cancels by plain addition.
#include "poly.h"

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

static Dim negated(DimPool *pool, Dim dim)
{
    return dim_sub(pool, DIM(0), dim);
}

// (x//a + y)//c is (x + a*y)//(a*c). Returns unknown where that does not apply.
static Dim merge_divisions(DimPool *pool, const Poly *rest, int64_t divisor)
{
    int64_t inner, merged;
    for (uint32_t i = 0; i < rest->count; i++) {
        Atom atom = *lone_atom(pool, &rest->terms[i]);
        if (rest->terms[i].coefficient != 1 || atom.kind != ATOM_DIV ||
            !dim_to_int(pool, atom.b, &inner) || __builtin_mul_overflow(inner, divisor, &merged))
            continue;
        Poly others, numerator;
        poly_copy(&others, rest);
        poly_remove_term(&others, i);
        poly_load(pool, atom.a, &numerator);
        poly_add_scaled(&numerator, &others, inner);
        return dim_div(pool, poly_store(pool, &numerator), dim_of(pool, merged));
    }
    return DIM_UNKNOWN;
}

// No coefficient of `rest` is a multiple of `divisor`, and its constant lies below it.
static Dim divide_remainder(DimPool *pool, Poly *rest, int64_t divisor)
{
    int64_t shared = divisor;
    bool is_negative = true;
    for (uint32_t i = 0; i < rest->count; i++) {
        shared = common_divisor(shared, rest->terms[i].coefficient);
        is_negative &= rest->terms[i].coefficient < 0;
    }
    for (uint32_t i = 0; i < rest->count; i++)
        rest->terms[i].coefficient /= shared;
    rest->constant /= shared;
    divisor /= shared;
    if (is_negative)
        return negated(
            pool, dim_div_up(pool, negated(pool, poly_store(pool, rest)), dim_of(pool, divisor)));
    Dim merged = merge_divisions(pool, rest, divisor);
    return dim_known(merged)
               ? merged
               : atom_make(pool, ATOM_DIV, poly_store(pool, rest), dim_of(pool, divisor));
}

static Dim divide_by_number(DimPool *pool, const Poly *dividend, int64_t divisor)
{
    Poly whole, rest;
    poly_set(&whole, floor_divide(dividend->constant, divisor));
    poly_set(&rest,
             dividend->constant % divisor + (dividend->constant % divisor < 0 ? divisor : 0));
    for (uint32_t i = 0; i < dividend->count; i++) {
        Term term = dividend->terms[i];
        bool divides = term.coefficient % divisor == 0;
        term.coefficient /= divides ? divisor : 1;
        poly_add_term(divides ? &whole : &rest, &term);
    }
    Dim quotient = poly_store(pool, &whole);
    return rest.count ? dim_add(pool, quotient, divide_remainder(pool, &rest, divisor)) : quotient;
}

// Takes the atoms of `divisor` out of `dividend`, if they are all there.
static bool divide_atoms(const Term *dividend, const Term *divisor, Term *quotient)
{
    *quotient = (Term){0};
    uint32_t matched = 0;
    for (uint32_t i = 0, kept = 0; i < MOST_FACTORS && dividend->atoms[i]; i++) {
        if (dividend->atoms[i] == divisor->atoms[matched])
            matched++;
        else
            quotient->atoms[kept++] = dividend->atoms[i];
    }
    return matched == MOST_FACTORS || !divisor->atoms[matched];
}

// Long division: moves into `quotient` all of `rest` that `divisor` divides.
static void divide_long(Poly *rest, const Poly *divisor, Poly *quotient)
{
    const Term *lead = &divisor->terms[0];
    poly_set(quotient, 0);
    for (uint32_t at = 0; at < rest->count && !rest->is_lost && !quotient->is_lost;) {
        Term step;
        if (rest->terms[at].coefficient % lead->coefficient ||
            !divide_atoms(&rest->terms[at], lead, &step)) {
            at++;
            continue;
        }
        step.coefficient = rest->terms[at].coefficient / lead->coefficient;
        poly_add_term(quotient, &step);
        step.coefficient = -step.coefficient;
        poly_add_product(rest, divisor, &step);
    }
}

// The same polynomial with no common factor in its coefficients; returns that factor.
static int64_t make_primitive(Poly *poly)
{
    int64_t content = 0;
    for (uint32_t i = 0; i < poly->count; i++)
        content = common_divisor(poly->terms[i].coefficient, content);
    if (content <= 1 || poly->constant == INT64_MIN)
        return 1;
    content = common_divisor(content, poly->constant);
    for (uint32_t i = 0; i < poly->count; i++)
        poly->terms[i].coefficient /= content;
    poly->constant /= content;
    return content;
}

// Cancels an atom that every term of both has, as `batch` in batch*h//(batch*w).
static bool cancel_atom(Poly *dividend, Poly *divisor)
{
    for (uint32_t i = 0; i < MOST_FACTORS && divisor->terms[0].atoms[i]; i++) {
        Poly atom, rests[2], quotients[2];
        poly_set(&atom, 0);
        poly_add_term(&atom, &(Term){1, {divisor->terms[0].atoms[i]}});
        bool cancels = true;
        for (int side = 0; side < 2; side++) {
            poly_copy(&rests[side], side ? divisor : dividend);
            divide_long(&rests[side], &atom, &quotients[side]);
            cancels &= !rests[side].count && !rests[side].constant;
        }
        if (cancels) {
            poly_copy(dividend, &quotients[0]);
            poly_copy(divisor, &quotients[1]);
            return true;
        }
    }
    return false;
}

static Dim divide_by_formula(DimPool *pool, Dim a, Dim b)
{
    Poly rest, divisor, quotient;
    poly_load(pool, a, &rest);
    poly_load(pool, b, &divisor);
    if (cancel_atom(&rest, &divisor))
        return dim_div(pool, poly_store(pool, &rest), poly_store(pool, &divisor));
    int64_t content = make_primitive(&divisor);
    divide_long(&rest, &divisor, &quotient);
    if (!rest.is_lost && !rest.count && !rest.constant)
        return dim_div(pool, poly_store(pool, &quotient), dim_of(pool, content));
    if (dim_at_most(pool, DIM(0), a) == YES && dim_at_most(pool, b, a) == NO)
        return DIM(0);
    return atom_make(pool, ATOM_DIV, a, b);
}

static Dim quotient_of(DimPool *pool, Dim a, Dim b)
{
    int64_t divisor;
    if (!dim_to_int(pool, b, &divisor))
        return divide_by_formula(pool, a, b);
    if (divisor <= 0)
        return divisor ? dim_div(pool, negated(pool, a), negated(pool, b)) : DIM_UNKNOWN;
    Poly dividend;
    poly_load(pool, a, &dividend);
    return divide_by_number(pool, &dividend, divisor);
}

Dim dim_div(DimPool *pool, Dim a, Dim b)
{
    return dim_is(b, 1) ? a : dim_memoised(pool, MEMO_DIV, a, b, quotient_of);
}

Dim dim_div_up(DimPool *pool, Dim a, Dim b)
{
    if (dim_at_most(pool, DIM(0), b) != YES)
        return negated(pool, dim_div(pool, negated(pool, a), b));
    return dim_div(pool, dim_add(pool, a, dim_sub(pool, b, DIM(1))), b);
}

Dim dim_div_toward_zero(DimPool *pool, Dim a, Dim b)
{
    if (dim_at_most(pool, DIM(0), b) == NO)
        return negated(pool, dim_div_toward_zero(pool, a, negated(pool, b)));
    if (dim_at_most(pool, DIM(0), b) == MAYBE)
        return DIM_UNKNOWN;
    return dim_add(pool, dim_div(pool, dim_max(pool, a, DIM(0)), b),
                   dim_div_up(pool, dim_min(pool, a, DIM(0)), b));
}

Dim dim_mod(DimPool *pool, Dim a, Dim b)
{
    return dim_is(b, 0) ? DIM_UNKNOWN : dim_sub(pool, a, dim_mul(pool, b, dim_div(pool, a, b)));
}
