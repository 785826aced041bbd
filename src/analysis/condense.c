// Makes findings worth reading: worst first, a crowd of alike ones as one, and each with the node
// that ought to change.
#include "analyses.h"
#include <stdlib.h>

static const uint32_t most_alike[SEVERITY_COUNT] = {25, 8, 3};

void add_origins(Document *document, Findings *findings)
{
    for (uint32_t i = 0; i < findings->list.count; i++) {
        Finding *finding = &findings->list.items[i];
        if (finding->origin != NO_ID || finding->node == NO_ID)
            continue;
        if (!strcmp(finding->code, "type-mismatch") && finding->value != NO_ID)
            finding->origin = why_type_origin(document->inference, finding->value);
        if (!strcmp(finding->code, "shape-mismatch"))
            finding->origin =
                value_producer(document->model, constant_operand(document, finding->node));
    }
}

static void merge_alike(Findings *findings, IdList members)
{
    Finding *first = &findings->list.items[members.items[0]];
    IdVec nodes = {0};
    FOR_IDS (member, members) {
        Finding *finding = &findings->list.items[member];
        if (finding->node != NO_ID)
            VEC_PUSH(nodes, finding->node);
        finding->count = 0;
    }
    first->count = members.count;
    first->nodes = keep_ids(nodes, &findings->arena);
}

void condense_findings(const Model *model, Findings *findings)
{
    uint32_t count = findings->list.count, *keys = ids_unset(count);
    Interner kinds = {0};
    for (uint32_t i = 0; i < count; i++) {
        const Finding *finding = &findings->list.items[i];
        const uint64_t key[] = {finding->severity, str_hash(str_of(finding->code)),
                                finding->node == NO_ID ? NO_ID
                                                       : model_node(model, finding->node)->op};
        // Computed operands are grouped as they are found, by what can be done about them.
        if (finding->count == 1 && strcmp(finding->code, "computed-operand") != 0)
            keys[i] = intern_copy(&kinds, BYTES_OF(key), &findings->arena);
    }
    Groups alike = groups_make(keys, count, kinds.keys.count);
    for (uint32_t kind = 0; kind < kinds.keys.count; kind++) {
        IdList members = groups_at(&alike, kind);
        if (members.count > most_alike[findings->list.items[members.items[0]].severity])
            merge_alike(findings, members);
    }
    Finding *unsorted = findings->list.items;
    findings->list.items = NULL;
    findings->list.count = findings->list.capacity = 0;
    for (Severity severity = SEVERITY_ERROR; severity < SEVERITY_COUNT; severity++)
        for (uint32_t i = 0; i < count; i++)
            if (unsorted[i].severity == severity && unsorted[i].count)
                VEC_PUSH(findings->list, unsorted[i]);
    free(unsorted);
    free(keys);
    groups_free(&alike);
    interner_free(&kinds);
}
