// Maps the runtime's kernels to the user's nodes.
//
// Each value of the optimised graph is tied to the user's value that it holds. A kernel then stands
// for the nodes between its outputs and the values that other kernels make.
#include "trace.h"
#include <ctype.h>
#include <stdlib.h>

typedef struct {
    const Model *model, *optimized;
    const uint8_t *roles;
    Arena *arena;
    ValueId *anchors; // By optimised value.
    bool *is_made;    // By user's value: some kernel gives it.
    bool *is_claimed; // By user's node.
    IdList *sources;  // By optimised node.
} Mapper;

uint32_t numbered_id(Str name, const char *prefix, uint32_t count)
{
    uint32_t found = NO_ID;
    for (size_t at = 0, length = strlen(prefix); at + length < name.length; at++) {
        size_t end = at + length;
        while (!memcmp(name.data + at, prefix, length) && end < name.length &&
               isdigit((uint8_t)name.data[end]))
            end++;
        int64_t id;
        if (str_to_int(str_slice(name, at + length, end), &id) && id < count)
            found = (uint32_t)id;
    }
    return found;
}

static NodeId named_node(const Mapper *mapper, NodeId kernel)
{
    return numbered_id(model_node(mapper->optimized, kernel)->name, NODE_PREFIX,
                       mapper->model->nodes.count);
}

// The runtime kept the node, under its very name; a fusion gets a longer one.
static NodeId kept_node(const Mapper *mapper, NodeId kernel)
{
    Str name = model_node(mapper->optimized, kernel)->name;
    int64_t id;
    return str_starts(name, NODE_PREFIX) &&
                   str_to_int(str_slice(name, strlen(NODE_PREFIX), name.length), &id)
               ? named_node(mapper, kernel)
               : NO_ID;
}

static bool is_overhead(const Mapper *mapper, NodeId kernel)
{
    Str type = node_op(mapper->optimized, kernel)->type;
    NodeId named = named_node(mapper, kernel);
    return word_in(type, "ReorderInput ReorderOutput MemcpyFromHost MemcpyToHost") ||
           (str_is(type, "Cast") && (named == NO_ID || !node_is(mapper->model, named, "Cast")));
}

static ValueId anchor_by_name(const Mapper *mapper, ValueId value)
{
    Str name = model_value(mapper->optimized, value)->name;
    ValueId numbered = numbered_id(name, VALUE_PREFIX, mapper->model->values.count);
    return value_source(mapper->model, numbered != NO_ID
                                           ? numbered
                                           : graph_find_value(mapper->model, MAIN_GRAPH, name));
}

// A Conv in the blocked layout is named after its own output, even if it took in what follows.
static ValueId past_absorbed(const Mapper *mapper, NodeId kernel, ValueId value)
{
    const Model *model = mapper->model;
    bool has_sum = node_input(mapper->optimized, kernel, 3) != NO_ID,
         has_activation = node_attr(mapper->optimized, kernel, "activation");
    for (int step = 0; step < 2 && value_producer(model, value) != NO_ID &&
                       value_consumers(model, value).count == 1;
         step++) {
        NodeId maker = value_producer(model, value), next = value_consumers(model, value).items[0];
        bool is_done = op_family(node_op(model, maker)) == FAMILY_ACTIVATION,
             is_sum = word_in(node_op(model, next)->type, "Add Sum") &&
                      !word_in(node_op(model, maker)->type, "Add Sum");
        if (is_done ||
            !(is_sum ? has_sum
                     : has_activation && op_family(node_op(model, next)) == FAMILY_ACTIVATION))
            break;
        value = node_output(model, next, 0);
    }
    return value;
}

static void anchor_outputs(Mapper *mapper, NodeId kernel)
{
    IdList outputs = node_outputs(mapper->optimized, kernel);
    ValueId input = node_input(mapper->optimized, kernel, 0);
    ValueId in_name = numbered_id(model_node(mapper->optimized, kernel)->name, VALUE_PREFIX,
                                  mapper->model->values.count);
    NodeId kept = kept_node(mapper, kernel);
    for (uint32_t i = 0; i < outputs.count; i++) {
        ValueId *anchor = outputs.items[i] == NO_ID ? NULL : &mapper->anchors[outputs.items[i]];
        if (anchor && *anchor == NO_ID && is_overhead(mapper, kernel))
            *anchor = input == NO_ID ? NO_ID : mapper->anchors[input];
        else if (anchor && *anchor == NO_ID)
            *anchor = in_name != NO_ID
                          ? past_absorbed(mapper, kernel, value_source(mapper->model, in_name))
                      : kept != NO_ID ? node_output(mapper->model, kept, i)
                                      : NO_ID;
        if (anchor && *anchor != NO_ID)
            mapper->is_made[*anchor] = true;
    }
    if (kept != NO_ID)
        mapper->is_claimed[kept] = true;
}

