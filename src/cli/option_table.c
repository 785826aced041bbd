// Every command and option, once: for parsing, --help, the man page and completions.
#include "cli.h"

const Command commands[COMMAND_COUNT] = {
    [BROWSE] = {"", "MODEL", "Browse the model; the same as info when output is not a terminal", "onnxtop model.onnx --profile", 1, 1, run_browser},
    [INFO] = {"info", "MODEL", "Inputs, outputs, counts and costs on one screen", "onnxtop info model.onnx --dim batch=1", 1, 1, run_info},
    [CHECK] = {"check", "MODEL", "What is wrong, where, why, and what to do", "onnxtop check model.onnx --shape 1x3x384x384", 1, 1, run_check},
    [NODES] = {"nodes", "MODEL", "List nodes", "onnxtop nodes model.onnx --where 'op:MatMul in:encoder'", 1, 1, run_table},
    [VALUES] = {"values", "MODEL", "List values with their types and shapes", "onnxtop values model.onnx --where is:dynamic --json", 1, 1, run_table},
    [WEIGHTS] = {"weights", "MODEL", "List weights with their statistics", "onnxtop weights model.onnx --sort bytes --top 10", 1, 1, run_table},
    [MODULES] = {"modules", "MODEL", "List the module tree with its costs", "onnxtop modules model.onnx --dim batch=1,seq=128", 1, 1, run_table},
    [OPS] = {"ops", "MODEL", "List op types with their costs", "onnxtop ops model.onnx --sort flops", 1, 1, run_table},
    [SHAPES] = {"shapes", "MODEL", "List values grouped by type and shape", "onnxtop shapes model.onnx --where type:float64", 1, 1, run_table},
    [WHY] = {"why", "MODEL NAME", "Where a value's type and sizes come from", "onnxtop why model.onnx logits", 2, 2, run_why},
    [EXPLAIN] = {"explain", "MODEL [TEXT]", "From another tool's error message to the node and the cause", "onnxtop explain model.onnx < error.log", 1, UINT32_MAX, run_explain},
    [PROFILE] = {"profile", "MODEL", "Run it in ONNX Runtime and time every node", "onnxtop profile model.onnx --dim seq=256 --save before.json", 1, 1, run_profile},
    [EXPORT] = {"export", "MODEL", "Write a picture, a sub-model or a bug report", "onnxtop export model.onnx --around '#12' -o part.svg", 1, 1, run_export},
    [DIFF] = {"diff", "MODEL OTHER", "Compare with a model, a .safetensors or an .npz", "onnxtop diff model.onnx checkpoint.safetensors", 2, 2, run_diff},
    [DOCTOR] = {"doctor", "", "Say which runtime, GPU libraries and Graphviz were found", "onnxtop doctor", 0, 0, run_doctor},
};

#define FOR(command) (1u << (command))
#define AT(field) offsetof(Options, field)

enum {
    TABLES = FOR(NODES) | FOR(VALUES) | FOR(WEIGHTS) | FOR(MODULES) | FOR(OPS) | FOR(SHAPES),
    RUNNING = FOR(BROWSE) | FOR(PROFILE),
    EVERY = FOR(COMMAND_COUNT) - 1,
    SIZED = EVERY & ~FOR(DOCTOR),
};

