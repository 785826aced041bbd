// Every value's type and shape as formulas of the input sizes, and the faults met on the way.
#pragma once
#include "onnxtop/dim.h"
#include "onnxtop/finding.h"
#include "onnxtop/model.h"

// ---- Sizes that the user gave. Zero-initialise it. ----

typedef struct {
    Str name;
    int64_t size;
} DimBinding;
typedef struct {
    Str input;
    Ints shape;
} ShapeBinding; // `input` is empty for "the only one".
typedef struct {
    VEC(DimBinding) dims; // A later entry overrides an earlier one.
    VEC(ShapeBinding) shapes;
    Arena arena;
    bool allows_empty;       // Formulas must hold for input sizes of 0 too.
    const bool *is_withheld; // By ValueId: constants whose contents are to stay unknown. Borrowed.
} Bindings;

bool bindings_parse_dims(Bindings *bindings, Str text, Error *error);  // "batch=1,seq=128"
bool bindings_parse_shape(Bindings *bindings, Str text, Error *error); // "x=1x3x224x224"
void bindings_add_dim(Bindings *bindings, Str name, int64_t size);
void bindings_add_shape(Bindings *bindings, Str input, Ints shape);
void bindings_append(Bindings *bindings, const Bindings *more);
void bindings_free(Bindings *bindings);
static inline bool bindings_are_given(const Bindings *bindings)
{
    return bindings->dims.count || bindings->shapes.count;
}

// ---- What is known of a value ----

// One element of a small tensor. An integer is `numerator` over 1; a float that follows from sizes
// is a fraction; a constant float is `real`, with a divisor of 0. All zero means unknown.
typedef struct {
    Dim numerator, divisor;
    double real;
} Cell;

typedef enum {
    TRUST_INFERRED,
    TRUST_DECLARED, // It follows an op with no rule, and may rest on what the file declares.
    TRUST_POISONED, // It follows a node that fails.
} Trust;

typedef struct Fact {
    uint8_t kind, elem, trust; // A TypeKind, an Elem and a Trust.
    bool has_rank;
    uint16_t rank;
    uint16_t count; // Of `cells`, or of the listed items of a sequence.
    const Dim *dims;
    union {
        const Cell *cells;        // Of a tensor; NULL if its contents are not followed.
        const struct Fact *items; // [0] is what any item has in common; listed items follow.
    };
    union {
        struct {
            Dim least, greatest;
        };          // The extremes among a tensor's integers, if known.
        Dim length; // Of a sequence; 1 or 0 for an optional.
    };
} Fact;

static inline const Cell *fact_cells(const Fact *fact)
{
    return fact->kind == TYPE_TENSOR ? fact->cells : NULL;
}
static inline bool cell_is_real(Cell cell)
{
    return dim_is(cell.divisor, 0);
}
static inline bool cell_known(Cell cell)
{
    return dim_known(cell.divisor);
}
bool fact_is_static(const DimPool *pool, const Fact *fact); // A tensor of constant shape.
bool fact_has_fixed_contents(const DimPool *pool,
                             const Fact *fact); // Every element is a known constant.
bool fact_has_sized_contents(const DimPool *pool, const Fact *fact); // Or a formula of input sizes.
Dim fact_element_count(DimPool *pool, const Fact *fact);
void fact_write_type(const Fact *fact, Text *text); // "float32", "sequence(int64)"
void fact_write_shape(const DimPool *pool, const Fact *fact,
                      Text *text);                                  // "[batch,8]"; "" if no rank.
void fact_write(const DimPool *pool, const Fact *fact, Text *text); // "f32[batch,8]"
void fact_write_contents(const DimPool *pool, const Fact *fact,
                         Text *text); // "[seq,-1]"; "" if unknown.
const char *fact_text(const DimPool *pool, const Fact *fact, Arena *arena); // With short contents.

// ---- What must hold of the sizes, where it could be neither proved nor refuted ----

typedef enum {
    MUST_EQUAL,
    MUST_BROADCAST,  // a == b, a == 1 or b == 1.
    MUST_STRETCH_TO, // a == b or a == 1.
    MUST_NOT_EXCEED,
} ConstraintKind;

typedef struct {
    ConstraintKind kind;
    Dim a, b;
    NodeId node;    // The first that needs it.
    uint32_t count; // How many do.
} Constraint;

// MAYBE if `sizes`, as for dim_evaluate, leaves it open.
Answer constraint_holds(const DimPool *pool, const Constraint *constraint, const int64_t *sizes);

// ---- Inference ----

typedef enum { REACH_ALWAYS, REACH_MAYBE, REACH_NEVER } Reach;

typedef struct {
    const char *name; // As in formulas.
    Str declared;
    Dim dim;       // A symbol, or the size that the user gave.
    ValueId input; // Where it first appears.
    uint32_t axis;
} InputDim;

typedef struct {
    const Model *model;
    DimPool *pool;
    Arena arena;
    Fact *facts;    // By ValueId.
    uint8_t *reach; // A Reach by GraphId: whether a run gets there.
    VEC(InputDim) input_dims;
    VEC(Constraint) constraints; // Only of nodes that always run, and over input sizes alone.
    Findings findings;
} Inference;

// NULL, with `error`, if a binding names nothing in the model or `progress` is cancelled.
Inference *infer_model(const Model *model, const Bindings *bindings, Progress *progress,
                       Error *error);
void inference_free(Inference *inference); // Accepts NULL.
// A fact that says nothing if `inference` is NULL or `value` is NO_ID.
const Fact *inference_fact(const Inference *inference, ValueId value);
const char *inference_describe(const Inference *inference, ValueId value,
                               Arena *arena); // "x f32[2,8]"

// The name that the op's schema gives an input, such as "pads"; NULL if there is none.
const char *infer_input_name(const Model *model, NodeId node, uint32_t index);
// The input that, at the node's opset, takes the place of one of its attributes; else NO_ID.
uint32_t infer_attr_as_input(const Model *model, NodeId node, const Attr *attr);
