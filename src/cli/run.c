// Steps that several commands take.
#include "cli.h"
#include <stdlib.h>

bool run_analyse(Run *run)
{
    if (run->options->load &&
        !(run->profile = profile_load(run->model, run->options->load, &run->error)))
        return false;
    // Shapes and costs are shown at the sizes that ran, unless the user gave others.
    Bindings bindings = {0};
    Error ignored;
    if (run->profile && bindings_parse_dims(&bindings, str_of(run->profile->sizes), &ignored)) {
        bindings_append(&bindings, &run->bindings);
        run->document = document_new(run->model, &bindings, NULL, &ignored);
    }
    bindings_free(&bindings);
    if (!run->document &&
        !(run->document = document_new(run->model, &run->bindings, NULL, &run->error)))
        return false;
    if (run->profile)
        document_set_profile(run->document, run->profile);
    return true;
}

void run_measure_weights(Run *run, const IdList *chosen)
{
    run->stats = ALLOCATE(WeightStats, run->model->weights.count);
    weights_measure(run->model, run->stats, chosen, NULL);
    document_set_stats(run->document, run->stats);
}

static bool refuse_column(Run *run, const Table *table, const char *key)
{
    Text keys = {0};
    for (uint32_t column = 0; column < table->column_count; column++)
        if (column_is_present(run->document, &table->columns[column], IN_JSON))
            text_printf(&keys, "%s%s", keys.length ? ", " : "", table->columns[column].key);
    error_set(&run->error, "there is no column '%s' to sort by; there are %s", key, keys.data);
    free(keys.data);
    return false;
}

bool run_choose_rows(Run *run, const Table *table, const char *default_sort, IdVec *rows)
{
    const Options *options = run->options;
    const char *sort = options->sort ? options->sort : default_sort;
    uint32_t column = sort ? table_find_column(table, sort + (*sort == '-')) : 0;
    if (column == NO_ID || !column_is_present(run->document, &table->columns[column], IN_ALL))
        return refuse_column(run, table, sort);
    Query *query =
        options->where ? query_parse(run->document, str_of(options->where), &run->error) : NULL;
    if (options->where && !query)
        return false;
    *rows = table_all_rows(table, run->document);
    if (query)
        table_filter(table, run->document, query, rows, NULL);
    query_free(query);
    if (table == &weights_table)
        run_measure_weights(run, &(IdList){rows->items, rows->count});
    if (sort)
        table_sort(table, run->document, column, *sort == '-', rows, NULL);
    rows->count = options->top > 0 ? (uint32_t)LESSER(options->top, rows->count) : rows->count;
    return true;
}

void run_write_findings(Run *run, IdList rows)
{
    FOR_IDS (row, rows) {
        Lines lines = {0};
        findings_table.describe(run->document, row, &lines);
        page_write_lines(&run->page, &lines);
        fputc('\n', run->page.stream);
        lines_free(&lines);
    }
}
