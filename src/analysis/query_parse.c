// Reads the query language.
#include "query.h"
#include <ctype.h>
#include <stdlib.h>

enum { MOST_TERMS = 64, MOST_CHAIN_LINKS = 31 };

typedef struct {
    Query *query;
    const Model *model;
    Error *error;
    Term *term;
} Reader;

// The next word. Quotes and the brackets of a shape keep their spaces.
static Str next_word(Str *rest)
{
    *rest = str_trim(*rest);
    size_t at = 0;
    for (char closer = 0; at < rest->length && (closer || !isspace((uint8_t)rest->data[at]));
         at++) {
        char c = rest->data[at];

        if (closer)
            closer = c == closer ? 0 : closer;
        else if (c == '"' || (c == '\'' && (!at || strchr(":-", rest->data[at - 1]))))
            closer = c;
        else if ((c == '[' || c == '(') && at && rest->data[at - 1] == ':')
            closer = c == '[' ? ']' : ')';
    }
    Str word = str_slice(*rest, 0, at);
    *rest = str_slice(*rest, at, rest->length);
    return word;
}

static bool unquote(Str *text)
{
    if (!text->length || (text->data[0] != '"' && text->data[0] != '\''))
        return false;
    *text = str_slice(*text, 1,
                      text->length -
                          (text->length > 1 && text->data[text->length - 1] == text->data[0]));
    return true;
}

static bool *match_ops(Reader *reader, Str list, bool is_partial)
{
    bool *ops = ARENA_NEW(&reader->query->arena, bool, reader->model->ops.count);
    while (list.length) {
        Str name = is_partial ? list : str_split(&list, ',');
        for (uint32_t op = 0; op < reader->model->ops.count; op++)
            ops[op] |= str_is(name, "*") ? !is_partial
                                         : (is_partial ? str_contains_folded : str_equal_folded)(
                                               reader->model->ops.items[op].type, name);
        list.length *= !is_partial;
    }
    return ops;
}

// Whether `part` is a run of whole steps of the path.
static bool has_steps(Str path, Str part)
{
    for (size_t at = 0; at + part.length <= path.length; at++)
        if ((!at || path.data[at - 1] == '.') &&
            (at + part.length == path.length || path.data[at + part.length] == '.') &&
            str_equal(str_slice(path, at, at + part.length), part))
            return true;
    return false;
}

static bool *match_modules(Reader *reader, Str text, bool is_partial)
{
    if (!reader->query->document->inference)
        return NULL;
    const Modules *modules = document_modules(reader->query->document);
    char *dotted = arena_string(&reader->query->arena, text);
    for (char *slash = dotted; !is_partial && (slash = strchr(slash, '/'));)
        *slash = '.';
    Str part = str_of(dotted + (!is_partial && dotted[0] == '.'));
    part.length -= !is_partial && str_ends(part, ".");
    bool *matches = ARENA_NEW(&reader->query->arena, bool, modules->list.count);
    for (uint32_t id = 0; id < modules->list.count; id++) {
        const Module *module = &modules->list.items[id];
        matches[id] = (id && matches[module->parent]) ||
                      (is_partial ? str_contains_folded : has_steps)(str_of(module->path), part) ||
                      (id && str_equal_folded(module->class_name, part));
    }
    return matches;
}

static bool read_name(Reader *reader, Str text)
{
    Term *term = reader->term;
    term->text = text;
    if (unquote(&term->text) || text.length < 3 || !str_starts(text, "/") || !str_ends(text, "/"))
        return true;
    int code;
    size_t offset;
    term->pattern =
        pcre2_compile((PCRE2_SPTR)text.data + 1, text.length - 2, 0, &code, &offset, NULL);
    if (!term->pattern) {
        PCRE2_UCHAR why[120];
        pcre2_get_error_message(code, why, sizeof why);
        return error_set(reader->error, "the pattern %.*s is wrong: %s", (int)text.length,
                         text.data, (const char *)why);
    }
    pcre2_jit_compile(term->pattern, PCRE2_JIT_COMPLETE);
    term->match = pcre2_match_data_create(1, NULL);
    return true;
}

