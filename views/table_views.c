// The views that are a table and little more: Ops, Shapes, Weights and Findings.
#include "views.h"

static const ViewAction actions[] = {{ACTION_OPEN, "nodes"}, {ACTION_SORT, "sort"}};
#define TABLE_ACTIONS .actions = actions, .action_count = COUNT_OF(actions)

const View ops_view = {
    .title = "Ops", .table = &ops_table, .sort = "nodes", .when_empty = "No nodes.", TABLE_ACTIONS};

const View shapes_view = {.title = "Shapes",
                          .table = &shapes_table,
                          .sort = "values",
                          .when_empty = "No values.",
                          TABLE_ACTIONS};

const View weights_view = {
    .title = "Weights",
    .table = &weights_table,
    .sort = "bytes",
    .when_empty = "No stored weights. Findings (7) says if they were exported as inputs.",
    TABLE_ACTIONS,
    .enter = start_weighing,
};

const View findings_view = {.title = "Findings",
                            .table = &findings_table,
                            .when_empty = "No findings: nothing is wrong that onnxtop can see.",
                            TABLE_ACTIONS};
