// NumPy's format for one array.
#pragma once
#include "onnxtop/arrays.h"

#define NPY_MAGIC "\x93NUMPY"

typedef struct {
    size_t data_offset, item_bytes;
    char kind; // NumPy's letter.
    bool is_big_endian, is_fortran;
} NpyLayout;

// Fills the array's type and shape from the start of a file.
bool npy_read_header(Str bytes, Arena *arena, Array *array, NpyLayout *layout, Error *error);
// Fills its contents from the whole file, in a copy if they are not laid out as ONNX wants.
bool npy_read_data(Str bytes, Arena *arena, Array *array, Error *error);
