// What the fuzz targets share.
#pragma once
#include "onnxtop/report.h"
#include <stdlib.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The bytes as if they were a mapped file, which its reader may unmap.
static inline MappedFile fuzz_file(const uint8_t *data, size_t size)
{
    void *copy =
        size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) : NULL;
    return (MappedFile){size ? (Str){memcpy(copy, data, size), size} : STR(""), -1, true};
}

// One small model, opened once, for the targets that parse something about a model.
static inline Document *fuzz_document(void)
{
    static Document *document;
    Error error;
    if (!document)
        document = document_new(model_open(ONNXTOP_SAMPLES "/unet.onnx", &error), &(Bindings){0},
                                NULL, &error);
    return document;
}
