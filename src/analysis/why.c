// Traces a value's type and sizes back to the inputs and constants that decide them. Nodes that
// only hand a size on are skipped, so what is left is where it changes.
#include "analyses.h"
#include <stdlib.h>

enum { MOST_PARENTS = 8, DEEPEST_BRANCH = 6, SHOWN_AT_EACH_END = 8, MOST_LINES_PER_SIZE = 60 };

// One size of a value, or one element of its contents.
typedef struct {
    ValueId value;
    uint32_t index, is_cell;
} Place;

typedef struct {
    Place items[MOST_PARENTS];
    uint32_t count;
} Places;

typedef struct {
    const Inference *inference;
    const Model *model;
    Lines *lines;
    uint32_t last_line;
    Interner seen;
} Tracer;

static const Fact *fact_of(const Tracer *tracer, ValueId value)
{
    return inference_fact(tracer->inference, value);
}

static Dim dim_in(const Tracer *tracer, Place place)
{
    const Fact *fact = fact_of(tracer, place.value);
    if (place.is_cell)
        return fact_cells(fact) && place.index < fact->count ? fact->cells[place.index].numerator
                                                             : DIM_UNKNOWN;
    return place.index < fact->rank ? fact->dims[place.index] : DIM_UNKNOWN;
}

static void add_place(const Tracer *tracer, Places *places, Place place)
{
    const Fact *fact = fact_of(tracer, place.value);
    if (places->count < MOST_PARENTS &&
        place.index < (place.is_cell ? (fact_cells(fact) ? fact->count : 0) : fact->rank))
        places->items[places->count++] = place;
}

// The first place in a value that holds `dim`, trying `preferred` before the rest.
static bool find_same(const Tracer *tracer, Place *place, uint32_t preferred, Dim dim)
{
    const Fact *fact = fact_of(tracer, place->value);
    for (uint32_t i = 0; i <= (place->is_cell ? fact->count : fact->rank); i++) {
        place->index = i ? i - 1 : preferred;
        if (dim_same(dim_in(tracer, *place), dim))
            return true;
    }
    return false;
}

static bool is_one_of(const Tracer *tracer, NodeId node, const char *ops)
{
    return word_in(node_op(tracer->model, node)->type, ops);
}

static void cell_parents(const Tracer *tracer, NodeId node, Place place, Places *parents)
{
    IdList inputs = node_inputs(tracer->model, node);
    Place source = {inputs.items[0], 0, !is_one_of(tracer, node, "Shape")};
    int64_t picked = place.index;
    if (is_one_of(tracer, node, "Gather Slice") &&
        dim_to_int(tracer->inference->pool,
                   dim_in(tracer, (Place){node_input(tracer->model, node, 1), 0, true}), &picked))
        picked =
            (picked < 0 ? picked + fact_of(tracer, source.value)->count : picked) + place.index;
    if (is_one_of(tracer, node, "Concat")) {
        for (uint32_t i = 0; i < inputs.count && !parents->count;
             place.index -= fact_of(tracer, inputs.items[i++])->count)
            add_place(tracer, parents, (Place){inputs.items[i], place.index, true});
    } else if (is_one_of(tracer, node,
                         "Shape Gather Slice Reshape Squeeze Unsqueeze Transpose Split Expand Tile "
                         "Identity")) {
        if (find_same(tracer, &source, (uint32_t)picked, dim_in(tracer, place)))
            add_place(tracer, parents, source);
    } else {
        bool is_sum = fact_of(tracer, place.value)->count == 1;
        for (uint32_t i = is_one_of(tracer, node, "Where"); i < inputs.count; i++)
            for (uint32_t k = 0, count = fact_of(tracer, inputs.items[i])->count;
                 k < (is_sum ? count : 1); k++)
                add_place(tracer, parents,
                          (Place){inputs.items[i],
                                  is_sum      ? k
                                  : count > 1 ? place.index
                                              : 0,
                                  true});
    }
}

