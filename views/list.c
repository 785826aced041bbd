// The rows of the list widget: which they are, in what order, and which is selected.
#include "views.h"
#include <stdlib.h>

// Rows that are ready in time show with no flicker. Those of a small model are late only when the
// machine is busy, and are waited for, so that keys typed ahead still find them.
enum { PATIENCE_MS = 6, SMALL_MODEL_NODES = 2000, SMALL_MODEL_PATIENCE_MS = 1000 };

void list_init(List *list, const View *view)
{
    *list = (List){view, .wanted_row = NO_ID,
                   .sort = view->sort ? table_find_column(view->table, view->sort) : NO_ID,
                   .is_stale = true};
}

static void arrange(void *context, Progress *progress)
{
    Arrangement *next = context;
    Document *document = next->document;
    if (next->query)
        table_filter(next->table, document, next->query, &next->rows, progress);
    if (next->sort != NO_ID)
        table_sort(next->table, document, next->sort, next->is_reversed, &next->rows, progress);
    if (next->wants_lanes)
        next->lanes =
            lanes_make(document->model, ids_of(next->rows),
                       document->inference ? document_roles(document)->nodes : NULL, progress);
}

static void drop_next(List *list)
{
    job_cancel(&list->job);
    query_free(list->next.query);
    free(list->next.rows.items);
    free(list->next.lanes);
    list->next = (Arrangement){0};
}

void list_refresh(Browser *browser, List *list)
{
    const View *view = list->view;
    Document *document = browser->document;
    if (!view->table || (!document->inference && view != &graph_view))
        return;
    drop_next(list);
    list->is_stale = false;
    list->filter_error.message[0] = '\0';
    // While a query is half typed and wrong, the rows stay as they were.
    Query *query = list->filter.length
                       ? query_parse(document, text_str(&list->filter), &list->filter_error)
                       : NULL;
    if (list->filter.length && !query)
        return;
    uint32_t sort =
        list->sort != NO_ID &&
                column_is_present(document, &view->table->columns[list->sort], IN_BROWSER)
            ? list->sort
            : NO_ID;
    list->next = (Arrangement){view->table,
                               document,
                               query,
                               sort,
                               list->is_reversed,
                               view == &graph_view && !query && sort == NO_ID,
                               view->rows ? view->rows(browser, query || sort != NO_ID)
                                          : table_all_rows(view->table, document)};
    list->total = list->next.rows.count;
    job_start(&list->job, arrange, &list->next, browser->terminal.wake[1]);
    list_collect(list, document->model->nodes.count <= SMALL_MODEL_NODES ? SMALL_MODEL_PATIENCE_MS
                                                                         : PATIENCE_MS);
}

void list_collect(List *list, int wait_ms)
{
    if (!job_finish(&list->job, wait_ms))
        return;
    // At the top of a sorted list, the cursor stays with the leader, whichever that is.
    uint32_t wanted = list->wanted_row != NO_ID ? list->wanted_row
                      : list->cursor            ? list_row(list)
                                                : NO_ID;
    IdVec rows = list->rows;
    LaneRow *lanes = list->lanes;
    list->rows = list->next.rows;
    list->lanes = list->next.lanes;
    list->next.rows = rows;
    list->next.lanes = lanes;
    drop_next(list);
    list->wanted_row = NO_ID;
    if (!list_select(list, wanted))
        list->cursor = 0;
}

void list_invalidate(List *list)
{
    drop_next(list);
    list->is_stale = true;
}

void list_revalidate(Browser *browser, List *list)
{
    if (!list->view->table || list->view == &graph_view || !list->rows.count)
        return;
    uint32_t count = list->view->table->row_count(browser->document), kept = 0;
    FOR_IDS (row, ids_of(list->rows))
        if (row < count)
            list->rows.items[kept++] = row;
    list->rows.count = kept;
    list_move(list, 0);
}

uint32_t list_row(const List *list)
{
    return list->cursor < list->rows.count ? list->rows.items[list->cursor] : NO_ID;
}

bool list_select(List *list, uint32_t row)
{
    for (uint32_t at = 0; at < list->rows.count && row != NO_ID; at++) {
        if (list->rows.items[at] == row) {
            list->cursor = at;
            return true;
        }
    }
    return false;
}

void list_move(List *list, int64_t by)
{
    list->cursor = (uint32_t)GREATER(0, LESSER(list->cursor + by, (int64_t)list->rows.count - 1));
}

void list_free(List *list)
{
    drop_next(list);
    free(list->rows.items);
    free(list->lanes);
    free(list->filter.data);
}
