// Finds loops that tracing unrolled: one run of nodes, repeated over the same weights.
//
// Each node gets a signature of its op and of the weights that it reads, so layers with weights of
// their own never look alike. The gaps between the readers of one value suggest a period.
#include "analyses.h"
#include <stdlib.h>

enum { LEAST_ROUNDS = 8, ROUNDS_PAST_DOUBT = 32, MOST_READS_PER_ROUND = 64, PASSES_ALLOWED = 8 };

typedef struct {
    Document *document;
    const Model *model;
    const Roles *roles;
    IdVec nodes; // Of one graph, in order: those that work on data.
    IdVec signatures;
    uint32_t *place; // Of each node in `nodes`.
    bool *is_taken;
    int64_t comparisons_left;
} Search;

// A weight may reach its node through Identity, Transpose or DequantizeLinear.
static WeightId weight_behind(const Search *search, ValueId value)
{
    for (int step = 0;
         step < 4 && value != NO_ID && !(search->roles->values[value] & (FROM_DATA | FROM_SIZES));
         step++) {
        const Value *info = model_value(search->model, value);
        if (info->weight != NO_ID) {
            const Tensor *tensor = &search->model->weights.items[info->weight].tensor;
            return tensor->count > 1 && tensor->elem != ELEM_INT64 ? info->weight : NO_ID;
        }
        value = info->producer == NO_ID ? value_argument(search->model, value)
                                        : node_input(search->model, info->producer, 0);
    }
    return NO_ID;
}

static uint32_t signature_of(const Search *search, NodeId node)
{
    uint64_t hash = model_node(search->model, node)->op;
    FOR_IDS (value, node_reads(search->model, node)) {
        // Without export_params, weights are inputs.
        bool is_input = value != NO_ID && model_value(search->model, value)->kind == VALUE_INPUT &&
                        model_value(search->model, value)->graph == MAIN_GRAPH;
        hash = hash_mix(hash, is_input ? (uint64_t)value << 32 : weight_behind(search, value));
    }
    return (uint32_t)hash;
}

static bool repeats_at(Search *search, uint32_t at, uint32_t period)
{
    return at + period < search->nodes.count && !search->is_taken[at] &&
           !search->is_taken[at + period] && search->comparisons_left-- > 0 &&
           search->signatures.items[at] == search->signatures.items[at + period];
}

static bool walks_a_tensor(const Search *search, IdList nodes, uint32_t period)
{
    for (uint32_t i = period; i < 2 * period; i++) {
        ValueId source = node_input(search->model, nodes.items[i], 0);
        if (word_in(node_op(search->model, nodes.items[i])->type, "Slice Gather") &&
            source != NO_ID && search->roles->values[source] & FROM_DATA &&
            source == node_input(search->model, nodes.items[i + period], 0))
            return true;
    }
    return false;
}

static uint32_t readers_within(const Search *search, ValueId value, Span places)
{
    uint32_t count = 0;
    FOR_IDS (reader, value_consumers(search->model, value))
        count += search->place[reader] - places.first < places.count;
    return count;
}

// The first and last rounds often differ from the `alike` ones, but still read the same weights.
static uint32_t count_rounds(const Search *search, Span run, uint32_t period, uint32_t alike)
{
    uint32_t before = LESSER(run.first, 2 * period), rounds = alike,
             weights_left = MOST_READS_PER_ROUND;
    Span around = {run.first - before, before + run.count + 2 * period},
         round = {run.first + period, period};
    FOR_SPAN (place, round) {
        FOR_IDS (value, node_inputs(search->model, search->nodes.items[place])) {
            if (weight_behind(search, value) == NO_ID || !weights_left)
                continue;
            weights_left--;
            uint32_t reads = readers_within(search, value, around) /
                             GREATER(1, readers_within(search, value, round));
            rounds = GREATER(rounds, reads);
        }
    }
    return rounds;
}

