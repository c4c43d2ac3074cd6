#include "core/expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/base/memory.h"

/* A match may take a fixed number of steps, and more for each byte of text, so that a pattern that runs
 * in linear time passes at any length. A step costs about as much as scanning STEP_BYTES. */
enum { FREE_STEPS = 5000000, STEPS_PER_BYTE = 16, STEP_BYTES = 8 };
/* Or a message of many short texts could take the fixed number for each. */
enum { FREE_STEPS_PER_MESSAGE = 40 * FREE_STEPS };
enum { FIRST_STACK_BYTES = 1 << 20, MAX_STACK_BYTES = 256 << 20, QUOTED_BYTES = 200, MAX_NAME_BYTES = 128 };

struct fm_regex {
    pcre2_code *code;
    uint32_t group_count;
    const char **names; /* By group, in the code's table. NULL if no group has one. */
    size_t length;
    char pattern[];
};

struct fm_regex_search {
    const fm_regex *regex;
    fm_str text;
    pcre2_match_context *context;
    pcre2_match_data *data;
    pcre2_jit_stack *stack; /* NULL while the default one is enough. */
    size_t next_start, position;
    int64_t free_steps, bytes_left;
    int64_t *backtracked;
};

static const char **index_names(const fm_regex *regex) {
    uint32_t count, entry_size;
    PCRE2_SPTR entry;
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &count);
    if (!count) return NULL;
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, (void *)&entry);
    const char **names = (const char **)calloc(regex->group_count + 1, sizeof *names);
    assert(names);
    /* An entry is the group's number in two bytes, and then its name. */
    for (; count--; entry += entry_size)
        names[entry[0] << 8 | entry[1]] = (const char *)entry + 2;
    return names;
}

fm_regex *fm_regex_new(fm_str pattern, fm_regex_mode mode, fm_error *error) {
    uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    if (mode == FM_REGEX_WHOLE) options |= PCRE2_ANCHORED | PCRE2_ENDANCHORED;
    int status;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, options, &status, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(status, cause, sizeof cause);
        fm_error_set(error, FM_E_INVALID_VALUE, "'%.*s' is no regular expression: %s at offset %zu",
                     FM_STR_ARG(fm_utf8_prefix(pattern, QUOTED_BYTES)), (const char *)cause, offset);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* Where that is not allowed, PCRE2 interprets. */
    fm_regex *regex = fm_alloc(sizeof *regex + pattern.length);
    regex->code = code;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    regex->names = index_names(regex);
    regex->length = pattern.length;
    memcpy(regex->pattern, pattern.data, pattern.length);
    return regex;
}

void fm_regex_free(fm_regex *regex) {
    if (!regex) return;
    pcre2_code_free(regex->code);
    free((void *)regex->names);
    free(regex);
}

size_t fm_regex_group_count(const fm_regex *regex) {
    return regex->group_count;
}

fm_str fm_regex_group_name(const fm_regex *regex, size_t group) {
    return fm_str_of(regex->names ? regex->names[group] : NULL);
}

size_t fm_regex_group_named(const fm_regex *regex, fm_str name) {
    PCRE2_UCHAR terminated[MAX_NAME_BYTES + 1] = {0};
    if (name.length > MAX_NAME_BYTES || memchr(name.data, 0, name.length)) return 0;
    memcpy(terminated, name.data, name.length);
    int group = pcre2_substring_number_from_name(regex->code, terminated);
    return group < 0 ? 0 : (size_t)group;
}

/* Runs before each item of the pattern. PCRE2's own match limit starts again at each position of the text
 * and ignores plain scanning, so it lets a search take quadratic time. */
