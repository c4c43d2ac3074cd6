#include "core/expr/hint.h"
#include "core/expr/parser.h"
#include "core/record/limits.h"

static fm_place_step unquoted_step(fm_str name) {
    fm_place_step step = {.name = name};
    bool plain_digits = name.data[0] != '-' && (name.data[0] != '0' || name.length == 1);
    step.is_index = plain_digits && fm_str_to_int64(name, &step.index);
    return step;
}

static bool take_index(fm_parser *parser, int64_t *index) {
    fm_parser_skip_space(parser);
    fm_str digits = {parser->at, strspn(parser->at, "-0123456789")};
    parser->at += digits.length;
    return fm_str_to_int64(digits, index);
}

static bool take_selector(fm_parser *parser, fm_selector *selector) {
    fm_parser_skip_space(parser);
    if (fm_is_quote(*parser->at)) return fm_parse_quoted(parser, &selector->first.name);
    selector->first.is_index = true;
    if (!take_index(parser, &selector->first.index)) return false;
    selector->is_range = fm_parser_take(parser, "..");
    return !selector->is_range || take_index(parser, &selector->last);
}

static bool parse_selectors(fm_parser *parser, fm_step *step) {
    do {
        fm_selector selector = {0};
        if (!take_selector(parser, &selector))
            return fm_parser_fail(parser, "expected an index, a range such as 0..2, or a name in quotes");
        FM_ARENA_PUSH(parser->arena, step->selectors, selector);
    } while (fm_parser_take(parser, ","));
    bool several = step->selectors.count > 1 || step->selectors.items[0].is_range;
    step->kind = several ? FM_STEP_LISTED : FM_STEP_CHILD;
    step->child = step->selectors.items[0].first;
    return true;
}

/* A condition may start with a literal too, but then an operator follows it. */
static bool at_selectors(fm_parser ahead) {
    fm_parser_skip_space(&ahead);
    fm_str name;
    if (fm_is_quote(*ahead.at)) {
        if (!fm_parse_quoted(&ahead, &name)) return false;
    } else if (*ahead.at != '.') {
        ahead.at += strspn(ahead.at, "-0123456789. ");
    }
    return fm_parser_take(&ahead, ",") || fm_parser_take(&ahead, "]") || fm_parser_at_end(&ahead);
}

static bool parse_brackets(fm_parser *parser, fm_step *step) {
    const char *start = parser->at++;
    if (fm_parser_take(parser, "*")) {
        step->kind = FM_STEP_ALL;
    } else if (at_selectors(*parser)) {
        if (!parse_selectors(parser, step)) return false;
    } else {
        step->kind = FM_STEP_CONDITION;
        step->condition = fm_parse_condition(parser);
        if (!step->condition) return false;
    }
    if (!fm_parser_expect(parser, "]")) return false;
    step->brackets = (fm_str){start, (size_t)(parser->at - start)};
    return true;
}

static fm_str name_at(const char *at) {
    fm_str name = {at, 0};
    while (fm_is_name_byte(at[name.length]))
        name.length++;
    return name;
}

static bool parse_child(fm_parser *parser, fm_step *step) {
    step->any_depth = parser->at[1] == '/';
    parser->at += step->any_depth ? 2 : 1;
    if (fm_is_quote(*parser->at)) return fm_parse_quoted(parser, &step->child.name);
    if (*parser->at == '[' && !step->any_depth) return parse_brackets(parser, step);
    if (*parser->at == '*') {
        parser->at++;
        step->kind = FM_STEP_ALL;
        return true;
    }
    fm_str name = name_at(parser->at);
    if (!name.length) return fm_parser_fail(parser, "expected a name after '/'");
    if (fm_str_equal(name, FM_STR(".")) || fm_str_equal(name, FM_STR("..")))
        return fm_parser_fail(parser, "'.' and '..' can only start a path; quote a field of that name");
    parser->at += name.length;
    step->child = unquoted_step(name);
    return true;
}

