// Arithmetic on single cells, giving what the runtime would, or unknown.
//
// Constant floats are computed in their own type. A float that follows from sizes is an exact
// fraction, kept only while float32 would round it to the same whole number.
#include "rule.h"
#include <float.h>
#include <math.h>

enum { MOST_DIVISOR = 1024, MOST_POWER = 8 };

#define UNKNOWN_CELL ((Cell){0})

Cell real_cell(double real, Elem elem)
{
    if (elem == ELEM_FLOAT32 && isfinite(real) && fabs(real) > FLT_MAX)
        return UNKNOWN_CELL;
    // Narrower floats are followed only where they are sure to be exact.
    if (elem != ELEM_FLOAT32 && elem != ELEM_FLOAT64 &&
        (elem_info(elem)->bits < 16 || fabs(real) > 256 || real != floor(real)))
        return UNKNOWN_CELL;
    return (Cell){.divisor = DIM(0), .real = elem == ELEM_FLOAT32 ? (float)real : real};
}

static Cell wrapped(DimPool *pool, Dim dim, Elem elem)
{
    const ElemInfo *info = elem_info(elem);
    int64_t number;
    if (!dim_to_int(pool, dim, &number)) // Sizes are taken to fit 32 bits.
        return info->bits >= 32 &&
                       (info->class == CLASS_SIGNED || dim_at_most(pool, DIM(0), dim) == YES)
                   ? int_cell(dim)
                   : UNKNOWN_CELL;
    if (elem == ELEM_UINT64 && number < 0)
        return UNKNOWN_CELL;
    return int_cell(dim_of(pool, elem_read_int(elem, &number, 0)));
}

static Dim integer_power(DimPool *pool, Dim base, Dim exponent)
{
    int64_t times;
    if (!dim_to_int(pool, exponent, &times) || times < 0 ||
        times > (dim_is_constant(pool, base) ? 52 : MOST_POWER))
        return DIM_UNKNOWN;
    Dim result = DIM(1);
    while (times--)
        result = dim_mul(pool, result, base);
    return result;
}

static Dim integer_result(DimPool *pool, CellOp op, Dim a, Dim b)
{
    switch (op) {
    case OP_ADD: return dim_add(pool, a, b);
    case OP_SUB: return dim_sub(pool, a, b);
    case OP_MUL:
    case OP_AND: return dim_mul(pool, a, b);
    case OP_DIV: return dim_div_toward_zero(pool, a, b);
    case OP_MOD: return dim_mod(pool, a, b);
    case OP_FMOD: return dim_sub(pool, a, dim_mul(pool, b, dim_div_toward_zero(pool, a, b)));
    case OP_POW: return integer_power(pool, a, b);
    case OP_MIN: return dim_min(pool, a, b);
    case OP_MAX: return dim_max(pool, a, b);
    case OP_OR: return dim_is(a, 1) || dim_is(b, 1) ? DIM(1) : dim_max(pool, a, b);
    case OP_EQUAL: return dim_sub(pool, DIM(1), dim_differs(pool, a, b));
    case OP_XOR: return dim_differs(pool, a, b);
    case OP_LESS: return dim_less(pool, a, b);
    case OP_GREATER: return dim_less(pool, b, a);
    case OP_AT_MOST: return dim_sub(pool, DIM(1), dim_less(pool, b, a));
    case OP_AT_LEAST: return dim_sub(pool, DIM(1), dim_less(pool, a, b));
    default: return DIM_UNKNOWN;
    }
}

static Cell real_result(CellOp op, Elem elem, double a, double b)
{
    switch (op) {
    case OP_ADD: return real_cell(a + b, elem);
    case OP_SUB: return real_cell(a - b, elem);
    case OP_MUL: return real_cell(a * b, elem);
    case OP_DIV: return real_cell(a / b, elem);
    case OP_FMOD: return real_cell(fmod(a, b), elem);
    case OP_POW: return real_cell(pow(a, b), elem);
    case OP_MIN: return isnan(a + b) ? UNKNOWN_CELL : real_cell(fmin(a, b), elem);
    case OP_MAX: return isnan(a + b) ? UNKNOWN_CELL : real_cell(fmax(a, b), elem);
    case OP_EQUAL: return int_cell(DIM(a == b));
    case OP_LESS: return int_cell(DIM(a < b));
    case OP_GREATER: return int_cell(DIM(a > b));
    case OP_AT_MOST: return int_cell(DIM(a <= b));
    case OP_AT_LEAST: return int_cell(DIM(a >= b));
    default: return UNKNOWN_CELL;
    }
}

