// What the files of this part offer each other.
#pragma once
#include "onnxtop/analysis.h"

void find_roles(Document *document, Roles *roles);
void mark_failed(const Model *model, const Findings *findings, Roles *roles);
void find_modules(Document *document, Modules *modules);
void find_repeats(Document *document, Repeats *repeats);
void find_costs(Document *document, Costs *costs);
void find_shape_groups(Document *document, ShapeGroups *shapes);
void count_flops(const Inference *inference, uint32_t op, IdList nodes, Dim *flops); // By NodeId.

const Literal *literal_from_fact(const Inference *inference, const Fact *fact,
                                 Arena *arena); // Or NULL.

// Each adds the findings of one kind.
void check_sizes(Document *document, Findings *findings);
void check_repeats(Document *document, Findings *findings);
void check_shape_arithmetic(Document *document, Findings *findings);
void check_computed_operands(Document *document, Findings *findings);
void check_dead_parts(Document *document, Findings *findings);
void check_weight_values(Document *document, Findings *findings);
void add_origins(Document *document, Findings *findings);
void add_size_advice(Document *document, Findings *findings);
void condense_findings(const Model *model, Findings *findings); // Sorts, and merges those alike.

// The inference with the given sizes set aside, since constraints exist only over symbols.
const Inference *document_free_sizes(Document *document);
uint32_t only_symbol(const Inference *inference, const Constraint *constraint); // Or NO_ID.
int64_t given_size(const Document *document, const Symbol *symbol); // -1 if the user gave none.
// "LEAD height=30; the nearest that work are 28 and 32.", for a constraint on one symbol. NULL if
// the size meets it.
const char *size_advice(const Inference *free_sizes, const Constraint *constraint, int64_t size,
                        const char *lead, Arena *arena);

// The operand of a node that is a constant, seen through copies; NO_ID if none is.
ValueId constant_operand(Document *document, NodeId node);
// A flag for each of the model's ops: whether it is in a list that spaces separate. For free().
bool *ops_in(const Model *model, const char *list);
