// What is wrong with a model, or worth knowing about it.
#pragma once
#include "onnxtop/model.h"

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE, SEVERITY_COUNT } Severity;

typedef struct {
    Severity severity;
    const char *code;    // Such as "shape-mismatch"; docs/findings.md lists them all.
    const char *message; // Safe to print.
    NodeId node;         // Any of these three may be NO_ID.
    ValueId value;
    NodeId origin;  // The node to change, where that is not `node`.
    IdList nodes;   // All that it is about, where that is more than `node`.
    uint32_t count; // How many alike it stands for.
} Finding;

typedef struct {
    VEC(Finding) list;
    Arena arena; // For messages and node lists.
} Findings;

// The result is valid until the next one is added.
Finding *findings_add(Findings *findings, Severity severity, const char *code, NodeId node,
                      ValueId value, const char *format, ...) PRINTF_LIKE(6);
void findings_append(Findings *findings, const Findings *more); // Borrows their messages.
void findings_free(Findings *findings);
uint32_t findings_count(const Findings *findings, Severity severity);
const char *severity_name(Severity severity);
