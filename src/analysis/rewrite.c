// Plans --simplify and --fix.
#include "analyses.h"
#include <stdlib.h>

typedef struct {
    const Inference *inference;
    const Model *model;
    WritePlan *plan;
    bool *is_live; // By value.
    uint32_t stored, dropped, branches;
} Simplifier;

static GraphId taken_branch(const Simplifier *simplifier, NodeId node)
{
    Span bodies = model_node(simplifier->model, node)->bodies;
    const uint8_t *reach = simplifier->inference->reach;
    if (bodies.count != 2 || !node_is(simplifier->model, node, "If") ||
        (reach[bodies.first] == REACH_NEVER) == (reach[bodies.first + 1] == REACH_NEVER))
        return NO_ID;
    return bodies.first + (reach[bodies.first] == REACH_NEVER);
}

// Stores the node's live outputs, if every one is constant.
static bool store_outputs(Simplifier *simplifier, NodeId node)
{
    WritePlan *plan = simplifier->plan;
    IdList outputs = node_outputs(simplifier->model, node);
    bool are_all_stored = true;
    FOR_IDS (value, outputs)
        if (value != NO_ID && simplifier->is_live[value])
            are_all_stored &= (plan->stored[value] = literal_from_fact(
                                   simplifier->inference, &simplifier->inference->facts[value],
                                   &plan->arena)) != NULL;
    FOR_IDS (value, are_all_stored ? (IdList){0} : outputs)
        if (value != NO_ID)
            plan->stored[value] = NULL;
    return are_all_stored;
}

static void mark_live(Simplifier *simplifier, IdList values)
{
    FOR_IDS (value, values)
        if (value != NO_ID)
            simplifier->is_live[value] = true;
}

static void simplify_nodes(Simplifier *simplifier, IdList nodes);

static void simplify_bodies(Simplifier *simplifier, NodeId node)
{
    const Model *model = simplifier->model;
    GraphId callee = node_callee(model, node),
            inlined = callee != NO_ID ? callee : taken_branch(simplifier, node);
    simplifier->branches += inlined != callee;
    FOR_SPAN (body, inlined == NO_ID ? model_node(model, node)->bodies : (Span){inlined, 1}) {
        simplifier->plan->is_inlined[body] = inlined != NO_ID;
        mark_live(simplifier, graph_outputs(model, body));
        simplify_nodes(simplifier, graph_order(model, body));
    }
    FOR_IDS (parameter, callee == NO_ID ? (IdList){0} : graph_inputs(model, callee))
        if (simplifier->is_live[parameter])
            mark_live(simplifier, (IdList){(ValueId[]){value_argument(model, parameter)}, 1});
    if (inlined == NO_ID)
        mark_live(simplifier, node_inputs(model, node));
}

static void simplify_nodes(Simplifier *simplifier, IdList nodes)
{
    for (uint32_t i = nodes.count; i--;) {
        NodeId node = nodes.items[i];
        bool is_live = false;
        FOR_IDS (value, node_outputs(simplifier->model, node))
            is_live |= value != NO_ID && simplifier->is_live[value];
        if (is_live && !store_outputs(simplifier, node)) {
            simplify_bodies(simplifier, node);
            continue;
        }
        simplifier->plan->is_dropped[node] = true;
        simplifier->dropped++;
        simplifier->stored += is_live;
    }
}

// Ports take the inferred types, which hold the sizes that the contents were folded for.
static void retype_port(const Inference *inference, WritePlan *plan, Port *port)
{
    const Fact *fact = inference_fact(inference, port->value);
    if (fact->has_rank && fact->elem &&
        model_value(plan->model, port->value)->kind != VALUE_INITIALIZER)
        port->type = declared_from_fact(inference, fact, &plan->arena);
}

void plan_fix_sizes(WritePlan *plan, const Inference *inference)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++)
        retype_port(inference, plan, &plan->inputs.items[i]);
    for (uint32_t i = 0; i < plan->outputs.count; i++)
        retype_port(inference, plan, &plan->outputs.items[i]);
}

void plan_simplify(WritePlan *plan, const Inference *inference, Lines *log)
{
    const Model *model = plan->model;
    Simplifier simplifier = {inference, model, plan, ALLOCATE(bool, model->values.count)};
    plan->is_dropped = ARENA_NEW(&plan->arena, bool, model->nodes.count);
    plan->is_inlined = ARENA_NEW(&plan->arena, bool, model->graphs.count);
    plan->stored =
        plan->stored ? plan->stored : ARENA_NEW(&plan->arena, const Literal *, model->values.count);
    plan->keeps_unused = false;
    for (uint32_t i = 0; i < plan->outputs.count; i++)
        simplifier.is_live[plan->outputs.items[i].value] = true;
    simplify_nodes(&simplifier, plan->nodes);
    uint32_t inputs = 0; // A default that was folded can be overridden no more.
    for (uint32_t i = 0; i < plan->inputs.count; i++)
        if (model_value(model, plan->inputs.items[i].value)->kind != VALUE_INITIALIZER)
            plan->inputs.items[inputs++] = plan->inputs.items[i];
    plan->inputs.count = inputs;
    lines_add(log, 0, NO_ID,
              "Removed %s node%s: %s gave constants that are now stored, and the rest only fed "
              "those or nothing.",
              human_count(simplifier.dropped).text, plural(simplifier.dropped),
              human_count(simplifier.stored).text);
    if (simplifier.branches)
        lines_add(log, 0, NO_ID, "Replaced %s If node%s by the branch that runs.",
                  human_count(simplifier.branches).text, plural(simplifier.branches));
    free(simplifier.is_live);
}

