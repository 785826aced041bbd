// --help, the man page and shell completions, all from the one table.
#include "cli.h"

static const char query_help[] =
    "attn   op:Conv,Gemm   name:/layer\\.[0-3]/   in:encoder.layer.3   type:float16   rank:4\n"
    "  shape:[batch,...]   time>1ms   bytes>10MB   is:dynamic   -is:constant   MatMul->*->Softmax";
static const char exit_help[] =
    "0 fine; 1 errors found, the run failed, or diff differs; 2 bad usage or an unreadable file";

static bool takes_file(const Option *option)
{
    return option->takes == TAKES_FILE || option->takes == TAKES_FILES;
}

void write_help(FILE *stream, CommandId id)
{
    const Command *command = &commands[id];
    if (id == BROWSE) {
        fputs("onnxtop: htop for ONNX models\n\nUsage:\n", stream);
        for (const Command *each = commands; each < commands + COMMAND_COUNT; each++)
            fprintf(stream, "  onnxtop %s%s%-*s %s\n", each->name, *each->name ? " " : "",
                    21 - (int)strlen(each->name) - !!*each->name, each->operands, each->summary);
    } else {
        fprintf(stream, "Usage: onnxtop %s %s [OPTIONS]\n%s.\n", command->name, command->operands,
                command->summary);
    }
    fputs(id == BROWSE ? "\nOptions (`onnxtop COMMAND --help` lists each command's own):\n"
                       : "\nOptions:\n",
          stream);
    for (const Option *option = option_table; option->name; option++) {
        if (!(option->commands >> id & 1))
            continue;
        int written = option->letter ? fprintf(stream, "  -%c, --%s", option->letter, option->name)
                                     : fprintf(stream, "  --%s", option->name);
        fprintf(stream, " %-*s %s\n", 24 - written, option->argument ? option->argument : "",
                option->help);
    }
    fputs("\nExamples:\n", stream);
    for (const Command *each = commands; each < commands + COMMAND_COUNT; each++)
        if (id == BROWSE || each == command)
            fprintf(stream, "  %s\n", each->example);
    fprintf(stream, "\nQueries, for --where and the browser's /:\n  %s\n\nExit status: %s.\n",
            query_help, exit_help);
}

static void write_roff(FILE *stream, const char *text)
{
    for (; *text; text++) {
        if (*text == '\\' || *text == '-' || *text == '\'')
            fputs(*text == '\\' ? "\\e" : *text == '-' ? "\\-" : "\\(aq", stream);
        else
            fputc(*text, stream);
    }
    fputc('\n', stream);
}

static void write_man(FILE *stream)
{
    fputs(".TH ONNXTOP 1 \"\" \"onnxtop " ONNXTOP_VERSION
          "\"\n.SH NAME\nonnxtop \\- browse, check, profile and draw ONNX models\n.SH COMMANDS\n",
          stream);
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        fprintf(stream, ".TP\n\\fBonnxtop %s\\fR %s\n", command->name, command->operands);
        write_roff(stream, command->summary);
    }
    fputs(".SH OPTIONS\n", stream);
    for (const Option *option = option_table; option->name; option++) {
        fprintf(stream, ".TP\n\\fB\\-\\-%s\\fR %s\n", option->name,
                option->argument ? option->argument : "");
        write_roff(stream, option->help);
    }
    fputs(".SH EXAMPLES\n.nf\n", stream);
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++)
        write_roff(stream, command->example);
    fputs(".SH QUERIES\n.nf\n  ", stream);
    write_roff(stream, query_help);
    fprintf(stream, ".fi\n.SH EXIT STATUS\n%s.\n", exit_help);
}

static void write_option_names(FILE *stream, CommandId id)
{
    for (const Option *option = option_table; option->name; option++)
        if (option->commands >> id & 1)
            fprintf(stream, " --%s", option->name);
}

static void write_command_names(FILE *stream, uint32_t chosen)
{
    for (CommandId id = INFO; id < COMMAND_COUNT; id++)
        if (chosen >> id & 1)
            fprintf(stream, " %s", commands[id].name);
}

static void write_bash(FILE *stream)
{
    fputs(
        "_onnxtop() {\n  local word=${COMP_WORDS[COMP_CWORD]} words\n  case ${COMP_WORDS[1]} in\n",
        stream);
    for (CommandId id = COMMAND_COUNT; id--;) {
        fprintf(stream, "    %s) words='", id == BROWSE ? "*" : commands[id].name);
        write_option_names(stream, id);
        fputs("' ;;\n", stream);
    }
    fputs("  esac\n  if [[ $word != -* ]]; then\n    ((COMP_CWORD == 1)) || return\n    words='",
          stream);
    write_command_names(stream, UINT32_MAX);
    fputs("'\n  fi\n  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\ncomplete -o default -F "
          "_onnxtop onnxtop\n",
          stream);
}

// Within single quotes, for any of the shells, and within zsh's brackets.
static void write_quoted(FILE *stream, const char *text)
{
    for (; *text; text++)
        if (!strchr("'[]", *text))
            fputc(*text, stream);
}

static void write_zsh(FILE *stream)
{
    fputs("#compdef onnxtop\n_arguments \\\n", stream);
    for (const Option *option = option_table; option->name; option++) {
        fprintf(stream, "  '*--%s[", option->name);
        write_quoted(stream, option->help);
        fprintf(stream, "]%s' \\\n",
                takes_file(option) ? ":file:_files"
                : option->argument ? ":value: "
                                   : "");
    }
    fputs("  '1: :{_alternative \"commands:command:(", stream);
    write_command_names(stream, UINT32_MAX);
    fputs(")\" files:file:_files}' \\\n  '*:file:_files'\n", stream);
}

static void write_fish(FILE *stream)
{
    for (CommandId id = INFO; id < COMMAND_COUNT; id++) {
        fprintf(stream, "complete -c onnxtop -n __fish_use_subcommand -a %s -d '",
                commands[id].name);
        write_quoted(stream, commands[id].summary);
        fputs("'\n", stream);
    }
    for (const Option *option = option_table; option->name; option++) {
        fprintf(stream, "complete -c onnxtop -l %s%s -n '%s__fish_seen_subcommand_from",
                option->name,
                takes_file(option) ? " -r"
                : option->argument ? " -x"
                                   : "",
                option->commands & 1u << BROWSE ? "not " : "");
        write_command_names(stream,
                            option->commands & 1u << BROWSE ? ~option->commands : option->commands);
        fputs("' -d '", stream);
        write_quoted(stream, option->help);
        fputs("'\n", stream);
    }
}

bool write_generated(FILE *stream, const char *kind, Error *error)
{
    static const struct {
        const char *kind;
        void (*write)(FILE *);
    } writers[] = {
        {"man", write_man}, {"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (!strcmp(kind, writers[i].kind)) {
            writers[i].write(stream);
            return true;
        }
    }
    return error_set(error, "--generate takes man, bash, zsh or fish, not '%s'", kind);
}
