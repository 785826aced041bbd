// Pairs the nodes of two models by structure, so that names do not matter.
//
// Each node has a hash of all that leads to it and one of all that follows. Nodes that agree in
// both are paired first; from those, and from the inputs and outputs, pairs spread along edges,
// which is how the nodes around a change find each other.
#include "match.h"
#include <stdlib.h>

enum { MOST_CANDIDATES = 32, SAMPLED_BYTES = 64 };

typedef struct {
    uint64_t before, after, own, weights;
} Hashes;

typedef struct {
    Matching *matching;
    Hashes *hashes[2];
    IdVec pending; // Paired nodes of side 0, whose neighbours are yet to be tried.
    Arena arena;
} Matcher;

bool attrs_equal(const Attr *a, const Attr *b)
{
    if (a->kind != b->kind || a->kind == ATTR_INT || a->kind == ATTR_FLOAT)
        return a->kind == b->kind && a->integer == b->integer;
    Arena arena = {0};
    Ints ints[] = {attr_ints(a, &arena), attr_ints(b, &arena)};
    Floats floats[] = {attr_floats(a, &arena), attr_floats(b, &arena)};
    StrList strings[] = {attr_strings(a, &arena), attr_strings(b, &arena)};
    bool are_equal =
        str_equal(attr_string(a), attr_string(b)) && strings[0].count == strings[1].count &&
        str_equal((Str){(const char *)ints[0].items, ints[0].count * sizeof(int64_t)},
                  (Str){(const char *)ints[1].items, ints[1].count * sizeof(int64_t)}) &&
        str_equal((Str){(const char *)floats[0].items, floats[0].count * sizeof(float)},
                  (Str){(const char *)floats[1].items, floats[1].count * sizeof(float)});
    for (uint32_t i = 0; are_equal && i < strings[0].count; i++)
        are_equal = str_equal(strings[0].items[i], strings[1].items[i]);
    arena_free(&arena);
    return are_equal;
}

static uint64_t sample_of(const Tensor *tensor)
{
    return str_hash(str_slice(tensor->raw, 0, LESSER(tensor->raw.length, SAMPLED_BYTES)));
}

static void hash_own(const Model *model, NodeId node, Hashes *hashes, Arena *arena)
{
    hashes->own = str_hash(node_op(model, node)->type);
    FOR_SPAN (id, model_node(model, node)->attrs) { // Added up, since their order means nothing.
        const Attr *attr = &model->attrs.items[id];
        Tensor tensor;
        uint64_t value = attr->kind == ATTR_GRAPH            ? 0
                         : attr_tensor(attr, arena, &tensor) ? sample_of(&tensor)
                                                             : str_hash(attr->message);
        hashes->own += hash_mix(str_hash(attr_name(model, attr)), value);
    }
}

static uint32_t place_among(IdList values, ValueId value)
{
    uint32_t place = 0;
    while (place < LESSER(values.count, MOST_CANDIDATES) && values.items[place] != value)
        place++;
    return place;
}

static Hashes *hash_nodes(const Model *model, Arena *arena)
{
    Hashes *hashes = ALLOCATE(Hashes, model->nodes.count);
    for (uint32_t i = 0; i < model->nodes.count; i++) {
        NodeId node = model->order[i],
               owner = model_graph(model, model_node(model, node)->graph)->owner;
        Hashes *own = &hashes[node];
        hash_own(model, node, own, arena);
        own->before = hash_mix(own->own, owner == NO_ID ? 0 : hashes[owner].before);
        FOR_IDS (value, node_inputs(model, node)) {
            const Value *info =
                value == NO_ID ? &(Value){.producer = NO_ID} : model_value(model, value);
            const Tensor *tensor =
                info->kind == VALUE_INITIALIZER ? &model->weights.items[info->weight].tensor : NULL;
            own->weights =
                hash_mix(own->weights, tensor                    ? sample_of(tensor)
                                       : info->producer != NO_ID ? hashes[info->producer].weights
                                                                 : 0);
            own->before = hash_mix(own->before,
                                   tensor ? (uint64_t)tensor->count
                                   : info->producer != NO_ID
                                       ? hashes[info->producer].before +
                                             place_among(node_outputs(model, info->producer), value)
                                   : info->kind == VALUE_INPUT
                                       ? place_among(graph_inputs(model, info->graph), value)
                                       : 0);
        }
    }
    for (uint32_t i = model->nodes.count; i--;) {
        NodeId node = model->order[i];
        uint64_t place = 0;
        FOR_IDS (value, node_inputs(model, node))
            if (place++, value_producer(model, value) != NO_ID)
                hashes[value_producer(model, value)].after +=
                    hash_mix(hash_mix(hashes[node].after, hashes[node].own), place);
    }
    return hashes;
}

