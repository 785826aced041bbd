// What users type or paste: queries, sizes, shapes and error messages.
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Document *document = fuzz_document();
    Str text = {(const char *)data, size};
    Error error;
    Query *query = query_parse(document, text, &error);
    for (NodeId node = 0; query && node < document->model->nodes.count; node++)
        query_matches(query, (Subject){node, NO_ID});
    query_free(query);
    Bindings bindings = {0};
    if (bindings_parse_dims(&bindings, text, &error) ||
        bindings_parse_shape(&bindings, text, &error))
        inference_free(infer_model(document->model, &bindings, NULL, &error));
    bindings_free(&bindings);
    Explanation explanation;
    explain_error(document, text, &explanation);
    explanation_free(&explanation);
    return 0;
}
