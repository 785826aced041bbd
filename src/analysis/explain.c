// From another tool's error message to the user's node and the cause.
#include "analyses.h"
#include "query.h"
#include <ctype.h>
#include <stdlib.h>

enum { MOST_TEXT_BYTES = 1 << 16, MOST_CANDIDATES = 5, SEARCHED_SIZES = 1 << 14 };

// Each piece of evidence outweighs all that follow it.
enum {
    SCORE_CUED_NAME = 1000,
    SCORE_NAME = 300,
    SCORE_OP = 100,
    SCORE_ERROR = 40,
    SCORE_SIZES = 20,
    SCORE_FINDING = 8,
    SCORE_CONSTRAINT = 4,
    SCORE_SHAPE = 2
};

typedef struct {
    Document *document;
    const Model *model;
    Str text;
    Arena arena;
    Interner words; // Each piece of the text that could be a name, in step with `scores`.
    IdVec scores;
    Interner numbers;
    NodeId numbered; // TensorRT counts nodes.
} Clues;

static bool is_cued(Str before)
{
    static const char *const cues[] = {"Name:'",      "node name: ", "Node (",   "node (",
                                       "with name '", "Node, (\"",   "name: \"", "-> \"",
                                       "node ",       "Node[",       "input '",  "arg (",
                                       "input: ",     "Name: ",      "name='",   "name (",
                                       "layer ",      "Error (",     "..."};
    for (size_t i = 0; i < COUNT_OF(cues); i++)
        if (str_ends(before, cues[i]))
            return true;
    return false;
}

static void add_word(Clues *clues, Str word, uint32_t score)
{
    if (!word.length)
        return;
    uint32_t id = intern(&clues->words, word);
    if (id == clues->scores.count)
        VEC_PUSH(clues->scores, 0);
    clues->scores.items[id] = GREATER(clues->scores.items[id], score);
}

// Runtimes wrap a name as they fuse, inline and lay out: "fused x/MatMulAddFusion", "_inlfunc_F_x",
// "x_nchwc". So every part of it between such joints may be the name, the longer the likelier.
static void add_name(Clues *clues, Str name, uint32_t score)
{
    add_word(clues, name, score);
    bool is_inlined = str_starts(name, "_inlfunc_") || str_starts(name, "_if_");
    for (size_t from = 0; from < name.length && name.length < 300 && score >= SCORE_CUED_NAME;
         from++) {
        if (from && name.data[from - 1] != ' ' && !(is_inlined && name.data[from - 1] == '_'))
            continue;
        for (size_t to = name.length; to > from; to--)
            if (to == name.length || strchr("/_ ", name.data[to]))
                add_word(clues, str_slice(name, from, to),
                         score - 1 - (uint32_t)LESSER(name.length - (to - from), 60));
    }
}

static bool is_name_byte(char c)
{
    return c && !isspace((uint8_t)c) && !strchr("'\"()[]{},;=`\\", c);
}