static bool read_op(Reader *reader, Str text)
{
    unquote(&text);
    reader->term->ops = match_ops(reader, text, false);
    return true;
}

static bool read_module(Reader *reader, Str text)
{
    bool is_literal = unquote(&text);
    bool *all = match_modules(reader, is_literal ? text : str_split(&text, ','), false);
    reader->term->modules = all;
    for (uint32_t listed = 1; all && !is_literal && text.length; listed++) {
        if (listed == MOST_TERMS)
            return error_set(reader->error, "in: may list %d modules at most", MOST_TERMS);
        const bool *more = match_modules(reader, str_split(&text, ','), false);
        for (uint32_t id = 0; id < document_modules(reader->query->document)->list.count; id++)
            all[id] |= more[id];
    }
    return true;
}

static bool read_type(Reader *reader, Str list)
{
    while (list.length) {
        Str name = str_split(&list, ',');
        Elem elem = elem_from_name(name);
        Nearest nearest = {.wanted = name};
        for (Elem known = ELEM_FLOAT32; !elem && known < ELEM_COUNT; known++)
            nearest_offer(&nearest, str_of(elem_info(known)->name));
        if (!elem)
            return error_set(reader->error, "there is no type '%.*s'.%s", (int)name.length,
                             name.data, nearest_hint(&nearest, &reader->query->arena));
        reader->term->mask |= 1u << elem;
    }
    return true;
}

static bool read_shape(Reader *reader, Str text)
{
    unquote(&text);
    Str *dims = ARENA_NEW(&reader->query->arena, Str, text.length + 1);
    char *packed = ARENA_NEW(&reader->query->arena, char, text.length + 1);
    bool is_listed = str_starts(text, "[") || str_starts(text, "(");
    text = is_listed
               ? str_slice(text, 1, text.length - (str_ends(text, "]") || str_ends(text, ")")))
               : text;
    uint32_t count = 0, depth = 0;
    for (size_t at = 0; at < text.length; at++) {
        char c = text.data[at];
        depth += (uint32_t)((c == '(') - (c == ')'));
        if (!dims[count].data)
            dims[count].data = packed;
        if (!depth &&
            (c == ',' || (c == 'x' && !is_listed && at && isdigit((uint8_t)text.data[at - 1])))) {
            count++;
        } else if (c != ' ') {
            *packed++ = c;
            dims[count].length++;
        }
    }
    reader->term->dims = (StrList){dims, count + (dims[count].length > 0)};
    return true;
}

static bool read_trait(Reader *reader, Str list)
{
    static const char *const names[] = {"dynamic", "failed", "shape-only", "constant", "unused"};
    while (list.length) {
        Str name = str_split(&list, ',');
        uint32_t trait = 0;
        while (trait < COUNT_OF(names) && !str_equal_folded(name, str_of(names[trait])))
            trait++;
        if (trait == COUNT_OF(names))
            return error_set(
                reader->error,
                "there is no is:%.*s; try dynamic, failed, shape-only, constant or unused",
                (int)name.length, name.data);
        reader->term->mask |= 1u << trait;
    }
    return true;
}

