// Lists what differs between two models, once their nodes are paired.
#include "match.h"
#include <stdlib.h>

typedef struct {
    Document *documents[2];
    Matching matching;
    const Model *const *models;
    Changes *changes;
    Arena *arena;
    double tolerance;
    bool *is_compared; // By the first model's value.
    Text texts[2];
    uint32_t unread;
} Differ;

#define NOBODY ((Str){0})

static bool facts_differ(Differ *differ, ValueId a, ValueId b)
{
    for (int side = 0; side < 2; side++) {
        const Inference *inference = differ->documents[side]->inference;
        Fact fact = *inference_fact(inference, side ? b : a);
        Dim dims[MOST_RANK];
        // Sizes that depend on data are numbered as they come, which means nothing across models.
        for (uint32_t axis = 0; axis < fact.rank; axis++)
            dims[axis] =
                dim_is_formula(inference->pool, fact.dims[axis]) ? fact.dims[axis] : DIM_UNKNOWN;
        fact.dims = dims;
        text_clear(&differ->texts[side]);
        if (fact.kind == TYPE_TENSOR)
            fact_write(inference->pool, &fact, &differ->texts[side]);
        else
            fact_write_type(&fact, &differ->texts[side]);
    }
    return !str_equal(text_str(&differ->texts[0]), text_str(&differ->texts[1]));
}

static ValueId port_named(const Model *model, Str name, bool is_input)
{
    ValueId value = graph_find_value(model, MAIN_GRAPH, name);
    return value != NO_ID && (is_input ? model_value(model, value)->kind == VALUE_INPUT
                                       : model_value(model, value)->is_graph_output)
               ? value
               : NO_ID;
}

static void diff_ports(Differ *differ, bool are_inputs)
{
    const char *kind = are_inputs ? "input" : "output";
    for (int side = 0; side < 2; side++) {
        const Model *own = differ->models[side], *other = differ->models[!side];
        FOR_IDS (value, (are_inputs ? graph_inputs : graph_outputs)(own, MAIN_GRAPH)) {
            Str name = model_value(own, value)->name;
            ValueId twin = port_named(other, name, are_inputs),
                    paired = differ->matching.values[side][value];
            bool is_renamed =
                twin == NO_ID && paired != NO_ID &&
                port_named(other, model_value(other, paired)->name, are_inputs) == paired &&
                port_named(own, model_value(other, paired)->name, are_inputs) == NO_ID;
            const char *label = value_label(own, value, differ->arena);
            if (port_named(own, name, are_inputs) == NO_ID ||
                (side && (twin != NO_ID || is_renamed)))
                continue;
            if (is_renamed)
                changes_add(differ->changes, kind, NOBODY, NOBODY, "The %s %s is now named %s.",
                            kind, label, value_label(other, paired, differ->arena));
            if (twin == NO_ID && !is_renamed)
                changes_add(
                    differ->changes, kind, NOBODY, NOBODY, "The %s %s is %s.", kind,
                    inference_describe(differ->documents[side]->inference, value, differ->arena),
                    side ? "new" : "gone");
            else if (facts_differ(differ, value, is_renamed ? paired : twin))
                changes_add(differ->changes, kind, NOBODY, NOBODY, "The %s %s was %s, and is %s.",
                            kind, label, differ->texts[0].data, differ->texts[1].data);
        }
    }
}

static void diff_opsets(Differ *differ)
{
    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < differ->models[side]->opsets.count; i++) {
            Str domain = differ->models[side]->opsets.items[i].domain;
            long long versions[] = {opsets_version(differ->models[0]->opsets, domain),
                                    opsets_version(differ->models[1]->opsets, domain)};
            const char *name = domain.length ? arena_safe(differ->arena, domain) : "ai.onnx";
            if (versions[!side] < 0)
                changes_add(differ->changes, "opset", NOBODY, NOBODY, "Opset %lld of %s is %s.",
                            versions[side], name, side ? "new" : "gone");
            else if (!side && versions[0] != versions[1])
                changes_add(differ->changes, "opset", NOBODY, NOBODY,
                            "The opset of %s was %lld, and is %lld.", name, versions[0],
                            versions[1]);
        }
    }
}

