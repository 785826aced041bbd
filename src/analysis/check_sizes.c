// Findings about input sizes: those that tracing baked in, and the rules that the rest obey.
#include "analyses.h"
#include <stdlib.h>

enum { MOST_RULED_DIMS = 64, MOST_RELATIONS = 6 };

static void report_baked(Document *document, Findings *findings, NodeId node, const char *sizes,
                         bool is_plural)
{
    Arena *arena = &findings->arena;
    ValueId constant = constant_operand(document, node);
    bool is_weight =
        constant != NO_ID && model_value(document->model, constant)->kind == VALUE_INITIALIZER &&
        word_in(node_op(document->model, node)->type, "Conv ConvTranspose MatMul Gemm");
    const char *cause =
        constant == NO_ID
            ? "this node allows no other"
            : arena_printf(arena, "this node reads %s, %s",
                           inference_describe(document->inference, constant, arena),
                           is_weight ? "whose size is fixed" : "a constant traced at that size");
    Finding *finding = findings_add(
        findings, SEVERITY_WARNING, "baked-size", node, NO_ID,
        "Only %s works, though the model declares %s dynamic: %s. %s", sizes,
        is_plural ? "them" : "it", cause,
        is_weight
            ? "Declare the size as fixed."
            : "Compute it from the input's shape in the source, or declare the size as fixed.");
    finding->origin = value_producer(document->model, constant);
}

static void report_baked_dims(Document *document, Findings *findings, SizeRule *rules,
                              uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        Text sizes = {0};
        uint32_t alike = 0;
        for (uint32_t k = i; k < count && rules[i].only > 0; k++) {
            if (rules[k].only > 0 && rules[k].text && rules[k].node == rules[i].node) {
                text_printf(&sizes, "%s%s", alike++ ? " and " : "", rules[k].text);
                rules[k].text = NULL;
            }
        }
        if (alike)
            report_baked(document, findings, rules[i].node, text_finish(&sizes, &findings->arena),
                         alike > 1);
    }
}

// Constraints that tie several dimensions together are shown as they stand.
static void add_relations(Document *document, Findings *findings, Text *rules, IdVec *nodes)
{
    const Inference *inference = document->inference;
    uint32_t shown = 0;
    bool has_baked = false;
    for (uint32_t i = 0; i < inference->constraints.count; i++) {
        const Constraint *constraint = &inference->constraints.items[i];
        uint32_t a = dim_symbol_mask(inference->pool, constraint->a),
                 b = dim_symbol_mask(inference->pool, constraint->b);
        if (__builtin_popcount(a | b) < 2 || shown == MOST_RELATIONS)
            continue;
        const char *text = constraint_text(inference, constraint, &findings->arena);
        bool is_fixed =
            constraint->kind != MUST_NOT_EXCEED && (!a || !b) &&
            dim_at_most(inference->pool, DIM(2), a ? constraint->b : constraint->a) == YES;
        if (is_fixed && !has_baked)
            report_baked(document, findings, constraint->node, text, true);
        has_baked |= is_fixed;
        if (is_fixed || strlen(text) > 100 || str_contains(text_str(rules), text))
            continue;
        text_printf(rules, "%s%s", rules->length ? "; " : "", text);
        VEC_PUSH(*nodes, constraint->node);
        shown++;
    }
}

void check_sizes(Document *document, Findings *findings)
{
    const Inference *inference = document->inference;
    SizeRule rules[MOST_RULED_DIMS];
    uint32_t count = 0;
    Text listed = {0};
    IdVec nodes = {0};
    for (uint32_t symbol = 0; symbol < LESSER(dim_symbol_count(inference->pool), MOST_RULED_DIMS);
         symbol++) {
        if (!dim_symbol_at(inference->pool, symbol)->is_input)
            continue;
        SizeRule rule = sizes_rule(inference, symbol, &findings->arena);
        if (rule.node == NO_ID)
            continue;
        rules[count++] = rule;
        if (rule.is_hopeless) {
            findings_add(findings, SEVERITY_WARNING, "size-constraint", rule.node, NO_ID,
                         "The nodes contradict each other: %s suits them all. Check with --dim at "
                         "the size that you use, to see which fails.",
                         rule.text);
        } else if (rule.only < 0) {
            text_printf(&listed, "%s%s", listed.length ? "; " : "", rule.text);
            VEC_PUSH(nodes, rule.node);
        }
    }
    report_baked_dims(document, findings, rules, count);
    add_relations(document, findings, &listed, &nodes);
    IdList kept = keep_ids(nodes, &findings->arena);
    if (kept.count)
        findings_add(findings, SEVERITY_NOTE, "size-constraint", kept.items[0], NO_ID,
                     "The sizes that work: %s.", listed.data)
            ->nodes = kept;
    free(listed.data);
}
