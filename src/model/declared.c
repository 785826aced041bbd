// Reads the types that a file declares. Parts of one type may come separately, and are merged.
#include "loader.h"

static DeclaredDim decode_dim(Str message)
{
    DeclaredDim dim = {.name = STR("")};
    for (Wire wire = wire_over(message); wire_next(&wire);) {
        if (wire.tag == DIM_SIZE)
            dim = (DeclaredDim){STR(""), (int64_t)wire.number, true};
        if (wire.tag == DIM_NAME)
            dim = (DeclaredDim){.name = wire.bytes};
    }
    return dim;
}

static void add_dims(Str shape, Arena *arena, DeclaredType *type)
{
    DeclaredDim dims[MOST_RANK + 1];
    uint32_t rank = type->rank;
    for (Wire wire = wire_over(shape); rank <= MOST_RANK && wire_next(&wire);)
        if (wire.tag == SHAPE_DIM)
            dims[rank++] = decode_dim(wire.bytes);
    if (rank > type->rank) {
        for (uint32_t axis = 0; axis < type->rank; axis++)
            dims[axis] = type->dims[axis];
        type->dims = arena_copy(arena, dims, rank, sizeof *dims);
    }
    type->rank = rank;
    type->has_shape = rank <= MOST_RANK;
}

static TypeKind kind_of_tag(uint32_t tag)
{
    switch (tag) {
    case TYPE_IS_TENSOR:
    case TYPE_IS_SPARSE: return TYPE_TENSOR;
    case TYPE_IS_SEQUENCE: return TYPE_SEQUENCE;
    case TYPE_IS_OPTIONAL: return TYPE_OPTIONAL;
    case TYPE_IS_MAP: return TYPE_MAP;
    case TYPE_IS_OPAQUE: return TYPE_OPAQUE;
    default: return TYPE_UNKNOWN;
    }
}

static bool decode(Str message, Arena *arena, DeclaredType **into, unsigned depth)
{
    if (depth > MOST_NESTING)
        return false;
    for (Wire choice = wire_over(message); wire_next(&choice);) {
        TypeKind kind = kind_of_tag(choice.tag);
        if (kind == TYPE_UNKNOWN)
            continue;
        if (!*into || (*into)->kind != kind)
            *into = ARENA_NEW(arena, DeclaredType, 1);
        DeclaredType *type = *into;
        type->kind = kind;
        type->is_sparse = choice.tag == TYPE_IS_SPARSE;
        for (Wire wire = wire_over(choice.bytes); kind != TYPE_OPAQUE && wire_next(&wire);) {
            if (wire.tag == TYPE_ELEM)
                type->elem = elem_from_number((int64_t)wire.number);
            else if (kind == TYPE_TENSOR && wire.tag == TYPE_SHAPE)
                add_dims(wire.bytes, arena, type);
            else if (kind != TYPE_TENSOR &&
                     wire.tag == (kind == TYPE_MAP ? TYPE_MAP_VALUE : TYPE_ITEM) &&
                     !decode(wire.bytes, arena, &type->inner, depth + 1))
                return false;
        }
    }
    return true;
}

bool declared_decode(Str message, Arena *arena, DeclaredType **type)
{
    return decode(message, arena, type, 0);
}
