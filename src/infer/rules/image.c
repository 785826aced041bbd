// Resizing, sampling and detection.
#include "../rule.h"
#include <math.h>

enum { MOST_SCALE_DIVISOR = 100 };

// The runtime multiplies in float32 and truncates.
static Dim scaled_size(Infer *in, Dim size, Cell scale)
{
    DimPool *pool = in->pool;
    Cell product = cell_binary(pool, OP_MUL, ELEM_FLOAT32,
                               cell_cast(pool, int_cell(size), ELEM_INT64, ELEM_FLOAT32), scale);
    if (cell_is_real(scale) && scale.real == 1)
        return size;
    if (cell_known(product) || !cell_is_real(scale) || scale.real > MOST_CELLS)
        return cell_int(cell_cast(pool, cell_unary(pool, OP_FLOOR, ELEM_FLOAT32, product),
                                  ELEM_FLOAT32, ELEM_INT64));
    // A scale that was rounded up, as 0.6 is, never truncates to less than its fraction does.
    for (int divisor = 2; divisor <= MOST_SCALE_DIVISOR; divisor++) {
        double numerator = floor(scale.real * divisor);
        if ((float)(numerator / divisor) == scale.real)
            return dim_div(pool, dim_mul(pool, size, DIM((int)numerator)), DIM(divisor));
    }
    return DIM_UNKNOWN;
}

// One scale serves all the chosen axes: the least or the greatest that `sizes` asks for.
static void keep_aspect(Infer *in, Shape *shape, const uint32_t *axes, Operand sizes)
{
    const Fact *x = input(in, 0);
    DimPool *pool = in->pool;
    Dim (*choose)(DimPool *, Dim, Dim) =
        string_attr_is(in, "keep_aspect_ratio_policy", "not_larger") ? dim_min : dim_max;
    for (uint32_t i = 0; i < sizes.count; i++) {
        Dim *size = &shape->dims[axes[i]];
        for (uint32_t k = 0; k < sizes.count; k++) {
            int64_t own, wanted, other;
            Dim twice =
                dim_mul(pool, DIM(2), dim_mul(pool, x->dims[axes[i]], operand_at(sizes, k)));
            Dim rounded = dim_div(pool, dim_add(pool, twice, x->dims[axes[k]]),
                                  dim_mul(pool, DIM(2), x->dims[axes[k]]));
            if (dim_to_int(pool, x->dims[axes[i]], &own) &&
                dim_to_int(pool, operand_at(sizes, k), &wanted) &&
                dim_to_int(pool, x->dims[axes[k]], &other) && other)
                rounded = cell_int(cell_cast(
                    pool,
                    real_cell(roundf((float)wanted / (float)other * (float)own), ELEM_FLOAT32),
                    ELEM_FLOAT32, ELEM_INT64));
            *size = k ? choose(pool, *size, rounded) : rounded;
        }
    }
}

static bool is_filled(Operand list)
{
    return list.is_given && (!list.cells || list.count);
}

static bool infer_resize(Infer *in)
{
    const Fact *x = input(in, 0);
    uint32_t scales_index = in->schema->since >= 11 ? 2 : 1, axes[MOST_RANK] = {0};
    Operand scales = list_operand(in, scales_index, "scales"), sizes = list_operand(in, 3, NULL),
            chosen = list_operand(in, NO_ID, "axes");
    bool by_sizes = is_filled(sizes), is_known = true;
    if (find_attr(in, "height_scale"))
        return set_dims(in, 0, x->rank, NULL);
    if (by_sizes ? scales.count && sizes.count : !is_filled(scales))
        return fail_shape(in, "Resize needs exactly one of 'scales' and 'sizes', and has %s.",
                          by_sizes ? "both" : "neither");
    for (uint32_t axis = 0; axis < x->rank; axis++)
        axes[axis] = axis;
    if (chosen.is_given && !require_axes(in, chosen, x->rank, axes, &is_known))
        return false;
    Operand given = by_sizes ? sizes : scales;
    uint32_t count = chosen.is_given ? chosen.count : x->rank;
    if (given.cells && given.count != count)
        return fail_shape(
            in,
            "%s needs one %s for each of the %u axes of %s, batch and channels too, but %s has %u.",
            in->schema->name, by_sizes ? "size" : "scale", count, described(in, 0),
            described(in, by_sizes ? 3 : scales_index), given.count);
    if (!is_known)
        return set_dims(in, 0, x->rank, NULL);
    Shape shape;
    shape_copy(&shape, x);
    for (uint32_t i = 0; i < count; i++) {
        Cell entry = given.cells ? given.cells[i] : (Cell){0};
        if (by_sizes ? !require_nonnegative(in, 3, cell_int(entry))
                     : cell_is_real(entry) && !(entry.real > 0))
            return !by_sizes &&
                   fail_shape(in, "Each scale in %s must be above 0.", described(in, scales_index));
        shape.dims[axes[i]] = by_sizes ? cell_int(entry) : scaled_size(in, x->dims[axes[i]], entry);
    }
    if (by_sizes && find_attr(in, "keep_aspect_ratio_policy") &&
        !string_attr_is(in, "keep_aspect_ratio_policy", "stretch"))
        keep_aspect(in, &shape, axes, sizes);
    return set_shape(in, 0, &shape);
}

