#include "terminal_session.h"
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_US 20e6

Session session_start(const char *command, int rows, int columns)
{
    Session session = {.rows = rows, .columns = columns, .terminal = vterm_new(rows, columns)};
    vterm_set_utf8(session.terminal, 1);
    vterm_screen_enable_altscreen(vterm_obtain_screen(session.terminal), 1);
    vterm_screen_reset(vterm_obtain_screen(session.terminal), 1);
    session.pid = forkpty(&session.master, NULL, NULL,
                          &(struct winsize){(unsigned short)rows, (unsigned short)columns});
    if (!session.pid) {
        setenv("TERM", "linux", 1); // Its description uses only what every libvterm knows.
        setenv("NCURSES_GPM_TERMS", "none",
               1); // Else it loads the console's mouse library, which leaks.
        setenv("LC_ALL", "C.UTF-8", 1);
        unsetenv("NO_COLOR");
        unsetenv("LINES");
        unsetenv("COLUMNS");
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    return session;
}

void session_type(Session *session, const char *keys)
{
    UNUSED ssize_t written = write(session->master, keys, strlen(keys));
}

void session_resize(Session *session, int rows, int columns)
{
    vterm_set_size(session->terminal, session->rows = rows, session->columns = columns);
    ioctl(session->master, TIOCSWINSZ,
          &(struct winsize){(unsigned short)rows, (unsigned short)columns});
}

bool session_read(Session *session, int wait_ms)
{
    char bytes[1 << 14];
    if (poll(&(struct pollfd){session->master, POLLIN}, 1, wait_ms) <= 0)
        return true;
    ssize_t got = read(session->master, bytes, sizeof bytes);
    if (got <= 0)
        return false;
    text_add_str(&session->raw, (Str){bytes, (size_t)got});
    vterm_input_write(session->terminal, bytes, (size_t)got);
    text_clear(&session->screen);
    for (int row = 0; row < session->rows; row++) {
        text_add_str(&session->screen,
                     (Str){bytes, vterm_screen_get_text(
                                      vterm_obtain_screen(session->terminal), bytes, sizeof bytes,
                                      (VTermRect){row, row + 1, 0, session->columns})});
        text_add(&session->screen, "\n");
    }
    return true;
}

bool session_await(Session *session, const char *text, bool is_present)
{
    for (double end = clock_us() + PATIENCE_US;
         str_contains(text_str(&session->screen), text) != is_present;)
        if (clock_us() > end || !session_read(session, 100))
            return false;
    return true;
}

int session_finish(Session *session)
{
    int status;
    for (double end = clock_us() + PATIENCE_US; !waitpid(session->pid, &status, WNOHANG);) {
        if (session->master < 0 || !session_read(session, 20))
            usleep(1000);
        if (clock_us() > end)
            kill(session->pid, SIGKILL);
    }
    while (session->master >= 0 && session_read(session, 100) &&
           poll(&(struct pollfd){session->master, POLLIN}, 1, 0) > 0)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void session_free(Session *session)
{
    close(session->master);
    vterm_free(session->terminal);
    free(session->screen.data);
    free(session->raw.data);
}
