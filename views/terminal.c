// The terminal. Whatever ends the program, it is left as it was found.
#include "terminal.h"
#include "onnxtop/browser.h"
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <resolv.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

enum { ESCAPE_DELAY_MS = 25, MOST_COPIED_BYTES = 6000 };

// A signal handler has no other way to reach these.
static struct {
    volatile sig_atomic_t is_active, must_quit, must_suspend;
    struct termios modes;
    char leave[256];
    int wake;
    sighandler_t tell_curses_of_resize;
} rescue;

void browser_restore_terminal(void)
{
    if (!rescue.is_active)
        return;
    rescue.is_active = false;
    UNUSED ssize_t written = write(STDOUT_FILENO, rescue.leave, strlen(rescue.leave));
    tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
}

static void wake_event_loop(void)
{
    UNUSED ssize_t written = write(rescue.wake, "", 1);
}

static void quit_on_signal(UNUSED int number)
{
    rescue.must_quit = true;
    wake_event_loop();
}

static void suspend_on_signal(UNUSED int number)
{
    rescue.must_suspend = true;
    wake_event_loop();
}

// Curses only notes a resize, which the event loop would miss if it had just gone to wait.
static void wake_on_resize(int number)
{
    rescue.tell_curses_of_resize(number);
    wake_event_loop();
}

static void restore_and_die(int number)
{
    browser_restore_terminal(); // NOLINT(bugprone-signal-handler): it makes system calls only.
    signal(number, SIG_DFL);
    raise(number);
}

// Only running out of memory exits from inside the browser, and its message went with the screen.
static void restore_at_exit(void)
{
    if (!rescue.is_active)
        return;
    browser_restore_terminal();
    fputs("onnxtop: out of memory\n", stderr);
}

static const char *capability(const char *name)
{
    const char *text = tigetstr(name);
    return text && (intptr_t)text != -1 ? text : "";
}

static void guard(void)
{
    snprintf(rescue.leave, sizeof rescue.leave, "%s%s%s%s%s",
             *capability("kmous") ? "\x1b[?1006;1000l" : "", capability("sgr0"),
             capability("cnorm"), capability("rmkx"), capability("rmcup"));
    rescue.is_active = true;
    const int quitting[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT},
              fatal[] = {SIGSEGV, SIGABRT, SIGFPE, SIGILL};
    for (size_t i = 0; i < COUNT_OF(quitting); i++) {
        signal(quitting[i], quit_on_signal);
        signal(fatal[i], restore_and_die);
    }
    rescue.tell_curses_of_resize = signal(SIGWINCH, SIG_IGN);
    if (rescue.tell_curses_of_resize != SIG_IGN && rescue.tell_curses_of_resize != SIG_DFL)
        signal(SIGWINCH, wake_on_resize);
    atexit(restore_at_exit);
}

bool terminal_open(Terminal *terminal, Error *error)
{
    const char *no_colour = getenv("NO_COLOR"), *name = getenv("TERM");
    setlocale(LC_CTYPE, "");
    terminal->is_unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
    terminal->keyboard =
        isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re"); // The model may have come on stdin.
    if (!terminal->keyboard || tcgetattr(STDOUT_FILENO, &rescue.modes))
        return error_set(error, "there is no terminal to read keys from; try `onnxtop info`");
    rescue.wake = terminal->wake[1];
    // Set first, this keeps out the handler of curses, which loses a Ctrl-Z that comes as it draws.
    signal(SIGTSTP, suspend_on_signal);
    // Servers often lack the description of a new terminal, and those all follow xterm.
    bool is_dumb = !name || !*name || !strcmp(name, "dumb");
    terminal->screen = is_dumb ? NULL : newterm(name, stdout, terminal->keyboard);
    terminal->screen = is_dumb || terminal->screen ? terminal->screen
                                                   : newterm("xterm", stdout, terminal->keyboard);
    if (!terminal->screen)
        return error_set(
            error, "the terminal '%s' cannot show the browser; set TERM, or try `onnxtop info`",
            name ? name : "");
    guard();
    cbreak();
    noecho();
    nonl();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    // Only the eight basic colours, on the terminal's own background, suit both light and dark.
    terminal->has_colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                           use_default_colors() == OK;
    for (short colour = COLOR_RED; terminal->has_colour && colour <= COLOR_CYAN; colour++)
        init_pair(colour, colour, -1);
    return true;
}

