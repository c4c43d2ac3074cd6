/* The functions that take text apart with a regular expression. */
#include "core/base/buffer.h"
#include "core/expr/functions/text.h"
#include "core/expr/replacement.h"
#include "core/record/map_builder.h"
#include "core/record/type.h"

enum { TEXT, PATTERN, REPLACEMENT };

typedef bool pattern_use(const fm_call *call, const fm_regex *regex, fm_str text, fm_value *result);

static bool fail_with_cause(const fm_call *call, size_t position, const fm_error *cause) {
    return fm_argument_fail(call, position, cause->code, "failed (%s)", cause->message);
}

static bool with_pattern(const fm_call *call, pattern_use *use, fm_value *result) {
    fm_str text, pattern;
    if (!fm_subject_characters(call, &text, result)) return false;
    if (!text.data) return true;
    if (call->term->regex) return use(call, call->term->regex, text, result);
    if (!fm_argument_characters(call, PATTERN, &pattern)) return false;
    if (!pattern.data) return true;
    fm_error cause;
    fm_regex *regex = fm_regex_new(pattern, FM_REGEX_ANYWHERE, &cause);
    if (!regex) return fail_with_cause(call, PATTERN, &cause);
    bool succeeded = use(call, regex, text, result);
    fm_regex_free(regex);
    return succeeded;
}

static bool prepare_replacement(fm_preparation *preparation) {
    const fm_value *literal = fm_literal_argument(preparation, REPLACEMENT);
    if (!literal || literal->kind != FM_STRING) return true;
    const fm_regex *regex = preparation->term->regex;
    fm_replacement *replacement = FM_ARENA_NEW(preparation->arena, fm_replacement);
    if (regex) preparation->term->prepared = replacement;
    return fm_replacement_parse(preparation->arena, fm_text(literal), regex, replacement, preparation->error);
}

static bool append(const fm_call *call, fm_buffer *out, fm_str text) {
    if (!fm_result_fits(call, out->length + text.length)) return false;
    fm_buffer_add(out, text);
    return true;
}

static bool replace_matches(const fm_call *call, fm_regex_search *search, fm_str text,
                            const fm_replacement *replacement, fm_buffer *out) {
    const char *copied = text.data;
    for (;;) {
        bool found;
        fm_error cause;
        if (!fm_regex_next(search, &found, &cause)) return fail_with_cause(call, TEXT, &cause);
        if (!found) return append(call, out, (fm_str){copied, (size_t)(text.data + text.length - copied)});
        fm_str match = fm_regex_group(search, 0);
        if (!append(call, out, (fm_str){copied, (size_t)(match.data - copied)})) return false;
        copied = match.data + match.length;
        for (size_t i = 0; i < replacement->count; i++) {
            const fm_replacement_part *part = &replacement->items[i];
            fm_str piece = part->text.data ? part->text : fm_regex_group(search, part->group);
            /* Empty groups take time without bringing the limit on size any nearer. */
            if (!piece.length) fm_regex_spend_step(search);
            if (!append(call, out, piece)) return false;
        }
    }
}

static bool replace_all(const fm_call *call, const fm_regex *regex, fm_str text, fm_value *result) {
    fm_replacement computed = {0};
    const fm_replacement *replacement = call->term->prepared;
    if (!replacement) {
        fm_str spelling;
        fm_error cause;
        if (!fm_argument_characters(call, REPLACEMENT, &spelling)) return false;
        if (!spelling.data) return true;
        if (!fm_replacement_parse(call->arena, spelling, regex, &computed, &cause))
            return fail_with_cause(call, REPLACEMENT, &cause);
        replacement = &computed;
    }
    fm_buffer out = {0};
    fm_regex_search *search = fm_regex_search_new(regex, text, call->scope->backtracked);
    bool succeeded = replace_matches(call, search, text, replacement, &out);
    if (succeeded) *result = fm_string(fm_arena_copy(call->arena, fm_buffer_text(&out)));
    fm_regex_search_free(search);
    fm_buffer_free(&out);
    return succeeded;
}

static bool replace_regex(const fm_call *call, fm_value *result) {
    return with_pattern(call, replace_all, result);
}

static bool prepare_extract(fm_preparation *preparation) {
    const fm_regex *regex = preparation->term->regex;
    if (!fm_literal_argument(preparation, PATTERN) || !regex) return true;
    for (size_t group = 1; group <= fm_regex_group_count(regex); group++)
        if (fm_regex_group_name(regex, group).data) return true;
    return fm_fail(preparation->error, FM_E_INVALID_VALUE,
                   "the pattern needs a named group, such as (?<year>[0-9]+)");
}

static fm_value named_groups(fm_arena *arena, const fm_regex *regex, const fm_regex_search *search) {
    size_t count = fm_regex_group_count(regex);
    fm_map_builder map = fm_map_builder_start(arena, count);
    for (size_t group = 1; group <= count; group++) {
        fm_str name = fm_regex_group_name(regex, group), text = fm_regex_group(search, group);
        if (!name.data) continue;
        fm_value value = text.data ? fm_string(text) : (fm_value){.type = fm_type_primitive(FM_TYPE_STRING)};
        fm_value *earlier = fm_map_builder_add(&map, fm_arena_copy(arena, name), value);
        if (earlier && earlier->kind == FM_NULL) *earlier = value; /* (?J) lets groups share a name. */
    }
    return fm_map_builder_finish(&map);
}

static bool extract_first(const fm_call *call, const fm_regex *regex, fm_str text, fm_value *result) {
    bool found;
    fm_error cause;
    fm_regex_search *search = fm_regex_search_new(regex, text, call->scope->backtracked);
    bool succeeded = fm_regex_next(search, &found, &cause) || fail_with_cause(call, TEXT, &cause);
    if (found) *result = named_groups(call->arena, regex, search);
    fm_regex_search_free(search);
    return succeeded;
}

static bool extract(const fm_call *call, fm_value *result) {
    bool succeeded = with_pattern(call, extract_first, result);
    if (result->kind == FM_NULL) result->type = NULL; /* It stands for a map, not for text. */
    return succeeded;
}

const fm_function fm_pattern_functions[] = {
    {"replaceRegex", replace_regex, .arguments = 3, .pattern = FM_REGEX_ANYWHERE,
     .prepare = prepare_replacement, .parameters = "text, pattern, replacement",
     .help = "The text with every match replaced. In the replacement, $1 and ${name} stand for groups; a "
             "pipeline file needs $${name}.",
     .example = {"replaceRegex(/mail, '^(.)[^@]*', '$1***')", "{\"mail\":\"ada@example.org\"}",
                 "\"a***@example.org\""}},
    {"extract", extract, .arguments = 2, .pattern = FM_REGEX_ANYWHERE, .prepare = prepare_extract,
     .parameters = "text, pattern",
     .help = "A map of the named groups of the first match, or null if nothing matches.",
     .example = {"extract(/mail, '(?<user>.+)@(?<host>.+)')", "{\"mail\":\"ada@example.org\"}",
                 "{\"user\":\"ada\",\"host\":\"example.org\"}"}},
    {0},
};
