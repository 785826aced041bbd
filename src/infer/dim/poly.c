// Polynomials: their storage, and addition and multiplication.
#include "poly.h"
#include <stdlib.h>

enum { SMALL_LIMIT = 1 << 30 };

DimPool *dim_pool_new(void)
{
    DimPool *pool = ALLOCATE(DimPool, 1);
    VEC_PUSH(pool->atoms, (Atom){0});
    return pool;
}

void dim_pool_free(DimPool *pool)
{
    interner_free(&pool->polys);
    interner_free(&pool->atom_keys);
    free(pool->expressions.items);
    free(pool->atoms.items);
    free(pool->atom_dims.items);
    free(pool->symbols.items);
    arena_free(&pool->arena);
    free(pool);
}

static Str bytes_of(const Poly *poly)
{
    return (Str){(const char *)poly, offsetof(Poly, terms) + poly->count * sizeof(Term)};
}

static uint32_t index_of(Dim dim)
{
    return dim.code / 2 - 1;
}

static bool is_stored(Dim dim)
{
    return dim.code && !(dim.code & 1);
}

void poly_copy(Poly *to, const Poly *from)
{
    memcpy(to, from, bytes_of(from).length);
}

bool poly_equal(const Poly *a, const Poly *b)
{
    return !a->is_lost && str_equal(bytes_of(a), bytes_of(b));
}

void poly_load(const DimPool *pool, Dim dim, Poly *poly)
{
    poly_set(poly, (int32_t)dim.code >> 1);
    poly->is_lost = !dim_known(dim);
    if (is_stored(dim))
        memcpy(poly, pool->polys.keys.items[index_of(dim)].data,
               pool->polys.keys.items[index_of(dim)].length);
}

Dim poly_store(DimPool *pool, const Poly *poly)
{
    if (poly->is_lost)
        return DIM_UNKNOWN;
    if (!poly->count && poly->constant >= -SMALL_LIMIT && poly->constant < SMALL_LIMIT)
        return DIM(poly->constant);
    Expression expression = {.weight = 1, .assumed_low = INT64_MIN};
    for (const Term *term = poly->terms; term < poly->terms + poly->count; term++) {
        for (uint32_t i = 0; i < MOST_FACTORS && term->atoms[i]; i++) {
            expression.weight += atom_at(pool, term->atoms[i])->weight;
            expression.symbol_mask |= atom_at(pool, term->atoms[i])->symbol_mask;
            expression.depends_on_data |= atom_at(pool, term->atoms[i])->depends_on_data;
        }
    }
    if (expression.weight > MOST_WEIGHT)
        return DIM_UNKNOWN;
    uint32_t index = intern_copy(&pool->polys, bytes_of(poly), &pool->arena);
    if (index == pool->expressions.count)
        VEC_PUSH(pool->expressions, expression);
    return (Dim){(index + 1) * 2};
}

Expression *poly_find(const DimPool *pool, const Poly *poly)
{
    uint32_t index = intern_find(&pool->polys, bytes_of(poly));
    return index == NO_ID ? NULL : &pool->expressions.items[index];
}

static int compare_atoms(const Term *a, const Term *b)
{
    for (uint32_t i = 0; i < MOST_FACTORS && (a->atoms[i] || b->atoms[i]); i++)
        if (a->atoms[i] != b->atoms[i])
            return a->atoms[i] > b->atoms[i] ? 1 : -1;
    return 0;
}

void poly_remove_term(Poly *poly, uint32_t index)
{
    memmove(&poly->terms[index], &poly->terms[index + 1], (--poly->count - index) * sizeof(Term));
}

void poly_add_term(Poly *poly, const Term *term)
{
    if (!term->atoms[0] || !term->coefficient) {
        poly->is_lost |= __builtin_add_overflow(poly->constant, term->coefficient, &poly->constant);
        return;
    }
    uint32_t at = 0;
    int order = 1;
    while (at < poly->count && (order = compare_atoms(&poly->terms[at], term)) > 0)
        at++;
    if (order && poly->count == MOST_TERMS) {
        poly->is_lost = true;
        return;
    }
    Term *place = &poly->terms[at];
    if (order) {
        memmove(place + 1, place, (poly->count++ - at) * sizeof(Term));
        *place = *term;
    } else {
        poly->is_lost |=
            __builtin_add_overflow(place->coefficient, term->coefficient, &place->coefficient);
    }
    poly->is_lost |= place->coefficient == INT64_MIN; // So that every coefficient can be negated.
    if (!place->coefficient)
        poly_remove_term(poly, at);
}