// The costliest kind of node leads a group, and takes its time.
static void choose_lead(const Model *model, IdVec nodes)
{
    for (uint32_t i = 1; i < nodes.count; i++) {
        bool is_layer = op_family(node_op(model, nodes.items[i])) == FAMILY_LAYER,
             lead_is_layer = op_family(node_op(model, nodes.items[0])) == FAMILY_LAYER;
        if (is_layer != lead_is_layer ? is_layer : nodes.items[i] < nodes.items[0]) {
            NodeId lead = nodes.items[i];
            nodes.items[i] = nodes.items[0];
            nodes.items[0] = lead;
        }
    }
}

static void claim(Mapper *mapper, IdVec *nodes, NodeId node)
{
    if (node != NO_ID && !mapper->is_claimed[node]) {
        mapper->is_claimed[node] = true;
        VEC_PUSH(*nodes, node);
    }
}

static IdList walk_back(Mapper *mapper, NodeId kernel)
{
    const Model *model = mapper->model;
    NodeId kept = kept_node(mapper, kernel), maker = NO_ID;
    IdVec nodes = {0};
    if (kept != NO_ID)
        VEC_PUSH(nodes, kept);
    FOR_IDS (output, node_outputs(mapper->optimized, kernel))
        if (output != NO_ID && mapper->anchors[output] != NO_ID)
            claim(mapper, &nodes, maker = value_producer(model, mapper->anchors[output]));
    // Nothing before a kept node is in it: that would claim the twin of a node that was merged
    // away.
    for (uint32_t i = kept != NO_ID; i < nodes.count; i++) {
        FOR_IDS (input, node_inputs(model, nodes.items[i])) {
            ValueId value = value_source(model, input);
            NodeId producer = value_producer(model, value);
            if (producer != NO_ID && !mapper->is_made[value] &&
                !is_plumbing(mapper->roles[producer]))
                claim(mapper, &nodes, producer);
        }
    }
    if (!nodes.count && maker != NO_ID) // Several kernels do the work of one node.
        VEC_PUSH(nodes, maker);
    choose_lead(model, nodes);
    return keep_ids(nodes, mapper->arena);
}

static IdList one_node(Mapper *mapper, NodeId node)
{
    return (IdList){arena_copy(mapper->arena, &node, 1, sizeof node), node != NO_ID};
}

static IdList overhead_sources(Mapper *mapper, NodeId kernel)
{
    NodeId before = value_producer(mapper->optimized, node_input(mapper->optimized, kernel, 0));
    if (before != NO_ID && mapper->sources[before].count)
        return (IdList){mapper->sources[before].items, 1};
    ValueId output = node_output(mapper->optimized, kernel, 0),
            anchor = output == NO_ID ? NO_ID : mapper->anchors[output];
    IdList readers = anchor == NO_ID ? (IdList){0} : value_consumers(mapper->model, anchor);
    NodeId maker = value_producer(mapper->model, anchor);
    return one_node(mapper, maker == NO_ID && readers.count ? readers.items[0] : maker);
}

