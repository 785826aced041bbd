// Attribute values, decoded when asked for.
#include "loader.h"

enum { SHOWN_ITEMS = 12, SHOWN_COLUMNS = 80 };

Ints wire_ints(Str message, uint32_t tag, Arena *arena)
{
    int64_t first[16];
    uint32_t count = 0;
    uint64_t number;
    for (Repeated list = repeated_over(message, tag); repeated_next(&list, &number); count++)
        if (count < COUNT_OF(first))
            first[count] = (int64_t)number;
    if (count <= COUNT_OF(first))
        return (Ints){arena_copy(arena, first, count, sizeof *first), count};
    int64_t *items = ARENA_NEW(arena, int64_t, count), *next = items;
    for (Repeated list = repeated_over(message, tag); repeated_next(&list, &number);)
        *next++ = (int64_t)number;
    return (Ints){items, count};
}

StrList wire_strings(Str message, uint32_t tag, Arena *arena)
{
    uint32_t count = 0;
    for (Wire wire = wire_over(message); wire_next(&wire);)
        count += wire.tag == tag;
    Str *items = ARENA_NEW(arena, Str, count), *next = items;
    for (Wire wire = wire_over(message); wire_next(&wire);)
        if (wire.tag == tag)
            *next++ = wire.bytes;
    return (StrList){items, count};
}

const Attr *node_attr(const Model *model, NodeId node, const char *name)
{
    FOR_SPAN (attr, model_node(model, node)->attrs)
        if (str_is(attr_name(model, &model->attrs.items[attr]), name))
            return &model->attrs.items[attr];
    return NULL;
}

const char *attr_kind_name(AttrKind kind)
{
    static const char *const names[ATTR_KIND_COUNT] = {
        "undefined",      "float", "int",     "string",  "tensor", "graph",
        "floats",         "ints",  "strings", "tensors", "graphs", "sparse tensor",
        "sparse tensors", "type",  "types"};
    return names[kind];
}

static Str message_if(const Attr *attr, AttrKind kind)
{
    return attr && attr->kind == kind ? attr->message : STR("");
}

Str attr_string(const Attr *attr)
{
    return wire_find(message_if(attr, ATTR_STRING), ATTRIBUTE_STRING);
}

Ints attr_ints(const Attr *attr, Arena *arena)
{
    return wire_ints(message_if(attr, ATTR_INTS), ATTRIBUTE_INTS, arena);
}

Floats attr_floats(const Attr *attr, Arena *arena)
{
    Ints words = wire_ints(message_if(attr, ATTR_FLOATS), ATTRIBUTE_FLOATS, arena);
    float *items = ARENA_NEW(arena, float, words.count);
    for (uint32_t i = 0; i < words.count; i++)
        memcpy(&items[i], &words.items[i], sizeof(float));
    return (Floats){items, words.count};
}

StrList attr_strings(const Attr *attr, Arena *arena)
{
    return wire_strings(message_if(attr, ATTR_STRINGS), ATTRIBUTE_STRINGS, arena);
}

bool attr_tensor(const Attr *attr, Arena *arena, Tensor *tensor)
{
    if (attr && attr->kind == ATTR_TENSOR)
        tensor_decode(wire_find(attr->message, ATTRIBUTE_TENSOR), arena, tensor);
    else if (attr && attr->kind == ATTR_SPARSE_TENSOR)
        tensor_decode_sparse(wire_find(attr->message, ATTRIBUTE_SPARSE_TENSOR), arena, tensor);
    else
        return false;
    return true;
}

const DeclaredType *attr_type(const Attr *attr, Arena *arena)
{
    DeclaredType *type = NULL;
    return declared_decode(wire_find(message_if(attr, ATTR_TYPE), ATTRIBUTE_TYPE_PROTO), arena,
                           &type)
               ? type
               : NULL;
}

static void write_quoted(Text *text, Str string)
{
    text_add(text, "\"");
    text_add_fitted(text, string, SHOWN_COLUMNS, CUT_END);
    text_add(text, "\"");
}

static void write_list(const Attr *attr, Arena *arena, Text *text)
{
    Ints ints = attr_ints(attr, arena);
    Floats floats = attr_floats(attr, arena);
    StrList strings = attr_strings(attr, arena);
    uint32_t count = ints.count + floats.count + strings.count;
    text_add(text, "[");
    for (uint32_t i = 0; i < LESSER(count, SHOWN_ITEMS); i++) {
        text_add(text, i ? "," : "");
        if (i < ints.count)
            text_add_int(text, ints.items[i]);
        else if (i < floats.count)
            text_printf(text, "%g", floats.items[i]);
        else if (i < strings.count)
            write_quoted(text, strings.items[i]);
    }
    if (count > SHOWN_ITEMS)
        text_printf(text, ",.. %s in all", human_count(count).text);
    text_add(text, "]");
}

void attr_write(const Model *model, const Attr *attr, Text *text)
{
    Arena arena = {0};
    Tensor tensor;
    if (attr->kind == ATTR_INT) {
        text_add_int(text, attr->integer);
    } else if (attr->kind == ATTR_FLOAT) {
        text_printf(text, "%g", attr->real);
    } else if (attr->kind == ATTR_STRING) {
        write_quoted(text, attr_string(attr));
    } else if (attr->kind == ATTR_INTS || attr->kind == ATTR_FLOATS || attr->kind == ATTR_STRINGS) {
        write_list(attr, &arena, text);
    } else if (attr->kind == ATTR_GRAPH) {
        uint32_t count = model_graph(model, attr->graph)->nodes.count;
        text_printf(text, "graph of %s node%s", human_count(count).text, plural(count));
    } else if (attr_tensor(attr, &arena, &tensor)) {
        text_printf(text, "%s[", elem_info(tensor.elem)->short_name);
        for (uint32_t axis = 0; axis < LESSER(tensor.rank, MOST_RANK); axis++)
            text_printf(text, axis ? ",%lld" : "%lld", (long long)tensor.dims[axis]);
        text_add(text, "]");
    } else {
        text_printf(text, "(%s)", attr_kind_name(attr->kind));
    }
    arena_free(&arena);
}