static bool try_period(Search *search, uint32_t anchor, uint32_t period, Repeats *repeats)
{
    uint32_t first = anchor, end = anchor;
    while (repeats_at(search, end, period))
        end++;
    while (first && repeats_at(search, first - 1, period))
        first--;
    uint32_t count = (end - first) / period + 1;
    if (count < LEAST_ROUNDS || period < 2)
        return false;
    IdList nodes = {arena_copy(&search->document->arena, search->nodes.items + first,
                               (size_t)count * period, sizeof(NodeId)),
                    count * period};
    memset(search->is_taken + first, true, end + period - first);
    uint32_t rounds = count_rounds(search, (Span){first, end + period - first}, period, count);
    VEC_PUSH(*repeats, (Repeat){nodes, period, rounds, walks_a_tensor(search, nodes, period)});
    return true;
}

static void try_readers(Search *search, IdList readers, Repeats *repeats)
{
    IdVec places = {0};
    FOR_IDS (reader, readers)
        if (search->place[reader] != NO_ID && !search->is_taken[search->place[reader]])
            VEC_PUSH(places, search->place[reader]);
    uint32_t middle = places.count / 2;
    for (uint32_t reads = 1; reads <= MOST_READS_PER_ROUND && reads * LEAST_ROUNDS <= places.count;
         reads++)
        if (places.items[middle + reads] > places.items[middle] &&
            try_period(search, places.items[middle],
                       places.items[middle + reads] - places.items[middle], repeats))
            break;
    free(places.items);
}

static void search_graph(Search *search, GraphId graph, Repeats *repeats)
{
    const Model *model = search->model;
    search->nodes.count = search->signatures.count = 0;
    FOR_IDS (node, graph_order(model, graph)) {
        if (!(search->roles->nodes[node] & FROM_DATA))
            continue;
        search->place[node] = search->nodes.count;
        VEC_PUSH(search->nodes, node);
        VEC_PUSH(search->signatures, signature_of(search, node));
    }
    search->is_taken = ALLOCATE(bool, search->nodes.count);
    search->comparisons_left = (int64_t)search->nodes.count * PASSES_ALLOWED + 100000;
    // Weights first; a loop with none may still read one tensor in every round.
    for (int wants_weight = 1; wants_weight >= 0; wants_weight--) {
        FOR_SPAN (value, model_graph(model, graph)->values) {
            IdList readers = value_consumers(model, value);
            if (readers.count < LEAST_ROUNDS ||
                (weight_behind(search, value) != NO_ID) != wants_weight)
                continue;
            uint32_t found = repeats->count;
            try_readers(search, readers, repeats);
            if (!wants_weight && repeats->count > found && !repeats->items[found].walks_a_tensor)
                repeats->count = found;
        }
    }
    FOR_IDS (node, ids_of(search->nodes))
        search->place[node] = NO_ID;
    free(search->is_taken);
}

void find_repeats(Document *document, Repeats *repeats)
{
    Search search = {document, document->model, document_roles(document),
                     .place = ids_unset(document->model->nodes.count)};
    for (GraphId graph = 0; graph < document->model->graphs.count; graph++)
        if (model_graph(document->model, graph)->nodes.count >= 2 * LEAST_ROUNDS)
            search_graph(&search, graph, repeats);
    free(search.nodes.items);
    free(search.signatures.items);
    free(search.place);
}

// The dynamic size that the count should have followed: that of the axis which the rounds walk.
static const char *frozen_note(Document *document, const Repeat *repeat, Arena *arena)
{
    const Inference *inference = document->inference;
    uint32_t walked = 0;
    for (uint32_t i = 0; i < inference->constraints.count; i++) {
        const Constraint *constraint = &inference->constraints.items[i];
        if (constraint->node >= repeat->nodes.items[repeat->period] &&
            constraint->node <= repeat->nodes.items[repeat->nodes.count - 1])
            walked |= dim_symbol_mask(inference->pool, constraint->a) |
                      dim_symbol_mask(inference->pool, constraint->b);
    }
    if (walked && walked < 1u << 31)
        return arena_printf(arena,
                            "The count is frozen at %u though %s is dynamic: a shorter input "
                            "fails, and the rest of a longer one is ignored.",
                            repeat->count,
                            dim_symbol_at(inference->pool, (uint32_t)__builtin_ctz(walked))->name);
    return arena_printf(arena, "The count is frozen at %u%s.", repeat->count,
                        inference->input_dims.count ? " though the input is dynamic" : "");
}

