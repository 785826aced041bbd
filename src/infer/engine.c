// Walks the graphs in order, and gives each node to its rule.
#include "engine.h"
#include <stdlib.h>

enum { NODES_PER_REPORT = 4096 };

static void infer_graph(Infer *outer, GraphId id);

static OpInfo *op_info(Infer *in)
{
    const Node *node = model_node(in->model, in->node);
    const Op *op = node_op(in->model, in->node);
    OpInfo *info = &in->engine->ops[node->op];
    uint32_t function = model_graph(in->model, node->graph)->function;
    if (!info->is_ready)
        *info = (OpInfo){.versions = schema_versions(op->domain, op->type),
                         .rule = rule_for(op->domain, op->type),
                         .newest_opset = schema_newest_opset(op->domain)};
    if (!info->is_ready || info->function != function) {
        info->function = function;
        info->opset = node_opset(in->model, in->node);
        info->schema = schema_at(info->versions, info->opset);
        info->has_clean_attrs = false;
    }
    info->is_ready = true;
    return info;
}

Dim new_data_dim(Infer *in, ValueId value, uint32_t axis)
{
    const char *name = arena_printf(in->arena, "?%u", ++in->engine->data_dims);
    return dim_symbol(in->pool, (Symbol){name, str_of(name), false, value, axis});
}

// A size that is not known gets a name here, once, which then follows it downstream.
static void name_unknown_dims(Infer *in, ValueId value)
{
    Fact *fact = &in->facts[value];
    Dim *named = NULL;
    for (uint32_t axis = 0; axis < fact->rank; axis++) {
        if (dim_known(fact->dims[axis]))
            continue;
        if (!named)
            fact->dims = named = arena_copy(in->arena, fact->dims, fact->rank, sizeof(Dim));
        named[axis] = new_data_dim(in, value, axis);
    }
    if (fact->kind == TYPE_SEQUENCE && !dim_known(fact->length))
        fact->length = new_data_dim(in, value, 0);
}

void give_body_input(Infer *in, ValueId value, Fact fact)
{
    in->facts[value] = fact;
    name_unknown_dims(in, value);
}

static void fill_from_declared(Infer *in, ValueId value)
{
    Fact *fact = &in->facts[value],
         declared = fact_declared(in, model_value(in->model, value)->declared);
    if (fact->kind == TYPE_UNKNOWN) {
        *fact = declared;
    } else if (fact->kind == TYPE_TENSOR && declared.kind == TYPE_TENSOR) {
        fact->elem = fact->elem ? fact->elem : declared.elem;
        if (!fact->has_rank)
            *fact = (Fact){TYPE_TENSOR, fact->elem, .has_rank = declared.has_rank,
                           .rank = declared.rank, .dims = declared.dims};
    }
}

static void withhold_contents(Infer *in, ValueId value)
{
    if (in->engine->is_withheld && in->engine->is_withheld[value] &&
        in->facts[value].kind == TYPE_TENSOR) {
        in->facts[value].cells = NULL;
        in->facts[value].count = 0;
    }
}

static void finish_outputs(Infer *in, Trust trust, bool keeps_types)
{
    FOR_IDS (value, in->outputs) {
        if (value == NO_ID)
            continue;
        Fact *fact = &in->facts[value];
        Trust own = (Trust)GREATER(trust, fact->trust);
        withhold_contents(in, value);
        if (own == TRUST_POISONED) {
            bool keeps = keeps_types && fact->kind == TYPE_TENSOR;
            *fact = (Fact){keeps ? TYPE_TENSOR : TYPE_UNKNOWN, keeps ? fact->elem : ELEM_UNKNOWN};
        } else if (model_value(in->model, value)->declared) {
            (own == TRUST_DECLARED ? fill_from_declared : check_declared)(in, value);
        }
        fact->trust = (uint8_t)GREATER(own, fact->trust);
        name_unknown_dims(in, value);
    }
}

static bool infer_call(Infer *in, GraphId callee)
{
    IdList parameters = graph_inputs(in->model, callee), results = graph_outputs(in->model, callee);
    for (uint32_t i = 0; i < parameters.count; i++)
        in->facts[parameters.items[i]] = *input(in, i);
    in->engine->result->reach[callee] = (uint8_t)in->engine->reach;
    infer_graph(in, callee);
    for (uint32_t i = 0; i < results.count; i++)
        *output(in, i) = in->facts[results.items[i]];
    return (in->inputs.count <= parameters.count && in->outputs.count <= results.count) ||
           fail(in, "operand-count",
                "It has %u inputs and %u outputs, but its function takes %u and gives %u.",
                in->inputs.count, in->outputs.count, parameters.count, results.count);
}

// A function's input that the caller left out is as if the node had left it out.
static IdList present_inputs(Infer *in)
{
    IdList inputs = node_inputs(in->model, in->node);
    ValueId *copy = NULL;
    for (uint32_t i = 0; i < inputs.count; i++) {
        ValueId value = inputs.items[i];
        while (value != NO_ID && model_value(in->model, value)->kind == VALUE_INPUT &&
               graph_is_call(in->model, model_value(in->model, value)->graph))
            value = value_argument(in->model, value);
        if (value != NO_ID || inputs.items[i] == NO_ID)
            continue;
        if (!copy)
            inputs.items = copy = arena_copy(in->arena, inputs.items, inputs.count, sizeof *copy);
        copy[i] = NO_ID;
    }
    while (copy && inputs.count && copy[inputs.count - 1] == NO_ID)
        inputs.count--;
    return inputs;
}

