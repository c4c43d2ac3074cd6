/* The grammar, by recursive descent. Children gather on a stack, and move to the arena once their number
 * is known. */
#include "core/codec/json/parser.h"

#include "core/codec/json/scan.h"
#include "core/codec/json/string.h"
#include "core/record/map_builder.h"

/* The steps for scalars belong inside the containers' loops, whatever the compiler makes of their size. */
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect((condition), true)

enum { FIRST_STACK_FIELDS = 256, QUICK_CHECK_FIELDS = 128 };

typedef struct {
    fm_json_input in;
    /* The children of the containers that are still open; a list's have no names. */
    fm_field *stack, *top, *stack_end;
    bool stack_on_heap;
} parser_state;

__attribute__((cold)) static const char *expected(parser_state *parser, const char *at, const char *what) {
    return fm_json_refuse(&parser->in, at, FM_JSON_EXPECTED, what);
}

/* Moves past white space and gives the byte there, or NUL at the end. */
INLINE char peek(const char **at, const char *end) {
    for (; LIKELY(*at < end); ++*at)
        if (LIKELY(**at > ' ') || !fm_json_is_space(**at)) return **at;
    return '\0';
}

/* Member by member: a whole value would be built aside, and loading that stalls on its narrow stores. */
INLINE void set_value(fm_value *value, fm_kind kind, bool plain, size_t length, const void *data) {
    value->kind = (uint8_t)kind;
    value->hints = 0;
    value->plain = plain;
    value->branches = 0;
    value->length = (uint32_t)length;
    value->text = data;
    value->type = NULL;
}

INLINE const char *read_digits(parser_state *parser, const char *start, const char *end) {
    const char *at = start;
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : expected(parser, at, "a digit");
}

INLINE const char *read_number(parser_state *parser, const char *start, const char *end, fm_value *value) {
    const char *digits = start + (*start == '-'), *at = read_digits(parser, digits, end);
    if (!at) return NULL;
    if (*digits == '0' && at > digits + 1)
        return fm_json_refuse(&parser->in, digits, FM_JSON_ILLEGAL, "a number with a leading zero");
    if (at < end && *at == '.' && !(at = read_digits(parser, at + 1, end))) return NULL;
    if (at < end && (*at == 'e' || *at == 'E')) {
        at += 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-'));
        if (!(at = read_digits(parser, at, end))) return NULL;
    }
    set_value(value, FM_NUMBER, false, (size_t)(at - start), start);
    return at;
}

INLINE const char *read_word(parser_state *parser, const char *at, fm_str word) {
    size_t left = (size_t)(parser->in.end - at);
    if (left >= word.length && memcmp(at, word.data, word.length) == 0) return at + word.length;
    for (size_t i = 0; i < left && *at == word.data[i]; i++)
        at++;
    return expected(parser, at, word.data);
}

INLINE const char *read_string(parser_state *parser, const char *quote, const char *end, fm_value *value) {
    const char *start = quote + 1, *at = fm_json_scan(start, end);
    if (!LIKELY(at < end && *at == '"')) return fm_json_parse_string(&parser->in, start, at, value);
    set_value(value, FM_STRING, true, (size_t)(at - start), start);
    return at + 1;
}

/* Clears `plain` if the name has an escape. */
INLINE const char *read_name(parser_state *parser, const char *quote, const char *end, fm_field *field,
                             bool *plain) {
    const char *start = quote + 1, *at = fm_json_scan(start, end);
    field->name = (fm_str){start, (size_t)(at - start)};
    if (LIKELY(at < end && *at == '"')) return at + 1;
    if (!(at = fm_json_parse_string(&parser->in, start, at, &field->value))) return NULL;
    field->name = fm_text(&field->value);
    *plain &= field->value.plain;
    return at;
}

static const char *read_list(parser_state *parser, const char *at, size_t depth);
static const char *read_map(parser_state *parser, const char *at, size_t depth);

/* Reads into `value`, the top of the stack. A container finds that anew, since the stack may move. */
INLINE const char *read_value(parser_state *parser, const char *at, const char *end, size_t depth,
                              fm_value *value) {
    char first = peek(&at, end);
    if (first == '"') return read_string(parser, at, end, value);
    if ((first >= '0' && first <= '9') || first == '-') return read_number(parser, at, end, value);
    if (first == '{' || first == '[') {
        if (!depth) return fm_json_refuse(&parser->in, at, FM_JSON_TOO_DEEP, NULL);
        return first == '{' ? read_map(parser, at + 1, depth - 1) : read_list(parser, at + 1, depth - 1);
    }
    switch (first) {
    case 't': *value = fm_bool(true); return read_word(parser, at, FM_STR("true"));
    case 'f': *value = fm_bool(false); return read_word(parser, at, FM_STR("false"));
    case 'n': *value = fm_null(); return read_word(parser, at, FM_STR("null"));
    default: return expected(parser, at, "a value");
    }
}

