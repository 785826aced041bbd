// Finds a value by graph and name. Each graph has its own table, sized once, since growing a
// table of a million names, or missing the cache on each, would double the time to open.
#include "loader.h"
#include <stdlib.h>

enum { LOOKAHEAD = 16 };

typedef struct {
    uint32_t hash;
    uint32_t value_plus_one; // 0 marks a free slot.
} Slot;

typedef struct {
    Slot *slots;
    uint32_t mask;
} Scope;

struct NameTable {
    VEC(Scope) scopes; // One per graph.
};

static Slot *slot_for(const Model *model, Scope scope, Str name, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        Slot *slot = &scope.slots[at & scope.mask];
        if (!slot->value_plus_one ||
            (slot->hash == hash &&
             str_equal(model_value(model, slot->value_plus_one - 1)->name, name)))
            return slot;
    }
}

// Makes room for `count` names in all, keeping those that are there.
static Scope reserve(Model *model, GraphId graph, uint32_t count)
{
    if (!model->names)
        model->names = ALLOCATE(struct NameTable, 1);
    if (graph == model->names->scopes.count)
        VEC_PUSH(model->names->scopes, (Scope){0});
    Scope old = model->names->scopes.items[graph];
    uint32_t size = 2;
    while (size <= count + count / 2)
        size *= 2;
    if (old.slots && size <= old.mask + 1)
        return old;
    Scope scope = {ARENA_NEW(&model->arena, Slot, size), size - 1};
    for (uint32_t at = 0; old.slots && at <= old.mask; at++)
        if (old.slots[at].value_plus_one)
            *slot_for(model, scope, model_value(model, old.slots[at].value_plus_one - 1)->name,
                      old.slots[at].hash) = old.slots[at];
    return model->names->scopes.items[graph] = scope;
}

void names_define(Model *model, GraphId graph, Span values)
{
    uint32_t end = values.first + values.count, hashes[LOOKAHEAD];
    Scope scope =
        reserve(model, graph, model->values.count - model_graph(model, graph)->values.first);
    for (uint32_t ahead = values.first; ahead < end + LOOKAHEAD; ahead++) {
        uint32_t *hash = &hashes[ahead % LOOKAHEAD];
        if (ahead >= values.first + LOOKAHEAD) {
            ValueId value = ahead - LOOKAHEAD;
            Slot *slot = slot_for(model, scope, model_value(model, value)->name, *hash);
            if (slot->value_plus_one)
                VEC_PUSH(model->redefinitions, (Redefinition){slot->value_plus_one - 1, value});
            else
                *slot = (Slot){*hash, value + 1};
        }
        if (ahead + LOOKAHEAD < end)
            __builtin_prefetch(model_value(model, ahead + LOOKAHEAD)->name.data);
        if (ahead < end) {
            *hash = (uint32_t)str_hash(model_value(model, ahead)->name);
            __builtin_prefetch(&scope.slots[*hash & scope.mask], 1);
        }
    }
}

ValueId names_find(const Model *model, GraphId graph, Str name)
{
    return slot_for(model, model->names->scopes.items[graph], name, (uint32_t)str_hash(name))
               ->value_plus_one -
           1;
}

ValueId graph_find_value(const Model *model, GraphId graph, Str name)
{
    ValueId value = NO_ID;
    for (; graph != NO_ID && value == NO_ID; graph = model_graph(model, graph)->outer)
        value = names_find(model, graph, name);
    return value;
}

void names_free(Model *model)
{
    if (model->names)
        free(model->names->scopes.items);
    free(model->names);
}
