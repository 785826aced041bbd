// Findings about parts that do nothing, or that are not what they seem.
#include "analyses.h"
#include <stdlib.h>

enum { SHOWN_NAMES = 4 };

static const char *names_of(const Model *model, IdVec values, Arena *arena)
{
    Text text = {0};
    for (uint32_t i = 0; i < LESSER(values.count, SHOWN_NAMES); i++)
        text_printf(&text, "%s%s", i ? ", " : "", value_label(model, values.items[i], arena));
    text_add(&text, values.count > SHOWN_NAMES ? ", .." : "");
    return text_finish(&text, arena);
}

static void check_outputs(Document *document, Findings *findings)
{
    const Model *model = document->model;
    const Roles *roles = document_roles(document);
    bool has_inputs = false, has_live_output = false;
    FOR_IDS (value, graph_inputs(model, MAIN_GRAPH))
        has_inputs |= model_value(model, value)->kind == VALUE_INPUT;
    FOR_IDS (value, graph_outputs(model, MAIN_GRAPH))
        has_live_output |= roles->values[value] & FROM_DATA;
    FOR_IDS (value, has_inputs ? graph_outputs(model, MAIN_GRAPH) : (IdList){0}) {
        const Fact *fact = inference_fact(document->inference, value);
        bool reads_sizes = roles->values[value] & FROM_SIZES;
        // Beside real outputs, a list of sizes is there on purpose.
        if (roles->values[value] & FROM_DATA ||
            (has_live_output && reads_sizes && elem_is_integer(fact->elem) && fact_cells(fact)))
            continue;
        findings_add(findings, SEVERITY_WARNING, "constant-output", value_producer(model, value),
                     value,
                     "The output %s does not depend on the contents of any input%s. Tracing keeps "
                     "only tensor operations: look for NumPy, .item(), .data or torch.tensor(x) on "
                     "the way to it.",
                     inference_describe(document->inference, value, &findings->arena),
                     reads_sizes ? ", only on its shape" : "");
    }
}

static bool is_read_as_parameter(const Model *model, ValueId value, NodeId reader)
{
    Str type = node_op(model, reader)->type;
    if (word_in(type, "Identity Transpose")) {
        ValueId output = node_output(model, reader, 0);
        IdList next = output == NO_ID ? (IdList){0} : value_consumers(model, output);
        return next.count && !word_in(node_op(model, next.items[0])->type, "Identity Transpose") &&
               is_read_as_parameter(model, output, next.items[0]);
    }
    if (word_in(type, "Conv ConvTranspose BatchNormalization InstanceNormalization "
                      "LayerNormalization GroupNormalization PRelu Gemm"))
        return node_input(model, reader, 0) != value;
    return word_in(type, "LSTM GRU RNN") &&
           (node_input(model, reader, 1) == value || node_input(model, reader, 2) == value);
}

static bool is_named_as_parameter(Str name)
{
    return str_ends(name, ".weight") || str_ends(name, ".bias") ||
           str_ends(name, ".running_mean") || str_ends(name, ".running_var") ||
           str_starts(name, "onnx::Conv_") || str_starts(name, "onnx::MatMul_");
}

// An op test has its weights as inputs too, so a lone node proves nothing unless names agree.
static void check_inputs(Document *document, Findings *findings)
{
    const Model *model = document->model;
    IdVec weights = {0}, unused = {0}, readers = {0};
    double parameters = 0;
    bool is_named = false;
    FOR_IDS (value, graph_inputs(model, MAIN_GRAPH)) {
        const Fact *fact = inference_fact(document->inference, value);
        IdList consumers = value_consumers(model, value);
        if (model_value(model, value)->kind != VALUE_INPUT)
            continue;
        bool has_name = is_named_as_parameter(model_value(model, value)->name);
        if (fact_is_static(document->inference->pool, fact) && !elem_is_integer(fact->elem) &&
            consumers.count &&
            (has_name || is_read_as_parameter(model, value, consumers.items[0]))) {
            VEC_PUSH(weights, value);
            VEC_PUSH(readers, consumers.items[0]);
            parameters +=
                document_estimate(document, fact_element_count(document->inference->pool, fact));
            is_named |= has_name;
        } else if (!(document_roles(document)->values[value] & IS_NEEDED)) {
            VEC_PUSH(unused, value);
        }
    }
    IdList nodes = keep_ids(readers, &findings->arena);
    if (is_named || (weights.count > 1 && model->nodes.count > 1 &&
                     model_parameters(model, &(double){0}) < parameters))
        findings_add(findings, SEVERITY_WARNING, "missing-weights", NO_ID, weights.items[0],
                     "%u input%s weights (%s), with %s parameters that the file does not hold. "
                     "Export with export_params=True.",
                     weights.count, weights.count == 1 ? " is really among the" : "s are really",
                     names_of(model, weights, &findings->arena), human_amount(parameters).text)
            ->nodes = nodes;
    if (unused.count)
        findings_add(findings, SEVERITY_NOTE, "unused-input", NO_ID, unused.items[0],
                     "No output depends on the input%s %s, yet each run must supply %s.",
                     plural(unused.count), names_of(model, unused, &findings->arena),
                     unused.count == 1 ? "it" : "them");
    free(weights.items);
    free(unused.items);
}

