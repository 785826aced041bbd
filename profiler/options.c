// The profiler's options: their defaults, and what they may be.
#include "runtime.h"
#include <strings.h>

ProfileOptions profile_defaults(void)
{
    return (ProfileOptions){.warmup = 3, .duration_s = 1, .timeout_s = 300};
}

int optimization_level(const char *name)
{
    static const struct {
        const char *names;
        int level;
    } levels[] = {{"none 0 off", ORT_OPTIMIZE_NONE},
                  {"basic 1", 1},
                  {"extended 2", 2},
                  {"all 99", ORT_OPTIMIZE_ALL}};
    for (size_t i = 0; i < COUNT_OF(levels) && name; i++)
        if (word_in(str_of(name), levels[i].names))
            return levels[i].level;
    return name ? -1 : ORT_OPTIMIZE_ALL;
}

bool parse_device(const char *name, int *cuda_device)
{
    Str rest = str_trim(str_of(name ? name : "cuda")), kind = str_split(&rest, ':');
    int64_t number = 0;
    if (rest.length && (!str_to_int(rest, &number) || number < 0 || number > INT16_MAX))
        return false;
    *cuda_device = str_equal_folded(kind, STR("cpu")) ? -1 : (int)number;
    return *cuda_device < 0 || str_equal_folded(kind, STR("cuda")) ||
           str_equal_folded(kind, STR("gpu"));
}

bool profile_check_options(const ProfileOptions *options, Error *error)
{
    int device;
    if (!parse_device(options->device, &device))
        return error_set(error, "--device takes cpu, cuda or cuda:N, not '%s'", options->device);
    if (options->threads > 4096)
        return error_set(error, "--threads takes 4,096 at most");
    return optimization_level(options->level) >= 0 ||
           error_set(error, "--optimize takes none, basic, extended or all, not '%s'",
                     options->level);
}