// The sizes that go into a -1 or a Flatten: those of the input that the output has lost.
static void merged_parents(const Tracer *tracer, ValueId from, Place place, Places *parents)
{
    for (uint32_t axis = 0; axis < fact_of(tracer, from)->rank; axis++) {
        Place source = {from, axis, false}, kept = {place.value, 0, false};
        if (!dim_is(dim_in(tracer, source), 1) &&
            (!find_same(tracer, &kept, axis, dim_in(tracer, source)) || kept.index == place.index))
            add_place(tracer, parents, source);
    }
}

static bool find_size_operand(const Tracer *tracer, NodeId node, Place place, Places *parents)
{
    uint32_t index = is_one_of(tracer, node, "ConstantOfShape")             ? 0
                     : is_one_of(tracer, node, "Reshape Expand Range TopK") ? 1
                     : is_one_of(tracer, node, "Resize")                    ? 3
                                                                            : NO_ID;
    Place source = {node_input(tracer->model, node, index), 0, true};
    if (find_same(tracer, &source, place.index, dim_in(tracer, place)))
        add_place(tracer, parents, source);
    return parents->count;
}

static void size_parents(const Tracer *tracer, NodeId node, Place place, Places *parents)
{
    const Model *model = tracer->model;
    IdList inputs = node_inputs(model, node);
    uint32_t rank = fact_of(tracer, place.value)->rank;
    if (find_size_operand(tracer, node, place, parents))
        return;
    if (is_one_of(tracer, node, "Conv ConvTranspose MatMul Gemm") &&
        place.index == (is_one_of(tracer, node, "MatMul") ? rank - 1 : 1)) {
        Place source = {node_input(model, node, 1), 0, false};
        if (find_same(tracer, &source, place.index, dim_in(tracer, place)))
            add_place(tracer, parents, source);
        return;
    }
    bool moves_axes =
        is_one_of(tracer, node, "Transpose Reshape Flatten Squeeze Unsqueeze Gather Einsum") ||
        fact_of(tracer, inputs.items[0])->rank != rank;
    // The later operands of these ops are settings, whose own shapes mean nothing.
    bool has_settings =
        str_starts(node_op(model, node)->type, "Reduce") ||
        is_one_of(
            tracer, node,
            "Reshape Squeeze Unsqueeze Slice Pad Resize Split Tile Expand TopK Conv ConvTranspose");
    for (uint32_t pass = 0; pass <= moves_axes; pass++) {
        FOR_IDS (input, (IdList){inputs.items, has_settings ? 1 : inputs.count}) {
            Place source = {input, place.index + fact_of(tracer, input)->rank - rank, false};
            if (pass ? find_same(tracer, &source, place.index, dim_in(tracer, place))
                     : dim_same(dim_in(tracer, source), dim_in(tracer, place))) {
                add_place(tracer, parents, source);
                return;
            }
        }
    }
    if (is_one_of(tracer, node, "Reshape Flatten")) {
        merged_parents(tracer, inputs.items[0], place, parents);
        return;
    }
    // Other operands take part through their contents, or through a size on the same axis.

    for (uint32_t i = 0; i < inputs.count; i++) {
        const Fact *fact = fact_of(tracer, inputs.items[i]);
        if ((!has_settings || !i) && fact->rank == rank)
            add_place(tracer, parents, (Place){inputs.items[i], place.index, false});
        for (uint32_t k = 0; fact_cells(fact) && k < fact->count; k++)
            if (dim_symbol_mask(tracer->inference->pool, fact->cells[k].numerator) &
                dim_symbol_mask(tracer->inference->pool, dim_in(tracer, place)))
                add_place(tracer, parents, (Place){inputs.items[i], k, true});
    }
}

