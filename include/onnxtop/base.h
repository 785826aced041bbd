// Memory, strings, errors and processes: what every part needs and none owns.
#pragma once
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define NO_ID UINT32_MAX

// ---- Memory. Running out ends the program with status 2, so callers never check. ----

void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
_Noreturn void memory_exhausted(void);
#define ALLOCATE(Type, count) ((Type *)memory_zeroed(count, sizeof(Type)))
uint32_t *ids_unset(size_t count); // An array of NO_ID, for free().

// Owns whatever shares a lifetime. Zero-initialise it; its memory comes zeroed.
typedef struct {
    struct ArenaBlock *blocks;
    char *next, *end;
} Arena;

void *arena_take(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
void arena_free(Arena *arena); // Leaves it ready for reuse.
#define ARENA_NEW(arena, Type, count) ((Type *)arena_take(arena, count, sizeof(Type)))

// A growing array. Zero-initialise it, and free() its items.
#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items;                                                                               \
        uint32_t count, capacity;                                                                  \
    }
void *vec_grow(void *items, uint32_t *capacity, size_t size);
#define VEC_PUSH(vec, ...)                                                                         \
    do {                                                                                           \
        if ((vec).count == (vec).capacity)                                                         \
            (vec).items = vec_grow((vec).items, &(vec).capacity, sizeof(*(vec).items));            \
        (vec).items[(vec).count] = (__VA_ARGS__);                                                  \
        (vec).count++;                                                                             \
    } while (0)

typedef VEC(uint32_t) IdVec;
typedef struct {
    const uint32_t *items;
    uint32_t count;
} IdList; // Borrowed.
typedef struct {
    uint32_t first, count;
} Span; // Consecutive ids.

static inline IdList ids_of(IdVec vec)
{
    return (IdList){vec.items, vec.count};
}

IdList keep_ids(IdVec ids, Arena *arena); // Moves them into the arena.

#define FOR_SPAN(id, ...)                                                                          \
    for (uint32_t id = (__VA_ARGS__).first, id##_end = id + (__VA_ARGS__).count; id < id##_end;    \
         id++)
