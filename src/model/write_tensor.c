// Tensors and attributes of a model's copy: as they were, moved to a data file, or made up.
#include "encode.h"
#include <stdlib.h>

enum { MOVED_BYTES = 1024, DATA_ALIGNMENT = 4096, LARGEST_MADE_UP_BYTES = 1 << 30 };

static void put_description(Message *tensor, Str name, int64_t elem, Ints dims)
{
    for (uint32_t axis = 0; axis < dims.count; axis++)
        put_int(tensor, TENSOR_DIMS, (uint64_t)dims.items[axis]);
    put_int(tensor, TENSOR_ELEM, (uint64_t)elem);
    if (name.length)
        put_bytes(tensor, TENSOR_NAME, name);
}

void put_literal(Message *message, uint32_t tag, Str name, const Literal *literal)
{
    Message tensor = {0};
    put_description(&tensor, name, literal->elem, literal->dims);
    put_bytes(&tensor, TENSOR_RAW, literal->bytes);
    put_message(message, tag, &tensor);
}

// Floats of about 0.5 and integers of 1: safe to divide by, and the same for every model.
static void put_made_up_data(Writer *writer, Message *copy, const Tensor *tensor)
{
    static const uint64_t patterns[ELEM_COUNT] = {[ELEM_FLOAT32] = 0x3F000000,
                                                  [ELEM_FLOAT64] = 0x3FE0000000000000,
                                                  [ELEM_FLOAT16] = 0x3800,
                                                  [ELEM_BFLOAT16] = 0x3F00};
    Error why;
    if (tensor_check(writer->model, tensor, &why) ==
        DATA_BROKEN) // It stays broken, by having none.
        return;
    for (int64_t i = 0; tensor->elem == ELEM_STRING && i < tensor->count; i++)
        put_bytes(copy, TENSOR_STRINGS, STR("s"));
    size_t length = (size_t)LESSER(elem_bytes(tensor->elem, tensor->count), LARGEST_MADE_UP_BYTES),
           width = GREATER(elem_info(tensor->elem)->bits / 8u, 1);
    uint64_t pattern = patterns[tensor->elem] ? patterns[tensor->elem] : 1;
    char *bytes = ARENA_NEW(&writer->arena, char, length);
    for (size_t at = 0; at + width <= length; at += width)
        memcpy(bytes + at, &pattern, LESSER(width, sizeof pattern));
    if (tensor->elem != ELEM_STRING)
        put_bytes(copy, TENSOR_RAW, (Str){bytes, length});
}

static void put_reference(Writer *writer, Message *copy, Str location, int64_t offset,
                          int64_t length)
{
    put_int(copy, TENSOR_LOCATION, 1);
    put_property(copy, TENSOR_EXTERNAL, "location", location);
    put_property(copy, TENSOR_EXTERNAL, "offset",
                 str_of(arena_printf(&writer->arena, "%lld", (long long)offset)));
    put_property(copy, TENSOR_EXTERNAL, "length",
                 str_of(arena_printf(&writer->arena, "%lld", (long long)length)));
}

static void put_data(Writer *writer, Message *copy, const Tensor *tensor)
{
    const uint64_t described =
        FIELD_BIT(TENSOR_DIMS) | FIELD_BIT(TENSOR_ELEM) | FIELD_BIT(TENSOR_NAME);
    const char *folder = writer->plan->data_folder;
    int64_t length = elem_bytes(tensor->elem, tensor->count);
    bool is_large = length >= MOVED_BYTES, is_external = tensor->storage == STORED_EXTERNAL;
    Error why;
    if ((!is_external && !(is_large && writer->data_name)) || !tensor->elem ||
        tensor_check(writer->model, tensor, &why) != DATA_FINE) {
        put_fields(copy, tensor->message,
                   described | (writer->plan->is_withheld
                                    ? FIELD_BIT(TENSOR_DOC) | FIELD_BIT(TENSOR_PROPERTY)
                                    : 0),
                   false);
    } else if (is_large && folder) {
        char *path = realpath(tensor_data_path(writer->model, tensor, &writer->arena), NULL);
        put_reference(
            writer, copy,
            str_of(arena_string(&writer->arena,
                                str_of(path ? path + strlen(folder) + (strlen(folder) > 1) : ""))),
            tensor->offset, length);
        free(path);
    } else if (is_large && writer->data_name) {
        text_add_repeated(&writer->data.bytes, '\0', -message_size(&writer->data) % DATA_ALIGNMENT);
        put_reference(writer, copy, str_of(writer->data_name), (int64_t)message_size(&writer->data),
                      length);
        put_external(&writer->data, 0, tensor);
    } else {
        put_external(copy, TENSOR_RAW, tensor);
    }
}

