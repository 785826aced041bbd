// The selected module and those inside it as a flame graph: width is time, or else FLOPs.
#include "views.h"
#include <math.h>

static double cost_of(Browser *browser, uint32_t module)
{
    Document *document = browser->document;
    return document->profile
               ? document_module_time_us(document, module)
               : document_estimate(document, document_costs(document)->modules[module].flops);
}

static void draw_module(Browser *browser, uint32_t id, Box box, double left,
                        double columns_per_cost, uint32_t sibling)
{
    static const short colours[] = {COLOR_RED, COLOR_YELLOW, COLOR_GREEN, COLOR_CYAN,
                                    COLOR_MAGENTA};
    const Module *modules = document_modules(browser->document)->list.items;
    double cost = cost_of(browser, id), right = left + cost * columns_per_cost;
    if (box.height <= 0 || !(right - left >= 1 && right <= COLS + 1))
        return;
    Arena arena = {0};
    int from = (int)lround(left), width = (int)lround(right) - from;
    attr_t style =
        A_REVERSE | terminal_colour(&browser->terminal,
                                    colours[(modules[id].depth + sibling) % COUNT_OF(colours)]);
    width -= width > 1; // A gap, for terminals with no colour.
    terminal_fill(box.top, from, width, style);
    const char *name = arena_safe(&arena, modules[id].name),
               *label = arena_printf(
                   &arena, "%s %s", name,
                   (browser->document->profile ? human_time : human_amount)(cost).text);
    terminal_put(&browser->terminal, box.top, from, width, style,
                 str_of((int)str_columns(str_of(label)) <= width ? label : name));
    arena_free(&arena);
    for (uint32_t child = id + 1, count = 0; child < modules[id].end; child = modules[child].end) {
        draw_module(browser, child, (Box){box.top + 1, box.left, box.height - 1, box.width}, left,
                    columns_per_cost, count++);
        left += fmax(cost_of(browser, child), 0) * columns_per_cost;
    }
}

void draw_flame(Browser *browser, Box box)
{
    uint32_t id = list_row(&browser->lists[VIEW_MODULES]);
    if (box.height < 2)
        return;
    terminal_put(
        &browser->terminal, box.top, box.left, box.width, A_DIM,
        str_of(browser->document->profile ? "Width is time" : "Width is FLOPs; p measures time"));
    if (cost_of(browser, id) > 0)
        draw_module(browser, id, (Box){box.top + 1, box.left, box.height - 1, box.width}, box.left,
                    box.width / cost_of(browser, id), 0);
}
