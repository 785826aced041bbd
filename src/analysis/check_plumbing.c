// Findings about nodes that compute sizes: how many there are, and the operands that they feed.
#include "analyses.h"
#include <stdlib.h>

enum {
    LEAST_NODES_TO_NOTE = 50,
    LEAST_NODES_TO_WARN = 1000,
    SHOWN_PLACES = 3,
    SAMPLED_NODES = 4096,
    SHOWN_OPERANDS = 3
};
#define ALREADY_FIXED (1u << 31)

// For each symbol, whether fixing it alone would make these contents constant.
static uint32_t folded_by(const DimPool *pool, const Fact *fact)
{
    uint32_t needed = 0;
    for (uint32_t i = 0; i < fact->count; i++)
        needed |= cell_known(fact->cells[i]) ? dim_symbol_mask(pool, fact->cells[i].numerator) |
                                                   dim_symbol_mask(pool, fact->cells[i].divisor)
                                             : UINT32_MAX;
    return !needed ? UINT32_MAX : needed & (needed - 1) ? 0 : needed & ~ALREADY_FIXED;
}

// A node goes once its result is constant, or once all its readers have gone.
static void count_removable(Document *document, uint32_t *counts)
{
    const Model *model = document->model;
    const Roles *roles = document_roles(document);
    uint32_t *removed_by = ALLOCATE(uint32_t, model->nodes.count);
    for (uint32_t i = model->nodes.count; i--;) {
        NodeId node = model->order[i];
        ValueId value = node_output(model, node, 0);
        if (!(roles->nodes[node] & SHAPE_ONLY) || value == NO_ID)
            continue;
        uint32_t own = folded_by(document->inference->pool, &document->inference->facts[value]),
                 readers = UINT32_MAX;
        FOR_IDS (reader, own == UINT32_MAX ? (IdList){0} : value_consumers(model, value))
            readers &= removed_by[reader];
        removed_by[node] = own | readers;
        for (uint32_t bits = removed_by[node] & ALREADY_FIXED ? ALREADY_FIXED : removed_by[node];
             bits; bits &= bits - 1)
            counts[__builtin_ctz(bits)]++;
    }
    free(removed_by);
}

static void write_savings(Document *document, Text *text)
{
    const DimPool *pool = document->inference->pool;
    uint32_t counts[32] = {0}, listed = 0;
    count_removable(document, counts);
    text_printf(text, " %s are constant already.", human_count(counts[31]).text);
    for (uint32_t symbol = 0; symbol < LESSER(31, dim_symbol_count(pool)); symbol++)
        if (counts[symbol] && dim_symbol_at(pool, symbol)->is_input)
            text_printf(text, listed++ ? ", %s %s" : " Fixing %s would remove %s more",
                        dim_symbol_at(pool, symbol)->name, human_count(counts[symbol]).text);
    text_add(text, listed ? "." : "");
}

static const char *module_label(Document *document, NodeId node, Arena *arena)
{
    const Modules *modules = document_modules(document);
    return arena_safe(arena, str_of(modules->list.items[modules->of_node[node]].path));
}

static const char *source_label(Document *document, NodeId node, Arena *arena)
{
    return node_source_label(document->model, node, arena);
}

// The commonest labels, with their shares, from an even sample of the nodes.
static void write_places(Document *document, IdList nodes,
                         const char *(*label)(Document *, NodeId, Arena *), const char *lead,
                         Text *text)
{
    Arena arena = {0};
    Interner labels = {0};
    uint32_t sampled = LESSER(nodes.count, SAMPLED_NODES), *counts = ALLOCATE(uint32_t, sampled),
             shown = 0;
    for (uint64_t i = 0; i < sampled; i++) {
        const char *name = label(document, nodes.items[i * nodes.count / sampled], &arena);
        if (*name)
            counts[intern(&labels, str_of(name))]++;
    }
    for (; shown < LESSER(SHOWN_PLACES, labels.keys.count); shown++) {
        uint32_t top = 0;
        for (uint32_t i = 0; i < labels.keys.count; i++)
            top = counts[i] > counts[top] ? i : top;
        text_printf(text, "%s%s (%.0f%%)", shown ? ", " : lead, labels.keys.items[top].data,
                    100.0 * counts[top] / sampled);
        counts[top] = 0;
    }
    text_add(text, shown ? "." : "");
    free(counts);
    interner_free(&labels);
    arena_free(&arena);
}

