// Groups values by type and shape.
#include "analyses.h"

void find_shape_groups(Document *document, ShapeGroups *shapes)
{
    const Model *model = document->model;
    Interner keys = {0};
    Arena arena = {0};
    shapes->of_value = ALLOCATE(uint32_t, model->values.count);
    for (ValueId value = 0; value < model->values.count; value++) {
        uint32_t key[MOST_RANK + 4], length = 0;
        const Fact *fact = &document->inference->facts[value];
        for (; length < 3 && fact->kind > TYPE_TENSOR; fact = fact->items)
            key[length++] = (uint32_t)fact->kind << 8 | fact->elem;
        key[length++] = (uint32_t)fact->has_rank << 16 | fact->elem;
        for (uint32_t axis = 0; axis < fact->rank; axis++)
            key[length++] = fact->dims[axis].code;
        shapes->of_value[value] =
            intern_copy(&keys, (Str){(const char *)key, length * sizeof *key}, &arena);
    }
    shapes->count = keys.keys.count;
    shapes->values = groups_make(shapes->of_value, model->values.count, shapes->count);
    interner_free(&keys);
    arena_free(&arena);
}
