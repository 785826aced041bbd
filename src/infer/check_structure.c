// Faults in how a model is put together, whatever its shapes.
#include "engine.h"
#include <stdlib.h>

enum { NEWEST_IR_VERSION = 14, MOST_HINTS = 20, LOOKAHEAD = 16 };

static void check_versions(const Model *model, Findings *findings)
{
    if (!model->opsets.count)
        findings_add(findings, SEVERITY_ERROR, "opset", NO_ID, NO_ID,
                     "The model imports no opset, so no runtime knows what its ops mean. If it was "
                     "copied, the end of the file may be cut off.");
    if (model->ir_version <= 0)
        findings_add(findings, SEVERITY_ERROR, "ir-version", NO_ID, NO_ID,
                     "The model states no IR version. Set model.ir_version.");
    if (model->ir_version > NEWEST_IR_VERSION)
        findings_add(findings, SEVERITY_WARNING, "ir-version", NO_ID, NO_ID,
                     "IR version %lld is newer than %d, the newest that this onnxtop knows.",
                     (long long)model->ir_version, NEWEST_IR_VERSION);
    for (const Opset *opset = model->opsets.items;
         opset < model->opsets.items + model->opsets.count; opset++) {
        int64_t newest = schema_newest_opset(opset->domain);
        if (newest > 0 && opset->version > newest)
            findings_add(findings, SEVERITY_WARNING, "opset", NO_ID, NO_ID,
                         "Opset %lld of %s is newer than %lld, the newest that this onnxtop knows; "
                         "its ops are read as of %lld.",
                         (long long)opset->version,
                         opset->domain.length ? arena_safe(&findings->arena, opset->domain)
                                              : "ai.onnx",
                         (long long)newest, (long long)newest);
    }
}

// ONNX Runtime supplies an import for the domains that it knows.
static void check_imports(const Model *model, Findings *findings)
{
    bool *is_checked = ALLOCATE(bool, model->ops.count);
    for (NodeId node = 0; node < model->nodes.count && model->opsets.count; node++) {
        const Op *op = node_op(model, node);
        if (is_checked[model_node(model, node)->op])
            continue;
        is_checked[model_node(model, node)->op] = true;
        bool is_known = schema_versions(op->domain, op->type).count;
        if (node_opset(model, node) == INT64_MAX)
            findings_add(
                findings, is_known ? SEVERITY_WARNING : SEVERITY_ERROR, "opset", node, NO_ID,
                "The model imports no opset for the domain %s%s. Add it to opset_import.",
                op->domain.length ? arena_safe(&findings->arena, op->domain) : "ai.onnx",
                is_known ? ", so ONNX Runtime takes its newest and other tools refuse it" : "");
    }
    free(is_checked);
}

static void report_undefined(const Model *model, Findings *findings, ValueId id, bool with_hint)
{
    const Value *value = model_value(model, id);
    Nearest nearest = {.wanted = value->name};
    FOR_SPAN (other, with_hint ? model_graph(model, value->graph)->values : (Span){0})
        if (model_value(model, other)->kind != VALUE_UNDEFINED)
            nearest_offer(&nearest, model_value(model, other)->name);
    IdList readers = value_consumers(model, id);
    Finding *finding = findings_add(
        findings, SEVERITY_ERROR, "undefined-value", readers.count ? readers.items[0] : NO_ID, id,
        "%s is %s, but no node, input or initializer defines it. It was probably removed or "
        "renamed.%s",
        value_label(model, id, &findings->arena), readers.count ? "read" : "listed as an output",
        nearest_hint(&nearest, &findings->arena));
    finding->nodes = readers;
}

static void check_values(const Model *model, Findings *findings)
{
    uint32_t undefined = 0;
    for (ValueId value = 0; value < model->values.count; value++)
        if (model_value(model, value)->kind == VALUE_UNDEFINED)
            report_undefined(model, findings, value, undefined++ < MOST_HINTS);
    for (uint32_t i = 0; i < model->redefinitions.count; i++) {
        Redefinition twice = model->redefinitions.items[i];
        NodeId first = value_producer(model, twice.first),
               again = value_producer(model, twice.again);
        // ONNX Runtime keeps the last of two initializers.
        bool runs = model_value(model, twice.first)->kind == VALUE_INITIALIZER &&
                    model_value(model, twice.again)->kind == VALUE_INITIALIZER;
        Finding *finding = findings_add(
            findings, runs ? SEVERITY_WARNING : SEVERITY_ERROR, "duplicate-name",
            again != NO_ID ? again : first, twice.first,
            "The value %s is defined twice: by %s and by %s. Each value needs a name of its own.",
            value_label(model, twice.first, &findings->arena),
            first == NO_ID ? "an input or initializer" : node_label(model, first, &findings->arena),
            again == NO_ID ? "an input or initializer"
                           : node_label(model, again, &findings->arena));
        finding->origin = again != NO_ID ? first : NO_ID;
    }
    FOR_IDS (value, graph_inputs(model, MAIN_GRAPH))
        if (model_value(model, value)->kind == VALUE_INPUT && !model_value(model, value)->declared)
            findings_add(findings, SEVERITY_ERROR, "declared-type", NO_ID, value,
                         "The input %s has no type. Declare one.",
                         value_label(model, value, &findings->arena));
}

