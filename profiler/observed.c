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

// `dim` with its one symbol at `size`; -1 if that is not known.
static int64_t dim_when(const DimPool *pool, Dim dim, uint32_t symbol, int64_t size, int64_t *sizes)
{
    int64_t result;
    sizes[symbol] = size;
    bool is_known = dim_evaluate(pool, dim, sizes, &result);
    sizes[symbol] = -1;
    return is_known && result >= 0 ? result : -1;
}

// Sets the one symbol of `dim`, if the dimension grows with it in equal steps.
static void solve(const DimPool *pool, Dim dim, int64_t seen, int64_t *sizes)
{
    IdVec symbols = {0};
    dim_list_symbols(pool, dim, &symbols);
    uint32_t symbol = symbols.count == 1 ? symbols.items[0] : NO_ID;
    free(symbols.items);
    if (symbol == NO_ID || sizes[symbol] >= 0)
        return;
    int64_t first = dim_when(pool, dim, symbol, 1, sizes),
            second = dim_when(pool, dim, symbol, 2, sizes);
    if (first < 0 || second <= first || seen < first ||
        dim_when(pool, dim, symbol, 3, sizes) - second != second - first)
        return;
    int64_t size = 1 + (seen - first) / (second - first);
    if (dim_when(pool, dim, symbol, size, sizes) == seen)
        sizes[symbol] = size;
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
