#include "worker/cli/test_report.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/codec/json/json.h"
#include "core/expr/difference.h"
#include "core/record/equality.h"
#include "worker/cli/render/display.h"

enum { MAX_LINES = 20, VALUE_WIDTH = 160, LEAD_IN = 20 };

typedef struct {
    fm_arena *arena;
    fm_buffer *out;
    size_t lines;
} reporter;

__attribute__((format(printf, 2, 3))) static void say(reporter *report, const char *format, ...) {
    if (++report->lines > MAX_LINES) return;
    char *line;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&line, format, arguments) < 0) abort();
    va_end(arguments);
    fm_buffer_printf(report->out, "      %s\n", fm_display_text(report->arena, fm_str_of(line), SIZE_MAX));
    free(line);
}

static const char *shown(reporter *report, const fm_value *value) {
    return value ? fm_display_value(report->arena, value, VALUE_WIDTH) : "nothing";
}

/* Two long texts may differ only past the cut, so their shared start is left out. */
static const char *shown_beside(reporter *report, const fm_value *value, const fm_value *other) {
    if (!value || !other) return shown(report, value);
    fm_str text = fm_json_text(report->arena, value), rival = fm_json_text(report->arena, other);
    size_t shared = 0;
    while (shared < text.length && text.data[shared] == rival.data[shared])
        shared++;
    if (shared < VALUE_WIDTH - LEAD_IN) return shown(report, value);
    fm_str rest = fm_str_of(text.data + fm_utf8_prefix(text, shared - LEAD_IN).length);
    return fm_arena_printf(report->arena, "...%s", fm_display_text(report->arena, rest, VALUE_WIDTH)).data;
}

static void say_differs(reporter *report, const char *subject, const fm_value *expected,
                        const fm_value *got) {
    say(report, "%s: expected %s, got %s", subject, shown_beside(report, expected, got),
        shown_beside(report, got, expected));
}

static fm_value names_of(fm_arena *arena, const fm_value *map) {
    fm_value *names = FM_ARENA_ARRAY(arena, fm_value, map->length);
    for (size_t i = 0; i < map->length; i++)
        names[i] = fm_string(map->fields[i].name);
    return fm_list(names, map->length);
}

static void compare_values(reporter *report, const char *subject, const fm_value *expected,
                           const fm_value *got) {
    fm_arena *arena = report->arena;
    fm_differences all = fm_differences_between(arena, expected, got);
    for (const fm_difference *one = all.items; one && one < all.items + all.count; one++) {
        bool is_root = strcmp(one->path, "/") == 0;
        const char *place = is_root ? subject : fm_arena_printf(arena, "%s at %s", subject, one->path).data;
        if (one->kind != FM_FIELDS_REORDERED) {
            say_differs(report, place, one->before, one->after);
            continue;
        }
        fm_value before = names_of(arena, one->before), after = names_of(arena, one->after);
        say_differs(report, fm_arena_printf(arena, "%s, order of fields", place).data, &before, &after);
    }
}

static void compare_lists(reporter *report, const char *noun, fm_value expected, fm_test_values got) {
    if (expected.length != got.count)
        say(report, "expected %s, got %zu", fm_display_count(report->arena, expected.length, noun),
            got.count);
    for (size_t i = 0; i < FM_MAX(expected.length, got.count); i++) {
        const char *subject = fm_arena_printf(report->arena, "%s %zu", noun, i + 1).data;
        if (i >= got.count)
            say_differs(report, subject, &expected.items[i], NULL);
        else if (i >= expected.length)
            say_differs(report, subject, NULL, &got.items[i]);
        else
            compare_values(report, subject, &expected.items[i], &got.items[i]);
    }
}

static fm_test_values lines_of(fm_arena *arena, fm_str text) {
    fm_test_values lines = {0};
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        if (!line_end) line_end = end;
        FM_ARENA_PUSH(arena, lines, fm_string((fm_str){at, (size_t)(line_end - at)}));
        at = line_end + 1;
    }
    return lines;
}

static bool read_values(reporter *report, fm_str text, fm_test_values *values) {
    for (;;) {
        fm_value value;
        fm_json_span span;
        fm_error error;
        fm_json_status status =
            fm_json_read_first(report->arena, text, true, FM_MAX_DEPTH, &value, &span, &error);
        if (status == FM_JSON_EMPTY) return true;
        if (status != FM_JSON_DONE) {
            say(report, "expected result %zu is no JSON: %s", values->count + 1, error.message);
            return false;
        }
        FM_ARENA_PUSH(report->arena, *values, value);
        text = (fm_str){text.data + span.end, text.length - span.end};
    }
}

static void compare_output(reporter *report, const fm_value *expected, const fm_test_output *actual) {
    fm_test_values values = {0};
    if (actual->csv.data) {
        values = lines_of(report->arena, fm_text(expected));
        compare_lists(report, "line", fm_list(values.items, values.count),
                      lines_of(report->arena, actual->csv));
    } else if (expected->kind == FM_LIST) {
        compare_lists(report, "result", *expected, actual->results);
    } else if (read_values(report, fm_text(expected), &values)) {
        compare_lists(report, "result", fm_list(values.items, values.count), actual->results);
    }
}

static const char *letter_summary(reporter *report, const fm_value *facts) {
    fm_str code = fm_text(fm_map_get(facts, FM_STR("code"))),
           stage = fm_text(fm_map_get(facts, FM_STR("stage"))),
           message = fm_text(fm_map_get(facts, FM_STR("message")));
    return fm_arena_printf(report->arena, "%.*s in %.*s: %.*s", FM_STR_ARG(code), FM_STR_ARG(stage),
                           FM_STR_ARG(message))
        .data;
}

static void compare_letter(reporter *report, size_t number, const fm_value *expected, const fm_value *got) {
    size_t lines = report->lines;
    for (const fm_field *fact = expected->fields; fact < expected->fields + expected->length; fact++) {
        const fm_value *actual = fm_map_get(got, fact->name);
        if (actual && fm_value_equal(report->arena, &fact->value, actual)) continue;
        fm_str subject =
            fm_arena_printf(report->arena, "dead letter %zu, %.*s", number, FM_STR_ARG(fact->name));
        say_differs(report, subject.data, &fact->value, actual);
    }
    if (report->lines > lines) say(report, "dead letter %zu is %s", number, letter_summary(report, got));
}

static void compare_letters(reporter *report, fm_value expected, fm_test_values got) {
    for (size_t i = 0; i < FM_MAX(expected.length, got.count); i++) {
        if (i >= got.count)
            say(report, "dead letter %zu: expected %s, got nothing", i + 1,
                shown(report, &expected.items[i]));
        else if (i >= expected.length)
            say(report, "dead letter %zu: expected nothing, got %s", i + 1,
                letter_summary(report, &got.items[i]));
        else
            compare_letter(report, i + 1, &expected.items[i], &got.items[i]);
    }
}

void fm_test_report(fm_arena *arena, const fm_test_case *test, const fm_test_output *actual, fm_buffer *out) {
    reporter report = {.arena = arena, .out = out};
    /* Letters first: one that is unexpected explains a missing result. */
    compare_letters(&report, test->errors, actual->letters);
    compare_output(&report, &test->output, actual);
    if (test->keys.kind == FM_LIST) compare_lists(&report, "key", test->keys, actual->keys);
    if (test->topics.kind == FM_LIST) compare_lists(&report, "topic", test->topics, actual->topics);
    if (report.lines > MAX_LINES)
        fm_buffer_printf(out, "      ... %s\n",
                         fm_display_count(arena, report.lines - MAX_LINES, "more difference"));
}
