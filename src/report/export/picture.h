// A picture: the boxes that stand for a selection's nodes, as DOT, and through Graphviz.
#pragma once
#include "onnxtop/export.h"

typedef struct {
    NodeId first, last;
    uint32_t count;
    uint32_t module;   // Where it is drawn.
    const char *title; // NULL for a box of one node.
    NodeId failed;
    double time_us, parameters;
} Unit;

typedef struct {
    VEC(Unit) list;
    uint32_t *of_node; // NO_ID for a node that is not drawn.
    uint32_t hidden;   // Nodes of shape arithmetic that are left out.
    bool is_folded;
    Arena arena;
} Units;

void units_make(Document *document, const Selection *selection, bool folds, Units *units);
void units_free(Units *units);
void write_dot(Document *document, const Selection *selection, bool folds, Text *dot);
// `format` is "svg" or "png". It runs in a worker, under limits on time and memory.
bool lay_out(Str dot, const char *format, Progress *progress, Text *picture, Error *error);
bool render_picture(Document *document, const Selection *selection, bool folds, const char *format,
                    Progress *progress, Text *picture, Error *error);
bool save_text(const Model *model, const char *path, Str text, Error *error);