static const char *settings_text(Tracer *tracer, NodeId node)
{
    Text text = {0};
    FOR_SPAN (id, model_node(tracer->model, node)->attrs) {
        const Attr *attr = &tracer->model->attrs.items[id];
        if (word_in(attr_name(tracer->model, attr),
                    "kernel_shape strides pads axis blocksize ceil_mode")) {
            text_printf(&text, "%s%s=", text.length ? " " : ", with ",
                        arena_safe(&tracer->lines->arena, attr_name(tracer->model, attr)));
            attr_write(tracer->model, attr, &text);
        }
    }
    for (uint32_t i = 1;
         i < 5 && is_one_of(tracer, node, "Reshape Slice Pad Resize Upsample Tile Split Range");
         i++) {
        const Fact *fact = fact_of(tracer, node_input(tracer->model, node, i));
        if (fact_cells(fact) && fact->count && infer_input_name(tracer->model, node, i)) {
            text_printf(&text, "%s%s=", text.length ? " " : ", with ",
                        infer_input_name(tracer->model, node, i));
            fact_write_contents(tracer->inference->pool, fact, &text);
        }
    }
    return text_finish(&text, &tracer->lines->arena);
}

static void add_origin_line(Tracer *tracer, uint32_t indent, ValueId value, const char *what)
{
    const Value *info = model_value(tracer->model, value);
    const char *kind = info->kind == VALUE_UNDEFINED ? "undefined value"
                       : info->kind != VALUE_INPUT   ? "constant"
                       : info->graph == MAIN_GRAPH   ? "input"
                                                     : "subgraph input";
    const char *source = node_source_label(tracer->model, info->producer, &tracer->lines->arena);
    lines_add(tracer->lines, indent, info->producer, "%s the %s %s%s%s", what, kind,
              inference_describe(tracer->inference, value, &tracer->lines->arena),
              *source ? ", from " : "", source);
}

// Follows a place back past the nodes that only hand it on. Returns the node that makes it.
static NodeId skip_copies(const Tracer *tracer, Place *place, Places *parents)
{
    for (uint32_t step = 0; step <= tracer->model->nodes.count; step++) {
        place->value = value_source(tracer->model, place->value);
        NodeId node = value_producer(tracer->model, place->value);
        parents->count = 0;
        if (node == NO_ID || !node_inputs(tracer->model, node).count)
            return NO_ID;
        (place->is_cell ? cell_parents : size_parents)(tracer, node, *place, parents);
        uint32_t same = 0;
        while (same < parents->count &&
               !dim_same(dim_in(tracer, parents->items[same]), dim_in(tracer, *place)))
            same++;
        if (same == parents->count || (parents->count > 1 && !is_one_of(tracer, node, "Where")))
            return node;
        *place = parents->items[same];
    }
    return NO_ID;
}

static const char *amount_text(Tracer *tracer, Place place)
{
    Fact one = *fact_of(tracer, place.value);
    Text text = {0};
    if (place.is_cell) {
        one = (Fact){TYPE_TENSOR, .count = 1, .cells = one.cells + place.index};
        fact_write_contents(tracer->inference->pool, &one, &text);
    }
    return text.length
               ? text_finish(&text, &tracer->lines->arena)
               : dim_text(tracer->inference->pool, dim_in(tracer, place), &tracer->lines->arena);
}

typedef struct {
    Place place;
    NodeId node;
    Places parents;
} Step;

static void trace(Tracer *tracer, Place place, uint32_t indent);

static void add_step(Tracer *tracer, const Step *step, uint32_t indent)
{
    Arena *arena = &tracer->lines->arena;
    const char *amount = amount_text(tracer, step->place);
    if (step->node == NO_ID) {
        bool is_whole = step->place.is_cell && fact_of(tracer, step->place.value)->count == 1;
        add_origin_line(tracer, indent, step->place.value,
                        is_whole ? arena_printf(arena, "%s is", amount)
                                 : arena_printf(arena, "%s is %s %u of", amount,
                                                step->place.is_cell ? "element" : "axis",
                                                step->place.index));
        return;
    }
    bool is_open = !step->parents.count &&
                   !dim_is_formula(tracer->inference->pool, dim_in(tracer, step->place));
    lines_add(tracer->lines, indent, step->node, "%s comes from %s%s", amount,
              node_title(tracer->model, step->node, arena),
              is_open ? ", and is known only when it runs" : settings_text(tracer, step->node));
    for (uint32_t i = 1; i < step->parents.count; i++)
        trace(tracer, step->parents.items[i], indent + 1);
}

