// What each value depends on, and which nodes only compute sizes.
#include "analyses.h"
#include <stdlib.h>

typedef struct {
    const Model *model;
    const Inference *inference;
    Roles *roles;
    bool *measures, *reads_type_only, *is_random;
} Flow;

static uint8_t roles_of(const Flow *flow, IdList values)
{
    uint8_t roles = 0;
    FOR_IDS (value, values)
        roles |= value == NO_ID ? 0 : flow->roles->values[value];
    return roles;
}

static void flow_forward(Flow *flow, GraphId graph);

static void flow_through_call(Flow *flow, NodeId node, GraphId callee)
{
    FOR_IDS (parameter, graph_inputs(flow->model, callee))
        flow->roles->values[parameter] =
            roles_of(flow, (IdList){(ValueId[]){value_argument(flow->model, parameter)}, 1});
    flow_forward(flow, callee);
    IdList results = graph_outputs(flow->model, callee);
    for (uint32_t i = 0; i < results.count; i++)
        if (node_output(flow->model, node, i) != NO_ID)
            flow->roles->values[node_output(flow->model, node, i)] =
                flow->roles->values[results.items[i]];
}

// A loop hands its values round, so all that it reads may reach any input of its body.
static uint8_t flow_through_bodies(Flow *flow, NodeId node)
{
    uint8_t roles = roles_of(flow, node_inputs(flow->model, node));
    FOR_SPAN (body, model_node(flow->model, node)->bodies) {
        if (graph_is_call(flow->model, body))
            continue;
        FOR_IDS (parameter, graph_inputs(flow->model, body))
            flow->roles->values[parameter] = roles_of(flow, node_reads(flow->model, node));
        flow_forward(flow, body);
        if (flow->inference->reach[body] != REACH_NEVER)
            roles |= roles_of(flow, graph_outputs(flow->model, body));
    }
    return roles;
}

static uint8_t flow_through_op(const Flow *flow, NodeId node)
{
    uint32_t op = model_node(flow->model, node)->op;
    IdList inputs = node_inputs(flow->model, node);
    if (flow->reads_type_only[op])
        inputs.count = LESSER(inputs.count, 1);
    uint8_t roles = roles_of(flow, inputs);
    const Fact *result = inference_fact(flow->inference, node_output(flow->model, node, 0));
    if (flow->measures[op] &&
        (!result->cells || fact_has_sized_contents(flow->inference->pool, result)))
        return result->cells ? FROM_SIZES : FROM_SIZES | roles;
    return flow->is_random[op] || result->trust != TRUST_INFERRED ? roles | FROM_DATA
           : flow->measures[op]                                   ? roles | FROM_SIZES
                                                                  : roles;
}

static void flow_forward(Flow *flow, GraphId graph)
{
    FOR_IDS (node, graph_order(flow->model, graph)) {
        bool has_bodies = model_node(flow->model, node)->bodies.count;
        uint8_t roles = has_bodies ? flow_through_bodies(flow, node) : flow_through_op(flow, node);
        GraphId callee = has_bodies ? node_callee(flow->model, node) : NO_ID;
        FOR_IDS (value, node_outputs(flow->model, node))
            if (value != NO_ID)
                flow->roles->values[value] = roles;
        if (callee != NO_ID)
            flow_through_call(flow, node, callee);
        flow->roles->nodes[node] =
            callee != NO_ID ? roles_of(flow, node_outputs(flow->model, node)) : roles;
    }
}

static bool is_shape_only(const Flow *flow, NodeId node)
{
    uint8_t roles = flow->roles->nodes[node];
    FOR_IDS (value, node_outputs(flow->model, node)) {
        const Fact *fact = inference_fact(flow->inference, value);
        if (roles & FROM_DATA || (value != NO_ID && !fact_cells(fact)))
            return false;
        // A small float constant counts only if nothing else reads it.
        FOR_IDS (reader, value == NO_ID || roles & FROM_SIZES || fact->elem == ELEM_INT64
                             ? (IdList){0}
                             : value_consumers(flow->model, value))
            if (!(flow->roles->nodes[reader] & SHAPE_ONLY))
                return false;
    }
    return node_outputs(flow->model, node).count;
}

static void flow_backward(Flow *flow, GraphId graph)
{
    Roles *roles = flow->roles;
    FOR_IDS (value, graph_outputs(flow->model, graph))
        roles->values[value] |= IS_NEEDED;
    IdList order = graph_order(flow->model, graph);
    for (uint32_t i = order.count; i--;) {
        NodeId node = order.items[i];
        if (is_shape_only(flow, node)) {
            roles->nodes[node] |= SHAPE_ONLY;
            roles->shape_only_count++;
        }
        if (!(roles_of(flow, node_outputs(flow->model, node)) & IS_NEEDED))
            continue;
        roles->nodes[node] |= IS_NEEDED;
        FOR_IDS (value, node_reads(flow->model, node))
            if (value != NO_ID)
                roles->values[value] |= IS_NEEDED;
    }
}

void find_roles(Document *document, Roles *roles)
{
    const Model *model = document->model;
    *roles = (Roles){ALLOCATE(uint8_t, model->values.count), ALLOCATE(uint8_t, model->nodes.count)};
    Flow flow = {
        model,
        document->inference,
        roles,
        ops_in(model, "Shape Size EyeLike"),
        ops_in(model, "CastLike"),
        ops_in(
            model,
            "RandomNormal RandomUniform RandomNormalLike RandomUniformLike Bernoulli Multinomial")};
    for (ValueId value = 0; value < model->values.count; value++)
        if (model_value(model, value)->kind == VALUE_INPUT ||
            model_value(model, value)->kind == VALUE_UNDEFINED)
            roles->values[value] = FROM_DATA;
    flow_forward(&flow, MAIN_GRAPH);
    for (GraphId graph = 0; graph < model->graphs.count; graph++)
        flow_backward(&flow, graph);
    free(flow.measures);
    free(flow.reads_type_only);
    free(flow.is_random);
}

void mark_failed(const Model *model, const Findings *findings, Roles *roles)
{
    for (uint32_t i = 0; i < findings->list.count; i++)
        for (NodeId node = findings->list.items[i].node;
             findings->list.items[i].severity == SEVERITY_ERROR && node != NO_ID;
             node = model_graph(model, model_node(model, node)->graph)->owner)
            roles->nodes[node] |= IS_FAILED;
}

ValueId constant_operand(Document *document, NodeId node)
{
    const Roles *roles = document_roles(document);
    FOR_IDS (operand, node_inputs(document->model, node)) {
        ValueId value = value_source(document->model, operand);
        if (value != NO_ID && !(roles->values[value] & (FROM_DATA | FROM_SIZES)))
            return value;
    }
    return NO_ID;
}