// Logs hold colour codes, and text that went through a web page has no-break spaces.
static Str as_typed(Str pasted, Arena *arena)
{
    int code;
    PCRE2_SIZE offset, length = pasted.length + 1;
    pcre2_code *noise = pcre2_compile((PCRE2_SPTR) "\\e\\[[0-9;]*m|(\\xC2\\xA0)",
                                      PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
    PCRE2_UCHAR *clean = ARENA_NEW(arena, PCRE2_UCHAR, length);
    code = pcre2_substitute(noise, (PCRE2_SPTR)pasted.data, pasted.length, 0,
                            PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_EXTENDED, NULL, NULL,
                            (PCRE2_SPTR) "${1:+ :}", PCRE2_ZERO_TERMINATED, clean, &length);
    pcre2_code_free(noise);
    return code < 0 ? pasted : (Str){(const char *)clean, length};
}

static void read_clues(Clues *clues)
{
    Str text = clues->text = as_typed(clues->text, &clues->arena);
    uint32_t mentions = 0; // An inner node is named after the one that holds it.
    for (size_t at = 0, end; at < text.length; at = end + 1) {
        for (end = at; end < text.length && is_name_byte(text.data[end]);)
            end++;
        Str word = str_slice(text, at, end), before = str_slice(text, 0, at),
            rest = str_slice(text, at, text.length);
        bool has_cue = is_cued(before);
        uint32_t score = has_cue ? SCORE_CUED_NAME + 61 * (1 + LESSER(mentions, 10)) : SCORE_NAME;
        mentions += has_cue;
        if (has_cue && strchr("'\"(", text.data[at - 1]))
            add_name(clues, str_split(&rest, text.data[at - 1] == '(' ? ')' : text.data[at - 1]),
                     score);
        while (word.length && strchr(".:", word.data[word.length - 1]))
            word.length--;
        const char *dots = word.length ? memmem(word.data, word.length, "...", 3) : NULL;
        add_name(clues, dots ? str_slice(word, 0, (size_t)(dots - word.data)) : word, score);
        for (Str parts = word; parts.length;) // As in op_type:Add and Add(14).
            add_word(clues, str_split(&parts, ':'), SCORE_NAME);
        int64_t number;
        if (!str_to_int(word, &number))
            continue;
        bool is_size = !str_ends(before, "xis ") && !str_ends(before, "] : ") &&
                       !str_ends(before, "dimension ");
        if (is_size)
            intern_copy(&clues->numbers, BYTES_OF(number), &clues->arena);
        if (str_ends(before, "node number ") && number >= 0 &&
            number < model_graph(clues->model, MAIN_GRAPH)->nodes.count)
            clues->numbered = (NodeId)number;
    }
}

// Uncued, a word such as "input" or "3" is only English.
static uint32_t name_score(const Clues *clues, Str name)
{
    uint32_t id = intern_find(&clues->words, name),
             score = id == NO_ID ? 0 : clues->scores.items[id];
    bool is_plain =
        !str_contains(name, "/") && !str_contains(name, "_") && !str_contains(name, ".");
    return is_plain && score <= SCORE_NAME ? 0 : score;
}

static bool is_mentioned(const Clues *clues, int64_t number)
{
    return intern_find(&clues->numbers, BYTES_OF(number)) != NO_ID;
}

static bool has_mentioned_shape(const Clues *clues, NodeId node)
{
    const Inference *inference = clues->document->inference;
    uint32_t matched = 0;
    int64_t size;
    FOR_IDS (value, node_inputs(clues->model, node)) {
        const Fact *fact = inference_fact(inference, value);
        for (uint32_t i = 0; i < fact->rank + (elem_is_integer(fact->elem) ? fact->count : 0u); i++)
            if (dim_to_int(inference->pool,
                           i < fact->rank ? fact->dims[i] : fact->cells[i - fact->rank].numerator,
                           &size) &&
                size > 1)
                matched += is_mentioned(clues, size);
    }
    return matched > 1;
}

static uint32_t named_score(const Clues *clues, NodeId node)
{
    const Model *model = clues->model;
    uint32_t score = node == clues->numbered ? SCORE_CUED_NAME
                                             : name_score(clues, model_node(model, node)->name);
    FOR_IDS (value, node_outputs(model, node))
        if (value != NO_ID && name_score(clues, model_value(model, value)->name) > score + 1)
            score = name_score(clues, model_value(model, value)->name) - 1;
    // An input that is named points at its reader only if the fault is in reading it.
    FOR_IDS (value, node_inputs(model, node))
        if (value != NO_ID && model_value(model, value)->kind == VALUE_UNDEFINED)
            score = GREATER(score, name_score(clues, model_value(model, value)->name));
    return score;
}

// The largest size of the one symbol in a constraint at which it fails with both sides among the
// numbers in the message; -1 if there is none.
static int64_t failing_size(Clues *clues, const Constraint *constraint, uint32_t symbol,
                            int64_t *sizes)
{
    const DimPool *pool = clues->document->inference->pool;
    int64_t a, b, found = -1;
    for (int64_t size = 1; size < SEARCHED_SIZES && clues->numbers.keys.count; size++) {
        sizes[symbol] = size;
        if (constraint_holds(pool, constraint, sizes) == NO &&
            dim_evaluate(pool, constraint->a, sizes, &a) &&
            dim_evaluate(pool, constraint->b, sizes, &b) && is_mentioned(clues, a) &&
            is_mentioned(clues, b))
            found = size;
    }
    sizes[symbol] = -1;
    return found;
}

static void score_nodes(Clues *clues, const Inference *free_sizes, uint32_t *scores)
{
    const Model *model = clues->model;
    for (NodeId node = 0; node < model->nodes.count; node++) {
        scores[node] =
            named_score(clues, node) +
            (intern_find(&clues->words, node_op(model, node)->type) != NO_ID ? SCORE_OP : 0);
        const Finding *finding = scores[node] ? document_node_finding(clues->document, node) : NULL;
        scores[node] += !finding                              ? 0
                        : finding->severity == SEVERITY_ERROR ? SCORE_ERROR
                                                              : SCORE_FINDING;
        scores[node] += scores[node] && has_mentioned_shape(clues, node) ? SCORE_SHAPE : 0;
    }
    int64_t *sizes = sizes_unset(free_sizes, &clues->arena);
    for (uint32_t i = 0, tried = 0; i < free_sizes->constraints.count; i++) {
        const Constraint *constraint = &free_sizes->constraints.items[i];
        uint32_t symbol = only_symbol(free_sizes, constraint);
        if (scores[constraint->node])
            scores[constraint->node] = (scores[constraint->node] | SCORE_CONSTRAINT) +
                                       (symbol != NO_ID && tried++ < 64 &&
                                                failing_size(clues, constraint, symbol, sizes) > 0
                                            ? SCORE_SIZES
                                            : 0);
    }
}

static bool cause_tells(const Lines *cause, const char *text)
{
    for (uint32_t i = 0; i < cause->list.count; i++)
        if (strstr(cause->list.items[i].text, text))
            return true;
    return false;
}

static void add_nearest_sizes(Clues *clues, const Inference *free_sizes,
                              const Constraint *constraint, Lines *cause)
{
    uint32_t symbol = only_symbol(free_sizes, constraint);
    const Symbol *info = dim_symbol_at(free_sizes->pool, symbol);
    SizeRule rule = sizes_rule(free_sizes, symbol, &cause->arena);
    if (!rule.text)
        return;
    lines_add(cause, 1, NO_ID, "The model as a whole works for %s.", rule.text);
    int64_t *sizes = sizes_unset(free_sizes, &clues->arena),
            given = given_size(clues->document, info);
    int64_t size = given >= 0 ? given : failing_size(clues, constraint, symbol, sizes);
    const char *advice =
        size_advice(free_sizes, constraint, size,
                    given >= 0 ? "You gave" : "The numbers in the message fit", &cause->arena);
    if (advice && !cause_tells(cause, advice))
        lines_add(cause, 1, NO_ID, "%s", advice);
}

static void add_cause(Clues *clues, const Inference *free_sizes, NodeId node, Lines *cause)
{
    uint32_t before = cause->list.count, told = 0;
    const Findings *findings = document_findings(clues->document);
    for (uint32_t i = 0; i < findings->list.count; i++) {
        const Finding *finding = &findings->list.items[i];
        if (finding->node == node && strcmp(finding->code, "size-constraint") != 0)
            lines_add(cause, 0, node, "%s: %s", finding->code, finding->message);
    }
    for (uint32_t i = 0; i < free_sizes->constraints.count; i++) {
        const Constraint *constraint = &free_sizes->constraints.items[i];
        uint32_t symbol = only_symbol(free_sizes, constraint);
        if (constraint->node != node)
            continue;
        lines_add(cause, 0, node, "It needs %s.",
                  constraint_text(free_sizes, constraint, &cause->arena));
        if (symbol != NO_ID && !(told >> symbol & 1))
            add_nearest_sizes(clues, free_sizes, constraint, cause);
        told |= symbol == NO_ID ? 0 : 1u << symbol;
    }
    if (cause->list.count > before)
        return;
    if (str_contains_folded(clues->text, STR("implement")) ||
        str_contains_folded(clues->text, STR("support")) ||
        str_contains_folded(clues->text, STR("plugin")))
        lines_add(cause, 0, node,
                  "The node is valid ONNX. That tool lacks this op for these types or at this "
                  "opset: cast the operands, or export at another opset.");
    else
        lines_add(
            cause, 0, node,
            "Its types and shapes are sound at every size that onnxtop can follow, so look at the "
            "contents of its operands. `onnxtop profile --input FILE` runs it on your data.");
}

static bool explain_input(Clues *clues, Explanation *explanation)
{
    FOR_IDS (value, graph_inputs(clues->model, MAIN_GRAPH)) {
        if (name_score(clues, model_value(clues->model, value)->name) < SCORE_CUED_NAME)
            continue;
        explanation->basis = "The message is about an input.";
        lines_add(&explanation->cause, 0, NO_ID,
                  "The model takes %s. Feed it that type and shape, or export again with the axis "
                  "dynamic.",
                  inference_describe(clues->document->inference, value, &explanation->cause.arena));
        return true;
    }
    return false;
}

void explain_error(Document *document, Str text, Explanation *explanation)
{
    const Model *model = document->model;
    *explanation = (Explanation){.basis = "The message names no node, value or op of this model."};
    Clues clues = {document, model,
                   str_slice(text, text.length - LESSER(text.length, MOST_TEXT_BYTES), text.length),
                   .numbered = NO_ID};
    read_clues(&clues);
    const Inference *free_sizes = document_free_sizes(document);
    uint32_t *scores = ALLOCATE(uint32_t, model->nodes.count), best = 0, ties = 0;
    score_nodes(&clues, free_sizes, scores);
    for (NodeId node = 0; node < model->nodes.count; node++)
        best = GREATER(best, scores[node]);
    if (best >= SCORE_NAME || !explain_input(&clues, explanation))
        for (NodeId node = 0; node < model->nodes.count && best; node++)
            if (scores[node] == best && ties++ < MOST_CANDIDATES)
                VEC_PUSH(explanation->nodes, node);
    explanation->is_named = best >= SCORE_NAME;
    if (ties) {
        explanation->basis = arena_printf(
            &explanation->cause.arena, "%s%s",
            best >= SCORE_NAME ? "The message names this node."
                               : "The message names no node, so this is the likeliest of its op.",
            ties > 1
                ? arena_printf(&explanation->cause.arena, " It fits %u nodes equally well.", ties)
                : "");
        add_cause(&clues, free_sizes, explanation->nodes.items[0], &explanation->cause);
    }
    free(scores);
    free(clues.scores.items);
    interner_free(&clues.words);
    interner_free(&clues.numbers);
    arena_free(&clues.arena);
}

void explanation_free(Explanation *explanation)
{
    free(explanation->nodes.items);
    lines_free(&explanation->cause);
}
