// A list of findings.
#include "onnxtop/finding.h"
#include <stdlib.h>

Finding *findings_add(Findings *findings, Severity severity, const char *code, NodeId node,
                      ValueId value, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&findings->arena, format, arguments);
    va_end(arguments);
    VEC_PUSH(findings->list,
             (Finding){severity, code, message, node, value, .origin = NO_ID, .count = 1});
    return &findings->list.items[findings->list.count - 1];
}

void findings_append(Findings *findings, const Findings *more)
{
    for (uint32_t i = 0; i < more->list.count; i++)
        VEC_PUSH(findings->list, more->list.items[i]);
}

void findings_free(Findings *findings)
{
    free(findings->list.items);
    arena_free(&findings->arena);
    *findings = (Findings){0};
}

uint32_t findings_count(const Findings *findings, Severity severity)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < findings->list.count; i++)
        count += findings->list.items[i].severity == severity;
    return count;
}

const char *severity_name(Severity severity)
{
    static const char *const names[SEVERITY_COUNT] = {"error", "warning", "note"};
    return names[severity];
}
