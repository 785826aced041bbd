// Sorts ops into the families that the browser and pictures colour alike.
#include "analyses.h"

Family op_family(const Op *op)
{
    static const struct {
        const char *part;
        Family family;
    } by_part[] = {
        {"Conv", FAMILY_LAYER},      {"MatMul", FAMILY_LAYER},     {"Gemm", FAMILY_LAYER},
        {"Attention", FAMILY_LAYER}, {"Norm", FAMILY_NORM},        {"Pool", FAMILY_POOL},
        {"Reduce", FAMILY_POOL},     {"elu", FAMILY_ACTIVATION},   {"Sigmoid", FAMILY_ACTIVATION},
        {"Soft", FAMILY_ACTIVATION}, {"Swish", FAMILY_ACTIVATION}, {"Gather", FAMILY_LAYOUT},
        {"Scatter", FAMILY_LAYOUT},  {"Constant", FAMILY_CONSTANT}};
    if (op->function != NO_ID || word_in(op->type, "If Loop Scan SequenceMap"))
        return FAMILY_CONTROL;
    for (size_t i = 0; i < COUNT_OF(by_part); i++)
        if (str_contains(op->type, by_part[i].part))
            return by_part[i].family;
    if (word_in(op->type, "LSTM GRU RNN Einsum MoE QMoE"))
        return FAMILY_LAYER;
    if (word_in(op->type, "Tanh Mish Clip Erf Elu"))
        return FAMILY_ACTIVATION;
    return word_in(op->type, "Reshape Transpose Flatten Squeeze Unsqueeze Concat Split Slice "
                             "Expand Tile Pad Cast CastLike Shape Size Identity Resize")
               ? FAMILY_LAYOUT
               : FAMILY_OTHER;
}
