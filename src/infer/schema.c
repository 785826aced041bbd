// Looks things up in the table of schemas.
#include "schema.h"
#include "onnxtop/infer.h"

static int compare_op(const Schema *schema, Str domain, Str name)
{
    int order = str_compare(str_of(schema->domain), domain);
    return order ? order : str_compare(str_of(schema->name), name);
}

Span schema_versions(Str domain, Str name)
{
    uint32_t first = 0, count = 0;
    for (uint32_t end = schema_count; first < end;) {
        uint32_t middle = (first + end) / 2;
        if (compare_op(&schemas[middle], domain, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (first + count < schema_count && !compare_op(&schemas[first + count], domain, name))
        count++;
    return (Span){first, count};
}

const Schema *schema_at(Span versions, int64_t opset)
{
    for (uint32_t i = versions.count; i--;)
        if (schemas[versions.first + i].since <= opset)
            return &schemas[versions.first + i];
    return NULL;
}

int64_t schema_newest_opset(Str domain)
{
    int64_t newest = -1;
    for (const Schema *schema = schemas; schema < schemas + schema_count; schema++)
        if (!(schema->flags & RUNTIME_ONLY) && schema->since > newest &&
            str_is(domain, schema->domain))
            newest = schema->since;
    return newest;
}

const Parameter *schema_parameter(Span parameters, uint32_t index)
{
    if (index < parameters.count)
        return &schema_parameters[parameters.first + index];
    const Parameter *last =
        parameters.count ? &schema_parameters[parameters.first + parameters.count - 1] : NULL;
    return last && last->arity >= VARIADIC ? last : NULL;
}

const AttrSchema *schema_attr(const Schema *schema, Str name)
{
    FOR_SPAN (attr, schema->attrs)
        if (str_is(name, schema_attrs[attr].name))
            return &schema_attrs[attr];
    return NULL;
}

int64_t node_opset(const Model *model, NodeId node)
{
    Str domain = node_op(model, node)->domain;
    int64_t version = opsets_version(graph_opsets(model, model_node(model, node)->graph), domain);
    version = version < 0 ? opsets_version(model->opsets, domain) : version;
    return version < 0 ? INT64_MAX : version;
}

static const Schema *node_schema(const Model *model, NodeId node)
{
    return schema_at(schema_versions(node_op(model, node)->domain, node_op(model, node)->type),
                     node_opset(model, node));
}

const char *infer_input_name(const Model *model, NodeId node, uint32_t index)
{
    const Schema *schema = node_schema(model, node);
    const Parameter *parameter = schema ? schema_parameter(schema->inputs, index) : NULL;
    return parameter ? parameter->name : NULL;
}

uint32_t infer_attr_as_input(const Model *model, NodeId node, const Attr *attr)
{
    const Schema *schema = node_schema(model, node);
    Str name = attr_name(model, attr);
    if (!schema || schema_attr(schema, name))
        return NO_ID;
    if (str_is(name, "value") && node_is(model, node, "Pad"))
        name = STR("constant_value");
    for (uint32_t i = 1; i < schema->inputs.count; i++)
        if (str_equal_folded(name, str_of(schema_parameter(schema->inputs, i)->name)))
            return i;
    return NO_ID;
}
