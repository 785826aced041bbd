// NumPy, safetensors and TensorProto files.
#include "onnxtop/arrays.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arrays arrays;
    Error error;
    bool is_open = arrays_open(&arrays, fuzz_file(data, size), "fuzz", &error);
    for (uint32_t i = 0; is_open && i < arrays.list.count; i++)
        if (array_load(&arrays, &arrays.list.items[i], &error))
            str_hash(arrays.list.items[i].bytes); // Every byte that it claims must be readable.
    arrays_close(&arrays);
    return 0;
}
