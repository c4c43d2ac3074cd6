#include "worker/cli/arguments.h"

#include <getopt.h>
#include <inttypes.h>

#include "core/base/keyword.h"
#include "worker/monitor/log.h"

/* getopt gives a letter for a short flag, and this plus its index for a long one. */
enum { OPERAND = 1, FIRST_LONG_FLAG = 256 };

static const fm_flag kafka_flags[] = {
    {"brokers", 'b', "HOST:PORT", "The brokers, separated by commas, instead of kafka.brokers."},
    {"property", 'X', "NAME=VALUE", "A librdkafka property for every client. Repeat it for more."},
    {"properties-file", 'F', "FILE", "A file of such properties, one a line, as kcat reads it."},
    {0}};

static const fm_flag common_flags[] = {{"log-format", 0, "FORMAT", "The format of log lines: text or json."},
                                       {"help", 'h', NULL, "Show the command's help."},
                                       {0}};

const fm_flag *fm_command_flags(fm_arena *arena, const fm_command *command) {
    const fm_flag *tables[] = {command->flags, command->uses_kafka ? kafka_flags : NULL, common_flags};
    FM_VECTOR(fm_flag) all = {0};
    for (size_t i = 0; i < FM_COUNT(tables); i++)
        for (const fm_flag *flag = tables[i]; flag && flag->name; flag++)
            FM_ARENA_PUSH(arena, all, *flag);
    FM_ARENA_PUSH(arena, all, (fm_flag){0});
    return all.items;
}

static const fm_flag *flag_of(const fm_arguments *arguments, int code) {
    for (const fm_flag *flag = arguments->flags; code && flag->name; flag++)
        if (code == flag->letter || code == FIRST_LONG_FLAG + (flag - arguments->flags)) return flag;
    return NULL;
}

static bool refuse_unknown(fm_arguments *arguments, const char *word, fm_error *error) {
    if (word[1] != '-') return fm_fail(error, FM_E_FATAL, "unknown flag -%c", optopt);
    FM_VECTOR(const char *) names = {0};
    for (const fm_flag *flag = arguments->flags; flag->name; flag++)
        FM_ARENA_PUSH(&arguments->arena, names, flag->name);
    FM_ARENA_PUSH(&arguments->arena, names, NULL);
    fm_str typed = {word + 2, strcspn(word + 2, "=")};
    const char *nearest = fm_keyword_nearest(typed, names.items);
    if (!nearest) return fm_fail(error, FM_E_FATAL, "unknown flag --%.*s", FM_STR_ARG(typed));
    return fm_fail(error, FM_E_FATAL, "unknown flag --%.*s; did you mean --%s?", FM_STR_ARG(typed), nearest);
}

static bool refuse(fm_arguments *arguments, const char *word, fm_error *error) {
    const fm_flag *flag = flag_of(arguments, optopt);
    if (!flag) return refuse_unknown(arguments, word, error);
    if (!flag->argument) return fm_fail(error, FM_E_FATAL, "--%s takes no value", flag->name);
    return fm_fail(error, FM_E_FATAL, "%s needs a value: %s", word, flag->argument);
}

/* getopt takes any distinct start of a name, which a new flag could make ambiguous. */
static bool is_abbreviated(const char *word, const fm_flag *flag) {
    return word[1] == '-' && strcspn(word + 2, "=") != strlen(flag->name);
}

static bool check_operands(const fm_arguments *arguments, fm_error *error) {
    const fm_command *command = arguments->command;
    if (fm_flag_count(arguments, "help")) return true;
    if (arguments->operands.count < command->min_operands)
        return fm_fail(error, FM_E_FATAL, "%s needs %s", command->name, command->operands);
    if (arguments->operands.count > command->max_operands)
        return fm_fail(error, FM_E_FATAL, "unexpected argument '%s'",
                       arguments->operands.items[command->max_operands]);
    return true;
}

bool fm_arguments_parse(fm_arguments *arguments, const fm_command *command, char **words, fm_error *error) {
    *arguments = (fm_arguments){.command = command};
    fm_arena *arena = &arguments->arena;
    arguments->flags = fm_command_flags(arena, command);
    FM_VECTOR(struct option) options = {0};
    const char *letters = "-:"; /* Operands come in order, and getopt prints nothing. */
    for (const fm_flag *flag = arguments->flags; flag->name; flag++) {
        FM_ARENA_PUSH(arena, options,
                      (struct option){flag->name, flag->argument ? required_argument : no_argument, NULL,
                                      FIRST_LONG_FLAG + (int)(flag - arguments->flags)});
        if (flag->letter)
            letters = fm_arena_printf(arena, "%s%c%s", letters, flag->letter, flag->argument ? ":" : "").data;
    }
    FM_ARENA_PUSH(arena, options, (struct option){0});

    int count = 0;
    while (words[count])
        count++;
    for (;;) {
        const char *word = words[optind];
        int code = getopt_long(count, words, letters, options.items, NULL);
        if (code == -1) break;
        if (code == OPERAND) {
            FM_ARENA_PUSH(arena, arguments->operands, optarg);
            continue;
        }
        const fm_flag *flag = flag_of(arguments, code);
        if (!flag) return refuse(arguments, word, error);
        if (is_abbreviated(word, flag)) return refuse_unknown(arguments, word, error);
        FM_ARENA_PUSH(arena, arguments->given, (fm_given_flag){flag, optarg});
    }
    for (int i = optind; i < count; i++)
        FM_ARENA_PUSH(arena, arguments->operands, words[i]);
    return check_operands(arguments, error);
}

size_t fm_operand_count(const fm_arguments *arguments) {
    return arguments->operands.count;
}

const char *fm_operand(const fm_arguments *arguments, size_t index) {
    assert(index < arguments->operands.count);
    return arguments->operands.items[index];
}

size_t fm_flag_count(const fm_arguments *arguments, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < arguments->given.count; i++)
        count += strcmp(arguments->given.items[i].flag->name, name) == 0;
    return count;
}

const char *fm_flag_at(const fm_arguments *arguments, const char *name, size_t index) {
    for (size_t i = 0; i < arguments->given.count; i++)
        if (strcmp(arguments->given.items[i].flag->name, name) == 0 && index-- == 0)
            return arguments->given.items[i].text;
    return NULL;
}

const char *fm_flag_text(const fm_arguments *arguments, const char *name) {
    size_t count = fm_flag_count(arguments, name);
    return count ? fm_flag_at(arguments, name, count - 1) : NULL;
}

bool fm_flag_number(const fm_arguments *arguments, const char *name, int64_t min, int64_t max,
                    int64_t *number) {
    const char *text = fm_flag_text(arguments, name);
    int64_t given;
    if (!text) return true;
    if (fm_str_to_int64(fm_str_of(text), &given) && given >= min && given <= max) {
        *number = given;
        return true;
    }
    fm_log(FM_LOG_ERROR, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name, min,
           max, text);
    return false;
}