static bool multiply_terms(const Term *a, const Term *b, Term *product)
{
    *product = (Term){0};
    for (uint32_t i = 0, j = 0;;) {
        uint32_t from_a = i < MOST_FACTORS ? a->atoms[i] : 0,
                 from_b = j < MOST_FACTORS ? b->atoms[j] : 0;
        if (!from_a && !from_b)
            return !__builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient);
        if (i + j == MOST_FACTORS)
            return false;
        product->atoms[i + j] = GREATER(from_a, from_b);
        *(from_a > from_b ? &i : &j) += 1;
    }
}

void poly_add_product(Poly *poly, const Poly *factor, const Term *term)
{
    poly->is_lost |= factor->is_lost;
    Term constant = {factor->constant}, product;
    for (uint32_t i = 0; i <= factor->count && !poly->is_lost; i++) {
        if (multiply_terms(i < factor->count ? &factor->terms[i] : &constant, term, &product))
            poly_add_term(poly, &product);
        else
            poly->is_lost = true;
    }
}

void poly_add_scaled(Poly *poly, const Poly *more, int64_t scale)
{
    poly_add_product(poly, more, &(Term){scale});
}

void poly_add_dim(const DimPool *pool, Poly *poly, Dim more, int64_t scale)
{
    Poly loaded;
    poly_load(pool, more, &loaded);
    poly_add_scaled(poly, &loaded, scale);
}

static Dim dim_of_atom(DimPool *pool, uint32_t atom)
{
    Poly poly;
    poly_set(&poly, 0);
    poly_add_term(&poly, &(Term){1, {atom}});
    return poly_store(pool, &poly);
}

Dim dim_symbol(DimPool *pool, Symbol symbol)
{
    VEC_PUSH(pool->atoms, (Atom){ATOM_SYMBOL, .symbol = pool->symbols.count, .weight = 1,
                                 .symbol_mask = 1u << LESSER(pool->symbols.count, 31),
                                 .depends_on_data = !symbol.is_input,
                                 .low = {0, symbol.is_input && !symbol.may_be_empty},
                                 .high = {INT64_MAX, INT64_MAX}});
    symbol.dim = dim_of_atom(pool, pool->atoms.count - 1);
    VEC_PUSH(pool->symbols, symbol);
    return symbol.dim;
}

uint32_t dim_symbol_count(const DimPool *pool)
{
    return pool->symbols.count;
}

const Symbol *dim_symbol_at(const DimPool *pool, uint32_t index)
{
    return &pool->symbols.items[index];
}

static Expression expression_of(const DimPool *pool, Dim dim)
{
    return is_stored(dim) ? pool->expressions.items[index_of(dim)] : (Expression){.weight = 1};
}

Dim atom_make(DimPool *pool, AtomKind kind, Dim a, Dim b)
{
    if (!dim_known(a) || !dim_known(b))
        return DIM_UNKNOWN;
    const uint32_t key[] = {kind, a.code, b.code};
    uint32_t index = intern_copy(&pool->atom_keys, BYTES_OF(key), &pool->arena);
    if (index == pool->atom_dims.count) {
        Expression first = expression_of(pool, a), second = expression_of(pool, b);
        Atom atom = {kind,
                     a,
                     b,
                     .weight = first.weight + second.weight,
                     .symbol_mask = first.symbol_mask | second.symbol_mask,
                     .depends_on_data = first.depends_on_data || second.depends_on_data};
        atom_set_bounds(pool, &atom);
        VEC_PUSH(pool->atoms, atom);
        bool is_settled = atom.low[FROM_ONE] == atom.high[FROM_ONE];
        VEC_PUSH(pool->atom_dims, is_settled ? dim_of(pool, atom.low[FROM_ONE])
                                             : dim_of_atom(pool, pool->atoms.count - 1));
    }
    return pool->atom_dims.items[index];
}

Dim dim_of(DimPool *pool, int64_t number)
{
    if (number >= -SMALL_LIMIT && number < SMALL_LIMIT)
        return DIM(number);
    Poly poly;
    poly_set(&poly, number);
    return poly_store(pool, &poly);
}