static void diff_op_counts(Differ *differ)
{
    Interner types = {0};
    uint32_t(*counts)[2] = memory_zeroed(
        (size_t)differ->models[0]->ops.count + differ->models[1]->ops.count, sizeof *counts);
    for (int side = 0; side < 2; side++)
        for (uint32_t op = 0; op < differ->models[side]->ops.count; op++)
            counts[intern(&types, differ->models[side]->ops.items[op].type)][side] +=
                groups_at(document_op_nodes(differ->documents[side]), op).count;
    for (uint32_t i = 0; i < types.keys.count; i++)
        if (counts[i][0] != counts[i][1])
            changes_add(differ->changes, "op-count", NOBODY, NOBODY, "%s nodes: were %s, are %s.",
                        arena_safe(differ->arena, types.keys.items[i]),
                        human_count(counts[i][0]).text, human_count(counts[i][1]).text);
    free(counts);
    interner_free(&types);
}

// What differs, or NULL if nothing does.
static const char *tensor_difference(Differ *differ, const Tensor *tensors)
{
    Ints dims[] = {{tensors[0].dims, tensors[0].rank}, {tensors[1].dims, tensors[1].rank}};
    if (tensors[0].elem != tensors[1].elem || dims[0].count != dims[1].count ||
        (dims[0].count &&
         memcmp(dims[0].items, dims[1].items, dims[0].count * sizeof(int64_t)) != 0))
        return arena_printf(differ->arena, "was %s, and is %s",
                            dims_text(tensors[0].elem, dims[0], differ->arena),
                            dims_text(tensors[1].elem, dims[1], differ->arena));
    StrList strings[] = {tensor_strings(&tensors[0], differ->arena),
                         tensor_strings(&tensors[1], differ->arena)};
    for (uint32_t i = 0; i < GREATER(strings[0].count, strings[1].count); i++)
        if (strings[0].count != strings[1].count ||
            !str_equal(strings[0].items[i], strings[1].items[i]))
            return "holds other strings";
    TensorData data[2];
    Error why;
    bool is_open[] = {tensor_open(differ->models[0], &tensors[0], &data[0], &why),
                      tensor_open(differ->models[1], &tensors[1], &data[1], &why)};
    double difference =
        !is_open[0] || !is_open[1]
            ? 0
            : largest_difference(
                  (Numbers){tensors[0].elem, data[0].bytes, data[0].count, data[0].is_mapped},
                  (Numbers){tensors[1].elem, data[1].bytes, data[1].count, data[1].is_mapped}, 0);
    differ->unread += !is_open[0] && !is_open[1];
    tensor_close(&data[0]);
    tensor_close(&data[1]);
    if (is_open[0] != is_open[1])
        return arena_printf(differ->arena, "can be read in one model only: %s", why.message);
    return difference > differ->tolerance
               ? arena_printf(differ->arena, "differs by up to %g", difference)
               : NULL;
}

static Str name_of(Differ *differ, int side, NodeId node)
{
    Str name = model_node(differ->models[side], node)->name;
    return name.length ? name : str_of(node_label(differ->models[side], node, differ->arena));
}

