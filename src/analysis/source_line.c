// The Python frame behind a node, from the stack that either PyTorch exporter leaves.
#include "analyses.h"

static bool is_framework(Str file)
{
    return str_contains(file, "torch/") || str_contains(file, "torch\\") ||
           str_contains(file, "einops/") || str_starts(file, "<");
}

static size_t find_part(Str line, const char *part)
{
    const char *found = line.length ? memmem(line.data, line.length, part, strlen(part)) : NULL;
    return found ? (size_t)(found - line.data) : line.length;
}

// Reads `File "model.py", line 88, in forward` or `model.py(88): forward`.
static bool read_frame(Str line, SourceLine *frame)
{
    line = str_trim(line);
    if (str_starts(line, "File \"")) {
        size_t quote = find_part(line, "\", line ");
        Str rest = str_slice(line, quote + strlen("\", line "), line.length),
            number = str_split(&rest, ',');
        *frame = (SourceLine){str_slice(line, strlen("File \""), quote),
                              str_slice(rest, strlen(" in "), rest.length)};
        return str_to_int(number, &frame->line);
    }
    size_t close = find_part(line, "): "), open = close;
    while (open && line.data[open - 1] != '(')
        open--;
    *frame = (SourceLine){str_slice(line, 0, open ? open - 1 : 0),
                          str_slice(line, close + strlen("): "), line.length)};
    return close < line.length && frame->file.length &&
           str_to_int(str_slice(line, open, close), &frame->line);
}

bool node_source(const Model *model, NodeId node, SourceLine *source)
{
    Str stack = node_property(model, node, "pkg.torch.onnx.stack_trace");
    stack = stack.length ? stack : node_doc(model, node);
    int best = -1;
    while (stack.length) {
        Str line = str_split(&stack, '\n');
        SourceLine frame;
        if (!read_frame(line, &frame))
            continue;
        // Python's own form lists the innermost frame last, and TorchScript's lists it first.
        int rank = !is_framework(frame.file);
        if (rank > best || (rank == best && str_starts(str_trim(line), "File \"")))
            *source = frame;
        best = GREATER(best, rank);
    }
    return best >= 0;
}

const char *node_source_label(const Model *model, NodeId node, Arena *arena)
{
    SourceLine source;
    if (node == NO_ID || !node_source(model, node, &source))
        return "";
    // The folders would say little, and are often private.
    size_t name = source.file.length;
    while (name && source.file.data[name - 1] != '/' && source.file.data[name - 1] != '\\')
        name--;
    return arena_printf(arena, "%s:%lld in %s",
                        arena_safe(arena, str_slice(source.file, name, source.file.length)),
                        (long long)source.line, arena_safe(arena, source.function));
}
