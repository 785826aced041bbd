// Names the files that get mistaken for an ONNX model.
#include "loader.h"

#define MAGIC(offset, bytes)                                                                       \
    offset,                                                                                        \
    {                                                                                              \
        bytes, sizeof(bytes) - 1                                                                   \
    }

static const struct {
    size_t offset;
    Str magic;
    const char *verdict;
} formats[] = {
    {MAGIC(0, "version https://git-lfs"),
     "is a Git LFS pointer, not the model; run `git lfs pull`"},
    {MAGIC(0, "/annex/objects/"), "is a git-annex pointer, not the model; run `git annex get`"},
    {MAGIC(0, "PK\x03\x04"), "is a zip archive, such as a PyTorch checkpoint; unzip it, or export "
                             "it with torch.onnx.export"},
    {MAGIC(0, "\x1f\x8b"), "is compressed with gzip; try `gunzip -c FILE | onnxtop -`"},
    {MAGIC(0, "\x28\xb5\x2f\xfd"), "is compressed with zstd; try `zstd -dc FILE | onnxtop -`"},
    {MAGIC(0, "\xfd\x37zXZ"), "is compressed with xz; try `xz -dc FILE | onnxtop -`"},
    {MAGIC(0, "BZh"), "is compressed with bzip2; try `bzip2 -dc FILE | onnxtop -`"},
    {MAGIC(257, "ustar"), "is a tar archive; unpack it first"},
    {MAGIC(0, "GGUF"), "is a GGUF file for llama.cpp, not an ONNX model"},
    {MAGIC(4, "ORTM"),
     "is in ONNX Runtime's .ort format; open the .onnx file that it was made from"},
    {MAGIC(4, "TFL3"), "is a TensorFlow Lite model; convert it with tf2onnx"},
    {MAGIC(0, "\x89HDF"), "is an HDF5 file, such as a Keras model; convert it with tf2onnx"},
    {MAGIC(0, "\x93NUMPY"), "is a NumPy array, not a model"},
    {MAGIC(0, "ftrt"), "is a TensorRT engine; open the .onnx file that it was built from"},
    {MAGIC(6, "\0\0{"), "is a safetensors file: weights with no graph; export the model to ONNX"},
    {MAGIC(0, "\x80\x02"),
     "is a Python pickle, such as a PyTorch checkpoint; export it with torch.onnx.export"},
    {MAGIC(0, "\x80\x04"), "is a Python pickle; export the model in it to ONNX"},
    {MAGIC(0, "\x80\x05"), "is a Python pickle; export the model in it to ONNX"},
    {MAGIC(0, "\xff\xfe"),
     "is UTF-16 text; a model that went through PowerShell's `>` is destroyed, so copy it again"},
};

static const char *sniff_text(Str head)
{
    if (str_starts(head, "\xEF\xBB\xBF"))
        head = str_slice(head, 3, head.length);
    head = str_trim(head);
    if (str_contains_folded(head, STR("<html")) || str_contains_folded(head, STR("<!doctype html")))
        return "is an HTML web page, not a model; download it from the raw (\"resolve\") address";
    for (size_t i = 0; i < head.length; i++)
        if ((uint8_t)head.data[i] < '\t')
            return NULL;
    if (str_contains(head, "ir_version") || str_contains(head, "irVersion"))
        return "is ONNX in a text format; save it as binary with onnx.save";
    return str_starts(head, "{") ? "is JSON, not an ONNX model" : "is text, not an ONNX model";
}

static const char *sniff_protobuf(Str bytes)
{
    bool has_elem = false;
    Wire wire = wire_over(bytes);
    while (wire_next(&wire)) {
        has_elem |= wire.tag == TENSOR_ELEM;
        if (wire.tag == GRAPH_NODE)
            return "is not an ONNX model; it may be a TensorFlow graph (convert it with tf2onnx), "
                   "or a bare GraphProto";
    }
    return has_elem && !wire.is_damaged ? "is a single tensor (TensorProto), with no graph" : NULL;
}

const char *sniff_format(Str bytes)
{
    if (!bytes.length)
        return "is empty";
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t end = formats[i].offset + formats[i].magic.length;
        if (end <= bytes.length &&
            str_equal(str_slice(bytes, formats[i].offset, end), formats[i].magic))
            return formats[i].verdict;
    }
    const char *verdict = sniff_text(str_slice(bytes, 0, LESSER(bytes.length, 512)));
    return verdict ? verdict : sniff_protobuf(bytes);
}
