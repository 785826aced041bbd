// Models written as text.
#include "../src/model/encode.h"
#include "fixture.h"
#include <ctype.h>
#include <sys/mman.h>

typedef struct {
    const char *at;
    Arena *arena;
    Message model;
    int64_t opset;
} Parser;

static bool accept(Parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " \n");
    bool is_there = !strncmp(parser->at, token, strlen(token));
    parser->at += is_there ? strlen(token) : 0;
    return is_there;
}

static Str until(Parser *parser, const char *ends)
{
    accept(parser, "");
    Str word = {parser->at, strcspn(parser->at, ends)};
    parser->at += word.length;
    return word;
}

static Str word(Parser *parser)
{
    return until(parser, " \n;,=()[]{}<>");
}

static DeclaredType *read_type(Parser *parser, Str name)
{
    DeclaredType *type = ARENA_NEW(parser->arena, DeclaredType, 1);
    *type = (DeclaredType){TYPE_TENSOR, elem_from_name(name), accept(parser, "["),
                           .dims = ARENA_NEW(parser->arena, DeclaredDim, MOST_RANK)};
    while (type->has_shape && !accept(parser, "]")) {
        DeclaredDim *dim = &type->dims[type->rank++];
        dim->name = until(parser, ",]");
        dim->has_size = str_to_int(dim->name, &dim->size);
        accept(parser, ",");
    }
    return type;
}

// Without braces, floats are a fixed pattern and integers are 0.
static void put_constant(Parser *parser, Message *message, uint32_t tag, Str name, Str elem)
{
    DeclaredType *type = read_type(parser, elem);
    int64_t *dims = ARENA_NEW(parser->arena, int64_t, type->rank);
    for (uint32_t axis = 0; axis < type->rank; axis++)
        dims[axis] = type->dims[axis].size;
    size_t count = (size_t)dims_product((Ints){dims, type->rank}),
           width = elem_info(type->elem)->bits / 8, given = 0;
    char *bytes = ARENA_NEW(parser->arena, char, count *width + 1);
    bool has_contents = accept(parser, "{");
    for (; given < count && !(has_contents && accept(parser, "}")); given++) {
        const char *text = has_contents ? arena_string(parser->arena, word(parser)) : "0";
        int64_t integer = strtoll(text, NULL, 0);
        double real =
            has_contents ? strtod(text, NULL) : (double)((given + name.length) % 7 + 1) / 8;
        float single = (float)real;
        memcpy(bytes + given * width,
               type->elem == ELEM_FLOAT32   ? (void *)&single
               : type->elem == ELEM_FLOAT64 ? (void *)&real
                                            : &integer,
               width);
        accept(parser, ",");
    }
    if (has_contents)
        accept(parser, "}");
    put_literal(message, tag, name,
                &(Literal){type->elem, {dims, type->rank}, {bytes, given * width}});
}

static void read_graph(Parser *parser, Message *graph, bool is_function);

static AttrKind put_scalar(Parser *parser, Message *attr, bool is_listed)
{
    if (accept(parser, "\"")) {
        put_bytes(attr, is_listed ? ATTRIBUTE_STRINGS : ATTRIBUTE_STRING, until(parser, "\""));
        accept(parser, "\"");
        return is_listed ? ATTR_STRINGS : ATTR_STRING;
    }
    Str text = word(parser);
    int64_t integer;
    if (str_to_int(text, &integer)) {
        put_int(attr, is_listed ? ATTRIBUTE_INTS : ATTRIBUTE_INT, (uint64_t)integer);
        return is_listed ? ATTR_INTS : ATTR_INT;
    }
    if (elem_from_name(text)) {
        put_constant(parser, attr, ATTRIBUTE_TENSOR, STR(""), text);
        return ATTR_TENSOR;
    }
    float real = strtof(text.data, NULL);
    text_add_repeated(&attr->bytes, (char)(is_listed ? ATTRIBUTE_FLOATS : ATTRIBUTE_FLOAT), 1);
    put_raw(attr, BYTES_OF(real));
    return is_listed ? ATTR_FLOATS : ATTR_FLOAT;
}

