// Which input sizes work. Constraints are evaluated at many sizes and the pattern is read off,
// which needs no algebra for any mix of //, min and max.
#include "analyses.h"
#include <stdlib.h>

enum {
    DENSE_SIZES = 1100,
    AROUND_TURN = 40,
    LONGEST_PERIOD = 512,
    NEAR_SIZES = 600,
    MOST_REPAIRS = 32
};
#define FAR_SIZE ((int64_t)1 << 26)

typedef struct {
    const Inference *inference;
    int64_t *sizes;
    uint32_t symbol;
    VEC(const Constraint *) constraints; // Those that `symbol` can change.
} Probe;

static Probe probe_for(const Inference *inference, int64_t *sizes, uint32_t symbol)
{
    Probe probe = {inference, sizes, symbol};
    int64_t before = sizes[symbol];
    sizes[symbol] = FAR_SIZE;
    for (uint32_t i = 0; i < inference->constraints.count; i++) {
        const Constraint *constraint = &inference->constraints.items[i];
        uint32_t mask = dim_symbol_mask(inference->pool, constraint->a) |
                        dim_symbol_mask(inference->pool, constraint->b);
        if (mask >> LESSER(symbol, 31) & 1 &&
            constraint_holds(inference->pool, constraint, sizes) != MAYBE)
            VEC_PUSH(probe.constraints, constraint);
    }
    sizes[symbol] = before;
    return probe;
}

// The constraint that failed last is tried first, since it mostly fails again.
static bool works(Probe *probe, int64_t size)
{
    probe->sizes[probe->symbol] = size;
    const Constraint **list = probe->constraints.items;
    for (uint32_t i = 0; i < probe->constraints.count; i++) {
        const Constraint *constraint = list[i];
        if (constraint_holds(probe->inference->pool, constraint, probe->sizes) == NO) {
            list[i] = list[0];
            list[0] = constraint;
            return false;
        }
    }
    return true;
}

static int side_order(Probe *probe, const Constraint *constraint, int64_t size)
{
    int64_t a = 0, b = 0;
    probe->sizes[probe->symbol] = size;
    dim_evaluate(probe->inference->pool, constraint->a, probe->sizes, &a);
    dim_evaluate(probe->inference->pool, constraint->b, probe->sizes, &b);
    return (a > b) - (a < b);
}

