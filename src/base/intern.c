// A hash table from keys to consecutive ids.
#include "onnxtop/base.h"
#include <stdlib.h>

struct InternSlot {
    uint32_t hash;
    uint32_t id_plus_one; // 0 marks a free slot.
};

static struct InternSlot *slot_for(const Interner *interner, Str key, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        struct InternSlot *slot = &interner->slots[at & (interner->slot_count - 1)];
        if (!slot->id_plus_one ||
            (slot->hash == hash && str_equal(interner->keys.items[slot->id_plus_one - 1], key)))
            return slot;
    }
}

static void grow(Interner *interner)
{
    if (interner->slot_count > UINT32_MAX / 4)
        memory_exhausted();
    uint32_t count = interner->slot_count ? interner->slot_count * 4 : 64;
    struct InternSlot *slots = ALLOCATE(struct InternSlot, count);
    for (uint32_t old = 0; old < interner->slot_count; old++) {
        if (!interner->slots[old].id_plus_one)
            continue;
        uint32_t at = interner->slots[old].hash;
        while (slots[at & (count - 1)].id_plus_one)
            at++;
        slots[at & (count - 1)] = interner->slots[old];
    }
    free(interner->slots);
    interner->slots = slots;
    interner->slot_count = count;
}

uint32_t intern_copy(Interner *interner, Str key, Arena *arena)
{
    if (interner->keys.count >= interner->slot_count / 2)
        grow(interner);
    uint32_t hash = (uint32_t)str_hash(key);
    struct InternSlot *slot = slot_for(interner, key, hash);
    if (!slot->id_plus_one) {
        if (arena)
            key.data = arena_string(arena, key);
        VEC_PUSH(interner->keys, key);
        *slot = (struct InternSlot){hash, interner->keys.count};
    }
    return slot->id_plus_one - 1;
}

uint32_t intern(Interner *interner, Str key)
{
    return intern_copy(interner, key, NULL);
}

uint32_t intern_find(const Interner *interner, Str key)
{
    return interner->slots ? slot_for(interner, key, (uint32_t)str_hash(key))->id_plus_one - 1
                           : NO_ID;
}

void interner_free(Interner *interner)
{
    free(interner->keys.items);
    free(interner->slots);
    *interner = (Interner){0};
}
