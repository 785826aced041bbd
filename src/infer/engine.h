// The state of one inference, for the files that drive it. Rules see only rule.h.
#pragma once
#include "rule.h"

// What is looked up once for each op, not once for each node.
typedef struct {
    bool is_ready;
    uint32_t function; // The function whose opset imports were used.
    int64_t opset, newest_opset;
    Span versions;
    const Schema *schema;
    const Rule *rule;
    Span clean_attrs; // Of the last node whose attributes passed.
    bool has_clean_attrs;
    bool is_reported; // As unknown, with a hint that is not worth seeking twice.
} OpInfo;

struct Engine {
    Inference *result;
    Progress *progress;
    const bool *is_withheld;
    bool is_cancelled;
    OpInfo *ops;
    Reach reach;
    bool is_trial;
    uint32_t failures; // Nodes that failed of themselves.
    uint32_t data_dims;
    uint64_t cells_made;
    Interner constraint_keys;
    Interner dim_names; // As declared, in step with `named_dims`.
    VEC(Dim) named_dims;
};

bool bind_inputs(Infer *in, const Bindings *bindings, Error *error);
// Checks the node against its schema, and sets the output types that the schema decides.
typedef enum { VERDICT_FINE, VERDICT_UNKNOWN, VERDICT_REFUSED } Verdict;
Verdict check_schema(Infer *in, OpInfo *op);
void check_structure(Inference *inference);
void check_declared(Infer *in, ValueId id);
Dim declared_dim(Infer *in, DeclaredDim dim); // Unknown unless it is a size or made of known names.
Finding *report(Infer *in, Severity severity, const char *code,
                const char *message); // NULL if quiet.
