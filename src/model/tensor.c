// Tensors: their descriptions at once, and their data only when asked for.
#include "loader.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

int64_t dims_product(Ints dims)
{
    int64_t count = 1;
    bool overflows = false, is_empty = false;
    for (uint32_t axis = 0; axis < dims.count; axis++) {
        if (dims.items[axis] < 0)
            return -1;
        is_empty |= !dims.items[axis];
        overflows |= __builtin_mul_overflow(count, dims.items[axis], &count);
    }
    return is_empty ? 0 : overflows ? -1 : count;
}

static void set_dims(Tensor *tensor, Ints dims)
{
    tensor->dims = dims.items;
    tensor->rank = dims.count;
    tensor->count = dims_product(dims);
}

static void read_external_entry(Tensor *tensor, Str entry)
{
    Str key = wire_find(entry, PROPERTY_KEY), value = wire_find(entry, PROPERTY_VALUE);
    int64_t *number = str_is(key, "offset")   ? &tensor->offset
                      : str_is(key, "length") ? &tensor->length
                                              : NULL;
    if (str_is(key, "location"))
        tensor->location = value;
    if (number && (!str_to_int(value, number) || *number < 0))
        tensor->offset = INT64_MAX;
}

void tensor_decode(Str message, Arena *arena, Tensor *tensor)
{
    *tensor = (Tensor){.message = message, .name = STR(""), .storage = STORED_TYPED, .length = -1};
    bool has_dims = false, is_external = false;
    Wire wire = wire_over(message);
    while (wire_next(&wire)) {
        has_dims |= wire.tag >> 3 == TENSOR_DIMS >> 3;
        switch (wire.tag) {
        case TENSOR_ELEM: tensor->elem_number = (int64_t)wire.number; break;
        case TENSOR_NAME: tensor->name = wire.bytes; break;
        case TENSOR_RAW: tensor->raw = wire.bytes; break;
        case TENSOR_EXTERNAL: read_external_entry(tensor, wire.bytes); break;
        case TENSOR_LOCATION: is_external = wire.number == 1; break;
        }
    }
    tensor->is_damaged = wire.is_damaged;
    tensor->elem = elem_from_number(tensor->elem_number);
    tensor->storage = is_external ? STORED_EXTERNAL : tensor->raw.data ? STORED_RAW : STORED_TYPED;
    set_dims(tensor, has_dims ? wire_ints(message, TENSOR_DIMS, arena) : (Ints){0});
}

void tensor_decode_sparse(Str message, Arena *arena, Tensor *tensor)
{
    tensor_decode(wire_find(message, SPARSE_VALUES), arena, tensor);
    tensor->raw = tensor->message;
    tensor->message = message;
    tensor->storage = STORED_SPARSE;
    set_dims(tensor, wire_ints(message, SPARSE_DIMS, arena));
}

StrList tensor_strings(const Tensor *tensor, Arena *arena)
{
    return wire_strings(tensor->message, TENSOR_STRINGS, arena);
}

// The typed field for an element type, and how many bits of the packed form each entry gives.
static uint32_t typed_field(Elem elem, unsigned *bits)
{
    const ElemInfo *info = elem_info(elem);
    *bits = info->class == CLASS_COMPLEX         ? info->bits / 2u
            : info->bits == 2 || info->bits == 4 ? 8
                                                 : info->bits;
    switch (elem) {
    case ELEM_FLOAT32:
    case ELEM_COMPLEX64: return TENSOR_FLOATS;
    case ELEM_FLOAT64:
    case ELEM_COMPLEX128: return TENSOR_DOUBLES;
    case ELEM_INT64: return TENSOR_INT64S;
    case ELEM_UINT32:
    case ELEM_UINT64: return TENSOR_UINT64S;
    case ELEM_STRING: return TENSOR_STRINGS;
    default: return TENSOR_INT32S;
    }
}

