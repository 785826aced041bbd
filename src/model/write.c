// A model's copy as a whole: its header, its main graph, its functions and its data file.
#include "encode.h"
#include <stdlib.h>
#include <unistd.h>

// Before this, every initializer had to be an input too.
enum { IR_WITH_FREE_INITIALIZERS = 4 };

void plan_whole(WritePlan *plan, const Model *model)
{
    *plan = (WritePlan){model, graph_order(model, MAIN_GRAPH), .keeps_unused = true};
    FOR_IDS (value, graph_inputs(model, MAIN_GRAPH))
        if (model_value(model, value)->kind == VALUE_INPUT ||
            model->ir_version >= IR_WITH_FREE_INITIALIZERS)
            VEC_PUSH(plan->inputs, (Port){value});
    FOR_IDS (value, graph_outputs(model, MAIN_GRAPH))
        VEC_PUSH(plan->outputs, (Port){value});
}

void plan_inline_calls(WritePlan *plan)
{
    if (!plan->is_inlined)
        plan->is_inlined = ARENA_NEW(&plan->arena, bool, plan->model->graphs.count);
    for (GraphId graph = 0; graph < plan->model->graphs.count; graph++)
        plan->is_inlined[graph] |= graph_is_call(plan->model, graph);
}

void plan_free(WritePlan *plan)
{
    free(plan->inputs.items);
    free(plan->outputs.items);
    free(plan->moved_attrs.items);
    free(plan->extra_nodes.items);
    arena_free(&plan->arena);
}

static void put_extra_node(Writer *writer, Message *graph, const ExtraNode *extra)
{
    Message attr = {0}, output = {0};
    if (extra->attr) {
        put_bytes(&attr, ATTRIBUTE_NAME, str_of(extra->attr));
        put_int(&attr, ATTRIBUTE_INT, (uint64_t)extra->attr_value);
        put_int(&attr, ATTRIBUTE_KIND, ATTR_INT);
    }
    Str input = extra->input ? str_of(extra->input) : writer_name(writer, extra->source);
    put_simple_node(graph, extra->op, (Str[]){input, input}, extra->input_count,
                    str_of(extra->output), extra->attr ? &attr : NULL);
    if (extra->is_output) {
        put_bytes(&output, INFO_NAME, str_of(extra->output));
        put_message(graph, GRAPH_OUTPUT, &output);
    }
}

static void put_main_graph(Writer *writer, Message *graph)
{
    const WritePlan *plan = writer->plan;
    const Model *model = writer->model;
    FOR_IDS (node, plan->nodes)
        for (GraphId id = model_node(model, node)->graph;
             id != MAIN_GRAPH && !writer->is_lifted[id];
             id = model_node(model, model_graph(model, id)->owner)->graph)
            writer->has_lifted = writer->is_lifted[id] = true;
    for (GraphId id = 0; id < model->graphs.count && plan->is_inlined; id++)
        writer->has_lifted |= plan->is_inlined[id];
    for (uint32_t i = 0; i < plan->inputs.count; i++)
        writer->is_port[plan->inputs.items[i].value] =
            model_value(model, plan->inputs.items[i].value)->kind != VALUE_INITIALIZER ||
            plan->inputs.items[i].type;
    for (uint32_t i = 0; i < plan->outputs.count; i++)
        writer->is_port[plan->outputs.items[i].value] |=
            model_value(model, plan->outputs.items[i].value)->kind != VALUE_INITIALIZER;
    // A function that was cut open reads its caller's operands.
    for (ValueId value = 0; value < model->values.count && writer->has_lifted; value++)
        if (writer->is_lifted[model_value(model, value)->graph] &&
            model_value(model, value)->kind == VALUE_INPUT &&
            graph_is_call(model, model_value(model, value)->graph) && !writer->is_port[value])
            writer->same_as[value] = value_argument(model, value);
    put_nodes(writer, graph, plan->nodes);
    for (uint32_t i = 0; i < plan->extra_nodes.count; i++)
        put_extra_node(writer, graph, &plan->extra_nodes.items[i]);
    Str name = model_graph(model, MAIN_GRAPH)->name;
    put_bytes(graph, GRAPH_NAME, name.length && !plan->is_withheld ? name : STR("main"));
    for (uint32_t i = 0; i < plan->inputs.count + plan->outputs.count; i++)
        put_port(writer, graph, i < plan->inputs.count ? GRAPH_INPUT : GRAPH_OUTPUT,
                 i < plan->inputs.count ? plan->inputs.items[i]
                                        : plan->outputs.items[i - plan->inputs.count]);
    for (GraphId id = 0; id < model->graphs.count; id++)
        if (id == MAIN_GRAPH || writer->is_lifted[id])
            put_values(writer, graph, id);
    put_message(graph, 0, &writer->initializers);
}

