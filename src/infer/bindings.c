// Sizes and shapes as users type them.
#include "onnxtop/infer.h"
#include <stdlib.h>

#define MOST_SIZE ((int64_t)1 << 48)

void bindings_add_dim(Bindings *bindings, Str name, int64_t size)
{
    VEC_PUSH(bindings->dims,
             (DimBinding){{arena_string(&bindings->arena, name), name.length}, size});
}

void bindings_add_shape(Bindings *bindings, Str input, Ints shape)
{
    shape.items = arena_copy(&bindings->arena, shape.items, shape.count, sizeof *shape.items);
    VEC_PUSH(bindings->shapes,
             (ShapeBinding){{arena_string(&bindings->arena, input), input.length}, shape});
}

void bindings_append(Bindings *bindings, const Bindings *more)
{
    for (uint32_t i = 0; i < more->dims.count; i++)
        bindings_add_dim(bindings, more->dims.items[i].name, more->dims.items[i].size);
    for (uint32_t i = 0; i < more->shapes.count; i++)
        bindings_add_shape(bindings, more->shapes.items[i].input, more->shapes.items[i].shape);
}

void bindings_free(Bindings *bindings)
{
    free(bindings->dims.items);
    free(bindings->shapes.items);
    arena_free(&bindings->arena);
    *bindings = (Bindings){0};
}

static size_t span_of(Str text, size_t from, const char *set)
{
    while (from < text.length && text.data[from] && strchr(set, text.data[from]))
        from++;
    return from;
}

static Str unquoted(Str name)
{
    name = str_trim(name);
    bool is_quoted = name.length > 1 && (name.data[0] == '\'' || name.data[0] == '"') &&
                     name.data[name.length - 1] == name.data[0];
    return is_quoted ? str_slice(name, 1, name.length - 1) : name;
}

// Names may hold any sign, so an entry ends only where `=` or `:`, a value and a separator meet.
static bool next_entry(Str *rest, const char *value_signs, Str *name, Str *value)
{
    for (size_t at = 0; at < rest->length; at++) {
        if (rest->data[at] != '=' && rest->data[at] != ':')
            continue;
        size_t end = span_of(*rest, at + 1, value_signs), cut = end;
        while (end < rest->length && cut > at && !strchr(", ;", rest->data[cut - 1]))
            cut--;
        *value = str_trim(str_slice(*rest, at + 1, cut));
        while (value->length && strchr(", ;", value->data[value->length - 1]))
            value->length--;
        if (!value->length)
            continue;
        *name = unquoted(str_slice(*rest, 0, at));
        *rest = str_slice(*rest, span_of(*rest, cut, ", ;"), rest->length);
        return true;
    }
    return false;
}

static bool read_size(Str text, int64_t *size)
{
    return str_to_int(str_trim(text), size) && *size >= 0 && *size <= MOST_SIZE;
}

bool bindings_parse_dims(Bindings *bindings, Str text, Error *error)
{
    for (Str rest = str_trim(text), name, value; rest.length;) {
        int64_t size;
        if (!next_entry(&rest, "0123456789, ;", &name, &value) || !name.length ||
            !read_size(value, &size))
            return error_set(error,
                             "cannot read '%.*s' as sizes: write NAME=N with a whole number of 0 "
                             "or more, as in batch=1,seq=128",
                             (int)text.length, text.data);
        bindings_add_dim(bindings, name, size);
    }
    return true;
}

static bool read_shape(Bindings *bindings, Str name, Str text)
{
    int64_t sizes[MOST_RANK];
    uint32_t rank = 0;
    for (size_t at = span_of(text, 0, "[( "); at < text.length && !strchr("])", text.data[at]);
         rank++) {
        size_t end = span_of(text, at, "0123456789");
        if (rank == MOST_RANK || !read_size(str_slice(text, at, end), &sizes[rank]))
            return false;
        at = span_of(text, end, " ");
        at = str_starts(str_slice(text, at, text.length), "\xC3\x97")
                 ? at + 2
                 : LESSER(at + 1, span_of(text, at, "xX,*"));
        at = span_of(text, at, " ");
    }
    bindings_add_shape(bindings, name, (Ints){sizes, rank});
    return true;
}

bool bindings_parse_shape(Bindings *bindings, Str text, Error *error)
{
    static const char signs[] = "0123456789xX,* []()\xC3\x97";
    Str rest = str_trim(text), name, value;
    bool is_read = rest.length;
    if (is_read && span_of(rest, 0, signs) == rest.length) {
        is_read = read_shape(bindings, STR(""), rest);
        rest.length = 0;
    }
    while (is_read && rest.length)
        is_read = next_entry(&rest, signs, &name, &value) && read_shape(bindings, name, value);
    return is_read ||
           error_set(
               error,
               "cannot read '%.*s' as a shape: write INPUT=1x3x224x224, with whole numbers only",
               (int)text.length, text.data);
}