// One loop over a list that is evaluated once, so `break` and `continue` work as usual.
#define FOR_IDS(id, ...)                                                                           \
    for (IdList id##_rest = (__VA_ARGS__), *id##_once = &id##_rest; id##_once; id##_once = NULL)   \
        for (uint32_t id = 0; id##_rest.count && (id = *id##_rest.items, true);                    \
             id##_rest.items++, id##_rest.count--)

// For each of `group_count` keys, the items that have it, in their order.
typedef struct {
    uint32_t *starts, *items;
} Groups;
Groups groups_make(const uint32_t *keys, uint32_t item_count, uint32_t group_count); // Skips NO_ID.
void groups_free(Groups *groups);
static inline IdList groups_at(const Groups *groups, uint32_t key)
{
    return (IdList){groups->items + groups->starts[key],
                    groups->starts[key + 1] - groups->starts[key]};
}

// ---- Strings. A Str is borrowed, may hold any bytes, and need not end in NUL. ----

typedef struct {
    const char *data;
    size_t length;
} Str;
#define STR(literal) ((Str){literal, sizeof(literal) - 1})

static inline Str str_of(const char *text)
{
    return (Str){text, strlen(text)};
}
static inline bool str_equal(Str a, Str b)
{
    return a.length == b.length && (!a.length || !memcmp(a.data, b.data, a.length));
}
static inline bool str_is(Str a, const char *text)
{
    return str_equal(a, str_of(text));
}
static inline Str str_slice(Str s, size_t from, size_t to)
{
    return from < to ? (Str){s.data + from, to - from} : STR("");
}
bool str_starts(Str s, const char *prefix);
bool str_ends(Str s, const char *suffix);
bool str_contains(Str s, const char *part);
bool str_equal_folded(Str a, Str b);       // Ignores ASCII case,
bool str_contains_folded(Str s, Str part); // as does this.
bool word_in(Str word, const char *list);  // Spaces separate the words of the list.
int str_compare(Str a, Str b);
Str str_trim(Str s);
// Returns what precedes the first `separator`, or all, and moves `rest` past it.
Str str_split(Str *rest, char separator);
bool str_to_int(Str s, int64_t *number); // The whole of `s`, in decimal.
uint64_t str_hash(Str s);
static inline uint64_t hash_mix(uint64_t hash, uint64_t more)
{
    hash = (hash ^ more) * 0x9E3779B97F4A7C15u;
    return hash ^ (hash >> 29);
}

char *arena_string(Arena *arena, Str s); // A copy that ends in NUL.
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(Arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
// `s` made safe for a terminal, and cut in the middle if long: the way to put a name in a message.
const char *arena_safe(Arena *arena, Str s);

// A string being built. Zero-initialise it, and free() its data.
typedef struct {
    char *data;
    size_t length, capacity;
} Text;

void text_add(Text *text, const char *more);
void text_add_str(Text *text, Str more);
void text_add_int(Text *text, int64_t number);
void text_add_repeated(Text *text, char c, size_t count);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(Text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void text_clear(Text *text);
char *text_finish(Text *text, Arena *arena); // Moves the string into the arena.
static inline Str text_str(const Text *text)
{
    return (Str){text->data ? text->data : "", text->length};
}
static inline const char *text_cstr(const Text *text)
{
    return text->data ? text->data : "";
}

// Writes control characters, direction marks and stray bytes as escapes such as \x1b.
void text_add_safe(Text *text, Str untrusted);
bool str_is_plain(Str s);                      // All printable ASCII.
void text_add_utf8(Text *text, Str untrusted); // Only replaces stray bytes, by U+FFFD.
// A text file as UTF-8 with no byte order mark. UTF-16, which PowerShell writes, goes in `decoded`.
Str text_decode(Str file, Text *decoded);
// Safe text in at most `columns` terminal columns, with ".." for what is left out.
typedef enum { CUT_END, CUT_MIDDLE, CUT_START } Cut;
void text_add_fitted(Text *text, Str untrusted, size_t columns, Cut cut);
size_t str_columns(Str safe);
Str str_wrap(Str *rest, size_t columns); // The next line of safe text, broken at a space.

// Numbers as people read them, by value: printf("%s", human_bytes(n).text).
typedef struct {
    char text[32];
} Human;
Human human_count(int64_t count);  // 1,204
Human human_amount(double amount); // 22.6 M
Human human_bytes(double bytes);   // 576 KB
Human human_time(double time_us);  // 1.25 ms
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

// ---- Hash tables. Zero-initialise them. ----

// Gives each distinct key the next id. Keys are borrowed, and may be any bytes.
typedef struct {
    VEC(Str) keys;
    struct InternSlot *slots;
    uint32_t slot_count;
} Interner;

uint32_t intern(Interner *interner, Str key);
uint32_t intern_copy(Interner *interner, Str key, Arena *arena); // Copies a key that is new.
uint32_t intern_find(const Interner *interner, Str key);         // NO_ID if absent.
void interner_free(Interner *interner);
#define BYTES_OF(object) ((Str){(const char *)&(object), sizeof(object)})

// Keeps the few candidates closest to a misspelt word.
typedef struct {
    Str wanted;
    struct {
        Str name;
        size_t distance;
    } best[3];
    size_t count;
} Nearest;

void nearest_offer(Nearest *nearest, Str candidate);
const char *nearest_hint(const Nearest *nearest, Arena *arena); // " Did you mean a or b?", or "".

// ---- Errors and progress ----

typedef struct {
    char message[1024];
} Error;                                                              // One line, safe to print.
bool error_set(Error *error, const char *format, ...) PRINTF_LIKE(2); // Returns false.

// Shared between long work and the thread that watches it. NULL means that nobody watches.
typedef struct {
    _Atomic(const char *) stage;
    atomic_uint_fast64_t done, total;
    atomic_bool cancelled;
} Progress;

void progress_begin(Progress *progress, const char *stage, uint64_t total);
bool progress_advance(Progress *progress, uint64_t amount); // False once cancelled.
double clock_us(void);                                      // Monotonic.

// ---- Files, threads and processes ----

// Runs `work` on up to `wanted` threads, one for each processor, and waits for them all.
void run_on_threads(void *(*work)(void *context), void *context, uint32_t wanted);

// A whole file in memory. A pipe, or "-" for standard input, is first drained into a memory file.
typedef struct {
    Str bytes;
    int descriptor;
    bool is_stream;
    int64_t written_ns; // When it was last written, as it was mapped.
} MappedFile;

bool file_map(MappedFile *file, const char *path, Error *error);
// A map shows what the file holds now, so what was read from it is void once it is written again.
#define FILE_CHANGED "a file changed while it was open; start again"
bool file_is_unchanged(const MappedFile *file, Error *error);
void file_unmap(MappedFile *file);
void file_release(Str part); // Lets the system take back the pages of a mapped part that was read.

// Output that appears whole or not at all: it has no name until it is committed.
typedef struct {
    FILE *stream;
    char *path, *draft_path;
} OutputFile;

bool output_open(OutputFile *output, const char *path, Error *error);
bool output_commit(OutputFile *output, Error *error); // Closes it, also on failure.
void output_discard(OutputFile *output);

// A fresh copy of this program, run as `onnxtop --worker ARGUMENTS`, that dies with its parent.
enum { WORKER_REPLY_FD = 3, WORKER_INPUT_FD = 4 };
typedef struct {
    pid_t pid;
    int replies; // Reads what the worker writes to WORKER_REPLY_FD.
    int log;     // A memory file with its stdout and stderr.
} Worker;

// `arguments` ends in NULL. The worker finds `input`, unless it is -1, as WORKER_INPUT_FD.
bool worker_start(Worker *worker, const char *const *arguments, int input, Error *error);
// Reaps it, after killing it if `kill_first`. False, with how it ended, unless it exited with 0.
bool worker_finish(Worker *worker, bool kill_first, Error *error);
