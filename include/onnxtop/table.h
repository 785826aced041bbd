// Tables are virtual: each is defined once, for the browser, text, JSON and queries, and only the
// rows that are shown are ever formatted.
#pragma once
#include "onnxtop/analysis.h"

typedef enum {
    SHOW_TEXT,
    SHOW_ID, // From here to SHOW_DIM_BYTES, `number` holds the field; NaN if it is not known.
    SHOW_COUNT,
    SHOW_AMOUNT,
    SHOW_BYTES,
    SHOW_REAL,
    SHOW_TIME,
    SHOW_HEAT,       // A share from 0 to 1, drawn as a bar.
    SHOW_DIM_AMOUNT, // `dim`, which may be a formula.
    SHOW_DIM_BYTES,
    SHOW_TYPE, // These three show `fact`.
    SHOW_SHAPE,
    SHOW_FACT,
    SHOW_VALUES, // These two show the names of `ids`.
    SHOW_NODES,
    SHOW_PATH, // `number` is a GraphId.
} Show;

typedef enum {
    IN_TEXT = 1,
    IN_JSON = 2,
    IN_BROWSER = 4,
    IN_SIGHT = IN_TEXT | IN_BROWSER,
    IN_PIPES = IN_TEXT | IN_JSON,
    IN_ALL = IN_SIGHT | IN_JSON,
    WITH_PROFILE = 8,
    WITH_GPU = 16,
} Presence;

typedef struct {
    const char *key; // In JSON, and for --sort.
    const char *title;
    Show show;
    unsigned presence;
    uint8_t width;     // The least in the browser.
    uint8_t stretch;   // Its share of the width that is left over.
    uint8_t min_total; // It is left out where the list is narrower than this.
} Column;

typedef struct {
    Str text; // Untrusted. In a column of numbers it stands in for one that is absent.
    double number;
    Dim dim;
    const Fact *fact;
    IdList ids;
    uint32_t indent;
    Tone tone;
    bool is_least; // A sum with parts that are not known.
} Field;

typedef struct {
    const char *key;
    const Column *columns;
    uint32_t column_count;
    uint32_t (*row_count)(Document *document);
    // `field` comes empty. Text that has to be made goes in `arena`. Once one row is filled,
    // threads may fill the others together.
    void (*fill)(Document *document, uint32_t row, uint32_t column, Field *field, Arena *arena);
    // The nodes that a row leads to.
    IdList (*nodes)(Document *document, uint32_t row, Arena *arena);
    bool (*matches)(Document *document, const Query *query, uint32_t row);
    void (*describe)(Document *document, uint32_t row, Lines *lines);
} Table;

extern const Table nodes_table, values_table, weights_table, modules_table, ops_table, shapes_table,
    findings_table, kernels_table;

static inline bool show_is_number(Show show)
{
    return show >= SHOW_ID && show <= SHOW_DIM_BYTES;
}
bool column_is_present(const Document *document, const Column *column, Presence where);
uint32_t table_find_column(const Table *table, const char *key); // NO_ID if there is none.
Field table_field(const Table *table, Document *document, uint32_t row, uint32_t column,
                  Arena *arena);
void field_write(const Document *document, Show show, const Field *field, Text *text); // Safe text.

// These three work on a list of rows, which is for free(). The last two give up when cancelled.
IdVec table_all_rows(const Table *table, Document *document);
void table_filter(const Table *table, Document *document, const Query *query, IdVec *rows,
                  Progress *progress);
// Numbers sort largest first and text from A, unless `is_reversed`. Ties keep their order.
void table_sort(const Table *table, Document *document, uint32_t column, bool is_reversed,
                IdVec *rows, Progress *progress);
