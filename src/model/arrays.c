// Opens files of arrays. Those in an archive are unpacked one at a time, when asked for.
#include "loader.h"
#include "npy.h"
#include <jansson.h>
#include <stdlib.h>
#include <zip.h>

enum { HEADER_BYTES = 4096, MOST_INDEX_BYTES = 100 << 20, MOST_DEFLATE_RATIO = 1100 };

static bool is_safetensors(Str bytes)
{
    return bytes.length > 9 && bytes.data[8] == '{' && !bytes.data[7] && !bytes.data[6];
}

bool arrays_recognise(Str bytes)
{
    return str_starts(bytes, NPY_MAGIC) || str_starts(bytes, "PK") || is_safetensors(bytes);
}

static Elem safetensors_elem(const char *name)
{
    static const struct {
        const char *name;
        Elem elem;
    } others[] = {{"F8_E4M3", ELEM_FLOAT8_E4M3FN},
                  {"F8_E5M2", ELEM_FLOAT8_E5M2},
                  {"F8_E8M0", ELEM_FLOAT8_E8M0},
                  {"F4", ELEM_FLOAT4_E2M1}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (!strcmp(name, others[i].name))
            return others[i].elem;
    return elem_from_name(str_of(name));
}

static bool add_safetensor(Arrays *arrays, const char *name, json_t *entry, Str data, Error *error)
{
    const char *type;
    json_t *shape;
    json_int_t from, to;
    if (json_unpack(entry, "{s:s, s:o, s:[II]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &from, &to))
        return error_set(error, "the entry for %s cannot be read", name);
    int64_t *dims = ARENA_NEW(&arrays->arena, int64_t, json_array_size(shape));
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        dims[axis] = json_integer_value(json_array_get(shape, axis));
    Array array = {str_of(arena_string(&arrays->arena, str_of(name))),
                   safetensors_elem(type),
                   {dims, (uint32_t)json_array_size(shape)},
                   .is_mapped = true};
    array.count = dims_product(array.dims);
    if (!elem_info(array.elem)->bits)
        return error_set(error, "%s has the unknown type %s", name, type);
    if (from < 0 || to < from || (size_t)to > data.length ||
        to - from != elem_bytes(array.elem, array.count))
        return error_set(error, "it is cut short or damaged: the data of %s is not all there",
                         name);
    array.bytes = str_slice(data, (size_t)from, (size_t)to);
    VEC_PUSH(arrays->list, array);
    return true;
}

static bool open_safetensors(Arrays *arrays, Error *error)
{
    Str bytes = arrays->file.bytes;
    size_t length = (size_t)elem_read_int(ELEM_INT64, bytes.data, 0);
    if (length > bytes.length - 8 || length > MOST_INDEX_BYTES)
        return error_set(error, "its header is cut short, or longer than 100 MB");
    json_error_t why;
    json_t *index = json_loadb(bytes.data + 8, length, 0, &why), *entry;
    const char *name;
    bool is_read = index || error_set(error, "its header is not JSON: %s", why.text);
    json_object_foreach (index, name, entry)
        is_read = is_read && (!strcmp(name, "__metadata__") ||
                              add_safetensor(arrays, name, entry,
                                             str_slice(bytes, 8 + length, bytes.length), error));
    json_decref(index);
    return is_read;
}

static bool read_member(Arrays *arrays, uint64_t member, char *into, size_t length, Error *error)
{
    zip_file_t *file = zip_fopen_index(arrays->archive, member, 0);
    bool is_read = file && zip_fread(file, into, length) == (zip_int64_t)length;
    if (file)
        zip_fclose(file);
    return is_read || error_set(error, "the archive is damaged");
}

static bool open_archive(Arrays *arrays, Error *error)
{
    zip_source_t *source =
        zip_source_buffer_create(arrays->file.bytes.data, arrays->file.bytes.length, 0, NULL);
    if (!(arrays->archive = zip_open_from_source(source, ZIP_RDONLY, NULL))) {
        zip_source_free(source);
        return error_set(error, "it is a zip archive that is cut short or damaged");
    }
    for (zip_int64_t member = 0; member < zip_get_num_entries(arrays->archive, 0); member++) {
        zip_stat_t status;
        if (zip_stat_index(arrays->archive, (uint64_t)member, 0, &status) ||
            !str_ends(str_of(status.name), ".npy") || str_starts(str_of(status.name), "__MACOSX/"))
            continue;
        char head[HEADER_BYTES];
        size_t length = LESSER(status.size, sizeof head);
        Array array = {{status.name, strlen(status.name) - strlen(".npy")},
                       .member = (uint64_t)member};
        if (!read_member(arrays, array.member, head, length, error) ||
            !npy_read_header((Str){head, length}, &arrays->arena, &array, &(NpyLayout){0}, error))
            return false;
        VEC_PUSH(arrays->list, array);
    }
    return arrays->list.count ||
           error_set(error, "it is a zip archive with no NumPy arrays; save a PyTorch checkpoint "
                            "with safetensors or numpy.savez");
}

static bool open_tensor_proto(Arrays *arrays, Error *error)
{
    Tensor tensor;
    TensorData data;
    tensor_decode(arrays->file.bytes, &arrays->arena, &tensor);
    if (tensor.is_damaged || !tensor.elem || tensor.storage == STORED_EXTERNAL)
        return error_set(error, "it is not a .npy, .npz, .safetensors or TensorProto file");
    if (!tensor_open(NULL, &tensor, &data, error))
        return false;
    VEC_PUSH(arrays->list, (Array){tensor.name,
                                   tensor.elem,
                                   {tensor.dims, tensor.rank},
                                   tensor.count,
                                   data.bytes,
                                   tensor_strings(&tensor, &arrays->arena),
                                   .owned = data.owned});
    return true;
}

static bool open_npy(Arrays *arrays, Error *error)
{
    VEC_PUSH(arrays->list, (Array){STR(""), .is_mapped = true});
    return npy_read_data(arrays->file.bytes, &arrays->arena, arrays->list.items, error);
}

bool arrays_open(Arrays *arrays, MappedFile file, const char *path, Error *error)
{
    *arrays = (Arrays){.file = file, .path = path};
    Error why;
    bool (*open)(Arrays *, Error *) = str_starts(file.bytes, NPY_MAGIC) ? open_npy
                                      : str_starts(file.bytes, "PK")    ? open_archive
                                      : is_safetensors(file.bytes)      ? open_safetensors
                                                                        : open_tensor_proto;
    return open(arrays, &why) || error_set(error, "%s: %s", path, why.message);
}

bool array_load(Arrays *arrays, Array *array, Error *error)
{
    zip_stat_t status;
    if (!arrays->archive || array->owned)
        return true;
    if (zip_stat_index(arrays->archive, array->member, 0, &status) ||
        status.size / MOST_DEFLATE_RATIO > arrays->file.bytes.length)
        return error_set(error, "%s: the archive is damaged", arrays->path);
    Error why;
    array->owned = ALLOCATE(char, status.size);
    if (read_member(arrays, array->member, array->owned, status.size, &why) &&
        npy_read_data((Str){array->owned, status.size}, &arrays->arena, array, &why))
        return true;
    array_unload(arrays, array);
    return error_set(error, "%s: %s", arrays->path, why.message);
}

void array_unload(const Arrays *arrays, Array *array)
{
    if (array->is_mapped)
        file_release(array->bytes);
    if (arrays->archive) {
        free(array->owned);
        array->owned = NULL;
    }
}

void arrays_close(Arrays *arrays)
{
    for (uint32_t i = 0; i < arrays->list.count; i++)
        free(arrays->list.items[i].owned);
    if (arrays->archive)
        zip_discard(arrays->archive);
    free(arrays->list.items);
    file_unmap(&arrays->file);
    arena_free(&arrays->arena);
}
