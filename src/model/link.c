// Indexes the loaded graphs: what subgraphs capture, who reads each value, and an order to run in.
#include "loader.h"
#include <stdlib.h>

typedef struct {
    NodeId node;
    uint32_t next_read;
} Visit;

enum { UNSEEN, VISITING, PLACED };

static void capture(Model *model, NodeId owner, GraphId body, IdList reads, NodeId *captured_by,
                    IdVec *captures)
{
    FOR_IDS (value, reads) {
        if (value != NO_ID && model_value(model, value)->graph != body &&
            captured_by[value] != owner) {
            captured_by[value] = owner;
            VEC_PUSH(*captures, value);
        }
    }
}

// Inner nodes have higher ids, so going backwards finds their captures before their owners need
// them.
static void add_captures(Model *model)
{
    NodeId *captured_by = ids_unset(model->values.count);
    IdVec captures = {0};
    for (NodeId id = model->nodes.count; id--;) {
        Node *node = &model->nodes.items[id];
        captures.count = 0;
        FOR_SPAN (body, node->bodies) {
            if (graph_is_call(model, body))
                continue;
            FOR_SPAN (inner, model_graph(model, body)->nodes)
                capture(model, id, body, node_reads(model, inner), captured_by, &captures);
            capture(model, id, body, graph_outputs(model, body), captured_by, &captures);
        }
        if (!captures.count)
            continue;
        Span old = {node->first_operand, node->output_count + node->input_count};
        node->first_operand = model->operands.count;
        node->capture_count = captures.count;
        FOR_SPAN (operand, old)
            VEC_PUSH(model->operands, model->operands.items[operand]);
        FOR_IDS (value, ids_of(captures))
            VEC_PUSH(model->operands, value);
    }
    free(captures.items);
    free(captured_by);
}

static void add_consumers(Model *model)
{
    uint32_t *values = ids_unset(model->operands.count),
             *readers = ALLOCATE(uint32_t, model->operands.count), count = 0;
    NodeId *last_reader = ids_unset(model->values.count);
    for (NodeId node = 0; node < model->nodes.count; node++) {
        FOR_IDS (value, node_reads(model, node)) {
            if (value == NO_ID || last_reader[value] == node)
                continue;
            last_reader[value] = readers[count] = node;
            values[count++] = value;
            NodeId producer = value_producer(model, value);
            Graph *graph = &model->graphs.items[model_node(model, node)->graph];
            if (producer != NO_ID && producer >= node && graph->first_unsorted == NO_ID)
                graph->first_unsorted = node;
        }
    }
    model->consumers = groups_make(values, count, model->values.count);
    for (uint32_t i = 0; i < count; i++)
        model->consumers.items[i] = readers[model->consumers.items[i]];
    free(values);
    free(readers);
    free(last_reader);
}

// Depth first from each node in file order, which moves as few nodes as it can.
static void sort_graph(Model *model, GraphId graph)
{
    Span nodes = model_graph(model, graph)->nodes;
    uint8_t *states = ALLOCATE(uint8_t, nodes.count);
    bool *is_entry = ALLOCATE(bool, nodes.count);
    VEC(Visit) stack = {0};
    uint32_t placed = nodes.first;
    FOR_SPAN (root, nodes) {
        if (states[root - nodes.first] == UNSEEN)
            VEC_PUSH(stack, (Visit){root, 0});
        while (stack.count) {
            Visit *top = &stack.items[stack.count - 1];
            IdList reads = node_reads(model, top->node);
            states[top->node - nodes.first] = top->next_read < reads.count ? VISITING : PLACED;
            if (top->next_read == reads.count) {
                model->order[placed++] = stack.items[--stack.count].node;
                continue;
            }
            NodeId producer = value_producer(model, reads.items[top->next_read++]);
            if (producer == NO_ID || model_node(model, producer)->graph != graph)
                continue;
            if (states[producer - nodes.first] == UNSEEN) {
                VEC_PUSH(stack, (Visit){producer, 0});
            } else if (states[producer - nodes.first] == VISITING &&
                       !is_entry[producer - nodes.first]) {
                is_entry[producer - nodes.first] = true;
                VEC_PUSH(model->cycle_entries, producer);
            }
        }
    }
    free(stack.items);
    free(is_entry);
    free(states);
}

void link_graphs(Model *model)
{
    if (model->graphs.count > 1)
        add_captures(model);
    for (GraphId graph = 0; graph < model->graphs.count; graph++)
        model->graphs.items[graph].first_unsorted = NO_ID;
    add_consumers(model);
    model->order = ALLOCATE(NodeId, model->nodes.count);
    for (NodeId node = 0; node < model->nodes.count; node++)
        model->order[node] = node;
    for (GraphId graph = 0; graph < model->graphs.count; graph++)
        if (model_graph(model, graph)->first_unsorted != NO_ID)
            sort_graph(model, graph);
}
