// Facts: questions about them, and how they read.
#include "rule.h"

enum { SHOWN_CELLS = 16, SHOWN_CELLS_BESIDE_TYPE = 8 };

const Fact unknown_fact = {0};

const Fact *inference_fact(const Inference *inference, ValueId value)
{
    return inference && value != NO_ID ? &inference->facts[value] : &unknown_fact;
}

bool fact_is_static(const DimPool *pool, const Fact *fact)
{
    for (uint32_t axis = 0; axis < fact->rank; axis++)
        if (!dim_is_constant(pool, fact->dims[axis]))
            return false;
    return fact->has_rank;
}

static bool all_cells_are(const DimPool *pool, const Fact *fact,
                          bool (*holds)(const DimPool *, Dim))
{
    const Cell *cells = fact_cells(fact);
    for (uint32_t i = 0; cells && i < fact->count; i++)
        if (!holds(pool, cells[i].divisor) ||
            (!cell_is_real(cells[i]) && !holds(pool, cells[i].numerator)))
            return false;
    return cells != NULL;
}

bool fact_has_fixed_contents(const DimPool *pool, const Fact *fact)
{
    return all_cells_are(pool, fact, dim_is_constant);
}

bool fact_has_sized_contents(const DimPool *pool, const Fact *fact)
{
    return all_cells_are(pool, fact, dim_is_formula);
}

Dim fact_element_count(DimPool *pool, const Fact *fact)
{
    Dim count = fact->has_rank ? DIM(1) : DIM_UNKNOWN;
    for (uint32_t axis = 0; axis < fact->rank; axis++)
        count = dim_mul(pool, count, fact->dims[axis]);
    return count;
}

static const char *container_name(const Fact *fact)
{
    return fact->kind == TYPE_SEQUENCE   ? "sequence"
           : fact->kind == TYPE_OPTIONAL ? "optional"
                                         : "map";
}

static void write_fact(const DimPool *pool, const Fact *fact, Text *text)
{
    const char *elem = pool ? elem_info(fact->elem)->short_name : elem_info(fact->elem)->name;
    if (fact->kind == TYPE_UNKNOWN || fact->kind == TYPE_TENSOR || fact->kind == TYPE_OPAQUE) {
        text_add(text, fact->kind == TYPE_OPAQUE ? "opaque" : elem);
        if (pool)
            fact_write_shape(pool, fact, text);
        return;
    }
    text_printf(text, "%s(", container_name(fact));
    if (fact->kind == TYPE_MAP)
        text_printf(text, "%s,", elem);
    write_fact(pool, fact->items, text);
    text_add(text, ")");
}

void fact_write_type(const Fact *fact, Text *text)
{
    write_fact(NULL, fact, text);
}

void fact_write(const DimPool *pool, const Fact *fact, Text *text)
{
    write_fact(pool, fact, text);
}

void fact_write_shape(const DimPool *pool, const Fact *fact, Text *text)
{
    if (!fact->has_rank)
        return;
    text_add(text, "[");
    for (uint32_t axis = 0; axis < fact->rank; axis++) {
        text_add(text, axis ? "," : "");
        dim_write(pool, fact->dims[axis], text);
    }
    text_add(text, "]");
}

static void write_cell(const DimPool *pool, Cell cell, Text *text)
{
    if (cell_is_real(cell)) {
        text_printf(text, "%g", cell.real);
        return;
    }
    bool is_fraction = cell_known(cell) && !dim_is(cell.divisor, 1);
    text_add(text, is_fraction ? "(" : "");
    dim_write(pool, cell.numerator, text);
    if (is_fraction) {
        text_add(text, ")/(");
        dim_write(pool, cell.divisor, text);
        text_add(text, ")");
    }
}

void fact_write_contents(const DimPool *pool, const Fact *fact, Text *text)
{
    const Cell *cells = fact_cells(fact);
    bool is_any_known = cells && !fact->count;
    for (uint32_t i = 0; cells && i < fact->count; i++)
        is_any_known |= cell_known(cells[i]);
    if (!is_any_known)
        return;
    text_add(text, fact->rank ? "[" : "");
    for (uint32_t i = 0; i < LESSER(fact->count, SHOWN_CELLS); i++) {
        text_add(text, i ? "," : "");
        write_cell(pool, cells[i], text);
    }
    text_add(text, fact->count > SHOWN_CELLS ? ",..]" : fact->rank ? "]" : "");
}

const char *fact_text(const DimPool *pool, const Fact *fact, Arena *arena)
{
    Text text = {0}, contents = {0};
    fact_write(pool, fact, &text);
    if (fact->count <= SHOWN_CELLS_BESIDE_TYPE &&
        (fact->count <= 1 || elem_is_integer(fact->elem) || fact->rank == 1))
        fact_write_contents(pool, fact, &contents);
    if (contents.length)
        text_printf(&text, " = %s", text_finish(&contents, arena));
    return text_finish(&text, arena);
}

const char *inference_describe(const Inference *inference, ValueId value, Arena *arena)
{
    return arena_printf(arena, "%s %s", value_label(inference->model, value, arena),
                        fact_text(inference->pool, inference_fact(inference, value), arena));
}
