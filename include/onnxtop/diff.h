// What differs between two models, or between a model and a state dict.
#pragma once
#include "onnxtop/analysis.h"
#include "onnxtop/arrays.h"

typedef struct {
    const char *kind;    // Such as "attribute"; docs/export.md lists them.
    Str node, weight;    // The name of its subject, if it has one.
    const char *message; // Safe to print.
} Change;

typedef struct {
    VEC(Change) list;
    VEC(Change) equal; // Of a state dict: the parameters that match.
    const char *summary;
    Arena arena;
} Changes;

void diff_models(Document *before, Document *after, double tolerance, Changes *changes);
bool diff_state_dict(Document *document, Arrays *arrays, double tolerance, Changes *changes,
                     Error *error);
void changes_free(Changes *changes);
