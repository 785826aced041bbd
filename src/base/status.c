// How work reports on itself: errors, progress and time.
#include "onnxtop/base.h"
#include <stdlib.h>
#include <time.h>

bool error_set(Error *error, const char *format, ...)
{
    Text raw = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    size_t columns = sizeof error->message;
    do {
        text_clear(&safe);
        text_add_fitted(&safe, text_str(&raw), columns - 1, CUT_MIDDLE);
        columns /= 2;
    } while (safe.length >= sizeof error->message && columns > 1);
    snprintf(error->message, sizeof error->message, "%s", text_cstr(&safe));
    free(raw.data);
    free(safe.data);
    return false;
}

void progress_begin(Progress *progress, const char *stage, uint64_t total)
{
    if (!progress)
        return;
    progress->stage = stage;
    progress->done = 0;
    progress->total = total;
}

bool progress_advance(Progress *progress, uint64_t amount)
{
    if (!progress)
        return true;
    progress->done += amount;
    return !progress->cancelled;
}

double clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}