static void pair_values(Matcher *matcher, ValueId a, ValueId b)
{
    ValueId **values = matcher->matching->values;
    if (a != NO_ID && b != NO_ID && values[0][a] == NO_ID && values[1][b] == NO_ID) {
        values[0][a] = b;
        values[1][b] = a;
    }
}

static bool are_free(const Matcher *matcher, NodeId a, NodeId b)
{
    return a != NO_ID && b != NO_ID && matcher->matching->nodes[0][a] == NO_ID &&
           matcher->matching->nodes[1][b] == NO_ID;
}

static bool have_same_op(const Matcher *matcher, NodeId a, NodeId b)
{
    return str_equal(node_op(matcher->matching->models[0], a)->type,
                     node_op(matcher->matching->models[1], b)->type);
}

static void pair_nodes(Matcher *matcher, NodeId a, NodeId b)
{
    Matching *matching = matcher->matching;
    matching->nodes[0][a] = b;
    matching->nodes[1][b] = a;
    VEC_PUSH(matcher->pending, a);
    for (uint32_t i = 0; i < node_outputs(matching->models[0], a).count; i++)
        pair_values(matcher, node_output(matching->models[0], a, i),
                    node_output(matching->models[1], b, i));
}

// How alike two nodes of one op are, from what matters most.
static int likeness(const Matcher *matcher, NodeId a, NodeId b)
{
    const Hashes *first = &matcher->hashes[0][a], *second = &matcher->hashes[1][b];
    return 1 + 16 * (first->after == second->after) + 8 * (first->weights == second->weights) +
           4 * (first->before == second->before) +
           2 * str_equal(model_node(matcher->matching->models[0], a)->name,
                         model_node(matcher->matching->models[1], b)->name) +
           (first->own == second->own);
}

static void pair_readers(Matcher *matcher, ValueId a, ValueId b)
{
    IdList others = value_consumers(matcher->matching->models[1], b);
    FOR_IDS (node, value_consumers(matcher->matching->models[0], a)) {
        while (others.count && matcher->matching->nodes[1][others.items[0]] != NO_ID)
            others = (IdList){others.items + 1, others.count - 1};
        NodeId best = NO_ID;
        FOR_IDS (other, (IdList){others.items, LESSER(others.count, MOST_CANDIDATES)})
            if (are_free(matcher, node, other) && have_same_op(matcher, node, other) &&
                (best == NO_ID || likeness(matcher, node, other) > likeness(matcher, node, best)))
                best = other;
        if (best != NO_ID)
            pair_nodes(matcher, node, best);
    }
}

// Two values that stand in the same place. Nodes of different ops pair if they also read the same.
static void pair_sources(Matcher *matcher, ValueId a, ValueId b)
{
    const Model *const *models = matcher->matching->models;
    NodeId first = value_producer(models[0], a), second = value_producer(models[1], b);
    if (a != NO_ID && b != NO_ID && first == NO_ID && second == NO_ID &&
        model_value(models[0], a)->kind == model_value(models[1], b)->kind)
        pair_values(matcher, a, b);
    if (!are_free(matcher, first, second))
        return;
    ValueId input = node_input(models[0], first, 0);
    if (have_same_op(matcher, first, second) ||
        (input != NO_ID && matcher->matching->values[0][input] != NO_ID &&
         matcher->matching->values[0][input] == node_input(models[1], second, 0)))
        pair_nodes(matcher, first, second);
}

static void pair_ports(Matcher *matcher, GraphId a, GraphId b, bool spreads)
{
    const Model *const *models = matcher->matching->models;
    IdList inputs[] = {graph_inputs(models[0], a), graph_inputs(models[1], b)},
           outputs[] = {graph_outputs(models[0], a), graph_outputs(models[1], b)};
    FOR_IDS (value, a == MAIN_GRAPH ? inputs[0] : (IdList){0}) {
        ValueId other = graph_find_value(models[1], b, model_value(models[0], value)->name);
        if (other != NO_ID && model_value(models[1], other)->kind == VALUE_INPUT)
            pair_values(matcher, value, other);
    }
    for (uint32_t i = 0; i < LESSER(inputs[0].count, inputs[1].count); i++)
        pair_sources(matcher, inputs[0].items[i], inputs[1].items[i]);
    FOR_IDS (value, spreads ? inputs[0] : (IdList){0})
        if (matcher->matching->values[0][value] != NO_ID)
            pair_readers(matcher, value, matcher->matching->values[0][value]);
    for (uint32_t i = 0; spreads && i < LESSER(outputs[0].count, outputs[1].count); i++)
        pair_sources(matcher, outputs[0].items[i], outputs[1].items[i]);
}