// A constant such as 0.5 or 0.7 as a fraction. Within half of float32's least step, a product
// that should be whole rounds back to that whole number; further off, it may not.
static Cell as_fraction(DimPool *pool, Cell cell, Elem elem)
{
    if (!cell_is_real(cell))
        return cell;
    double tolerance = fabs(cell.real) * (elem == ELEM_FLOAT64 ? 0x1p-54 : 0x1p-25);
    for (int divisor = 1; divisor <= MOST_DIVISOR && fabs(cell.real) < 0x1p24; divisor++) {
        double numerator = round(cell.real * divisor);
        if (fabs(fma(cell.real, divisor, -numerator)) <= tolerance * divisor)
            return (Cell){dim_of(pool, (int64_t)numerator), DIM(divisor)};
    }
    return UNKNOWN_CELL;
}

static bool is_exact(DimPool *pool, Cell fraction)
{
    int64_t divisor;
    return dim_to_int(pool, fraction.divisor, &divisor) && divisor > 0 &&
           !(divisor & (divisor - 1));
}

static Cell make_fraction(DimPool *pool, Dim numerator, Dim divisor)
{
    if (!dim_known(numerator) || dim_at_most(pool, DIM(0), divisor) == MAYBE || dim_is(divisor, 0))
        return UNKNOWN_CELL;
    if (dim_is(dim_mod(pool, numerator, divisor), 0))
        return int_cell(dim_div(pool, numerator, divisor));
    Dim sign = DIM(dim_at_most(pool, DIM(0), divisor) == YES ? 1 : -1);
    return (Cell){dim_mul(pool, sign, numerator), dim_mul(pool, sign, divisor)};
}

// One rounding is harmless to floor and ceil; a second, as in (n/3)*3, is not.
static Cell fraction_result(DimPool *pool, CellOp op, Elem elem, Cell first, Cell second)
{
    Cell a = as_fraction(pool, first, elem), b = as_fraction(pool, second, elem);
    if (!cell_known(a) || !cell_known(b))
        return UNKNOWN_CELL;
    bool a_is_exact = is_exact(pool, a), b_is_exact = is_exact(pool, b);
    bool has_one_rounding =
        (a_is_exact && (b_is_exact || cell_is_real(second))) || (b_is_exact && cell_is_real(first));
    Dim left = dim_mul(pool, a.numerator, b.divisor), right = dim_mul(pool, b.numerator, a.divisor),
        both = dim_mul(pool, a.divisor, b.divisor);
    switch (op) {
    case OP_MUL:
        return has_one_rounding ? make_fraction(pool, dim_mul(pool, a.numerator, b.numerator), both)
                                : UNKNOWN_CELL;
    case OP_DIV: return a_is_exact && b_is_exact ? make_fraction(pool, left, right) : UNKNOWN_CELL;
    case OP_POW: return dim_is(both, 1) ? int_cell(integer_power(pool, left, right)) : UNKNOWN_CELL;
    case OP_FMOD:
        return dim_is(both, 1) ? int_cell(integer_result(pool, op, left, right)) : UNKNOWN_CELL;
    case OP_ADD:
    case OP_SUB:
    case OP_MIN:
    case OP_MAX:
        return a_is_exact || b_is_exact
                   ? make_fraction(pool, integer_result(pool, op, left, right), both)
                   : UNKNOWN_CELL;
    default:
        return op != OP_MOD && (a_is_exact || b_is_exact)
                   ? int_cell(integer_result(pool, op, left, right))
                   : UNKNOWN_CELL;
    }
}

