// The author's module tree, from node names and from the metadata of PyTorch's dynamo exporter.
#include "analyses.h"
#include <ctype.h>
#include <stdlib.h>

enum { DEEPEST_MODULE = 40, LONGEST_NAME = 256 };

typedef struct {
    Str name, class_name;
    uint32_t parent, depth, calls;
    bool has_own_weights;
} Draft;

typedef struct {
    Document *document;
    const Model *model;
    VEC(Draft) drafts;
    Interner keys; // A parent's id and a name, for each draft.
    Arena arena;
    Text key;
    uint32_t *of_node, *of_graph;
    Str last_path; // Neighbours mostly share their module.
    uint32_t last_base, last_module;
} Builder;

static Str key_for(Builder *builder, uint32_t parent, Str name)
{
    text_clear(&builder->key);
    text_add_str(&builder->key, BYTES_OF(parent));
    text_add_str(&builder->key, name);
    return text_str(&builder->key);
}

static uint32_t child_named(Builder *builder, uint32_t parent, Str name)
{
    uint32_t depth = parent == NO_ID ? 0 : builder->drafts.items[parent].depth + 1;
    if (parent != NO_ID && (!name.length || depth > DEEPEST_MODULE))
        return parent;
    name.length = LESSER(name.length, LONGEST_NAME);
    uint32_t id = intern_copy(&builder->keys, key_for(builder, parent, name), &builder->arena);
    if (id == builder->drafts.count)
        VEC_PUSH(builder->drafts, (Draft){name, .parent = parent, .depth = depth, .calls = 1});
    return id;
}

// Both exporters repeat the parent in a child's name: layer1/layer1.0, or 'a', 'a.b'.
static Str without_parent(Str name, Str parent)
{
    bool repeats = parent.length && name.length > parent.length &&
                   name.data[parent.length] == '.' &&
                   str_equal(str_slice(name, 0, parent.length), parent);
    return repeats ? str_slice(name, parent.length + 1, name.length) : name;
}

static uint32_t module_from_name(Builder *builder, uint32_t base, Str name)
{
    name = str_split(&name, ';'); // TensorFlow's converters join the names of fused nodes.
    const char *slash = name.length ? memrchr(name.data, '/', name.length) : NULL;
    if (!slash)
        return NO_ID;
    Str path = str_slice(name, 0, (size_t)(slash - name.data)), previous = STR("");
    if (base == builder->last_base && str_equal(path, builder->last_path))
        return builder->last_module;
    builder->last_path = path;
    builder->last_base = base;
    while (path.length) {
        Str part = str_split(&path, '/');
        base = child_named(builder, base, without_parent(part, previous));
        previous = part;
    }
    return builder->last_module = base;
}

// The next item of a Python list of strings.
static Str next_quoted(Str *list)
{
    str_split(list, '\'');
    return str_split(list, '\'');
}

static uint32_t module_from_metadata(Builder *builder, uint32_t module, NodeId node)
{
    Str scopes = node_property(builder->model, node, "pkg.torch.onnx.name_scopes"),
        previous = STR("");
    if (!scopes.length)
        return NO_ID;
    Str classes = node_property(builder->model, node, "pkg.torch.onnx.class_hierarchy");
    // The last entry is the call that made the node, not a module.
    for (Str scope = next_quoted(&scopes); str_contains(scopes, "'");
         previous = scope, scope = next_quoted(&scopes)) {
        module = child_named(builder, module, without_parent(scope, previous));
        Str class_name = next_quoted(&classes);
        const char *dot =
            class_name.length ? memrchr(class_name.data, '.', class_name.length) : NULL;
        builder->drafts.items[module].class_name =
            str_slice(class_name, dot ? (size_t)(dot - class_name.data) + 1 : 0, class_name.length);
    }
    return module;
}

