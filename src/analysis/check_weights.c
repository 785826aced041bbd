// Findings about what weights hold, for those that have been read.
#include "analyses.h"

enum { LEAST_BYTES_TO_NOTE = 1024 };

static void report(Document *document, Findings *findings, Severity severity, const char *code,
                   WeightId id, const char *what)
{
    ValueId value = document->model->weights.items[id].value;
    Finding *finding =
        findings_add(findings, severity, code, NO_ID, value, "The weight %s %s",
                     inference_describe(document->inference, value, &findings->arena), what);
    finding->nodes = value_consumers(document->model, value);
}

void check_weight_values(Document *document, Findings *findings)
{
    const WeightId *twins = document_twins(document);
    Arena *arena = &findings->arena;
    for (WeightId id = 0; id < document->model->weights.count; id++) {
        const Weight *weight = &document->model->weights.items[id];
        const WeightStats *stats = &document->stats[id];
        bool is_large = weight_bytes(weight) >= LEAST_BYTES_TO_NOTE;
        if (!stats->is_ready || !stats->is_readable)
            continue;
        // A lone NaN or infinity is a fill value, and masks hold -inf on purpose.
        if (stats->nan && weight->tensor.count > 1)
            report(document, findings, SEVERITY_WARNING, "nan-weight", id,
                   arena_printf(arena,
                                "holds %s NaN. Training diverged, or a conversion went wrong.",
                                human_count(stats->nan).text));
        else if (stats->inf && weight->tensor.count > 1)
            report(document, findings, SEVERITY_NOTE, "inf-weight", id,
                   arena_printf(
                       arena,
                       "holds %s infinite value%s. That suits a mask; elsewhere it is an overflow.",
                       human_count(stats->inf).text, plural((uint64_t)stats->inf)));
        else if (is_large && stats->zeros == weight->tensor.count && weight->tensor.rank > 1 &&
                 !elem_is_integer(weight->tensor.elem))
            report(document, findings, SEVERITY_NOTE, "zero-weight", id,
                   "is all zeros. Was the checkpoint loaded before the export?");
        else if (is_large && twins[id] != id && stats->min != stats->max)
            report(document, findings, SEVERITY_NOTE, "duplicate-weight", id,
                   arena_printf(arena, "is a copy of %s, and wastes %s.",
                                value_label(document->model,
                                            document->model->weights.items[twins[id]].value, arena),
                                human_bytes(weight_bytes(weight)).text));
    }
}