void terminal_close(Terminal *terminal)
{
    rescue.is_active = false;
    signal(SIGTSTP, SIG_DFL);
    if (terminal->screen) {
        endwin();
        delscreen(terminal->screen);
    }
    if (terminal->keyboard && terminal->keyboard != stdin)
        fclose(terminal->keyboard);
}

bool terminal_is_told_to_quit(void)
{
    return rescue.must_quit;
}

bool terminal_is_told_to_suspend(void)
{
    return rescue.must_suspend;
}

// The stop is raised while it is blocked, so that a repeated Ctrl-Z merges with it. SIGTTOU is
// blocked because a parent script may have stopped already and lost the terminal.
void terminal_suspend(void)
{
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stops, &before);
    endwin();
    raise(SIGTSTP);
    signal(SIGTSTP, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    rescue.must_suspend = false;
    signal(SIGTSTP, suspend_on_signal);
    refresh();
}

void terminal_copy(Str text)
{
    char encoded[MOST_COPIED_BYTES / 3 * 4 + 8];
    if (b64_ntop((const uint8_t *)text.data, LESSER(text.length, MOST_COPIED_BYTES), encoded,
                 sizeof encoded) > 0)
        printf("\x1b]52;c;%s\a", encoded);
    fflush(stdout);
}

attr_t terminal_colour(const Terminal *terminal, short colour)
{
    return terminal->has_colour ? (attr_t)COLOR_PAIR(colour) : A_NORMAL;
}

attr_t terminal_tone(const Terminal *terminal, Tone tone)
{
    switch (tone) {
    case TONE_HEADING: return A_BOLD;
    case TONE_FAINT: return A_DIM;
    case TONE_ERROR: return A_BOLD | terminal_colour(terminal, COLOR_RED);
    case TONE_WARNING:
        return terminal->has_colour ? terminal_colour(terminal, COLOR_MAGENTA) : A_BOLD;
    case TONE_NOTE: return terminal_colour(terminal, COLOR_CYAN);
    default: return A_NORMAL;
    }
}

// Each character becomes as many question marks as it has columns, so that nothing moves.
static void to_ascii(Text *text)
{
    size_t length = 0;
    for (size_t at = 0, end; at < text->length; at = end) {
        for (end = at + 1; end < text->length && (text->data[end] & 0xC0) == 0x80;)
            end++;
        Str character = {text->data + at, end - at};
        char shown = character.length == 1           ? text->data[at]
                     : str_is(character, "\xC2\xB5") ? 'u'
                                                     : '?';
        for (size_t columns = str_columns(character); columns; columns--)
            text->data[length++] = shown;
    }
    text->length = length;
}

int terminal_put(const Terminal *terminal, int row, int column, int width, attr_t style, Str safe)
{
    width = LESSER(width, COLS - column);
    if (width <= 0 || move(row, column) == ERR)
        return 0;
    Text text = {0};
    text_add_fitted(&text, safe, (size_t)width, CUT_END);
    int columns = (int)str_columns(text_str(&text));
    if (!terminal->is_unicode)
        to_ascii(&text);
    attrset((int)style);
    addnstr(text_cstr(&text), (int)text.length);
    free(text.data);
    return columns;
}

void terminal_fill(int row, int column, int width, attr_t style)
{
    attrset(A_NORMAL);
    mvhline(row, column, ' ' | style, width);
}

void terminal_bar(const Terminal *terminal, int row, int column, int width, attr_t style,
                  double share)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int filled = share > 0 ? (int)ceil(fmin(share, 1) * width * 8) : 0;
    for (int at = 0; at * 8 < filled; at++)
        terminal_put(terminal, row, column + at, 1, style,
                     str_of(glyph(terminal, eighths[LESSER(filled - at * 8, 8)], "|")));
}
