// A file through the loader, inference, every analysis, every table and the writer.
#include "fuzz.h"

enum { MOST_NODES_TRIED = 3000, ROWS_TRIED = 6 };

static void use_tables(Document *document, FILE *sink)
{
    const Table *const tables[] = {&nodes_table, &values_table, &weights_table, &modules_table,
                                   &ops_table,   &shapes_table, &findings_table};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        IdVec rows = table_all_rows(tables[i], document);
        IdList last = {rows.items + rows.count - LESSER(rows.count, ROWS_TRIED),
                       LESSER(rows.count, ROWS_TRIED)};
        Lines lines = {0};
        FOR_IDS (row, last) {
            tables[i]->describe(document, row, &lines);
            if (tables[i] == &values_table)
                why_value(document->inference, row, &lines);
        }
        json_write_table(sink, tables[i], document, last);
        lines_free(&lines);
        free(rows.items);
    }
}

static void use_writer(Document *document, FILE *sink)
{
    WritePlan plan;
    Lines log = {0};
    Error error;
    plan_whole(&plan, document->model);
    plan_simplify(&plan, document->inference, &log);
    plan_fix(&plan, document->inference, &log);
    model_write(&plan, sink, &error);
    plan_free(&plan);
    plan_cut(
        &plan, document,
        (IdList){(NodeId[]){document->model->nodes.count - 1}, document->model->nodes.count > 0},
        false);
    model_write(&plan, sink, &error);
    plan_free(&plan);
    free(find_withheld(document));
    lines_free(&log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error;
    Model *model = model_open_mapped(fuzz_file(data, size), "fuzz.onnx", &error);
    Document *document = model && model->nodes.count <= MOST_NODES_TRIED
                             ? document_new(model, &(Bindings){0}, NULL, &error)
                             : NULL;
    if (document) {
        FILE *sink = fopen("/dev/null", "w");
        WeightStats *stats = ALLOCATE(WeightStats, model->weights.count);
        weights_measure(model, stats, NULL, NULL);
        document_set_stats(document, stats);
        document_prepare(document, NULL);
        json_write(sink, json_of_model(document));
        use_tables(document, sink);
        use_writer(document, sink);
        free(stats);
        fclose(sink);
    }
    document_free(document);
    model_close(model);
    return 0;
}
