// Reads the command line.
#include "cli.h"
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_OPTIONS = 64, FIRST_LONG_CODE = 256, MOST_COUNT = 1000000000 };

static bool store(Options *options, const Option *option, const char *argument, Error *error)
{
    void *field = (char *)options + option->offset;
    char *end;
    switch (option->takes) {
    case TAKES_NOTHING: *(bool *)field = true; break;
    case TAKES_TEXT:
    case TAKES_FILE: *(const char **)field = argument; break;
    case TAKES_TEXTS:
    case TAKES_FILES: VEC_PUSH(*(Words *)field, argument); break;
    case TAKES_INTEGER:
        if (!str_to_int(str_trim(str_of(argument)), field) || *(int64_t *)field < 0 ||
            *(int64_t *)field > MOST_COUNT)
            return error_set(error, "--%s takes a whole number from 0 to %s, not '%s'",
                             option->name, human_count(MOST_COUNT).text, argument);
        break;
    case TAKES_REAL:
        *(double *)field = strtod(argument, &end);
        if (end == argument || (*end && strcmp(end, "s") != 0) ||
            !(*(double *)field >= 0 && *(double *)field <= MOST_COUNT))
            return error_set(error, "--%s takes a number of 0 or more, such as 0.5, not '%s'",
                             option->name, argument);
    }
    return true;
}

static bool refuse_option(const char *word, bool lacks_argument, Error *error)
{
    if (lacks_argument)
        return error_set(error, "%s needs a value; see --help", word);
    Str name = str_of(word + strspn(word, "-"));
    Nearest nearest = {.wanted = str_split(&name, '=')};
    Arena arena = {0};
    for (const Option *option = option_table; option->name; option++)
        nearest_offer(&nearest, str_of(option->name));
    for (size_t i = 0; i < nearest.count; i++)
        nearest.best[i].name = str_of(arena_printf(&arena, "--%s", nearest.best[i].name.data));
    error_set(error, "cannot use the option '%s'.%s", word,
              nearest.count ? nearest_hint(&nearest, &arena) : " See --help.");
    arena_free(&arena);
    return false;
}

static bool read_options(Options *options, int argc, char **argv, uint64_t *given, Error *error)
{
    struct option longs[MOST_OPTIONS] = {{0}};
    int count = 0;
    for (; option_table[count].name; count++)
        longs[count] = (struct option){
            option_table[count].name, option_table[count].argument != NULL, NULL,
            option_table[count].letter ? option_table[count].letter : FIRST_LONG_CODE + count};
    opterr = optind = 0;
    // A leading - hands over operands in order, so options may follow them in any environment.
    for (int code, at = 1; (code = getopt_long(argc, argv, "-:o:hV", longs, NULL)) != -1;
         at = optind) {
        int index = 0;
        while (index < count && longs[index].val != code)
            index++;
        if (code == 1)
            VEC_PUSH(options->operands, optarg);
        else if (index == count)
            return refuse_option(argv[at], code == ':', error);
        else if (!store(options, &option_table[index], optarg, error))
            return false;
        *given |= index < count ? (uint64_t)1 << index : 0;
    }
    while (optind < argc)
        VEC_PUSH(options->operands, argv[optind++]);
    return true;
}

static bool read_command(Options *options, Error *error)
{
    Words *operands = &options->operands;
    if (operands->count && !strcmp(operands->items[0], "help") && access("help", F_OK)) {
        options->wants_help = true;
        memmove(operands->items, operands->items + 1, --operands->count * sizeof *operands->items);
    }
    // The command may also follow the model.
    for (uint32_t at = 0; at < LESSER(operands->count, 2); at++) {
        for (CommandId id = INFO; id < COMMAND_COUNT; id++) {
            if (strcmp(operands->items[at], commands[id].name) != 0)
                continue;
            options->command = id;
            memmove(operands->items + at, operands->items + at + 1,
                    (--operands->count - at) * sizeof *operands->items);
            return true;
        }
    }
    if (operands->count < 2 || !access(operands->items[0], F_OK))
        return true;
    Nearest nearest = {.wanted = str_of(operands->items[0])};
    Arena arena = {0};
    for (CommandId id = INFO; id < COMMAND_COUNT; id++)
        nearest_offer(&nearest, str_of(commands[id].name));
    error_set(error, "there is no command or file '%s'.%s", operands->items[0],
              nearest_hint(&nearest, &arena));
    arena_free(&arena);
    return false;
}

bool options_parse(Options *options, int argc, char **argv, Error *error)
{
    *options = (Options){.top = -1, .depth = -1, .profile = profile_defaults()};
    uint64_t given = 0;
    if (!read_options(options, argc, argv, &given, error) || !read_command(options, error))
        return false;
    const Command *command = &commands[options->command];
    if (options->wants_help || options->wants_version || options->generate)
        return true;
    // With --profile and no terminal this is the profile command, so its options pass too.
    uint32_t allowed =
        1u << options->command |
        (options->command == BROWSE && options->wants_profile && !isatty(STDOUT_FILENO)
             ? 1u << PROFILE
             : 0);
    for (int index = 0; option_table[index].name; index++)
        if (given >> index & 1 && !(option_table[index].commands & allowed))
            return error_set(error, "--%s is not an option of %s; see `onnxtop %s --help`",
                             option_table[index].name,
                             *command->name ? command->name : "the browser",
                             commands[*command->name ? (int)options->command
                                                     : __builtin_ctz(option_table[index].commands)]
                                 .name);
    if (options->operands.count < command->least_operands ||
        options->operands.count > command->most_operands)
        return error_set(error, "%s; usage: onnxtop %s%s%s [OPTIONS], or see --help",
                         options->operands.count < command->least_operands
                             ? "something is missing"
                             : "too many arguments (quote a name that has spaces)",
                         command->name, *command->name ? " " : "", command->operands);
    return true;
}

void options_free(Options *options)
{
    for (const Option *option = option_table; option->name; option++)
        if (option->takes == TAKES_TEXTS || option->takes == TAKES_FILES)
            free(((Words *)((char *)options + option->offset))->items);
    free(options->operands.items);
}
