// Chooses a part of a model: a neighbourhood, the paths between two values, a query or a module.
#include "analyses.h"
#include <stdlib.h>

enum { USUAL_DEPTH = 3, MOST_READERS_FOLLOWED = 12 };

typedef struct {
    Document *document;
    const Model *model;
    bool *is_chosen; // By NodeId.
} Marks;

static void finish(const Marks *marks, Selection *selection)
{
    for (uint32_t i = 0; i < marks->model->nodes.count; i++)
        if (marks->is_chosen[marks->model->order[i]])
            VEC_PUSH(selection->nodes, marks->model->order[i]);
    free(marks->is_chosen);
}

typedef struct {
    NodeId node;
    int64_t steps_left;
} Reached;

// Breadth first, so that each node is reached with the most steps left.
static void spread(const Marks *marks, IdList starts, bool goes_forward, int64_t depth)
{
    const Model *model = marks->model;
    const uint8_t *roles = document_roles(marks->document)->nodes;
    bool *is_seen = ALLOCATE(bool, model->nodes.count), is_bounded = depth < INT64_MAX;
    VEC(Reached) queue = {0};
    FOR_IDS (node, starts)
        VEC_PUSH(queue, (Reached){node, depth});
    for (uint32_t at = 0; at < queue.count; at++) {
        Reached here = queue.items[at];
        marks->is_chosen[here.node] = true;
        FOR_IDS (value, here.steps_left <= 0 ? (IdList){0}
                        : goes_forward       ? node_outputs(model, here.node)
                                             : node_reads(model, here.node)) {
            NodeId producer = value_producer(model, value);
            IdList next = value == NO_ID ? (IdList){0}
                          : goes_forward ? value_consumers(model, value)
                                         : (IdList){&producer, producer != NO_ID};
            next.count = is_bounded ? LESSER(next.count, MOST_READERS_FOLLOWED) : next.count;
            FOR_IDS (node, next) {
                // A neighbourhood of real work takes in plumbing only where it feeds the focus.
                bool is_aside = is_bounded && is_plumbing(roles[node]) &&
                                !is_plumbing(roles[starts.items[0]]) &&
                                (goes_forward || at >= starts.count);
                if (is_seen[node] || is_aside ||
                    model_node(model, node)->graph != model_node(model, here.node)->graph)
                    continue;
                is_seen[node] = true;
                VEC_PUSH(queue, (Reached){node, here.steps_left - 1});
            }
        }
    }
    free(queue.items);
    free(is_seen);
}

static Marks new_marks(Document *document)
{
    return (Marks){document, document->model, ALLOCATE(bool, document->model->nodes.count)};
}

static void mark_around(const Marks *marks, IdList starts, int64_t depth)
{
    spread(marks, starts, true, depth < 0 ? USUAL_DEPTH : depth);
    spread(marks, starts, false, depth < 0 ? USUAL_DEPTH : depth);
}

void select_around(Document *document, NodeId node, int64_t depth, Selection *selection)
{
    Marks marks = new_marks(document);
    *selection =
        (Selection){.focus = node,
                    .title = arena_printf(&document->arena, "around %s",
                                          node_label(document->model, node, &document->arena))};
    mark_around(&marks, (IdList){&node, 1}, depth);
    finish(&marks, selection);
}

void select_listed(Document *document, IdList nodes, const char *title, Selection *selection)
{
    Marks marks = new_marks(document);
    *selection = (Selection){.focus = NO_ID, .title = title};
    FOR_IDS (node, nodes)
        marks.is_chosen[node] = true;
    finish(&marks, selection);
}

static bool mark_query(const Marks *marks, const char *text, Error *error)
{
    Query *query = query_parse(marks->document, str_of(text), error);
    for (NodeId node = 0; query && node < marks->model->nodes.count; node++)
        marks->is_chosen[node] = query_matches(query, (Subject){node, NO_ID});
    query_free(query);
    return query != NULL;
}

// A call, If or Loop by its name; else a function's first call; else a module.
static bool mark_inside(const Marks *marks, const char *name, Error *error)
{
    const Model *model = marks->model;
    Named named;
    NodeId owner = model_find(model, str_of(name), &named, error) ? named.node : NO_ID;
    for (NodeId node = 0; node < model->nodes.count && owner == NO_ID; node++)
        owner = node_callee(model, node) != NO_ID && str_is(node_op(model, node)->type, name)
                    ? node
                    : NO_ID;
    error->message[0] = '\0';
    if (owner == NO_ID || !model_node(model, owner)->bodies.count)
        return mark_query(marks, arena_printf(&marks->document->arena, "in:\"%s\"", name), error);
    FOR_SPAN (body, model_node(model, owner)->bodies)
        FOR_SPAN (node, model_graph(model, body)->nodes)
            marks->is_chosen[node] = true;
    return true;
}

typedef enum { BY_AROUND, BY_FROM, BY_TO, BY_INSIDE, BY_WHERE, WAY_COUNT } Way;

static bool mark_by_name(const Marks *marks, Way way, const char *name, int64_t depth,
                         NodeId *focus, Error *error)
{
    Named named;
    if (!model_find(marks->model, str_of(name), &named, error))
        return false;
    // What lies after a value starts at its readers; what lies after a node includes the node.
    bool is_value =
        named.value != NO_ID && str_is(model_value(marks->model, named.value)->name, name);
    IdList starts = named.node == NO_ID || (way == BY_FROM && is_value)
                        ? value_consumers(marks->model, named.value)
                        : (IdList){&named.node, 1};
    if (way == BY_AROUND && starts.count) {
        *focus = starts.items[0];
        mark_around(marks, starts, depth);
    } else if (way == BY_FROM || named.node != NO_ID) {
        spread(marks, starts, way == BY_FROM, INT64_MAX);
    }
    return true;
}

bool select_nodes(Document *document, const SelectionRequest *request, Selection *selection,
                  Error *error)
{
    static const char *const words[WAY_COUNT] = {"around", "from", "to", "inside", "where"};
    const char *const names[WAY_COUNT] = {request->around, request->from, request->to,
                                          request->inside, request->where};
    Marks all = new_marks(document);
    Text title = {0};
    bool is_found = true;
    *selection = (Selection){.focus = NO_ID, .is_whole = true, .has_end = request->to};
    memset(all.is_chosen, true, document->model->nodes.count);
    for (Way way = BY_AROUND; way < WAY_COUNT && is_found; way++) {
        if (!names[way])
            continue;
        Marks own = new_marks(document);
        is_found = way == BY_WHERE    ? mark_query(&own, names[way], error)
                   : way == BY_INSIDE ? mark_inside(&own, names[way], error)
                                      : mark_by_name(&own, way, names[way], request->depth,
                                                     &selection->focus, error);
        for (NodeId node = 0; node < document->model->nodes.count; node++)
            all.is_chosen[node] &= own.is_chosen[node];
        free(own.is_chosen);
        text_printf(&title, "%s%s %s", title.length ? " " : "", words[way],
                    arena_safe(&document->arena, str_of(names[way])));
        selection->is_whole = false;
    }
    selection->title = text_finish(&title, &document->arena);
    finish(&all, selection);
    if (is_found && (selection->nodes.count || selection->is_whole))
        return true;
    free(selection->nodes.items);
    return is_found && error_set(error, "no node lies %s", selection->title);
}
