#include "fixture.h"
#include "terminal_session.h"
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

// Keys, then what must come on the screen; with a leading !, what must leave it.
typedef const char *const Step[2];

static void follow(Session *session, const Step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool is_absent = steps[i][1][0] == '!';
        session_type(session, steps[i][0]);
        if (!session_await(session, steps[i][1] + is_absent, !is_absent))
            fail_msg("step %zu waits for '%s' on:\n%s", i, steps[i][1],
                     text_cstr(&session->screen));
    }
}

static void expect_clean_end(Session *session, int status)
{
    struct termios modes;
    int got = session_finish(session);
    if (got != status)
        fail_msg("exit %d, not %d:\n%s", got, status, text_cstr(&session->screen));
    assert_int_equal(tcgetattr(session->master, &modes), 0);
    assert_true(modes.c_lflag & ECHO && modes.c_lflag & ICANON);
}

#define PLAY(command, rows, columns, ...)                                                          \
    play(command, rows, columns, (Step[]){__VA_ARGS__},                                            \
         sizeof((Step[]){__VA_ARGS__}) / sizeof(Step))

static void play(const char *command, int rows, int columns, const Step *steps, size_t count)
{
    Session session = session_start(command, rows, columns);
    follow(&session, steps, count);
    session_type(&session, "q");
    expect_clean_end(&session, 0);
    session_free(&session);
}

static void every_view_shows_and_leads_to_nodes(UNUSED void **state)
{
    PLAY("exec onnxtop samples/tiny_bert.onnx", 24, 80, {"", "Findings:"},
         {"", "logits f32[batch,seq,2]"}, {"2", "RESULT"}, {"G", "/head"}, {"3", "MODULE"},
         {"", "layer.1"}, {"jj\r", "nodes of encoder"}, {"\x7f", "MODULE"}, {"f", "Width is FLOPs"},
         {"4", "Softmax"}, {"5", "[batch,seq,32]"}, {"6", "embeddings.positions"},
         {"i", "Histogram"}, {"q7", "size-constraint"}, {"8", "Press p"}, {"?", "fold away"},
         {"q", "!fold away"});
}

static void filters_sizes_and_folding_change_the_graph(UNUSED void **state)
{
    PLAY("exec onnxtop samples/tiny_bert.onnx", 40, 160, {"", "Findings:"}, {"", "seq=?"},
         {"2", "Constant"}, {"z", "!· Constant"}, {"/op:soft", "Nothing matches"}, {"max", "2 of "},
         {"\r", "f32[batch,4,seq,seq]"}, {"dbatch=2,seq=9\r", "f32[2,4,9,9]"},
         {"w", "9 is axis 1 of the input input_ids"}, {"q\r", "Transpose"},
         {"l", "│ MatMul /encoder/layer.0/attn/MatMul_1"}, {"h", "which producer"},
         {"\r", "│ Softmax /encoder/layer.0/attn/Softmax"},
         {"dsqe=1\r", "no input dimension is named 'sqe'"}, {"d\r", "seq=?"},
         {"/type:oops", "there is no type 'oops'"}, {"\x15\r", "!there is no type"},
         {"e", "export to: encoder_layer_0_attn_Softmax.svg"}, {"\r", "Wrote"});
    assert_contains(fixture_read_file("encoder_layer_0_attn_Softmax.svg").data,
                    "f32[batch,4,seq,seq]");
}

static void a_finding_leads_into_its_function_and_back(UNUSED void **state)
{
    PLAY("cat samples/mixed_types.onnx | onnxtop -", 24, 80, {"", "1 error"}, {"3", "✗"},
         {"7", "type-mismatch"}, {"\r", "✗─╯"}, {"", "inside /center/Mean"}, {"\x7f", "LEVEL"},
         {"2n\r", "ReduceSum"}, {"\x7f", "!ReduceSum"});
}

static void times_arrive_while_browsing(UNUSED void **state)
{
    PLAY("exec onnxtop samples/unet.onnx --profile --device cpu", 30, 120, {"", "Latency"},
         {"2", "fused"}, {"p", "paused"}, {"p", "!paused"},
         {"dheight=16,width=16\r8", "at height=16 width=16"}, {"dheight=30\r", "run-failed"});
    assert_string_equal(fixture_run(0, "find . -name 'onnxtop-*'"), "");
}

static void plain_terminals_get_plain_text(UNUSED void **state)
{
    fixture_save("wide.onnx", "in x f32[2]; 模型\x1b"
                              "c = Relu(x); y = Add(模型\x1b"
                              "c, x); out y;");
    Session session = session_start("LC_ALL=C NO_COLOR=1 exec onnxtop wide.onnx", 24, 80);
    follow(&session, (Step[]){{"", "Findings:"}, {"2", "n_????\\x1bc"}, {"y", "Copied"}}, 3);
    assert_contains(session.raw.data, "\x1b]52;c;");
    for (size_t at = 0; at < session.raw.length; at++)
        assert_false(session.raw.data[at] & 0x80);
    assert_false(str_contains(text_str(&session.raw), "\x1b[32m"));
    session_type(&session, "q");
    expect_clean_end(&session, 0);
    session_free(&session);
    PLAY("exec onnxtop wide.onnx", 24, 80, {"2", "n_模型\\x1bc"});
}

