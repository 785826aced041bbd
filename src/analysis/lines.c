// Lines of an explanation.
#include "onnxtop/analysis.h"
#include <stdlib.h>

Line *lines_add(Lines *lines, uint32_t indent, NodeId node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(lines->list, (Line){indent, arena_vprintf(&lines->arena, format, arguments), node});
    va_end(arguments);
    return &lines->list.items[lines->list.count - 1];
}

void lines_free(Lines *lines)
{
    free(lines->list.items);
    arena_free(&lines->arena);
    *lines = (Lines){0};
}
