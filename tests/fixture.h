// What tests share: models written as text, and a way to run the real program.
#pragma once
#include "onnxtop/analysis.h"
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

// Statements end in `;`. Types are written as onnxtop shows them, and contents follow in braces.
//
//     opset 17;  import com.microsoft;  in x f32[batch,8];  w = f32[8,3];  s = i64[2]{0,-1};
//     y,z = Split(x, ) axis=1 mode="a" pads=[1,2] scale=0.5 value=i64[]{3} body=<..statements..>;
//     declare y f32[2];  out y;  function F <in a; b = Relu(a); out b;>;  v = local.F(y);
//
// A node is named after its first output, with `n_` in front. `^name` refers to a caller's
// attribute.
Str fixture_encode(const char *text, Arena *arena);
void fixture_save(const char *path, const char *text);

typedef struct {
    Model *model;
    Document *document;
    Arena arena;
} Fixture;

Fixture fixture_open(const char *text, const char *dims);
Model *fixture_open_bytes(Str bytes, Error *error);
void fixture_close(Fixture *fixture);
const char *fixture_fact(Fixture *fixture, const char *name); // As "f32[2,8]", or "i64[1] = [4]".
// The findings of that severity or worse, as "error shape-mismatch n_y; warning ...".
const char *fixture_findings(Fixture *fixture, Severity mildest);

// A group's set-up: works in a fresh folder that has `samples`, with `onnxtop` on the PATH.
int fixture_enter_folder(void **state);
int fixture_leave_folder(void **state);
void fixture_write_file(const char *path, Str bytes);
Str fixture_read_file(const char *path); // It lives until the folder is left, as does all below.
// Runs a shell command, and gives its stdout and stderr together. Fails unless it exits with
// `status`.
const char *fixture_run(int status, const char *format, ...) PRINTF_LIKE(2);
const char *fixture_try(int *status, const char *command);

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole = (text);                                                                \
        if (!strstr(whole, part))                                                                  \
            fail_msg("'%s' is not in:\n%s", part, whole);                                          \
    } while (0)
