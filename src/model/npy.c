#include "npy.h"
#include <stdlib.h>
#include <utf8proc.h>

// What follows `'key':` in the header, which is a Python dict.
static Str header_entry(Str header, const char *key)
{
    const char *found = header.length ? memmem(header.data, header.length, key, strlen(key)) : NULL;
    Str rest =
        str_slice(header, found ? (size_t)(found - header.data) : header.length, header.length);
    str_split(&rest, ':');
    return str_trim(rest);
}

static Elem elem_for(char kind, size_t bytes)
{
    ElemClass class = kind == 'f'   ? CLASS_FLOAT
                      : kind == 'i' ? CLASS_SIGNED
                      : kind == 'u' ? CLASS_UNSIGNED
                      : kind == 'c' ? CLASS_COMPLEX
                                    : CLASS_OTHER;
    if (kind == 'b' || kind == 'U' || kind == 'S')
        return kind == 'b' ? (bytes == 1 ? ELEM_BOOL : ELEM_UNKNOWN) : ELEM_STRING;
    for (Elem elem = ELEM_FLOAT32; elem < ELEM_BFLOAT16 && class != CLASS_OTHER; elem++)
        if (elem_info(elem)->class == class && elem_info(elem)->bits == bytes * 8)
            return elem;
    return ELEM_UNKNOWN;
}

static bool read_shape(Str text, Arena *arena, Array *array)
{
    int64_t *dims = ARENA_NEW(arena, int64_t, MOST_RANK);
    array->dims = (Ints){dims};
    str_split(&text, '(');
    for (Str list = str_trim(str_split(&text, ')')); list.length; array->dims.count++) {
        Str size = str_trim(str_split(&list, ','));
        size.length -= str_ends(size, "L"); // As Python 2 wrote it.
        if (array->dims.count == MOST_RANK || !str_to_int(size, &dims[array->dims.count]))
            return false;
    }
    return (array->count = dims_product(array->dims)) >= 0;
}

bool npy_read_header(Str bytes, Arena *arena, Array *array, NpyLayout *layout, Error *error)
{
    if (bytes.length < 12 || !str_starts(bytes, NPY_MAGIC))
        return error_set(error, "it is not a NumPy array");
    size_t start = bytes.data[6] == 1 ? 10 : 12,
           end = start +
                 (size_t)elem_read_int(start == 10 ? ELEM_UINT16 : ELEM_UINT32, bytes.data + 8, 0);
    if (end > bytes.length)
        return error_set(error, "its header is cut short");
    Str header = str_slice(bytes, start, end), rest = header_entry(header, "descr");
    bool is_plain = str_starts(rest, "'");
    str_split(&rest, '\'');
    Str type = str_split(&rest, '\'');
    int64_t width;
    if (!is_plain || type.length < 3 || !str_to_int(str_slice(type, 2, type.length), &width) ||
        width < 0 || width > 1 << 20 || !(array->elem = elem_for(type.data[1], (size_t)width)))
        return error_set(error,
                         "its dtype '%.*s' is not a number or a string; save a plain array, not "
                         "objects or records",
                         (int)type.length, type.data);
    *layout =
        (NpyLayout){end, (size_t)width * (type.data[1] == 'U' ? 4 : 1), type.data[1],
                    type.data[0] == '>', str_starts(header_entry(header, "fortran_order"), "True")};
    return (str_starts(header_entry(header, "shape"), "(") &&
            read_shape(header_entry(header, "shape"), arena, array)) ||
           error_set(error, "its shape cannot be read");
}

static void rearrange(const Array *array, const NpyLayout *layout, const char *from, char *to)
{
    size_t size = layout->item_bytes, word = layout->kind == 'U'   ? 4
                                             : layout->kind == 'c' ? size / 2
                                             : layout->kind == 'S' ? 1
                                                                   : size;
    for (size_t index = 0; index < (size_t)array->count && size; index++) {
        size_t source = layout->is_fortran ? 0 : index;
        for (size_t axis = array->dims.count, rest = index; layout->is_fortran && axis--;
             rest /= (size_t)array->dims.items[axis])
            source =
                source * (size_t)array->dims.items[axis] + rest % (size_t)array->dims.items[axis];
        for (size_t at = 0; at < size; at++)
            to[index * size + at] =
                from[source * size +
                     (layout->is_big_endian ? at / word * word + word - 1 - at % word : at)];
    }
}

static void read_strings(Array *array, const NpyLayout *layout, Arena *arena)
{
    Str *strings = ARENA_NEW(arena, Str, (size_t)array->count);
    for (size_t index = 0; index < (size_t)array->count; index++) {
        const char *item = array->bytes.data + index * layout->item_bytes;
        char *text = ARENA_NEW(arena, char, layout->item_bytes + 1);
        for (size_t at = 0, length = 0; layout->kind == 'U' && at < layout->item_bytes / 4; at++)
            length += (size_t)utf8proc_encode_char((int32_t)elem_read_int(ELEM_INT32, item, at),
                                                   (uint8_t *)text + length);
        strings[index] =
            str_of(layout->kind == 'U' ? text : memcpy(text, item, layout->item_bytes));
    }
    array->strings = (StrList){strings, (uint32_t)array->count};
}

bool npy_read_data(Str bytes, Arena *arena, Array *array, Error *error)
{
    NpyLayout layout = {0};
    if (!npy_read_header(bytes, arena, array, &layout, error))
        return false;
    if ((size_t)array->count > (bytes.length - layout.data_offset) / GREATER(layout.item_bytes, 1))
        return error_set(error, "it is cut short: its shape needs %s elements",
                         human_count(array->count).text);
    array->bytes = (Str){bytes.data + layout.data_offset, (size_t)array->count * layout.item_bytes};
    if (layout.is_fortran || layout.is_big_endian) {
        char *copy = ALLOCATE(char, array->bytes.length);
        rearrange(array, &layout, array->bytes.data, copy);
        free(array->owned);
        array->bytes.data = array->owned = copy;
        array->is_mapped = false;
    }
    if (array->elem == ELEM_STRING)
        read_strings(array, &layout, arena);
    return true;
}
