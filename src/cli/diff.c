// onnxtop diff
#include "onnxtop/diff.h"
#include "cli.h"

enum { SHOWN_OF_A_KIND = 40 };

static json_t *json_of_changes(const Change *changes, uint32_t count)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(
            list, json_pack("{s:s, s:o*, s:o*, s:o}", "kind", changes[i].kind, "node",
                            changes[i].node.data ? json_of_str(changes[i].node) : NULL, "weight",
                            changes[i].weight.data ? json_of_str(changes[i].weight) : NULL,
                            "message", json_of_str(str_of(changes[i].message))));
    return list;
}

static int report(Run *run, const Changes *changes)
{
    Lines lines = {0};
    Interner kinds = {0};
    uint32_t counts[32] = {0};
    for (uint32_t i = 0; i < changes->list.count && !run->options->is_json; i++) {
        const Change *change = &changes->list.items[i];
        uint32_t seen = counts[intern(&kinds, str_of(change->kind))]++;
        if (seen <= SHOWN_OF_A_KIND)
            lines_add(&lines, 0, NO_ID, "%-9s  %s", change->kind,
                      seen < SHOWN_OF_A_KIND ? change->message : "and more; --json lists them all");
    }
    lines_add(&lines, 0, NO_ID, "%s", changes->summary)->tone = TONE_HEADING;
    if (run->options->is_json)
        json_write(stdout,
                   json_pack("{s:o, s:o, s:s}", "changes",
                             json_of_changes(changes->list.items, changes->list.count), "equal",
                             json_of_changes(changes->equal.items, changes->equal.count), "summary",
                             changes->summary));
    else
        page_write_lines(&run->page, &lines);
    lines_free(&lines);
    interner_free(&kinds);
    return changes->list.count ? EXIT_FAULTS : EXIT_FINE;
}

static int diff_with_arrays(Run *run, MappedFile file, const char *path, Changes *changes)
{
    Arrays arrays;
    bool is_compared =
        arrays_open(&arrays, file, path, &run->error) &&
        diff_state_dict(run->document, &arrays, run->options->tolerance, changes, &run->error);
    int status = is_compared ? report(run, changes) : EXIT_UNUSABLE;
    arrays_close(&arrays);
    return status;
}

static int diff_with_model(Run *run, MappedFile file, const char *path, Changes *changes)
{
    Model *model = model_open_mapped(file, path, &run->error);
    Document *other = model ? document_new(model, &run->bindings, NULL, &run->error) : NULL;
    if (other)
        diff_models(run->document, other, run->options->tolerance, changes);
    int status = other ? report(run, changes) : EXIT_UNUSABLE;
    document_free(other);
    model_close(model);
    return status;
}

int run_diff(Run *run)
{
    const char *path = run->options->operands.items[1];
    MappedFile file;
    if (!run_analyse(run) || !file_map(&file, path, &run->error))
        return EXIT_UNUSABLE;
    Changes changes = {0};
    int status = (arrays_recognise(file.bytes) ? diff_with_arrays
                                               : diff_with_model)(run, file, path, &changes);
    changes_free(&changes);
    return status;
}
