#include "core/expr/parser.h"

#include <ctype.h>
#include <strings.h>

#include "core/base/keyword.h"
#include "core/codec/json/json.h"
#include "core/expr/compare.h"
#include "core/expr/functions/function_list.h"
#include "core/expr/hint.h"
#include "core/expr/regex.h"
#include "core/expr/scanner.h"
#include "core/expr/spell.h"
#include "core/expr/unspaced.h"
#include "core/record/limits.h"
#include "core/record/number.h"

/* Terms are parsed and evaluated by recursion. */
enum { MAX_NESTING = 64 };

typedef struct {
    fm_scanner in;
    fm_parse_options options;
    size_t nesting, conditions;       /* How many terms are open, and how many of them in brackets. */
    FM_VECTOR(const fm_path *) paths; /* Those from the record's root. */
} parser_state;

static fm_term *parse_or(parser_state *parser);
static const fm_term *parse_condition(parser_state *parser);

static fm_place_step unquoted_step(fm_str name) {
    fm_place_step step = {.name = name};
    bool plain_digits = name.data[0] != '-' && (name.data[0] != '0' || name.length == 1);
    step.is_index = plain_digits && fm_str_to_int64(name, &step.index);
    return step;
}

static bool take_index(parser_state *parser, int64_t *index) {
    fm_scanner_skip_space(&parser->in);
    fm_str digits = {parser->in.at, strspn(parser->in.at, "-0123456789")};
    parser->in.at += digits.length;
    return fm_str_to_int64(digits, index);
}

static bool take_selector(parser_state *parser, fm_selector *selector) {
    fm_scanner_skip_space(&parser->in);
    if (fm_is_quote(*parser->in.at)) return fm_scanner_take_quoted(&parser->in, &selector->first.name);
    selector->first.is_index = true;
    if (!take_index(parser, &selector->first.index)) return false;
    selector->is_range = fm_scanner_take(&parser->in, "..");
    return !selector->is_range || take_index(parser, &selector->last);
}

static bool parse_selectors(parser_state *parser, fm_path_step *step) {
    do {
        fm_selector selector = {0};
        if (!take_selector(parser, &selector))
            return fm_scanner_fail(&parser->in,
                                   "expected an index, a range such as 0..2, or a name in quotes");
        FM_ARENA_PUSH(parser->in.arena, step->selectors, selector);
    } while (fm_scanner_take(&parser->in, ","));
    bool several = step->selectors.count > 1 || step->selectors.items[0].is_range;
    step->kind = several ? FM_STEP_LISTED : FM_STEP_CHILD;
    step->child = step->selectors.items[0].first;
    return true;
}

/* A condition may start with a literal too, but then an operator follows it. */
static bool at_selectors(fm_scanner ahead) {
    fm_scanner_skip_space(&ahead);
    fm_str name;
    if (fm_is_quote(*ahead.at)) {
        if (!fm_scanner_take_quoted(&ahead, &name)) return false;
    } else if (*ahead.at != '.') {
        ahead.at += strspn(ahead.at, "-0123456789. ");
    }
    return fm_scanner_take(&ahead, ",") || fm_scanner_take(&ahead, "]") || fm_scanner_at_end(&ahead);
}

static bool parse_brackets(parser_state *parser, fm_path_step *step) {
    const char *start = parser->in.at++;
    if (fm_scanner_take(&parser->in, "*")) {
        step->kind = FM_STEP_ALL;
    } else if (at_selectors(parser->in)) {
        if (!parse_selectors(parser, step)) return false;
    } else {
        step->kind = FM_STEP_CONDITION;
        step->condition = parse_condition(parser);
        if (!step->condition) return false;
    }
    if (!fm_scanner_expect(&parser->in, "]")) return false;
    step->brackets = (fm_str){start, (size_t)(parser->in.at - start)};
    return true;
}

static fm_str name_at(const char *at) {
    fm_str name = {at, 0};
    while (fm_is_name_byte(at[name.length]))
        name.length++;
    return name;
}