void put_tensor(Writer *writer, Message *message, uint32_t tag, Str name, const Tensor *tensor,
                bool is_withheld)
{
    Message copy = {0};
    if (tensor->storage == STORED_SPARSE && !is_withheld) {
        Message values = {0};
        put_fields(&values, tensor->raw, FIELD_BIT(TENSOR_NAME), false);
        put_bytes(&values, TENSOR_NAME, name);
        put_message(&copy, SPARSE_VALUES, &values);
        put_fields(&copy, tensor->message, FIELD_BIT(SPARSE_VALUES), false);
        put_message(message,
                    tag == GRAPH_INITIALIZER ? GRAPH_SPARSE_INITIALIZER : ATTRIBUTE_SPARSE_TENSOR,
                    &copy);
        return;
    }
    put_description(&copy, name, tensor->elem_number, (Ints){tensor->dims, tensor->rank});
    (is_withheld ? put_made_up_data
                 : put_data)(writer, &copy, arena_copy(&writer->arena, tensor, 1, sizeof *tensor));
    put_message(message, tag, &copy);
}

// Classical models keep what they learnt in attributes.
static bool holds_learnt_values(const Writer *writer, NodeId owner, const Attr *attr)
{
    const Model *model = writer->model;
    if (!writer->plan->is_withheld)
        return false;
    if (node_is(model, owner, "Constant"))
        return node_output(model, owner, 0) == NO_ID ||
               writer->plan->is_withheld[node_output(model, owner, 0)];
    bool is_setting =
        word_in(
            attr_name(model, attr),
            "nodes_modes activations scales activation_alpha activation_beta activation_params") ||
        node_is(model, owner, "ConstantOfShape");
    return !is_setting && (attr->kind == ATTR_FLOATS || attr->kind == ATTR_STRINGS ||
                           attr->kind == ATTR_TENSOR || attr->kind == ATTR_TENSORS ||
                           (attr->kind == ATTR_STRING && attr->message.length > 256));
}

static void put_made_up_list(Writer *writer, Message *copy, const Attr *attr)
{
    const float half = 0.5f;
    bool is_list = attr->kind >= ATTR_FLOATS;
    uint32_t count = is_list ? attr_floats(attr, &writer->arena).count +
                                   attr_ints(attr, &writer->arena).count +
                                   attr_strings(attr, &writer->arena).count
                             : 1;
    for (uint32_t i = 0; i < count; i++) {
        if (attr->kind == ATTR_FLOAT || attr->kind == ATTR_FLOATS) {
            text_add_repeated(&copy->bytes, (char)(is_list ? ATTRIBUTE_FLOATS : ATTRIBUTE_FLOAT),
                              1);
            put_raw(copy, BYTES_OF(half));
        } else if (attr->kind == ATTR_INT || attr->kind == ATTR_INTS) {
            put_int(copy, is_list ? ATTRIBUTE_INTS : ATTRIBUTE_INT, 1);
        } else {
            put_bytes(copy, is_list ? ATTRIBUTE_STRINGS : ATTRIBUTE_STRING,
                      str_of(arena_printf(&writer->arena, "s%u", i)));
        }
    }
}

void put_attr(Writer *writer, Message *node, NodeId owner, const Attr *attr)
{
    Message copy = {0};
    Tensor tensor;
    bool is_withheld = holds_learnt_values(writer, owner, attr),
         is_made_dense = is_withheld && attr->kind == ATTR_SPARSE_TENSOR;
    put_bytes(&copy, ATTRIBUTE_NAME, is_made_dense ? STR("value") : attr_name(writer->model, attr));
    if (attr->kind == ATTR_GRAPH)
        put_body(writer, &copy, attr->graph);
    else if (attr_tensor(attr, &writer->arena, &tensor))
        put_tensor(writer, &copy, ATTRIBUTE_TENSOR, STR(""), &tensor, is_withheld);
    else if (is_withheld)
        put_made_up_list(writer, &copy, attr);
    else
        put_fields(&copy, attr->message,
                   FIELD_BIT(ATTRIBUTE_NAME) | FIELD_BIT(ATTRIBUTE_KIND) | FIELD_BIT(ATTRIBUTE_DOC),
                   false);
    put_int(&copy, ATTRIBUTE_KIND, is_made_dense ? ATTR_TENSOR : attr->kind);
    put_message(node, NODE_ATTRIBUTE, &copy);
}
