// What the files of the diff share.
#pragma once
#include "onnxtop/diff.h"

// Pairs of nodes and of values, by structure. Side 0 is the first model; NO_ID where there is none.
typedef struct {
    const Model *models[2];
    NodeId *nodes[2];
    ValueId *values[2];
} Matching;

void match_models(const Model *before, const Model *after, Matching *matching);
void matching_free(Matching *matching);
bool constant_tensor(const Model *model, ValueId value, Arena *arena,
                     Tensor *tensor);           // Initializer or Constant.
bool attrs_equal(const Attr *a, const Attr *b); // Graphs and tensors are compared elsewhere.

typedef struct {
    Elem elem;
    Str bytes;
    int64_t count;
    bool is_mapped;
} Numbers;

// The largest difference between two elements; infinite where only one is NaN. With `rows` above
// 0, `b` is the transpose of a matrix `a` of that many rows.
double largest_difference(Numbers a, Numbers b, int64_t rows);
const char *dims_text(Elem elem, Ints dims, Arena *arena);
void changes_add(Changes *changes, const char *kind, Str node, Str weight, const char *format, ...)
    PRINTF_LIKE(5);