// Floats are counted by their bytes, so that their pages stay unread.
static int64_t count_entries(Str message, uint32_t tag)
{
    int64_t count = 0;
    for (Wire wire = wire_over(message); wire_next(&wire);) {
        if (wire.tag == tag)
            count++;
        else if (wire.tag == BYTES_TAG(tag >> 3) && (tag & 7) != WIRE_VARINT)
            count += (int64_t)wire.bytes.length / ((tag & 7) == WIRE_FIXED32 ? 4 : 8);
        else if (wire.tag == BYTES_TAG(tag >> 3))
            for (size_t i = 0; i < wire.bytes.length; i++)
                count += !(wire.bytes.data[i] & 0x80);
    }
    return count;
}

static DataStatus check_typed(const Tensor *tensor, Error *error)
{
    unsigned bits;
    int64_t entries = count_entries(tensor->message, typed_field(tensor->elem, &bits)),
            wanted = tensor->count;
    if (bits > elem_info(tensor->elem)->bits)
        wanted = elem_bytes(tensor->elem, wanted);
    else if (bits < elem_info(tensor->elem)->bits)
        wanted *= 2;
    if (entries == wanted)
        return DATA_FINE;
    error_set(error, "its shape needs %s elements, but it holds %s", human_count(wanted).text,
              human_count(entries).text);
    return DATA_BROKEN;
}

const char *tensor_data_path(const Model *model, const Tensor *tensor, Arena *arena)
{
    Str location = tensor->location;
    if (!location.length || location.data[0] == '/' || memchr(location.data, '\0', location.length))
        return NULL;
    for (Str rest = location; rest.length;)
        if (str_is(str_split(&rest, '/'), ".."))
            return NULL;
    const char *slash = model->file.is_stream ? NULL : strrchr(model->path, '/');
    return arena_printf(arena, "%.*s%s", slash ? (int)(slash - model->path) + 1 : 2,
                        slash ? model->path : "./", arena_string(arena, location));
}

