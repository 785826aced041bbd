// A parsed query, shared by the file that reads one and the file that applies it.
#pragma once
#include "analyses.h"
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

typedef enum {
    TERM_TEXT,
    TERM_NAME,
    TERM_OP,
    TERM_MODULE,
    TERM_TYPE,
    TERM_SHAPE,
    TERM_RANK,
    TERM_TIME,
    TERM_BYTES,
    TERM_FLOPS,
    TERM_IS,
    TERM_CHAIN
} TermKind;
typedef enum {
    IS_DYNAMIC = 1,
    IS_FAULTY = 2,
    IS_SHAPE_ONLY = 4,
    IS_CONSTANT = 8,
    IS_UNUSED = 16
} Trait;
typedef enum { BELOW = 1, EQUAL = 2, ABOVE = 4 } Order;

typedef struct {
    TermKind kind;
    bool is_negated;
    Str text;
    pcre2_code *pattern;
    pcre2_match_data *match;
    bool *ops, *modules, *nodes; // Whether each matches, worked out once.
    ValueId named_value;         // A value of exactly this name, whose readers match.
    uint32_t mask;               // Of Elem, Trait or Order bits.
    double amount;
    StrList dims; // With spaces taken out.
} Term;

struct Query {
    Document *document;
    VEC(Term) terms;
    Arena arena;
};
