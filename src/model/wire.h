// A bounds-checked cursor over protobuf's wire format, and ONNX's field numbers.
// A protobuf library would decode weights and doc strings that are never looked at.
#pragma once
#include "onnxtop/base.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

// A field's number and wire type together, so that a field of the wrong type matches no case.
#define VARINT_TAG(number) ((number) << 3 | WIRE_VARINT)
#define BYTES_TAG(number) ((number) << 3 | WIRE_BYTES)
#define FIXED32_TAG(number) ((number) << 3 | WIRE_FIXED32)

enum {
    MODEL_IR_VERSION = VARINT_TAG(1),
    MODEL_PRODUCER = BYTES_TAG(2),
    MODEL_PRODUCER_VERSION = BYTES_TAG(3),
    MODEL_DOMAIN = BYTES_TAG(4),
    MODEL_VERSION = VARINT_TAG(5),
    MODEL_DOC = BYTES_TAG(6),
    MODEL_GRAPH = BYTES_TAG(7),
    MODEL_OPSET = BYTES_TAG(8),
    MODEL_PROPERTY = BYTES_TAG(14),
    MODEL_FUNCTION = BYTES_TAG(25),

    OPSET_DOMAIN = BYTES_TAG(1),
    OPSET_VERSION = VARINT_TAG(2),
    PROPERTY_KEY = BYTES_TAG(1),
    PROPERTY_VALUE = BYTES_TAG(2),

    GRAPH_NODE = BYTES_TAG(1),
    GRAPH_NAME = BYTES_TAG(2),
    GRAPH_INITIALIZER = BYTES_TAG(5),
    GRAPH_INPUT = BYTES_TAG(11),
    GRAPH_OUTPUT = BYTES_TAG(12),
    GRAPH_VALUE_INFO = BYTES_TAG(13),
    GRAPH_SPARSE_INITIALIZER = BYTES_TAG(15),

    FUNCTION_NAME = BYTES_TAG(1),
    FUNCTION_INPUT = BYTES_TAG(4),
    FUNCTION_OUTPUT = BYTES_TAG(5),
    FUNCTION_NODE = BYTES_TAG(7),
    FUNCTION_OPSET = BYTES_TAG(9),
    FUNCTION_DOMAIN = BYTES_TAG(10),
    FUNCTION_DEFAULT = BYTES_TAG(11),
    FUNCTION_VALUE_INFO = BYTES_TAG(12),
    FUNCTION_OVERLOAD = BYTES_TAG(13),

    NODE_INPUT = BYTES_TAG(1),
    NODE_OUTPUT = BYTES_TAG(2),
    NODE_NAME = BYTES_TAG(3),
    NODE_OP = BYTES_TAG(4),
    NODE_ATTRIBUTE = BYTES_TAG(5),
    NODE_DOC = BYTES_TAG(6),
    NODE_DOMAIN = BYTES_TAG(7),
    NODE_OVERLOAD = BYTES_TAG(8),
    NODE_PROPERTY = BYTES_TAG(9),

    ATTRIBUTE_NAME = BYTES_TAG(1),
    ATTRIBUTE_FLOAT = FIXED32_TAG(2),
    ATTRIBUTE_INT = VARINT_TAG(3),
    ATTRIBUTE_STRING = BYTES_TAG(4),
    ATTRIBUTE_TENSOR = BYTES_TAG(5),
    ATTRIBUTE_GRAPH = BYTES_TAG(6),
    ATTRIBUTE_FLOATS = FIXED32_TAG(7),
    ATTRIBUTE_INTS = VARINT_TAG(8),
    ATTRIBUTE_STRINGS = BYTES_TAG(9),
    ATTRIBUTE_DOC = BYTES_TAG(13),
    ATTRIBUTE_TYPE_PROTO = BYTES_TAG(14),
    ATTRIBUTE_KIND = VARINT_TAG(20),
    ATTRIBUTE_REFERENCE = BYTES_TAG(21),
    ATTRIBUTE_SPARSE_TENSOR = BYTES_TAG(22),

    TENSOR_DIMS = VARINT_TAG(1),
    TENSOR_ELEM = VARINT_TAG(2),
    TENSOR_FLOATS = FIXED32_TAG(4),
    TENSOR_INT32S = VARINT_TAG(5),
    TENSOR_STRINGS = BYTES_TAG(6),
    TENSOR_INT64S = VARINT_TAG(7),
    TENSOR_NAME = BYTES_TAG(8),
    TENSOR_RAW = BYTES_TAG(9),
    TENSOR_DOUBLES = 10 << 3 | WIRE_FIXED64,
    TENSOR_UINT64S = VARINT_TAG(11),
    TENSOR_EXTERNAL = BYTES_TAG(13),
    TENSOR_LOCATION = VARINT_TAG(14),
    TENSOR_DOC = BYTES_TAG(12),
    TENSOR_PROPERTY = BYTES_TAG(16),
    SPARSE_VALUES = BYTES_TAG(1),
    SPARSE_INDICES = BYTES_TAG(2),
    SPARSE_DIMS = VARINT_TAG(3),

