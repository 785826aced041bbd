// Chooses a picture's boxes. A large graph loses its shape arithmetic first, and then folds into
// repeated blocks, modules and runs of nodes until it fits a page.
#include "picture.h"
#include <stdlib.h>

enum {
    MOST_WITH_PLUMBING = 60,
    MOST_UNFOLDED = 320,
    MOST_UNFOLDED_IN_WHOLE = 120,
    MOST_BOXES = 70,
    LOOP_CALLS = 8,
    MOST_BOXES_WHEN_ASKED = 30
};

typedef struct {
    Document *document;
    const Modules *modules;
    const Roles *roles;
    IdVec nodes;         // Those to draw.
    uint32_t *own, *all; // By module: its nodes among those, without and with the modules inside.
    bool *is_open;
    uint32_t *repeat_of; // By node.
    uint32_t run_length; // Of loose nodes that share a box.
} Folder;

static void choose_nodes(Folder *folder, const Selection *selection, bool folds, Units *units)
{
    const Model *model = folder->document->model;
    const uint8_t *roles = folder->roles->nodes;
    uint32_t working = 0, shown = 0;
    FOR_IDS (node, ids_of(selection->nodes)) {
        bool is_in_view = !selection->is_whole || model_node(model, node)->graph == MAIN_GRAPH;
        working += is_in_view && !is_plumbing(roles[node]);
        shown += is_in_view && node_inputs(model, node).count;
    }
    bool hides = working && (folds || shown > MOST_WITH_PLUMBING);
    FOR_IDS (node, ids_of(selection->nodes)) {
        // A constant is written inside the box that reads it.
        bool is_constant =
            shown && !node_reads(model, node).count && !(roles[node] & (FROM_DATA | IS_FAILED));
        if (selection->is_whole && model_node(model, node)->graph != MAIN_GRAPH)
            continue;
        if (node == selection->focus || !(is_constant || (hides && is_plumbing(roles[node]))))
            VEC_PUSH(folder->nodes, node);
        else
            units->hidden += !is_constant;
    }
}

static uint32_t boxes_inside(const Folder *folder, uint32_t module)
{
    const Module *list = folder->modules->list.items;
    uint32_t count = folder->own[module];
    for (uint32_t child = module + 1; child < list[module].end; child = list[child].end)
        count += folder->all[child] > 0;
    return count;
}

// Level by level, so that layers which are alike are drawn alike.
static void open_modules(Folder *folder, uint32_t budget)
{
    const Modules *modules = folder->modules;
    uint32_t boxes = 1;
    for (uint32_t depth = 0, added = 1, opened = 1; opened; depth++) {
        added = opened = 0;
        for (int pass = 0; pass < 2; pass++) {
            for (uint32_t id = 0; id < modules->list.count; id++) {
                const Module *module = &modules->list.items[id];
                if (module->depth != depth || !folder->all[id] ||
                    (id && (!folder->is_open[module->parent] || module->calls >= LOOP_CALLS)))
                    continue;
                added += pass ? 0 : boxes_inside(folder, id) - 1;
                folder->is_open[id] = pass && (boxes + added <= budget || boxes < 3);
                opened += folder->is_open[id];
            }
        }
        boxes += opened ? added : 0;
    }
    folder->run_length = boxes > 2 * budget ? (boxes + budget - 1) / budget : 1;
}

static void count_by_module(Folder *folder)
{
    const Repeats *repeats = document_repeats(folder->document);
    for (uint32_t i = 0; i < repeats->count; i++)
        FOR_IDS (node, repeats->items[i].nodes)
            folder->repeat_of[node] = i;
    FOR_IDS (node, ids_of(folder->nodes))
        folder->own[folder->modules->of_node[node]] += folder->repeat_of[node] == NO_ID;
    for (uint32_t id = folder->modules->list.count; id--;) {
        folder->all[id] += folder->own[id];
        if (id)
            folder->all[folder->modules->list.items[id].parent] += folder->all[id];
    }
}

static uint32_t closed_module(const Folder *folder, NodeId node)
{
    uint32_t closed = NO_ID;
    for (uint32_t id = folder->modules->of_node[node]; id != NO_ID;
         id = folder->modules->list.items[id].parent)
        closed = folder->is_open[id] ? closed : id;
    return closed != NO_ID && folder->all[closed] > 1 ? closed : NO_ID;
}

static uint32_t add_unit(Units *units, NodeId node, uint32_t module, const char *title)
{
    VEC_PUSH(units->list, (Unit){node, node, 0, module, title, NO_ID});
    return units->list.count - 1;
}

