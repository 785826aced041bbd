// Sizes as formulas: polynomials over symbols and the atoms //, min and max.
//
// Formulas are simplified as they are made and shared, so equal ones have equal codes. Whatever
// overflows or grows past a limit becomes unknown, and so does all that is made from an unknown.
// Functions that take a const pool are safe to call from several threads.
#pragma once
#include "onnxtop/base.h"

typedef struct DimPool DimPool;
typedef struct {
    uint32_t code;
} Dim; // 0 is unknown; an odd code holds a small integer.

#define DIM_UNKNOWN ((Dim){0})
#define DIM(small_integer) ((Dim){(uint32_t)(small_integer) << 1 | 1})

typedef enum { NO, YES, MAYBE } Answer;

typedef struct {
    const char *name;  // An identifier, or "?1" for a size that depends on data.
    Str declared;      // As the file spells it.
    bool is_input;     // Formulas assume that it is at least 1; any other symbol, at least 0.
    uint32_t value;    // The ValueId that it first appears in,
    uint32_t axis;     // and where.
    bool may_be_empty; // Even if it is an input.
    Dim dim;
} Symbol;

DimPool *dim_pool_new(void);
void dim_pool_free(DimPool *pool);
Dim dim_symbol(DimPool *pool, Symbol symbol); // Always a new one. Its name is borrowed.
uint32_t dim_symbol_count(const DimPool *pool);
const Symbol *dim_symbol_at(const DimPool *pool, uint32_t index);

static inline bool dim_known(Dim dim)
{
    return dim.code != 0;
}
static inline bool dim_same(Dim a, Dim b)
{
    return a.code == b.code && a.code;
}
static inline bool dim_is(Dim dim, int small_integer)
{
    return dim.code == DIM(small_integer).code;
}

Dim dim_of(DimPool *pool, int64_t number);
bool dim_to_int(const DimPool *pool, Dim dim, int64_t *number); // False unless it is a constant.
bool dim_is_constant(const DimPool *pool, Dim dim);
bool dim_is_formula(const DimPool *pool, Dim dim); // Known, and decided by input sizes alone.

Dim dim_add(DimPool *pool, Dim a, Dim b);
Dim dim_sub(DimPool *pool, Dim a, Dim b);
Dim dim_mul(DimPool *pool, Dim a, Dim b);
Dim dim_div(DimPool *pool, Dim a, Dim b); // Rounds down, as Python's // does.
Dim dim_div_up(DimPool *pool, Dim a, Dim b);
Dim dim_div_toward_zero(DimPool *pool, Dim a, Dim b);
Dim dim_mod(DimPool *pool, Dim a, Dim b); // Python's %.
Dim dim_min(DimPool *pool, Dim a, Dim b);
Dim dim_max(DimPool *pool, Dim a, Dim b);
void dim_cancel(DimPool *pool, Dim *a,
                Dim *b);                   // Takes what they share off both, and leaves no minus.
Dim dim_less(DimPool *pool, Dim a, Dim b); // 1 or 0, as a formula.
Dim dim_differs(DimPool *pool, Dim a, Dim b); // Likewise.
Dim dim_select(DimPool *pool, Dim one_or_zero, Dim if_one, Dim if_zero);

// A long sum, whose partial results are not stored. Zero-initialise it.
typedef struct {
    struct Poly *total;
    Dim waiting; // Added `repeats` times in a row, and not yet in the total.
    uint32_t repeats;
} DimSum;
void dim_sum_add(const DimPool *pool, DimSum *sum, Dim more);
Dim dim_sum_finish(DimPool *pool, DimSum *sum); // Frees it.

Answer dim_at_most(DimPool *pool, Dim a, Dim b);
// Whether a > b even where input sizes are 0. Only this may be the ground for an error.
bool dim_surely_above(DimPool *pool, Dim a, Dim b);
void dim_assume_at_most(DimPool *pool, Dim a, Dim b); // Later comparisons may rely on it.

// `sizes` has an entry for each symbol; a negative one is not given. False if that, a division
// by zero or an overflow leaves the result open.
bool dim_evaluate(const DimPool *pool, Dim dim, const int64_t *sizes, int64_t *result);
void dim_list_symbols(const DimPool *pool, Dim dim, IdVec *symbols); // Adds those not yet listed.
// A bit for each of the first 31 symbols that it has, and the top bit for any later one.
uint32_t dim_symbol_mask(const DimPool *pool, Dim dim);
void dim_write(const DimPool *pool, Dim dim, Text *text); // Python syntax; "?" if unknown.
const char *dim_text(const DimPool *pool, Dim dim, Arena *arena);

// Reads a formula; unknown if it is not one, or if `resolve` gives unknown for a name in it.
typedef Dim (*DimResolver)(void *context, Str name);
Dim dim_parse(DimPool *pool, Str text, DimResolver resolve, void *context);
