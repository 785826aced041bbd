// The inside of a Dim, for the files in this folder.
#pragma once
#include "onnxtop/dim.h"

enum { MOST_FACTORS = 8, MOST_TERMS = 24, MOST_WEIGHT = 160, MEMO_SLOTS = 1024 };

typedef struct {
    int64_t coefficient;
    uint32_t atoms[MOST_FACTORS]; // Descending, and 0 after the last.
} Term;

// Terms descend by their atoms. Only the used ones are stored or may be read.
typedef struct Poly {
    int64_t constant;
    uint32_t count;
    uint32_t is_lost; // It overflowed, grew too large, or was made from an unknown.
    Term terms[MOST_TERMS];
} Poly;

// The least that an input size is taken to be. It indexes bounds.
typedef enum { FROM_ZERO, FROM_ONE } Floor;

typedef enum { ATOM_SYMBOL, ATOM_DIV, ATOM_MIN, ATOM_MAX } AtomKind;

typedef struct {
    AtomKind kind;
    Dim a, b;
    uint32_t symbol, weight, symbol_mask;
    bool depends_on_data;
    int64_t low[2], high[2]; // INT64_MIN and INT64_MAX stand for no bound.
} Atom;

typedef struct {
    uint32_t weight; // About how many names and signs it takes to write.
    uint32_t symbol_mask;
    bool depends_on_data;
    int64_t assumed_low;
} Expression;

typedef enum {
    MEMO_ADD = 1,
    MEMO_SUB,
    MEMO_MUL,
    MEMO_DIV,
    MEMO_MIN,
    MEMO_MAX,
    MEMO_AT_MOST
} MemoKind;

typedef struct {
    MemoKind kind;
    Dim a, b, result;
} Memo;

struct DimPool {
    Arena arena;
    Interner polys, atom_keys;
    VEC(Expression) expressions; // In step with `polys`.
    VEC(Atom) atoms;             // Atom 0 is unused.
    VEC(Dim) atom_dims;          // In step with `atom_keys`.
    VEC(Symbol) symbols;
    bool has_assumptions;
    Memo memos[MEMO_SLOTS];
};

static inline void poly_set(Poly *poly, int64_t constant)
{
    poly->constant = constant;
    poly->count = poly->is_lost = 0;
}

static inline const Atom *atom_at(const DimPool *pool, uint32_t atom)
{
    return &pool->atoms.items[atom];
}
// The atom of a term that has just one; else an atom that is only a symbol, which no caller
// expands.
static inline const Atom *lone_atom(const DimPool *pool, const Term *term)
{
    return atom_at(pool, term->atoms[1] ? 0 : term->atoms[0]);
}

static inline int64_t floor_divide(int64_t a, int64_t b) // b is neither 0 nor, if a is least, -1.
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

void poly_load(const DimPool *pool, Dim dim, Poly *poly);
Dim poly_store(DimPool *pool, const Poly *poly);
Expression *poly_find(const DimPool *pool, const Poly *poly); // NULL if it was never stored.
void poly_copy(Poly *to, const Poly *from);
void poly_add_term(Poly *poly, const Term *term); // A term with no atoms adds to the constant.
void poly_remove_term(Poly *poly, uint32_t index);
void poly_add_scaled(Poly *poly, const Poly *more, int64_t scale);
void poly_add_dim(const DimPool *pool, Poly *poly, Dim more, int64_t scale);
void poly_add_product(Poly *poly, const Poly *factor, const Term *term);
bool poly_equal(const Poly *a, const Poly *b);
Dim atom_make(DimPool *pool, AtomKind kind, Dim a, Dim b);

int64_t poly_low(const DimPool *pool, const Poly *poly, Floor floor);
int64_t poly_high(const DimPool *pool, const Poly *poly, Floor floor);
void atom_set_bounds(const DimPool *pool, Atom *atom);

// Gives what `compute` gave for the same operands a moment ago, or calls it.
Dim dim_memoised(DimPool *pool, MemoKind kind, Dim a, Dim b, Dim (*compute)(DimPool *, Dim, Dim));