// The size where the two sides stop comparing as they do at 2, or start to as they do far out.
static int64_t turning_size(Probe *probe, const Constraint *constraint, bool from_far)
{
    int near = side_order(probe, constraint, 2), far = side_order(probe, constraint, FAR_SIZE);
    int64_t low = 2, high = near == far ? low : FAR_SIZE;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        int order = side_order(probe, constraint, middle);
        if (from_far ? order == far : order != near)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

typedef struct {
    int64_t low, high;
} Range; // Of the sizes above 1 that were seen to work.

static void probe_range(Probe *probe, int64_t from, int64_t to, Range *range)
{
    for (int64_t size = GREATER(from, 2); size <= to; size++)
        if ((size < range->low || size > range->high) && works(probe, size))
            *range = (Range){LESSER(range->low, size), GREATER(range->high, size)};
}

static Range working_range(Probe *probe)
{
    Range range = {INT64_MAX, 0};
    for (int64_t size = FAR_SIZE; size < FAR_SIZE + DENSE_SIZES && !range.high; size++)
        probe_range(probe, size, size, &range);
    probe_range(probe, 2, DENSE_SIZES, &range);
    VEC(int64_t) turns = {0};
    for (uint32_t i = 0; i < probe->constraints.count * 2; i++)
        VEC_PUSH(turns, turning_size(probe, probe->constraints.items[i / 2], i % 2));
    for (uint32_t i = 0; i < turns.count; i++)
        if (turns.items[i] > DENSE_SIZES)
            probe_range(probe, turns.items[i] - AROUND_TURN, turns.items[i] + AROUND_TURN, &range);
    free(turns.items);
    return range;
}

// Writes "height % 32 == 0" or "height % 32 in 0, 29..31". Returns the period: 1 if all work.
static int64_t write_pattern(Probe *probe, Range range, const char *name, Text *text)
{
    bool pattern[DENSE_SIZES];
    int64_t count = LESSER(DENSE_SIZES, range.high - range.low + 1), period = 1;
    for (int64_t i = 0; i < count; i++)
        pattern[i] = works(probe, range.low + i);
    while (period < count && period <= LONGEST_PERIOD &&
           memcmp(pattern, pattern + period, (size_t)(count - period)) != 0)
        period++;
    if (period == 1)
        return period;
    if (period >= count || period > LONGEST_PERIOD) {
        text_printf(text, "only some values of %s", name);
        return 1;
    }
    Text list = {0};
    int64_t listed = 0;
    for (int64_t rest = 0, start = -1; rest <= period; rest++) {
        bool is_in = rest < period && pattern[((rest - range.low) % period + period) % period];
        listed += is_in;
        if (!is_in && start >= 0 && list.length < 60)
            text_printf(&list, start + 1 == rest ? "%s%lld" : "%s%lld..%lld",
                        list.length ? ", " : "", (long long)start, (long long)rest - 1);
        start = !is_in ? -1 : start < 0 ? rest : start;
    }
    text_printf(text, "%s %% %lld %s %s%s", name, (long long)period, listed == 1 ? "==" : "in",
                text_cstr(&list), list.length < 60 ? "" : ", ..");
    free(list.data);
    return period;
}

static const char *range_text(Probe *probe, Range range, const char *name, Arena *arena)
{
    Text text = {0};
    int64_t period = write_pattern(probe, range, name, &text),
            low = range.low == 2 && works(probe, 1) ? 1 : range.low;
    if (low > period)
        text_printf(&text, "%s%s >= %lld", text.length ? " and " : "", name, (long long)low);
    if (range.high < FAR_SIZE)
        text_printf(&text, "%s%s <= %lld", text.length ? " and " : "", name, (long long)range.high);
    return text.length ? text_finish(&text, arena) : NULL;
}

// The first node, in file order, that refuses a size just outside those that work.
static NodeId deciding_node(Probe *probe, Range range)
{
    int64_t size = range.high < FAR_SIZE ? GREATER(range.high + 1, 2) : range.low + 1;
    while (range.high >= FAR_SIZE && size < range.low + LONGEST_PERIOD && works(probe, size))
        size++;
    probe->sizes[probe->symbol] = works(probe, size) ? range.low - 1 : size;
    NodeId node = NO_ID;
    for (uint32_t i = 0; i < probe->constraints.count; i++)
        if (constraint_holds(probe->inference->pool, probe->constraints.items[i], probe->sizes) ==
            NO)
            node = LESSER(node, probe->constraints.items[i]->node);
    return node;
}

int64_t *sizes_unset(const Inference *inference, Arena *arena)
{
    size_t count = dim_symbol_count(inference->pool);
    return memset(ARENA_NEW(arena, int64_t, count), 0xFF, count * sizeof(int64_t));
}

// Input symbols come first, and constraints name no others.
static uint32_t input_symbol_count(const Inference *inference)
{
    uint32_t count = 0;
    for (uint32_t seen = 0;
         count < dim_symbol_count(inference->pool) && seen < inference->input_dims.count; count++)
        seen += dim_symbol_at(inference->pool, count)->is_input;
    return count;
}

SizeRule sizes_rule(const Inference *inference, uint32_t symbol, Arena *arena)
{
    size_t count = input_symbol_count(inference);
    Probe probe = probe_for(
        inference, memset(ALLOCATE(int64_t, count), 0xFF, count * sizeof(int64_t)), symbol);
    SizeRule rule = {symbol, -1, .node = NO_ID};
    const char *name = dim_symbol_at(inference->pool, symbol)->name;
    if (probe.constraints.count) {
        Range range = working_range(&probe);
        rule.is_hopeless = !range.high && !works(&probe, 1);
        rule.only = range.low == range.high ? range.low : !range.high && !rule.is_hopeless ? 1 : -1;
        rule.text = rule.is_hopeless ? arena_printf(arena, "no %s of 1 or more", name)
                    : rule.only > 0  ? arena_printf(arena, "%s == %lld", name, (long long)rule.only)
                                     : range_text(&probe, range, name, arena);
        rule.node = rule.text ? deciding_node(&probe, range) : NO_ID;
    }
    free(probe.constraints.items);
    free(probe.sizes);
    return rule;
}

const char *constraint_text(const Inference *inference, const Constraint *constraint, Arena *arena)
{
    Dim left = constraint->a, right = constraint->b;
    if (dim_symbol_mask(inference->pool, left) & dim_symbol_mask(inference->pool, right))
        dim_cancel(inference->pool, &left, &right);
    const char *a = dim_text(inference->pool, left, arena),
               *b = dim_text(inference->pool, right, arena);
    bool flips = dim_is_constant(inference->pool, left) ||
                 (!dim_is_constant(inference->pool, right) && strlen(b) < strlen(a));
    const char *sign = constraint->kind != MUST_NOT_EXCEED ? "==" : flips ? ">=" : "<=";
    return arena_printf(arena, "%s %s %s", flips ? b : a, sign, flips ? a : b);
}

static int64_t nearest(Probe *probe, int64_t from, int direction)
{
    int64_t best = -1;
    for (uint32_t i = 0; i <= probe->constraints.count * 2 && (best < 0 || i); i++) {
        int64_t start =
            i ? turning_size(probe, probe->constraints.items[(i - 1) / 2], i % 2) - direction
              : from + direction;
        for (int64_t size = start;
             size >= 1 && llabs(size - start) < (i ? AROUND_TURN : NEAR_SIZES); size += direction) {
            if ((size - from) * direction > 0 && (best < 0 || (best - size) * direction > 0) &&
                works(probe, size))
                best = size;
        }
        if (!i && best >= 0)
            break;
    }
    probe->sizes[probe->symbol] = from;
    return best;
}

int64_t sizes_nearest(const Inference *inference, int64_t *sizes, uint32_t symbol, int direction)
{
    Probe probe = probe_for(inference, sizes, symbol);
    int64_t found = nearest(&probe, sizes[symbol], direction);
    free(probe.constraints.items);
    return found;
}

static int64_t usual_size(const Inference *inference, const Symbol *symbol)
{
    static const struct {
        const char *word;
        int64_t size;
    } by_name[] = {{"batch", 1},   {"total", 144}, {"past", 16}, {"sample", 16000}, {"height", 224},
                   {"width", 224}, {"channel", 3}, {"seq", 128}, {"len", 128},      {"token", 128}};
    for (size_t i = 0; i < COUNT_OF(by_name); i++)
        if (str_contains_folded(symbol->declared, str_of(by_name[i].word)))
            return by_name[i].size;
    const Fact *input = &inference->facts[symbol->value];
    return !symbol->axis                           ? 1
           : input->rank == 4 && symbol->axis >= 2 ? 224
           : input->rank > 4                       ? 16
                                                   : 128;
}

static bool repair(const Inference *inference, int64_t *sizes, uint32_t symbol, bool may_be_one)
{
    Probe probe = probe_for(inference, sizes, symbol);
    int64_t size = sizes[symbol], below = -1, above = -1;
    if (!works(&probe, size)) {
        below = nearest(&probe, size, -1);
        above = nearest(&probe, size, 1);
        below =
            below == 1 && !may_be_one ? -1 : below; // It broadcasts, which is seldom what is meant.
    }
    sizes[symbol] =
        above > 0 && (below < 0 || (double)above / (double)size < (double)size / (double)below)
            ? above
        : below > 0 ? below
                    : size;
    free(probe.constraints.items);
    return sizes[symbol] != size;
}

void sizes_choose(const Inference *inference, int64_t *sizes)
{
    IdVec open = {0};
    for (uint32_t symbol = 0; symbol < input_symbol_count(inference); symbol++)
        if (sizes[symbol] < 0 && dim_symbol_at(inference->pool, symbol)->is_input)
            VEC_PUSH(open, symbol);
    // One at a time, so that each meets the constraints among those before it.
    uint32_t repairs = 0;
    FOR_IDS (symbol, ids_of(open)) {
        sizes[symbol] = usual_size(inference, dim_symbol_at(inference->pool, symbol));
        repairs += repairs < MOST_REPAIRS && repair(inference, sizes, symbol, false);
    }
    for (uint32_t i = LESSER(open.count, MOST_REPAIRS) * 2; i--;)
        repair(inference, sizes, open.items[i % open.count], i < open.count);
    free(open.items);
}
