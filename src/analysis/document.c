// Owns an inference, and keeps each analysis once it is made.
#include "analyses.h"
#include <math.h>
#include <stdlib.h>

struct Computed {
    Roles roles;
    Modules modules;
    Repeats repeats;
    Costs costs;
    ShapeGroups shapes;
    Groups op_nodes;
    Findings own, all; // `all` adds those of the profile and the weights.
    uint32_t *node_finding;
    WeightId *twins;
    Inference *free_sizes;
    int64_t *example_sizes;
    double *module_us, *op_us;
    bool has_repeats, has_own, has_all;
};

bool *ops_in(const Model *model, const char *list)
{
    bool *flags = ALLOCATE(bool, model->ops.count);
    for (uint32_t op = 0; op < model->ops.count; op++)
        flags[op] =
            model->ops.items[op].function == NO_ID && word_in(model->ops.items[op].type, list);
    return flags;
}

Document *document_bare(const Model *model)
{
    Document *document = ALLOCATE(Document, 1);
    *document = (Document){.model = model, .computed = ALLOCATE(struct Computed, 1)};
    return document;
}

Document *document_new(const Model *model, const Bindings *bindings, Progress *progress,
                       Error *error)
{
    Inference *inference = infer_model(model, bindings, progress, error);
    if (!inference)
        return NULL;
    Document *document = document_bare(model);
    document->inference = inference;
    bindings_append(&document->bindings, bindings);
    return document;
}

bool document_prepare(Document *document, Progress *progress)
{
    progress_begin(progress, "checking", 3);
    document_node_finding(document, 0);
    if (progress_advance(progress, 1))
        document_costs(document);
    if (progress_advance(progress, 1))
        document_shapes(document);
    document_op_nodes(document);
    return progress_advance(progress, 1);
}

void document_free(Document *document)
{
    if (!document)
        return;
    struct Computed *computed = document->computed;
    void *arrays[] = {computed->roles.nodes,        computed->roles.values,
                      computed->modules.list.items, computed->modules.of_node,
                      computed->repeats.items,      computed->costs.flops,
                      computed->costs.output_bytes, computed->shapes.of_value,
                      computed->node_finding,       computed->twins,
                      computed->module_us,          computed->op_us};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    groups_free(&computed->modules.nodes);
    groups_free(&computed->shapes.values);
    groups_free(&computed->op_nodes);
    findings_free(&computed->own);
    findings_free(&computed->all);
    inference_free(computed->free_sizes);
    free(computed);
    inference_free(document->inference);
    bindings_free(&document->bindings);
    arena_free(&document->arena);
    free(document);
}

const Roles *document_roles(Document *document)
{
    if (!document->computed->roles.nodes) {
        find_roles(document, &document->computed->roles);
        mark_failed(document->model, &document->inference->findings, &document->computed->roles);
    }
    return &document->computed->roles;
}

const Modules *document_modules(Document *document)
{
    if (!document->computed->modules.of_node)
        find_modules(document, &document->computed->modules);
    return &document->computed->modules;
}

const Repeats *document_repeats(Document *document)
{
    if (!document->computed->has_repeats)
        find_repeats(document, &document->computed->repeats);
    document->computed->has_repeats = true;
    return &document->computed->repeats;
}

const Costs *document_costs(Document *document)
{
    if (!document->computed->costs.flops)
        find_costs(document, &document->computed->costs);
    return &document->computed->costs;
}

const ShapeGroups *document_shapes(Document *document)
{
    if (!document->computed->shapes.of_value)
        find_shape_groups(document, &document->computed->shapes);
    return &document->computed->shapes;
}

const Groups *document_op_nodes(Document *document)
{
    const Model *model = document->model;
    if (!document->computed->op_nodes.starts) {
        uint32_t *ops = ALLOCATE(uint32_t, model->nodes.count);
        for (NodeId node = 0; node < model->nodes.count; node++)
            ops[node] = model_node(model, node)->op;
        document->computed->op_nodes = groups_make(ops, model->nodes.count, model->ops.count);
        free(ops);
    }
    return &document->computed->op_nodes;
}

const WeightId *document_twins(Document *document)
{
    if (!document->computed->twins && document->stats)
        document->computed->twins = weights_find_twins(document->model, document->stats);
    return document->computed->twins;
}

const Inference *document_free_sizes(Document *document)
{
    if (!bindings_are_given(&document->bindings))
        return document->inference;
    if (!document->computed->free_sizes) // Only a binding or a cancellation can make this fail.
        document->computed->free_sizes =
            infer_model(document->model, &(Bindings){0}, NULL, &(Error){0});
    return document->computed->free_sizes;
}

