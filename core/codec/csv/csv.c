#include "core/codec/csv/csv.h"

#include "core/codec/json/json.h"
#include "core/record/number.h"

static bool starts_formula(fm_str text) {
    static const char signs[] = {'=', '+', '-', '@', '\t', '\r'};
    return text.length && memchr(signs, text.data[0], sizeof signs) && !fm_number_valid(text);
}

/* The delimiter's first byte is enough: a cell that ends in half a delimiter would split as well. */
static bool needs_quotes(fm_str text, char delimiter) {
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        if (byte == delimiter || byte == '"' || byte == '\n' || byte == '\r') return true;
    }
    return text.length == 0;
}

static void add_doubling_quotes(fm_str text, fm_buffer *out) {
    char *next = fm_buffer_reserve(out, 2 * text.length);
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '"') *next++ = '"';
        *next++ = text.data[i];
    }
    out->length = (size_t)(next - out->data);
}

static void write_text(const fm_csv_settings *settings, fm_str text, bool is_formula, fm_buffer *out) {
    char delimiter = settings->delimiter.data[0];
    bool quoted = needs_quotes(text, delimiter) || (is_formula && delimiter == '\'');
    if (quoted) fm_buffer_add_byte(out, '"');
    if (is_formula) fm_buffer_add_byte(out, '\'');
    if (!quoted) {
        fm_buffer_add(out, text);
        return;
    }
    add_doubling_quotes(text, out);
    fm_buffer_add_byte(out, '"');
}

void fm_csv_write_cell(const fm_csv_settings *settings, fm_arena *scratch, const fm_value *value,
                       fm_buffer *out) {
    if (value->kind == FM_STRING) {
        write_text(settings, fm_text(value), settings->escape_formulas && starts_formula(fm_text(value)),
                   out);
    } else if (value->kind == FM_NUMBER) {
        write_text(settings, fm_text(value), false, out);
    } else if (value->kind == FM_BOOL) {
        write_text(settings, value->boolean ? FM_STR("true") : FM_STR("false"), false, out);
    } else if (fm_is_container(value)) {
        fm_arena_mark mark = fm_arena_save(scratch);
        write_text(settings, fm_json_text(scratch, value), false, out);
        fm_arena_rewind(scratch, mark);
    }
}

bool fm_csv_check_row(const fm_value *record, fm_error *error) {
    return fm_is_container(record) ||
           fm_fail(error, FM_E_WRONG_TYPE, "a CSV row needs a map or a list, but the record is %s",
                   fm_kind_phrase(record));
}

static bool encode(void *context, fm_arena *arena, fm_str topic, const fm_value *record, fm_buffer *out,
                   fm_error *error) {
    (void)topic;
    const fm_csv_settings *settings = context;
    if (!fm_csv_check_row(record, error)) return false;
    /* A row of no cells has no bytes, and must still not look like an absent value. */
    fm_buffer_reserve(out, 1);
    if (record->length == 1 && fm_child(record, 0)->kind == FM_NULL) fm_buffer_add(out, FM_CSV_LONE_NULL);
    for (size_t i = 0; i < record->length; i++) {
        if (i) fm_buffer_add(out, settings->delimiter);
        fm_csv_write_cell(settings, arena, fm_child(record, i), out);
    }
    return true;
}

fm_str fm_csv_take_cell(const fm_csv_settings *settings, fm_str *row) {
    size_t length = 0;
    for (bool quoted = false;
         length < row->length && (quoted || row->data[length] != *settings->delimiter.data);)
        quoted ^= row->data[length++] == '"';
    fm_str cell = {row->data, length};
    size_t taken = FM_MIN(length + settings->delimiter.length, row->length);
    *row = (fm_str){row->data + taken, row->length - taken};
    return cell;
}

fm_encoder fm_csv_encoder(const fm_csv_settings *settings) {
    return (fm_encoder){.context = (void *)settings, .encode = encode};
}