static bool parse_child(parser_state *parser, fm_path_step *step) {
    step->any_depth = parser->in.at[1] == '/';
    parser->in.at += step->any_depth ? 2 : 1;
    if (fm_is_quote(*parser->in.at)) return fm_scanner_take_quoted(&parser->in, &step->child.name);
    if (*parser->in.at == '[' && !step->any_depth) return parse_brackets(parser, step);
    if (*parser->in.at == '*') {
        parser->in.at++;
        step->kind = FM_STEP_ALL;
        return true;
    }
    fm_str name = name_at(parser->in.at);
    if (!name.length) return fm_scanner_fail(&parser->in, "expected a name after '/'");
    if (fm_str_equal(name, FM_STR(".")) || fm_str_equal(name, FM_STR("..")))
        return fm_scanner_fail(&parser->in, "'.' and '..' can only start a path; quote a field of that name");
    parser->in.at += name.length;
    step->child = unquoted_step(name);
    return true;
}

static bool add_step(parser_state *parser, fm_path *path, fm_path_step step) {
    if (path->steps.count == FM_MAX_DEPTH)
        return fm_scanner_fail(&parser->in, "a path may have %d steps at most", FM_MAX_DEPTH);
    FM_ARENA_PUSH(parser->in.arena, path->steps, step);
    return true;
}

static const fm_place_step *place_of(fm_arena *arena, const fm_path *path) {
    fm_place_step *place = FM_ARENA_ARRAY(arena, fm_place_step, path->steps.count);
    for (size_t i = 0; i < path->steps.count; i++) {
        const fm_path_step *step = &path->steps.items[i];
        if (step->kind != FM_STEP_CHILD || step->any_depth) return NULL;
        place[i] = step->child;
    }
    return place;
}

static const fm_path *finish(parser_state *parser, fm_path *path) {
    path->place = place_of(parser->in.arena, path);
    path->text = fm_path_spell(parser->in.arena, path);
    fm_path_set_context(path, parser->in.arena, (fm_path_context){0});
    if (path->climb == FM_CLIMB_TO_ROOT) FM_ARENA_PUSH(parser->in.arena, parser->paths, path);
    return path;
}

/* `.`, `..`, `../..` and so on. */
static bool parse_climb(parser_state *parser, size_t *climb) {
    fm_str first = name_at(parser->in.at);
    *climb = fm_str_equal(first, FM_STR(".."));
    if (first.length > 1 + *climb)
        return fm_scanner_fail(&parser->in, "a path starts with '/', './' or '../'");
    parser->in.at += first.length;
    for (; *parser->in.at == '/' && fm_str_equal(name_at(parser->in.at + 1), FM_STR(".."));
         parser->in.at += 3)
        ++*climb;
    return true;
}

static const fm_path *parse_path(parser_state *parser) {
    fm_path *path = FM_ARENA_NEW(parser->in.arena, fm_path);
    path->climb = FM_CLIMB_TO_ROOT;
    if (*parser->in.at == '.') {
        if (!parse_climb(parser, &path->climb)) return NULL;
    } else if (!fm_is_name_byte(parser->in.at[1]) && strspn(parser->in.at + 1, "/[*'\"") == 0) {
        parser->in.at++; /* The record itself. */
    }
    while (*parser->in.at == '/' || *parser->in.at == '[') {
        fm_path_step step = {.kind = FM_STEP_CHILD};
        bool parsed = *parser->in.at == '/' ? parse_child(parser, &step) : parse_brackets(parser, &step);
        if (!parsed || !add_step(parser, path, step)) return NULL;
    }
    return finish(parser, path);
}

static bool parse_bare_name(parser_state *parser, fm_path *path) {
    const char *start = parser->in.at;
    while (!fm_scanner_at_end(&parser->in) && *parser->in.at != '/')
        parser->in.at++;
    if (parser->in.at == start)
        return fm_scanner_fail(&parser->in,
                               "expected a name; a field whose name holds '/' is written /'a/b'");
    fm_place_step child = unquoted_step((fm_str){start, (size_t)(parser->in.at - start)});
    return add_step(parser, path, (fm_path_step){.kind = FM_STEP_CHILD, .child = child});
}

static const fm_path *parse_bare_path(parser_state *parser) {
    fm_path *path = FM_ARENA_NEW(parser->in.arena, fm_path);
    path->climb = FM_CLIMB_TO_ROOT;
    while (!fm_scanner_at_end(&parser->in)) {
        if (path->steps.count) parser->in.at++; /* The slash. */
        if (!parse_bare_name(parser, path)) return NULL;
    }
    return finish(parser, path);
}

