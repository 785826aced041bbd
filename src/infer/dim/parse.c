// Reads formulas in Python's syntax, and in SymPy's, which PyTorch writes into dimension names.
#include "onnxtop/dim.h"
#include <ctype.h>

enum { LONGEST_FORMULA = 1000 }; // It also bounds the depth of brackets.

typedef struct {
    DimPool *pool;
    Str rest;
    DimResolver resolve;
    void *context;
    bool is_wrong;
} Parser;

// `/` is exact, so what it gives stays a fraction until floor() or ceiling() meets it.
typedef struct {
    Dim numerator, divisor;
} Fraction;

static Fraction sum(Parser *parser);

static bool accept(Parser *parser, const char *token)
{
    parser->rest = str_trim(parser->rest);
    bool is_there = !parser->is_wrong && str_starts(parser->rest, token);
    if (is_there)
        parser->rest = str_slice(parser->rest, strlen(token), parser->rest.length);
    return is_there;
}

static Fraction whole(Dim dim)
{
    return (Fraction){dim, DIM(1)};
}

static Dim as_whole(Fraction fraction)
{
    return dim_is(fraction.divisor, 1) ? fraction.numerator : DIM_UNKNOWN;
}

static Fraction call(Parser *parser, Str name)
{
    Fraction first = sum(parser);
    bool is_min = str_equal_folded(name, STR("min"));
    if (is_min || str_equal_folded(name, STR("max"))) {
        while (accept(parser, ","))
            first = whole(
                (is_min ? dim_min : dim_max)(parser->pool, as_whole(first), as_whole(sum(parser))));
    } else if (str_is(name, "floor") || str_is(name, "ceiling")) {
        first = whole((str_is(name, "floor") ? dim_div : dim_div_up)(parser->pool, first.numerator,
                                                                     first.divisor));
    } else {
        parser->is_wrong |= name.length > 0;
    }
    parser->is_wrong |= !accept(parser, ")");
    return first;
}

static Fraction operand(Parser *parser)
{
    if (accept(parser, "-")) {
        Fraction inner = operand(parser);
        return (Fraction){dim_sub(parser->pool, DIM(0), inner.numerator), inner.divisor};
    }
    size_t length = 0;
    for (const char *at = parser->rest.data; length < parser->rest.length; length++, at++)
        if (!isalnum((uint8_t)*at) && *at != '_' && *at != '?' && !(*at & 0x80))
            break;
    Str word = str_slice(parser->rest, 0, length);
    parser->rest = str_slice(parser->rest, length, parser->rest.length);
    int64_t number;
    if (accept(parser, "("))
        return call(parser, word);
    parser->is_wrong |= !length;
    return whole(str_to_int(word, &number) ? dim_of(parser->pool, number)
                                           : parser->resolve(parser->context, word));
}

static Fraction product(Parser *parser)
{
    DimPool *pool = parser->pool;
    for (Fraction left = operand(parser), right;;) {
        bool is_times = accept(parser, "*");
        if (!is_times && accept(parser, "//")) {
            left = whole(dim_div(pool, as_whole(left), as_whole(operand(parser))));
        } else if (!is_times && accept(parser, "%")) {
            left = whole(dim_mod(pool, as_whole(left), as_whole(operand(parser))));
        } else if (is_times || accept(parser, "/")) {
            right = operand(parser);
            left = (Fraction){
                dim_mul(pool, left.numerator, is_times ? right.numerator : right.divisor),
                dim_mul(pool, left.divisor, is_times ? right.divisor : right.numerator)};
        } else {
            return left;
        }
    }
}

static Fraction sum(Parser *parser)
{
    DimPool *pool = parser->pool;
    Fraction left = product(parser);
    for (bool is_plus; (is_plus = accept(parser, "+")) || accept(parser, "-");) {
        Fraction right = product(parser);
        left = (Fraction){
            (is_plus ? dim_add : dim_sub)(pool, dim_mul(pool, left.numerator, right.divisor),
                                          dim_mul(pool, right.numerator, left.divisor)),
            dim_mul(pool, left.divisor, right.divisor)};
    }
    return left;
}

Dim dim_parse(DimPool *pool, Str text, DimResolver resolve, void *context)
{
    if (text.length > LONGEST_FORMULA)
        return DIM_UNKNOWN;
    Parser parser = {pool, text, resolve, context};
    Dim result = as_whole(sum(&parser));
    return parser.is_wrong || str_trim(parser.rest).length ? DIM_UNKNOWN : result;
}
