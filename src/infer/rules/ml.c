// The ops of classical machine learning, and those on strings.
#include "../rule.h"

// How many entries an attribute has, as a list or as a tensor.
static Dim entries(Infer *in, const char *name)
{
    const Attr *attr = find_attr(in, name);
    Tensor tensor;
    if (attr_tensor(attr, in->arena, &tensor))
        return dim_of(in->pool, GREATER(tensor.count, 0));
    return dim_of(in->pool, attr_ints(attr, in->arena).count + attr_floats(attr, in->arena).count +
                                attr_strings(attr, in->arena).count);
}

// A vector is one sample.
static Dim rows(const Fact *x)
{
    return x->has_rank && x->rank <= 1 ? DIM(1) : dim_at(x, 0);
}

static Elem label_elem(Infer *in)
{
    return dim_is(entries(in, "classlabels_strings"), 0) ? ELEM_INT64 : ELEM_STRING;
}

static bool require_features(Infer *in, Dim count)
{
    return dim_is(count, 0) ||
           require_size(in, 0, -1, count, "the number of features that it was fitted on");
}

static bool infer_classifier(Infer *in)
{
    DimPool *pool = in->pool;
    Dim classes =
        dim_add(pool, entries(in, "classlabels_strings"),
                dim_add(pool, entries(in, "classlabels_ints"), entries(in, "classlabels_int64s")));
    Dim scores = classes;
    if (op_is(in, "LinearClassifier")) {
        Dim intercepts = entries(in, "intercepts");
        scores = dim_is(intercepts, 1) && dim_is(classes, 2) ? classes : intercepts;
        if (!require_features(in, dim_div(pool, entries(in, "coefficients"), intercepts)))
            return false;
    }
    // Without probabilities, a support vector machine scores each pair of classes.
    if (op_is(in, "SVMClassifier") && dim_is(entries(in, "prob_a"), 0) &&
        !dim_is(entries(in, "vectors_per_class"), 0) && !dim_is(classes, 2))
        scores = dim_div(pool, dim_mul(pool, classes, dim_sub(pool, classes, DIM(1))), DIM(2));
    output(in, 0)->elem = (uint8_t)label_elem(in);
    return SET_DIMS(in, 0, rows(input(in, 0))) &&
           SET_DIMS(in, 1, rows(input(in, 0)), dim_is(scores, 0) ? DIM_UNKNOWN : scores);
}

static bool infer_regressor(Infer *in)
{
    Dim targets = op_is(in, "SVMRegressor")      ? DIM(1)
                  : op_is(in, "LinearRegressor") ? dim_of(in->pool, int_attr(in, "targets"))
                                                 : dim_attr(in, "n_targets");
    return (!op_is(in, "LinearRegressor") ||
            require_features(in, dim_div(in->pool, entries(in, "coefficients"), targets))) &&
           SET_DIMS(in, 0, rows(input(in, 0)), targets);
}

static bool infer_scaler(Infer *in)
{
    Dim count = entries(in, "scale");
    return (dim_is(count, 1) || input(in, 0)->rank > 2 || require_features(in, count)) &&
           infer_same_shape(in);
}

static bool infer_label_encoder(Infer *in)
{
    Tensor values;
    Elem elem = input(in, 0)->elem == ELEM_STRING ? ELEM_INT64
                : input(in, 0)->elem              ? ELEM_STRING
                                                  : ELEM_UNKNOWN;
    if (attr_tensor(find_attr(in, "values_tensor"), in->arena, &values))
        elem = values.elem;
    elem = find_attr(in, "values_strings")  ? ELEM_STRING
           : find_attr(in, "values_int64s") ? ELEM_INT64
           : find_attr(in, "values_floats") ? ELEM_FLOAT32
                                            : elem;
    output(in, 0)->elem = (uint8_t)elem;
    return infer_same_shape(in);
}

static bool append_axis(Infer *in, uint32_t index, Dim size)
{
    Shape shape;
    shape_copy(&shape, input(in, 0));
    shape_push(&shape, size);
    return set_shape(in, index, &shape);
}

static bool infer_one_hot_encoder(Infer *in)
{
    return append_axis(in, 0,
                       dim_add(in->pool, entries(in, "cats_int64s"), entries(in, "cats_strings")));
}

