// Static costs by node, module and op, and the most memory that is live at once.
#include "analyses.h"
#include <math.h>
#include <stdlib.h>

double weight_bytes(const Weight *weight)
{
    const Tensor *tensor = &weight->tensor;
    bool is_dense = tensor->elem != ELEM_STRING && tensor->storage != STORED_SPARSE;
    return is_dense ? (double)GREATER(elem_bytes(tensor->elem, tensor->count), 0)
                    : (double)tensor->message.length;
}

double model_parameters(const Model *model, double *bytes)
{
    double count = *bytes = 0;
    for (WeightId weight = 0; weight < model->weights.count; weight++) {
        count += (double)GREATER(model->weights.items[weight].tensor.count, 0);
        *bytes += weight_bytes(&model->weights.items[weight]);
    }
    return count;
}

static Dim value_bytes(const Inference *inference, ValueId value)
{
    const Fact *fact = inference_fact(inference, value);
    unsigned bits = elem_info(fact->elem)->bits;
    if (!bits)
        return DIM_UNKNOWN;
    Dim count = fact_element_count(inference->pool, fact);
    return bits % 8
               ? dim_div_up(inference->pool, dim_mul(inference->pool, count, DIM(bits)), DIM(8))
               : dim_mul(inference->pool, count, DIM(bits / 8));
}

static void add_totals(DimPool *pool, Totals *totals, const Totals *more)
{
    totals->nodes += more->nodes;
    totals->uncosted += more->uncosted;
    totals->unsized += more->unsized;
    totals->failed += more->failed;
    totals->parameters += more->parameters;
    totals->parameter_bytes += more->parameter_bytes;
    totals->flops = dim_add(pool, totals->flops, more->flops);
    totals->activation_bytes = dim_add(pool, totals->activation_bytes, more->activation_bytes);
}

static Totals *new_totals(Arena *arena, uint32_t count)
{
    Totals *totals = ARENA_NEW(arena, Totals, count);
    for (uint32_t i = 0; i < count; i++)
        totals[i].flops = totals[i].activation_bytes = DIM(0);
    return totals;
}

static void sum_nodes(Document *document, const Costs *costs, IdList nodes, Totals *totals)
{
    DimPool *pool = document->inference->pool;
    const Roles *roles = document_roles(document);
    DimSum flops = {0}, bytes = {0};
    FOR_IDS (node, nodes) {
        bool is_known = dim_is_formula(pool, costs->flops[node]),
             is_call = node_op(document->model, node)->function != NO_ID;
        totals->nodes++;
        totals->uncosted += !is_known;
        totals->failed += roles->nodes[node] & IS_FAILED && !is_call;
        if (is_known)
            dim_sum_add(pool, &flops, costs->flops[node]);
        if (!(roles->nodes[node] & FROM_DATA) || is_call)
            continue;
        if (dim_is_formula(pool, costs->output_bytes[node]))
            dim_sum_add(pool, &bytes, costs->output_bytes[node]);
        else
            totals->unsized++;
    }
    totals->flops = dim_sum_finish(pool, &flops);
    totals->activation_bytes = dim_sum_finish(pool, &bytes);
}

// A weight counts for the first node that works with it, inside the function that it is given to.
static NodeId weight_user(const Model *model, ValueId value)
{
    NodeId user = NO_ID;
    for (int step = 0; step < MOST_NESTING && value != NO_ID && value_consumers(model, value).count;
         step++) {
        user = value_consumers(model, value).items[0];
        GraphId callee = node_callee(model, user);
        ValueId next = node_is(model, user, "Identity") ? node_output(model, user, 0) : NO_ID;
        FOR_IDS (parameter, callee == NO_ID ? (IdList){0} : graph_inputs(model, callee))
            next = value_argument(model, parameter) == value ? parameter : next;
        value = next;
    }
    return user;
}

static void add_weights(Document *document, Costs *costs)
{
    const Model *model = document->model;
    for (WeightId id = 0; id < model->weights.count; id++) {
        const Weight *weight = &model->weights.items[id];
        NodeId user = weight_user(model, weight->value);
        Totals own = {.parameters = (double)GREATER(weight->tensor.count, 0),
                      weight_bytes(weight),
                      DIM(0),
                      DIM(0)};
        add_totals(document->inference->pool,
                   &costs->modules[user == NO_ID ? 0 : document_modules(document)->of_node[user]],
                   &own);
        if (user != NO_ID)
            add_totals(document->inference->pool, &costs->ops[model_node(model, user)->op], &own);
    }
}