static bool read_amount(Reader *reader, Str text)
{
    static const struct {
        TermKind kind;
        const char *unit;
        double scale;
    } units[] = {
        {TERM_RANK, "", 1},          {TERM_TIME, "us", 1},        {TERM_TIME, "\xC2\xB5s", 1},
        {TERM_TIME, "ms", 1e3},      {TERM_TIME, "s", 1e6},       {TERM_TIME, "ns", 1e-3},
        {TERM_TIME, "", 1},          {TERM_BYTES, "", 1},         {TERM_BYTES, "B", 1},
        {TERM_BYTES, "KB", 1e3},     {TERM_BYTES, "MB", 1e6},     {TERM_BYTES, "GB", 1e9},
        {TERM_BYTES, "K", 1e3},      {TERM_BYTES, "M", 1e6},      {TERM_BYTES, "G", 1e9},
        {TERM_BYTES, "KiB", 0x1p10}, {TERM_BYTES, "MiB", 0x1p20}, {TERM_BYTES, "GiB", 0x1p30},
        {TERM_FLOPS, "", 1},         {TERM_FLOPS, "K", 1e3},      {TERM_FLOPS, "M", 1e6},
        {TERM_FLOPS, "G", 1e9},      {TERM_FLOPS, "T", 1e12}};
    Term *term = reader->term;
    char *start = arena_string(&reader->query->arena, text), *unit;
    for (; *start && strchr("<>=", *start); start++)
        term->mask |= *start == '<' ? BELOW : *start == '>' ? ABOVE : EQUAL;
    term->mask = term->mask ? term->mask : EQUAL;
    term->amount = strtod(start, &unit);
    for (size_t i = 0; i < COUNT_OF(units) && unit > start; i++) {
        if (units[i].kind == term->kind && str_equal_folded(str_of(unit), str_of(units[i].unit))) {
            term->amount *= units[i].scale;
            return true;
        }
    }
    return error_set(
        reader->error,
        "cannot read '%.*s' as an amount; write it as in time>1ms, bytes>10MB, flops>1G or rank:4",
        (int)text.length, text.data);
}

// Marks the nodes that lie on a whole chain: first those that can start one, then back from its
// end.
static bool read_chain(Reader *reader, Str text)
{
    const Model *model = reader->model;
    uint32_t *fits = ARENA_NEW(&reader->query->arena, uint32_t, model->ops.count), links = 0;
    for (Str rest = text; rest.length; links++) {
        Str link = str_split(&rest, '>');
        link.length -= str_ends(link, "-");
        if (links == MOST_CHAIN_LINKS)
            return error_set(reader->error, "a chain may have %d links at most", MOST_CHAIN_LINKS);
        const bool *ops = match_ops(reader, link, false);
        for (uint32_t op = 0; op < model->ops.count; op++)
            fits[op] |= (uint32_t)ops[op] << links;
    }
    uint32_t *reached = ALLOCATE(uint32_t, model->nodes.count),
             *wanted = ALLOCATE(uint32_t, model->nodes.count);
    reader->term->nodes = ARENA_NEW(&reader->query->arena, bool, model->nodes.count);
    for (uint32_t i = 0; i < model->nodes.count; i++) {
        uint32_t node = model->order[i], before = 0, own = fits[model_node(model, node)->op];
        FOR_IDS (value, own > 1 ? node_reads(model, node) : (IdList){0})
            before |=
                value_producer(model, value) == NO_ID ? 0 : reached[value_producer(model, value)];
        reached[node] = own & (before << 1 | 1);
    }
    for (uint32_t i = model->nodes.count; i--;) {
        uint32_t node = model->order[i], kept = reached[node] & (wanted[node] | 1u << links >> 1);
        reader->term->nodes[node] = kept;
        FOR_IDS (value, kept > 1 ? node_reads(model, node) : (IdList){0})
            if (value_producer(model, value) != NO_ID)
                wanted[value_producer(model, value)] |= kept >> 1;
    }
    free(reached);
    free(wanted);
    return true;
}