static fm_term *new_term(parser_state *parser, fm_term_kind kind) {
    fm_term *term = FM_ARENA_NEW(parser->in.arena, fm_term);
    term->kind = kind;
    term->climb = FM_CLIMB_TO_ROOT;
    return term;
}

/* False for an operand that failed to parse. */
static bool add_operand(parser_state *parser, fm_term *term, fm_term *operand) {
    if (!operand) return false;
    FM_ARENA_PUSH(parser->in.arena, term->operands, operand);
    term->climb = FM_MIN(term->climb, operand->climb);
    return true;
}

static fm_term *wrap(parser_state *parser, fm_term_kind kind, fm_term *operand) {
    fm_term *term = new_term(parser, kind);
    return add_operand(parser, term, operand) ? term : NULL;
}

static fm_term *literal(parser_state *parser, fm_value value) {
    fm_term *term = new_term(parser, FM_TERM_LITERAL);
    term->literal = value;
    return term;
}

static fm_term *parse_path_term(parser_state *parser, const fm_path *(*parse)(parser_state *)) {
    const char *start = parser->in.at;
    const fm_path *path = parse(parser);
    if (!path) return NULL;
    fm_term *term = new_term(parser, FM_TERM_PATH);
    term->source = (fm_str){start, (size_t)(parser->in.at - start)};
    term->path = path;
    term->unspaced = fm_unspaced_find(parser->in.arena, path, term->source);
    term->climb = path->climb;
    return term;
}

