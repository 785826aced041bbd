// Formulas at given sizes, and the symbols that they need.
#include "poly.h"

static bool evaluate_atom(const DimPool *pool, const Atom *atom, const int64_t *sizes,
                          int64_t *result)
{
    if (atom->kind == ATOM_SYMBOL)
        return (*result = sizes[atom->symbol]) >= 0;
    int64_t a, b;
    if (!dim_evaluate(pool, atom->a, sizes, &a) || !dim_evaluate(pool, atom->b, sizes, &b))
        return false;
    if (atom->kind == ATOM_DIV && (!b || a == INT64_MIN))
        return false;
    *result = atom->kind == ATOM_DIV                ? floor_divide(a, b)
              : (a < b) == (atom->kind == ATOM_MIN) ? a
                                                    : b;
    return true;
}

bool dim_evaluate(const DimPool *pool, Dim dim, const int64_t *sizes, int64_t *result)
{
    Poly poly;
    poly_load(pool, dim, &poly);
    *result = poly.constant;
    for (const Term *term = poly.terms; term < poly.terms + poly.count; term++) {
        int64_t product = term->coefficient, factor;
        for (uint32_t i = 0; i < MOST_FACTORS && term->atoms[i]; i++)
            if (!evaluate_atom(pool, atom_at(pool, term->atoms[i]), sizes, &factor) ||
                __builtin_mul_overflow(product, factor, &product))
                return false;
        if (__builtin_add_overflow(*result, product, result))
            return false;
    }
    return !poly.is_lost;
}

static void list_once(IdVec *symbols, uint32_t symbol)
{
    FOR_IDS (listed, ids_of(*symbols))
        if (listed == symbol)
            return;
    VEC_PUSH(*symbols, symbol);
}

void dim_list_symbols(const DimPool *pool, Dim dim, IdVec *symbols)
{
    Poly poly;
    poly_load(pool, dim, &poly);
    for (const Term *term = poly.terms; term < poly.terms + poly.count; term++) {
        for (uint32_t i = 0; i < MOST_FACTORS && term->atoms[i]; i++) {
            const Atom *atom = atom_at(pool, term->atoms[i]);
            if (atom->kind == ATOM_SYMBOL) {
                list_once(symbols, atom->symbol);
            } else {
                dim_list_symbols(pool, atom->a, symbols);
                dim_list_symbols(pool, atom->b, symbols);
            }
        }
    }
}