// A kernel that no name ties to anything is a step of the one that it feeds, or that feeds it.
static void share_sources(Mapper *mapper)
{
    const Model *optimized = mapper->optimized;
    for (uint32_t i = optimized->nodes.count; i--;) {
        NodeId kernel = optimized->order[i];
        FOR_IDS (output, node_outputs(optimized, kernel))
            FOR_IDS (reader, output == NO_ID ? (IdList){0} : value_consumers(optimized, output))
                mapper->sources[kernel] = mapper->sources[kernel].count ? mapper->sources[kernel]
                                                                        : mapper->sources[reader];
    }
    for (uint32_t i = 0; i < optimized->nodes.count; i++) {
        NodeId kernel = optimized->order[i],
               owner = model_graph(optimized, model_node(optimized, kernel)->graph)->owner;
        IdList *sources = &mapper->sources[kernel];
        *sources = sources->count ? *sources : one_node(mapper, named_node(mapper, kernel));
        FOR_IDS (input, node_inputs(optimized, kernel))
            *sources = sources->count || value_producer(optimized, input) == NO_ID
                           ? *sources
                           : mapper->sources[value_producer(optimized, input)];
        *sources = sources->count || owner == NO_ID ? *sources : mapper->sources[owner];
    }
}

static void map_graph(Mapper *mapper)
{
    const Model *optimized = mapper->optimized;
    for (ValueId value = 0; value < optimized->values.count; value++)
        mapper->anchors[value] = anchor_by_name(mapper, value);
    for (uint32_t i = 0; i < optimized->nodes.count; i++)
        anchor_outputs(mapper, optimized->order[i]);
    for (uint32_t i = 0; i < optimized->nodes.count; i++) {
        NodeId kernel = optimized->order[i];
        mapper->sources[kernel] = is_overhead(mapper, kernel) ? overhead_sources(mapper, kernel)
                                                              : walk_back(mapper, kernel);
    }
    share_sources(mapper);
}

static void tie_kernel(const Mapper *mapper, Kernel *kernel, NodeId node)
{
    ValueId output = node_output(mapper->optimized, node, 0);
    Str name = output == NO_ID ? STR("") : model_value(mapper->optimized, output)->name;
    kernel->sources = mapper->sources[node];
    kernel->kind = !kernel->sources.count      ? KERNEL_UNATTRIBUTED
                   : is_overhead(mapper, node) ? KERNEL_OVERHEAD
                                               : KERNEL_WORK;
    // Only under its own name does a value have the user's layout and type.
    bool is_users = output != NO_ID && str_starts(name, VALUE_PREFIX) &&
                    isdigit((uint8_t)name.data[name.length - 1]) && !str_contains(name, "_") &&
                    mapper->anchors[output] != NO_ID;
    NodeId maker = is_users ? value_producer(mapper->model, mapper->anchors[output]) : NO_ID;
    kernel->output_node =
        maker != NO_ID && node_output(mapper->model, maker, 0) == mapper->anchors[output] ? maker
                                                                                          : NO_ID;
}

void attribute_kernels(const Model *model, const uint8_t *roles, const Model *optimized,
                       Profile *profile)
{
    Mapper mapper = {model,
                     optimized,
                     roles,
                     &profile->arena,
                     ALLOCATE(ValueId, optimized->values.count),
                     ALLOCATE(bool, model->values.count),
                     ALLOCATE(bool, model->nodes.count),
                     ALLOCATE(IdList, optimized->nodes.count)};
    map_graph(&mapper);
    Interner names = {0};
    IdVec named = {0};
    for (NodeId node = 0; node < optimized->nodes.count; node++)
        if (intern(&names, model_node(optimized, node)->name) == named.count)
            VEC_PUSH(named, node);
    // A node with no name appears as Op_index, so those of one op are paired in running order.
    uint32_t *next_unnamed = ALLOCATE(uint32_t, optimized->ops.count);
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        Kernel *kernel = &profile->kernels.items[i];
        uint32_t name = intern_find(&names, str_of(kernel->name));
        NodeId node = name < named.count ? named.items[name] : NO_ID;
        for (uint32_t op = 0; op < optimized->ops.count && node == NO_ID; op++)
            for (uint32_t *at = &next_unnamed[op];
                 node == NO_ID && *at < optimized->nodes.count &&
                 str_is(optimized->ops.items[op].type, kernel->op);
                 ++*at)
                node =
                    model_node(optimized, *at)->op == op && !model_node(optimized, *at)->name.length
                        ? *at
                        : NO_ID;
        kernel->kind = KERNEL_UNATTRIBUTED;
        if (node != NO_ID)
            tie_kernel(&mapper, kernel, node);
    }
    void *scratch[] = {mapper.anchors, mapper.is_made, mapper.is_claimed,
                       mapper.sources, named.items,    next_unnamed};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        free(scratch[i]);
    interner_free(&names);
}
