// Tables, findings and summaries as JSON.
#include "onnxtop/report.h"
#include <math.h>
#include <stdlib.h>

enum { LISTED_IDS = 1000, LISTED_OPERANDS = 32 };

json_t *json_of_str(Str text)
{
    if (str_is_plain(text))
        return json_stringn_nocheck(text.length ? text.data : "", text.length);
    Text valid = {0};
    text_add_utf8(&valid, text);
    json_t *json = json_stringn(valid.data, valid.length);
    free(valid.data);
    return json;
}

json_t *json_of_number(double number)
{
    return !isfinite(number)                                  ? json_null()
           : number == floor(number) && fabs(number) < 0x1p63 ? json_integer((json_int_t)number)
                                                              : json_real(number);
}

static json_t *take_text(Text *text)
{
    json_t *json = json_of_str(text_str(text));
    free(text->data);
    return json;
}

static json_t *json_of_dim(const DimPool *pool, Dim dim)
{
    int64_t size;
    if (!dim_known(dim) || dim_to_int(pool, dim, &size))
        return dim_known(dim) ? json_integer(size) : json_null();
    Text text = {0};
    dim_write(pool, dim, &text);
    return take_text(&text);
}

static json_t *json_of_type(const Fact *fact)
{
    if (fact->kind <= TYPE_TENSOR)
        return fact->elem ? json_string_nocheck(elem_info(fact->elem)->name) : json_null();
    Text text = {0};
    fact_write_type(fact, &text);
    return take_text(&text);
}

static json_t *json_of_shape(const DimPool *pool, const Fact *fact)
{
    json_t *shape = fact->has_rank ? json_array() : json_null();
    for (uint32_t axis = 0; axis < fact->rank; axis++)
        json_array_append_new(shape, json_of_dim(pool, fact->dims[axis]));
    return shape;
}

static json_t *json_of_path(const Model *model, GraphId graph)
{
    json_t *list = json_array();
    if (graph == MAIN_GRAPH)
        return list;
    Arena arena = {0};
    StrList path = graph_path(model, graph, &arena);
    for (uint32_t i = 0; i < path.count; i++)
        json_array_append_new(list, json_of_str(path.items[i]));
    arena_free(&arena);
    return list;
}

static json_t *json_of_node_name(const Model *model, NodeId node)
{
    return node == NO_ID ? json_null() : json_of_str(model_node(model, node)->name);
}

static json_t *json_of_id(uint32_t id)
{
    return id == NO_ID ? json_null() : json_integer(id);
}

static json_t *json_of_names(const Model *model, IdList ids, bool are_nodes)
{
    json_t *names = json_array();
    FOR_IDS (id, ids) {
        if (are_nodes)
            json_array_append_new(names, model_node(model, id)->name.length
                                             ? json_of_node_name(model, id)
                                             : json_sprintf("#%u", id));
        else
            json_array_append_new(
                names, json_of_str(id == NO_ID ? STR("") : model_value(model, id)->name));
    }
    return names;
}

static json_t *json_of_field(const Document *document, Show show, const Field *field)
{
    switch (show) {
    case SHOW_TEXT: return json_of_str(field->text);
    case SHOW_TYPE: return json_of_type(field->fact);
    case SHOW_SHAPE: return json_of_shape(document->inference->pool, field->fact);
    case SHOW_VALUES:
    case SHOW_NODES: return json_of_names(document->model, field->ids, show == SHOW_NODES);
    case SHOW_PATH: return json_of_path(document->model, (GraphId)field->number);
    default:
        return dim_known(field->dim) ? json_of_dim(document->inference->pool, field->dim)
                                     : json_of_number(field->number);
    }
}

void json_set_row(json_t *object, const Table *table, Document *document, uint32_t row)
{
    Arena arena = {0};
    for (uint32_t column = 0; column < table->column_count; column++) {
        if (!column_is_present(document, &table->columns[column], IN_JSON))
            continue;
        Field field = table_field(table, document, row, column, &arena);
        json_object_set_new_nocheck(object, table->columns[column].key,
                                    json_of_field(document, table->columns[column].show, &field));
    }
    arena_free(&arena);
}

json_t *json_of_row(const Table *table, Document *document, uint32_t row)
{
    json_t *object = json_object();
    json_set_row(object, table, document, row);
    return object;
}

json_t *json_of_rows(const Table *table, Document *document, IdList rows)
{
    json_t *list = json_array();
    FOR_IDS (row, rows)
        json_array_append_new(list, json_of_row(table, document, row));
    return list;
}

static json_t *json_of_operands(Document *document, NodeId node)
{
    json_t *operands = json_array();
    FOR_IDS (value, node == NO_ID ? (IdList){0} : node_inputs(document->model, node))
        if (value != NO_ID && json_array_size(operands) < LISTED_OPERANDS)
            json_array_append_new(operands, json_of_row(&values_table, document, value));
    return operands;
}