static void read_attr(Parser *parser, Message *node)
{
    Message attr = {0}, body = {0};
    AttrKind kind = ATTR_INTS;
    put_bytes(&attr, ATTRIBUTE_NAME, word(parser));
    assert_true(accept(parser, "="));
    if (accept(parser, "<")) {
        read_graph(parser, &body, false);
        put_message(&attr, ATTRIBUTE_GRAPH, &body);
        kind = ATTR_GRAPH;
    } else if (accept(parser, "^")) {
        put_bytes(&attr, ATTRIBUTE_REFERENCE, word(parser));
    } else if (accept(parser, "[")) {
        for (; !accept(parser, "]"); accept(parser, ","))
            kind = put_scalar(parser, &attr, true);
    } else {
        kind = put_scalar(parser, &attr, false);
    }
    put_int(&attr, ATTRIBUTE_KIND, kind);
    put_message(node, NODE_ATTRIBUTE, &attr);
}

static void read_definition(Parser *parser, Message *graph, Str first, bool is_function)
{
    Message node = {0};
    put_bytes(&node, NODE_OUTPUT, first);
    while (accept(parser, ","))
        put_bytes(&node, NODE_OUTPUT, word(parser));
    assert_true(accept(parser, "="));
    Str op = word(parser);
    if (!accept(parser, "(")) {
        put_constant(parser, graph, GRAPH_INITIALIZER, first, op);
        message_free(&node);
        return;
    }
    const char *dot = memrchr(op.data, '.', op.length);
    size_t domain_length = dot ? (size_t)(dot - op.data) : 0;
    put_bytes(&node, NODE_DOMAIN, str_slice(op, 0, domain_length));
    put_bytes(&node, NODE_OP, str_slice(op, domain_length + !!dot, op.length));
    put_bytes(&node, NODE_NAME,
              str_of(arena_printf(parser->arena, "n_%.*s", (int)first.length, first.data)));
    for (; !accept(parser, ")"); accept(parser, ","))
        put_bytes(&node, NODE_INPUT, word(parser));
    while (accept(parser, ""), *parser->at != ';')
        read_attr(parser, &node);
    put_message(graph, is_function ? FUNCTION_NODE : GRAPH_NODE, &node);
}

static void put_opset(Message *message, uint32_t tag, Str domain, int64_t version)
{
    Message opset = {0};
    put_bytes(&opset, OPSET_DOMAIN, domain);
    put_int(&opset, OPSET_VERSION, (uint64_t)version);
    put_message(message, tag, &opset);
}

static void read_port(Parser *parser, Message *graph, Str keyword, bool is_function)
{
    Str name = word(parser), elem = word(parser);
    Message info = {0};
    if (is_function) {
        put_bytes(graph, str_is(keyword, "in") ? FUNCTION_INPUT : FUNCTION_OUTPUT, name);
        return;
    }
    put_bytes(&info, INFO_NAME, name);
    put_type(&info, INFO_TYPE, elem.length ? read_type(parser, elem) : NULL);
    put_message(graph,
                str_is(keyword, "in")    ? GRAPH_INPUT
                : str_is(keyword, "out") ? GRAPH_OUTPUT
                                         : GRAPH_VALUE_INFO,
                &info);
}

static void read_function(Parser *parser)
{
    Message function = {0};
    put_bytes(&function, FUNCTION_NAME, word(parser));
    put_bytes(&function, FUNCTION_DOMAIN, STR("local"));
    put_opset(&function, FUNCTION_OPSET, STR(""), parser->opset);
    put_opset(&function, FUNCTION_OPSET, STR("local"), 1);
    assert_true(accept(parser, "<"));
    read_graph(parser, &function, true);
    put_message(&parser->model, MODEL_FUNCTION, &function);
}

