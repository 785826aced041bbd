// The terminal: entering and leaving it, and drawing safe text on it.
#pragma once
#include "onnxtop/analysis.h"
#define NCURSES_NOMACROS
#include <curses.h>

typedef struct {
    int top, left, height, width;
} Box;

typedef struct {
    SCREEN *screen;
    FILE *keyboard;
    int wake[2]; // Signals and finished jobs write to this pipe.
    bool is_unicode, has_colour;
} Terminal;

bool terminal_open(Terminal *terminal, Error *error);
void terminal_close(Terminal *terminal);
bool terminal_is_told_to_quit(void);
bool terminal_is_told_to_suspend(void);
void terminal_suspend(void);  // Returns once the shell resumes the program.
void terminal_copy(Str text); // To the clipboard, through OSC 52.

attr_t terminal_colour(const Terminal *terminal, short colour);
attr_t terminal_tone(const Terminal *terminal, Tone tone);
static inline const char *glyph(const Terminal *terminal, const char *unicode, const char *ascii)
{
    return terminal->is_unicode ? unicode : ascii;
}
// Draws safe text in at most `width` columns, and returns how many it took.
int terminal_put(const Terminal *terminal, int row, int column, int width, attr_t style, Str safe);
void terminal_fill(int row, int column, int width, attr_t style);
void terminal_bar(const Terminal *terminal, int row, int column, int width, attr_t style,
                  double share);
