// The command line: its options, and what each command is given.
#pragma once
#include "onnxtop/profiler.h"
#include "onnxtop/report.h"

enum { EXIT_FINE, EXIT_FAULTS, EXIT_UNUSABLE };

typedef enum {
    BROWSE,
    INFO,
    CHECK,
    NODES,
    VALUES,
    WEIGHTS,
    MODULES,
    OPS,
    SHAPES,
    WHY,
    EXPLAIN,
    PROFILE,
    EXPORT,
    DIFF,
    DOCTOR,
    COMMAND_COUNT,
} CommandId;

typedef struct {
    CommandId command;
    Words operands; // The model first.
    Words dims, shapes;
    const char *where, *sort, *generate;
    bool is_json, wants_help, wants_version, wants_profile, reads_weights;
    int64_t top;
    ProfileOptions profile;
    const char *save, *load, *baseline, *perfetto, *csv;
    const char *output, *bug_report, *around, *from, *to, *inside;
    int64_t depth;
    bool folds, simplifies, fixes, keeps_weights;
    double tolerance;
} Options;

typedef enum {
    TAKES_NOTHING,
    TAKES_TEXT,
    TAKES_FILE,
    TAKES_TEXTS,
    TAKES_FILES,
    TAKES_INTEGER,
    TAKES_REAL
} Takes;

typedef struct {
    const char *name;
    char letter;
    const char *argument;
    Takes takes;
    size_t offset;     // In Options.
    uint32_t commands; // A bit for each that takes it.
    const char *help;
} Option;

typedef struct {
    const Options *options;
    Model *model;
    Bindings bindings;
    Document *document;
    Profile *profile;
    WeightStats *stats;
    Page page;
    Error error;
} Run;

typedef struct {
    const char *name, *operands, *summary, *example;
    uint32_t least_operands, most_operands;
    int (*run)(Run *run); // With EXIT_UNUSABLE, it leaves the reason in run->error.
} Command;

extern const Command commands[COMMAND_COUNT];
extern const Option option_table[]; // It ends in an empty row.

bool options_parse(Options *options, int argc, char **argv, Error *error);
void options_free(Options *options);
void write_help(FILE *stream, CommandId id);
bool write_generated(FILE *stream, const char *kind, Error *error); // A man page, or completions.

bool run_analyse(Run *run); // Makes run->document, with a profile if --load names one.
void run_measure_weights(Run *run, const IdList *chosen);
bool run_choose_rows(Run *run, const Table *table, const char *default_sort,
                     IdVec *rows); // By --where, --sort, --top.
void run_write_findings(Run *run, IdList rows);

int run_browser(Run *run);
int run_info(Run *run);
int run_check(Run *run);
int run_table(Run *run);
int run_why(Run *run);
int run_explain(Run *run);
int run_profile(Run *run);
int run_export(Run *run);
int run_diff(Run *run);
int run_doctor(Run *run);
