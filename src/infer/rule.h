// What a rule sees of one node. The engine has checked arity, attributes and types, and has set the
// output types that follow from the schema. A rule sets shapes and contents, or returns false.
#pragma once
#include "onnxtop/infer.h"
#include "schema.h"

// Contents are followed only this far: a few numbers for floats, and enough integers for a Split.
enum { MOST_CELLS = 1024, MOST_REAL_CELLS = 32, MOST_LISTED_ITEMS = 256 };

typedef struct Engine Engine;

typedef struct {
    Engine *engine;
    const Model *model;
    DimPool *pool;
    Arena *arena;
    Fact *facts;
    NodeId node;
    IdList inputs, outputs;
    const Schema *schema;
    bool is_quiet; // Report nothing: an operand is poisoned, or this is a trial pass over a loop.
    Fact spare;    // Stands in for an output that the node leaves out.
} Infer;

typedef struct {
    const char
        *ops; // Separated by spaces. "ms:", "ml:", "nchwc:" and "preview:" name other domains.
    bool (*infer)(Infer *in);
    uint32_t ranked; // A bit for each input whose rank the rule needs; without it, it is skipped.
} Rule;

// Each table ends in an empty row.
extern const Rule attention_rules[], constant_rules[], control_rules[], conv_rules[],
    elementwise_rules[], gather_rules[], image_rules[], join_rules[], matmul_rules[], ml_rules[],
    normalize_rules[], recurrent_rules[], reduce_rules[], reshape_rules[], sequence_rules[],
    signal_rules[], slice_rules[];
const Rule *rule_for(Str domain, Str type); // NULL if there is none.

#define RANKED(index) (1u << (index))

// ---- Operands ----

extern const Fact unknown_fact;

static inline bool has_input(const Infer *in, uint32_t index)
{
    return index < in->inputs.count && in->inputs.items[index] != NO_ID;
}
static inline const Fact *input(const Infer *in, uint32_t index)
{
    return has_input(in, index) ? &in->facts[in->inputs.items[index]] : &unknown_fact;
}
static inline Fact *output(Infer *in, uint32_t index)
{
    return index < in->outputs.count && in->outputs.items[index] != NO_ID
               ? &in->facts[in->outputs.items[index]]
               : &in->spare;
}
// Counts from the end if negative; unknown if there is no such axis.
static inline Dim dim_at(const Fact *fact, int64_t axis)
{
    axis += axis < 0 ? fact->rank : 0;
    return axis >= 0 && axis < fact->rank ? fact->dims[axis] : DIM_UNKNOWN;
}
static inline bool op_is(const Infer *in, const char *name)
{
    return !strcmp(in->schema->name, name);
}

const Attr *find_attr(const Infer *in, const char *name);
int64_t int_attr(const Infer *in, const char *name); // Or the schema's default, or 0.
Dim dim_attr(const Infer *in, const char *name);     // Unknown if it is absent.
Ints ints_attr(const Infer *in, const char *name);
bool string_attr_is(const Infer *in, const char *name, const char *text);

// A list of integers that was an attribute at early opsets and is an input at later ones.
typedef struct {
    const Cell *cells; // NULL unless its length is known. Single cells may still be unknown.
    uint32_t count;
    bool is_given;
} Operand;

Operand list_operand(Infer *in, uint32_t index, const char *attr);
Dim operand_at(Operand list, uint32_t index);      // The integer there, or unknown.
Dim scalar_input(const Infer *in, uint32_t index); // The only integer in it, or unknown.

// ---- Shapes ----

typedef struct {
    uint32_t rank; // Past MOST_RANK, the shape is given up.
    Dim dims[MOST_RANK];
} Shape;

static inline void shape_push(Shape *shape, Dim dim)
{
    if (shape->rank < MOST_RANK)
        shape->dims[shape->rank] = dim;
    shape->rank++;
}

void shape_push_axes(Shape *shape, const Fact *fact, int64_t from, int64_t to);
void shape_copy(Shape *shape, const Fact *fact);
Dim product_of_axes(Infer *in, const Fact *fact, int64_t from, int64_t to);
Fact tensor_fact(Infer *in, Elem elem, uint32_t rank, const Dim *dims);

// These setters return true, so that a rule can end with one.
bool set_dims(Infer *in, uint32_t index, uint32_t rank, const Dim *dims); // NULL: all unknown.
bool set_shape(Infer *in, uint32_t index, const Shape *shape);
bool set_shape_like(Infer *in, uint32_t index, const Fact *like);
bool set_shape_with(Infer *in, uint32_t index, const Fact *like, int64_t axis, Dim size);
#define SET_DIMS(in, index, ...)                                                                   \
    set_dims(in, index, sizeof((Dim[]){__VA_ARGS__}) / sizeof(Dim), (Dim[]){__VA_ARGS__})