static void check_unused(Document *document, Findings *findings)
{
    const Model *model = document->model;
    const Roles *roles = document_roles(document);
    IdVec weights = {0}, dead = {0};
    double bytes = 0;
    for (WeightId id = 0; id < model->weights.count; id++) {
        const Weight *weight = &model->weights.items[id];
        if (!(roles->values[weight->value] & IS_NEEDED) &&
            value_producer(model, weight->value) == NO_ID) {
            VEC_PUSH(weights, weight->value);
            bytes += weight_bytes(weight);
        }
    }
    for (NodeId node = 0; node < model->nodes.count; node++)
        if (!(roles->nodes[node] & IS_NEEDED))
            VEC_PUSH(dead, node);
    IdList nodes = keep_ids(dead, &findings->arena);
    if (weights.count)
        findings_add(findings, SEVERITY_NOTE, "unused-weight", NO_ID, weights.items[0],
                     "No output depends on %u initializer%s of %s (%s); `onnxtop export "
                     "--simplify` drops them.",
                     weights.count, plural(weights.count), human_bytes(bytes).text,
                     names_of(model, weights, &findings->arena));
    if (nodes.count)
        findings_add(findings, SEVERITY_NOTE, "unused-node", nodes.items[0], NO_ID,
                     "No output depends on %s node%s, which the runtime may still run; `onnxtop "
                     "export --simplify` drops them.",
                     human_count(nodes.count).text, plural(nodes.count))
            ->nodes = nodes;
    free(weights.items);
}

static void check_branches(Document *document, Findings *findings)
{
    const Model *model = document->model;
    IdVec decided = {0};
    uint32_t in_functions = 0;
    for (GraphId graph = 1; graph < model->graphs.count; graph++) {
        NodeId owner = model_graph(model, graph)->owner;
        if (document->inference->reach[graph] == REACH_NEVER &&
            document->inference->reach[model_node(model, owner)->graph] != REACH_NEVER &&
            node_is(model, owner, "If")) {
            VEC_PUSH(decided, owner);
            in_functions += model_graph(model, graph)->function != NO_ID;
        }
    }
    IdList nodes = keep_ids(decided, &findings->arena);
    if (nodes.count)
        findings_add(
            findings, SEVERITY_NOTE, "decided-branch", nodes.items[0], NO_ID,
            "%s If node%s%s always take%s the same branch%s. Converters stumble over them; "
            "`onnxtop export --simplify` keeps only the branch that runs.",
            human_count(nodes.count).text, plural(nodes.count),
            in_functions ? arena_printf(&findings->arena, " (%u in functions)", in_functions) : "",
            nodes.count == 1 ? "s" : "",
            bindings_are_given(&document->bindings) ? " at these sizes"
            : document->inference->input_dims.count ? " for inputs that are not empty"
                                                    : "")
            ->nodes = nodes;
}

void check_dead_parts(Document *document, Findings *findings)
{
    // What is cut off by a missing or doubled name only seems unused.
    bool is_whole = !document->model->redefinitions.count && !document->model->cycle_entries.count;
    for (uint32_t i = 0; i < document->inference->findings.list.count; i++)
        is_whole &=
            strcmp(document->inference->findings.list.items[i].code, "undefined-value") != 0;
    check_branches(document, findings);
    if (!is_whole)
        return;
    check_outputs(document, findings);
    check_inputs(document, findings);
    check_unused(document, findings);
}