static fm_str word_at(const char *at) {
    return (fm_str){at, strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")};
}

static bool take_keyword(parser_state *parser, const char *keyword) {
    fm_scanner_skip_space(&parser->in);
    fm_str word = word_at(parser->in.at);
    if (word.length != strlen(keyword) || strncasecmp(word.data, keyword, word.length) != 0) return false;
    parser->in.at += word.length;
    return true;
}

static fm_term *parse_nested(parser_state *parser, fm_term *(*parse)(parser_state *)) {
    if (parser->nesting == MAX_NESTING) {
        fm_scanner_report(&parser->in, "nested more than %d deep", MAX_NESTING);
        return NULL;
    }
    fm_scanner_skip_space(&parser->in);
    const char *start = parser->in.at;
    parser->nesting++;
    fm_term *term = parse(parser);
    parser->nesting--;
    if (term && !term->source.data) term->source = (fm_str){start, (size_t)(parser->in.at - start)};
    return term;
}

/* The paths in anchored()'s second argument start at the anchor, not at the record. */
static bool ends_in_anchored_path(const fm_term *term) {
    return term->function && term->operands.count == 2 && strcmp(term->function->name, "anchored") == 0;
}

static bool parse_operands(parser_state *parser, fm_term *term, const char *close) {
    if (fm_scanner_take(&parser->in, close)) return true;
    do {
        size_t known_paths = parser->paths.count;
        if (!add_operand(parser, term, parse_nested(parser, parse_or))) return false;
        if (ends_in_anchored_path(term)) parser->paths.count = known_paths;
    } while (fm_scanner_take(&parser->in, ","));
    return fm_scanner_take(&parser->in, close) || fm_scanner_fail(&parser->in, "expected ',' or '%s'", close);
}

static void release_regex(void *regex) {
    fm_regex_free(regex);
}

static bool compile_literal_pattern(parser_state *parser, fm_term *term, fm_regex_mode mode) {
    const fm_term *pattern = term->operands.items[1];
    if (pattern->kind != FM_TERM_LITERAL || pattern->literal.kind != FM_STRING) return true;
    fm_regex *regex = fm_regex_new(fm_text(&pattern->literal), mode, parser->in.error);
    if (!regex) {
        parser->in.at = pattern->source.data;
        return fm_scanner_fail(&parser->in, "%s", parser->in.error->message);
    }
    fm_arena_defer(parser->in.arena, release_regex, regex);
    term->regex = regex;
    return true;
}

static bool prepare_call(parser_state *parser, fm_term *term) {
    fm_preparation preparation = {.arena = parser->in.arena, .term = term, .error = parser->in.error};
    if (term->function->prepare(&preparation)) return true;
    parser->in.at = term->operands.items[preparation.wrong_argument]->source.data;
    return fm_scanner_fail(&parser->in, "%s(): %s", term->function->name, parser->in.error->message);
}

static bool refuse_function(parser_state *parser, fm_str name) {
    const char *nearest = fm_keyword_nearest(name, fm_function_names(parser->in.arena));
    if (nearest)
        return fm_scanner_fail(&parser->in, "unknown function '%.*s'; did you mean '%s'?", FM_STR_ARG(name),
                               nearest);
    return fm_scanner_fail(&parser->in, "unknown function '%.*s'; `flatmill help functions` lists them",
                           FM_STR_ARG(name));
}

static bool parse_call(parser_state *parser, fm_term *term, fm_str name) {
    const fm_function *function = term->function = fm_function_named(name);
    if (!function) return refuse_function(parser, name);
    if (function->needs_group && !parser->options.allows_group_size)
        return fm_scanner_fail(&parser->in, "%s() has a meaning only in a merge's complete_when",
                               function->name);
    parser->in.at += name.length;
    if (!fm_scanner_expect(&parser->in, "(") || !parse_operands(parser, term, ")")) return false;
    size_t count = term->operands.count;
    for (size_t i = 0; i < count && function->expects_missing; i++)
        term->operands.items[i]->unspaced = NULL;
    size_t most = function->arguments + function->optional_arguments;
    if (count < function->arguments || (count > most && !function->takes_more)) {
        parser->in.at = name.data;
        const char *least = function->takes_more ? "at least "
                            : function->optional_arguments
                                ? fm_arena_printf(parser->in.arena, "%zu to ", function->arguments).data
                                : "";
        return fm_scanner_fail(&parser->in, "%s() takes %s%zu argument%s, not %zu", function->name, least,
                               most, most == 1 ? "" : "s", count);
    }
    return (!function->pattern || compile_literal_pattern(parser, term, function->pattern)) &&
           (!function->prepare || prepare_call(parser, term));
}

static fm_term *parse_number(parser_state *parser) {
    fm_str spelling = {parser->in.at, strspn(parser->in.at, "0123456789+-.eE")};
    if (!fm_number_valid(spelling) || word_at(spelling.data + spelling.length).length) {
        fm_scanner_report(&parser->in, "expected a number such as 5, -0.5 or 1e3; text goes in quotes, and "
                                       "an operator has white space on both sides");
        return NULL;
    }
    parser->in.at += spelling.length;
    return literal(parser, fm_number(spelling));
}

static fm_term *parse_word(parser_state *parser) {
    if (take_keyword(parser, "true")) return literal(parser, fm_bool(true));
    if (take_keyword(parser, "false")) return literal(parser, fm_bool(false));
    if (take_keyword(parser, "null")) return literal(parser, fm_null());
    fm_str word = word_at(parser->in.at);
    fm_scanner ahead = parser->in;
    ahead.at += word.length;
    if (!word.length) {
        fm_scanner_report(&parser->in, "expected a path, a literal or a function call");
    } else if (fm_scanner_take(&ahead, "(")) {
        fm_term *call = new_term(parser, FM_TERM_CALL);
        if (parse_call(parser, call, word)) return call;
    } else if (word.data >= parser->in.text.data + fm_quotable(parser->in.text).length) {
        fm_scanner_report(&parser->in, "unknown word; a field starts with '/', and text goes in quotes");
    } else {
        fm_scanner_report(&parser->in, "unknown word; write %s/%.*s for a field, or '%.*s' for text",
                          parser->conditions ? "." : "", FM_STR_ARG(word), FM_STR_ARG(word));
    }
    return NULL;
}

static fm_term *text_literal(parser_state *parser, fm_str text) {
    fm_value value = fm_string(text);
    value.plain = fm_json_size(&value) == text.length + strlen("\"\"");
    return literal(parser, value);
}

static fm_term *parse_operand_text(parser_state *parser) {
    char first = *parser->in.at;
    fm_str text;
    if (first == '/' || first == '.') return parse_path_term(parser, parse_path);
    if (fm_is_quote(first))
        return fm_scanner_take_quoted(&parser->in, &text) ? text_literal(parser, text) : NULL;
    if (first == '-' || (first >= '0' && first <= '9')) return parse_number(parser);
    if (!fm_scanner_take(&parser->in, "(")) return parse_word(parser);
    fm_term *inner = parse_nested(parser, parse_or);
    return inner && fm_scanner_expect(&parser->in, ")") ? inner : NULL;
}

static fm_term *parse_operand(parser_state *parser) {
    fm_scanner_skip_space(&parser->in);
    const char *start = parser->in.at;
    fm_term *term = parse_operand_text(parser);
    if (term) term->source = (fm_str){start, (size_t)(parser->in.at - start)};
    return term;
}

/* Only with white space on both sides, since /n+1 is a name. */
static char take_operator(parser_state *parser, const char *symbols) {
    fm_scanner_skip_space(&parser->in);
    const char *at = parser->in.at;
    if (!*at || !strchr(symbols, *at) || !isspace((unsigned char)at[-1]) || !isspace((unsigned char)at[1]))
        return '\0';
    return *parser->in.at++;
}

/* One term holds the whole chain, so that its length costs no recursion. */
static fm_term *parse_arithmetic(parser_state *parser, const char *symbols,
                                 fm_term *(*parse)(parser_state *)) {
    fm_term *first = parse(parser);
    if (!first) return NULL;
    char symbol = take_operator(parser, symbols);
    if (!symbol) return first;
    fm_term *chain = wrap(parser, FM_TERM_ARITHMETIC, first);
    for (; symbol; symbol = take_operator(parser, symbols)) {
        FM_ARENA_PUSH(parser->in.arena, chain->operators, symbol);
        if (!add_operand(parser, chain, parse(parser))) return NULL;
    }
    fm_str last = chain->operands.items[chain->operands.count - 1]->source;
    chain->source = (fm_str){first->source.data, (size_t)(last.data + last.length - first->source.data)};
    return chain;
}

static fm_term *parse_product(parser_state *parser) {
    return parse_arithmetic(parser, "*/%", parse_operand);
}

static fm_term *parse_sum(parser_state *parser) {
    fm_term *term = parse_arithmetic(parser, "+-", parse_product);
    if (!term || !*parser->in.at || !strchr("+-*/%", *parser->in.at)) return term;
    fm_scanner_report(&parser->in,
                      "an operator has white space on both sides, as in /a * 2; a name has no wildcard "
                      "inside, and is quoted if it holds white space or punctuation, as in /'a b'");
    return NULL;
}

static fm_term *parse_membership(parser_state *parser, fm_term *left) {
    bool negated = take_keyword(parser, "not");
    if (!take_keyword(parser, "in")) {
        if (negated) fm_scanner_report(&parser->in, "expected 'in'");
        return negated ? NULL : left;
    }
    fm_term *term = wrap(parser, FM_TERM_COMPARE, left);
    term->relations = FM_EQUAL;
    if (!fm_scanner_expect(&parser->in, "{") || !parse_operands(parser, term, "}")) return NULL;
    return negated ? wrap(parser, FM_TERM_NOT, term) : term;
}

static fm_term *parse_comparison(parser_state *parser) {
    /* Longer symbols come first. Those without relations match a pattern. */
    static const struct {
        const char *symbol;
        unsigned relations;
    } operators[] = {
        {"=~", 0},        {"!~", 0},        {"<=", FM_BELOW | FM_EQUAL},
        {"==", FM_EQUAL}, {"!=", FM_EQUAL}, {">=", FM_ABOVE | FM_EQUAL},
        {"=", FM_EQUAL},  {"<", FM_BELOW},  {">", FM_ABOVE},
    };
    fm_term *left = parse_sum(parser);
    if (!left) return NULL;
    for (size_t i = 0; i < FM_COUNT(operators); i++) {
        if (!fm_scanner_take(&parser->in, operators[i].symbol)) continue;
        fm_term *term = wrap(parser, operators[i].relations ? FM_TERM_COMPARE : FM_TERM_MATCH, left);
        term->relations = operators[i].relations;
        if (!add_operand(parser, term, parse_sum(parser))) return NULL;
        if (!term->relations && !compile_literal_pattern(parser, term, FM_REGEX_WHOLE)) return NULL;
        return operators[i].symbol[0] == '!' ? wrap(parser, FM_TERM_NOT, term) : term;
    }
    return parse_membership(parser, left);
}

static fm_term *parse_not(parser_state *parser) {
    if (!take_keyword(parser, "not")) return parse_comparison(parser);
    return wrap(parser, FM_TERM_NOT, parse_nested(parser, parse_not));
}

/* One term holds the whole chain, so that its length costs no recursion. */
static fm_term *parse_chain(parser_state *parser, const char *keyword, fm_term_kind kind,
                            fm_term *(*parse)(parser_state *)) {
    fm_term *first = parse(parser);
    if (!first || !take_keyword(parser, keyword)) return first;
    fm_term *chain = wrap(parser, kind, first);
    do
        if (!add_operand(parser, chain, parse(parser))) return NULL;
    while (take_keyword(parser, keyword));
    return chain;
}

static fm_term *parse_and(parser_state *parser) {
    return parse_chain(parser, "and", FM_TERM_AND, parse_not);
}

static fm_term *parse_or(parser_state *parser) {
    return parse_chain(parser, "or", FM_TERM_OR, parse_and);
}

static void mark_shared(fm_term *term, size_t outer_climb, bool in_condition) {
    bool shared = term->climb > outer_climb && term->kind != FM_TERM_LITERAL;
    *(in_condition ? &term->shared : &term->shared_by_matches) = shared;
    for (size_t i = 0; i < term->operands.count; i++)
        mark_shared(term->operands.items[i], term->climb, in_condition);
}

static const fm_term *parse_condition(parser_state *parser) {
    parser->conditions++;
    fm_term *term = parse_nested(parser, parse_or);
    parser->conditions--;
    if (term) mark_shared(term, 0, true);
    return term;
}

/* `weight(kg)` is a field's name; `lower(/a)` is a call, if a mistaken one. */
static bool is_bare_path(const char *text) {
    fm_str word = word_at(text);
    const char *rest = text + word.length;
    if (*text == '/' || strncmp(text, "./", 2) == 0) return false;
    return !word.length || *rest != '(' || !(fm_function_named(word) || rest[1] == '/' || rest[1] == ')');
}

static const fm_term *parse_whole(parser_state *parser) {
    if (parser->options.allows_bare_path && is_bare_path(parser->in.at))
        return parse_path_term(parser, parse_bare_path);
    fm_term *term = parse_or(parser);
    if (!term) return NULL;
    mark_shared(term, 0, false);
    fm_scanner_skip_space(&parser->in);
    if (fm_scanner_at_end(&parser->in)) return term;
    fm_scanner_report(
        &parser->in,
        "expected an operator (+ - * / %% == != < <= > >= =~ !~ in, not in, and, or) or the end; "
        "quote a name that holds white space or punctuation, as in /'a b'");
    return NULL;
}

const fm_expression *fm_parse_expression(fm_arena *arena, fm_str text, fm_parse_options options,
                                         fm_error *error) {
    parser_state parser = {0};
    if (!fm_scanner_start(&parser.in, arena, text, error)) return NULL;
    parser.options = options;
    const fm_term *term = parse_whole(&parser);
    if (!term) return NULL;
    fm_expression *expression = FM_ARENA_NEW(arena, fm_expression);
    *expression = (fm_expression){parser.in.text.data, term, parser.paths.items, parser.paths.count};
    return expression;
}

const fm_path *fm_parse_path(fm_arena *arena, fm_str text, fm_error *error) {
    parser_state parser = {0};
    if (!fm_scanner_start(&parser.in, arena, text, error)) return NULL;
    /* An option's path has one place to start from, so ./a is /a. */
    if (strncmp(parser.in.at, "./", 2) == 0) parser.in.at++;
    if (*parser.in.at != '/') return parse_bare_path(&parser);
    const fm_path *path = parse_path(&parser);
    if (!path) return NULL;
    fm_scanner_skip_space(&parser.in);
    if (fm_scanner_at_end(&parser.in)) return path;
    fm_scanner_report(&parser.in, "expected the end of the path; quote a name that holds white space or "
                                  "punctuation, as in /'a b'");
    return NULL;
}