    INFO_NAME = BYTES_TAG(1),
    INFO_TYPE = BYTES_TAG(2),
    TYPE_IS_TENSOR = BYTES_TAG(1),
    TYPE_IS_SEQUENCE = BYTES_TAG(4),
    TYPE_IS_MAP = BYTES_TAG(5),
    TYPE_IS_OPAQUE = BYTES_TAG(7),
    TYPE_IS_SPARSE = BYTES_TAG(8),
    TYPE_IS_OPTIONAL = BYTES_TAG(9),
    TYPE_ELEM = VARINT_TAG(1),
    TYPE_SHAPE = BYTES_TAG(2),
    TYPE_ITEM = BYTES_TAG(1),
    TYPE_MAP_VALUE = BYTES_TAG(2),
    SHAPE_DIM = BYTES_TAG(1),
    DIM_SIZE = VARINT_TAG(1),
    DIM_NAME = BYTES_TAG(2),
};

// After wire_next, `tag` and one of `number` and `bytes` describe the field just passed.
typedef struct {
    const char *at, *end;
    uint32_t tag;
    uint64_t number;
    Str bytes;
    bool is_damaged; // `at` is then the start of the bad field.
    bool is_short;   // The damage is a field that runs past the end; `number` is its length.
} Wire;

static inline Wire wire_over(Str message)
{
    return (Wire){.at = message.data,
                  .end = message.length ? message.data + message.length : message.data};
}

static inline const char *wire_varint(const char *at, const char *end, uint64_t *number)
{
    if (at < end && !(*at & 0x80)) {
        *number = (uint8_t)*at;
        return at + 1;
    }
    *number = 0;
    for (unsigned shift = 0; at < end && shift < 64; shift += 7) {
        *number |= (uint64_t)(*at & 0x7F) << shift;
        if (!(*at++ & 0x80))
            return at;
    }
    return NULL;
}

// Reads a value of `type`, and returns what follows it, or NULL.
static inline const char *wire_value(Wire *wire, const char *at, unsigned type)
{
    if (type == WIRE_BYTES) {
        at = wire_varint(at, wire->end, &wire->number);
        if (!at || wire->number > (size_t)(wire->end - at))
            return NULL;
        wire->bytes = (Str){at, wire->number};
        return at + wire->number;
    }
    if (type == WIRE_VARINT)
        return wire_varint(at, wire->end, &wire->number);
    size_t size = type == WIRE_FIXED32 ? 4 : 8;
    if (size > (size_t)(wire->end - at))
        return NULL;
    wire->number = 0;
    memcpy(&wire->number, at, size);
    return at + size;
}

__attribute__((always_inline)) static inline bool wire_next(Wire *wire)
{
    const unsigned known_types =
        1 << WIRE_VARINT | 1 << WIRE_FIXED64 | 1 << WIRE_BYTES | 1 << WIRE_FIXED32;
    if (wire->at == wire->end)
        return false;
    uint64_t tag;
    const char *at = wire_varint(wire->at, wire->end, &tag);
    bool is_tag = at && tag >= 8 && tag <= UINT32_MAX && (known_types >> (tag & 7) & 1);
    wire->tag = (uint32_t)tag;
    if (is_tag && (at = wire_value(wire, at, tag & 7))) {
        wire->at = at;
        return true;
    }
    wire->is_damaged = true;
    wire->is_short = is_tag;
    return false;
}

// The last field with this tag, as protobuf reads one that is given twice; else empty.
static inline Str wire_find(Str message, uint32_t tag)
{
    Str found = STR("");
    for (Wire wire = wire_over(message); wire_next(&wire);)
        if (wire.tag == tag)
            found = wire.bytes;
    return found;
}

// The numbers of a repeated field, whether packed, unpacked or both.
typedef struct {
    Wire message, packed;
    uint32_t tag;
} Repeated;

static inline Repeated repeated_over(Str message, uint32_t unpacked_tag)
{
    return (Repeated){.message = wire_over(message), .tag = unpacked_tag};
}

static inline bool repeated_next(Repeated *list, uint64_t *number)
{
    while (list->packed.at == list->packed.end) {
        if (!wire_next(&list->message))
            return false;
        *number = list->message.number;
        if (list->message.tag == list->tag)
            return true;
        if (list->message.tag == BYTES_TAG(list->tag >> 3))
            list->packed = wire_over(list->message.bytes);
    }
    list->packed.at = wire_value(&list->packed, list->packed.at, list->tag & 7);
    *number = list->packed.number;
    return list->packed.at != NULL;
}
