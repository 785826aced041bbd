// What is known of a model, as lines, aligned text, JSON and CSV.
#pragma once
#include "onnxtop/table.h"
#include <jansson.h>

// ---- Descriptions, for the browser's panes and for text ----

void describe_model(Document *document, Lines *lines);
void describe_node(Document *document, NodeId node, Lines *lines);
void describe_node_briefly(Document *document, NodeId node, Lines *lines); // Its place and inputs.
void describe_value(Document *document, ValueId value, Lines *lines);
void describe_finding(Document *document, const Finding *finding, Lines *lines);
void describe_profile(Document *document, Lines *lines);
const char *producer_label(const Model *model, Arena *arena);         // "pytorch 2.10.0"
const char *findings_summary(const Findings *findings, Arena *arena); // "1 error, 2 notes"
static inline Tone severity_tone(Severity severity)
{
    return (Tone)(TONE_ERROR + severity);
}

// Two profiles side by side, by module and by op. The JSON has the same figures.
json_t *compare_profiles(Document *document, const Profile *baseline, Lines *lines);

// ---- Text ----

typedef struct {
    FILE *stream;
    bool has_colour;
    size_t columns; // Lines wrap at this width; 0 for no wrapping.
} Page;

void page_write_lines(const Page *page, const Lines *lines);
void page_write_table(const Page *page, const Table *table, Document *document, IdList rows);
void csv_write_table(FILE *stream, const Table *table, Document *document, IdList rows);

// ---- JSON. Each json_t that is returned is a new reference, and each that is taken is consumed.
// ----

json_t *json_of_str(Str text);         // Bytes that are not UTF-8 become U+FFFD.
json_t *json_of_number(double number); // null unless it is finite; an integer if it is whole.
void json_set_row(json_t *object, const Table *table, Document *document, uint32_t row);
json_t *json_of_row(const Table *table, Document *document, uint32_t row);
json_t *json_of_rows(const Table *table, Document *document, IdList rows);
json_t *json_of_findings(Document *document, IdList rows);
json_t *json_of_lines(const Model *model, const Lines *lines);
json_t *json_of_model(Document *document);
json_t *json_of_profile(Document *document, IdList kernels);
json_t *json_of_timeline(Document *document); // An average run, in the format that Perfetto reads.
void json_write(FILE *stream, json_t *json);
void json_write_table(FILE *stream, const Table *table, Document *document,
                      IdList rows); // Row by row.
