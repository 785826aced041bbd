// Formulas as a person would write them, in Python's syntax.
#include "poly.h"
#include <stdlib.h>

typedef struct {
    int64_t coefficient;
    const char *body;
    bool is_loose; // A // or %, which needs brackets inside a product.
} Piece;

static const char *poly_text(const DimPool *pool, Poly *poly, Arena *arena);

static const char *operand_text(const DimPool *pool, Poly *poly, bool is_divisor, Arena *arena)
{
    const Term *term = &poly->terms[0];
    bool is_bare = poly->count ? poly->count == 1 && !poly->constant && term->coefficient > 0
                               : poly->constant >= 0;
    if (is_bare && poly->count)
        is_bare = lone_atom(pool, term)->kind != ATOM_DIV &&
                  (!is_divisor || (term->coefficient == 1 && !term->atoms[1]));
    const char *text = poly_text(pool, poly, arena);
    return is_bare ? text : arena_printf(arena, "(%s)", text);
}

// Writes a // or % atom, with `shift` added to its dividend.
static const char *division_text(const DimPool *pool, const Atom *atom, const char *sign,
                                 int64_t shift, Arena *arena)
{
    Poly dividend, divisor;
    poly_load(pool, atom->a, &dividend);
    poly_load(pool, atom->b, &divisor);
    dividend.constant += shift;
    return arena_printf(arena, "%s%s%s", operand_text(pool, &dividend, false, arena), sign,
                        operand_text(pool, &divisor, true, arena));
}

static const char *atom_text(const DimPool *pool, const Atom *atom, Arena *arena)
{
    if (atom->kind == ATOM_SYMBOL)
        return pool->symbols.items[atom->symbol].name;
    if (atom->kind == ATOM_DIV)
        return division_text(pool, atom, "//", 0, arena);
    return arena_printf(arena, "%s(%s, %s)", atom->kind == ATOM_MIN ? "min" : "max",
                        dim_text(pool, atom->a, arena), dim_text(pool, atom->b, arena));
}

static int compare_pieces(const void *a, const void *b)
{
    const Piece *first = a, *second = b;
    int by_sign = (first->coefficient < 0) - (second->coefficient < 0),
        by_kind = first->is_loose - second->is_loose;
    return by_sign ? by_sign : by_kind ? by_kind : strcmp(first->body, second->body);
}

static Piece term_piece(const DimPool *pool, const Term *term, Arena *arena)
{
    Piece factors[MOST_FACTORS];
    size_t count = 0;
    for (; count < MOST_FACTORS && term->atoms[count]; count++) {
        const Atom *atom = atom_at(pool, term->atoms[count]);
        factors[count] =
            (Piece){term->coefficient, atom_text(pool, atom, arena), atom->kind == ATOM_DIV};
    }
    if (count == 1)
        return factors[0];
    qsort(factors, count, sizeof *factors, compare_pieces);
    Text text = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&text, factors[i].is_loose ? "%s(%s)" : "%s%s", i ? "*" : "", factors[i].body);
    return (Piece){term->coefficient, text_finish(&text, arena), false};
}

// Takes k*(x - c*(x//c)) out of `poly` as k*(x % c), if that leaves fewer terms.
static bool take_remainder(const DimPool *pool, Poly *poly, Piece *piece, Arena *arena)
{
    int64_t divisor;
    for (uint32_t i = 0; i < poly->count; i++) {
        const Atom *atom = lone_atom(pool, &poly->terms[i]);
        if (atom->kind != ATOM_DIV || !dim_to_int(pool, atom->b, &divisor) ||
            poly->terms[i].coefficient % divisor)
            continue;
        int64_t times = -poly->terms[i].coefficient / divisor;
        Poly rest;
        poly_copy(&rest, poly);
        poly_remove_term(&rest, i);
        poly_add_dim(pool, &rest, atom->a, -times);
        if (!rest.is_lost && rest.count + 1 < poly->count) {
            *piece = (Piece){times, division_text(pool, atom, " % ", 0, arena), true};
            poly_copy(poly, &rest);
            return true;
        }
    }
    return false;
}

// (x + 1)//2 - 1 reads better as (x - 1)//2.
static const char *folded_division(const DimPool *pool, const Poly *poly, Arena *arena)
{
    if (poly->count != 1 || poly->terms[0].coefficient != 1)
        return NULL;
    const Atom *atom = lone_atom(pool, &poly->terms[0]);
    int64_t divisor;
    if (atom->kind != ATOM_DIV || !dim_to_int(pool, atom->b, &divisor) || divisor > INT32_MAX ||
        poly->constant > INT32_MAX || poly->constant < INT32_MIN)
        return NULL;
    Poly dividend;
    poly_load(pool, atom->a, &dividend);
    return dividend.constant ? division_text(pool, atom, "//", poly->constant * divisor, arena)
                             : NULL;
}

static void write_piece(Text *text, Piece piece)
{
    bool is_first = !text->length, is_negative = piece.coefficient < 0;
    unsigned long long size = is_negative ? -(unsigned long long)piece.coefficient
                                          : (unsigned long long)piece.coefficient;
    text_add(text, is_first ? (is_negative ? "-" : "") : is_negative ? " - " : " + ");
    if (size != 1 || !piece.body)
        text_printf(text, piece.body ? "%llu*" : "%llu", size);
    if (piece.body)
        text_printf(text,
                    piece.is_loose && (size != 1 || (is_first && is_negative)) ? "(%s)" : "%s",
                    piece.body);
}

static const char *poly_text(const DimPool *pool, Poly *poly, Arena *arena)
{
    const char *folded = folded_division(pool, poly, arena);
    if (folded)
        return folded;
    Piece pieces[MOST_TERMS];
    size_t count = 0;
    while (take_remainder(pool, poly, &pieces[count], arena))
        count++;
    for (uint32_t i = 0; i < poly->count; i++)
        pieces[count++] = term_piece(pool, &poly->terms[i], arena);
    qsort(pieces, count, sizeof *pieces, compare_pieces);
    Text text = {0};
    bool leads = !count || (pieces[0].coefficient < 0 && poly->constant > 0);
    if (leads)
        write_piece(&text, (Piece){poly->constant});
    for (size_t i = 0; i < count; i++)
        write_piece(&text, pieces[i]);
    if (!leads && poly->constant)
        write_piece(&text, (Piece){poly->constant});
    return text_finish(&text, arena);
}

const char *dim_text(const DimPool *pool, Dim dim, Arena *arena)
{
    Poly poly;
    poly_load(pool, dim, &poly);
    return poly.is_lost ? "?" : poly_text(pool, &poly, arena);
}

void dim_write(const DimPool *pool, Dim dim, Text *text)
{
    Poly poly;
    poly_load(pool, dim, &poly);
    const Term *term = &poly.terms[0];
    if (!poly.count && !poly.is_lost) {
        text_add_int(text, poly.constant);
    } else if (poly.count == 1 && term->coefficient == 1 && !term->atoms[1] &&
               lone_atom(pool, term)->kind == ATOM_SYMBOL && poly.constant >= 0) {
        // Nearly every size is of this form, and tables write millions of them.
        text_add(text, pool->symbols.items[lone_atom(pool, term)->symbol].name);
        if (poly.constant) {
            text_add(text, " + ");
            text_add_int(text, poly.constant);
        }
    } else {
        Arena arena = {0};
        text_add(text, dim_text(pool, dim, &arena));
        arena_free(&arena);
    }
}