static void find_peak(Document *document, const Dim *bytes_of, Costs *costs)
{
    const Model *model = document->model;
    IdList order = graph_order(model, MAIN_GRAPH);
    Span values = model_graph(model, MAIN_GRAPH)->values;
    uint32_t *place = ALLOCATE(uint32_t, order.count), *last = ALLOCATE(uint32_t, values.count),
             peak = 0;
    double *change = ALLOCATE(double, order.count + 2), live = 0, most = -1, bytes = 0;
    Dim estimated = DIM(0);
    const uint8_t *roles = document_roles(document)->values;
    for (uint32_t i = 0; i < order.count; i++)
        place[order.items[i]] = i;
    FOR_SPAN (value, values) {
        NodeId producer = value_producer(model, value);
        uint32_t first = last[value] = producer == NO_ID ? 0 : place[producer];
        FOR_IDS (reader, value_consumers(model, value))
            if (reader < order.count)
                last[value] = GREATER(last[value], place[reader]);
        last[value] = model_value(model, value)->is_graph_output || producer == NO_ID ? order.count
                                                                                      : last[value];
        Dim own = roles[value] & FROM_DATA ? bytes_of[value] : DIM(0);
        if (dim_is(own, 0))
            continue;
        if (own.code != estimated.code)
            bytes = fmax(document_estimate(document, estimated = own), 0);
        change[first] += bytes;
        change[last[value] + 1] -= bytes;
    }
    for (uint32_t i = 0; i < order.count; i++) {
        live += change[i];
        peak = live > most ? i : peak;
        most = GREATER(most, live);
    }
    DimSum sum = {0};
    FOR_SPAN (value, values)
        if (last[value] >= peak &&
            (value_producer(model, value) == NO_ID ||
             place[value_producer(model, value)] <= peak) &&
            roles[value] & FROM_DATA && document_estimate(document, bytes_of[value]) > 0)
            dim_sum_add(document->inference->pool, &sum, bytes_of[value]);
    costs->peak_bytes = dim_sum_finish(document->inference->pool, &sum);
    costs->peak_node = order.count ? order.items[peak] : NO_ID;
    free(place);
    free(last);
    free(change);
}

void find_costs(Document *document, Costs *costs)
{
    const Model *model = document->model;
    const Modules *modules = document_modules(document);
    DimPool *pool = document->inference->pool;
    *costs = (Costs){ALLOCATE(Dim, model->nodes.count), ALLOCATE(Dim, model->nodes.count),
                     new_totals(&document->arena, modules->list.count),
                     new_totals(&document->arena, model->ops.count)};
    document_example_sizes(document);
    Dim *bytes_of = ALLOCATE(Dim, model->values.count);
    for (ValueId value = 0; value < model->values.count; value++)
        bytes_of[value] = value_bytes(document->inference, value);
    for (NodeId node = 0; node < model->nodes.count; node++) {
        costs->output_bytes[node] = DIM(0);
        FOR_IDS (value, node_outputs(model, node))
            if (value != NO_ID)
                costs->output_bytes[node] =
                    dim_add(pool, costs->output_bytes[node], bytes_of[value]);
    }
    for (uint32_t op = 0; op < model->ops.count; op++) {
        IdList nodes = groups_at(document_op_nodes(document), op);
        count_flops(document->inference, op, nodes, costs->flops);
        FOR_IDS (node, nodes)
            if (document_roles(document)->nodes[node] & SHAPE_ONLY ||
                document->inference->reach[model_node(model, node)->graph] == REACH_NEVER)
                costs->flops[node] = DIM(0);
        sum_nodes(document, costs, nodes, &costs->ops[op]);
    }
    for (uint32_t module = 0; module < modules->list.count; module++)
        sum_nodes(document, costs, groups_at(&modules->nodes, module), &costs->modules[module]);
    add_weights(document, costs);
    for (uint32_t module = modules->list.count; --module;)
        add_totals(pool, &costs->modules[modules->list.items[module].parent],
                   &costs->modules[module]);
    find_peak(document, bytes_of, costs);
    free(bytes_of);
}