// A module that is called again, after others, gets another box, so that no edge runs backwards.
static bool reads_later_unit(const Model *model, const Units *units, NodeId node, uint32_t unit)
{
    FOR_IDS (value, node_reads(model, node)) {
        NodeId producer = value_producer(model, value);
        if (producer != NO_ID && units->of_node[producer] != NO_ID &&
            units->of_node[producer] > unit)
            return true;
    }
    return false;
}

static void assign_folded(Folder *folder, NodeId focus, Units *units)
{
    const Module *modules = folder->modules->list.items;
    const Repeats *repeats = document_repeats(folder->document);
    uint32_t *of_module = ids_unset(folder->modules->list.count),
             *of_repeat = ids_unset(repeats->count), run = NO_ID, run_boxes = 0;
    FOR_IDS (node, ids_of(folder->nodes)) {
        uint32_t repeat = folder->repeat_of[node], module = closed_module(folder, node),
                 alone = NO_ID;
        uint32_t *unit = node == focus     ? &alone
                         : repeat != NO_ID ? &of_repeat[repeat]
                         : module != NO_ID ? &of_module[module]
                                           : &alone;
        bool is_loop = module != NO_ID && modules[module].calls >= LOOP_CALLS;
        if (repeat == NO_ID && !is_loop && units->list.count < MOST_UNFOLDED / 2 &&
            reads_later_unit(folder->document->model, units, node, *unit))
            *unit = NO_ID;
        if (*unit == NO_ID && folder->run_length > 1 && repeat == NO_ID && node != focus) {
            run =
                run_boxes++ % folder->run_length ? run : add_unit(units, node, 0, "A run of nodes");
            *unit = run;
        } else if (*unit == NO_ID && unit == &alone) {
            alone = add_unit(units, node, folder->modules->of_node[node], NULL);
        } else if (*unit == NO_ID && repeat != NO_ID) {
            *unit = add_unit(
                units, node, 0,
                arena_printf(&units->arena, "Repeated block x%u", repeats->items[repeat].count));
        } else if (*unit == NO_ID) {
            const char *name = arena_safe(&units->arena, modules[module].name);
            *unit = add_unit(
                units, node, module ? modules[module].parent : 0,
                is_loop ? arena_printf(&units->arena, "%s x%u", name, modules[module].calls)
                        : name);
        }
        units->of_node[node] = *unit;
    }
    free(of_module);
    free(of_repeat);
}

static void total_units(const Folder *folder, Units *units)
{
    const Model *model = folder->document->model;
    FOR_IDS (node, ids_of(folder->nodes)) {
        Unit *unit = &units->list.items[units->of_node[node]];
        unit->last = node;
        unit->count++;
        unit->failed =
            unit->failed == NO_ID && folder->roles->nodes[node] & IS_FAILED ? node : unit->failed;
        unit->time_us += folder->document->profile
                             ? profile_time_with_bodies(folder->document->profile, model, node)
                             : 0;
        FOR_IDS (value, node_inputs(model, node))
            if (value != NO_ID && model_value(model, value)->weight != NO_ID &&
                value_consumers(model, value).items[0] == node)
                unit->parameters +=
                    (double)model->weights.items[model_value(model, value)->weight].tensor.count;
    }
}

void units_make(Document *document, const Selection *selection, bool folds, Units *units)
{
    const Modules *modules = document_modules(document);
    uint32_t node_count = document->model->nodes.count, module_count = modules->list.count;
    *units = (Units){.of_node = ids_unset(node_count)};
    Folder folder = {document,
                     modules,
                     document_roles(document),
                     .own = ALLOCATE(uint32_t, module_count),
                     ALLOCATE(uint32_t, module_count),
                     ALLOCATE(bool, module_count),
                     ids_unset(node_count)};
    choose_nodes(&folder, selection, folds, units);
    units->is_folded = folds || folder.nodes.count >
                                    (selection->is_whole ? MOST_UNFOLDED_IN_WHOLE : MOST_UNFOLDED);
    if (units->is_folded) {
        count_by_module(&folder);
        open_modules(&folder, folds ? MOST_BOXES_WHEN_ASKED : MOST_BOXES);
        assign_folded(&folder, selection->focus, units);
    }
    FOR_IDS (node, units->is_folded ? (IdList){0} : ids_of(folder.nodes))
        units->of_node[node] = add_unit(units, node, modules->of_node[node], NULL);
    total_units(&folder, units);
    void *scratch[] = {folder.nodes.items, folder.own, folder.all, folder.is_open,
                       folder.repeat_of};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        free(scratch[i]);
}

void units_free(Units *units)
{
    free(units->list.items);
    free(units->of_node);
    arena_free(&units->arena);
}
