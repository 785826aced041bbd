// The real browser in a pseudo-terminal, whose screen libvterm keeps.
#pragma once
#include "onnxtop/base.h"
#include <termios.h>
#include <vterm.h>

typedef struct {
    pid_t pid;
    int master, rows, columns;
    VTerm *terminal;
    Text screen, raw; // As last read; and all that the program wrote.
} Session;

Session session_start(const char *command, int rows, int columns); // A shell command.
void session_type(Session *session, const char *keys);
void session_resize(Session *session, int rows, int columns);
// Reads until `text` is on the screen, or has left it. False after 20 s, or when the program ends.
bool session_await(Session *session, const char *text, bool is_present);
bool session_read(Session *session, int wait_ms); // False once the program has ended.
int session_finish(Session *session);             // Its exit status, or 128 plus its signal.
void session_free(Session *session);
