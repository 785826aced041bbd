// Finds the first node that gives NaN or Inf. Each value gets probes that sum it to one number, so
// memory stays as in an ordinary run.
#include "bench.h"
#include <math.h>
#include <stdlib.h>

enum { HAS_INF = 1, HAS_NAN = 2, SHOWN_OPERANDS = 4 };

typedef struct {
    Bench *bench;
    const Model *model;
    IdVec nodes;     // In running order, through function calls.
    uint8_t *states; // By value.
} Hunt;

static void list_nodes(Hunt *hunt, GraphId graph)
{
    FOR_IDS (node, graph_order(hunt->model, graph)) {
        if (node_callee(hunt->model, node) != NO_ID)
            list_nodes(hunt, node_callee(hunt->model, node));
        else
            VEC_PUSH(hunt->nodes, node);
    }
}

static Elem elem_of(const Hunt *hunt, ValueId value)
{
    const Fact *fact = inference_fact(hunt->bench->document->inference, value);
    return fact->kind == TYPE_TENSOR ? fact->elem : ELEM_UNKNOWN;
}

static const char *add_step(WritePlan *plan, ExtraNode node)
{
    node.output = arena_printf(&plan->arena, "@probe%u", plan->extra_nodes.count);
    node.input_count = GREATER(node.input_count, 1);
    VEC_PUSH(plan->extra_nodes, node);
    return node.output;
}

// x - x is NaN for an infinity too. ReduceMax would miss most NaNs, so these are summed.
static void add_probes(Hunt *hunt, WritePlan *plan, ValueId value, Tensors *results)
{
    Arena *arena = &hunt->bench->arena;
    const char *wide =
        elem_info(elem_of(hunt, value))->bits < 32
            ? add_step(plan, (ExtraNode){"Cast", .source = value, .attr = "to", ELEM_FLOAT32})
            : NULL;
    const char *steps[] = {
        add_step(plan, (ExtraNode){"Sub", .input = wide, value, 2}),
        add_step(plan,
                 (ExtraNode){"Cast",
                             .input = add_step(plan, (ExtraNode){"IsNaN", .input = wide, value}),
                             .attr = "to", ELEM_FLOAT32})};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        VEC_PUSH(
            results->names,
            arena_string(arena, str_of(add_step(plan, (ExtraNode){"ReduceSum", .input = steps[i],
                                                                  .is_output = true}))));
}

static bool run_probes(Hunt *hunt, WritePlan *plan, Tensors *results)
{
    SessionSpec spec = bench_spec(hunt->bench, ORT_OPTIMIZE_NONE);
    spec.frees_early = true;
    bench_tell(hunt->bench, "looking for NaN");
    void *session = bench_open_copy(hunt->bench, plan, spec);
    bool has_run =
        session && session_run(&hunt->bench->runtime, session, &hunt->bench->feeds, results);
    session_close(&hunt->bench->runtime, session);
    return has_run;
}

static void read_range(Hunt *hunt, void *tensor, double *least, double *most, int64_t *nans)
{
    Elem elem;
    int64_t count;
    const void *data;
    *least = *most = NAN;
    *nans = 0;
    bool is_read = tensor_view(&hunt->bench->runtime, tensor, &elem, &count, &data);
    for (int64_t i = 0; is_read && i < count; i++) {
        double number;
        elem_read_reals(elem, data, (size_t)i, 1, &number);
        *least = fmin(*least, number);
        *most = fmax(*most, number);
        *nans += isnan(number) != 0;
    }
}

// Probes come last and in reverse, which makes the runtime run each one straight after its value.
static bool probe_all(Hunt *hunt)
{
    WritePlan plan;
    Tensors results = {0};
    IdVec values = {0};
    bool *is_probed = ALLOCATE(bool, hunt->model->values.count);
    plan_numbered(&plan, hunt->model);
    for (uint32_t i = hunt->nodes.count * 2; i--;) {
        FOR_IDS (operand,
                 (i % 2 ? node_outputs : node_reads)(hunt->model, hunt->nodes.items[i / 2])) {
            ValueId value = value_source(hunt->model, operand);
            if (value == NO_ID || is_probed[value] ||
                elem_info(elem_of(hunt, value))->class != CLASS_FLOAT ||
                elem_info(elem_of(hunt, value))->bits < 16)
                continue;
            is_probed[value] = true;
            VEC_PUSH(values, value);
            add_probes(hunt, &plan, value, &results);
        }
    }
    bool has_run = !values.count || run_probes(hunt, &plan, &results);
    for (uint32_t i = 0; has_run && i < results.values.count; i++) {
        double least, most;
        int64_t nans;
        read_range(hunt, results.values.items[i], &least, &most, &nans);
        hunt->states[values.items[i / 2]] |=
            i % 2 ? (most > 0 ? HAS_NAN : 0) : (nans ? HAS_INF : 0);
    }
    tensors_release(&hunt->bench->runtime, &results);
    free(is_probed);
    free(values.items);
    return has_run;
}

