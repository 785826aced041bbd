// The table of findings. A row is an index of document_findings.
#include "tables.h"

enum { SEVERITY, CODE, WHERE, MESSAGE };

static const Column columns[] = {
    [SEVERITY] = {"severity", "LEVEL", SHOW_TEXT, IN_ALL, 7},
    [CODE] = {"code", "CODE", SHOW_TEXT, IN_ALL, 16},
    [WHERE] = {"where", "WHERE", SHOW_TEXT, IN_SIGHT, 14, 1},
    [MESSAGE] = {"message", "MESSAGE", SHOW_TEXT, IN_ALL, 20, 4},
};

static uint32_t row_count(Document *document)
{
    return document_findings(document)->list.count;
}

static const Finding *finding_at(Document *document, uint32_t row)
{
    return &document_findings(document)->list.items[row];
}

static void fill(Document *document, uint32_t row, uint32_t column, Field *field, Arena *arena)
{
    const Finding *finding = finding_at(document, row);
    field->tone = column <= CODE ? severity_tone(finding->severity) : TONE_PLAIN;
    if (column != WHERE)
        field->text = str_of(column == SEVERITY ? severity_name(finding->severity)
                             : column == CODE   ? finding->code
                                                : finding->message);
    else if (finding->count > 1)
        field->text = str_of(arena_printf(arena, "%s places", human_count(finding->count).text));
    else if (finding->node != NO_ID || finding->value != NO_ID)
        field->text =
            str_of(finding->node != NO_ID ? node_label(document->model, finding->node, arena)
                                          : value_label(document->model, finding->value, arena));
}

static IdList nodes_of(Document *document, uint32_t row, Arena *arena)
{
    const Finding *finding = finding_at(document, row);
    if (finding->nodes.count)
        return finding->nodes;
    return finding->node != NO_ID || finding->value == NO_ID
               ? one_id(finding->node, arena)
               : value_consumers(document->model, finding->value);
}

static bool matches(Document *document, const Query *query, uint32_t row)
{
    const Finding *finding = finding_at(document, row);
    Arena arena = {0};
    Str text = str_of(arena_printf(&arena, "%s %s %s", severity_name(finding->severity),
                                   finding->code, finding->message));
    bool is_match = query_matches(
        query, (Subject){finding->node, finding->node == NO_ID ? finding->value : NO_ID, text});
    arena_free(&arena);
    return is_match;
}

static void describe(Document *document, uint32_t row, Lines *lines)
{
    describe_finding(document, finding_at(document, row), lines);
}

const Table findings_table = {
    "findings", TABLE_COLUMNS(columns), row_count, fill, nodes_of, matches, describe};