const Option option_table[] = {
    {"dim", 0, "NAME=N", TAKES_TEXTS, AT(dims), SIZED, "Give a dimension a size; repeat it, or separate with commas"},
    {"shape", 0, "INPUT=1x3x8", TAKES_TEXTS, AT(shapes), SIZED, "Set a whole input's shape"},
    {"json", 0, NULL, TAKES_NOTHING, AT(is_json), EVERY, "Write one JSON document"},
    {"where", 0, "QUERY", TAKES_TEXT, AT(where), TABLES | RUNNING | FOR(CHECK) | FOR(EXPORT), "Keep what matches, such as 'op:Conv is:dynamic'"},
    {"sort", 0, "COLUMN", TAKES_TEXT, AT(sort), TABLES | FOR(PROFILE), "Order by a column; a leading - reverses it"},
    {"top", 0, "N", TAKES_INTEGER, AT(top), TABLES | FOR(PROFILE), "Keep the first N rows; 0 keeps all"},
    {"weights", 0, NULL, TAKES_NOTHING, AT(reads_weights), FOR(CHECK), "Look for NaN and copies in weights, even past 64 MB"},
    {"profile", 0, NULL, TAKES_NOTHING, AT(wants_profile), RUNNING, "Time every node while you browse"},
    {"device", 0, "cpu|cuda[:N]", TAKES_TEXT, AT(profile.device), RUNNING | FOR(DOCTOR), "Where to run; by default the GPU if it works"},
    {"runtime", 0, "PATH", TAKES_FILE, AT(profile.runtime), RUNNING | FOR(DOCTOR), "An ONNX Runtime library, or an environment that has one"},
    {"input", 0, "[NAME=]FILE", TAKES_FILES, AT(profile.inputs), SIZED & ~FOR(DIFF), "Feed a .npy, .npz or .pb file, and take its shape"},
    {"runs", 0, "N", TAKES_INTEGER, AT(profile.runs), RUNNING, "Time this many runs"},
    {"duration", 0, "SECONDS", TAKES_REAL, AT(profile.duration_s), RUNNING, "Time runs for this long (default 1)"},
    {"warmup", 0, "N", TAKES_INTEGER, AT(profile.warmup), RUNNING, "Runs to discard first (default 3)"},
    {"threads", 0, "N", TAKES_INTEGER, AT(profile.threads), RUNNING, "Threads within an op (default: the runtime's choice)"},
    {"optimize", 0, "LEVEL", TAKES_TEXT, AT(profile.level), RUNNING, "none, basic, extended or all (default)"},
    {"custom-ops", 0, "LIBRARY", TAKES_FILES, AT(profile.custom_ops), RUNNING, "Load a library of custom ops"},
    {"timeout", 0, "SECONDS", TAKES_REAL, AT(profile.timeout_s), RUNNING, "Give up on one run or load after this long (default 300)"},
    {"find-nan", 0, NULL, TAKES_NOTHING, AT(profile.finds_nan), RUNNING, "Name the first node that gives NaN or Inf"},
    {"save", 0, "FILE", TAKES_FILE, AT(save), FOR(PROFILE), "Save the profile, for --load and --baseline"},
    {"load", 0, "FILE", TAKES_FILE, AT(load), RUNNING | FOR(NODES) | FOR(MODULES) | FOR(OPS) | FOR(EXPORT), "Use a saved profile, or a trace of ONNX Runtime's"},
    {"baseline", 0, "FILE", TAKES_FILE, AT(baseline), FOR(PROFILE), "Compare with a saved profile, by module and op"},
    {"perfetto", 0, "FILE", TAKES_FILE, AT(perfetto), FOR(PROFILE), "Write a trace for ui.perfetto.dev"},
    {"csv", 0, "FILE", TAKES_FILE, AT(csv), FOR(PROFILE), "Write the kernels as CSV"},
    {"output", 'o', "FILE", TAKES_FILE, AT(output), FOR(EXPORT), "The .svg, .png, .dot or .onnx to write"},
    {"bug-report", 0, "DIR", TAKES_FILE, AT(bug_report), FOR(EXPORT), "Write report.md, graph.svg and repro.onnx"},
    {"around", 0, "NAME", TAKES_TEXT, AT(around), FOR(EXPORT), "Take the neighbourhood of a node or value"},
    {"depth", 0, "N", TAKES_INTEGER, AT(depth), FOR(EXPORT), "How many steps --around takes (default 3)"},
    {"from", 0, "NAME", TAKES_TEXT, AT(from), FOR(EXPORT), "Take what lies after this node or value"},
    {"to", 0, "NAME", TAKES_TEXT, AT(to), FOR(EXPORT), "Take what lies before this one"},
    {"inside", 0, "NAME", TAKES_TEXT, AT(inside), FOR(EXPORT), "Take a module, or the body of a call, If or Loop"},
    {"fold", 0, NULL, TAKES_NOTHING, AT(folds), FOR(EXPORT), "Draw modules as boxes"},
    {"simplify", 0, NULL, TAKES_NOTHING, AT(simplifies), FOR(EXPORT), "Store what is constant, and drop what is dead"},
    {"fix", 0, NULL, TAKES_NOTHING, AT(fixes), FOR(EXPORT), "Make the repairs that have one right answer"},
    {"keep-weights", 0, NULL, TAKES_NOTHING, AT(keeps_weights), FOR(EXPORT), "Put the real weights in a bug report"},
    {"tolerance", 0, "X", TAKES_REAL, AT(tolerance), FOR(DIFF), "Weights that differ by no more than this are equal"},
    {"generate", 0, "KIND", TAKES_TEXT, AT(generate), FOR(BROWSE), "Write the man page or completions: man, bash, zsh or fish"},
    {"help", 'h', NULL, TAKES_NOTHING, AT(wants_help), EVERY, "Show this help"},
    {"version", 'V', NULL, TAKES_NOTHING, AT(wants_version), EVERY, "Show the version"},
    {0},
};
