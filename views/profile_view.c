// Profile: the kernels that ran, slowest first.
#include "views.h"

static void describe(Browser *browser, Lines *lines)
{
    if (browser->profile_refusal.message[0])
        lines_add(lines, 0, NO_ID, "%s", browser->profile_refusal.message)->tone = TONE_ERROR;
    if (!browser->document->profile) {
        lines_add(lines, 0, NO_ID,
                  browser->profiling
                      ? "Starting ONNX Runtime. Browse on; times appear as they come."
                      : "Press p to run the model and time every node.");
        return;
    }
    const Findings *findings = &browser->profile->findings;
    for (uint32_t i = 0; i < LESSER(findings->list.count, 3); i++)
        if (findings->list.items[i].severity == SEVERITY_ERROR)
            describe_finding(browser->document, &findings->list.items[i], lines);
    describe_profile(browser->document, lines);
}

static const ViewAction actions[] = {
    {ACTION_OPEN, "nodes"}, {ACTION_FLAME, "flame"}, {ACTION_PROFILE, "run, pause"}};

const View profile_view = {
    .title = "Profile",
    .table = &kernels_table,
    .sort = "time_us",
    .when_empty = "No times yet.",
    .actions = actions,
    .action_count = COUNT_OF(actions),
    .banner = describe,
};
