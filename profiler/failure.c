// Turns what the runtime says, or shows, into findings on the user's own nodes.
#include "bench.h"
#include <ctype.h>
#include <stdlib.h>

enum { MESSAGE_COLUMNS = 600, MOST_KERNELS_TRIED = 2000 };

const char *with_users_names(const Model *model, Str text, Arena *arena)
{
    Text named = {0};
    for (size_t at = 0, end; at < text.length; at = end) {
        Str rest = str_slice(text, at, text.length);
        bool is_node = str_starts(rest, NODE_PREFIX),
             is_numbered = is_node || str_starts(rest, VALUE_PREFIX);
        for (end = at + (is_numbered ? strlen(NODE_PREFIX) : 1);
             is_numbered && end < text.length && isdigit((uint8_t)text.data[end]);)
            end++;
        uint32_t id = is_numbered ? numbered_id(str_slice(text, at, end),
                                                is_node ? NODE_PREFIX : VALUE_PREFIX,
                                                is_node ? model->nodes.count : model->values.count)
                                  : NO_ID;
        text_add_str(&named, id == NO_ID ? str_slice(text, at, end)
                                         : str_of(is_node ? node_label(model, id, arena)
                                                          : value_label(model, id, arena)));
    }
    return text_finish(&named, arena);
}

static Str after_last(Str text, const char *mark)
{
    for (const char *found;
         text.length && (found = memmem(text.data, text.length, mark, strlen(mark)));)
        text = str_slice(text, (size_t)(found - text.data) + strlen(mark), text.length);
    return text;
}