static uint32_t module_for_call(Builder *builder, NodeId call)
{
    Str name = model_node(builder->model, call)->name, type = node_op(builder->model, call)->type;
    // TorchScript names a call /path/Class, where the path is already the module.
    bool is_named = builder->of_node[call] && str_contains(name, "/") &&
                    !builder->drafts.items[builder->of_node[call]].class_name.length;
    const char *slash = name.length ? memrchr(name.data, '/', name.length) : NULL;
    Str own = str_slice(name, slash ? (size_t)(slash - name.data) + 1 : 0, name.length);
    uint32_t module = is_named
                          ? builder->of_node[call]
                          : child_named(builder, builder->of_node[call], own.length ? own : type);
    builder->drafts.items[module].class_name = type;
    return builder->of_node[call] = module;
}

// Optimisers add nodes that say nothing. One belongs with what it feeds, or else with what feeds
// it.
static void inherit_modules(Builder *builder, GraphId graph)
{
    const Model *model = builder->model;
    IdList order = graph_order(model, graph);
    for (uint32_t i = order.count; i--;) {
        ValueId output = node_output(model, order.items[i], 0);
        uint32_t *module = &builder->of_node[order.items[i]];
        if (*module == NO_ID && output != NO_ID && value_consumers(model, output).count)
            *module = builder->of_node[value_consumers(model, output).items[0]];
    }
    FOR_IDS (node, order) {
        NodeId producer = builder->of_node[node] == NO_ID
                              ? value_producer(model, node_input(model, node, 0))
                              : node;
        builder->of_node[node] = producer != NO_ID && builder->of_node[producer] != NO_ID
                                     ? builder->of_node[producer]
                                     : builder->of_graph[graph];
    }
}

static void place_nodes(Builder *builder)
{
    const Model *model = builder->model;
    for (GraphId id = 0; id < model->graphs.count; id++) {
        const Graph *graph = model_graph(model, id);
        builder->of_graph[id] = id == MAIN_GRAPH           ? 0
                                : graph_is_call(model, id) ? module_for_call(builder, graph->owner)
                                                           : builder->of_node[graph->owner];
        uint32_t base = graph->function == NO_ID ? 0 : builder->of_graph[id];
        FOR_SPAN (node, graph->nodes) {
            uint32_t module = module_from_name(builder, base, model_node(model, node)->name);
            builder->of_node[node] =
                module != NO_ID ? module : module_from_metadata(builder, base, node);
        }
        inherit_modules(builder, id);
    }
}

static void mark_weight_owners(Builder *builder)
{
    const Model *model = builder->model;
    for (WeightId weight = 0; weight < model->weights.count; weight++) {
        IdList readers = value_consumers(model, model->weights.items[weight].value);
        if (!readers.count || model->weights.items[weight].tensor.count <= 1 ||
            elem_is_integer(model->weights.items[weight].tensor.elem))
            continue;
        for (uint32_t module = builder->of_node[readers.items[0]]; module != NO_ID;
             module = builder->drafts.items[module].parent)
            builder->drafts.items[module].has_own_weights = true;
    }
}

// TorchScript calls the second run of `attn` attn_1. A module with weights of its own is another.
static uint32_t merged_draft(Builder *builder, uint32_t id, const uint32_t *merged)
{
    Draft draft = builder->drafts.items[id];
    size_t stem = draft.name.length;
    while (stem && isdigit((uint8_t)draft.name.data[stem - 1]))
        stem--;
    uint32_t parent = merged[draft.parent], first = NO_ID;
    if (stem > 1 && stem < draft.name.length && draft.name.data[stem - 1] == '_' &&
        !draft.has_own_weights)
        first = intern_find(&builder->keys,
                            key_for(builder, parent, str_slice(draft.name, 0, stem - 1)));
    uint32_t target =
        first != NO_ID && first < id ? merged[first] : child_named(builder, parent, draft.name);
    builder->drafts.items[target].calls += target != id && first != NO_ID;
    return target < id ? merged[target] : target;
}

static void merge_repeated_calls(Builder *builder)
{
    uint32_t count = builder->drafts.count, *merged = ALLOCATE(uint32_t, count);
    for (uint32_t id = 1; id < count; id++)
        merged[id] = merged_draft(builder, id, merged);
    for (NodeId node = 0; node < builder->model->nodes.count; node++)
        builder->of_node[node] = merged[builder->of_node[node]];
    free(merged);
}

