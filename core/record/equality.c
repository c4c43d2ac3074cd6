#include "core/record/equality.h"

#include "core/record/number.h"

static int compare_names(const void *a, const void *b) {
    return fm_str_compare(((const fm_field *)a)->name, ((const fm_field *)b)->name);
}

static const fm_field *sorted_fields(fm_arena *scratch, const fm_value *map) {
    size_t size = map->length * sizeof(fm_field);
    fm_field *fields = fm_arena_enlarge(scratch, map->fields, size, size);
    qsort(fields, map->length, sizeof *fields, compare_names);
    return fields;
}

static bool maps_equal(fm_arena *scratch, const fm_value *a, const fm_value *b) {
    fm_arena_mark mark = fm_arena_save(scratch);
    const fm_field *left = sorted_fields(scratch, a), *right = sorted_fields(scratch, b);
    bool equal = true;
    for (size_t i = 0; equal && i < a->length; i++)
        equal = fm_str_equal(left[i].name, right[i].name) &&
                fm_value_equal(scratch, &left[i].value, &right[i].value);
    fm_arena_rewind(scratch, mark);
    return equal;
}

bool fm_value_equal(fm_arena *scratch, const fm_value *a, const fm_value *b) {
    if (a->kind != b->kind) return false;
    switch ((fm_kind)a->kind) {
    case FM_NULL: return true;
    case FM_BOOL: return a->boolean == b->boolean;
    case FM_NUMBER: return fm_number_compare(fm_text(a), fm_text(b)) == 0;
    case FM_STRING: return fm_str_equal(fm_text(a), fm_text(b));
    case FM_MAP: return a->length == b->length && maps_equal(scratch, a, b);
    case FM_LIST: break;
    }
    bool equal = a->length == b->length;
    for (size_t i = 0; equal && i < a->length; i++)
        equal = fm_value_equal(scratch, &a->items[i], &b->items[i]);
    return equal;
}

/* Apart from the JSON writer, whose choice of escapes is free to change. */
static void add_canonical_text(fm_buffer *out, fm_str text, bool is_plain) {
    fm_buffer_add_byte(out, '"');
    size_t start = 0;
    for (size_t i = 0; !is_plain && i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= 0x20 && byte != '"' && byte != '\\') continue;
        fm_buffer_add(out, (fm_str){text.data + start, i - start});
        fm_buffer_printf(out, "\\u%04x", byte);
        start = i + 1;
    }
    if (start < text.length) fm_buffer_add(out, (fm_str){text.data + start, text.length - start});
    fm_buffer_add_byte(out, '"');
}

void fm_value_canonical(fm_arena *scratch, const fm_value *value, fm_buffer *out) {
    switch ((fm_kind)value->kind) {
    case FM_NULL: fm_buffer_add(out, FM_STR("null")); return;
    case FM_BOOL: fm_buffer_add(out, value->boolean ? FM_STR("true") : FM_STR("false")); return;
    case FM_NUMBER: fm_number_canonical(fm_text(value), out); return;
    case FM_STRING: add_canonical_text(out, fm_text(value), value->plain); return;
    default: break;
    }
    fm_arena_mark mark = fm_arena_save(scratch);
    const fm_field *fields = value->kind == FM_MAP ? sorted_fields(scratch, value) : NULL;
    fm_buffer_add_byte(out, fields ? '{' : '[');
    for (size_t i = 0; i < value->length; i++) {
        if (i) fm_buffer_add_byte(out, ',');
        if (fields) {
            add_canonical_text(out, fields[i].name, value->plain);
            fm_buffer_add_byte(out, ':');
        }
        fm_value_canonical(scratch, fields ? &fields[i].value : &value->items[i], out);
    }
    fm_buffer_add_byte(out, fields ? '}' : ']');
    if (fields) fm_arena_rewind(scratch, mark);
}