static void read_graph(Parser *parser, Message *graph, bool is_function)
{
    if (!is_function)
        put_bytes(graph, GRAPH_NAME, STR("graph"));
    while (!accept(parser, ">") && *parser->at) {
        Str first = word(parser);
        if (str_is(first, "opset"))
            str_to_int(word(parser), &parser->opset);
        else if (str_is(first, "import"))
            put_opset(&parser->model, MODEL_OPSET, word(parser), 1);
        else if (str_is(first, "function"))
            read_function(parser);
        else if (word_in(first, "in out declare"))
            read_port(parser, graph, first, is_function);
        else
            read_definition(parser, graph, first, is_function);
        if (!accept(parser, ";"))
            fail_msg("a ; is missing before: %s", parser->at);
    }
}

Str fixture_encode(const char *text, Arena *arena)
{
    Parser parser = {text, arena, .opset = 17};
    Message graph = {0};
    put_int(&parser.model, MODEL_IR_VERSION, 8);
    read_graph(&parser, &graph, false);
    put_message(&parser.model, MODEL_GRAPH, &graph);
    put_opset(&parser.model, MODEL_OPSET, STR(""), parser.opset);
    if (strstr(text, "local."))
        put_opset(&parser.model, MODEL_OPSET, STR("local"), 1);
    Text bytes = {0};
    FILE *stream = open_memstream(&bytes.data, &bytes.length);
    assert_true(message_write(&(Model){0}, &parser.model, stream, &(Error){0}));
    fclose(stream);
    message_free(&parser.model);
    size_t length = bytes.length;
    return (Str){text_finish(&bytes, arena), length};
}

void fixture_save(const char *path, const char *text)
{
    Arena arena = {0};
    fixture_write_file(path, fixture_encode(text, &arena));
    arena_free(&arena);
}

Model *fixture_open_bytes(Str bytes, Error *error)
{
    void *copy = bytes.length ? mmap(NULL, bytes.length, PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                              : NULL;
    return model_open_mapped(
        (MappedFile){copy ? (Str){memcpy(copy, bytes.data, bytes.length), bytes.length} : STR(""),
                     -1, true},
        "test.onnx", error);
}

Fixture fixture_open(const char *text, const char *dims)
{
    Fixture fixture = {0};
    Bindings bindings = {0};
    Error error;
    fixture.model = str_ends(str_of(text), ".onnx")
                        ? model_open(text, &error)
                        : fixture_open_bytes(fixture_encode(text, &fixture.arena), &error);
    if (fixture.model && bindings_parse_dims(&bindings, str_of(dims ? dims : ""), &error))
        fixture.document = document_new(fixture.model, &bindings, NULL, &error);
    bindings_free(&bindings);
    if (!fixture.document) {
        fail_msg("%s: %s", text, error.message);
        abort();
    }
    return fixture;
}

void fixture_close(Fixture *fixture)
{
    document_free(fixture->document);
    model_close(fixture->model);
    arena_free(&fixture->arena);
}

const char *fixture_fact(Fixture *fixture, const char *name)
{
    const Inference *inference = fixture->document->inference;
    return fact_text(
        inference->pool,
        inference_fact(inference, graph_find_value(fixture->model, MAIN_GRAPH, str_of(name))),
        &fixture->arena);
}

const char *fixture_findings(Fixture *fixture, Severity mildest)
{
    const Findings *findings = document_findings(fixture->document);
    Text text = {0};
    for (uint32_t i = 0; i < findings->list.count && findings->list.items[i].severity <= mildest;
         i++) {
        const Finding *finding = &findings->list.items[i];
        text_printf(
            &text, "%s%s %s %s", i ? "; " : "", severity_name(finding->severity), finding->code,
            finding->node != NO_ID    ? node_label(fixture->model, finding->node, &fixture->arena)
            : finding->value != NO_ID ? value_label(fixture->model, finding->value, &fixture->arena)
                                      : "-");
    }
    return text_finish(&text, &fixture->arena);
}