// Where no rule ran, subgraphs still have nodes to show and check.
static void infer_bodies_as_declared(Infer *in)
{
    FOR_SPAN (body, model_node(in->model, in->node)->bodies) {
        if (graph_is_call(in->model, body) || in->engine->result->reach[body] != UINT8_MAX)
            continue;
        FOR_IDS (value, graph_inputs(in->model, body)) {
            Fact fact = fact_declared(in, model_value(in->model, value)->declared);
            fact.trust = TRUST_DECLARED;
            give_body_input(in, value, fact);
        }
        infer_body(in, body, REACH_MAYBE, false);
    }
}

static bool run_rule(Infer *in, const Rule *rule)
{
    for (uint32_t index = 0; rule->ranked >> index; index++)
        if ((rule->ranked >> index & 1) && !input(in, index)->has_rank)
            return true;
    return rule->infer(in);
}

static void infer_op(Infer *in)
{
    Trust trust = TRUST_INFERRED;
    bool has_types = true;
    FOR_IDS (value, in->inputs) {
        const Fact *fact = value == NO_ID ? &unknown_fact : &in->facts[value];
        trust = (Trust)GREATER(trust, fact->trust);
        has_types &= fact->trust != TRUST_POISONED || fact->elem;
    }
    OpInfo *op = op_info(in);
    in->schema = op->schema;
    Verdict verdict = check_schema(in, op);
    in->is_quiet |= trust == TRUST_POISONED;
    if (verdict == VERDICT_REFUSED)
        finish_outputs(in, TRUST_POISONED, false);
    else if (verdict == VERDICT_UNKNOWN || !op->rule)
        finish_outputs(in, GREATER(trust, TRUST_DECLARED), has_types);
    else
        finish_outputs(in, run_rule(in, op->rule) ? trust : TRUST_POISONED, has_types);
}

static void infer_node(Infer *in, NodeId id)
{
    const Model *model = in->model;
    const Node *node = model_node(model, id);
    in->node = id;
    in->outputs = node_outputs(model, id);
    in->inputs = model_graph(model, node->graph)->function == NO_ID ? node_inputs(model, id)
                                                                    : present_inputs(in);
    in->is_quiet = in->engine->is_trial;
    FOR_IDS (value, in->outputs)
        if (value != NO_ID)
            in->facts[value] = unknown_fact;
    FOR_SPAN (body, node->bodies)
        in->engine->result->reach[body] = UINT8_MAX; // Not yet inferred.
    if (node_op(model, id)->function == NO_ID) {
        infer_op(in);
    } else {
        GraphId callee =
            node_callee(model, id); // None if it recurses, which is reported elsewhere.
        finish_outputs(
            in, callee != NO_ID && infer_call(in, callee) ? TRUST_INFERRED : TRUST_POISONED, true);
    }
    infer_bodies_as_declared(in);
}

static void infer_graph(Infer *outer, GraphId id)
{
    Infer in = *outer;
    Engine *engine = in.engine;
    const Graph *graph = model_graph(in.model, id);
    in.node = NO_ID;
    in.is_quiet = engine->is_trial;
    FOR_SPAN (value, graph->values) {
        const Value *info = model_value(in.model, value);
        if (info->kind == VALUE_INITIALIZER) {
            in.facts[value] = fact_of_tensor(&in, &in.model->weights.items[info->weight].tensor);
            withhold_contents(&in, value);
            check_declared(&in, value);
        } else if (info->kind == VALUE_UNDEFINED ||
                   (info->kind == VALUE_OUTPUT && graph->first_unsorted != NO_ID)) {
            in.facts[value] =
                (Fact){.trust = TRUST_POISONED}; // In a cycle, it is read before it is made.
        }
    }
    FOR_IDS (node, graph_order(in.model, id)) {
        if (node % NODES_PER_REPORT == 0 && !progress_advance(engine->progress, NODES_PER_REPORT))
            engine->is_cancelled = true;
        if (engine->is_cancelled)
            return;
        infer_node(&in, node);
    }
}

uint32_t infer_body(Infer *in, GraphId body, Reach reach, bool is_trial)
{
    Engine *engine = in->engine;
    Reach outer_reach = engine->reach;
    bool was_trial = engine->is_trial;
    uint32_t failures = engine->failures;
    engine->reach = GREATER(outer_reach, reach);
    engine->is_trial |= is_trial;
    engine->result->reach[body] = (uint8_t)engine->reach;
    infer_graph(in, body);
    engine->reach = outer_reach;
    engine->is_trial = was_trial;
    return engine->failures - failures;
}

Inference *infer_model(const Model *model, const Bindings *bindings, Progress *progress,
                       Error *error)
{
    Inference *result = ALLOCATE(Inference, 1);
    *result = (Inference){model, dim_pool_new(), .facts = ALLOCATE(Fact, model->values.count),
                          .reach = ALLOCATE(uint8_t, model->graphs.count)};
    Engine engine = {result, progress, bindings->is_withheld,
                     .ops = ALLOCATE(OpInfo, model->ops.count)};
    Infer in = {&engine, model, result->pool, &result->arena, result->facts, NO_ID};
    progress_begin(progress, "inferring shapes", model->nodes.count);
    bool is_bound = bind_inputs(&in, bindings, error);
    if (is_bound) {
        check_structure(result);
        infer_graph(&in, MAIN_GRAPH);
    }
    free(engine.ops);
    free(engine.named_dims.items);
    interner_free(&engine.constraint_keys);
    interner_free(&engine.dim_names);
    if (is_bound && !engine.is_cancelled)
        return result;
    if (is_bound)
        error_set(error, "cancelled");
    inference_free(result);
    return NULL;
}

void inference_free(Inference *inference)
{
    if (!inference)
        return;
    dim_pool_free(inference->pool);
    arena_free(&inference->arena);
    findings_free(&inference->findings);
    free(inference->facts);
    free(inference->reach);
    free(inference->input_dims.items);
    free(inference->constraints.items);
    free(inference);
}