static void diff_attr(Differ *differ, NodeId node, const Attr *a, const Attr *b)
{
    const Attr *attrs[] = {a, b};
    Tensor tensors[2];
    bool are_tensors =
        attr_tensor(a, differ->arena, &tensors[0]) && attr_tensor(b, differ->arena, &tensors[1]);
    const char *how = are_tensors ? tensor_difference(differ, tensors) : NULL;
    if (are_tensors ? !how : a && b && attrs_equal(a, b))
        return;
    for (int side = 0; side < 2; side++) {
        text_clear(&differ->texts[side]);
        if (attrs[side])
            attr_write(differ->models[side], attrs[side], &differ->texts[side]);
        else
            text_add(&differ->texts[side], "absent");
    }
    bool is_weight = are_tensors && node_is(differ->models[0], node, "Constant") &&
                     node_output(differ->models[0], node, 0) != NO_ID;
    changes_add(differ->changes, is_weight ? "weight" : "attribute", name_of(differ, 0, node),
                is_weight
                    ? model_value(differ->models[0], node_output(differ->models[0], node, 0))->name
                    : NOBODY,
                "%s: '%s' %s.", node_title(differ->models[0], node, differ->arena),
                arena_safe(differ->arena, attr_name(differ->models[!a], attrs[!a])),
                how ? how
                    : arena_printf(differ->arena, "was %s, and is %s", differ->texts[0].data,
                                   differ->texts[1].data));
}

static void diff_attrs(Differ *differ, NodeId a, NodeId b)
{
    for (int side = 0; side < 2; side++) {
        const Model *model = differ->models[side];
        FOR_SPAN (id, model_node(model, side ? b : a)->attrs) {
            const Attr *own = &model->attrs.items[id], *other = NULL;
            FOR_SPAN (candidate, model_node(differ->models[!side], side ? a : b)->attrs)
                if (str_equal(attr_name(model, own),
                              attr_name(differ->models[!side],
                                        &differ->models[!side]->attrs.items[candidate])))
                    other = &differ->models[!side]->attrs.items[candidate];
            if (!side || !other)
                diff_attr(differ, a, side ? NULL : own, side ? own : other);
        }
    }
}

static void diff_weight(Differ *differ, ValueId a, ValueId b)
{
    Tensor tensors[2];
    bool is_repeat = differ->is_compared[a] && differ->matching.values[0][a] == b;
    differ->is_compared[a] = true;
    const char *how = !is_repeat &&
                              constant_tensor(differ->models[0], a, differ->arena, &tensors[0]) &&
                              constant_tensor(differ->models[1], b, differ->arena, &tensors[1])
                          ? tensor_difference(differ, tensors)
                          : NULL;
    if (how)
        changes_add(differ->changes, "weight", NOBODY, model_value(differ->models[0], a)->name,
                    "The weight %s %s.", value_label(differ->models[0], a, differ->arena), how);
}

// Returns whether the operands are all as they were, in type and shape.
static bool diff_inputs(Differ *differ, NodeId a, NodeId b)
{
    const Model *const *models = differ->models;
    bool are_alike = true;
    for (uint32_t i = 0;
         i < GREATER(node_inputs(models[0], a).count, node_inputs(models[1], b).count); i++) {
        ValueId first = node_input(models[0], a, i), second = node_input(models[1], b, i);
        bool are_given = first != NO_ID && second != NO_ID;
        if (are_given && model_value(models[0], first)->kind == VALUE_INITIALIZER &&
            model_value(models[1], second)->kind == VALUE_INITIALIZER)
            diff_weight(differ, first, second);
        // Reading from a node that is new, or was removed, is told with that node.
        else if (are_given ? differ->matching.values[0][first] != second &&
                                 (differ->matching.values[0][first] != NO_ID ||
                                  value_producer(models[0], first) == NO_ID) &&
                                 (differ->matching.values[1][second] != NO_ID ||
                                  value_producer(models[1], second) == NO_ID)
                           : first != second)
            changes_add(differ->changes, "rewired", name_of(differ, 0, a), NOBODY,
                        "%s: input %u was %s, and is %s.", node_title(models[0], a, differ->arena),
                        i + 1,
                        first == NO_ID ? "absent" : value_label(models[0], first, differ->arena),
                        second == NO_ID ? "absent" : value_label(models[1], second, differ->arena));
        are_alike =
            are_alike && (!differ->changes->list.count || !facts_differ(differ, first, second));
    }
    return are_alike;
}