bool dim_to_int(const DimPool *pool, Dim dim, int64_t *number)
{
    *number = (int32_t)dim.code >> 1;
    if (!is_stored(dim))
        return dim_known(dim);
    Str stored = pool->polys.keys.items[index_of(dim)];
    memcpy(number, stored.data, sizeof *number);
    return stored.length == offsetof(Poly, terms);
}

bool dim_is_constant(const DimPool *pool, Dim dim)
{
    int64_t number;
    return dim_to_int(pool, dim, &number);
}

bool dim_is_formula(const DimPool *pool, Dim dim)
{
    return dim_known(dim) && !expression_of(pool, dim).depends_on_data;
}

uint32_t dim_symbol_mask(const DimPool *pool, Dim dim)
{
    return expression_of(pool, dim).symbol_mask;
}

Dim dim_memoised(DimPool *pool, MemoKind kind, Dim a, Dim b, Dim (*compute)(DimPool *, Dim, Dim))
{
    if (!dim_known(a) || !dim_known(b))
        return DIM_UNKNOWN;
    Memo *memo = &pool->memos[hash_mix(kind, (uint64_t)a.code << 32 | b.code) % MEMO_SLOTS];
    if (memo->kind != kind || memo->a.code != a.code || memo->b.code != b.code) {
        Dim result = compute(pool, a, b);
        *memo = (Memo){kind, a, b, result};
    }
    return memo->result;
}

static Dim add_scaled(DimPool *pool, Dim a, Dim b, int64_t scale)
{
    Poly poly;
    poly_load(pool, a, &poly);
    poly_add_dim(pool, &poly, b, scale);
    return poly_store(pool, &poly);
}

static Dim sum(DimPool *pool, Dim a, Dim b)
{
    return add_scaled(pool, a, b, 1);
}

static Dim difference(DimPool *pool, Dim a, Dim b)
{
    return add_scaled(pool, a, b, -1);
}

static Dim product(DimPool *pool, Dim a, Dim b)
{
    Poly left, right, result;
    poly_load(pool, a, &left);
    poly_load(pool, b, &right);
    poly_set(&result, 0);
    poly_add_scaled(&result, &left, right.constant);
    for (uint32_t i = 0; i < right.count; i++)
        poly_add_product(&result, &left, &right.terms[i]);
    return poly_store(pool, &result);
}

Dim dim_add(DimPool *pool, Dim a, Dim b)
{
    return dim_is(a, 0) ? b : dim_is(b, 0) ? a : dim_memoised(pool, MEMO_ADD, a, b, sum);
}

Dim dim_sub(DimPool *pool, Dim a, Dim b)
{
    return dim_is(b, 0) ? a : dim_memoised(pool, MEMO_SUB, a, b, difference);
}

Dim dim_mul(DimPool *pool, Dim a, Dim b)
{
    if (dim_is(a, 0) || dim_is(b, 1))
        return a;
    return dim_is(a, 1) || dim_is(b, 0) ? b : dim_memoised(pool, MEMO_MUL, a, b, product);
}

static void settle_sum(const DimPool *pool, DimSum *sum)
{
    if (!sum->total)
        sum->total = ALLOCATE(Poly, 1);
    if (sum->repeats)
        poly_add_dim(pool, sum->total, sum->waiting, sum->repeats);
    sum->repeats = 0;
}

void dim_sum_add(const DimPool *pool, DimSum *sum, Dim more)
{
    if (dim_is(more, 0))
        return;
    if (sum->repeats && more.code != sum->waiting.code)
        settle_sum(pool, sum);
    sum->waiting = more;
    sum->repeats++;
}

Dim dim_sum_finish(DimPool *pool, DimSum *sum)
{
    if (!sum->repeats)
        return DIM(0);
    settle_sum(pool, sum);
    Dim total = poly_store(pool, sum->total);
    free(sum->total);
    *sum = (DimSum){0};
    return total;
}

void dim_cancel(DimPool *pool, Dim *a, Dim *b)
{
    Poly gap, kept;
    poly_load(pool, dim_sub(pool, *a, *b), &gap);
    if (gap.is_lost)
        return;
    poly_set(&kept, GREATER(gap.constant, 0));
    for (uint32_t i = 0; i < gap.count; i++)
        if (gap.terms[i].coefficient > 0)
            poly_add_term(&kept, &gap.terms[i]);
    *a = poly_store(pool, &kept);
    *b = dim_sub(pool, *a, poly_store(pool, &gap));
}
