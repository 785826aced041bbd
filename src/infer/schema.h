// What each op takes at each opset. scripts/generate_schemas.py writes the table.
#pragma once
#include "onnxtop/model.h"

enum { MOST_TYPE_VARIABLES = 16 };

// Each mask has a bit per Elem.
typedef struct {
    uint32_t tensors, sequences, optional_tensors, optional_sequences;
    bool has_maps;
} TypeSet;

// All operands of a VARIADIC parameter have one type; those of a MIXED one need not.
typedef enum { REQUIRED, OPTIONAL, VARIADIC, MIXED } Arity;

typedef struct {
    const char *name;
    uint16_t types;   // In schema_type_sets.
    uint8_t variable; // Parameters with the same one have the same type.
    uint8_t arity;
} Parameter;

typedef struct {
    const char *name;
    uint8_t kind; // An AttrKind.
    bool is_required;
    int32_t default_int;
} AttrSchema;

typedef enum {
    STANDARD = 0,
    REMOVED = 1,      // The op is gone from this opset on.
    RUNTIME_ONLY = 2, // ONNX Runtime defines it, and its releases add to it without a new version.
} SchemaFlags;

typedef struct {
    const char *domain, *name;
    int16_t since;
    uint8_t flags, least_inputs, least_outputs;
    Span inputs, outputs; // In schema_parameters.
    Span attrs;           // In schema_attrs.
} Schema;

extern const TypeSet schema_type_sets[];
extern const Parameter schema_parameters[];
extern const AttrSchema schema_attrs[];
extern const Schema schemas[]; // Sorted by domain, name and version.
extern const uint32_t schema_count;

Span schema_versions(Str domain, Str name);            // In `schemas`; empty for an unknown op.
const Schema *schema_at(Span versions, int64_t opset); // NULL before its first version.
int64_t schema_newest_opset(Str domain);               // -1 unless the domain is a standard one.
const Parameter *schema_parameter(Span parameters, uint32_t index); // NULL past the last.
const AttrSchema *schema_attr(const Schema *schema, Str name);
// The version that applies to a node. ONNX Runtime takes the newest for a domain not imported.
int64_t node_opset(const Model *model, NodeId node);