static bool add_step(fm_parser *parser, fm_path *path, fm_step step) {
    if (path->steps.count == FM_MAX_DEPTH)
        return fm_parser_fail(parser, "a path may have %d steps at most", FM_MAX_DEPTH);
    FM_ARENA_PUSH(parser->arena, path->steps, step);
    return true;
}

static const fm_place_step *place_of(fm_arena *arena, const fm_path *path) {
    fm_place_step *place = FM_ARENA_ARRAY(arena, fm_place_step, path->steps.count);
    for (size_t i = 0; i < path->steps.count; i++) {
        const fm_step *step = &path->steps.items[i];
        if (step->kind != FM_STEP_CHILD || step->any_depth) return NULL;
        place[i] = step->child;
    }
    return place;
}

static const fm_path *finish(fm_parser *parser, fm_path *path) {
    path->place = place_of(parser->arena, path);
    path->text = fm_path_spell(parser->arena, path);
    fm_path_set_context(path, parser->arena, (fm_path_context){0});
    if (path->climb == FM_CLIMB_TO_ROOT) FM_ARENA_PUSH(parser->arena, parser->paths, path);
    return path;
}

/* `.`, `..`, `../..` and so on. */
static bool parse_climb(fm_parser *parser, size_t *climb) {
    fm_str first = name_at(parser->at);
    *climb = fm_str_equal(first, FM_STR(".."));
    if (first.length > 1 + *climb) return fm_parser_fail(parser, "a path starts with '/', './' or '../'");
    parser->at += first.length;
    for (; *parser->at == '/' && fm_str_equal(name_at(parser->at + 1), FM_STR("..")); parser->at += 3)
        ++*climb;
    return true;
}

const fm_path *fm_parse_path(fm_parser *parser) {
    fm_path *path = FM_ARENA_NEW(parser->arena, fm_path);
    path->climb = FM_CLIMB_TO_ROOT;
    if (*parser->at == '.') {
        if (!parse_climb(parser, &path->climb)) return NULL;
    } else if (!fm_is_name_byte(parser->at[1]) && strspn(parser->at + 1, "/[*'\"") == 0) {
        parser->at++; /* The record itself. */
    }
    while (*parser->at == '/' || *parser->at == '[') {
        fm_step step = {.kind = FM_STEP_CHILD};
        bool parsed = *parser->at == '/' ? parse_child(parser, &step) : parse_brackets(parser, &step);
        if (!parsed || !add_step(parser, path, step)) return NULL;
    }
    return finish(parser, path);
}

static bool parse_bare_name(fm_parser *parser, fm_path *path) {
    const char *start = parser->at;
    while (!fm_parser_at_end(parser) && *parser->at != '/')
        parser->at++;
    if (parser->at == start)
        return fm_parser_fail(parser, "expected a name; a field whose name holds '/' is written /'a/b'");
    fm_place_step child = unquoted_step((fm_str){start, (size_t)(parser->at - start)});
    return add_step(parser, path, (fm_step){.kind = FM_STEP_CHILD, .child = child});
}

const fm_path *fm_parse_bare_path(fm_parser *parser) {
    fm_path *path = FM_ARENA_NEW(parser->arena, fm_path);
    path->climb = FM_CLIMB_TO_ROOT;
    while (!fm_parser_at_end(parser)) {
        if (path->steps.count) parser->at++; /* The slash. */
        if (!parse_bare_name(parser, path)) return NULL;
    }
    return finish(parser, path);
}

const fm_path *fm_path_compile(fm_arena *arena, fm_str text, fm_error *error) {
    fm_parser parser;
    if (!fm_parser_start(&parser, arena, text, error)) return NULL;
    /* An option's path has one place to start from, so ./a is /a. */
    if (strncmp(parser.at, "./", 2) == 0) parser.at++;
    if (*parser.at != '/') return fm_parse_bare_path(&parser);
    const fm_path *path = fm_parse_path(&parser);
    if (!path) return NULL;
    fm_parser_skip_space(&parser);
    if (fm_parser_at_end(&parser)) return path;
    fm_parser_report(&parser, "expected the end of the path; quote a name that holds white space or "
                              "punctuation, as in /'a b'");
    return NULL;
}
