/* The grammar, by recursive descent. Children gather on a stack, and move to the arena once their number
 * is known. A map whose shape is predicted goes straight to the arena, and its names are only compared. */
#include "core/codec/json/parser.h"

#include "core/codec/json/prediction.h"
#include "core/codec/json/short_value.h"
#include "core/codec/json/string.h"
#include "core/record/map_builder.h"

/* The steps for scalars belong inside the containers' loops, whatever the compiler makes of their size. */
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect((condition), true)

enum {
    FIRST_STACK_FIELDS = 256,
    QUICK_CHECK_FIELDS = 128,
    MAX_FORKS = 8,
    MAX_UNFILLED_FIELDS =
        16384, /* So that small maps where a wide one was predicted cannot fill the memory. */
};

typedef struct {
    fm_json_input in;
    const char *short_limit;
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

INLINE void set_value(fm_value *value, fm_kind kind, bool plain, size_t length, const void *data) {
    fm_value_set(value, (fm_value){.kind = (uint8_t)kind, .plain = plain}, length, data);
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

/* These read the container whose bracket is at `at` into `out` or, if that is NULL, into the top of the
 * stack, which may move meanwhile. `prediction` is for the maps at this place, and is set if it is NULL. */
static const char *read_list(parser_state *parser, const char *at, size_t depth, fm_value *out,
                             fm_json_prediction **prediction);
static const char *read_map(parser_state *parser, const char *at, size_t depth, fm_value *out,
                            fm_json_prediction **prediction);

INLINE const char *read_value(parser_state *parser, const char *at, const char *end, size_t depth,
                              fm_value *value, bool is_on_stack, fm_json_prediction **prediction) {
    if (LIKELY(at < parser->short_limit) && fm_json_read_short(&at, value)) return at;
    char first = peek(&at, end);
    if (first == '"') return read_string(parser, at, end, value);
    if ((first >= '0' && first <= '9') || first == '-') return read_number(parser, at, end, value);
    if (first == '{' || first == '[') {
        if (!depth) return fm_json_refuse(&parser->in, at, FM_JSON_TOO_DEEP, NULL);
        fm_value *out = is_on_stack ? NULL : value;
        return first == '{' ? read_map(parser, at, depth - 1, out, prediction)
                            : read_list(parser, at, depth - 1, out, prediction);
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

static const char *read_list(parser_state *parser, const char *at, size_t depth, fm_value *out,
                             fm_json_prediction **prediction) {
    const char *end = parser->in.end;
    size_t count = 0;
    at++;
    if (peek(&at, end) != ']') {
        for (;; at++) {
            if (!(at = read_value(parser, at, end, depth, &push(parser)->value, true, prediction)))
                return NULL;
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
    set_value(out ? out : &children[-1].value, FM_LIST, false, count, items);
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

__attribute__((noinline)) static void close_map(parser_state *parser, size_t count, bool plain, fm_value *out,
                                                fm_json_prediction **prediction) {
    fm_field *children = parser->top -= count;
    fm_value *map = out ? out : &children[-1].value;
    size_t size = count * sizeof *children;
    const fm_map_shape *shape =
        parser->in.uses_shapes && plain ? fm_shape_if_recurring(children, count) : NULL;
    if (shape) {
        *map = fm_shape_apply(parser->in.arena, shape, children);
        *prediction = fm_json_prediction_for(shape);
    } else if (LIKELY(quickly_distinct(children, count)) ||
               fm_names_are_distinct(parser->in.arena, children, count)) {
        set_value(map, FM_MAP, plain, count, memcpy(fm_arena_alloc(parser->in.arena, size), children, size));
    } else {
        *map = without_repeats(parser->in.arena, children, count);
        map->plain = plain;
    }
}

/* Goes on after the `count` fields on the stack, or from the brace. Leaves the map's shape in `prediction`.
 */
static const char *read_unknown_map(parser_state *parser, const char *at, size_t depth, size_t count,
                                    fm_value *out, fm_json_prediction **prediction) {
    const char *end = parser->in.end;
    fm_json_prediction *inner = NULL; /* Where names are ids, the values are alike. */
    bool plain = true;
    for (;; count++) {
        char next = peek(&at, end);
        if (count && next == '}') break;
        if (count && next != ',') return expected(parser, at, "',' or '}'");
        at++;
        if ((next = peek(&at, end)) != '"') {
            if (!count && next == '}') break;
            return expected(parser, at, "a name in double quotes");
        }
        fm_field *field = push(parser);
        if (!(at = read_name(parser, at, end, field, &plain))) return NULL;
        if (peek(&at, end) != ':') return expected(parser, at, "':'");
        if (!(at = read_value(parser, at + 1, end, depth, &field->value, true, &inner))) return NULL;
    }
    close_map(parser, count, plain, out, prediction);
    return at + 1;
}

/* Gives what follows the field's colon, or the map's end if it has no name; NULL if something else comes. */
static const char *skip_expected(const fm_json_expected *field, const char *at, const char *end) {
    char next = peek(&at, end);
    if (!field->name.data) return next == '}' ? at + 1 : NULL;
    if (field->position && next != ',') return NULL;
    at++;
    fm_str quoted = {field->name.data - 1, field->name.length + 2};
    if (!peek(&at, end) || !fm_str_starts_with((fm_str){at, (size_t)(end - at)}, quoted)) return NULL;
    at += quoted.length;
    return peek(&at, end) == ':' ? at + 1 : NULL;
}

INLINE fm_field *predicted_fields(parser_state *parser, const fm_map_shape *shape) {
    parser->in.unfilled_fields += shape->count;
    return fm_shaped_fields(parser->in.arena, shape, shape->count);
}

/* A map that is being read by a prediction. */
typedef struct {
    fm_json_expected *next;
    fm_field *field;
} progress;

/* Where the text is not just what was expected: it has white space, is nearly over, or is of another shape.
 * Returns as skip_expected does, and leaves `map` at the last prediction that it tried. */
__attribute__((noinline)) static const char *find_fork(parser_state *parser, const char *at, progress *map) {
    const char *after;
    size_t count = map->next->position;
    fm_json_prediction *other = NULL;
    for (size_t forks = 0; !(after = skip_expected(map->next, at, parser->in.end)); forks++) {
        if (!map->next->fork || forks == MAX_FORKS) return NULL;
        other = map->next->fork;
        map->next = &other->fields[count];
    }
    if (other)
        map->field =
            mempcpy(predicted_fields(parser, other->shape), map->field - count, count * sizeof(fm_field));
    return after;
}

static const char *give_up_prediction(parser_state *parser, const char *at, size_t depth, fm_value *out,
                                      progress map) {
    size_t count = map.next->position;
    for (const fm_field *read = map.field - count; read < map.field; read++)
        *push(parser) = *read;
    return read_unknown_map(parser, at, depth, count, out, &map.next->fork);
}

static const char *read_map(parser_state *parser, const char *at, size_t depth, fm_value *out,
                            fm_json_prediction **prediction) {
    if (!*prediction || parser->in.unfilled_fields > MAX_UNFILLED_FIELDS)
        return read_unknown_map(parser, at, depth, 0, out, prediction);
    fm_json_expected *next = (*prediction)->fields;
    fm_field *field = predicted_fields(parser, (*prediction)->shape);
    for (;; next++, field++) {
        if (LIKELY(fm_json_is_next(next, at, parser->in.end))) {
            at += next->name.length + FM_NAME_MARKS;
        } else if (!next->name.data && LIKELY(at < parser->in.end && *at == '}')) {
            at++;
            break;
        } else {
            progress map = {next, field};
            const char *after = find_fork(parser, at, &map);
            if (!after) return give_up_prediction(parser, at, depth, out, map);
            at = after;
            next = map.next;
            field = map.field;
            if (!next->name.data) break;
        }
        field->name = next->name;
        if (!(at = read_value(parser, at, parser->in.end, depth, &field->value, false, &next->inner)))
            return NULL;
    }
    size_t count = next->position;
    parser->in.unfilled_fields -= count;
    fm_value_set(out ? out : &parser->top[-1].value,
                 (fm_value){.kind = FM_MAP, .plain = true, .shaped = true}, count, field - count);
    return at;
}

const char *fm_json_parse(fm_json_input *input, const char *at, size_t depth, fm_value *value) {
    fm_field first_stack[FIRST_STACK_FIELDS];
    parser_state inner = {.in = *input,
                          .short_limit = fm_json_short_limit(at, input->end),
                          .stack = first_stack,
                          .top = first_stack,
                          .stack_end = first_stack + FIRST_STACK_FIELDS};
    fm_json_prediction *none = NULL, **prediction = input->uses_shapes ? fm_json_first_prediction() : NULL;
    fm_value read;
    at = read_value(&inner, at, input->end, depth, &read, false, prediction ? prediction : &none);
    if (at) *value = read;
    *input = inner.in;
    if (inner.stack_on_heap) free(inner.stack);
    return at;
}
