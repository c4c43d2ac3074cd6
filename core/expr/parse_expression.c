#include <strings.h>

#include "core/expr/evaluate.h"
#include "core/expr/parser.h"
#include "core/expr/regex.h"
#include "core/record/number.h"

/* Terms are parsed and evaluated by recursion. */
enum { MOST_NESTING = 64 };

static fm_term *parse_or(fm_parser *parser);

static fm_term *new_term(fm_parser *parser, fm_term_kind kind) {
    fm_term *term = FM_ARENA_NEW(parser->arena, fm_term);
    term->kind = kind;
    term->climb = FM_CLIMB_TO_ROOT;
    return term;
}

/* False for an operand that failed to parse. */
static bool add_operand(fm_parser *parser, fm_term *term, fm_term *operand) {
    if (!operand) return false;
    FM_ARENA_PUSH(parser->arena, term->operands, operand);
    term->climb = FM_MIN(term->climb, operand->climb);
    return true;
}

static fm_term *wrap(fm_parser *parser, fm_term_kind kind, fm_term *operand) {
    fm_term *term = new_term(parser, kind);
    return add_operand(parser, term, operand) ? term : NULL;
}

static fm_term *literal(fm_parser *parser, fm_value value) {
    fm_term *term = new_term(parser, FM_TERM_LITERAL);
    term->literal = value;
    return term;
}

static fm_term *path_term(fm_parser *parser, const fm_path *path) {
    if (!path) return NULL;
    fm_term *term = new_term(parser, FM_TERM_PATH);
    term->path = path;
    term->climb = path->climb;
    return term;
}