// Messages start with the path and the C++ signature of the place that raised them.
static const char *tidied(Bench *bench, Str message, Arena *arena)
{
    message = after_last(after_last(message, " failed:"), "Status Message: ");
    Str rest = message;
    for (size_t at = 0, depth = 0; str_contains(message, ".cc:") || str_contains(message, ".h:");
         at++) {
        if (at + 1 >= message.length)
            break;
        depth += (size_t)((message.data[at] == '(') - (message.data[at] == ')'));
        if (message.data[at] == ')' && !depth) {
            rest = str_slice(message, at + 1, message.length);
            break;
        }
    }
    rest = after_last(after_last(rest, " was false. "), "] [with ");
    char *line = arena_string(arena, str_trim(rest.length > 8 ? rest : message));
    for (char *at = line; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    Text fitted = {0};
    text_add_fitted(
        &fitted,
        str_of(with_users_names(
            bench->model,
            str_of(str_starts(str_of(line), "const ") ? line + strlen("const ") : line), arena)),
        MESSAGE_COLUMNS, CUT_END);
    return text_finish(&fitted, arena);
}

static uint64_t kernel_signature(const Bench *bench, NodeId node)
{
    uint64_t hash = model_node(bench->model, node)->op;
    FOR_IDS (value, node_inputs(bench->model, node))
        hash = hash_mix(hash, inference_fact(bench->document->inference, value)->elem);
    return hash_mix(
        hash, inference_fact(bench->document->inference, node_output(bench->model, node, 0))->elem);
}

static bool lacks_kernel(Bench *bench, NodeId node)
{
    WritePlan plan = {bench->model, {&node, 1}, .naming = NAMES_NUMBERED};
    bool is_typed = true;
    FOR_IDS (value, node_inputs(bench->model, node)) {
        const Fact *fact = inference_fact(bench->document->inference, value);
        bool is_listed = value == NO_ID;
        for (uint32_t i = 0; i < plan.inputs.count; i++)
            is_listed |= plan.inputs.items[i].value == value;
        if (!is_listed)
            VEC_PUSH(plan.inputs, (Port){value, declared_from_fact(bench->document->inference, fact,
                                                                   &plan.arena)});
        is_typed &= is_listed || fact->elem || fact->kind > TYPE_TENSOR;
    }
    FOR_IDS (value, node_outputs(bench->model, node))
        if (value != NO_ID)
            VEC_PUSH(plan.outputs, (Port){value, ARENA_NEW(&plan.arena, DeclaredType, 1)});

    SessionSpec spec = bench_spec(bench, ORT_OPTIMIZE_NONE);
    spec.threads = 1;
    void *session = bench_open_copy(bench, &plan, spec);
    session_close(&bench->runtime, session);
    return is_typed && !session && bench->runtime.last_code == ORT_NOT_IMPLEMENTED;
}

// The runtime names only the first, so each kind of node is tried on its own.
static void list_missing_kernels(Bench *bench, Profile *profile)
{
    const Model *model = bench->model;
    Interner signatures = {0};
    uint32_t *kinds = ids_unset(model->nodes.count);
    for (NodeId node = 0; node < model->nodes.count; node++) {
        uint64_t signature = kernel_signature(bench, node);
        if (!model_node(model, node)->bodies.count && node_inputs(model, node).count &&
            node_inputs(model, node).count < MOST_KERNELS_TRIED)
            kinds[node] = intern_copy(&signatures, BYTES_OF(signature), &bench->arena);
    }
    Groups alike = groups_make(kinds, model->nodes.count, signatures.keys.count);
    for (uint32_t kind = 0; kind < LESSER(signatures.keys.count, MOST_KERNELS_TRIED); kind++) {
        IdList nodes = groups_at(&alike, kind);
        bench_tell(bench, "looking for missing kernels");
        if (!lacks_kernel(bench, nodes.items[0]))
            continue;
        Finding *finding = findings_add(
            &profile->findings, SEVERITY_ERROR, "missing-kernel", nodes.items[0], NO_ID,
            "ONNX Runtime %s has no kernel for %s of %s on %s. The node is valid ONNX: cast its "
            "operands to float32 or int64, or use a newer runtime.",
            bench->runtime.version,
            arena_safe(&profile->arena, node_op(model, nodes.items[0])->type),
            elem_info(inference_fact(bench->document->inference,
                                     node_input(model, nodes.items[0],
                                                node_is(model, nodes.items[0], "Where")))
                          ->elem)
                ->name,
            profile->device);
        finding->count = nodes.count;
        finding->nodes = (IdList){
            arena_copy(&profile->arena, nodes.items, nodes.count, sizeof(NodeId)), nodes.count};
    }
    groups_free(&alike);
    interner_free(&signatures);
    free(kinds);
}

// Unoptimised and numbered, the copy fails at a node that the user wrote. False if it does not
// fail.
static bool fail_again(Bench *bench)
{
    WritePlan plan;
    plan_numbered(&plan, bench->model);
    void *session = bench_open_copy(bench, &plan, bench_spec(bench, ORT_OPTIMIZE_NONE));
    Tensors results = bench_results(bench, true);
    bool fails = !session || !session_run(&bench->runtime, session, &bench->feeds, &results);
    session_close(&bench->runtime, session);
    free(results.names.items);
    free(results.values.items);
    return fails;
}

// Some messages name no node. onnxtop's own error on a node of the op in question is then the
// place.
static Named place_of(Bench *bench, Str message)
{
    const Model *model = bench->model;
    Named place = {numbered_id(message, NODE_PREFIX, model->nodes.count),
                   numbered_id(message, VALUE_PREFIX, model->values.count)};
    if (place.node != NO_ID || place.value != NO_ID)
        return place;
    Explanation explanation;
    explain_error(bench->document, message, &explanation);
    const Findings *own = document_findings(bench->document);
    const Finding *finding =
        explanation.nodes.count
            ? document_node_finding(bench->document, place.node = explanation.nodes.items[0])
            : NULL;
    if (!explanation.is_named && !(finding && finding->severity != SEVERITY_NOTE))
        place.node = NO_ID;
    if (place.node == NO_ID && findings_count(own, SEVERITY_ERROR) == 1)
        finding = own->list.items;
    explanation_free(&explanation);
    return finding && finding->severity == SEVERITY_ERROR ? (Named){finding->node, finding->value}
                                                          : place;
}

void explain_failure(Bench *bench, bool is_loaded, Profile *profile)
{
    Runtime *runtime = &bench->runtime;
    Str message = str_of(arena_string(&bench->arena, text_str(&runtime->last_message)));
    bool lacks_kernels = runtime->last_code == ORT_NOT_IMPLEMENTED;
    bench_tell(bench, "locating the failure");
    bool fails_again = fail_again(bench);
    message = fails_again ? str_of(arena_string(&bench->arena, text_str(&runtime->last_message)))
                          : message;
    if (lacks_kernels)
        list_missing_kernels(bench, profile);
    if (findings_count(&profile->findings, SEVERITY_ERROR))
        return;
    Named place = place_of(bench, message);
    bool blames_data = is_loaded && bench->has_made_up_inputs &&
                       !findings_count(document_findings(bench->document), SEVERITY_ERROR);
    findings_add(&profile->findings, SEVERITY_ERROR, is_loaded ? "run-failed" : "load-failed",
                 place.node, place.value, "ONNX Runtime %s the model: %s%s%s",
                 is_loaded ? "could not run" : "refused", tidied(bench, message, &profile->arena),
                 blames_data ? " (The inputs were made up; give real ones with --input.)" : "",
                 !fails_again && is_loaded ? " (It runs with --optimize none.)" : "");
}
