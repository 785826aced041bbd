// Compares the contents of tensors, and lists changes.
#include "match.h"
#include <math.h>
#include <stdlib.h>

enum { BLOCK = 1024, PIECE_BYTES = 4 << 20 };

static bool are_same_bytes(Numbers a, Numbers b)
{
    bool are_same = a.elem == b.elem && a.bytes.length == b.bytes.length;
    for (size_t at = 0; are_same && at < a.bytes.length; at += PIECE_BYTES) {
        size_t end = LESSER(a.bytes.length, at + PIECE_BYTES);
        are_same = str_equal(str_slice(a.bytes, at, end), str_slice(b.bytes, at, end));
        file_release(a.is_mapped ? str_slice(a.bytes, at, end) : STR(""));
        file_release(b.is_mapped ? str_slice(b.bytes, at, end) : STR(""));
    }
    return are_same;
}

double largest_difference(Numbers a, Numbers b, int64_t rows)
{
    if (!rows && are_same_bytes(a, b))
        return 0;
    bool is_complex = elem_info(a.elem)->class == CLASS_COMPLEX;
    if (a.count != b.count || !elem_info(a.elem)->bits || !elem_info(b.elem)->bits ||
        is_complex != (elem_info(b.elem)->class == CLASS_COMPLEX))
        return INFINITY;
    // Integers past 2^53 can differ and still be equal as doubles.
    double largest = !rows && a.elem == b.elem && elem_is_integer(a.elem) ? 1 : 0, first[BLOCK],
           second[BLOCK];
    for (size_t at = 0, total = (size_t)a.count << is_complex, count; at < total; at += count) {
        count = LESSER(BLOCK, total - at);
        elem_read_reals(a.elem, a.bytes.data, at, count, first);
        for (size_t i = 0, columns = rows ? total / (size_t)rows : 0; i < (rows ? count : 1); i++)
            elem_read_reals(b.elem, b.bytes.data,
                            rows ? (at + i) % columns * (size_t)rows + (at + i) / columns : at,
                            rows ? 1 : count, &second[i]);
        for (size_t i = 0; i < count; i++)
            if (first[i] != second[i] && !(isnan(first[i]) && isnan(second[i])))
                largest = isnan(first[i] - second[i])
                              ? INFINITY
                              : GREATER(largest, fabs(first[i] - second[i]));
    }
    file_release(a.is_mapped ? a.bytes : STR(""));
    file_release(b.is_mapped ? b.bytes : STR(""));
    return largest;
}

const char *dims_text(Elem elem, Ints dims, Arena *arena)
{
    Text text = {0};
    text_printf(&text, "%s[", elem_info(elem)->short_name);
    for (uint32_t axis = 0; axis < LESSER(dims.count, MOST_RANK); axis++)
        text_printf(&text, axis ? ",%lld" : "%lld", (long long)dims.items[axis]);
    text_add(&text, "]");
    return text_finish(&text, arena);
}

bool constant_tensor(const Model *model, ValueId value, Arena *arena, Tensor *tensor)
{
    NodeId producer = value_producer(model, value);
    if (value != NO_ID && model_value(model, value)->weight != NO_ID) {
        *tensor = model->weights.items[model_value(model, value)->weight].tensor;
        return true;
    }
    return producer != NO_ID && node_is(model, producer, "Constant") &&
           attr_tensor(node_attr(model, producer, "value"), arena, tensor);
}

void changes_add(Changes *changes, const char *kind, Str node, Str weight, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(changes->list,
             (Change){kind, node, weight, arena_vprintf(&changes->arena, format, arguments)});
    va_end(arguments);
}

void changes_free(Changes *changes)
{
    free(changes->list.items);
    free(changes->equal.items);
    arena_free(&changes->arena);
}