static bool infer_feature_extractor(Infer *in)
{
    Dim count = fact_element_count(in->pool, input(in, 1));
    return input(in, 0)->rank == 1 ? SET_DIMS(in, 0, DIM(1), count)
                                   : set_shape_with(in, 0, input(in, 0), -1, count);
}

static bool infer_feature_vectorizer(Infer *in)
{
    Operand widths = list_operand(in, NO_ID, "inputdimensions");
    Dim total = DIM(0);
    for (uint32_t i = 0; i < widths.count; i++)
        total = dim_add(in->pool, total, operand_at(widths, i));
    return SET_DIMS(in, 0, rows(input(in, 0)), total);
}

static bool infer_from_map(Infer *in)
{
    const Fact *map = input(in, 0);
    if (op_is(in, "DictVectorizer")) {
        output(in, 0)->elem = map->kind == TYPE_MAP ? map->items->elem : ELEM_UNKNOWN;
        return SET_DIMS(
            in, 0, DIM(1),
            dim_add(in->pool, entries(in, "string_vocabulary"), entries(in, "int64_vocabulary")));
    }
    output(in, 0)->elem = string_attr_is(in, "cast_to", "TO_STRING")  ? ELEM_STRING
                          : string_attr_is(in, "cast_to", "TO_INT64") ? ELEM_INT64
                                                                      : ELEM_FLOAT32;
    return SET_DIMS(in, 0, DIM(1),
                    string_attr_is(in, "map_form", "SPARSE")
                        ? dim_of(in->pool, int_attr(in, "max_map"))
                        : DIM_UNKNOWN);
}

static bool infer_zip_map(Infer *in)
{
    Fact score = tensor_fact(in, ELEM_FLOAT32, 0, NULL),
         map = container_fact(in, TYPE_MAP, &score, DIM_UNKNOWN);
    map.elem = (uint8_t)label_elem(in);
    *output(in, 0) = container_fact(in, TYPE_SEQUENCE, &map, rows(input(in, 0)));
    return require_features(in, dim_add(in->pool, entries(in, "classlabels_strings"),
                                        entries(in, "classlabels_int64s")));
}

static bool infer_term_frequencies(Infer *in)
{
    Operand places = list_operand(in, NO_ID, "ngram_indexes");
    Dim last = DIM(-1);
    for (uint32_t i = 0; i < places.count; i++)
        last = dim_max(in->pool, last, operand_at(places, i));
    return require_rank(in, 0, 1, 2) &&
           set_shape_with(in, 0, input(in, 0), -1, dim_add(in->pool, last, DIM(1)));
}

static bool infer_string_normalizer(Infer *in)
{
    return dim_is(entries(in, "stopwords"), 0)
               ? infer_same_shape(in)
               : set_shape_with(in, 0, input(in, 0), -1, DIM_UNKNOWN);
}

static bool infer_string_split(Infer *in)
{
    return append_axis(in, 0, DIM_UNKNOWN) && set_shape_like(in, 1, input(in, 0));
}

const Rule ml_rules[] = {
    {"ml:LinearClassifier ml:SVMClassifier ml:TreeEnsembleClassifier", infer_classifier},
    {"ml:LinearRegressor ml:SVMRegressor ml:TreeEnsembleRegressor ml:TreeEnsemble",
     infer_regressor},
    {"ml:Binarizer ml:Imputer ml:Normalizer", infer_same_shape},
    {"ml:Scaler", infer_scaler},
    {"ml:LabelEncoder ml:CategoryMapper", infer_label_encoder},
    {"ml:OneHotEncoder", infer_one_hot_encoder, RANKED(0)},
    {"ml:ArrayFeatureExtractor", infer_feature_extractor},
    {"ml:FeatureVectorizer", infer_feature_vectorizer},
    {"ml:DictVectorizer ml:CastMap", infer_from_map},
    {"ml:ZipMap", infer_zip_map},
    {"TfIdfVectorizer", infer_term_frequencies},
    {"StringNormalizer", infer_string_normalizer},
    {"StringSplit ms:Tokenizer", infer_string_split, RANKED(0)},
    {0},
};