// Where names do not show a loop, its nodes get a module of their own.
static void show_repeats(Builder *builder)
{
    const Repeats *repeats = document_repeats(builder->document);
    for (uint32_t i = 0; i < repeats->count; i++) {
        const Repeat *repeat = &repeats->items[i];
        uint32_t loop = NO_ID, shared = builder->of_node[repeat->nodes.items[0]];
        bool is_shown = false;
        for (uint32_t k = 0; k < repeat->period; k++)
            for (uint32_t module = builder->of_node[repeat->nodes.items[k]]; module != NO_ID;
                 module = builder->drafts.items[module].parent)
                is_shown |= builder->drafts.items[module].calls >= repeat->count;
        FOR_IDS (node, is_shown ? (IdList){0} : repeat->nodes)
            while (shared && builder->of_node[node] != shared &&
                   builder->drafts.items[builder->of_node[node]].parent != shared)
                shared = builder->drafts.items[shared].parent;
        if (!is_shown)
            loop = child_named(
                builder, shared,
                str_of(arena_printf(&builder->document->arena, i ? "(loop %u)" : "(loop)", i + 1)));
        FOR_IDS (node, is_shown ? (IdList){0} : repeat->nodes) {
            builder->of_node[node] = loop;
            builder->drafts.items[loop].calls = repeat->count;
        }
    }
}

static void publish(Builder *builder, Modules *modules, const Groups *children, uint32_t id,
                    uint32_t parent, uint32_t *final_ids)
{
    const Draft *draft = &builder->drafts.items[id];
    Arena *arena = &builder->document->arena;
    const char *above = parent == NO_ID ? "" : modules->list.items[parent].path;
    final_ids[id] = modules->list.count;
    VEC_PUSH(modules->list,
             (Module){draft->name, draft->class_name,
                      parent == NO_ID ? ""
                                      : arena_printf(arena, "%s%s%s", above, *above ? "." : "",
                                                     arena_string(&builder->arena, draft->name)),
                      parent, draft->depth, .calls = draft->calls});
    FOR_IDS (child, groups_at(children, id))
        publish(builder, modules, children, child, final_ids[id], final_ids);
    modules->list.items[final_ids[id]].end = modules->list.count;
}

// Keeps the drafts that hold nodes, numbered so that each one's descendants follow it.
static void publish_all(Builder *builder, Modules *modules)
{
    uint32_t count = builder->drafts.count, *parents = ids_unset(count),
             *final_ids = ALLOCATE(uint32_t, count);
    for (NodeId node = 0; node < builder->model->nodes.count; node++)
        for (uint32_t id = builder->of_node[node]; id && parents[id] == NO_ID; id = parents[id])
            parents[id] = builder->drafts.items[id].parent;
    Groups children = groups_make(parents, count, count);
    publish(builder, modules, &children, 0, NO_ID, final_ids);
    for (NodeId node = 0; node < builder->model->nodes.count; node++)
        builder->of_node[node] = final_ids[builder->of_node[node]];
    modules->of_node = builder->of_node;
    modules->nodes =
        groups_make(modules->of_node, builder->model->nodes.count, modules->list.count);
    groups_free(&children);
    free(parents);
    free(final_ids);
}

void find_modules(Document *document, Modules *modules)
{
    const Model *model = document->model;
    Builder builder = {document, model, .of_node = ids_unset(model->nodes.count),
                       .of_graph = ALLOCATE(uint32_t, model->graphs.count), .last_base = NO_ID};
    child_named(&builder, NO_ID, STR("(model)"));
    place_nodes(&builder);
    mark_weight_owners(&builder);
    merge_repeated_calls(&builder);
    show_repeats(&builder);
    publish_all(&builder, modules);
    free(builder.drafts.items);
    free(builder.key.data);
    free(builder.of_graph);
    interner_free(&builder.keys);
    arena_free(&builder.arena);
}

IdList module_nodes(const Modules *modules, uint32_t module)
{
    const uint32_t *starts = modules->nodes.starts;
    return (IdList){modules->nodes.items + starts[module],
                    starts[modules->list.items[module].end] - starts[module]};
}