static int spend(pcre2_callout_block *block, void *context) {
    fm_regex_search *search = context;
    search->bytes_left -= STEP_BYTES + llabs((int64_t)block->current_position - (int64_t)search->position);
    search->position = block->current_position;
    return search->bytes_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

void fm_regex_spend_step(fm_regex_search *search) {
    search->bytes_left -= STEP_BYTES;
}

static void grant_work(fm_regex_search *search) {
    int64_t earlier = search->backtracked ? *search->backtracked : 0;
    int64_t linear_steps = (int64_t)((search->text.length + 1) * (STEPS_PER_BYTE + search->regex->length));
    search->free_steps = FM_MIN(FREE_STEPS, FREE_STEPS_PER_MESSAGE - earlier);
    search->bytes_left = (search->free_steps + linear_steps) * STEP_BYTES;
    search->position = search->next_start;
}

/* Adds the free steps that were used to the message's count. */
static void record_work(fm_regex_search *search) {
    int64_t used = FM_MAX(search->free_steps - FM_MAX(search->bytes_left, 0) / STEP_BYTES, 0);
    search->free_steps -= used;
    if (search->backtracked) *search->backtracked += used;
}

/* `search` has its regex, text and count, and must not move. */
static void start_search(fm_regex_search *search, uint32_t groups) {
    search->context = pcre2_match_context_create(NULL);
    search->data = pcre2_match_data_create(groups + 1, NULL);
    assert(search->context && search->data);
    pcre2_set_callout(search->context, spend, search);
    pcre2_set_match_limit(search->context, UINT32_MAX);
    pcre2_set_heap_limit(search->context, MAX_STACK_BYTES / 1024);
    grant_work(search);
}

static void end_search(fm_regex_search *search) {
    pcre2_match_data_free(search->data);
    pcre2_match_context_free(search->context);
    pcre2_jit_stack_free(search->stack);
}

static int run(fm_regex_search *search) {
    int status = pcre2_match(search->regex->code, (PCRE2_SPTR)search->text.data, search->text.length,
                             search->next_start, PCRE2_NO_UTF_CHECK, search->data, search->context);
    record_work(search);
    return status;
}

static bool find(fm_regex_search *search, bool *found, fm_error *error) {
    int status = run(search);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT && !search->stack) {
        /* A repeated group on a long text outgrows the default stack. */
        search->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES, NULL);
        pcre2_jit_stack_assign(search->context, NULL, search->stack);
        grant_work(search);
        status = run(search);
    }
    *found = status >= 0;
    if (*found || status == PCRE2_ERROR_NOMATCH) return true;
    fm_str quoted = fm_utf8_prefix((fm_str){search->regex->pattern, search->regex->length}, QUOTED_BYTES);
    if (search->backtracked && *search->backtracked >= FREE_STEPS_PER_MESSAGE)
        return fm_fail(error, FM_E_LIMIT_EXCEEDED,
                       "the regular expression '%.*s' backtracks too much over the texts of this message",
                       FM_STR_ARG(quoted));
    return fm_fail(error, FM_E_LIMIT_EXCEEDED,
                   "the regular expression '%.*s' backtracks too much on a text of %zu bytes",
                   FM_STR_ARG(quoted), search->text.length);
}

bool fm_regex_match(const fm_regex *regex, fm_str text, int64_t *backtracked, bool *matches,
                    fm_error *error) {
    fm_regex_search search = {.regex = regex, .text = text};
    search.backtracked = backtracked;
    start_search(&search, 0);
    bool succeeded = find(&search, matches, error);
    end_search(&search);
    return succeeded;
}

fm_regex_search *fm_regex_search_new(const fm_regex *regex, fm_str text, int64_t *backtracked) {
    fm_regex_search *search = fm_alloc(sizeof *search);
    *search = (fm_regex_search){.regex = regex, .text = text};
    search->backtracked = backtracked;
    start_search(search, regex->group_count);
    return search;
}

void fm_regex_search_free(fm_regex_search *search) {
    end_search(search);
    free(search);
}

bool fm_regex_next(fm_regex_search *search, bool *found, fm_error *error) {
    fm_str text = search->text;
    *found = false;
    if (search->next_start > text.length) return true;
    if (!find(search, found, error)) return false;
    if (!*found) return true;
    size_t end = pcre2_get_ovector_pointer(search->data)[1];
    /* After an empty match, the search goes on one character later, as Java's does. */
    if (end == pcre2_get_startchar(search->data))
        end += end < text.length ? fm_utf8_character(text.data + end, text.data + text.length) : 1;
    search->next_start = end;
    return true;
}

fm_str fm_regex_group(const fm_regex_search *search, size_t group) {
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(search->data) + 2 * group;
    if (ends[0] == PCRE2_UNSET) return (fm_str){0};
    return (fm_str){search->text.data + ends[0], ends[1] - ends[0]};
}