static DataStatus check_external(const Model *model, const Tensor *tensor, Arena *arena,
                                 Error *error)
{
    const char *path = tensor_data_path(model, tensor, arena),
               *name = arena_safe(arena, tensor->location);
    int64_t bytes = elem_bytes(tensor->elem, tensor->count);
    struct stat status;
    if (!path) {
        error_set(error,
                  "its data location '%s' is empty, absolute or outside the model's folder, so it "
                  "is refused",
                  name);
        return DATA_REFUSED;
    }
    if (tensor->length > 0 && tensor->length != bytes) {
        error_set(error, "its shape needs %s bytes, but its external length is %s",
                  human_count(bytes).text, human_count(tensor->length).text);
        return DATA_BROKEN;
    }
    if (stat(path, &status))
        error_set(error, "the data file %s is missing (%s)", name, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        error_set(error, "the data file %s is missing (not a regular file)", name);
    else if (tensor->offset > status.st_size || bytes > status.st_size - tensor->offset)
        error_set(error,
                  "the data file %s is too short: it has %s bytes, and %s are needed at offset %s",
                  name, human_count(status.st_size).text, human_count(bytes).text,
                  human_count(tensor->offset).text);
    else
        return DATA_FINE;
    return DATA_ABSENT;
}

DataStatus tensor_check(const Model *model, const Tensor *tensor, Error *error)
{
    int64_t bytes = elem_bytes(tensor->elem, tensor->count);
    if (tensor->is_damaged || tensor->elem_number <= 0 || bytes < 0) {
        error_set(
            error,
            tensor->is_damaged ? "it is not valid protobuf"
            : bytes >= 0
                ? "it has no element type"
                : "its shape has a negative size, or so many elements that their count overflows");
        return DATA_BROKEN;
    }
    if (tensor->elem == ELEM_UNKNOWN) // A newer type, whose size is not known here.
        return DATA_FINE;
    if (tensor->storage == STORED_TYPED ||
        (tensor->storage == STORED_RAW && tensor->elem == ELEM_STRING))
        return check_typed(tensor, error);
    if (tensor->storage == STORED_RAW) {
        if (tensor->raw.length == (size_t)bytes)
            return DATA_FINE;
        error_set(error, "its shape needs %s bytes, but it holds %s", human_count(bytes).text,
                  human_count((int64_t)tensor->raw.length).text);
        return DATA_BROKEN;
    }
    Arena arena = {0};
    Tensor values;
    if (tensor->storage == STORED_SPARSE)
        tensor_decode(tensor->raw, &arena, &values);
    DataStatus status = tensor->storage == STORED_SPARSE
                            ? tensor_check(model, &values, error)
                            : check_external(model, tensor, &arena, error);
    arena_free(&arena);
    return status;
}

static void pack_typed(const Tensor *tensor, TensorData *data)
{
    unsigned bits;
    uint32_t tag = typed_field(tensor->elem, &bits);
    Str packed = wire_find(tensor->message, BYTES_TAG(tag >> 3));
    if ((tag & 7) != WIRE_VARINT && packed.length == data->bytes.length) {
        data->bytes = packed;
        return;
    }
    uint8_t *out = data->owned = ALLOCATE(uint8_t, data->bytes.length + sizeof(uint64_t));
    Repeated list = repeated_over(tensor->message, tag);
    uint64_t number, word;
    for (size_t bit = 0; bit < data->bytes.length * 8 && repeated_next(&list, &number);
         bit += bits) {
        memcpy(&word, out + bit / 8, sizeof word);
        word |= (bits == 64 ? number : number & (((uint64_t)1 << bits) - 1)) << bit % 8;
        memcpy(out + bit / 8, &word, sizeof word);
    }
    data->bytes.data = data->owned;
    data->is_mapped = false;
}

static bool open_external(const Model *model, const Tensor *tensor, Arena *arena, TensorData *data,
                          Error *error)
{
    if (!file_map(&data->file, tensor_data_path(model, tensor, arena), error))
        return false;
    size_t end = (size_t)tensor->offset + data->bytes.length;
    if (end <= data->file.bytes.length) {
        data->bytes = str_slice(data->file.bytes, (size_t)tensor->offset, end);
        return true;
    }
    tensor_close(data);
    return error_set(error, "its data file changed while it was read");
}

bool tensor_open(const Model *model, const Tensor *tensor, TensorData *data, Error *error)
{
    *data = (TensorData){.count = tensor->count, .is_mapped = true, .file.descriptor = -1};
    if (tensor_check(model, tensor, error) != DATA_FINE)
        return false;
    if (tensor->elem == ELEM_UNKNOWN)
        return error_set(error, "its element type, number %lld, is newer than this onnxtop",
                         (long long)tensor->elem_number);
    data->bytes = (Str){"", (size_t)elem_bytes(tensor->elem, tensor->count)};
    if (!data->bytes.length)
        return true;
    Arena arena = {0};
    Tensor values;
    bool is_open = true;
    switch (tensor->storage) {
    case STORED_RAW: data->bytes = tensor->raw; return true;
    case STORED_TYPED: pack_typed(tensor, data); break;
    case STORED_EXTERNAL: is_open = open_external(model, tensor, &arena, data, error); break;
    case STORED_SPARSE:
        tensor_decode(tensor->raw, &arena, &values);
        is_open = tensor_open(model, &values, data, error);
        break;
    }
    arena_free(&arena);
    return is_open;
}

void tensor_close(TensorData *data)
{
    file_unmap(&data->file);
    free(data->owned);
    data->owned = NULL;
}

static bool is_file(const char *path, const struct stat *file)
{
    struct stat status;
    return path && !stat(path, &status) && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

bool model_guard_output(const Model *model, const char *path, Error *error)
{
    struct stat target, opened;
    if (stat(path, &target) || !S_ISREG(target.st_mode))
        return true;
    Arena arena = {0};
    bool is_input = is_file(model->path, &target) ||
                    (!fstat(model->file.descriptor, &opened) && opened.st_dev == target.st_dev &&
                     opened.st_ino == target.st_ino);
    Str checked = STR("");
    for (WeightId weight = 0; weight < model->weights.count && !is_input; weight++) {
        const Tensor *tensor = &model->weights.items[weight].tensor;
        if (tensor->location.length && !str_equal(tensor->location, checked))
            is_input = is_file(tensor_data_path(model, tensor, &arena), &target);
        checked = tensor->location;
    }
    arena_free(&arena);
    return !is_input ||
           error_set(error, "will not write %s: it is the model or one of its data files", path);
}
