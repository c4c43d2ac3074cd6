#include "core/expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/base/memory.h"

/* A match may take a fixed number of steps, and more for each byte of text, so that a pattern that runs
 * in linear time passes at any length. A step costs about as much as scanning STEP_BYTES. */
enum { FREE_STEPS = 5000000, STEPS_PER_BYTE = 16, STEP_BYTES = 8 };
/* Or a message of many short texts could take the fixed number for each. */
enum { FREE_STEPS_PER_MESSAGE = 40 * FREE_STEPS };
enum { FIRST_STACK_BYTES = 1 << 20, MAX_STACK_BYTES = 256 << 20, QUOTED_BYTES = 200 };

struct fm_regex {
    pcre2_code *code;
    size_t length;
    char pattern[];
};

typedef struct {
    int64_t bytes_left;
    size_t position;
} work_budget;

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
    regex->length = pattern.length;
    memcpy(regex->pattern, pattern.data, pattern.length);
    return regex;
}

void fm_regex_free(fm_regex *regex) {
    if (regex) pcre2_code_free(regex->code);
    free(regex);
}

/* Runs before each item of the pattern. PCRE2's own match limit starts again at each position of the text
 * and ignores plain scanning, so it lets a search take quadratic time. */
static int spend(pcre2_callout_block *block, void *context) {
    work_budget *budget = context;
    budget->bytes_left -= STEP_BYTES + llabs((int64_t)block->current_position - (int64_t)budget->position);
    budget->position = block->current_position;
    return budget->bytes_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static int run(const fm_regex *regex, fm_str text, pcre2_jit_stack *stack, int64_t *backtracked) {
    int64_t free_steps = FM_MIN(FREE_STEPS, FREE_STEPS_PER_MESSAGE - *backtracked);
    int64_t linear_steps = (int64_t)((text.length + 1) * (STEPS_PER_BYTE + regex->length));
    work_budget budget = {.bytes_left = (free_steps + linear_steps) * STEP_BYTES};
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    assert(context && data);
    pcre2_set_callout(context, spend, &budget);
    pcre2_set_match_limit(context, UINT32_MAX);
    pcre2_set_heap_limit(context, MAX_STACK_BYTES / 1024);
    pcre2_jit_stack_assign(context, NULL, stack);
    int status =
        pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.length, 0, PCRE2_NO_UTF_CHECK, data, context);
    pcre2_match_data_free(data);
    pcre2_match_context_free(context);
    *backtracked += FM_MAX(free_steps - FM_MAX(budget.bytes_left, 0) / STEP_BYTES, 0);
    return status;
}

bool fm_regex_match(const fm_regex *regex, fm_str text, int64_t *backtracked, bool *matches,
                    fm_error *error) {
    int64_t alone = 0;
    if (!backtracked) backtracked = &alone;
    int status = run(regex, text, NULL, backtracked);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT) {
        /* A repeated group on a long text outgrows the default stack. */
        pcre2_jit_stack *stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES, NULL);
        status = run(regex, text, stack, backtracked);
        pcre2_jit_stack_free(stack);
    }
    *matches = status >= 0;
    if (*matches || status == PCRE2_ERROR_NOMATCH) return true;
    fm_str quoted = fm_utf8_prefix((fm_str){regex->pattern, regex->length}, QUOTED_BYTES);
    if (*backtracked >= FREE_STEPS_PER_MESSAGE)
        return fm_fail(error, FM_E_LIMIT_EXCEEDED,
                       "the regular expression '%.*s' backtracks too much over the texts of this message",
                       FM_STR_ARG(quoted));
    return fm_fail(error, FM_E_LIMIT_EXCEEDED,
                   "the regular expression '%.*s' backtracks too much on a text of %zu bytes",
                   FM_STR_ARG(quoted), text.length);
}
