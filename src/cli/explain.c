// onnxtop explain
#include "cli.h"
#include <stdlib.h>
#include <unistd.h>

static bool read_message(Run *run, Text *message)
{
    const Words *operands = &run->options->operands;
    bool is_piped = operands->count == 1 || !strcmp(operands->items[1], "-");
    if (is_piped && isatty(STDIN_FILENO))
        fputs("Paste the error message, then press Ctrl-D.\n", stderr);
    char piece[4096];
    for (size_t got; is_piped && (got = fread(piece, 1, sizeof piece, stdin));)
        text_add_str(message, (Str){piece, got});
    for (uint32_t i = 1; i < operands->count && !is_piped; i++)
        text_printf(message, "%s ", operands->items[i]);
    return str_trim(text_str(message)).length ||
           error_set(
               &run->error,
               "there is no message to explain: give it as an argument, or on standard input");
}

static void write_text(Run *run, const Explanation *explanation)
{
    Lines lines = {0};
    lines_add(&lines, 0, NO_ID, "%s", explanation->basis)->tone = TONE_FAINT;
    for (uint32_t i = 0; i < explanation->nodes.count; i++) {
        if (i)
            lines_add(&lines, 0, NO_ID, "or %s (#%u)",
                      node_title(run->model, explanation->nodes.items[i], &lines.arena),
                      explanation->nodes.items[i]);
        else
            describe_node_briefly(run->document, explanation->nodes.items[0], &lines);
    }
    lines_add(&lines, 0, NO_ID, "%s", "");
    page_write_lines(&run->page, &lines);
    page_write_lines(&run->page, &explanation->cause);
    lines_free(&lines);
}

int run_explain(Run *run)
{
    Text message = {0};
    bool is_ready = read_message(run, &message) && run_analyse(run);
    if (is_ready) {
        Explanation explanation;
        Text decoded = {0};
        explain_error(run->document, text_decode(text_str(&message), &decoded), &explanation);
        free(decoded.data);
        if (run->options->is_json)
            json_write(stdout, json_pack("{s:s, s:o, s:o}", "basis", explanation.basis, "nodes",
                                         json_of_rows(&nodes_table, run->document,
                                                      ids_of(explanation.nodes)),
                                         "cause", json_of_lines(run->model, &explanation.cause)));
        else
            write_text(run, &explanation);
        explanation_free(&explanation);
    }
    free(message.data);
    return is_ready ? EXIT_FINE : EXIT_UNUSABLE;
}
