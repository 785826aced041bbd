// Times the browser in a pseudo-terminal: bench_keys ONNXTOP MODEL. Writes one "action<TAB>ms" a
// line.
#include "../tests/terminal_session.h"
#include <stdlib.h>

enum { REPEATS = 15, QUIET_MS = 60 };

static void settle(Session *session)
{
    session_await(session, "Esc stops", false);
    for (size_t length = 0; length != session->raw.length; session_read(session, QUIET_MS))
        length = session->raw.length;
}

// Until the screen first changes, or with `result`, until it shows that.
static double time_keys(Session *session, const char *keys, const char *result)
{
    settle(session);
    size_t before = session->raw.length;
    double start_us = clock_us();
    session_type(session, keys);
    while (session->raw.length == before && clock_us() < start_us + 2e6 &&
           session_read(session, 100))
        continue;
    if (session->raw.length == before)
        return 0; // It had nothing to do, as `g` on the first row.
    if (result)
        session_await(session, result, true);
    return (clock_us() - start_us) / 1e3;
}

int main(int argc, char **argv)
{
    static const char *const keys[][2] = {
        {"open Graph", "2"},   {"last row", "G"},      {"first row", "g"},
        {"page down", " "},    {"fold", "z"},          {"unfold", "z"},
        {"why", "w"},          {"close", "q"},         {"open Modules", "3"},
        {"flame", "f"},        {"open Ops", "4"},      {"open Shapes", "5"},
        {"open Weights", "6"}, {"open Findings", "7"}, {"open Overview", "1"},
        {"back to Graph", "2"}};
    if (argc != 3)
        return 2;
    setenv("BENCH_TOOL", argv[1], 1);
    setenv("BENCH_MODEL", argv[2], 1);
    double start_us = clock_us(), slowest_ms = 0;
    Session session = session_start("exec \"$BENCH_TOOL\" \"$BENCH_MODEL\"", 50, 200);
    bool has_opened = session_await(&session, "Outputs", true);
    printf("first screen\t%.1f\n", (clock_us() - start_us) / 1e3);
    session_await(&session, "Findings:", true);
    printf("analysis done\t%.1f\n", (clock_us() - start_us) / 1e3);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        printf("%s\t%.1f\n", keys[i][0], time_keys(&session, keys[i][1], NULL));
    for (int i = 0; i < REPEATS; i++) {
        double own_ms = time_keys(&session, "j", NULL);
        slowest_ms = GREATER(slowest_ms, own_ms);
    }
    printf("slowest of %d moves\t%.1f\n", REPEATS, slowest_ms);
    printf("filter by text\t%.1f\n", time_keys(&session, "/no_such_name", "0 of "));
    time_keys(&session, "\x15", NULL);
    printf("filter by op and shape\t%.1f\n",
           time_keys(&session, "op:MatMul shape:[7,...]", "0 of "));
    session_type(&session, "\x15\r1q");
    int status = session_finish(&session);
    session_free(&session);
    return status || !has_opened;
}
