// Finds the rule for an op.
#include "rule.h"

static const Rule *const tables[] = {
    attention_rules, constant_rules,  control_rules, conv_rules,    elementwise_rules,
    gather_rules,    image_rules,     join_rules,    matmul_rules,  ml_rules,
    normalize_rules, recurrent_rules, reduce_rules,  reshape_rules, sequence_rules,
    signal_rules,    slice_rules};

static const char *prefix_of(Str domain)
{
    static const struct {
        const char *domain, *prefix;
    } prefixes[] = {{"", ""},
                    {"com.microsoft", "ms:"},
                    {"ai.onnx.ml", "ml:"},
                    {"com.microsoft.nchwc", "nchwc:"},
                    {"ai.onnx.preview", "preview:"},
                    {"ai.onnx.preview.training", "preview:"}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (str_is(domain, prefixes[i].domain))
            return prefixes[i].prefix;
    return NULL;
}

const Rule *rule_for(Str domain, Str type)
{
    const char *prefix = prefix_of(domain);
    for (size_t i = 0; prefix && i < COUNT_OF(tables); i++) {
        for (const Rule *rule = tables[i]; rule->ops; rule++) {
            for (Str rest = str_of(rule->ops); rest.length;) {
                Str word = str_split(&rest, ' ');
                if (str_starts(word, prefix) &&
                    str_equal(str_slice(word, strlen(prefix), word.length), type))
                    return rule;
            }
        }
    }
    return NULL;
}
