// Pictures, sub-models and bug reports of a part of a model.
#pragma once
#include "onnxtop/analysis.h"

typedef struct {
    bool folds;             // Draw modules as boxes.
    bool simplifies, fixes; // For an .onnx.
    bool keeps_weights;     // In a bug report.
} ExportOptions;

// The format follows the file's extension. `log` gets a line for each thing worth telling.
bool export_file(Document *document, const Selection *selection, const ExportOptions *options,
                 const char *path, Progress *progress, Lines *log, Error *error);
// About `node`, or the first finding if that is NO_ID.
bool export_bug_report(Document *document, NodeId node, const ExportOptions *options,
                       const char *folder, Progress *progress, Lines *log, Error *error);

bool graphviz_doctor(Lines *lines);
int layout_worker_main(int argc, char **argv);
