// The browser's state, and what its files offer each other.
#pragma once
#include "job.h"
#include "onnxtop/browser.h"
#include "onnxtop/report.h"
#include "terminal.h"

typedef struct Browser Browser;
typedef struct List List;

typedef enum {
    VIEW_OVERVIEW,
    VIEW_GRAPH,
    VIEW_MODULES,
    VIEW_OPS,
    VIEW_SHAPES,
    VIEW_WEIGHTS,
    VIEW_FINDINGS,
    VIEW_PROFILE,
    VIEW_COUNT
} ViewId;

typedef enum {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_NEXT_VIEW,
    ACTION_PREVIOUS_VIEW,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_OPEN,
    ACTION_BACK,
    ACTION_FILTER,
    ACTION_NEXT,
    ACTION_PREVIOUS,
    ACTION_SORT,
    ACTION_REVERSE,
    ACTION_FOLD,
    ACTION_DIMS,
    ACTION_WHY,
    ACTION_DETAIL,
    ACTION_PROFILE,
    ACTION_FLAME,
    ACTION_EXPORT,
    ACTION_COPY,
    ACTION_HELP,
    ACTION_CANCEL,
    ACTION_QUIT,
} Action;

typedef struct {
    Action action;
    const char *hint; // For the footer; may be NULL.
    void (*run)(Browser *browser, uint32_t row);
} ViewAction;

typedef struct {
    const char *title;
    const Table *table;
    const char *sort; // The key of the first order; NULL for the table's own.
    const char *when_empty;
    const ViewAction *actions; // They come before the browser's own. Each needs a selected row.
    uint32_t action_count;
    // All that follow may be NULL.
    IdVec (*rows)(Browser *browser, bool is_filtered); // In place of all rows.
    int (*gutter)(Browser *browser, uint32_t at, Box box,
                  attr_t style); // Draws left of a row; gives its width.
    void (*adjust)(Browser *browser, uint32_t row, uint32_t column, Field *field, attr_t *style);
    void (*banner)(Browser *browser, Lines *lines); // Lines above the list.
    void (*enter)(Browser *browser);
} View;

extern const View overview_view, graph_view, modules_view, ops_view, shapes_view, weights_view,
    findings_view, profile_view;
extern const View *const all_views[VIEW_COUNT];

// ---- The list widget ----

typedef struct {
    const Table *table;
    Document *document;
    Query *query;
    uint32_t sort;
    bool is_reversed, wants_lanes;
    IdVec rows;
    LaneRow *lanes;
} Arrangement;

enum { MOST_SHOWN_COLUMNS = 16 };
typedef struct {
    uint32_t column;
    int left, width;
} ShownColumn;

struct List {
    const View *view;
    IdVec rows;
    LaneRow *lanes; // In step with `rows`; may be NULL.
    uint32_t cursor, scroll, total;
    uint32_t wanted_row; // The cursor goes there once the rows are ready.
    Text filter;
    Error filter_error;
    uint32_t sort; // A column, or NO_ID.
    bool is_reversed, is_stale;
    Job job;
    Arrangement next;
    Box box; // As last drawn, with its heading; likewise the columns.
    ShownColumn shown[MOST_SHOWN_COLUMNS];
    uint32_t shown_count;
};

void list_init(List *list, const View *view);
void list_refresh(Browser *browser, List *list); // Filters and sorts anew, in the background.
void list_collect(List *list, int wait_ms);
void list_invalidate(List *list);                   // Before the document changes.
void list_revalidate(Browser *browser, List *list); // And after.
uint32_t list_row(const List *list);                // The selected one, or NO_ID.
bool list_select(List *list, uint32_t row);
void list_move(List *list, int64_t by);
void list_free(List *list);
void list_draw(Browser *browser, List *list, Box box);

// ---- Lines that wrap and scroll. In an interactive one, a line leads to its node. ----

