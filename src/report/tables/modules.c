// The table of modules. A row is a module's id.
#include "tables.h"

enum { LABEL, PATH, CLASS, CALLS, FIRST_TOTAL };

static const Column columns[] = {
    [LABEL] = {"label", "MODULE", SHOW_TEXT, IN_SIGHT, 20, 5},
    [PATH] = {"module", "PATH", SHOW_TEXT, IN_JSON},
    [CLASS] = {"class", "CLASS", SHOW_TEXT, IN_ALL, 10, 1, 100},
    [CALLS] = {"calls", "CALLS", SHOW_COUNT, IN_JSON},
    TOTAL_COLUMNS,
};

static uint32_t row_count(Document *document)
{
    return document_modules(document)->list.count;
}

static void fill(Document *document, uint32_t row, uint32_t column, Field *field, Arena *arena)
{
    const Module *module = &document_modules(document)->list.items[row];
    const Totals *totals = &document_costs(document)->modules[row];
    switch (column) {
    case LABEL:
        field->text = module->calls > 1
                          ? str_of(arena_printf(arena, "%s x%u", arena_string(arena, module->name),
                                                module->calls))
                          : module->name;
        field->indent = module->depth;
        field->tone = totals->failed ? TONE_ERROR : TONE_PLAIN;
        break;
    case PATH: field->text = str_of(module->path); break;
    case CLASS: field->text = module->class_name; break;
    case CALLS: field->number = module->calls; break;
    default:
        fill_totals(document, totals, document_module_time_us(document, row), column - FIRST_TOTAL,
                    field);
    }
}

static IdList nodes_of(Document *document, uint32_t row, UNUSED Arena *arena)
{
    return module_nodes(document_modules(document), row);
}

static bool matches(Document *document, const Query *query, uint32_t row)
{
    return any_node_matches(query, nodes_of(document, row, NULL));
}

static void describe(Document *document, uint32_t row, Lines *lines)
{
    const Module *module = &document_modules(document)->list.items[row];
    IdList own = groups_at(&document_modules(document)->nodes, row);
    lines_add(lines, 0, NO_ID, "%s %s",
              arena_safe(&lines->arena, row ? str_of(module->path) : module->name),
              arena_safe(&lines->arena, module->class_name))
        ->tone = TONE_HEADING;
    if (module->calls > 1)
        lines_add(lines, 0, NO_ID, "The graph repeats it %s times; figures are for all.",
                  human_count(module->calls).text);
    describe_totals(document, &document_costs(document)->modules[row],
                    document_module_time_us(document, row), lines);
    describe_readers(document, own, "Its own nodes", lines);
}

const Table modules_table = {"modules", TABLE_COLUMNS(columns), row_count, fill, nodes_of, matches,
                             describe};