static const Findings *own_findings(Document *document)
{
    static void (*const checks[])(Document *,
                                  Findings *) = {check_sizes, check_repeats, check_shape_arithmetic,
                                                 check_computed_operands, check_dead_parts};
    Findings *own = &document->computed->own;
    if (document->computed->has_own)
        return own;
    document->computed->has_own = true;
    findings_append(own, &document->inference->findings);
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](document, own);
    condense_findings(document->model, own);
    add_origins(document, own);
    add_size_advice(document, own);
    return own;
}

const Findings *document_findings(Document *document)
{
    Findings *all = &document->computed->all;
    if (document->computed->has_all || !document->inference)
        return all;
    document->computed->has_all = true;
    findings_append(all, own_findings(document));
    if (document->profile) {
        findings_append(all, &document->profile->findings);
        document_roles(document);
        mark_failed(document->model, &document->profile->findings, &document->computed->roles);
    }
    if (document->stats)
        check_weight_values(document, all);
    condense_findings(document->model, all);
    return all;
}

const Finding *document_node_finding(Document *document, NodeId node)
{
    const Findings *findings = document_findings(document);
    uint32_t **worst = &document->computed->node_finding;
    if (!*worst && findings->list.count) {
        *worst = ids_unset(document->model->nodes.count);
        for (uint32_t i = findings->list.count; i--;) {
            const Finding *finding = &findings->list.items[i];
            FOR_IDS (alike, finding->count > 1 && finding->severity != SEVERITY_NOTE
                                ? finding->nodes
                                : (IdList){0})
                (*worst)[alike] = i;
            if (finding->node != NO_ID)
                (*worst)[finding->node] = i;
        }
    }
    return *worst && node < document->model->nodes.count && (*worst)[node] != NO_ID
               ? &findings->list.items[(*worst)[node]]
               : NULL;
}

static void forget_findings(Document *document)
{
    findings_free(&document->computed->all);
    free(document->computed->node_finding);
    document->computed->node_finding = NULL;
    document->computed->has_all = false;
}

void document_set_stats(Document *document, WeightStats *stats)
{
    document->stats = stats;
    free(document->computed->twins);
    document->computed->twins = NULL;
    forget_findings(document);
}

void document_set_profile(Document *document, const Profile *profile)
{
    struct Computed *computed = document->computed;
    document->profile = profile;
    forget_findings(document);
    if (!profile || !document->inference)
        return;
    const Modules *modules = document_modules(document);
    free(computed->module_us);
    free(computed->op_us);
    computed->module_us = ALLOCATE(double, modules->list.count);
    computed->op_us = ALLOCATE(double, document->model->ops.count);
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        const Kernel *kernel = &profile->kernels.items[i];
        computed
            ->module_us[kernel->sources.count ? modules->of_node[kernel->sources.items[0]] : 0] +=
            kernel->time_us;
        if (kernel->sources.count)
            computed->op_us[model_node(document->model, kernel->sources.items[0])->op] +=
                kernel->time_us;
    }
    for (uint32_t module = modules->list.count; --module;)
        computed->module_us[modules->list.items[module].parent] += computed->module_us[module];
}

double document_module_time_us(Document *document, uint32_t module)
{
    return document->profile && document->computed->module_us
               ? document->computed->module_us[module]
               : NAN;
}

double document_op_time_us(Document *document, uint32_t op)
{
    return document->profile && document->computed->op_us ? document->computed->op_us[op] : NAN;
}

const int64_t *document_example_sizes(Document *document)
{
    if (!document->computed->example_sizes) {
        document->computed->example_sizes = sizes_unset(document->inference, &document->arena);
        sizes_choose(document->inference, document->computed->example_sizes);
    }
    return document->computed->example_sizes;
}

double document_estimate(Document *document, Dim dim)
{
    int64_t number;
    if (!document->inference)
        return NAN;
    const DimPool *pool = document->inference->pool;
    return dim_to_int(pool, dim, &number) ||
                   dim_evaluate(pool, dim, document_example_sizes(document), &number)
               ? (double)number
               : NAN;
}

const char *document_sizes_label(const Document *document, Arena *arena)
{
    Text text = {0};
    for (uint32_t i = 0; document->inference && i < document->inference->input_dims.count; i++) {
        const InputDim *input = &document->inference->input_dims.items[i];
        bool is_given = dim_is_constant(document->inference->pool, input->dim);
        text_printf(&text, "%s%s=%s", i ? " " : "", input->name,
                    is_given ? dim_text(document->inference->pool, input->dim, arena) : "?");
    }
    return text_finish(&text, arena);
}
