// Statistics of weights, read in pieces so that memory stays bounded.
#include "analyses.h"
#include <math.h>
#include <stdlib.h>

enum { BLOCK = 2048, PIECE_ELEMENTS = 1 << 20, SAMPLED_ELEMENTS = 1 << 17 };

typedef struct {
    double count, mean, squares; // Of the finite elements; `squares` is about their mean.
    double min, max;
    int64_t zeros, nan, inf;
} Moments;

static void merge(Moments *all, Moments more)
{
    double count = all->count + more.count, gap = more.mean - all->mean;
    if (more.count > 0) {
        all->squares +=
            more.squares + (all->count > 0 ? gap * gap * all->count * more.count / count : 0);
        all->mean += gap * (more.count / count);
        all->count = count;
        all->min = fmin(all->min, more.min);
        all->max = fmax(all->max, more.max);
    }
    all->zeros += more.zeros;
    all->nan += more.nan;
    all->inf += more.inf;
}

static void add_number(Moments *all, double number, int64_t times)
{
    merge(all, isfinite(number)
                   ? (Moments){(double)times, number, 0, number, number, number == 0 ? times : 0}
                   : (Moments){.nan = isnan(number) ? times : 0, .inf = isinf(number) ? times : 0});
}

// Summed about the first element, which keeps the variance of nearly equal numbers exact enough.
__attribute__((target_clones("avx2", "default"))) static Moments
block_moments(const double *numbers, size_t count)
{
    double shift = numbers[0], sum = 0, squares = 0, min = shift, max = shift, zeros = 0;
#pragma omp simd reduction(+ : sum, squares, zeros) reduction(min : min) reduction(max : max)
    for (size_t i = 0; i < count; i++) {
        double offset = numbers[i] - shift;
        sum += offset;
        squares += offset * offset;
        zeros += numbers[i] == 0 ? 1.0 : 0.0;
        min = numbers[i] < min ? numbers[i] : min;
        max = numbers[i] > max ? numbers[i] : max;
    }
    return (Moments){
        (double)count, shift + sum / (double)count, squares - sum * sum / (double)count, min, max,
        (int64_t)zeros};
}

static void add_elements(Moments *all, Elem elem, const char *bytes, size_t first, size_t end)
{
    double numbers[BLOCK];
    for (size_t count; first < end; first += count) {
        count = LESSER(BLOCK, end - first);
        elem_read_reals(elem, bytes, first, count, numbers);
        Moments block = block_moments(numbers, count);
        for (size_t i = 0; i < count && !isfinite(block.squares); i++)
            add_number(all, numbers[i], 1);
        if (isfinite(block.squares))
            merge(all, block);
    }
}

// Narrow types have few codes, so counting those is faster than converting each element.
static void add_counted_units(Moments *all, Elem elem, Str bytes)
{
    unsigned bits = elem_info(elem)->bits, unit_bits = GREATER(bits, 8);
    uint32_t *counts = ALLOCATE(uint32_t, 1u << unit_bits);
    for (size_t at = 0; at < bytes.length; at += unit_bits / 8)
        counts[(uint8_t)bytes.data[at] |
               (unit_bits == 16 ? (uint8_t)bytes.data[at + 1] << 8 : 0)]++;
    for (uint32_t unit = 0; unit < 1u << unit_bits; unit++) {
        for (unsigned part = 0; counts[unit] && part < unit_bits / bits; part++) {
            double number;
            elem_read_reals(elem, &unit, part, 1, &number);
            add_number(all, number, counts[unit]);
        }
    }
    free(counts);
}

static bool measure_data(const Tensor *tensor, const TensorData *data, WeightStats *stats,
                         Progress *progress)
{
    const ElemInfo *info = elem_info(tensor->elem);
    size_t count = (size_t)data->count * (info->class == CLASS_COMPLEX ? 2 : 1),
           bits = info->bits / (info->class == CLASS_COMPLEX ? 2u : 1u);
    Moments all = {.min = NAN, .max = NAN};
    for (size_t first = 0, end; first < count; first = end) {
        end = LESSER(count, first + PIECE_ELEMENTS);
        Str piece = str_slice(data->bytes, first * bits / 8, (end * bits + 7) / 8);
        if (bits <= 16 && bits != 6 && end - first >= BLOCK && end * bits % 8 == 0)
            add_counted_units(&all, tensor->elem, piece);
        else
            add_elements(&all, tensor->elem, data->bytes.data, first, end);
        stats->hash = hash_mix(stats->hash, str_hash(piece));
        if (data->is_mapped)
            file_release(piece);
        if (!progress_advance(progress, piece.length))
            return false;
    }
    add_number(&all, 0,
               GREATER(tensor->count - data->count, 0)); // What a sparse tensor leaves out.
    stats->min = all.min;
    stats->max = all.max;
    stats->mean = all.count > 0 ? all.mean : NAN;
    stats->std = all.count > 0 ? sqrt(fmax(all.squares, 0) / all.count) : NAN;
    stats->zeros = all.zeros;
    stats->nan = all.nan;
    stats->inf = all.inf;
    return true;
}

