// Writes a selection as a picture or as a model.
#include "picture.h"
#include <stdlib.h>
#include <strings.h>

bool save_text(const Model *model, const char *path, Str text, Error *error)
{
    OutputFile output;
    if (!model_guard_output(model, path, error) || !output_open(&output, path, error))
        return false;
    fwrite(text.data, 1, text.length, output.stream);
    return output_commit(&output, error);
}

bool render_picture(Document *document, const Selection *selection, bool folds, const char *format,
                    Progress *progress, Text *picture, Error *error)
{
    Text dot = {0};
    bool is_dot = !strcmp(format, "dot");
    write_dot(document, selection, folds, is_dot ? picture : &dot);
    bool is_drawn = is_dot || lay_out(text_str(&dot), format, progress, picture, error);
    free(dot.data);
    return is_drawn;
}

static void warn_of_absent_data(Document *document, Lines *log)
{
    const Findings *findings = &document->inference->findings;
    for (uint32_t i = 0; i < findings->list.count; i++) {
        if (!strcmp(findings->list.items[i].code, "missing-data")) {
            lines_add(log, 0, NO_ID,
                      "A data file of the model is missing, so the copy only refers to it too.")
                ->tone = TONE_WARNING;
            return;
        }
    }
}

static bool export_model(Document *document, const Selection *selection,
                         const ExportOptions *options, const char *path, Lines *log, Error *error)
{
    // What is stored must hold for every input, and an empty one is an input too.
    Bindings cautious = document->bindings;
    cautious.allows_empty = true;
    Document *sound = selection->is_whole && !options->simplifies
                          ? NULL
                          : document_new(document->model, &cautious, NULL, error);
    const Inference *inference = sound ? sound->inference : document->inference;
    WritePlan plan;
    if (selection->is_whole)
        plan_whole(&plan, document->model);
    else
        plan_cut(&plan, sound, ids_of(selection->nodes), selection->has_end);
    if (selection->is_whole && bindings_are_given(&document->bindings))
        plan_fix_sizes(&plan, document->inference);
    if (options->simplifies)
        plan_simplify(&plan, inference, log);
    if (options->fixes)
        plan_fix(&plan, document->inference, log);
    warn_of_absent_data(document, log);
    bool has_data_file, is_saved = model_save(&plan, path, &has_data_file, error);
    if (is_saved && has_data_file)
        lines_add(log, 0, NO_ID, "The weights pass 2 GB, so they are in %s.data.",
                  arena_safe(&log->arena, str_of(path)));
    plan_free(&plan);
    document_free(sound);
    return is_saved;
}

bool export_file(Document *document, const Selection *selection, const ExportOptions *options,
                 const char *path, Progress *progress, Lines *log, Error *error)
{
    static const char *const formats[] = {"svg", "png", "dot", "onnx"};
    const char *dot = strrchr(path, '.'), *format = NULL;
    for (size_t i = 0; i < COUNT_OF(formats) && dot; i++)
        format = strcasecmp(dot + 1, formats[i]) ? format : formats[i];
    if (!format)
        return error_set(
            error,
            "cannot tell what to write from the name %s; end it in .svg, .png, .dot or .onnx",
            path);
    bool is_model = !strcmp(format, "onnx");
    if (is_model ? options->folds : options->simplifies || options->fixes)
        return error_set(error, is_model ? "--fold is for pictures"
                                         : "--simplify and --fix are for an .onnx output");
    Text picture = {0};
    bool is_written = is_model ? export_model(document, selection, options, path, log, error)
                               : render_picture(document, selection, options->folds, format,
                                                progress, &picture, error) &&
                                     save_text(document->model, path, text_str(&picture), error);
    if (is_written)
        lines_add(log, 0, NO_ID, "Wrote %s", arena_safe(&log->arena, str_of(path)));
    free(picture.data);
    return is_written;
}
