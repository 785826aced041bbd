// The figures that modules and ops share.
#include "tables.h"
#include <math.h>

enum { SHOWN_NODES = 12 };

static void fill_sum(Dim sum, uint32_t left_out, Field *field)
{
    field->dim = left_out && dim_is(sum, 0) ? DIM_UNKNOWN : sum;
    field->is_least = left_out && dim_known(field->dim);
}

void fill_totals(const Document *document, const Totals *totals, double time_us, uint32_t column,
                 Field *field)
{
    switch (column) {
    case TOTAL_NODES: field->number = totals->nodes; break;
    case TOTAL_PARAMETERS: field->number = totals->parameters; break;
    case TOTAL_WEIGHT_BYTES: field->number = totals->parameter_bytes; break;
    case TOTAL_FLOPS: fill_sum(totals->flops, totals->uncosted, field); break;
    case TOTAL_ACTIVATIONS: fill_sum(totals->activation_bytes, totals->unsized, field); break;
    case TOTAL_UNCOSTED: field->number = totals->uncosted; break;
    case TOTAL_UNSIZED: field->number = totals->unsized; break;
    case TOTAL_TIME: field->number = time_us; break;
    case TOTAL_SHARE: field->number = time_us / document->profile->total_us; break;
    default: field->number = totals->failed;
    }
}

const char *amount_text(Document *document, Dim dim, Human (*human)(double), Arena *arena)
{
    double estimate = document_estimate(document, dim);
    if (isnan(estimate))
        return dim_known(dim) ? dim_text(document->inference->pool, dim, arena)
                              : "not known at open sizes";
    const char *formula = dim_text(document->inference->pool, dim, arena);
    if (dim_is_constant(document->inference->pool, dim))
        return arena_string(arena, str_of(human(estimate).text));
    Text sizes = {0};
    for (uint32_t mask = dim_symbol_mask(document->inference->pool, dim) & INT32_MAX; mask;
         mask &= mask - 1)
        text_printf(&sizes, "%s%s=%lld", sizes.length ? "," : "",
                    dim_symbol_at(document->inference->pool, (uint32_t)__builtin_ctz(mask))->name,
                    (long long)document_example_sizes(document)[__builtin_ctz(mask)]);
    bool is_short = strlen(formula) <= 70;
    return arena_printf(arena, "%s at %s%s%s%s", human(estimate).text, text_finish(&sizes, arena),
                        is_short ? " (" : "", is_short ? formula : "", is_short ? ")" : "");
}

void describe_totals(Document *document, const Totals *totals, double time_us, Lines *lines)
{
    lines_add(lines, 0, NO_ID, "%s node%s, %s parameters in %s", human_count(totals->nodes).text,
              plural(totals->nodes), human_amount(totals->parameters).text,
              human_bytes(totals->parameter_bytes).text);
    if (totals->failed)
        lines_add(lines, 0, NO_ID, "%s of them fail%s", human_count(totals->failed).text,
                  totals->failed == 1 ? "s" : "")
            ->tone = TONE_ERROR;
    lines_add(lines, 0, NO_ID, "FLOPs        %s%s",
              amount_text(document, totals->flops, human_amount, &lines->arena),
              totals->uncosted ? arena_printf(&lines->arena, ", without %s nodes of unknown cost",
                                              human_count(totals->uncosted).text)
                               : "");
    lines_add(lines, 0, NO_ID, "Activations  %s%s", totals->unsized ? "at least " : "",
              amount_text(document, totals->activation_bytes, human_bytes, &lines->arena));
    if (!isnan(time_us))
        lines_add(lines, 0, NO_ID, "Time         %s, %.1f%% of all", human_time(time_us).text,
                  100 * time_us / fmax(document->profile->total_us, 1e-9));
}

void describe_readers(Document *document, IdList nodes, const char *heading, Lines *lines)
{
    if (nodes.count)
        lines_add(lines, 0, NO_ID, "%s", heading)->tone = TONE_HEADING;
    for (uint32_t i = 0; i < LESSER(nodes.count, SHOWN_NODES); i++)
        lines_add(lines, 1, nodes.items[i], "%s",
                  node_title(document->model, nodes.items[i], &lines->arena));
    if (nodes.count > SHOWN_NODES)
        lines_add(lines, 1, NO_ID, "and %s more", human_count(nodes.count - SHOWN_NODES).text)
            ->tone = TONE_FAINT;
}