void check_shape_arithmetic(Document *document, Findings *findings)
{
    const Roles *roles = document_roles(document);
    uint32_t count = roles->shape_only_count, all = document->model->nodes.count;
    if (count < LEAST_NODES_TO_NOTE || count < all / 3)
        return;
    NodeId *nodes = ARENA_NEW(&findings->arena, NodeId, count), *next = nodes;
    for (NodeId node = 0; node < all; node++)
        if (roles->nodes[node] & SHAPE_ONLY)
            *next++ = node;
    Text text = {0};
    text_printf(&text, "%s of %s nodes (%.0f%%) only compute shapes.", human_count(count).text,
                human_count(all).text, 100.0 * count / all);
    write_places(document, (IdList){nodes, count}, module_label, " Most are in ", &text);
    write_places(document, (IdList){nodes, count}, source_label, " They come from ", &text);
    write_savings(document, &text);
    text_add(&text, " Export with fewer dynamic axes, or fold them with `onnxtop export "
                    "--simplify`; `z` hides them in the browser.");
    bool is_most = count >= LEAST_NODES_TO_WARN && count > all * 0.85;
    findings_add(findings, is_most ? SEVERITY_WARNING : SEVERITY_NOTE, "shape-arithmetic", NO_ID,
                 NO_ID, "%s", text.data)
        ->nodes = (IdList){nodes, count};
    free(text.data);
}

typedef enum {
    OPERAND_HAS_ZERO,
    OPERAND_FOLDS,
    OPERAND_FOLLOWS_SIZES,
    OPERAND_FOLLOWS_DATA,
    OPERAND_KINDS
} OperandKind;

// A bit for each input that converters want as a constant.
static uint32_t wanted_constant(const Op *op)
{
    static const struct {
        const char *ops;
        uint32_t inputs;
    } wanted[] = {{"Reshape Expand Tile Squeeze Unsqueeze Split TopK OneHot CumSum Upsample "
                   "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL2",
                   0x2},
                  {"Pad", 0xA},
                  {"Slice", 0x1E},
                  {"Resize", 0xC},
                  {"Clip", 0x6}};
    for (size_t i = 0; i < COUNT_OF(wanted) && !op->domain.length; i++)
        if (word_in(op->type, wanted[i].ops))
            return wanted[i].inputs;
    return 0;
}

static bool copies_a_size(const Model *model, NodeId node, const Fact *target)
{
    const Attr *allows = node_attr(model, node, "allowzero");
    for (uint32_t i = 0;
         i < target->count && node_is(model, node, "Reshape") && !(allows && allows->integer); i++)
        if (dim_is(target->cells[i].numerator, 0))
            return true;
    return false;
}

static OperandKind classify(Document *document, NodeId node, ValueId operand)
{
    const Model *model = document->model;
    ValueId value = value_source(model, operand);
    const Fact *fact = inference_fact(document->inference, value);
    if (value == NO_ID || fact->trust == TRUST_POISONED)
        return OPERAND_KINDS;
    NodeId producer = value_producer(model, value);
    if (model_value(model, value)->kind == VALUE_INITIALIZER ||
        (producer != NO_ID && !node_inputs(model, producer).count))
        return fact_cells(fact) && copies_a_size(model, node, fact) ? OPERAND_HAS_ZERO
                                                                    : OPERAND_KINDS;
    uint8_t roles = document_roles(document)->values[value];
    if (fact_has_fixed_contents(document->inference->pool, fact) ||
        !(roles & (FROM_DATA | FROM_SIZES)))
        return OPERAND_FOLDS;
    return roles & FROM_DATA ? OPERAND_FOLLOWS_DATA : OPERAND_FOLLOWS_SIZES;
}

