// Files of named arrays: .npy, .npz, .safetensors and TensorProto, told apart by their contents.
#pragma once
#include "onnxtop/model.h"

typedef struct {
    Str name; // Empty in a .npy.
    Elem elem;
    Ints dims;
    int64_t count;
    Str bytes; // Little-endian, in C order. Empty until array_load, and for strings.
    StrList strings;
    bool is_mapped;
    void *owned;
    uint64_t member; // Its place in a zip archive.
} Array;

typedef struct {
    VEC(Array) list;
    MappedFile file;
    const char *path;
    struct zip *archive;
    Arena arena;
} Arrays;

bool arrays_recognise(Str bytes); // As .npy, .npz or .safetensors.
// Takes the file over. Free `arrays` also on failure.
bool arrays_open(Arrays *arrays, MappedFile file, const char *path, Error *error);
bool array_load(Arrays *arrays, Array *array, Error *error);
void array_unload(const Arrays *arrays, Array *array); // Optional; it lets the memory go early.
void arrays_close(Arrays *arrays);