static void grow_stack(parser_state *parser) {
    size_t count = (size_t)(parser->top - parser->stack);
    fm_field *larger = fm_resize(parser->stack_on_heap ? parser->stack : NULL, 2 * count, sizeof *larger);
    if (!parser->stack_on_heap) memcpy(larger, parser->stack, count * sizeof *larger);
    parser->stack_on_heap = true;
    parser->stack = larger;
    parser->top = larger + count;
    parser->stack_end = larger + 2 * count;
}

INLINE fm_field *push(parser_state *parser) {
    if (parser->top == parser->stack_end) grow_stack(parser);
    return parser->top++;
}

static const char *read_list(parser_state *parser, const char *at, size_t depth) {
    const char *end = parser->in.end;
    size_t count = 0;
    if (peek(&at, end) != ']') {
        for (;; at++) {
            if (!(at = read_value(parser, at, end, depth, &push(parser)->value))) return NULL;
            count++;
            char next = peek(&at, end);
            if (next == ']') break;
            if (next != ',') return expected(parser, at, "',' or ']'");
        }
    }
    fm_field *children = parser->top -= count;
    fm_value *items = FM_ARENA_ARRAY(parser->in.arena, fm_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = children[i].value;
    set_value(&children[-1].value, FM_LIST, false, count, items);
    return at + 1;
}

/* True only if all names differ. Its hash is cheap and no secret, so wide maps are not for it. */
static bool quickly_distinct(const fm_field *fields, size_t count) {
    if (count > QUICK_CHECK_FIELDS) return false;
    uint64_t seen[4] = {0};
    for (const fm_field *field = fields; field < fields + count; field++) {
        fm_str name = field->name;
        if (!name.length) return false;
        uint8_t hash = (uint8_t)(name.length * 37 + name.data[0] * 9 + name.data[name.length - 1]);
        uint64_t bit = (uint64_t)1 << hash % 64;
        for (const fm_field *other = fields; seen[hash / 64] & bit && other < field; other++)
            if (fm_str_equal(other->name, name)) return false;
        seen[hash / 64] |= bit;
    }
    return true;
}

/* Of two equal names the last value wins, in the first one's place. */
static fm_value without_repeats(fm_arena *arena, const fm_field *fields, size_t count) {
    fm_map_builder map = fm_map_builder_start(arena, count);
    for (size_t i = 0; i < count; i++) {
        fm_value *earlier = fm_map_builder_add(&map, fields[i].name, fields[i].value);
        if (earlier) *earlier = fields[i].value;
    }
    return fm_map_builder_finish(&map);
}

__attribute__((noinline)) static void close_map(parser_state *parser, size_t count, bool plain) {
    fm_field *children = parser->top -= count;
    fm_value *map = &children[-1].value;
    size_t size = count * sizeof *children;
    if (LIKELY(quickly_distinct(children, count))) {
        set_value(map, FM_MAP, plain, count, memcpy(fm_arena_alloc(parser->in.arena, size), children, size));
    } else {
        *map = without_repeats(parser->in.arena, children, count);
        map->plain = plain;
    }
}

static const char *read_map(parser_state *parser, const char *at, size_t depth) {
    const char *end = parser->in.end;
    size_t count = 0;
    bool plain = true;
    if (peek(&at, end) != '}') {
        for (;; at++) {
            if (peek(&at, end) != '"') return expected(parser, at, "a name in double quotes");
            fm_field *field = push(parser);
            if (!(at = read_name(parser, at, end, field, &plain))) return NULL;
            if (peek(&at, end) != ':') return expected(parser, at, "':'");
            if (!(at = read_value(parser, at + 1, end, depth, &field->value))) return NULL;
            count++;
            char next = peek(&at, end);
            if (next == '}') break;
            if (next != ',') return expected(parser, at, "',' or '}'");
        }
    }
    close_map(parser, count, plain);
    return at + 1;
}

const char *fm_json_parse(fm_json_input *input, const char *at, size_t depth, fm_value *value) {
    fm_field first_stack[FIRST_STACK_FIELDS];
    parser_state inner = {.in = {.arena = input->arena, .end = input->end},
                          .stack = first_stack,
                          .top = first_stack + 1,
                          .stack_end = first_stack + FIRST_STACK_FIELDS};
    at = read_value(&inner, at, input->end, depth, &first_stack[0].value);
    if (at)
        *value = inner.stack[0].value;
    else
        *input = inner.in;
    if (inner.stack_on_heap) free(inner.stack);
    return at;
}
