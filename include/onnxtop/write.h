// Writes a changed copy of a model, or of a part of it. Weights go from the map to the output
// without being held in memory.
#pragma once
#include "onnxtop/model.h"

typedef struct {
    Elem elem;
    Ints dims;
    Str bytes;
} Literal;

// An input or output. With no type, it keeps what the file declares.
typedef struct {
    ValueId value;
    const DeclaredType *type;
} Port;

// An attribute that becomes an input. They are listed by node.
typedef struct {
    NodeId node;
    uint32_t attr, input;
    Literal value;
} MovedAttr;

// A node that the model does not have.
typedef struct {
    const char *op, *output;
    const char *input; // The output of an earlier one, or NULL to read `source`.
    ValueId source;
    uint32_t input_count; // It reads the same value this often.
    const char *attr;
    int64_t attr_value;
    bool is_output;
} ExtraNode;

typedef enum {
    NAMES_KEPT,
    NAMES_UNIQUE,   // A repeated node name gets a number.
    NAMES_NUMBERED, // A prefix and the id. The model's inputs keep their names.
} Naming;

#define NODE_PREFIX "@n"
#define VALUE_PREFIX "@v"

// Arrays by id may be NULL. All of it lives in `arena`, except the vectors.
typedef struct {
    const Model *model;
    IdList nodes;           // Of the new main graph, in order. They may come from any graphs.
    bool *is_dropped;       // By NodeId.
    bool *is_inlined;       // By GraphId: the body stands in for its call or its If.
    const Literal **stored; // By ValueId: it becomes an initializer with these contents.
    bool *is_undeclared;    // By ValueId: its value_info is left out.
    bool *is_withheld; // By ValueId: a constant that gets made-up contents. It also leaves out all
                       // metadata.
    VEC(Port) inputs, outputs;
    VEC(MovedAttr) moved_attrs;
    VEC(ExtraNode) extra_nodes;
    Naming naming;
    bool keeps_unused;       // Initializers and functions that nothing reads.
    const char *data_folder; // Leave external data where it is, named from this real path.
    Arena arena;
} WritePlan;

void plan_whole(WritePlan *plan, const Model *model); // A plan that changes nothing but the order.
void plan_inline_calls(WritePlan *plan);
void plan_free(WritePlan *plan);

// To a stream, with external data inside it unless `data_folder` is set.
bool model_write(const WritePlan *plan, FILE *stream, Error *error);
// To `path`, with its weights in `path`.data if they pass what protobuf can hold.
bool model_save(const WritePlan *plan, const char *path, bool *has_data_file, Error *error);