static uint32_t shared_module(const Modules *modules, IdList nodes)
{
    uint32_t shared = modules->of_node[nodes.items[0]];
    FOR_IDS (node, nodes)
        while (modules->of_node[node] < shared ||
               modules->of_node[node] >= modules->list.items[shared].end)
            shared = modules->list.items[shared].parent;
    return shared;
}

// A round's own nodes, and the constants that only it reads, wherever the file lists them.
static uint32_t block_size(Document *document, IdList round, NodeId next)
{
    const Model *model = document->model;
    uint32_t size = next > round.items[0] ? next - round.items[0] : round.count;
    FOR_IDS (node, round) {
        FOR_IDS (value, node_inputs(model, node)) {
            NodeId producer = value_producer(model, value);
            size += producer != NO_ID && !node_inputs(model, producer).count &&
                    value_consumers(model, value).count == 1 && producer + size < round.items[0];
        }
    }
    return size;
}

static void report_repeat(Document *document, const Repeat *repeat, Findings *findings)
{
    const Model *model = document->model;
    Arena *arena = &findings->arena;
    const NodeId *round =
        repeat->nodes.items + (size_t)repeat->period * (LEAST_ROUNDS / 2); // A typical one.
    uint32_t size = block_size(document, (IdList){round, repeat->period}, round[repeat->period]);
    Text ops = {0};
    IdVec weighted = {0};
    for (uint32_t i = 0; i < repeat->period; i++) {
        if (i < 8)
            text_printf(&ops, "%s%s", i ? ", " : "",
                        arena_safe(arena, node_op(model, round[i])->type));
        if (weight_behind(&(Search){document, model, document_roles(document)},
                          node_input(model, round[i], 1)) != NO_ID)
            VEC_PUSH(weighted, round[i]);
    }
    text_add(&ops, repeat->period > 8 ? ", .." : "");
    const Modules *modules = document_modules(document);
    const Module *home = &modules->list.items[shared_module(
        modules, weighted.count ? ids_of(weighted) : (IdList){round, repeat->period})];
    const char *module =
        str_starts(home->name, "(loop") ? modules->list.items[home->parent].path : home->path;
    // A few rounds over one set of weights may be by design, as in ALBERT.
    bool is_sure = repeat->walks_a_tensor || repeat->count >= ROUNDS_PAST_DOUBT;
    Finding *finding = findings_add(
        findings, is_sure ? SEVERITY_WARNING : SEVERITY_NOTE, "unrolled-loop",
        repeat->nodes.items[0], NO_ID,
        "A block of %u nodes (%s)%s%s repeats %u times%s, %s nodes in all: %s. %s Export it as a "
        "Loop (torch.jit.script, or torch.while_loop), or export one step and loop in the caller.",
        size, text_finish(&ops, arena), *module ? " in " : "", arena_safe(arena, str_of(module)),
        repeat->count, weighted.count ? " over the same weights" : "",
        human_count((int64_t)size * repeat->count).text,
        is_sure ? "a loop that tracing unrolled" : "shared layers, or a loop that tracing unrolled",
        frozen_note(document, repeat, arena));
    finding->nodes = repeat->nodes;
    free(weighted.items);
}

void check_repeats(Document *document, Findings *findings)
{
    const Repeats *repeats = document_repeats(document);
    for (uint32_t i = 0; i < repeats->count; i++)
        report_repeat(document, &repeats->items[i], findings);
}
