// Which constants a bug report may show: only those that decide sizes.
#include "analyses.h"
#include <stdlib.h>

static bool is_size_operand(const Inference *inference, NodeId node, uint32_t index)
{
    Str type = node_op(inference->model, node)->type;
    if (word_in(type,
                "ConstantOfShape Range If HannWindow HammingWindow BlackmanWindow MelWeightMatrix"))
        return true;
    if (word_in(type, "Pad OneHot Loop"))
        return str_is(type, "Loop") ? index < 2 : index % 2;
    if (word_in(type, "Resize Upsample"))
        return index;
    const Fact *fact = inference_fact(inference, node_input(inference->model, node, index));
    return index && elem_is_integer(fact->elem) && elem_info(fact->elem)->bits >= 32 &&
           (str_starts(type, "Reduce") ||
            (word_in(type, "Gather GatherElements") && fact->count == 1) ||
            word_in(type,
                    "Reshape Expand Tile Squeeze Unsqueeze Slice Split TopK CumSum Trilu STFT DFT "
                    "Col2Im CenterCropPad AffineGrid SequenceAt SequenceInsert SplitToSequence"));
}

static void mark_deciding(Document *document, GraphId graph, bool *decides)
{
    const Model *model = document->model;
    const Roles *roles = document_roles(document);
    IdList order = graph_order(model, graph);
    for (uint32_t i = order.count; i--;) {
        NodeId node = order.items[i];
        bool feeds_sizes = roles->nodes[node] & SHAPE_ONLY && roles->nodes[node] & FROM_SIZES;
        FOR_IDS (value, node_outputs(model, node))
            feeds_sizes |= value != NO_ID && decides[value] && !(roles->values[value] & FROM_DATA);
        FOR_SPAN (body, model_node(model, node)->bodies) {
            FOR_IDS (result, feeds_sizes ? graph_outputs(model, body) : (IdList){0})
                decides[result] = true;
            mark_deciding(document, body, decides);
            FOR_IDS (parameter, graph_inputs(model, body))
                if (decides[parameter] && value_argument(model, parameter) != NO_ID)
                    decides[value_argument(model, parameter)] = true;
        }
        bool reads_shape_only =
            word_in(node_op(model, node)->type, "Shape Size") || node_callee(model, node) != NO_ID;
        for (uint32_t index = 0; index < node_inputs(model, node).count && !reads_shape_only;
             index++)
            if (node_input(model, node, index) != NO_ID &&
                ((feeds_sizes && !(index && node_is(model, node, "CastLike"))) ||
                 is_size_operand(document->inference, node, index)))
                decides[node_input(model, node, index)] = true;
    }
}

bool *find_withheld(Document *document)
{
    const Model *model = document->model;
    bool *flags = ALLOCATE(bool, model->values.count);
    mark_deciding(document, MAIN_GRAPH, flags);
    for (ValueId value = 0; value < model->values.count; value++) {
        NodeId producer = value_producer(model, value);
        bool is_constant = model_value(model, value)->kind == VALUE_INITIALIZER ||
                           (producer != NO_ID && node_is(model, producer, "Constant"));
        flags[value] = is_constant &&
                       !(flags[value] && fact_cells(inference_fact(document->inference, value)));
    }
    return flags;
}