static void diff_pair(Differ *differ, NodeId a, NodeId b)
{
    const Model *const *models = differ->models;
    const Op *first = node_op(models[0], a), *second = node_op(models[1], b);

    if (!str_equal(first->type, second->type) || !str_equal(first->domain, second->domain))
        changes_add(differ->changes, "op", name_of(differ, 0, a), NOBODY, "%s is now %s.",
                    node_title(models[0], a, differ->arena),
                    node_title(models[1], b, differ->arena));
    else
        diff_attrs(differ, a, b);

    // A shape that differs only because an operand's does is no news.
    if (!diff_inputs(differ, a, b) || !differ->changes->list.count)
        return;
    for (uint32_t i = 0; i < node_outputs(models[0], a).count; i++)
        if (node_output(models[1], b, i) != NO_ID && node_output(models[0], a, i) != NO_ID &&
            facts_differ(differ, node_output(models[0], a, i), node_output(models[1], b, i)))
            changes_add(differ->changes, "shape", name_of(differ, 0, a), NOBODY,
                        "%s gave %s, and gives %s.", node_title(models[0], a, differ->arena),
                        differ->texts[0].data, differ->texts[1].data);
}

static void diff_nodes(Differ *differ)
{
    for (int side = 0; side < 2; side++) {
        const Model *model = differ->models[side];
        for (uint32_t i = 0; i < model->nodes.count; i++) {
            NodeId node = model->order[i], twin = differ->matching.nodes[side][node],
                   owner = model_graph(model, model_node(model, node)->graph)->owner;
            if (twin == NO_ID && (owner == NO_ID || differ->matching.nodes[side][owner] != NO_ID))
                changes_add(differ->changes, side ? "added" : "removed",
                            name_of(differ, side, node), NOBODY, "%s is %s.",
                            node_title(model, node, differ->arena), side ? "new" : "gone");
            else if (twin != NO_ID && !side)
                diff_pair(differ, node, twin);
        }
    }
    IdList outputs[] = {graph_outputs(differ->models[0], MAIN_GRAPH),
                        graph_outputs(differ->models[1], MAIN_GRAPH)};
    FOR_IDS (value, outputs[0]) {
        ValueId twin = port_named(differ->models[1], model_value(differ->models[0], value)->name,
                                  false),
                paired = differ->matching.values[0][value];
        if (twin != NO_ID && model_value(differ->models[0], value)->kind == VALUE_INITIALIZER)
            diff_weight(differ, value, twin);
        else if (twin != NO_ID && paired != NO_ID && paired != twin &&
                 differ->matching.values[1][twin] != NO_ID)
            changes_add(differ->changes, "rewired", NOBODY, NOBODY,
                        "The output %s now comes from another node.",
                        value_label(differ->models[0], value, differ->arena));
    }
}

void diff_models(Document *before, Document *after, double tolerance, Changes *changes)
{
    *changes = (Changes){0};
    Differ differ = {{before, after},
                     .changes = changes,
                     .arena = &changes->arena,
                     .tolerance = tolerance,
                     .is_compared = ALLOCATE(bool, before->model->values.count)};
    match_models(before->model, after->model, &differ.matching);
    differ.models = differ.matching.models;
    diff_ports(&differ, true);
    diff_ports(&differ, false);
    diff_opsets(&differ);
    diff_op_counts(&differ);
    diff_nodes(&differ);
    changes->summary = arena_printf(
        differ.arena, "%s difference%s%s.",
        changes->list.count ? human_count(changes->list.count).text : "No",
        plural(changes->list.count),
        differ.unread
            ? arena_printf(differ.arena,
                           "; %u weights could not be read in either model, and were not compared",
                           differ.unread)
            : "");
    matching_free(&differ.matching);
    free(differ.is_compared);
    free(differ.texts[0].data);
    free(differ.texts[1].data);
}
