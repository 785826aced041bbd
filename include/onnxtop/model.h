// A read-only, indexed ONNX file. A faulty graph still opens: judging it is the job of infer.h.
//
// Each call of a local function gets its own copy of the function's graph, so one NodeId or ValueId
// has one shape and one time. Graph 0 is the main graph, and its nodes come first, in file order.
// Every Str points into the mapped file and lives as long as the model.
#pragma once
#include "onnxtop/base.h"

typedef uint32_t NodeId, ValueId, GraphId, WeightId; // NO_ID where there is none.

enum { MAIN_GRAPH = 0, MOST_NESTING = 100, MOST_NODES = 20000000, MOST_RANK = 64 };

// ---- Element types, numbered as in TensorProto ----

typedef enum {
    ELEM_UNKNOWN,
    ELEM_FLOAT32,
    ELEM_UINT8,
    ELEM_INT8,
    ELEM_UINT16,
    ELEM_INT16,
    ELEM_INT32,
    ELEM_INT64,
    ELEM_STRING,
    ELEM_BOOL,
    ELEM_FLOAT16,
    ELEM_FLOAT64,
    ELEM_UINT32,
    ELEM_UINT64,
    ELEM_COMPLEX64,
    ELEM_COMPLEX128,
    ELEM_BFLOAT16,
    ELEM_FLOAT8_E4M3FN,
    ELEM_FLOAT8_E4M3FNUZ,
    ELEM_FLOAT8_E5M2,
    ELEM_FLOAT8_E5M2FNUZ,
    ELEM_UINT4,
    ELEM_INT4,
    ELEM_FLOAT4_E2M1,
    ELEM_FLOAT8_E8M0,
    ELEM_UINT2,
    ELEM_INT2,
    ELEM_FLOAT6_E2M3,
    ELEM_FLOAT6_E3M2,
    ELEM_COUNT,
} Elem;

typedef enum { CLASS_OTHER, CLASS_FLOAT, CLASS_SIGNED, CLASS_UNSIGNED, CLASS_COMPLEX } ElemClass;

typedef struct {
    const char *name, *short_name; // "float32" and "f32"; "?" for both when unknown.
    uint8_t bits;                  // 0 for strings.
    ElemClass class;               // Bool counts as unsigned.
} ElemInfo;

const ElemInfo *elem_info(Elem elem);
Elem elem_from_number(int64_t number); // ELEM_UNKNOWN for a number that names no type.
Elem elem_from_name(Str name); // Either name, or ONNX's own ("float", "double"), in any case.
bool elem_is_integer(Elem elem);
int64_t elem_bytes(Elem elem, int64_t count); // Packed size; -1 on overflow.
// Elements of little-endian packed data. A complex number counts as two.
void elem_read_reals(Elem elem, const void *data, size_t first, size_t count, double *out);
int64_t elem_read_int(Elem elem, const void *data, size_t index); // For integer types.

// ---- Tensors ----

typedef enum { STORED_RAW, STORED_TYPED, STORED_EXTERNAL, STORED_SPARSE } Storage;

typedef struct {
    Str message; // The TensorProto, or SparseTensorProto.
    Str name;
    Str raw;      // STORED_RAW: the data. STORED_SPARSE: the TensorProto of the values.
    Str location; // STORED_EXTERNAL, with offset and length; length is -1 if not given.
    int64_t offset, length;
    const int64_t *dims;
    int64_t count;       // Elements; -1 if a size is negative or their product overflows.
    int64_t elem_number; // As written, which may be a type newer than this program.
    uint32_t rank;
    Elem elem;
    Storage storage;
    bool is_damaged;
} Tensor;

// ---- Types as the file declares them ----

typedef enum {
    TYPE_UNKNOWN,
    TYPE_TENSOR,
    TYPE_SEQUENCE,
    TYPE_OPTIONAL,
    TYPE_MAP,
    TYPE_OPAQUE
} TypeKind;

typedef struct {
    Str name;     // Empty unless symbolic.
    int64_t size; // Holds only if `has_size`.
    bool has_size;
} DeclaredDim;

typedef struct DeclaredType {
    TypeKind kind;
    Elem elem; // Of a tensor, or of a map's keys.
    bool has_shape, is_sparse;
    uint32_t rank;
    DeclaredDim *dims;
    struct DeclaredType *inner; // What a sequence, optional or map holds; may be NULL.
} DeclaredType;

// ---- The graph ----

typedef enum {
    ATTR_UNDEFINED,
    ATTR_FLOAT,
    ATTR_INT,
    ATTR_STRING,
    ATTR_TENSOR,
    ATTR_GRAPH,
    ATTR_FLOATS,
    ATTR_INTS,
    ATTR_STRINGS,
    ATTR_TENSORS,
    ATTR_GRAPHS,
    ATTR_SPARSE_TENSOR,
    ATTR_SPARSE_TENSORS,
    ATTR_TYPE,
    ATTR_TYPES,
    ATTR_KIND_COUNT,
} AttrKind;