static bool read_term(Reader *reader, Str word)
{
    static const struct {
        const char *key;
        TermKind kind;
        bool (*read)(Reader *, Str);
    } keys[] = {{"name:", TERM_NAME, read_name},    {"op:", TERM_OP, read_op},
                {"in:", TERM_MODULE, read_module},  {"type:", TERM_TYPE, read_type},
                {"shape:", TERM_SHAPE, read_shape}, {"is:", TERM_IS, read_trait},
                {"rank", TERM_RANK, read_amount},   {"time", TERM_TIME, read_amount},
                {"bytes", TERM_BYTES, read_amount}, {"flops", TERM_FLOPS, read_amount}};
    Term *term = reader->term;
    term->is_negated = word.length > 1 && word.data[0] == '-' && word.data[1] != '>';
    word = str_slice(word, term->is_negated, word.length);
    bool is_literal = unquote(&word);
    term->named_value = graph_find_value(reader->model, MAIN_GRAPH, word);
    for (size_t i = 0; i < COUNT_OF(keys) && !is_literal && term->named_value == NO_ID; i++) {
        size_t length = strlen(keys[i].key);
        Str rest = str_slice(word, length, word.length);
        bool is_amount = keys[i].read == read_amount;
        if (word.length < length ||
            !str_equal_folded(str_slice(word, 0, length), str_of(keys[i].key)) ||
            str_starts(rest, is_amount ? "::" : ":") ||
            (is_amount && (!rest.length || !strchr(":<>=", rest.data[0]))))
            continue;
        term->kind = keys[i].kind;
        return keys[i].read(reader, str_slice(rest, str_starts(rest, ":"), rest.length));
    }
    if (!is_literal && term->named_value == NO_ID && str_contains(word, "->")) {
        term->kind = TERM_CHAIN;
        return read_chain(reader, word);
    }
    int64_t id;
    if (!is_literal && str_starts(word, "#") && str_to_int(str_slice(word, 1, word.length), &id) &&
        id >= 0 && id < reader->model->nodes.count) {
        term->kind = TERM_CHAIN;
        term->nodes = ARENA_NEW(&reader->query->arena, bool, reader->model->nodes.count);
        return term->nodes[id] = true;
    }
    term->text = word;
    term->ops = match_ops(reader, word, true);
    term->modules = match_modules(reader, word, true);
    return true;
}

// People space out `a -> b` and `time > 1ms`.
static Str closed_up(Str text, Arena *arena)
{
    char *closed = ARENA_NEW(arena, char, text.length + 1);
    size_t length = 0;
    bool is_quoted = false;
    for (size_t at = 0; at < text.length; at++) {
        Str before = {closed, length}, after = str_trim(str_slice(text, at, text.length));
        is_quoted ^= text.data[at] == '"';
        bool follows_sign = str_ends(before, ">") || str_ends(before, "<") ||
                            str_ends(before, ">=") || str_ends(before, "<=");
        bool precedes_sign =
            str_starts(after, "->") || str_starts(after, ">") || str_starts(after, "<");
        if (text.data[at] != ' ' || is_quoted || (!follows_sign && !precedes_sign))
            closed[length++] = text.data[at];
    }
    return (Str){closed, length};
}

Query *query_parse(Document *document, Str text, Error *error)
{
    Query *query = ALLOCATE(Query, 1);
    query->document = document;
    bool is_read = text.length < 1 << 14 || error_set(error, "a query may have 16 KB at most");
    for (Str rest = is_read ? closed_up(text, &query->arena) : STR(""), word;
         is_read && (word = next_word(&rest)).length;) {
        VEC_PUSH(query->terms, (Term){0});
        is_read = query->terms.count > MOST_TERMS
                      ? error_set(error, "a query may have %d terms at most", MOST_TERMS)
                      : read_term(&(Reader){query, document->model, error,
                                            &query->terms.items[query->terms.count - 1]},
                                  word);
    }
    if (is_read)
        return query;
    query_free(query);
    return NULL;
}

void query_free(Query *query)
{
    if (!query)
        return;
    for (uint32_t i = 0; i < query->terms.count; i++) {
        pcre2_code_free(query->terms.items[i].pattern);
        pcre2_match_data_free(query->terms.items[i].match);
    }
    free(query->terms.items);
    arena_free(&query->arena);
    free(query);
}