static bool infer_grid_sample(Infer *in)
{
    const Fact *x = input(in, 0), *grid = input(in, 1);
    if (!require_rank(in, 0, 3, MOST_RANK) || !require_rank(in, 1, x->rank, x->rank) ||
        !require_size(in, 1, 0, x->dims[0], "the batch size of the input") ||
        !require_size(in, 1, -1, DIM(x->rank - 2), "one coordinate for each spatial axis"))
        return false;
    Shape shape = {2, {x->dims[0], x->dims[1]}};
    shape_push_axes(&shape, grid, 1, grid->rank - 1);
    return set_shape(in, 0, &shape);
}

static bool infer_affine_grid(Infer *in)
{
    Operand sizes = list_operand(in, 1, NULL);
    if (sizes.count < 3)
        return true;
    if (!require_rank(in, 0, 3, 3) ||
        !require_size(in, 0, 1, DIM(sizes.count - 2), "a row for each spatial axis") ||
        !require_size(in, 0, 2, DIM(sizes.count - 1),
                      "a column for each spatial axis, and the shift"))
        return false;
    Shape shape = {1, {simpler_of(in, operand_at(sizes, 0), dim_at(input(in, 0), 0))}};
    for (uint32_t axis = 2; axis < sizes.count; axis++)
        shape_push(&shape, operand_at(sizes, axis));
    shape_push(&shape, DIM(sizes.count - 2));
    return set_shape(in, 0, &shape);
}

static bool infer_regions(Infer *in)
{
    Operand pooled = list_operand(in, 3, "pooled_shape");
    Dim height =
        pooled.is_given ? operand_at(pooled, 0) : dim_of(in->pool, int_attr(in, "output_height"));
    Dim width =
        pooled.is_given ? operand_at(pooled, 1) : dim_of(in->pool, int_attr(in, "output_width"));
    Dim count = dim_at(input(in, 1), 0);
    return require_rank(in, 0, 4, 4) && require_rank(in, 1, 2, 2) &&
           require_size(in, 2, 0, count, "one for each region") &&
           SET_DIMS(in, 0, count, dim_at(input(in, 0), 1), height, width);
}

static bool infer_suppression(Infer *in)
{
    return require_rank(in, 0, 3, 3) && require_rank(in, 1, 3, 3) &&
           require_size(in, 0, 2, DIM(4), "the corners of a box") &&
           require_size(in, 1, 0, dim_at(input(in, 0), 0), "the batch size of the boxes") &&
           require_size(in, 1, 2, dim_at(input(in, 0), 1), "one score for each box") &&
           SET_DIMS(in, 0, DIM_UNKNOWN, DIM(3));
}

static bool infer_image_decoder(Infer *in)
{
    return SET_DIMS(in, 0, DIM_UNKNOWN, DIM_UNKNOWN,
                    DIM(string_attr_is(in, "pixel_format", "Grayscale") ? 1 : 3));
}

const Rule image_rules[] = {
    {"Resize Upsample", infer_resize, RANKED(0)},
    {"GridSample ms:GridSample", infer_grid_sample, RANKED(0) | RANKED(1)},
    {"AffineGrid", infer_affine_grid},
    {"RoiAlign MaxRoiPool ms:CropAndResize", infer_regions},
    {"NonMaxSuppression", infer_suppression},
    {"ImageDecoder", infer_image_decoder},
    {0},
};
