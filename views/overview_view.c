// Overview: the model on one screen.
#include "views.h"

static void describe(Browser *browser, Lines *lines)
{
    describe_model(browser->document, lines);
}

const View overview_view = {.title = "Overview", .banner = describe};
