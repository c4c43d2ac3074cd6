#include "core/codec/avro/defaults.h"

#include <math.h>

#include "core/codec/avro/wire.h"
#include "core/record/float_text.h"
#include "core/record/number.h"

typedef struct {
    fm_arena *scratch;
    fm_buffer out;
    /* Defaults can hold other defaults, and unions are tried in turn: both could grow exponentially. */
    int64_t work_left;
} writer;

static bool write_value(writer *w, const fm_type *type, const fm_value *json);

static bool spend(writer *w, size_t work) {
    w->work_left -= (int64_t)work;
    return w->work_left >= 0;
}

static bool write_integer(writer *w, const fm_type *type, const fm_value *json) {
    int64_t number;
    if (json->kind != FM_NUMBER || !fm_number_to_int64(fm_text(json), &number)) return false;
    fm_avro_add_long(&w->out, number);
    return type->base == FM_TYPE_LONG || number == (int32_t)number;
}

static bool write_real(writer *w, const fm_type *type, const fm_value *json) {
    double wide;
    if (json->kind != FM_NUMBER && json->kind != FM_STRING) return false;
    if (!fm_double_read(json->text, json->length, &wide)) return false;
    if (json->kind == FM_STRING && isfinite(wide)) return false;
    float narrow = (float)wide;
    fm_buffer_add(&w->out, type->base == FM_TYPE_FLOAT ? (fm_str){(char *)&narrow, sizeof narrow}
                                                       : (fm_str){(char *)&wide, sizeof wide});
    return true;
}

/* Each character up to U+00FF stands for one byte. */
static bool write_bytes(writer *w, const fm_type *type, const fm_value *json) {
    if (json->kind != FM_STRING) return false;
    char *bytes = fm_arena_alloc(w->scratch, json->length);
    size_t length = 0;
    for (size_t i = 0; i < json->length; i++) {
        unsigned char lead = (unsigned char)json->text[i];
        if (lead > 0xC3) return false;
        bytes[length++] = (char)(lead < 0x80 ? lead : (lead << 6) | (json->text[++i] & 0x3F));
    }
    if (type->base == FM_TYPE_BYTES) fm_avro_add_long(&w->out, (int64_t)length);
    fm_buffer_add(&w->out, (fm_str){bytes, length});
    return type->base == FM_TYPE_BYTES || length == type->count;
}

static bool write_symbol(writer *w, const fm_type *type, const fm_value *json) {
    if (json->kind != FM_STRING) return false;
    const fm_str *symbol = fm_table_get(&fm_avro_node_of(type)->by_name, fm_text(json));
    if (symbol) fm_avro_add_long(&w->out, symbol - type->symbols);
    return symbol != NULL;
}

static bool write_record(writer *w, const fm_type *type, const fm_value *json) {
    if (json->kind != FM_MAP || !spend(w, type->count + json->length)) return false;
    const fm_avro_node *node = fm_avro_node_of(type);
    const fm_value **given = fm_arena_zeroed(w->scratch, type->count * sizeof *given);
    for (size_t i = 0; i < json->length; i++) {
        const fm_avro_field *field = fm_table_get(&node->by_name, json->fields[i].name);
        if (field) given[field - node->fields] = &json->fields[i].value;
    }
    for (size_t i = 0; i < type->count; i++) {
        fm_str fallback = node->fields[i].default_bytes;
        if (given[i]) {
            if (!write_value(w, type->fields[i].type, given[i])) return false;
        } else {
            if (!fallback.data || !spend(w, fallback.length)) return false;
            fm_buffer_add(&w->out, fallback);
        }
    }
    return true;
}

static bool write_collection(writer *w, const fm_type *type, const fm_value *json) {
    if (json->kind != (type->base == FM_TYPE_ARRAY ? FM_LIST : FM_MAP)) return false;
    if (json->length) fm_avro_add_long(&w->out, json->length);
    for (size_t i = 0; i < json->length; i++) {
        if (json->kind == FM_MAP) fm_avro_add_bytes(&w->out, json->fields[i].name);
        if (!write_value(w, type->element, fm_child(json, i))) return false;
    }
    fm_avro_add_long(&w->out, 0);
    return true;
}

static bool write_union(writer *w, const fm_type *type, const fm_value *json) {
    size_t start = w->out.length;
    for (size_t i = 0; i < type->count && w->work_left >= 0; i++) {
        w->out.length = start;
        fm_avro_add_long(&w->out, (int64_t)i);
        if (write_value(w, type->branches[i], json)) return true;
    }
    return false;
}

static bool write_value(writer *w, const fm_type *type, const fm_value *json) {
    if (!spend(w, 1 + (size_t)json->length)) return false;
    switch (type->base) {
    case FM_TYPE_NULL: return json->kind == FM_NULL;
    case FM_TYPE_BOOLEAN:
        if (json->kind == FM_BOOL) fm_buffer_add_byte(&w->out, json->boolean);
        return json->kind == FM_BOOL;
    case FM_TYPE_INT:
    case FM_TYPE_LONG: return write_integer(w, type, json);
    case FM_TYPE_FLOAT:
    case FM_TYPE_DOUBLE: return write_real(w, type, json);
    case FM_TYPE_BYTES:
    case FM_TYPE_FIXED: return write_bytes(w, type, json);
    case FM_TYPE_STRING:
        if (json->kind == FM_STRING) fm_avro_add_bytes(&w->out, fm_text(json));
        return json->kind == FM_STRING;
    case FM_TYPE_ENUM: return write_symbol(w, type, json);
    case FM_TYPE_RECORD: return write_record(w, type, json);
    case FM_TYPE_UNION: return write_union(w, type, json);
    default: return write_collection(w, type, json);
    }
}

void fm_avro_encode_defaults(fm_arena *arena, fm_avro_node *const *records, size_t count,
                             size_t text_length) {
    fm_arena scratch = {0};
    writer w = {.scratch = &scratch, .work_left = (1 << 20) + 16 * (int64_t)text_length};
    for (size_t i = 0; i < count; i++) {
        fm_avro_node *record = records[i];
        for (size_t j = 0; j < record->type.count; j++) {
            fm_avro_field *field = &record->fields[j];
            w.out.length = 0;
            if (field->default_json && write_value(&w, record->type.fields[j].type, field->default_json))
                field->default_bytes = fm_arena_copy(arena, fm_buffer_text(&w.out));
            fm_arena_reset(&scratch);
        }
    }
    fm_buffer_free(&w.out);
    fm_arena_free(&scratch);
}
