#include "encode.h"
#include <stdlib.h>

enum { SPLICED_BYTES = 4096, PIECE_BYTES = 8 << 20 };

static void put_varint(Message *message, uint64_t number)
{
    char bytes[10];
    size_t length = 0;
    for (; number > 0x7F; number >>= 7)
        bytes[length++] = (char)(number | 0x80);
    bytes[length++] = (char)number;
    text_add_str(&message->bytes, (Str){bytes, length});
}

void put_int(Message *message, uint32_t tag, uint64_t number)
{
    put_varint(message, tag);
    put_varint(message, number);
}

static void put_splice(Message *message, Str bytes, const Tensor *external)
{
    VEC_PUSH(message->splices, (Splice){message->bytes.length, bytes, external});
    message->spliced_bytes += bytes.length;
}

void put_raw(Message *message, Str fields)
{
    if (fields.length < SPLICED_BYTES)
        text_add_str(&message->bytes, fields);
    else
        put_splice(message, fields, NULL);
}

void put_bytes(Message *message, uint32_t tag, Str bytes)
{
    put_int(message, tag, bytes.length);
    put_raw(message, bytes);
}

void put_external(Message *message, uint32_t tag, const Tensor *tensor)
{
    size_t length = (size_t)elem_bytes(tensor->elem, tensor->count);
    if (tag)
        put_int(message, tag, length);
    put_splice(message, (Str){NULL, length}, tensor);
}

void put_message(Message *message, uint32_t tag, Message *inner)
{
    if (tag)
        put_int(message, tag, message_size(inner));
    for (uint32_t i = 0; i < inner->splices.count; i++) {
        inner->splices.items[i].offset += message->bytes.length;
        VEC_PUSH(message->splices, inner->splices.items[i]);
    }
    message->spliced_bytes += inner->spliced_bytes;
    size_t head = message->bytes.length, tail = inner->bytes.length;
    if (tail > GREATER(head, SPLICED_BYTES)) { // A whole graph moves up, so it is not held twice.
        Text joined = inner->bytes;
        text_add_repeated(&joined, 0, head);
        memmove(joined.data + head, joined.data, tail);
        memcpy(joined.data, text_cstr(&message->bytes), head);
        inner->bytes = message->bytes;
        message->bytes = joined;
    } else {
        text_add_str(&message->bytes, text_str(&inner->bytes));
    }
    message_free(inner);
}

void put_fields(Message *message, Str from, uint64_t numbers, bool are_wanted)
{
    Wire wire = wire_over(from);
    for (const char *start = wire.at; wire_next(&wire); start = wire.at)
        if ((wire.tag >> 3 < 64 && numbers & FIELD_BIT(wire.tag)) == are_wanted)
            put_raw(message, (Str){start, (size_t)(wire.at - start)});
}

void put_property(Message *message, uint32_t tag, const char *key, Str value)
{
    Message entry = {0};
    put_bytes(&entry, PROPERTY_KEY, str_of(key));
    put_bytes(&entry, PROPERTY_VALUE, value);
    put_message(message, tag, &entry);
}

void put_type(Message *message, uint32_t tag, const DeclaredType *type)
{
    static const uint32_t tags[] = {0,           TYPE_IS_TENSOR, TYPE_IS_SEQUENCE, TYPE_IS_OPTIONAL,
                                    TYPE_IS_MAP, TYPE_IS_OPAQUE};
    if (!type || type->kind == TYPE_UNKNOWN)
        return;
    Message choice = {0}, shape = {0}, whole = {0};
    if (type->elem)
        put_int(&choice, TYPE_ELEM, type->elem);
    for (uint32_t axis = 0; type->has_shape && axis < type->rank; axis++) {
        Message dim = {0};
        if (type->dims[axis].has_size)
            put_int(&dim, DIM_SIZE, (uint64_t)type->dims[axis].size);
        else if (type->dims[axis].name.length)
            put_bytes(&dim, DIM_NAME, type->dims[axis].name);
        put_message(&shape, SHAPE_DIM, &dim);
    }
    if (type->has_shape)
        put_message(&choice, TYPE_SHAPE, &shape);
    put_type(&choice, type->kind == TYPE_MAP ? TYPE_MAP_VALUE : TYPE_ITEM, type->inner);
    put_message(&whole, type->is_sparse ? TYPE_IS_SPARSE : tags[type->kind], &choice);
    put_message(message, tag, &whole);
}

static void write_released(Str bytes, Str mapped, FILE *stream)
{
    bool is_mapped = (uintptr_t)bytes.data - (uintptr_t)mapped.data < mapped.length;
    for (size_t at = 0; at < bytes.length && !ferror(stream); at += PIECE_BYTES) {
        Str piece = str_slice(bytes, at, LESSER(bytes.length, at + PIECE_BYTES));
        fwrite(piece.data, 1, piece.length, stream);
        if (is_mapped)
            file_release(piece);
    }
}

bool message_write(const Model *model, const Message *message, FILE *stream, Error *error)
{
    size_t written = 0;
    for (uint32_t i = 0; i < message->splices.count; i++) {
        Splice splice = message->splices.items[i];
        TensorData data;
        fwrite(text_cstr(&message->bytes) + written, 1, splice.offset - written, stream);
        written = splice.offset;
        if (!splice.external) {
            write_released(splice.bytes, model->file.bytes, stream);
        } else if (tensor_open(model, splice.external, &data, error)) {
            write_released(data.bytes, data.is_mapped ? data.bytes : STR(""), stream);
            tensor_close(&data);
        } else {
            return false;
        }
    }
    fwrite(text_cstr(&message->bytes) + written, 1, message->bytes.length - written, stream);
    return true;
}

void message_free(Message *message)
{
    free(message->bytes.data);
    free(message->splices.items);
    *message = (Message){0};
}