// A float whose formula has become a constant is a real again, as it would be at given sizes.
static Cell settled(DimPool *pool, Cell cell, Elem elem)
{
    int64_t numerator, divisor;
    if (cell_is_real(cell) || !dim_to_int(pool, cell.numerator, &numerator) ||
        !dim_to_int(pool, cell.divisor, &divisor))
        return cell;
    return real_cell((double)numerator / (double)divisor, elem);
}

Cell cell_binary(DimPool *pool, CellOp op, Elem elem, Cell a, Cell b)
{
    bool gives_bool = op >= OP_EQUAL;
    if (elem_is_integer(elem)) {
        Dim result = integer_result(pool, op, cell_int(a), cell_int(b));
        return gives_bool ? int_cell(result) : wrapped(pool, result, elem);
    }
    if (cell_is_real(a) && cell_is_real(b))
        return real_result(op, elem, a.real, b.real);
    Cell result = fraction_result(pool, op, elem, a, b);
    return gives_bool ? result : settled(pool, result, elem);
}

static Cell rounded(DimPool *pool, CellOp op, Elem elem, Cell a)
{
    if (cell_is_real(a))
        return real_cell(op == OP_FLOOR  ? floor(a.real)
                         : op == OP_CEIL ? ceil(a.real)
                                         : nearbyint(a.real),
                         elem);
    if (op == OP_ROUND)
        return int_cell(cell_int(a));
    return settled(pool,
                   int_cell((op == OP_FLOOR ? dim_div : dim_div_up)(pool, a.numerator, a.divisor)),
                   elem);
}

Cell cell_unary(DimPool *pool, CellOp op, Elem elem, Cell a)
{
    Cell zero = cell_cast(pool, int_cell(DIM(0)), ELEM_INT64, elem),
         one = cell_cast(pool, int_cell(DIM(1)), ELEM_INT64, elem);
    switch (op) {
    case OP_NEG: return cell_binary(pool, OP_SUB, elem, zero, a);
    case OP_ABS: return cell_binary(pool, OP_MAX, elem, a, cell_unary(pool, OP_NEG, elem, a));
    case OP_RELU: return cell_binary(pool, OP_MAX, elem, a, zero);
    case OP_RECIPROCAL: return cell_binary(pool, OP_DIV, elem, one, a);
    case OP_NOT: return int_cell(dim_sub(pool, DIM(1), cell_int(a)));
    case OP_SQRT: return cell_is_real(a) ? real_cell(sqrt(a.real), elem) : UNKNOWN_CELL;
    case OP_SIGN:
        return cell_cast(pool,
                         cell_binary(pool, OP_SUB, ELEM_INT64,
                                     cell_binary(pool, OP_GREATER, elem, a, zero),
                                     cell_binary(pool, OP_LESS, elem, a, zero)),
                         ELEM_INT64, elem);
    default: return rounded(pool, op, elem, a);
    }
}

Cell cell_cast(DimPool *pool, Cell cell, Elem from, Elem to)
{
    if (!cell_known(cell) || from == to)
        return cell;
    if (to == ELEM_BOOL)
        return int_cell(cell_is_real(cell) ? DIM(cell.real != 0)
                                           : dim_differs(pool, cell.numerator, DIM(0)));
    if (elem_info(to)->class == CLASS_FLOAT) {
        cell = cell_is_real(cell) ? real_cell(cell.real, to) : settled(pool, cell, to);
        return cell_is_real(cell) || elem_info(to)->bits >= 32 ? cell : UNKNOWN_CELL;
    }
    if (!elem_is_integer(to) || elem_info(to)->bits < 8)
        return UNKNOWN_CELL;
    if (!cell_is_real(cell))
        return wrapped(pool, dim_div_toward_zero(pool, cell.numerator, cell.divisor), to);
    // What a float out of range becomes is up to the processor.
    Cell whole =
        fabs(cell.real) < 0x1p63 ? int_cell(dim_of(pool, (int64_t)cell.real)) : UNKNOWN_CELL;
    return dim_same(wrapped(pool, whole.numerator, to).numerator, whole.numerator) ? whole
                                                                                   : UNKNOWN_CELL;
}
