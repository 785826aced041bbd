// The table of weights. A row is a WeightId.
#include "tables.h"
#include <math.h>

enum { NAME, TYPE, SHAPE, BYTES, MIN, MAX, MEAN, STD, ZEROS, NANS, INFS, REMARK, PATH };
enum { SHOWN_VALUES = 48, BAR_COLUMNS = 20 };

static const Column columns[] = {
    [NAME] = {"name", "NAME", SHOW_TEXT, IN_ALL, 16, 6},
    [TYPE] = {"type", "TYPE", SHOW_TYPE, IN_ALL, 8},
    [SHAPE] = {"shape", "SHAPE", SHOW_SHAPE, IN_ALL, 12, 1},
    [BYTES] = {"bytes", "BYTES", SHOW_BYTES, IN_ALL, 8},
    [MIN] = {"min", "MIN", SHOW_REAL, IN_ALL, 10, 0, 76},
    [MAX] = {"max", "MAX", SHOW_REAL, IN_ALL, 10, 0, 76},
    [MEAN] = {"mean", "MEAN", SHOW_REAL, IN_ALL, 10, 0, 110},
    [STD] = {"std", "STD", SHOW_REAL, IN_ALL, 10, 0, 110},
    [ZEROS] = {"zeros", "ZEROS", SHOW_COUNT, IN_ALL, 9, 0, 130},
    [NANS] = {"nan", "NAN", SHOW_COUNT, IN_JSON},
    [INFS] = {"inf", "INF", SHOW_COUNT, IN_JSON},
    [REMARK] = {"remark", "REMARK", SHOW_TEXT, IN_ALL, 8, 1},
    [PATH] = {"path", "INSIDE", SHOW_PATH, IN_JSON},
};

static uint32_t row_count(Document *document)
{
    return document->model->weights.count;
}

static const WeightStats *ready_stats(const Document *document, WeightId weight)
{
    return document->stats && document->stats[weight].is_ready ? &document->stats[weight] : NULL;
}

static void fill_remark(Document *document, WeightId id, const WeightStats *stats, Field *field,
                        Arena *arena)
{
    const Tensor *tensor = &document->model->weights.items[id].tensor;
    WeightId twin = document_twins(document)[id];
    const char *remark = "";
    if (!stats->is_readable)
        remark = tensor->elem == ELEM_STRING ? "" : "unreadable";
    else if (stats->nan || stats->inf)
        remark =
            arena_printf(arena, "%s %s", human_count(stats->nan ? stats->nan : stats->inf).text,
                         stats->nan ? "NaN" : "Inf");
    else if (tensor->count > 1 && stats->zeros == tensor->count)
        remark = "all zero";
    else if (tensor->count > 1 && twin != id)
        remark = arena_printf(
            arena, "copy of %s",
            value_label(document->model, document->model->weights.items[twin].value, arena));
    field->text = str_of(remark);
    field->tone = !stats->is_readable || stats->nan ? TONE_WARNING : TONE_NOTE;
}

static void fill(Document *document, WeightId id, uint32_t column, Field *field, Arena *arena)
{
    const Weight *weight = &document->model->weights.items[id];
    const WeightStats *stats = ready_stats(document, id);
    if (column == NAME)
        field->text = model_value(document->model, weight->value)->name;
    else if (column == TYPE || column == SHAPE)
        field->fact = inference_fact(document->inference, weight->value);
    else if (column == BYTES || column == PATH)
        field->number = column == BYTES ? weight_bytes(weight)
                                        : model_value(document->model, weight->value)->graph;
    else if (stats && column == REMARK)
        fill_remark(document, id, stats, field, arena);
    else if (stats && stats->is_readable)
        field->number =
            (double[]){stats->min,           stats->max,         stats->mean,       stats->std,
                       (double)stats->zeros, (double)stats->nan, (double)stats->inf}[column - MIN];
}

static IdList nodes_of(Document *document, WeightId weight, UNUSED Arena *arena)
{
    return value_consumers(document->model, document->model->weights.items[weight].value);
}

// A weight is where it is used, so op: and in: ask about its first reader.
static bool matches(Document *document, const Query *query, WeightId weight)
{
    IdList readers = nodes_of(document, weight, NULL);
    return query_matches(query, (Subject){readers.count ? readers.items[0] : NO_ID,
                                          document->model->weights.items[weight].value});
}

static void describe_histogram(const Model *model, WeightId id, const WeightStats *stats,
                               Lines *lines)
{
    double bins[HISTOGRAM_BINS], most = 0;
    int64_t used = stats->max > stats->min ? weight_histogram(model, id, stats, bins) : 0;
    if (!used)
        return;
    lines_add(lines, 0, NO_ID,
              used < model->weights.items[id].tensor.count ? "Histogram, from %s elements"
                                                           : "Histogram of %s elements",
              human_count(used).text)
        ->tone = TONE_HEADING;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        most = fmax(most, bins[bin]);
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        lines_add(lines, 0, NO_ID, "%10.3g %.*s",
                  stats->min + (stats->max - stats->min) * bin / HISTOGRAM_BINS,
                  (int)ceil(BAR_COLUMNS * bins[bin] / fmax(most, 1)), "####################");
}

static void describe(Document *document, WeightId id, Lines *lines)
{
    const Weight *weight = &document->model->weights.items[id];
    const WeightStats *stats = ready_stats(document, id);
    lines_add(lines, 0, NO_ID, "%s",
              inference_describe(document->inference, weight->value, &lines->arena))
        ->tone = TONE_HEADING;
    lines_add(lines, 0, NO_ID, "%s elements, %s%s%s", human_count(weight->tensor.count).text,
              human_bytes(weight_bytes(weight)).text,
              weight->tensor.location.length            ? ", in "
              : weight->tensor.storage == STORED_SPARSE ? ", sparse"
                                                        : "",
              arena_safe(&lines->arena, weight->tensor.location));
    if (stats && stats->is_readable)
        lines_add(lines, 0, NO_ID,
                  "min %.4g  max %.4g  mean %.4g  std %.4g  zeros %s  NaN %s  Inf %s", stats->min,
                  stats->max, stats->mean, stats->std, human_count(stats->zeros).text,
                  human_count(stats->nan).text, human_count(stats->inf).text);
    Text values = {0};
    weight_write_values(document->model, id, SHOWN_VALUES, &values);
    lines_add(lines, 0, NO_ID, "%s", text_finish(&values, &lines->arena))->tone = TONE_FAINT;
    if (stats && stats->is_readable)
        describe_histogram(document->model, id, stats, lines);
    describe_readers(document, nodes_of(document, id, NULL), "Read by", lines);
}

const Table weights_table = {"weights", TABLE_COLUMNS(columns), row_count, fill, nodes_of, matches,
                             describe};