// A reference to a function's attribute is already replaced by what the caller gave.
typedef struct {
    Str message; // The AttributeProto that holds the value, perhaps under another name.
    union {
        int64_t integer;
        float real;
        GraphId graph;
    };
    uint32_t name; // In Model.words.
    AttrKind kind;
} Attr;

typedef struct {
    Str domain, type, overload; // The default domain is "".
    uint32_t function;          // In Model.functions, or NO_ID.
} Op;

typedef struct {
    Str domain;
    int64_t version;
} Opset;
typedef struct {
    const Opset *items;
    uint32_t count;
} Opsets;

typedef struct {
    Str message, name, domain, overload;
    Opsets opsets;
    uint32_t call_count;
    bool is_recursive; // It leads to a function that calls itself; its calls get no graph.
} Function;

typedef struct {
    Str message, name;
    uint32_t op; // In Model.ops.
    GraphId graph;
    uint32_t first_operand, input_count, capture_count, output_count; // Use node_inputs and kin.
    Span attrs;
    Span bodies; // Its subgraphs, then the graph of the function that it calls.
} Node;

typedef enum { VALUE_UNDEFINED, VALUE_INPUT, VALUE_INITIALIZER, VALUE_OUTPUT } ValueKind;

typedef struct {
    Str name;
    const DeclaredType *declared; // May be NULL.
    GraphId graph;
    NodeId producer;
    WeightId weight; // Also for the output of a Constant node that holds 1 KiB or more.
    uint8_t kind;    // A ValueKind. An input with a default is a VALUE_INITIALIZER.
    bool is_graph_output, is_listed_input;
} Value;

typedef struct {
    Str name;
    NodeId owner;      // The node that holds or calls it.
    GraphId outer;     // Where names that it does not define are sought; none for a function.
    uint32_t attr;     // The attribute that holds it, in Model.attrs; none for a function.
    uint32_t function; // The function that it is, or lies in.
    uint32_t depth;
    Span nodes, values;
    Span inputs, outputs;  // Use graph_inputs and graph_outputs.
    NodeId first_unsorted; // The first node that the file lists before one of its producers.
} Graph;

typedef struct {
    Tensor tensor;
    ValueId value;
} Weight;

typedef struct {
    ValueId first, again;
} Redefinition;
typedef struct {
    Str key, value;
} Property;

typedef struct {
    MappedFile file;
    const char *path;
    Arena arena;
    int64_t ir_version, model_version;
    Str producer, producer_version, doc;
    Opsets opsets;
    VEC(Property) properties;
    VEC(Function) functions;
    VEC(Graph) graphs;
    VEC(Node) nodes;
    VEC(Value) values;
    VEC(Weight) weights;
    VEC(Attr) attrs;
    VEC(Op) ops;
    VEC(Redefinition) redefinitions;
    Interner words;
    IdVec operands;      // ValueIds; NO_ID for an operand that is left out.
    IdVec cycle_entries; // One node of each cycle.
    NodeId *order;       // Each graph's span of this is its nodes, producers first.
    Groups consumers;
    struct NameTable *names;
} Model;

// Returns NULL and fills `error` when the file is unreadable, is not ONNX, or passes a limit.
Model *model_open(const char *path, Error *error);
// The same for a file that is mapped already. The model takes it over, also on failure.
Model *model_open_mapped(MappedFile file, const char *path, Error *error);
void model_close(Model *model); // Accepts NULL. Ends the life of all that was borrowed from it.

static inline const Node *model_node(const Model *model, NodeId node)
{
    return &model->nodes.items[node];
}
static inline const Value *model_value(const Model *model, ValueId value)
{
    return &model->values.items[value];
}
static inline const Graph *model_graph(const Model *model, GraphId graph)
{
    return &model->graphs.items[graph];
}
static inline const Op *node_op(const Model *model, NodeId node)
{
    return &model->ops.items[model_node(model, node)->op];
}
static inline IdList model_operands(const Model *model, uint32_t first, uint32_t count)
{
    return (IdList){count ? model->operands.items + first : NULL, count};
}
static inline IdList node_outputs(const Model *model, NodeId id)
{
    return model_operands(model, model_node(model, id)->first_operand,
                          model_node(model, id)->output_count);
}
static inline IdList node_inputs(const Model *model, NodeId id)
{
    const Node *node = model_node(model, id);
    return model_operands(model, node->first_operand + node->output_count, node->input_count);
}
// Its inputs, then the outer values that its subgraphs read.
static inline IdList node_reads(const Model *model, NodeId id)
{
    const Node *node = model_node(model, id);
    return model_operands(model, node->first_operand + node->output_count,
                          node->input_count + node->capture_count);
}
static inline ValueId node_input(const Model *model, NodeId node, uint32_t index)
{
    return index < model_node(model, node)->input_count ? node_inputs(model, node).items[index]
                                                        : NO_ID;
}
static inline ValueId node_output(const Model *model, NodeId node, uint32_t index)
{
    return index < model_node(model, node)->output_count ? node_outputs(model, node).items[index]
                                                         : NO_ID;
}
static inline NodeId value_producer(const Model *model, ValueId value) // Accepts NO_ID.
{
    return value == NO_ID ? NO_ID : model_value(model, value)->producer;
}
// The nodes that read it, by id, each once. A node that captures it for a subgraph is one of them.
static inline IdList value_consumers(const Model *model, ValueId value)
{
    return groups_at(&model->consumers, value);
}
static inline IdList graph_inputs(const Model *model, GraphId id) // With those that have defaults.
{
    return model_operands(model, model_graph(model, id)->inputs.first,
                          model_graph(model, id)->inputs.count);
}
static inline IdList graph_outputs(const Model *model, GraphId id)
{
    return model_operands(model, model_graph(model, id)->outputs.first,
                          model_graph(model, id)->outputs.count);
}
static inline IdList graph_order(const Model *model, GraphId id)
{
    return (IdList){model->order + model_graph(model, id)->nodes.first,
                    model_graph(model, id)->nodes.count};
}
static inline bool graph_is_call(const Model *model, GraphId id)
{
    return id != MAIN_GRAPH && model_graph(model, id)->attr == NO_ID;
}
static inline bool node_is(const Model *model, NodeId node,
                           const char *type) // In the default domain.
{
    return str_is(node_op(model, node)->type, type) && !node_op(model, node)->domain.length;
}