// As the input wants it: a list of int64, a scale of float32, or a number of the data's own type.
static bool attr_literal(const Inference *inference, NodeId node, const Attr *attr, Arena *arena,
                         Literal *literal)
{
    Ints ints = attr->kind == ATTR_INT ? (Ints){&attr->integer, 1} : attr_ints(attr, arena);
    Floats floats = attr->kind == ATTR_FLOAT ? (Floats){&attr->real, 1} : attr_floats(attr, arena);
    int64_t *count = arena_copy(arena, &(int64_t){ints.count + floats.count}, 1, sizeof *count);
    bool is_list = attr->kind >= ATTR_FLOATS || node_is(inference->model, node, "TopK"),
         is_int = attr->kind == ATTR_INT || attr->kind == ATTR_INTS;
    *literal = (Literal){is_int ? ELEM_INT64 : ELEM_FLOAT32,
                         {count, is_list},
                         is_int ? (Str){(const char *)ints.items, ints.count * sizeof(int64_t)}
                                : (Str){(const char *)floats.items, floats.count * sizeof(float)}};
    Elem data = inference_fact(inference, node_input(inference->model, node, 0))->elem;
    return is_int || attr->kind == ATTR_FLOATS ||
           (attr->kind == ATTR_FLOAT &&
            (data == ELEM_FLOAT32 || node_is(inference->model, node, "Dropout")));
}

static void move_attrs(WritePlan *plan, const Inference *inference, NodeId node, Lines *log)
{
    const Model *model = plan->model;
    FOR_SPAN (id, model_node(model, node)->attrs) {
        MovedAttr moved = {node, id, infer_attr_as_input(model, node, &model->attrs.items[id])};
        if (moved.input == NO_ID || node_input(model, node, moved.input) != NO_ID ||
            !attr_literal(inference, node, &model->attrs.items[id], &plan->arena, &moved.value))
            continue;
        VEC_PUSH(plan->moved_attrs, moved);
        lines_add(log, 0, node, "Made the attribute '%s' of %s an input.",
                  arena_safe(&log->arena, attr_name(model, &model->attrs.items[id])),
                  node_title(model, node, &log->arena));
        if (model_graph(model, model_node(model, node)->graph)->function != NO_ID)
            plan_inline_calls(plan);
    }
}

static void fix_declaration(WritePlan *plan, const Inference *inference, ValueId value, Lines *log)
{
    plan->is_undeclared[value] = true;
    const char *name = value_label(plan->model, value, &log->arena);
    for (uint32_t i = 0;
         i < plan->outputs.count && model_value(plan->model, value)->is_graph_output; i++) {
        if (plan->outputs.items[i].value == value) {
            retype_port(inference, plan, &plan->outputs.items[i]);
            lines_add(log, 0, NO_ID, "Corrected the declared shape of the output %s.", name);
        }
    }
    if (!model_value(plan->model, value)->is_graph_output)
        lines_add(log, 0, NO_ID, "Dropped the stale value_info of %s.", name);
}

void plan_fix(WritePlan *plan, const Inference *inference, Lines *log)
{
    const Model *model = plan->model;
    uint32_t before = log->list.count;
    bool *has_bad_attrs = ALLOCATE(bool, model->nodes.count);
    plan->is_undeclared = ARENA_NEW(&plan->arena, bool, model->values.count);
    for (uint32_t i = 0; i < inference->findings.list.count; i++) {
        const Finding *finding = &inference->findings.list.items[i];
        Str code = str_of(finding->code);
        if (str_is(code, "unsorted")) {
            lines_add(log, 0, finding->node, "Sorted the nodes, from %s on.",
                      node_label(model, finding->node, &log->arena));
            if (model_graph(model, model_node(model, finding->node)->graph)->function != NO_ID)
                plan_inline_calls(plan);
        } else if (str_is(code, "declared-shape") && finding->node != NO_ID) {
            fix_declaration(plan, inference, finding->value, log);
        } else if (str_is(code, "duplicate-name") && finding->value == NO_ID) {
            plan->naming = NAMES_UNIQUE;
            lines_add(log, 0, finding->node, "Renamed node #%u, a second %s.", finding->node,
                      node_label(model, finding->node, &log->arena));
        } else if (word_in(code, "opset bad-attribute") && finding->node != NO_ID) {
            has_bad_attrs[finding->node] = true;
        }
    }
    for (NodeId node = 0; node < model->nodes.count; node++)
        if (has_bad_attrs[node])
            move_attrs(plan, inference, node, log);
    if (log->list.count == before)
        lines_add(log, 0, NO_ID, "Nothing needed a repair that has one right answer.");
    free(has_bad_attrs);
}
