// From an input size that fails to the nearest sizes that work.
#include "analyses.h"

uint32_t only_symbol(const Inference *inference, const Constraint *constraint)
{
    uint32_t mask = dim_symbol_mask(inference->pool, constraint->a) |
                    dim_symbol_mask(inference->pool, constraint->b);
    return __builtin_popcount(mask) == 1 && mask < 1u << 31 ? (uint32_t)__builtin_ctz(mask) : NO_ID;
}

int64_t given_size(const Document *document, const Symbol *symbol)
{
    int64_t size = -1;
    for (uint32_t i = 0; i < document->inference->input_dims.count; i++)
        if (!strcmp(document->inference->input_dims.items[i].name, symbol->name) &&
            dim_to_int(document->inference->pool, document->inference->input_dims.items[i].dim,
                       &size))
            return size;
    return -1;
}

const char *size_advice(const Inference *free_sizes, const Constraint *constraint, int64_t size,
                        const char *lead, Arena *arena)
{
    uint32_t symbol = only_symbol(free_sizes, constraint);
    int64_t *sizes = sizes_unset(free_sizes, arena);
    sizes[symbol] = size;
    if (size < 0 || constraint_holds(free_sizes->pool, constraint, sizes) != NO)
        return NULL;
    int64_t below = sizes_nearest(free_sizes, sizes, symbol, -1),
            above = sizes_nearest(free_sizes, sizes, symbol, 1);
    below = below == 1 && above > 0 ? -1 : below;
    bool has_both = below > 0 && above > 0;
    if (below <= 0 && above <= 0)
        return NULL;
    return arena_printf(arena, "%s %s=%lld; the nearest that work%s %s%s%s.", lead,
                        dim_symbol_at(free_sizes->pool, symbol)->name, (long long)size,
                        has_both ? " are" : "s is", human_count(below > 0 ? below : above).text,
                        has_both ? " and " : "", has_both ? human_count(above).text : "");
}

static void advise(const Document *document, const Inference *free_sizes, Finding *finding,
                   Arena *arena)
{
    uint32_t told = 0;
    for (uint32_t i = 0; i < free_sizes->constraints.count; i++) {
        const Constraint *constraint = &free_sizes->constraints.items[i];
        uint32_t symbol =
            constraint->node == finding->node ? only_symbol(free_sizes, constraint) : NO_ID;
        if (symbol == NO_ID || told >> symbol & 1)
            continue;
        const char *advice = size_advice(
            free_sizes, constraint, given_size(document, dim_symbol_at(free_sizes->pool, symbol)),
            "You gave", arena);
        if (advice) {
            finding->message = arena_printf(arena, "%s %s", finding->message, advice);
            told |= 1u << symbol;
        }
    }
}

void add_size_advice(Document *document, Findings *findings)
{
    for (uint32_t i = 0; i < findings->list.count && bindings_are_given(&document->bindings); i++)
        if (!strcmp(findings->list.items[i].code, "shape-mismatch"))
            advise(document, document_free_sizes(document), &findings->list.items[i],
                   &findings->arena);
}
