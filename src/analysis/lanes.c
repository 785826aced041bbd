// Gives each node a lane that stays open until its last reader.
#include "analyses.h"
#include <stdlib.h>

enum { ROWS_PER_REPORT = 8192 };

// A node with no inputs, or that only rearranges constants, has no part in the flow.
static bool is_constant(const Model *model, const uint8_t *roles, NodeId node)
{
    return roles ? !(roles[node] & (FROM_DATA | FROM_SIZES)) : !node_reads(model, node).count;
}

LaneRow *lanes_make(const Model *model, IdList nodes, const uint8_t *roles, Progress *progress)
{
    LaneRow *rows = ALLOCATE(LaneRow, nodes.count);
    uint32_t *last_reader = ALLOCATE(uint32_t, model->nodes.count); // A row; 0 for none.
    for (uint32_t row = 0; row < nodes.count; row++)
        FOR_IDS (value, node_reads(model, nodes.items[row]))
            if (value_producer(model, value) != NO_ID)
                last_reader[value_producer(model, value)] = row;
    NodeId owners[MOST_LANES] = {0};
    unsigned open = 0;
    for (uint32_t row = 0;
         row < nodes.count && (row % ROWS_PER_REPORT || progress_advance(progress, 0)); row++) {
        NodeId node = nodes.items[row];
        unsigned above = open, reads = 0, ended = 0;
        FOR_IDS (value, node_reads(model, node)) {
            for (unsigned rest = above; rest; rest &= rest - 1) {
                int lane = __builtin_ctz(rest);
                reads |= (unsigned)(owners[lane] == value_producer(model, value)) << lane;
                ended |= (unsigned)(last_reader[owners[lane]] <= row) << lane;
            }
        }
        open &= ~ended;
        int lane = __builtin_ctz(ended ? ended : ~above | 1u << MOST_LANES);
        bool is_quiet = is_constant(model, roles, node);
        if (lane < MOST_LANES && last_reader[node] > row && !is_quiet) {
            owners[lane] = node;
            open |= 1u << lane;
        }
        rows[row] =
            (LaneRow){(uint16_t)above, (uint16_t)open, (uint16_t)reads, (uint8_t)lane, is_quiet};
    }
    free(last_reader);
    return rows;
}
