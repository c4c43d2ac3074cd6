#include "tests/fuzz/support/checks.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static fm_arena arena;
    fuzz_one(&arena, (fm_str){(const char *)data, size});
    fm_arena_free(&arena);
    return 0;
}

fm_str fuzz_copy(fm_arena *arena, fm_str bytes) {
    return (fm_str){fm_arena_enlarge(arena, bytes.data, bytes.length, bytes.length), bytes.length};
}

fm_str fuzz_take(fm_arena *arena, fm_str *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->length);
    fm_str part = {rest->data, end ? (size_t)(end - rest->data) : rest->length};
    size_t taken = part.length + (end != NULL);
    *rest = (fm_str){rest->data + taken, rest->length - taken};
    return fuzz_copy(arena, part);
}

void check_same(fm_str a, fm_str b) {
    if (fm_str_equal(a, b)) return;
    fprintf(stderr, "These differ:\n%.*s\n%.*s\n", FM_STR_ARG(a), FM_STR_ARG(b));
    abort();
}

void check_error(const fm_error *error) {
    assert(error->code > FM_OK && error->code < FM_CODE_COUNT);
    assert(error->message[0] && fm_utf8_valid(fm_str_of(error->message)));
}

void check_json(fm_arena *arena, fm_str text) {
    fm_arena_mark mark = fm_arena_save(arena);
    fm_value value;
    fm_error error;
    bool is_json = fm_json_read(arena, text, 2 * FM_MAX_DEPTH, &value, &error);
    check_same(text, is_json ? fm_json_text(arena, &value) : fm_str_of(error.message));
    fm_arena_rewind(arena, mark);
}

fm_str checked_json(fm_arena *arena, const fm_value *value) {
    fm_str text = fm_json_text(arena, value);
    assert(text.length == fm_json_size(value));
    check_json(arena, text);
    return text;
}