typedef struct {
    Lines lines;
    uint32_t cursor, scroll; // Both count lines, not screen rows.
    Box box;
} Pane;

int lines_height(const Lines *lines, int width);
void lines_draw(const Terminal *terminal, const Lines *lines, Box box);
void pane_draw(const Terminal *terminal, Pane *pane, Box box);
void pane_move(Pane *pane, int64_t by);
void pane_click(Pane *pane, int row);

// ---- One line of input ----

typedef struct {
    const char *label;
    void (*changed)(Browser *browser); // Any of these may be NULL.
    void (*complete)(Browser *browser);
    void (*accept)(Browser *browser);
    void (*cancel)(Browser *browser);
    const char *(*hint)(Browser *browser, Arena *arena);
} PromptKind;

typedef struct {
    const PromptKind *kind; // NULL when there is no prompt.
    Text text;
    bool is_suggestion; // Typing replaces it.
} Prompt;

void prompt_open(Browser *browser, const PromptKind *kind, Str initial);
void prompt_key(Browser *browser, int key);
extern const PromptKind filter_prompt, dims_prompt;

// ---- The browser ----

// What the Graph view lists: one graph, or nodes that another view led to.
typedef struct {
    GraphId graph;
    IdVec pinned;
    Text title;
} Scope;

typedef struct {
    ViewId view;
    Scope scope;
    Text filter;
    uint32_t row;
} Visit;

typedef struct {
    Job job;
    Bindings bindings;
    Document *result;
    Error error;
} Analysing;

typedef struct {
    Job job;
    Selection selection;
    Text path;
    Lines log;
    Error error;
    bool is_written;
} Exporting;

struct Browser {
    Terminal terminal;
    const Model *model;
    Document *document;
    Analysing analysing;
    Exporting exporting;
    WeightStats *stats;
    Job weighing;
    ProfileOptions profile_options;
    Profiling *profiling;
    Profile *profile;
    Error profile_refusal;
    ViewId view;
    List lists[VIEW_COUNT];
    Pane overview, popup; // The popup is open while it has lines.
    Prompt prompt;
    Scope scope;
    VEC(Visit) history;
    bool *is_collapsed; // By module; NULL until the Modules view needs it.
    Text last_query, message;
    Tone message_tone;
    int tab_ends[VIEW_COUNT];
    bool folds_shapes, shows_flame, is_paused, must_quit;
    Error fatal;
};

static inline List *current_list(Browser *browser)
{
    return &browser->lists[browser->view];
}
void browser_say(Browser *browser, Tone tone, const char *format, ...) PRINTF_LIKE(3);
bool browser_is_analysed(Browser *browser); // If it is not, says so.
void browser_draw(Browser *browser);
void browser_key(Browser *browser, int key);
void browser_act(Browser *browser, Action action);
void describe_keys(Lines *lines);
void write_key_hints(const Browser *browser, Text *text);
void draw_flame(Browser *browser, Box box);

// Long work.
void start_analysis(Browser *browser, const Bindings *bindings);
void start_weighing(Browser *browser);
void start_profiling(Browser *browser);
void start_export(Browser *browser);
void collect_export(Browser *browser);
void collect_work(Browser *browser);
bool cancel_work(Browser *browser); // False if there was none.
const Progress *work_in_progress(Browser *browser);

// Moving about. Each remembers where it came from, for go_back.
void show_view(Browser *browser, ViewId view);
void show_node(Browser *browser, NodeId node);
void show_nodes(Browser *browser, IdList nodes, const char *title);
void show_graph(Browser *browser, GraphId graph);
void show_row_nodes(Browser *browser, uint32_t row);
void go_back(Browser *browser);
void forget_history(Browser *browser);
bool is_folded_away(Browser *browser, NodeId node);
NodeId selected_node(Browser *browser); // The first that the selected row or line leads to.
const char *row_label(Browser *browser, uint32_t row, Arena *arena);