// Nodes that come out of a function bring the domains that only it imported.
static void put_opsets(const Writer *writer, Message *copy)
{
    const Model *model = writer->model;
    Interner domains = {0};
    for (uint32_t source = 0; source <= (writer->has_lifted ? model->functions.count : 0);
         source++) {
        Opsets opsets = source ? model->functions.items[source - 1].opsets : model->opsets;
        for (uint32_t i = 0; i < opsets.count; i++) {
            Message opset = {0};
            uint32_t known = domains.keys.count;
            if (intern(&domains, opsets.items[i].domain) < known)
                continue;
            put_bytes(&opset, OPSET_DOMAIN, opsets.items[i].domain);
            put_int(&opset, OPSET_VERSION,
                    (uint64_t)opsets_version(opsets, opsets.items[i].domain));
            put_message(copy, MODEL_OPSET, &opset);
        }
    }
    interner_free(&domains);
}

static Writer new_writer(const WritePlan *plan, const char *data_name)
{
    const Model *model = plan->model;
    Writer writer = {plan, model, .data_name = data_name};
    writer.same_as = ARENA_NEW(&writer.arena, ValueId, model->values.count);
    writer.names = ARENA_NEW(&writer.arena, Str, model->values.count);
    writer.is_read = ARENA_NEW(&writer.arena, bool, model->values.count);
    writer.is_port = ARENA_NEW(&writer.arena, bool, model->values.count);
    writer.is_lifted = ARENA_NEW(&writer.arena, bool, model->graphs.count);
    writer.needs_function = ARENA_NEW(&writer.arena, bool, model->functions.count);
    for (ValueId value = 0; value < model->values.count; value++)
        writer.same_as[value] = value;
    return writer;
}

static Message encode_model(Writer *writer)
{
    const Model *model = writer->model;
    const WritePlan *plan = writer->plan;
    Message copy = {0}, graph = {0};
    put_int(&copy, MODEL_IR_VERSION,
            (uint64_t)(model->ir_version > 0 ? GREATER(model->ir_version, IR_WITH_FREE_INITIALIZERS)
                                             : 0));
    uint64_t kept = FIELD_BIT(MODEL_PRODUCER) | FIELD_BIT(MODEL_PRODUCER_VERSION);
    put_fields(&copy, model->file.bytes,
               plan->is_withheld ? kept
                                 : kept | FIELD_BIT(MODEL_DOMAIN) | FIELD_BIT(MODEL_VERSION) |
                                       FIELD_BIT(MODEL_DOC) | FIELD_BIT(MODEL_PROPERTY),
               true);
    put_main_graph(writer, &graph);
    put_message(&copy, MODEL_GRAPH, &graph);
    put_opsets(writer, &copy);
    // A function is copied whole, with its constants and comments, so a private copy has none.
    for (uint32_t function = 0; function < model->functions.count && !plan->is_withheld; function++)
        if (writer->needs_function[function] || model->functions.items[function].is_recursive ||
            (plan->keeps_unused && !writer->has_lifted))
            put_bytes(&copy, MODEL_FUNCTION, model->functions.items[function].message);
    return copy;
}

static void free_writer(Writer *writer, Message *copy)
{
    interner_free(&writer->taken_values);
    interner_free(&writer->taken_nodes);
    interner_free(&writer->literal_keys);
    free(writer->literal_names.items);
    message_free(&writer->data);
    message_free(copy);
    arena_free(&writer->arena);
}

bool model_write(const WritePlan *plan, FILE *stream, Error *error)
{
    Writer writer = new_writer(plan, NULL);
    Message copy = encode_model(&writer);
    bool is_written = message_write(plan->model, &copy, stream, error);
    free_writer(&writer, &copy);
    return is_written;
}

static bool draft_message(const Model *model, const Message *message, const char *path,
                          OutputFile *output, Error *error)
{
    return model_guard_output(model, path, error) && output_open(output, path, error) &&
           message_write(model, message, output->stream, error) &&
           ((!fflush(output->stream) && !ferror(output->stream)) || output_commit(output, error));
}

bool model_save(const WritePlan *plan, const char *path, bool *has_data_file, Error *error)
{
    Arena arena = {0};
    const char *data_path = arena_printf(&arena, "%s.data", path), *slash = strrchr(data_path, '/');
    Writer writer = new_writer(plan, NULL);
    Message copy = encode_model(&writer);
    *has_data_file = message_size(&copy) >= INT32_MAX;
    if (*has_data_file) {
        free_writer(&writer, &copy);
        writer = new_writer(plan, slash ? slash + 1 : data_path);
        copy = encode_model(&writer);
    }
    // Both are written out before either gets its name.
    OutputFile output = {0}, data = {0};
    bool is_saved =
        draft_message(plan->model, &copy, path, &output, error) &&
        (!*has_data_file || draft_message(plan->model, &writer.data, data_path, &data, error)) &&
        file_is_unchanged(&plan->model->file, error) &&
        (!*has_data_file || output_commit(&data, error)) && output_commit(&output, error);
    output_discard(&output);
    output_discard(&data);
    free_writer(&writer, &copy);
    arena_free(&arena);
    return is_saved;
}
