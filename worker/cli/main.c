/* Finds the command and runs it. */
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/base/keyword.h"
#include "core/codec/json/json.h"
#include "worker/cli/arguments.h"
#include "worker/cli/command_list.h"
#include "worker/cli/render/print.h"
#include "worker/cli/usage.h"
#include "worker/kafka/kafka.h"
#include "worker/monitor/log.h"

static fm_str first_word(const fm_command *command) {
    return (fm_str){command->name, strcspn(command->name, " ")};
}

/* How many of the words name the command: 0 if they do not. */
static int words_naming(const fm_command *command, char **words) {
    fm_str first = first_word(command);
    if (!fm_keyword_equal(first, words[0])) return 0;
    if (!command->name[first.length]) return 1;
    return words[1] && fm_keyword_equal(fm_str_of(words[1]), command->name + first.length + 1) ? 2 : 0;
}

static bool asks_for_help(const char *word) {
    return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

static fm_exit print(fm_buffer *text) {
    return fm_cli_print(text) ? FM_EXIT_DONE : FM_EXIT_FAILED;
}

static fm_exit refuse_command(char **words) {
    fm_arena arena = {0};
    FM_VECTOR(const char *) names = {0}, family = {0};
    for (const fm_command *const *command = fm_commands; *command; command++) {
        fm_str first = first_word(*command);
        FM_ARENA_PUSH(&arena, names, fm_arena_copy(&arena, first).data);
        if (fm_keyword_equal(first, words[0]))
            FM_ARENA_PUSH(&arena, family, (*command)->name + first.length + 1);
    }
    FM_ARENA_PUSH(&arena, names, NULL);
    FM_ARENA_PUSH(&arena, family, NULL);
    const char *nearest = fm_keyword_nearest(fm_str_of(words[0]), names.items);
    if (family.items[0])
        fm_log(FM_LOG_ERROR, "%s needs a second word; %s", words[0],
               fm_keyword_advice(&arena, fm_str_of(words[1]), family.items));
    else if (words[0][0] == '-')
        fm_log(FM_LOG_ERROR, "the command comes first, then its flags; `flatmill help` lists the commands");
    else if (nearest)
        fm_log(FM_LOG_ERROR, "unknown command '%s'; did you mean '%s'?", words[0], nearest);
    else
        fm_log(FM_LOG_ERROR, "unknown command '%s'; `flatmill help` lists them", words[0]);
    fm_arena_free(&arena);
    return FM_EXIT_USAGE;
}

static bool choose_log_format(const fm_arguments *arguments, fm_error *error) {
    const char *format = fm_flag_text(arguments, "log-format");
    if (!format || strcasecmp(format, "text") == 0)
        fm_log_set_format(arguments->command->is_service ? FM_LOG_TEXT : FM_LOG_PLAIN);
    else if (strcasecmp(format, "json") == 0)
        fm_log_set_format(FM_LOG_JSON);
    else
        return fm_fail(error, FM_E_FATAL, "--log-format takes text or json, not '%s'", format);
    return true;
}

static fm_exit run(const fm_command *command, char **words) {
    fm_arguments arguments;
    fm_error error = {0};
    fm_exit status = FM_EXIT_USAGE;
    if (!fm_arguments_parse(&arguments, command, words, &error) || !choose_log_format(&arguments, &error)) {
        fm_log(FM_LOG_ERROR, "%s (see `flatmill %s --help`)", error.message, command->name);
    } else if (fm_flag_count(&arguments, "help")) {
        fm_buffer text = {0};
        fm_usage_of_command(command, &text);
        status = print(&text);
    } else {
        status = command->run(&arguments);
    }
    fm_arena_free(&arguments.arena);
    return status;
}

/* Or the next file to be opened would take its number, and get the log. Using the stream still fails. */
static void hold_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            abort();
}

static void seed_hashes(void) {
    uint8_t secret[FM_HASH_SECRET_BYTES];
    if (getentropy(secret, sizeof secret) != 0) abort();
    fm_hash_set_secret(secret);
}

int main(int count, char **words) {
    hold_closed_streams();
    seed_hashes();
    const char *simd = getenv("FLATMILL_SIMD");
    fm_json_use_simd(!simd || strcasecmp(simd, "off") != 0);
    fm_buffer text = {0};
    if (count < 2) {
        fm_usage_overview(&text);
        fwrite(text.data, 1, text.length, stderr);
        fm_buffer_free(&text);
        return FM_EXIT_USAGE;
    }
    if (strcmp(words[1], "--version") == 0 || strcmp(words[1], "-V") == 0) {
        fm_buffer_printf(&text, "flatmill %s (librdkafka %s)\n", FLATMILL_VERSION, fm_kafka_version());
        return print(&text);
    }
    for (const fm_command *const *command = fm_commands; *command; command++) {
        int length = words_naming(*command, words + 1);
        if (length) return run(*command, words + length);
    }
    if (!asks_for_help(words[1]) && !asks_for_help(words[2])) return refuse_command(words + 1);
    fm_usage_overview(&text);
    return print(&text);
}
