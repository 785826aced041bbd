// The contents of small tensors: reading them from the file, and moving them between facts.
#include "engine.h"

// Past this many in all, only the shortest lists are followed, so that memory stays bounded.
enum { CELL_BUDGET = 16 << 20, CELLS_PAST_BUDGET = 8 };

Cell *new_cells(Infer *in, Fact *fact)
{
    ElemClass class = elem_info(fact->elem)->class;
    int64_t most = in->engine->cells_made > CELL_BUDGET ? CELLS_PAST_BUDGET
                   : class == CLASS_FLOAT               ? MOST_REAL_CELLS
                                                        : MOST_CELLS,
            count = 1, size;
    if (!fact->has_rank || class == CLASS_OTHER || class == CLASS_COMPLEX)
        return NULL;
    for (uint32_t axis = 0; axis < fact->rank; axis++)
        if (!dim_to_int(in->pool, fact->dims[axis], &size) || size < 0 || size > most ||
            (count *= size) > most)
            return NULL;
    Cell *cells = ARENA_NEW(in->arena, Cell, (size_t)count);
    in->engine->cells_made += (uint64_t)count;
    fact->cells = cells;
    fact->count = (uint16_t)count;
    return cells;
}

int64_t static_size(const Fact *fact, uint32_t axis)
{
    return fact->dims[axis].code >> 1;
}

void cell_strides(const Fact *fact, int64_t *strides)
{
    int64_t stride = fact->count > 0;
    for (uint32_t axis = fact->rank; axis--; stride *= static_size(fact, axis))
        strides[axis] = stride;
}

uint32_t broadcast_index(const Fact *from, const Fact *to, uint32_t index)
{
    int64_t found = 0, stride = 1, rest = index;
    for (uint32_t back = 1; back <= from->rank; back++) {
        int64_t size = static_size(to, to->rank - back), own = static_size(from, from->rank - back);
        found += rest % size % own * stride;
        rest /= size;
        stride *= own;
    }
    return (uint32_t)found;
}

void copy_strided(Infer *in, Fact *to, const Fact *from, int64_t first, const int64_t *strides)
{
    Cell *cells = new_cells(in, to);
    for (uint32_t i = 0; cells && i < to->count; i++) {
        int64_t source = first, rest = i;
        for (uint32_t axis = to->rank; axis--; rest /= static_size(to, axis))
            source += rest % static_size(to, axis) * strides[axis];
        cells[i] = from->cells[source];
    }
}

void keep_contents(Fact *to, const Fact *from)
{
    if (from->kind != TYPE_TENSOR || !to->has_rank)
        return;
    to->least = from->least;
    to->greatest = from->greatest;
    int64_t count = 1;
    for (uint32_t axis = 0; axis < to->rank && from->cells; axis++)
        if (!(to->dims[axis].code & 1) || static_size(to, axis) > MOST_CELLS ||
            (count *= static_size(to, axis)) > MOST_CELLS)
            return;
    if (from->cells && count == from->count) {
        to->cells = from->cells;
        to->count = from->count;
    }
}

void find_extremes(Infer *in, const Fact *fact, Dim *least, Dim *greatest)
{
    bool has_integers = fact->kind == TYPE_TENSOR && elem_is_integer(fact->elem);
    *least = has_integers ? fact->least : DIM_UNKNOWN;
    *greatest = has_integers ? fact->greatest : DIM_UNKNOWN;
    for (uint32_t i = 0; has_integers && i < fact->count; i++) {
        Dim number = cell_int(fact->cells[i]);
        *least = i ? dim_min(in->pool, *least, number) : number;
        *greatest = i ? dim_max(in->pool, *greatest, number) : number;
    }
}

void keep_extremes(Infer *in, Fact *to, const Fact *from)
{
    if (to->kind == TYPE_TENSOR && !to->cells)
        find_extremes(in, from, &to->least, &to->greatest);
}

static void read_cells(Infer *in, const Tensor *tensor, const TensorData *data, Cell *cells)
{
    for (size_t i = 0; i < (size_t)data->count; i++) {
        double real;
        if (!elem_is_integer(tensor->elem)) {
            elem_read_reals(tensor->elem, data->bytes.data, i, 1, &real);
            cells[i] = (Cell){.divisor = DIM(0), .real = real};
            continue;
        }
        int64_t number = elem_read_int(tensor->elem, data->bytes.data, i);
        if (number >= 0 || tensor->elem != ELEM_UINT64)
            cells[i] = int_cell(dim_of(in->pool, tensor->elem == ELEM_BOOL ? number != 0 : number));
    }
}

Fact fact_of_tensor(Infer *in, const Tensor *tensor)
{
    if (tensor->count < 0 || tensor->is_damaged)
        return (Fact){.trust = TRUST_POISONED};
    Dim dims[MOST_RANK];
    for (uint32_t axis = 0; axis < LESSER(tensor->rank, MOST_RANK); axis++)
        dims[axis] = dim_of(in->pool, tensor->dims[axis]);
    Fact fact = tensor_fact(in, tensor->elem, tensor->rank, dims), filled = fact;
    // Quantised weights are bytes, and are no more read than others are.
    bool may_be_sizes = elem_info(tensor->elem)->bits >= 32 || tensor->count <= MOST_REAL_CELLS;
    Cell *cells = may_be_sizes && tensor->storage != STORED_SPARSE ? new_cells(in, &filled) : NULL;
    TensorData data;
    Error ignored; // check_structure reports it.
    if (!cells || !tensor_open(in->model, tensor, &data, &ignored))
        return fact;
    read_cells(in, tensor, &data, cells);
    tensor_close(&data);
    return filled;
}
