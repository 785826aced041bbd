// The line of input, and its use for filters and sizes.
#include "views.h"
#include <stdlib.h>

enum { KEY_ESCAPE = 27, MOST_BYTES = 4096 };
#define CONTROL(letter) ((letter)&0x1F)

void prompt_open(Browser *browser, const PromptKind *kind, Str initial)
{
    browser->prompt.kind = kind;
    browser->prompt.is_suggestion = false;
    text_clear(&browser->prompt.text);
    text_add_str(&browser->prompt.text, initial);
}

static void erase_back(Text *text, int key)
{
    while (key == CONTROL('w') && text->length && text->data[text->length - 1] == ' ')
        text->length--;
    while (text->length) {
        char last = text->data[--text->length];
        bool is_done = key == CONTROL('w')
                           ? text->length && strchr(" ,/", text->data[text->length - 1])
                           : (last & 0xC0) != 0x80;
        if (is_done && key != CONTROL('u'))
            break;
    }
    text_add_repeated(text, ' ', 0);
}

void prompt_key(Browser *browser, int key)
{
    Prompt *prompt = &browser->prompt;
    const PromptKind *kind = prompt->kind;
    void (*then)(Browser *) = kind->changed;
    if (key == '\r' || key == '\n' || key == KEY_ENTER || key == KEY_ESCAPE) {
        prompt->kind = NULL;
        then = key == KEY_ESCAPE ? kind->cancel : kind->accept;
    } else if (key == '\t') {
        then = kind->complete;
    } else if (key == KEY_BACKSPACE || key == 127 || key == CONTROL('h') || key == CONTROL('w') ||
               key == CONTROL('u')) {
        erase_back(&prompt->text, key);
        prompt->is_suggestion = false;
    } else if (key >= ' ' && key < 256 && prompt->text.length < MOST_BYTES) {
        if (prompt->is_suggestion)
            text_clear(&prompt->text);
        prompt->is_suggestion = false;
        text_add_repeated(&prompt->text, (char)key, 1);
    } else {
        list_move(current_list(browser), key == KEY_DOWN ? 1 : key == KEY_UP ? -1 : 0);
        then = NULL;
    }
    if (then)
        then(browser);
}

static void filter_changed(Browser *browser)
{
    List *list = current_list(browser);
    text_clear(&list->filter);
    text_add_str(&list->filter, str_trim(text_str(&browser->prompt.text)));
    list_invalidate(list); // It is refreshed once the keys that are waiting have been read.
}

static void filter_accepted(Browser *browser)
{
    text_clear(&browser->last_query);
    text_add_str(&browser->last_query, text_str(&current_list(browser)->filter));
}

static void filter_cancelled(Browser *browser)
{
    text_clear(&browser->prompt.text);
    filter_changed(browser);
}

static const char *filter_hint(Browser *browser, Arena *arena)
{
    const List *list = current_list(browser);
    if (!list->filter.length)
        return "text  op:Conv  in:encoder  type:f16  shape:[batch,...]  is:failed  A->B";
    if (list->job.is_running)
        return "filtering";
    return list->filter_error.message[0]
               ? list->filter_error.message
               : arena_printf(arena, "%s of %s", human_count(list->rows.count).text,
                              human_count(list->total).text);
}

const PromptKind filter_prompt = {
    "/", filter_changed, NULL, filter_accepted, filter_cancelled, filter_hint};

static void complete_dim(Browser *browser)
{
    const Inference *inference = browser->document->inference;
    Text *text = &browser->prompt.text;
    size_t start = text->length;
    while (start && !strchr(", ", text->data[start - 1]))
        start--;
    Arena arena = {0};
    const char *begun = arena_string(&arena, str_slice(text_str(text), start, text->length));
    bool is_whole = strchr(begun, '=');
    for (uint32_t i = 0; i < inference->input_dims.count; i++) {
        const char *entry = arena_printf(&arena, "%s=", inference->input_dims.items[i].name);
        if (!str_contains(text_str(text), entry) &&
            (is_whole || str_starts(str_of(entry), begun))) {
            text_printf(text, "%s%s", is_whole ? "," : "", entry + (is_whole ? 0 : strlen(begun)));
            break;
        }
    }
    arena_free(&arena);
}

// What is typed adds to the sizes that are set. Nothing at all frees them again.
static void accept_dims(Browser *browser)
{
    Str typed = str_trim(text_str(&browser->prompt.text));
    Bindings bindings = {0};
    Error error, ignored;
    if (typed.length)
        bindings_append(&bindings, &browser->document->bindings);
    uint32_t kept = bindings.dims.count;
    bool is_read = bindings_parse_dims(&bindings, typed, &error);
    bindings.dims.count = is_read ? bindings.dims.count : kept;
    if (is_read || bindings_parse_shape(&bindings, typed, &ignored))
        start_analysis(browser, &bindings);
    else
        browser_say(browser, TONE_ERROR, "%s", error.message);
    bindings_free(&bindings);
}

static const char *dims_hint(Browser *browser, Arena *arena)
{
    const char *sizes = document_sizes_label(browser->document, arena);
    return *sizes ? arena_printf(arena, "%s   NAME=N; Tab names one; empty frees all", sizes)
                  : "INPUT=1x3x224x224";
}

const PromptKind dims_prompt = {"sizes: ", NULL, complete_dim, accept_dims, NULL, dims_hint};
