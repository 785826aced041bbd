// Counts, sizes and times as people read them.
#include "onnxtop/base.h"
#include <math.h>

Human human_count(int64_t count)
{
    char digits[24];
    Human human = {{0}};
    int length = snprintf(digits, sizeof digits, "%lld", (long long)count), at = 0;
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            human.text[at++] = ',';
        human.text[at++] = digits[i];
    }
    return human;
}

// Three significant digits in the largest of `units`, which are a thousand apart.
static Human scaled(double amount, const char *const *units, size_t unit_count)
{
    size_t unit = 0;
    for (; fabs(amount) >= 999.5 && unit + 1 < unit_count; unit++)
        amount /= 1000;
    bool is_whole = fabs(amount) >= 99.95 || (!unit && amount == floor(amount));
    int decimals = is_whole ? 0 : fabs(amount) >= 9.995 ? 1 : 2;
    Human human;
    snprintf(human.text, sizeof human.text, fabs(amount) < 1e9 ? "%.*f%s" : "%.*e%s", decimals,
             amount, units[unit]);
    return human;
}

Human human_amount(double amount)
{
    static const char *const units[] = {"", " k", " M", " G", " T", " P", " E"};
    return scaled(amount, units, COUNT_OF(units));
}

Human human_bytes(double bytes)
{
    static const char *const units[] = {" B", " KB", " MB", " GB", " TB", " PB", " EB"};
    return scaled(bytes, units, COUNT_OF(units));
}

Human human_time(double time_us)
{
    static const char *const units[] = {" \xC2\xB5s", " ms", " s"};
    return scaled(time_us, units, COUNT_OF(units));
}
