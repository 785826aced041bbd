// Checked allocation, arenas, growing arrays and grouping by key.
#include "onnxtop/base.h"
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    FIRST_BLOCK_BYTES = 4 << 10,
    LARGEST_BLOCK_BYTES = 8 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    PAGE_BYTES = 4096
};

#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
enum { GUARD_BYTES = 8 };
#else
enum { GUARD_BYTES = 0 };
#endif

struct ArenaBlock {
    struct ArenaBlock *previous;
    size_t bytes;
};

void memory_exhausted(void)
{
    fputs("onnxtop: out of memory\n", stderr);
    exit(2);
}

static size_t checked_bytes(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        memory_exhausted();
    return bytes;
}

// Page faults on fresh arrays are a third of the time that a very large model takes.
static void *with_huge_pages(void *block, size_t bytes)
{
    if (!block)
        memory_exhausted();
    size_t into_page = (uintptr_t)block % PAGE_BYTES;
    if (bytes >= (size_t)2 * HUGE_PAGE_BYTES)
        madvise((char *)block - into_page, bytes + into_page, MADV_HUGEPAGE);
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    size_t bytes = checked_bytes(count, size);
    return with_huge_pages(calloc(1, bytes ? bytes : 1), bytes);
}

void *memory_resize(void *block, size_t count, size_t size)
{
    size_t bytes = checked_bytes(count, size);
    return with_huge_pages(realloc(block, bytes ? bytes : 1), bytes);
}

uint32_t *ids_unset(size_t count)
{
    return memset(memory_resize(NULL, count, sizeof(uint32_t)), 0xFF, count * sizeof(uint32_t));
}

void *vec_grow(void *items, uint32_t *capacity, size_t size)
{
    if (*capacity > UINT32_MAX / 2)
        memory_exhausted();
    *capacity = *capacity ? *capacity * 2 : 16;
    return memory_resize(items, *capacity, size);
}

static void add_block(Arena *arena, size_t needed)
{
    size_t bytes =
        arena->blocks ? LESSER(arena->blocks->bytes * 2, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
    bytes = GREATER(bytes, needed + sizeof(struct ArenaBlock));
    struct ArenaBlock *block = memory_zeroed(1, bytes);
    *block = (struct ArenaBlock){arena->blocks, bytes};
    *arena = (Arena){block, (char *)(block + 1), (char *)block + bytes};
    ASAN_POISON_MEMORY_REGION(arena->next, (size_t)(arena->end - arena->next));
}

void *arena_take(Arena *arena, size_t count, size_t size)
{
    size_t bytes = checked_bytes(count, size), padded = ((bytes + 7) & ~(size_t)7) + GUARD_BYTES;
    if (!arena->next || padded > (size_t)(arena->end - arena->next))
        add_block(arena, padded);
    void *taken = arena->next;
    arena->next += padded;
    ASAN_UNPOISON_MEMORY_REGION(taken, bytes);
    return taken;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_take(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void arena_free(Arena *arena)
{
    for (struct ArenaBlock *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    *arena = (Arena){0};
}

IdList keep_ids(IdVec ids, Arena *arena)
{
    IdList kept = {arena_copy(arena, ids.items, ids.count, sizeof *ids.items), ids.count};
    free(ids.items);
    return kept;
}

Groups groups_make(const uint32_t *keys, uint32_t item_count, uint32_t group_count)
{
    Groups groups = {ALLOCATE(uint32_t, (size_t)group_count + 2), ALLOCATE(uint32_t, item_count)};
    for (uint32_t item = 0; item < item_count; item++)
        if (keys[item] != NO_ID)
            groups.starts[keys[item] + 2]++;
    for (uint32_t key = 0; key < group_count; key++)
        groups.starts[key + 2] += groups.starts[key + 1];
    // Filling moves each start to its group's end, which is the next group's start.
    for (uint32_t item = 0; item < item_count; item++)
        if (keys[item] != NO_ID)
            groups.items[groups.starts[keys[item] + 1]++] = item;
    return groups;
}

void groups_free(Groups *groups)
{
    free(groups->starts);
    free(groups->items);
    *groups = (Groups){0};
}
