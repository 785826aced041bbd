// A model at given sizes, and all that is worked out from it on demand.
//
// Each document_* getter computes its answer once and keeps it, so a document is for one thread
// until document_prepare has run; after that, threads may read it together.
#pragma once
#include "onnxtop/infer.h"
#include "onnxtop/profile.h"
#include "onnxtop/write.h"

// ---- What nodes and values are for ----

typedef enum {
    FROM_DATA = 1,  // The contents of an input, or chance, reach it.
    FROM_SIZES = 2, // A Shape or Size node reaches it.
    IS_NEEDED = 4,  // An output of its graph depends on it.
    SHAPE_ONLY = 8, // Of a node: it only computes sizes, or constants for them.
    IS_FAILED = 16, // Of a node: it has an error, or holds or calls a node that has.
} Role;

// Whether a node with these roles is there for sizes or constants alone, and does not fail.
static inline bool is_plumbing(uint8_t roles)
{
    return (roles & SHAPE_ONLY || !(roles & (FROM_DATA | FROM_SIZES))) && !(roles & IS_FAILED);
}

typedef struct {
    uint8_t *values, *nodes; // Role bits.
    uint32_t shape_only_count;
} Roles;

// ---- The author's modules. Module 0 is the whole model, and parents come before children. ----

typedef struct {
    Str name, class_name;
    const char *path; // "encoder.layer.0"
    uint32_t parent, depth;
    uint32_t end;   // Those inside it have the ids from its own up to this one.
    uint32_t calls; // How often the graph repeats it.
} Module;

typedef struct {
    VEC(Module) list;
    uint32_t *of_node;
    Groups nodes;
} Modules;

IdList module_nodes(const Modules *modules, uint32_t module); // With those of modules inside it.

typedef struct {
    Str file, function;
    int64_t line;
} SourceLine;
// The user's Python frame for a node, else the innermost one. False if the exporter left none.
bool node_source(const Model *model, NodeId node, SourceLine *source);
const char *node_source_label(const Model *model, NodeId node,
                              Arena *arena); // "model.py:88 in forward", or "".

// ---- A block of nodes that repeats over the same weights ----

typedef struct {
    IdList nodes; // Every round, in order, without Constant nodes.
    uint32_t period, count;
    bool walks_a_tensor; // Each round reads another part of one tensor.
} Repeat;

typedef VEC(Repeat) Repeats;

// ---- Static costs. A cost that is not known is left out of sums, and counted. ----

typedef struct {
    uint32_t nodes, failed;
    uint32_t uncosted, unsized; // Nodes left out of `flops`, and of `activation_bytes`.
    double parameters, parameter_bytes;
    Dim flops, activation_bytes;
} Totals;

typedef struct {
    Dim *flops, *output_bytes; // By node.
    Totals *modules, *ops;
    Dim peak_bytes;   // Of activations alive at once, run in file order,
    NodeId peak_node; // and where, at the example sizes.
} Costs;

// ---- Weights ----

enum { HISTOGRAM_BINS = 24 };
#define MOST_BYTES_READ_UNASKED 64e6 // Reading this much takes about a hundredth of a second.

typedef struct {
    atomic_bool is_ready; // Set last, so that another thread may read the rest once it is.
    bool is_readable;
    double min, max, mean, std; // Of the finite elements; NaN if there is none.
    int64_t zeros, nan, inf;
    uint64_t hash;
} WeightStats;

// Fills `stats`, one for each weight, for those `chosen` (all if NULL), on several threads.
void weights_measure(const Model *model, WeightStats *stats, const IdList *chosen,
                     Progress *progress);
// Each weight's first twin: the same type, shape and bytes. Its own id if it has none. For free().
WeightId *weights_find_twins(const Model *model, const WeightStats *stats);
// From about 130,000 elements at most, spread evenly. Returns how many it used.
int64_t weight_histogram(const Model *model, WeightId weight, const WeightStats *stats,
                         double *bins);
void weight_write_values(const Model *model, WeightId weight, uint32_t most, Text *text);
double weight_bytes(const Weight *weight);

// ---- The document ----

typedef struct {
    uint32_t *of_value;
    Groups values; // Values grouped by type and shape.
    uint32_t count;
} ShapeGroups;

typedef struct {
    const Model *model;     // Borrowed, as are `profile` and `stats`.
    const Profile *profile; // May be NULL.
    WeightStats *stats;     // May be NULL.
    Bindings bindings;
    Inference *inference; // NULL in a bare document, where only the model may be asked.
    Arena arena;
    struct Computed *computed;
} Document;

Document *document_new(const Model *model, const Bindings *bindings, Progress *progress,
                       Error *error);
Document *document_bare(const Model *model);
bool document_prepare(Document *document, Progress *progress); // False if cancelled.
void document_set_profile(Document *document, const Profile *profile);
void document_set_stats(Document *document, WeightStats *stats); // Also after more are measured.
void document_free(Document *document);                          // Accepts NULL.

const Roles *document_roles(Document *document);
const Modules *document_modules(Document *document);
const Repeats *document_repeats(Document *document);
const Costs *document_costs(Document *document);
const Findings *document_findings(Document *document); // Worst first, and those alike as one.
const Finding *document_node_finding(Document *document, NodeId node); // Its worst, or NULL.
const Groups *document_op_nodes(Document *document);
const ShapeGroups *document_shapes(Document *document);
const WeightId *document_twins(Document *document);        // NULL with no statistics.
const int64_t *document_example_sizes(Document *document); // As for dim_evaluate: sizes that work.
double document_estimate(Document *document, Dim dim);     // At the example sizes; NaN if open.
double document_module_time_us(Document *document, uint32_t module);
double document_op_time_us(Document *document, uint32_t op);
double value_fixed_bytes(const Document *document,
                         ValueId value); // NaN unless its shape is constant.
