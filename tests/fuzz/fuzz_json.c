/* The input is JSON text. */
#include <jansson.h>

#include "core/record/equality.h"
#include "core/record/shape.h"
#include "tests/fuzz/support/checks.h"

enum { DEPTH = 64 };

static bool equals_peer(fm_arena *arena, const fm_value *value, json_t *peer) {
    size_t at = 0;
    const char *name;
    json_t *child;
    switch ((fm_kind)value->kind) {
    case FM_NULL: return json_is_null(peer);
    case FM_BOOL: return value->boolean ? json_is_true(peer) : json_is_false(peer);
    case FM_NUMBER:
        return json_is_real(peer) &&
               json_real_value(peer) == strtod(fm_arena_copy(arena, fm_text(value)).data, NULL);
    case FM_STRING:
        return json_is_string(peer) &&
               fm_str_equal(fm_text(value), (fm_str){json_string_value(peer), json_string_length(peer)});
    case FM_LIST:
        if (!json_is_array(peer) || json_array_size(peer) != value->length) return false;
        while (at < value->length && equals_peer(arena, &value->items[at], json_array_get(peer, at)))
            at++;
        break;
    case FM_MAP:
        if (!json_is_object(peer) || json_object_size(peer) != value->length) return false;
        json_object_foreach(peer, name, child) {
            const fm_field *field = &value->fields[at++];
            if (!fm_str_equal(field->name, fm_str_of(name)) || !equals_peer(arena, &field->value, child))
                return false;
        }
    }
    return at == value->length;
}

/* `value` is NULL if the text was refused. jansson takes no byte order mark, no number beyond a double and
 * no U+0000 in a name, and it overlooks a NUL byte after a number. */
static void compare_with_jansson(fm_arena *arena, fm_str text, const fm_value *value) {
    json_error_t error;
    json_t *peer = json_loadb(text.data, text.length,
                              JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
    if (peer)
        assert(value ? equals_peer(arena, value, peer) : memchr(text.data, 0, text.length) != NULL);
    else if (value)
        assert(json_error_code(&error) == json_error_numeric_overflow ||
               json_error_code(&error) == json_error_null_byte_in_key ||
               memmem(text.data, text.length, "\xEF\xBB\xBF", 3));
    json_decref(peer);
}

/* What a message of one or more values gives, or the words of its dead letter. */
static fm_str decoded(fm_arena *arena, fm_str text, bool with_simd) {
    fm_limits limits = FUZZ_LIMITS;
    fm_decoder decoder = fm_json_decoder(&limits);
    fm_value values;
    fm_error error;
    fm_json_use_simd(with_simd);
    if (decoder.decode(decoder.context, arena, &(fm_message){.value = text}, &values, &error))
        return checked_json(arena, &values);
    check_error(&error);
    return fm_arena_copy(arena, fm_str_of(error.message));
}

/* A file gives the same values wherever a read ends. */
static void check_cut(fm_arena *arena, fm_str text, size_t length) {
    fm_value whole, cut;
    fm_json_span whole_span, cut_span;
    fm_error error;
    fm_json_status status = fm_json_read_first(arena, fuzz_copy(arena, (fm_str){text.data, length}), false,
                                               DEPTH, &cut, &cut_span, &error);
    if (status == FM_JSON_NEEDS_MORE || status == FM_JSON_EMPTY) return;
    assert(status == fm_json_read_first(arena, text, true, DEPTH, &whole, &whole_span, &error));
    assert(cut_span.start == whole_span.start && cut_span.end == whole_span.end);
    if (status == FM_JSON_DONE) check_same(fm_json_text(arena, &cut), fm_json_text(arena, &whole));
}

/* Group keys are stored in this form. */
static void check_canonical(fm_arena *arena, const fm_value *value) {
    fm_buffer text = {0};
    fm_value again;
    fm_error error;
    fm_value_canonical(arena, value, &text);
    assert(fm_json_read(arena, fm_buffer_text(&text), DEPTH, &again, &error));
    assert(fm_value_equal(arena, value, &again));
    fm_buffer_free(&text);
}

void fuzz_one(fm_arena *arena, fm_str input) {
    fm_str portable = decoded(arena, input, false);
    /* By the last round its shapes are predicted. */
    for (int round = 0; round < 3; round++) {
        fm_shape_cache_end_message();
        check_same(portable, decoded(arena, input, true));
    }
    check_cut(arena, input, input.length / 2);
    check_cut(arena, input, input.length - (input.length > 0));

    fm_value value;
    fm_error error;
    bool is_json = fm_json_read(arena, input, DEPTH, &value, &error);
    if (is_json) check_canonical(arena, &value);
    if (is_json || error.code == FM_E_INVALID_JSON)
        compare_with_jansson(arena, input, is_json ? &value : NULL);
    fm_shape_cache_free();
}