static fm_str word_at(const char *at) {
    return (fm_str){at, strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")};
}

static bool take_keyword(fm_parser *parser, const char *keyword) {
    fm_parser_skip_space(parser);
    fm_str word = word_at(parser->at);
    if (word.length != strlen(keyword) || strncasecmp(word.data, keyword, word.length) != 0) return false;
    parser->at += word.length;
    return true;
}

static fm_term *parse_nested(fm_parser *parser, fm_term *(*parse)(fm_parser *)) {
    if (parser->nesting == MOST_NESTING) {
        fm_parser_report(parser, "nested more than %d deep", MOST_NESTING);
        return NULL;
    }
    parser->nesting++;
    fm_term *term = parse(parser);
    parser->nesting--;
    return term;
}

static bool parse_operands(fm_parser *parser, fm_term *term, const char *close) {
    if (fm_parser_take(parser, close)) return true;
    do
        if (!add_operand(parser, term, parse_nested(parser, parse_or))) return false;
    while (fm_parser_take(parser, ","));
    return fm_parser_take(parser, close) || fm_parser_fail(parser, "expected ',' or '%s'", close);
}

static void release_regex(void *regex) {
    fm_regex_free(regex);
}

static bool compile_literal_pattern(fm_parser *parser, fm_term *term, fm_regex_mode mode) {
    const fm_term *pattern = term->operands.items[1];
    if (pattern->kind != FM_TERM_LITERAL || pattern->literal.kind != FM_STRING) return true;
    fm_regex *regex = fm_regex_new(fm_text(&pattern->literal), mode, parser->error);
    if (!regex) {
        parser->at = pattern->source.data;
        return fm_parser_fail(parser, "%s", parser->error->message);
    }
    fm_arena_defer(parser->arena, release_regex, regex);
    term->regex = regex;
    return true;
}

static bool parse_call(fm_parser *parser, fm_term *term, fm_str name) {
    const fm_function *function = term->function = fm_function_named(name);
    if (!function)
        return fm_parser_fail(parser, "unknown function '%.*s'; there are %s", FM_STR_ARG(name),
                              fm_function_names(parser->arena));
    if (function->needs_flags & ~parser->flags)
        return fm_parser_fail(parser, "%s() has a meaning only in a merge's complete_when", function->name);
    parser->at += name.length;
    if (!fm_parser_expect(parser, "(") || !parse_operands(parser, term, ")")) return false;
    size_t count = term->operands.count;
    if (count < function->arguments || (count > function->arguments && !function->takes_more)) {
        parser->at = name.data;
        return fm_parser_fail(parser, "%s() takes %s%zu argument%s, not %zu", function->name,
                              function->takes_more ? "at least " : "", function->arguments,
                              function->arguments == 1 ? "" : "s", count);
    }
    return !function->pattern || compile_literal_pattern(parser, term, function->pattern);
}

static fm_term *parse_number(fm_parser *parser) {
    fm_str spelling = {parser->at, strspn(parser->at, "0123456789+-.eE")};
    if (!fm_number_valid(spelling) || word_at(spelling.data + spelling.length).length) {
        fm_parser_report(parser, "expected a number such as 5, -0.5 or 1e3; text goes in quotes");
        return NULL;
    }
    parser->at += spelling.length;
    return literal(parser, fm_number(spelling));
}

static fm_term *parse_word(fm_parser *parser) {
    if (take_keyword(parser, "true")) return literal(parser, fm_bool(true));
    if (take_keyword(parser, "false")) return literal(parser, fm_bool(false));
    if (take_keyword(parser, "null")) return literal(parser, fm_null());
    fm_str word = word_at(parser->at);
    fm_parser ahead = *parser;
    ahead.at += word.length;
    if (!word.length) {
        fm_parser_report(parser, "expected a path, a literal or a function call");
    } else if (!fm_parser_take(&ahead, "(")) {
        fm_parser_report(parser, "unknown word; write %s/%.*s for a field, or '%.*s' for text",
                         parser->conditions ? "." : "", FM_STR_ARG(word), FM_STR_ARG(word));
    } else {
        fm_term *call = new_term(parser, FM_TERM_CALL);
        if (parse_call(parser, call, word)) return call;
    }
    return NULL;
}

static fm_term *parse_operand_text(fm_parser *parser) {
    char first = *parser->at;
    fm_str text;
    if (first == '/' || first == '.') return path_term(parser, fm_parse_path(parser));
    if (fm_is_quote(first)) return fm_parse_quoted(parser, &text) ? literal(parser, fm_string(text)) : NULL;
    if (first == '-' || (first >= '0' && first <= '9')) return parse_number(parser);
    if (!fm_parser_take(parser, "(")) return parse_word(parser);
    fm_term *inner = parse_nested(parser, parse_or);
    return inner && fm_parser_expect(parser, ")") ? inner : NULL;
}

static fm_term *parse_operand(fm_parser *parser) {
    fm_parser_skip_space(parser);
    const char *start = parser->at;
    fm_term *term = parse_operand_text(parser);
    if (term) term->source = (fm_str){start, (size_t)(parser->at - start)};
    return term;
}

static fm_term *parse_membership(fm_parser *parser, fm_term *left) {
    bool negated = take_keyword(parser, "not");
    if (!take_keyword(parser, "in")) {
        if (negated) fm_parser_report(parser, "expected 'in'");
        return negated ? NULL : left;
    }
    fm_term *term = wrap(parser, FM_TERM_COMPARE, left);
    term->relations = FM_EQUAL;
    if (!fm_parser_expect(parser, "{") || !parse_operands(parser, term, "}")) return NULL;
    return negated ? wrap(parser, FM_TERM_NOT, term) : term;
}

static fm_term *parse_comparison(fm_parser *parser) {
    /* Longer symbols come first. Those without relations match a pattern. */
    static const struct {
        const char *symbol;
        unsigned relations;
    } operators[] = {
        {"=~", 0},        {"!~", 0},        {"<=", FM_BELOW | FM_EQUAL},
        {"==", FM_EQUAL}, {"!=", FM_EQUAL}, {">=", FM_ABOVE | FM_EQUAL},
        {"=", FM_EQUAL},  {"<", FM_BELOW},  {">", FM_ABOVE},
    };
    fm_term *left = parse_operand(parser);
    if (!left) return NULL;
    for (size_t i = 0; i < FM_COUNT(operators); i++) {
        if (!fm_parser_take(parser, operators[i].symbol)) continue;
        fm_term *term = wrap(parser, operators[i].relations ? FM_TERM_COMPARE : FM_TERM_MATCH, left);
        term->relations = operators[i].relations;
        if (!add_operand(parser, term, parse_operand(parser))) return NULL;
        if (!term->relations && !compile_literal_pattern(parser, term, FM_REGEX_WHOLE)) return NULL;
        return operators[i].symbol[0] == '!' ? wrap(parser, FM_TERM_NOT, term) : term;
    }
    return parse_membership(parser, left);
}

static fm_term *parse_not(fm_parser *parser) {
    if (!take_keyword(parser, "not")) return parse_comparison(parser);
    return wrap(parser, FM_TERM_NOT, parse_nested(parser, parse_not));
}

/* One term holds the whole chain, so that its length costs no recursion. */
static fm_term *parse_chain(fm_parser *parser, const char *keyword, fm_term_kind kind,
                            fm_term *(*parse)(fm_parser *)) {
    fm_term *first = parse(parser);
    if (!first || !take_keyword(parser, keyword)) return first;
    fm_term *chain = wrap(parser, kind, first);
    do
        if (!add_operand(parser, chain, parse(parser))) return NULL;
    while (take_keyword(parser, keyword));
    return chain;
}

static fm_term *parse_and(fm_parser *parser) {
    return parse_chain(parser, "and", FM_TERM_AND, parse_not);
}

static fm_term *parse_or(fm_parser *parser) {
    return parse_chain(parser, "or", FM_TERM_OR, parse_and);
}

static void mark_shared(fm_term *term, size_t outer_climb) {
    term->shared = term->climb > outer_climb && term->kind != FM_TERM_LITERAL;
    for (size_t i = 0; i < term->operands.count; i++)
        mark_shared(term->operands.items[i], term->climb);
}

const fm_term *fm_parse_condition(fm_parser *parser) {
    parser->conditions++;
    fm_term *term = parse_nested(parser, parse_or);
    parser->conditions--;
    if (term) mark_shared(term, 0);
    return term;
}

/* `weight(kg)` is a field's name; `lower(/a)` is a call, if a mistaken one. */
static bool is_bare_path(const char *text) {
    fm_str word = word_at(text);
    const char *rest = text + word.length;
    if (*text == '/' || strncmp(text, "./", 2) == 0) return false;
    return !word.length || *rest != '(' || !(fm_function_named(word) || rest[1] == '/' || rest[1] == ')');
}

static const fm_term *parse_whole(fm_parser *parser) {
    if ((parser->flags & FM_ALLOW_BARE_PATH) && is_bare_path(parser->at)) {
        fm_term *term = path_term(parser, fm_parse_bare_path(parser));
        if (term) term->source = parser->text;
        return term;
    }
    const fm_term *term = parse_or(parser);
    if (!term) return NULL;
    fm_parser_skip_space(parser);
    if (fm_parser_at_end(parser)) return term;
    if (*parser->at && strchr("+-*%", *parser->at)) {
        fm_parser_report(parser,
                         "there is no arithmetic, and no wildcard inside a name; concat() joins texts, "
                         "and a name that holds white space or punctuation is quoted, as in /'a b'");
        return NULL;
    }
    fm_parser_report(parser, "expected an operator (== != < <= > >= =~ !~ in, not in, and, or) or the end; "
                             "quote a name that holds white space or punctuation, as in /'a b'");
    return NULL;
}

const fm_expression *fm_expression_compile(fm_arena *arena, fm_str text, unsigned flags, fm_error *error) {
    fm_parser parser;
    if (!fm_parser_start(&parser, arena, text, error)) return NULL;
    parser.flags = flags;
    const fm_term *term = parse_whole(&parser);
    if (!term) return NULL;
    fm_expression *expression = FM_ARENA_NEW(arena, fm_expression);
    *expression = (fm_expression){parser.text.data, term, parser.paths.items, parser.paths.count};
    return expression;
}
