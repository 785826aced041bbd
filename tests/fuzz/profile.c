// Saved profiles and ONNX Runtime's traces.
#include "fuzz.h"
#include "onnxtop/profiler.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Document *document = fuzz_document();
    Error error;
    Profile *profile =
        profile_parse(document->model, (Str){(const char *)data, size}, "fuzz", &error);
    Lines lines = {0};
    if (profile) {
        document_set_profile(document, profile);
        describe_profile(document, &lines);
        for (uint32_t row = 0; row < profile->kernels.count; row++)
            kernels_table.describe(document, row, &lines);
        for (uint32_t row = 0; row < findings_table.row_count(document); row++)
            findings_table.describe(document, row, &lines);
        document_set_profile(document, NULL);
    }
    lines_free(&lines);
    profile_free(profile);
    return 0;
}