// The first parent continues the chain at this indent, and the others branch off it.
static void trace(Tracer *tracer, Place place, uint32_t indent)
{
    VEC(Step) chain = {0};
    for (bool goes_on = indent <= DEEPEST_BRANCH && tracer->lines->list.count < tracer->last_line;
         goes_on;) {
        Step step = {place};
        step.node = skip_copies(tracer, &step.place, &step.parents);
        uint32_t known = tracer->seen.keys.count;
        if (intern_copy(&tracer->seen, BYTES_OF(step.place), &tracer->lines->arena) < known)
            break;
        VEC_PUSH(chain, step);
        goes_on = step.node != NO_ID && step.parents.count;
        place = step.parents.items[0];
    }
    for (uint32_t i = 0; i < chain.count; i++) {
        if (i == SHOWN_AT_EACH_END && chain.count > 3 * SHOWN_AT_EACH_END) {
            i = chain.count - SHOWN_AT_EACH_END;
            lines_add(tracer->lines, indent, NO_ID, ".. %s more steps ..",
                      human_count(i - SHOWN_AT_EACH_END).text);
        }
        add_step(tracer, &chain.items[i], indent);
    }
    free(chain.items);
}

// The value furthest back that has this type for the same reason.
static ValueId type_source(const Inference *inference, ValueId value)
{
    const Model *model = inference->model;
    for (uint32_t step = 0; step <= model->nodes.count; step++) {
        value = value_source(model, value);
        NodeId node = value_producer(model, value);
        if (node == NO_ID ||
            word_in(node_op(model, node)->type,
                    "Cast Shape Size ConstantOfShape ArgMax ArgMin NonZero Equal Less Greater"))
            break;
        ValueId next = NO_ID;
        FOR_IDS (input, node_inputs(model, node))
            if (next == NO_ID && input != NO_ID &&
                inference->facts[input].elem == inference->facts[value].elem)
                next = input;
        if (next == NO_ID)
            break;
        value = next;
    }
    return value;
}

NodeId why_type_origin(const Inference *inference, ValueId value)
{
    return value_producer(inference->model, type_source(inference, value));
}

void why_value(const Inference *inference, ValueId value, Lines *lines)
{
    Tracer tracer = {inference, inference->model, lines};
    const Fact *fact = inference_fact(inference, value);
    NodeId producer = value_producer(tracer.model, value);
    lines_add(lines, 0, producer, "%s%s%s", inference_describe(inference, value, &lines->arena),
              producer == NO_ID ? "" : ", made by ",
              producer == NO_ID ? "" : node_title(tracer.model, producer, &lines->arena))
        ->tone = TONE_HEADING;
    if (fact->trust != TRUST_INFERRED)
        lines_add(lines, 0, NO_ID,
                  fact->trust == TRUST_POISONED
                      ? "It follows a node that fails, so it has no shape; see the findings."
                      : "It follows an op that onnxtop has no rule for.");
    if (fact->elem) {
        ValueId source = type_source(inference, value);
        NodeId maker = value_producer(tracer.model, source);
        lines_add(lines, 0, NO_ID, "type")->tone = TONE_HEADING;
        if (maker == NO_ID || !node_inputs(tracer.model, maker).count)
            add_origin_line(
                &tracer, 1, source,
                arena_printf(&lines->arena, "%s is the type of", elem_info(fact->elem)->name));
        else
            lines_add(lines, 1, maker, "%s comes from %s", elem_info(fact->elem)->name,
                      node_title(tracer.model, maker, &lines->arena));
    }
    uint32_t cells = fact_cells(fact) && elem_is_integer(fact->elem) && fact->count <= MOST_PARENTS
                         ? fact->count
                         : 0;
    for (uint32_t i = 0; i < (cells ? cells : fact->rank); i++) {
        lines_add(lines, 0, NO_ID, "%s %u", cells ? "element" : "axis", i)->tone = TONE_HEADING;
        tracer.last_line = lines->list.count + MOST_LINES_PER_SIZE;
        trace(&tracer, (Place){value, i, cells > 0}, 1);
        interner_free(&tracer.seen);
    }
}