static GraphId same_body(const Model *const *models, GraphId body, NodeId other)
{
    if (graph_is_call(models[0], body))
        return node_callee(models[1], other);
    FOR_SPAN (candidate, model_node(models[1], other)->bodies)
        if (!graph_is_call(models[1], candidate) &&
            str_equal(
                attr_name(models[0], &models[0]->attrs.items[model_graph(models[0], body)->attr]),
                attr_name(models[1],
                          &models[1]->attrs.items[model_graph(models[1], candidate)->attr])))
            return candidate;
    return NO_ID;
}

static void spread(Matcher *matcher)
{
    const Model *const *models = matcher->matching->models;
    for (uint32_t at = 0; at < matcher->pending.count; at++) {
        NodeId a = matcher->pending.items[at], b = matcher->matching->nodes[0][a];
        for (uint32_t i = 0; i < node_inputs(models[0], a).count; i++)
            pair_sources(matcher, node_input(models[0], a, i), node_input(models[1], b, i));
        FOR_IDS (value, node_outputs(models[0], a))
            if (value != NO_ID && matcher->matching->values[0][value] != NO_ID)
                pair_readers(matcher, value, matcher->matching->values[0][value]);
        FOR_SPAN (body, model_node(models[0], a)->bodies)
            if (same_body(models, body, b) != NO_ID)
                pair_ports(matcher, body, same_body(models, body, b), true);
    }
    matcher->pending.count = 0;
}

typedef enum { BY_ALL, BY_STRUCTURE, BY_NAME, BY_AFTER } Key;

static uint64_t key_of(const Matcher *matcher, int side, NodeId node, Key key)
{
    const Hashes *hashes = &matcher->hashes[side][node];
    const Model *model = matcher->matching->models[side];
    if (key == BY_NAME)
        return model_node(model, node)->name.length
                   ? hash_mix(str_hash(model_node(model, node)->name),
                              str_hash(node_op(model, node)->type))
                   : 0;
    return key == BY_AFTER ? hash_mix(hashes->after, hashes->own)
                           : hash_mix(hash_mix(hashes->before, hashes->after),
                                      key == BY_ALL ? hashes->weights : 0);
}

// Those with the same key pair up in order.
static void pair_by(Matcher *matcher, Key key)
{
    Matching *matching = matcher->matching;
    Interner keys = {0};
    uint32_t count = matching->models[1]->nodes.count, *kinds = ids_unset(count);
    for (NodeId node = 0; node < count; node++) {
        uint64_t own = matching->nodes[1][node] == NO_ID ? key_of(matcher, 1, node, key) : 0;
        kinds[node] = own ? intern_copy(&keys, BYTES_OF(own), &matcher->arena) : NO_ID;
    }
    Groups alike = groups_make(kinds, count, keys.keys.count);
    uint32_t *taken = ALLOCATE(uint32_t, keys.keys.count);
    for (NodeId node = 0; node < matching->models[0]->nodes.count && keys.keys.count; node++) {
        uint64_t own = matching->nodes[0][node] == NO_ID ? key_of(matcher, 0, node, key) : 0;
        uint32_t kind = intern_find(&keys, BYTES_OF(own));
        if (kind != NO_ID && taken[kind] < groups_at(&alike, kind).count)
            pair_nodes(matcher, node, groups_at(&alike, kind).items[taken[kind]++]);
    }
    free(kinds);
    free(taken);
    groups_free(&alike);
    interner_free(&keys);
}

void match_models(const Model *before, const Model *after, Matching *matching)
{
    *matching = (Matching){{before, after},
                           {ids_unset(before->nodes.count), ids_unset(after->nodes.count)},
                           {ids_unset(before->values.count), ids_unset(after->values.count)}};
    Matcher matcher = {matching};
    matcher.hashes[0] = hash_nodes(before, &matcher.arena);
    matcher.hashes[1] = hash_nodes(after, &matcher.arena);
    pair_ports(&matcher, MAIN_GRAPH, MAIN_GRAPH, false);
    pair_by(&matcher, BY_ALL);
    pair_by(&matcher, BY_STRUCTURE);
    pair_ports(&matcher, MAIN_GRAPH, MAIN_GRAPH, true);
    spread(&matcher);
    for (Key key = BY_NAME; key <= BY_AFTER; key++) {
        pair_by(&matcher, key);
        spread(&matcher);
    }
    free(matcher.hashes[0]);
    free(matcher.hashes[1]);
    free(matcher.pending.items);
    arena_free(&matcher.arena);
}

void matching_free(Matching *matching)
{
    for (int side = 0; side < 2; side++) {
        free(matching->nodes[side]);
        free(matching->values[side]);
    }
}