static json_t *json_of_finding(Document *document, const Finding *finding, Arena *arena)
{
    const Model *model = document->model;
    NodeId node = finding->node;
    GraphId graph = node != NO_ID             ? model_node(model, node)->graph
                    : finding->value != NO_ID ? model_value(model, finding->value)->graph
                                              : MAIN_GRAPH;
    json_t *ids = json_array();
    for (uint32_t i = 0; i < LESSER(finding->nodes.count, LISTED_IDS); i++)
        json_array_append_new(ids, json_integer(finding->nodes.items[i]));
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:i, s:o}",
                     "severity", severity_name(finding->severity), "code", finding->code, "node",
                     json_of_node_name(model, node), "value",
                     finding->value == NO_ID
                         ? json_null()
                         : json_of_str(model_value(model, finding->value)->name),
                     "path", json_of_path(model, graph), "message",
                     json_of_str(str_of(finding->message)), "id", json_of_id(node), "op",
                     node == NO_ID ? json_null() : json_of_str(node_op(model, node)->type),
                     "operands", json_of_operands(document, node), "origin",
                     json_of_node_name(model, finding->origin != NO_ID ? finding->origin : node),
                     "origin_id", json_of_id(finding->origin != NO_ID ? finding->origin : node),
                     "source", json_of_str(str_of(node_source_label(model, node, arena))), "count",
                     (int)finding->count, "ids", ids);
}

json_t *json_of_findings(Document *document, IdList rows)
{
    json_t *list = json_array();
    Arena arena = {0};
    FOR_IDS (row, rows)
        json_array_append_new(
            list, json_of_finding(document, &document_findings(document)->list.items[row], &arena));
    arena_free(&arena);
    return list;
}

json_t *json_of_lines(const Model *model, const Lines *lines)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < lines->list.count; i++) {
        const Line *line = &lines->list.items[i];
        json_array_append_new(list, json_pack("{s:i, s:o, s:o, s:o}", "depth", (int)line->indent,
                                              "text", json_of_str(str_of(line->text)), "node",
                                              json_of_node_name(model, line->node), "id",
                                              json_of_id(line->node)));
    }
    return list;
}

// Keys, unlike values, cannot hold NUL for most readers, so they are escaped as on a terminal.
static void add_count(json_t *object, Str key, json_int_t count, Arena *arena)
{
    const char *name = arena_safe(arena, key);
    json_object_set_new(object, name,
                        json_integer(json_integer_value(json_object_get(object, name)) + count));
}

json_t *json_of_model(Document *document)
{
    const Model *model = document->model;
    const Costs *costs = document_costs(document);
    const Findings *findings = document_findings(document);
    Arena arena = {0};
    json_t *inputs = json_array(), *opsets = json_object(), *ops = json_object(),
           *metadata = json_object();
    FOR_IDS (value, graph_inputs(model, MAIN_GRAPH))
        if (model_value(model, value)->kind == VALUE_INPUT)
            json_array_append_new(inputs, json_of_row(&values_table, document, value));
    for (uint32_t i = 0; i < model->opsets.count; i++)
        json_object_set_new(opsets, arena_safe(&arena, model->opsets.items[i].domain),
                            json_integer(model->opsets.items[i].version));
    for (uint32_t op = 0; op < model->ops.count; op++) {
        json_int_t count = 0;
        FOR_IDS (node, groups_at(document_op_nodes(document), op))
            count += model_node(model, node)->graph == MAIN_GRAPH;
        if (count)
            add_count(ops, model->ops.items[op].type, count, &arena);
    }
    for (uint32_t i = 0; i < model->properties.count; i++)
        json_object_set_new(metadata, arena_safe(&arena, model->properties.items[i].key),
                            json_of_str(model->properties.items[i].value));
    double bytes, parameters = model_parameters(model, &bytes);
    arena_free(&arena);
    return json_pack("{s:I, s:o, s:o, s:o, s:o, s:o, s:I, s:o, s:I, s:o, s:o, s:o, s:I, s:o, s:o, "
                     "s:{s:i, s:i, s:i}, s:o}",
                     "nodes", (json_int_t)model_graph(model, MAIN_GRAPH)->nodes.count, "parameters",
                     json_of_number(parameters), "inputs", inputs, "outputs",
                     json_of_rows(&values_table, document, graph_outputs(model, MAIN_GRAPH)),
                     "opsets", opsets, "ops", ops, "all_nodes", (json_int_t)model->nodes.count,
                     "parameter_bytes", json_of_number(bytes), "ir_version",
                     (json_int_t)model->ir_version, "producer", json_of_str(model->producer),
                     "producer_version", json_of_str(model->producer_version), "flops",
                     json_of_dim(document->inference->pool, costs->modules[0].flops),
                     "uncosted_nodes", (json_int_t)costs->modules[0].uncosted, "peak_bytes",
                     json_of_dim(document->inference->pool, costs->peak_bytes), "peak_node",
                     json_of_node_name(model, costs->peak_node), "findings", "error",
                     (int)findings_count(findings, SEVERITY_ERROR), "warning",
                     (int)findings_count(findings, SEVERITY_WARNING), "note",
                     (int)findings_count(findings, SEVERITY_NOTE), "metadata", metadata);
}