typedef struct {
    const Model *model;
    WeightStats *stats;
    const IdList *chosen;
    uint32_t count;
    atomic_uint next;
    Progress *progress;
} Batch;

static void *measure_batch(void *argument)
{
    Batch *batch = argument;
    for (uint32_t i; (i = batch->next++) < batch->count && progress_advance(batch->progress, 0);) {
        WeightId id = batch->chosen ? batch->chosen->items[i] : i;
        const Tensor *tensor = &batch->model->weights.items[id].tensor;
        WeightStats *stats = &batch->stats[id];
        TensorData data;
        Error ignored; // Findings say why a weight cannot be read.
        if (stats->is_ready)
            continue;
        stats->hash = 0;
        stats->is_readable =
            tensor->elem != ELEM_STRING && tensor_open(batch->model, tensor, &data, &ignored);
        bool is_done = !stats->is_readable || measure_data(tensor, &data, stats, batch->progress);
        if (stats->is_readable)
            tensor_close(&data);
        stats->is_ready = is_done;
    }
    return NULL;
}

void weights_measure(const Model *model, WeightStats *stats, const IdList *chosen,
                     Progress *progress)
{
    Batch batch = {model, stats, chosen, chosen ? chosen->count : model->weights.count,
                   .progress = progress};
    double bytes;
    model_parameters(model, &bytes);
    progress_begin(progress, "reading weights", (uint64_t)fmin(bytes, 0x1p62));
    run_on_threads(measure_batch, &batch, bytes < 4e6 ? 1 : batch.count);
}

WeightId *weights_find_twins(const Model *model, const WeightStats *stats)
{
    WeightId *twins = ALLOCATE(WeightId, model->weights.count);
    Interner keys = {0};
    IdVec firsts = {0};
    Arena arena = {0};
    for (WeightId id = 0; id < model->weights.count; id++) {
        const Tensor *tensor = &model->weights.items[id].tensor;
        twins[id] = id;
        if (!stats[id].is_ready || !stats[id].is_readable || tensor->storage == STORED_SPARSE)
            continue;
        const uint64_t key[] = {
            stats[id].hash, tensor->elem,
            str_hash((Str){(const char *)tensor->dims, tensor->rank * sizeof *tensor->dims})};
        uint32_t kind = intern_copy(&keys, BYTES_OF(key), &arena);
        if (kind == firsts.count)
            VEC_PUSH(firsts, id);
        twins[id] = firsts.items[kind];
    }
    interner_free(&keys);
    arena_free(&arena);
    free(firsts.items);
    return twins;
}

int64_t weight_histogram(const Model *model, WeightId weight, const WeightStats *stats,
                         double *bins)
{
    const Tensor *tensor = &model->weights.items[weight].tensor;
    TensorData data;
    Error ignored;
    memset(bins, 0, HISTOGRAM_BINS * sizeof *bins);
    if (!stats->is_ready || !stats->is_readable || !tensor_open(model, tensor, &data, &ignored))
        return 0;
    double numbers[BLOCK], width = (stats->max - stats->min) / HISTOGRAM_BINS;
    int64_t used = 0, stride = GREATER(BLOCK, data.count / (SAMPLED_ELEMENTS / BLOCK));
    for (int64_t first = 0; first < data.count; first += stride) {
        size_t count = (size_t)LESSER(BLOCK, data.count - first);
        elem_read_reals(tensor->elem, data.bytes.data, (size_t)first, count, numbers);
        for (size_t i = 0; i < count; i++)
            if (isfinite(numbers[i]))
                bins[(int)fmin(fmax((numbers[i] - stats->min) / width, 0), HISTOGRAM_BINS - 1)]++;
        used += (int64_t)count;
    }
    tensor_close(&data);
    return used;
}

void weight_write_values(const Model *model, WeightId weight, uint32_t most, Text *text)
{
    const Tensor *tensor = &model->weights.items[weight].tensor;
    TensorData data;
    Error why;
    if (!tensor_open(model, tensor, &data, &why)) {
        text_printf(text, "cannot be read: %s", why.message);
        return;
    }
    Arena arena = {0};
    StrList strings = tensor->elem == ELEM_STRING ? tensor_strings(tensor, &arena) : (StrList){0};
    for (uint32_t i = 0; i < LESSER(data.count, most); i++) {
        double number;
        text_add(text, i ? " " : "");
        if (tensor->elem == ELEM_STRING) {
            text_printf(text, "\"%s\"",
                        i < strings.count ? arena_safe(&arena, strings.items[i]) : "");
        } else if (tensor->elem == ELEM_INT64) {
            text_add_int(text, elem_read_int(tensor->elem, data.bytes.data, i));
        } else {
            elem_read_reals(tensor->elem, data.bytes.data, i, 1, &number);
            text_printf(text, elem_is_integer(tensor->elem) ? "%.0f" : "%.4g", number);
        }
    }
    text_add(text, data.count > most ? " .." : "");
    arena_free(&arena);
    tensor_close(&data);
}