bool set_elem_from_attr(Infer *in, uint32_t index, const char *attr,
                        Elem otherwise); // False if bad.
bool infer_same_shape(Infer *in);        // Every output is shaped as the first input.

// ---- Demands. Each fails only on proof; what stays open is kept as a constraint. ----

bool fail(Infer *in, const char *code, const char *format, ...) PRINTF_LIKE(3); // Returns false.
#define fail_shape(in, ...) fail(in, "shape-mismatch", __VA_ARGS__)
#define fail_attr(in, ...) fail(in, "bad-attribute", __VA_ARGS__)
const char *described(Infer *in, uint32_t index); // "fc.weight f32[10,512]"
const char *shown(Infer *in, Dim dim);

// These say nothing when they return false: the rule knows better what it means.
bool may_equal(Infer *in, Dim a, Dim b);
bool may_not_exceed(Infer *in, Dim a, Dim b);
bool may_divide(Infer *in, Dim divisor, Dim dividend);
bool may_broadcast(Infer *in, Dim *result, Dim b); // `result` starts as the other size.
Dim simpler_of(Infer *in, Dim a, Dim b);           // Of two that must be equal.

// These report the failure themselves.
bool require_rank(Infer *in, uint32_t index, uint32_t least, uint32_t most);
bool require_size(Infer *in, uint32_t index, int64_t axis, Dim size, const char *meaning);
bool require_one_element(Infer *in, uint32_t index);
bool require_axis(Infer *in, int64_t *axis, uint32_t rank); // Also makes it count from the front.
bool require_axes(Infer *in, Operand list, uint32_t rank, uint32_t *axes, bool *is_known);
bool require_broadcast(Infer *in, Shape *shape, uint32_t index,
                       uint32_t rank); // Its first `rank` axes.
bool require_stretch(Infer *in, uint32_t index, const Fact *target);
bool require_nonnegative(Infer *in, uint32_t index, Dim size);

// ---- Contents ----

static inline Cell int_cell(Dim dim)
{
    return dim_known(dim) ? (Cell){dim, DIM(1)} : (Cell){0};
}
static inline Dim cell_int(Cell cell)
{
    return dim_is(cell.divisor, 1) ? cell.numerator : DIM_UNKNOWN;
}
Cell real_cell(double real, Elem elem); // Rounded as that type would.

typedef enum {
    OP_NONE,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_MOD,
    OP_FMOD,
    OP_POW,
    OP_MIN,
    OP_MAX,
    OP_EQUAL,
    OP_LESS,
    OP_GREATER,
    OP_AT_MOST,
    OP_AT_LEAST,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_NEG,
    OP_ABS,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND,
    OP_SQRT,
    OP_RECIPROCAL,
    OP_NOT,
    OP_RELU,
    OP_SIGN,
} CellOp;

Cell cell_binary(DimPool *pool, CellOp op, Elem elem, Cell a,
                 Cell b); // `elem` is that of the operands.
Cell cell_unary(DimPool *pool, CellOp op, Elem elem, Cell a);
Cell cell_cast(DimPool *pool, Cell cell, Elem from, Elem to);

// Room for the contents of a fact whose type and shape are set; NULL if they are not followed.
Cell *new_cells(Infer *in, Fact *fact);
int64_t static_size(const Fact *fact, uint32_t axis); // For a fact that has cells.
void cell_strides(const Fact *fact, int64_t *strides);
// Which cell of `from` lands at `index` of `to`, when it is broadcast,
uint32_t broadcast_index(const Fact *from, const Fact *to, uint32_t index);
// and the contents of `to` when a step along each of its axes moves by `strides` in `from`.
void copy_strided(Infer *in, Fact *to, const Fact *from, int64_t first, const int64_t *strides);
void keep_contents(Fact *to, const Fact *from); // The same elements in the same order.
void keep_extremes(Infer *in, Fact *to, const Fact *from);
void find_extremes(Infer *in, const Fact *fact, Dim *least, Dim *greatest);
Fact fact_of_tensor(Infer *in, const Tensor *tensor);

// ---- For the rules of control flow ----

Fact fact_declared(Infer *in, const DeclaredType *type);
// What holds of both. Where `condition` is a formula, sizes that differ follow it.
Fact fact_join(Infer *in, const Fact *a, const Fact *b, Dim condition);
bool fact_equal(const Fact *a, const Fact *b);
Fact container_fact(Infer *in, TypeKind kind, const Fact *item, Dim length);
Dim new_data_dim(Infer *in, ValueId value, uint32_t axis);
// Infers a subgraph whose inputs have been given their facts. Returns how many nodes in it fail.
uint32_t infer_body(Infer *in, GraphId body, Reach reach, bool is_trial);
void give_body_input(Infer *in, ValueId value, Fact fact);
uint32_t finding_mark(const Infer *in);
void promote_faults(Infer *in, uint32_t mark); // Those since the mark are certain after all.