GraphId node_callee(const Model *model, NodeId node); // The graph of the function that it calls.
// The caller's operand that a function's input stands for; NO_ID for any other value.
ValueId value_argument(const Model *model, ValueId id);
// What `value` is once function calls are seen through, inwards and outwards.
ValueId value_source(const Model *model, ValueId value);
Opsets graph_opsets(const Model *model, GraphId graph);
int64_t opsets_version(Opsets opsets, Str domain);                     // -1 if it is not imported.
ValueId graph_find_value(const Model *model, GraphId graph, Str name); // Looks outwards too.
Str node_doc(const Model *model, NodeId node);
Str node_property(const Model *model, NodeId node, const char *key); // From metadata_props.

// For messages: the safe name, or "#12" for a node that has none.
const char *node_label(const Model *model, NodeId node, Arena *arena);
const char *node_title(const Model *model, NodeId node, Arena *arena); // With its op first.
const char *value_label(const Model *model, ValueId value, Arena *arena);
// The calling nodes and subgraph attributes that lead to a graph, outermost first, unescaped.
typedef struct {
    const Str *items;
    uint32_t count;
} StrList;
StrList graph_path(const Model *model, GraphId id, Arena *arena);
const char *graph_path_label(const Model *model, GraphId graph, Arena *arena); // "a > b", safe.

// What a user means by a name: "#12", a node's name or a value's. Either id may be NO_ID.
typedef struct {
    NodeId node;
    ValueId value;
} Named;
bool model_find(const Model *model, Str name, Named *found, Error *error);

// ---- Attributes ----

typedef struct {
    const int64_t *items;
    uint32_t count;
} Ints;
typedef struct {
    const float *items;
    uint32_t count;
} Floats;

static inline Str attr_name(const Model *model, const Attr *attr)
{
    return model->words.keys.items[attr->name];
}
const Attr *node_attr(const Model *model, NodeId node, const char *name); // NULL if absent.
const char *attr_kind_name(AttrKind kind);
// Each of these accepts NULL, and gives nothing for an attribute of another kind.
Str attr_string(const Attr *attr);
Ints attr_ints(const Attr *attr, Arena *arena);
Floats attr_floats(const Attr *attr, Arena *arena);
StrList attr_strings(const Attr *attr, Arena *arena);
bool attr_tensor(const Attr *attr, Arena *arena, Tensor *tensor); // Dense or sparse.
const DeclaredType *attr_type(const Attr *attr, Arena *arena);
void attr_write(const Model *model, const Attr *attr, Text *text); // Its value: short and safe.

// ---- Tensor data ----

typedef enum { DATA_FINE, DATA_ABSENT, DATA_REFUSED, DATA_BROKEN } DataStatus;

// Whether the data is all there, without reading it. ABSENT: an external file is missing or short.
// REFUSED: its path leaves the model's folder. BROKEN: the tensor contradicts itself.
DataStatus tensor_check(const Model *model, const Tensor *tensor, Error *error);
// The path of an external tensor's file; NULL if its location leaves the model's folder.
const char *tensor_data_path(const Model *model, const Tensor *tensor, Arena *arena);

typedef struct {
    Str bytes;      // Little-endian and packed; empty for strings.
    int64_t count;  // The elements in `bytes`: of a sparse tensor, only the stored ones.
    bool is_mapped; // So file_release applies.
    MappedFile file;
    void *owned;
} TensorData;

int64_t dims_product(Ints dims); // -1 if one is negative, or on overflow.
bool tensor_open(const Model *model, const Tensor *tensor, TensorData *data, Error *error);
void tensor_close(TensorData *data);
void tensor_decode(Str message, Arena *arena, Tensor *tensor); // For a TensorProto on its own.
StrList tensor_strings(const Tensor *tensor, Arena *arena);

// Refuses a path that is the model or one of its data files, so that output never replaces them.
bool model_guard_output(const Model *model, const char *path, Error *error);