// The table holds ids alone and is fetched ahead, as a million cache misses would cost 0.1 s.
static void check_node_names(const Model *model, Findings *findings, Span nodes)
{
    uint32_t size = 2, hashes[LOOKAHEAD] = {0}, end = nodes.first + nodes.count;
    while (size <= nodes.count + nodes.count / 2)
        size *= 2;
    struct {
        uint32_t hash, node_plus_one;
    } *slots = memory_zeroed(size, sizeof *slots);
    for (NodeId ahead = nodes.first; ahead < end + LOOKAHEAD; ahead++) {
        uint32_t *hash = &hashes[ahead % LOOKAHEAD], at = *hash & (size - 1);
        NodeId node = ahead - LOOKAHEAD;
        if (ahead >= nodes.first + LOOKAHEAD && model_node(model, node)->name.length) {
            while (slots[at].node_plus_one &&
                   (slots[at].hash != *hash ||
                    !str_equal(model_node(model, slots[at].node_plus_one - 1)->name,
                               model_node(model, node)->name)))
                at = (at + 1) & (size - 1);
            if (slots[at].node_plus_one)
                findings_add(findings, SEVERITY_ERROR, "duplicate-name", node, NO_ID,
                             "Nodes #%u and #%u are both named %s, which ONNX Runtime refuses; "
                             "`onnxtop export --fix` renames one.",
                             slots[at].node_plus_one - 1, node,
                             node_label(model, node, &findings->arena))
                    ->origin = slots[at].node_plus_one - 1;
            slots[at].hash = *hash;
            slots[at].node_plus_one = node + 1;
        }
        if (ahead + LOOKAHEAD < end)
            __builtin_prefetch(model_node(model, ahead + LOOKAHEAD)->name.data);
        if (ahead < end) {
            *hash = (uint32_t)str_hash(model_node(model, ahead)->name);
            __builtin_prefetch(&slots[*hash & (size - 1)], 1);
        }
    }
    free(slots);
}

static void check_graphs(const Model *model, Findings *findings)
{
    FOR_IDS (node, ids_of(model->cycle_entries))
        findings_add(
            findings, SEVERITY_ERROR, "cycle", node, NO_ID,
            "The graph has a cycle: this node needs a value that is computed from its own output.");
    for (GraphId id = 0; id < model->graphs.count; id++) {
        const Graph *graph = model_graph(model, id);
        if (graph->first_unsorted != NO_ID && !model->cycle_entries.count)
            findings_add(
                findings, SEVERITY_WARNING, "unsorted", graph->first_unsorted, NO_ID,
                "The file lists this node before one that it reads from. ONNX Runtime sorts them; "
                "onnx.checker and most converters do not. `onnxtop export --fix` sorts them.");
        if (graph->function == NO_ID) // The runtime renames a function's nodes as it inlines them.
            check_node_names(model, findings, graph->nodes);
    }
    for (NodeId node = 0; node < model->nodes.count && model->functions.count; node++)
        if (node_op(model, node)->function != NO_ID && node_callee(model, node) == NO_ID)
            findings_add(findings, SEVERITY_ERROR, "cycle", node, NO_ID,
                         "The function %s is recursive: it leads to a function that calls itself, "
                         "which ONNX does not allow.",
                         arena_safe(&findings->arena, node_op(model, node)->type));
}

// One finding for each data file, however many tensors lie in it.
static void check_weights(const Model *model, Findings *findings)
{
    Interner files = {0};
    IdVec file_findings = {0};
    for (WeightId id = 0; id < model->weights.count; id++) {
        const Weight *weight = &model->weights.items[id];
        Error why;
        DataStatus status = tensor_check(model, &weight->tensor, &why);
        NodeId producer = value_producer(model, weight->value);
        if (status == DATA_BROKEN && producer == NO_ID) // The rule for Constant reports its own.
            findings_add(findings, SEVERITY_ERROR, "bad-tensor", NO_ID, weight->value,
                         "The initializer %s is broken: %s.",
                         value_label(model, weight->value, &findings->arena), why.message);
        if (status != DATA_ABSENT && status != DATA_REFUSED)
            continue;
        uint32_t file = intern(&files, weight->tensor.location);
        if (file < file_findings.count) {
            findings->list.items[file_findings.items[file]].count++;
            continue;
        }
        VEC_PUSH(file_findings, findings->list.count);
        findings_add(findings, status == DATA_REFUSED ? SEVERITY_ERROR : SEVERITY_WARNING,
                     "missing-data", producer, weight->value,
                     "The weight %s cannot be read: %s. The model needs its data file, whole, in "
                     "its own folder.",
                     value_label(model, weight->value, &findings->arena), why.message);
    }
    interner_free(&files);
    free(file_findings.items);
}

void check_structure(Inference *inference)
{
    check_versions(inference->model, &inference->findings);
    check_imports(inference->model, &inference->findings);
    check_values(inference->model, &inference->findings);
    check_graphs(inference->model, &inference->findings);
    check_weights(inference->model, &inference->findings);
}
