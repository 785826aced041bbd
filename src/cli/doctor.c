// onnxtop doctor
#include "cli.h"
#include "onnxtop/export.h"

int run_doctor(Run *run)
{
    if (!profile_check_options(&run->options->profile, &run->error))
        return EXIT_UNUSABLE;
    Lines lines = {0};
    lines_add(&lines, 0, NO_ID, "onnxtop       " ONNXTOP_VERSION);
    bool can_draw = graphviz_doctor(&lines),
         can_profile = profiler_doctor(&run->options->profile, &lines);
    if (run->options->is_json)
        json_write(stdout, json_pack("{s:b, s:b, s:o}", "can_draw", can_draw, "can_profile",
                                     can_profile, "found", json_of_lines(NULL, &lines)));
    else
        page_write_lines(&run->page, &lines);
    lines_free(&lines);
    return EXIT_FINE;
}
