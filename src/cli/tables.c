// onnxtop nodes, values, weights, modules, ops and shapes
#include "cli.h"
#include <stdlib.h>

int run_table(Run *run)
{
    static const struct {
        const Table *table;
        const char *sort;
    } tables[COMMAND_COUNT] = {[NODES] = {&nodes_table},      [VALUES] = {&values_table},
                               [WEIGHTS] = {&weights_table},  [MODULES] = {&modules_table},
                               [OPS] = {&ops_table, "nodes"}, [SHAPES] = {&shapes_table, "values"}};
    const Table *table = tables[run->options->command].table;
    IdVec rows;
    if (!run_analyse(run) ||
        !run_choose_rows(run, table, tables[run->options->command].sort, &rows))
        return EXIT_UNUSABLE;
    if (run->options->is_json)
        json_write_table(stdout, table, run->document, ids_of(rows));
    else
        page_write_table(&run->page, table, run->document, ids_of(rows));
    free(rows.items);
    return EXIT_FINE;
}
