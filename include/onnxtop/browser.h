// The terminal browser.
#pragma once
#include "onnxtop/profiler.h"

typedef struct {
    const Model *model;
    const Bindings *bindings;
    const ProfileOptions *profile_options;
    Profile *profile;   // May be NULL. The browser takes it over.
    const char *filter; // May be NULL.
    bool starts_profiling;
} BrowserStart;

bool browser_run(const BrowserStart *start, Error *error); // Returns when the user quits.
void browser_restore_terminal(void);                       // Safe in a signal handler, at any time.