static ValueId first_with(const Hunt *hunt, IdList values, uint8_t state)
{
    FOR_IDS (value, values)
        if (value != NO_ID && hunt->states[value_source(hunt->model, value)] & state)
            return value_source(hunt->model, value);
    return NO_ID;
}

// Back from a bad value, to the one that was made from sound operands.
static ValueId origin_of(const Hunt *hunt, ValueId value, uint8_t state)
{
    for (ValueId earlier;
         value_producer(hunt->model, value) != NO_ID &&
         (earlier = first_with(hunt, node_reads(hunt->model, value_producer(hunt->model, value)),
                               state)) != NO_ID;)
        value = earlier;
    return value;
}

static void write_ranges(Hunt *hunt, NodeId node, Text *text)
{
    WritePlan plan;
    Tensors results = {0};
    IdVec values = {0};
    plan_numbered(&plan, hunt->model);
    FOR_IDS (value, node_inputs(hunt->model, node)) {
        if (elem_info(elem_of(hunt, value))->bits < 8 || values.count == SHOWN_OPERANDS)
            continue;
        VEC_PUSH(values, value);
        const char *name = add_step(&plan, (ExtraNode){"Cast", .source = value, .attr = "to",
                                                       ELEM_FLOAT64, .is_output = true});
        VEC_PUSH(results.names, arena_string(&hunt->bench->arena, str_of(name)));
    }
    bool has_run = values.count && run_probes(hunt, &plan, &results);
    for (uint32_t i = 0; has_run && i < values.count; i++) {
        double least, most;
        int64_t nans;
        read_range(hunt, results.values.items[i], &least, &most, &nans);
        text_printf(text, " %s runs from %g to %g%s.",
                    value_label(hunt->model, values.items[i], &hunt->bench->arena), least, most,
                    nans ? ", and holds NaN" : "");
    }
    tensors_release(&hunt->bench->runtime, &results);
    free(values.items);
}

static void report(Hunt *hunt, ValueId value, bool is_nan, Profile *profile)
{
    const Model *model = hunt->model;
    Arena *arena = &profile->arena;
    NodeId node = value_producer(model, value);
    ValueId infinite =
        node == NO_ID || !is_nan ? NO_ID : first_with(hunt, node_reads(model, node), HAS_INF);
    NodeId origin =
        infinite == NO_ID ? NO_ID : value_producer(model, origin_of(hunt, infinite, HAS_INF));
    Text text = {0};
    if (node == NO_ID)
        text_printf(&text, "%s holds %s before any node runs.", value_label(model, value, arena),
                    is_nan ? "NaN" : "Inf");
    else
        text_printf(&text, "This is the first node to give %s.",
                    is_nan ? "NaN" : "Inf that reaches an output");
    if (node != NO_ID)
        write_ranges(hunt, node, &text);
    if (origin != NO_ID)
        text_printf(&text, " The Inf among its operands comes from %s.",
                    node_title(model, origin, arena));
    text_add(&text, hunt->bench->has_made_up_inputs
                        ? " The inputs were made up; give real ones with --input."
                        : "");
    findings_add(&profile->findings, SEVERITY_ERROR, "not-finite", node, value, "%s",
                 text_finish(&text, arena))
        ->origin = origin;
}

void find_nan(Bench *bench, Profile *profile)
{
    Hunt hunt = {bench, bench->model, .states = ALLOCATE(uint8_t, bench->model->values.count)};
    list_nodes(&hunt, MAIN_GRAPH);
    bool has_run = probe_all(&hunt);
    ValueId nan = NO_ID;
    FOR_IDS (node, ids_of(hunt.nodes))
        nan = nan == NO_ID ? first_with(&hunt, node_outputs(hunt.model, node), HAS_NAN) : nan;
    // Masks hold -Inf on purpose, so Inf counts only where it makes a NaN or reaches an output.
    ValueId infinite = first_with(&hunt, graph_outputs(hunt.model, MAIN_GRAPH), HAS_INF);
    if (!has_run)
        findings_add(&profile->findings, SEVERITY_ERROR, "trace-failed", NO_ID, NO_ID,
                     "The search for NaN could not run: %s",
                     arena_safe(&profile->arena, text_str(&bench->runtime.last_message)));
    else if (nan != NO_ID || infinite != NO_ID)
        report(&hunt,
               nan != NO_ID ? origin_of(&hunt, nan, HAS_NAN) : origin_of(&hunt, infinite, HAS_INF),
               nan != NO_ID, profile);
    else
        findings_add(&profile->findings, SEVERITY_NOTE, "not-finite", NO_ID, NO_ID,
                     "No node gave NaN, and no output holds Inf, on these inputs.");
    free(hunt.nodes.items);
    free(hunt.states);
}