static void report_operand(Document *document, Findings *findings, NodeId node, uint32_t index,
                           OperandKind kind)
{
    static const char *const verdicts[OPERAND_KINDS] = {
        "is a constant",
        "is computed, but constant after folding: `onnxtop export --simplify` stores it",
        ("is computed, and depends on the input's size: `onnxtop export --simplify` with --dim "
         "stores it for fixed sizes"),
        "is computed, and depends on the input's contents, so no folding can make it constant"};
    const Model *model = document->model;
    ValueId value = node_input(model, node, index);
    const Fact *fact = inference_fact(document->inference, value);
    const char *name = infer_input_name(model, node, index);
    Text contents = {0}, result = {0};
    fact_write_contents(document->inference->pool, fact, &contents);
    fact_write_shape(document->inference->pool,
                     inference_fact(document->inference, node_output(model, node, 0)), &result);
    bool has_zero = fact_cells(fact) && copies_a_size(model, node, fact);
    Finding *finding = findings_add(
        findings, SEVERITY_NOTE, "computed-operand", node, value, "The '%s' of this %s%s%s %s.%s",
        name ? name : "operand", arena_safe(&findings->arena, node_op(model, node)->type),
        contents.length ? ", " : "",
        contents.length ? arena_printf(&findings->arena, "%s,", contents.data) : "", verdicts[kind],
        has_zero ? arena_printf(&findings->arena,
                                " Its 0 copies a size from the data, which some converters refuse; "
                                "it stands for %s.",
                                result.length ? result.data : "the same axis")
                 : "");
    finding->origin = value_producer(model, value);
    free(contents.data);
    free(result.data);
}

typedef struct {
    IdVec nodes, operands; // In step.
} Computed;

// A few are listed one by one. More are one finding for each op and kind, led by the first.
static void report_computed(Document *document, Findings *findings, Computed *computed,
                            OperandKind kind)
{
    bool is_few = computed->nodes.count <= SHOWN_OPERANDS;
    for (uint32_t i = 0; i < (is_few ? computed->nodes.count : 1); i++)
        report_operand(document, findings, computed->nodes.items[i], computed->operands.items[i],
                       kind);
    if (!is_few) {
        Finding *finding = &findings->list.items[findings->list.count - 1];
        finding->count = computed->nodes.count;
        finding->nodes = (IdList){
            arena_copy(&findings->arena, computed->nodes.items, finding->count, sizeof(NodeId)),
            finding->count};
    }
    free(computed->nodes.items);
    free(computed->operands.items);
}

void check_computed_operands(Document *document, Findings *findings)
{
    const Model *model = document->model;
    uint32_t *wanted = ALLOCATE(uint32_t, model->ops.count);
    Computed *computed = ALLOCATE(Computed, (size_t)model->ops.count * OPERAND_KINDS);
    const Roles *roles = document_roles(document);
    for (uint32_t op = 0; op < model->ops.count; op++)
        wanted[op] = wanted_constant(&model->ops.items[op]);
    for (NodeId node = 0; node < model->nodes.count; node++) {
        uint32_t op = model_node(model, node)->op;
        for (uint32_t index = 0; wanted[op] >> index && !(roles->nodes[node] & SHAPE_ONLY);
             index++) {
            OperandKind kind = wanted[op] >> index & 1
                                   ? classify(document, node, node_input(model, node, index))
                                   : OPERAND_KINDS;
            if (kind == OPERAND_KINDS)
                continue;
            VEC_PUSH(computed[op * OPERAND_KINDS + kind].nodes, node);
            VEC_PUSH(computed[op * OPERAND_KINDS + kind].operands, index);
        }
    }
    for (uint32_t i = 0; i < model->ops.count * OPERAND_KINDS; i++)
        report_computed(document, findings, &computed[i], (OperandKind)(i % OPERAND_KINDS));
    free(wanted);
    free(computed);
}
