// The shapes that a run gave, held against those that were inferred.
#include "bench.h"
#include <stdlib.h>

static ValueId observed_value(const Model *model, const Kernel *kernel)
{
    return kernel->output_node == NO_ID ? NO_ID : node_output(model, kernel->output_node, 0);
}

void check_observed(Bench *bench, Profile *profile)
{
    const Inference *inference = bench->document->inference;
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        const Kernel *kernel = &profile->kernels.items[i];
        ValueId value = observed_value(bench->model, kernel);
        const Fact *fact = inference_fact(inference, value);
        if (!*kernel->output || !fact->elem || !fact_is_static(inference->pool, fact))
            continue;
        Text expected = {0};
        fact_write(inference->pool, fact, &expected);
        if (strcmp(expected.data, kernel->output) != 0)
            findings_add(&profile->findings, SEVERITY_WARNING, "observed-shape",
                         kernel->output_node, value,
                         "The runtime gave %s here, where onnxtop infers %s. %s", kernel->output,
                         expected.data,
                         fact->trust == TRUST_DECLARED
                             ? "The file's declared shape is wrong."
                             : "One of the two departs from the specification; please report it.");
        free(expected.data);
    }
}

// Sets the one symbol of `dim`, if the dimension grows with it in equal steps.
static void solve(const DimPool *pool, Dim dim, int64_t seen, int64_t *sizes)
{
    IdVec symbols = {0};
    dim_list_symbols(pool, dim, &symbols);
    int64_t *size = symbols.count == 1 ? &sizes[symbols.items[0]] : NULL, at[3], result;
    free(symbols.items);
    if (!size || *size >= 0)
        return;
    bool is_linear = true;
    for (*size = 1; *size <= 3; ++*size)
        is_linear =
            is_linear && dim_evaluate(pool, dim, sizes, &at[*size - 1]) && at[*size - 1] >= 0;
    is_linear = is_linear && at[1] > at[0] && at[2] - at[1] == at[1] - at[0] && seen >= at[0];
    *size = is_linear ? 1 + (seen - at[0]) / (at[1] - at[0]) : -1;
    if (is_linear && (!dim_evaluate(pool, dim, sizes, &result) || result != seen))
        *size = -1;
}

const int64_t *observed_sizes(Bench *bench, Profile *profile)
{
    const Inference *inference = bench->document->inference;
    int64_t *sizes = sizes_unset(inference, &profile->arena);
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        const Kernel *kernel = &profile->kernels.items[i];
        ValueId value = observed_value(bench->model, kernel);
        // In a loop, a size may differ from one pass to the next.
        if (value == NO_ID || kernel->calls != 1)
            continue;
        const Fact *fact = inference_fact(inference, value);
        char *mark = strchr(kernel->output, '[');
        for (uint32_t axis = 0; mark && axis < fact->rank && (*mark == '[' || *mark == ',');
             axis++) {
            int64_t seen = strtoll(mark + 1, &mark, 10);
            if (dim_known(fact->dims[axis]))
                solve(inference->pool, fact->dims[axis], seen, sizes);
        }
    }
    return sizes;
}