double model_parameters(const Model *model, double *bytes);
const char *document_sizes_label(const Document *document, Arena *arena); // "batch=1 seq=?"

// ---- Which input sizes work ----

typedef struct {
    uint32_t symbol;
    int64_t only;     // The one size that works, 1 aside; else -1.
    bool is_hopeless; // None was found.
    const char *text; // "height % 16 == 0"; NULL if every size works.
    NodeId node;      // The first that rules sizes out.
} SizeRule;

SizeRule sizes_rule(const Inference *inference, uint32_t symbol, Arena *arena);
const char *constraint_text(const Inference *inference, const Constraint *constraint, Arena *arena);
int64_t *sizes_unset(const Inference *inference, Arena *arena); // All -1.
// Gives each input symbol that is -1 a usual size, moving those to where the constraints hold.
void sizes_choose(const Inference *inference, int64_t *sizes);
// The nearest size of `symbol` that works, going up (+1) or down (-1); -1 if there is none near.
int64_t sizes_nearest(const Inference *inference, int64_t *sizes, uint32_t symbol, int direction);

// ---- Explanations: lines of safe text, each of which may lead to a node ----

typedef enum { TONE_PLAIN, TONE_HEADING, TONE_FAINT, TONE_ERROR, TONE_WARNING, TONE_NOTE } Tone;

typedef struct {
    uint32_t indent;
    const char *text;
    NodeId node;
    Tone tone;
} Line;

typedef struct {
    VEC(Line) list;
    Arena arena;
} Lines;

Line *lines_add(Lines *lines, uint32_t indent, NodeId node, const char *format, ...) PRINTF_LIKE(4);
void lines_free(Lines *lines);

void why_value(const Inference *inference, ValueId value, Lines *lines);
NodeId why_type_origin(const Inference *inference, ValueId value); // The node that decides it.

// What an error message from another tool is about.
typedef struct {
    IdVec nodes;       // The likeliest first; more than one if the text does not tell them apart.
    const char *basis; // How they were found.
    bool is_named;     // The message names them, and not just their op.
    Lines cause;
} Explanation;

void explain_error(Document *document, Str text, Explanation *explanation);
void explanation_free(Explanation *explanation);

// ---- The lines that join the rows of a list of nodes, as in a graph of commits ----

enum { MOST_LANES = 12 };

// Each mask has a bit for each lane.
typedef struct {
    uint16_t above, below; // Lines that come down to the row, and that go on from it.
    uint16_t reads;        // Those above that its node reads.
    uint8_t lane;          // Where its node stands; MOST_LANES if there was no room.
    bool is_constant;      // It gets no line, since it would only add clutter.
} LaneRow;

// One for each of `nodes`, which list producers first. For free().
LaneRow *lanes_make(const Model *model, IdList nodes, const uint8_t *roles, Progress *progress);

// ---- What kind of work an op does, for colours ----

typedef enum {
    FAMILY_OTHER,
    FAMILY_LAYER,
    FAMILY_ACTIVATION,
    FAMILY_NORM,
    FAMILY_POOL,
    FAMILY_LAYOUT,
    FAMILY_CONTROL,
    FAMILY_CONSTANT,
    FAMILY_COUNT
} Family;
Family op_family(const Op *op);

// ---- A part of a model, to draw or to export ----

typedef struct {
    IdVec nodes;            // In the order of Model.order.
    NodeId focus;           // May be NO_ID.
    bool is_whole, has_end; // An end was asked for, so nothing on the way is an output.
    const char *title;      // In the document's arena.
} Selection;

// Each name may be NULL. All that are given must hold; with none, it is the whole model.
typedef struct {
    const char *around, *from, *to, *inside, *where;
    int64_t depth; // Negative for the default.
} SelectionRequest;

bool select_nodes(Document *document, const SelectionRequest *request, Selection *selection,
                  Error *error);
void select_around(Document *document, NodeId node, int64_t depth, Selection *selection);
void select_listed(Document *document, IdList nodes, const char *title, Selection *selection);

// ---- Plans for a model's copy. Those that take a `log` add what they did to it. ----

void plan_cut(WritePlan *plan, Document *document, IdList nodes, bool only_ends);
void plan_fix_sizes(WritePlan *plan,
                    const Inference *inference); // Its ports take the inferred shapes.
void plan_simplify(WritePlan *plan, const Inference *inference, Lines *log);
void plan_fix(WritePlan *plan, const Inference *inference, Lines *log);
bool *
find_withheld(Document *document); // By ValueId: the constants that decide no size. For free().
const DeclaredType *declared_from_fact(const Inference *inference, const Fact *fact, Arena *arena);

// ---- Queries ----

typedef struct Query Query;
Query *query_parse(Document *document, Str text, Error *error);
void query_free(Query *query); // Accepts NULL.

// What a row stands for. A value also answers for its producer, and a node for its outputs.
typedef struct {
    NodeId node;
    ValueId value;
    Str text;       // More that plain words may match.
    double time_us; // In place of the node's, if above 0.
} Subject;

bool query_matches(const Query *query, Subject subject);