static void the_mouse_and_a_resize_work(UNUSED void **state)
{
    Session session = session_start("exec onnxtop samples/unet.onnx", 24, 80);
    follow(&session,
           (Step[]){{"", "Findings:"},
                    {"\x1b[M \x30\x22", "RESULT"},
                    {"\x1b[M#\x30\x22\x1b[M \x30\x26", "3 of 16"}},
           3);
    session_resize(&session, 50, 200);
    follow(&session, (Step[]){{"", "│ Conv /down.1/Conv"}}, 1);
    session_type(&session, "q");
    expect_clean_end(&session, 0);
    session_free(&session);
}

static void the_terminal_is_restored_however_it_ends(UNUSED void **state)
{
    static const struct {
        int signal, status;
    } endings[] = {{SIGINT, 0}, {SIGTERM, 0}, {SIGHUP, 0}, {SIGABRT, 128 + SIGABRT}, {0, 2}};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        Session session = session_start(
            "cp samples/tiny_bert.onnx open.onnx && ulimit -c 0 && exec onnxtop open.onnx", 24, 80);
        follow(&session, (Step[]){{"", "Findings:"}}, 1);
        if (endings[i].signal)
            kill(session.pid, endings[i].signal);
        else if (!truncate("open.onnx", 0)) // As when the model is exported again.
            session_type(&session, "2G");
        expect_clean_end(&session, endings[i].status);
        assert_true(endings[i].signal ||
                    str_contains(text_str(&session.raw), "a file changed while it was open"));
        session_free(&session);
    }
    Session stale =
        session_start("cp samples/unet.onnx open.onnx && exec onnxtop open.onnx", 24, 80);
    follow(&stale, (Step[]){{"", "Findings:"}}, 1);
    fixture_run(0, "cat samples/tiny_bert.onnx > open.onnx"); // Longer, so no read would fault.
    session_type(&stale, "2");
    expect_clean_end(&stale, 2);
    assert_contains(stale.raw.data, FILE_CHANGED);
    session_free(&stale);
    Session dropped = session_start("trap '' HUP; exec onnxtop samples/unet.onnx", 24, 80);
    follow(&dropped, (Step[]){{"", "Findings:"}}, 1);
    close(dropped.master);
    dropped.master = -1;
    assert_in_range(session_finish(&dropped), 0, 2);
    session_free(&dropped);
}

static void it_can_be_suspended_and_resumed(UNUSED void **state)
{
    Session session = session_start("PS1='ready> ' exec sh -i", 24, 80);
    follow(&session,
           (Step[]){{"", "ready>"},
                    {"onnxtop samples/unet.onnx\r", "Findings:"},
                    {"\x1a", "Stopped"},
                    {"printf '\\033[H\\033[2J'\r", "!Stopped"},
                    {"fg\r", "Findings:"},
                    {"2", "RESULT"},
                    {"\x1a\x1a\x1a", "Stopped"}, // A key held down is one request.
                    {"printf '\\033[H\\033[2J'\r", "!Stopped"},
                    {"fg; echo ended $?\r", "RESULT"},
                    {"1", "Findings:"},
                    {"q", "ended 0"}},
           11);
    session_type(&session, "exit\r");
    expect_clean_end(&session, 0);
    session_free(&session);
}

static void random_keys_in_tiny_windows_do_no_harm(UNUSED void **state)
{
    static const char *const keys[] = {
        "1", "2", "3", "4", "5",  "6",  "7",    "8",    "\t",           "j",    "j",       "k", "h",
        "l", "g", "G", " ", "\r", "\r", "\x7f", "/a\r", "/is:failed\r", "/[\r", "/\x15\r", "n", "N",
        "s", "S", "z", "w", "i",  "f",  "y",    "?",    "dbatch=0\r",   "d\r"};
    static const char *const commands[] = {
        "exec onnxtop samples/tiny_bert.onnx", "exec onnxtop samples/mixed_types.onnx",
        "exec onnxtop empty.onnx",
        "exec onnxtop samples/unet.onnx --load " ONNXTOP_SOURCE "/tests/data/unet_profile_v1.json"};
    static const unsigned short sizes[][2] = {{2, 4},   {5, 12},  {9, 30},
                                              {16, 41}, {24, 80}, {6, 150}};
    fixture_save("empty.onnx", "");
    srand48(4);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        Session session = session_start(commands[i], 24, 80);
        follow(&session, (Step[]){{"1", "Findings:"}}, 1);
        for (size_t step = 0; step < 600; step++) {
            if (step % 100 == 0) // libvterm cannot take such sizes, so only the program is told.
                ioctl(session.master, TIOCSWINSZ,
                      &(struct winsize){sizes[step / 100][0], sizes[step / 100][1]});
            session_type(&session, keys[(size_t)lrand48() % COUNT_OF(keys)]);
            session_read(&session, 3);
        }
        session_resize(&session, 24, 80);
        session_type(&session, "1q");
        expect_clean_end(&session, 0);
        session_free(&session);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_view_shows_and_leads_to_nodes),
                                       cmocka_unit_test(filters_sizes_and_folding_change_the_graph),
                                       cmocka_unit_test(a_finding_leads_into_its_function_and_back),
                                       cmocka_unit_test(times_arrive_while_browsing),
                                       cmocka_unit_test(plain_terminals_get_plain_text),
                                       cmocka_unit_test(the_mouse_and_a_resize_work),
                                       cmocka_unit_test(the_terminal_is_restored_however_it_ends),
                                       cmocka_unit_test(it_can_be_suspended_and_resumed),
                                       cmocka_unit_test(random_keys_in_tiny_windows_do_no_harm)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
