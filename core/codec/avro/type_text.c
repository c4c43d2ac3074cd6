#include "core/codec/avro/type_text.h"

#include "core/codec/avro/compiled.h"

const char *fm_avro_base_name(fm_base_type base) {
    static const char *const names[] = {
        [FM_TYPE_NULL] = "null",   [FM_TYPE_BOOLEAN] = "boolean", [FM_TYPE_INT] = "int",
        [FM_TYPE_LONG] = "long",   [FM_TYPE_FLOAT] = "float",     [FM_TYPE_DOUBLE] = "double",
        [FM_TYPE_BYTES] = "bytes", [FM_TYPE_STRING] = "string",   [FM_TYPE_RECORD] = "record",
        [FM_TYPE_ENUM] = "enum",   [FM_TYPE_ARRAY] = "array",     [FM_TYPE_MAP] = "map",
        [FM_TYPE_UNION] = "union", [FM_TYPE_FIXED] = "fixed",
    };
    return names[base];
}

const char *fm_avro_logical_name(fm_logical_type logical) {
    static const char *const names[FM_LOGICAL_COUNT] = {
        [FM_LOGICAL_DECIMAL] = "decimal",
        [FM_LOGICAL_BIG_DECIMAL] = "big-decimal",
        [FM_LOGICAL_UUID] = "uuid",
        [FM_LOGICAL_DATE] = "date",
        [FM_LOGICAL_TIME_MILLIS] = "time-millis",
        [FM_LOGICAL_TIME_MICROS] = "time-micros",
        [FM_LOGICAL_TIMESTAMP_MILLIS] = "timestamp-millis",
        [FM_LOGICAL_TIMESTAMP_MICROS] = "timestamp-micros",
        [FM_LOGICAL_TIMESTAMP_NANOS] = "timestamp-nanos",
        [FM_LOGICAL_LOCAL_TIMESTAMP_MILLIS] = "local-timestamp-millis",
        [FM_LOGICAL_LOCAL_TIMESTAMP_MICROS] = "local-timestamp-micros",
        [FM_LOGICAL_LOCAL_TIMESTAMP_NANOS] = "local-timestamp-nanos",
        [FM_LOGICAL_DURATION] = "duration",
    };
    return names[logical];
}

const char *fm_avro_type_phrase(fm_arena *arena, const fm_type *type) {
    enum { SHOWN_BRANCHES = 8 };
    const char *base = fm_avro_base_name(type->base);
    if (type->logical == FM_LOGICAL_DECIMAL)
        return fm_arena_printf(arena, "decimal(%d,%d)", type->precision, type->scale).data;
    if (type->logical) return fm_avro_logical_name(type->logical);
    if (fm_avro_is_named(type))
        return fm_arena_printf(arena, "%s %.*s", base, FM_STR_ARG(fm_utf8_prefix(type->name, 200))).data;
    if (type->base != FM_TYPE_UNION || !type->count) return base;
    const char *phrase = fm_avro_type_phrase(arena, type->branches[0]);
    for (size_t i = 1; i < type->count && i <= SHOWN_BRANCHES; i++) {
        const char *branch = i < SHOWN_BRANCHES ? fm_avro_type_phrase(arena, type->branches[i]) : "others";
        phrase = fm_arena_printf(arena, "%s or %s", phrase, branch).data;
    }
    return phrase;
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_name_byte(char byte) {
    return byte == '_' || is_digit(byte) || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

fm_str fm_avro_legal_name(fm_arena *arena, fm_str name) {
    char *legal = fm_arena_alloc(arena, name.length + 1);
    size_t length = 0;
    if (!name.length || is_digit(name.data[0])) legal[length++] = '_';
    for (size_t i = 0; i < name.length; i++) {
        if (is_name_byte(name.data[i]))
            legal[length++] = name.data[i];
        else if (i == 0 || is_name_byte(name.data[i - 1]))
            legal[length++] = '_';
    }
    return (fm_str){legal, length};
}

bool fm_avro_is_legal_full_name(fm_str name) {
    size_t start = 0; /* Of the part between dots. */
    for (size_t i = 0; i < name.length; i++) {
        char byte = name.data[i];
        if (byte == '.' && i > start)
            start = i + 1;
        else if (!is_name_byte(byte) || (i == start && is_digit(byte)))
            return false;
    }
    if (start == name.length) return false;
    for (fm_base_type base = FM_TYPE_NULL; base <= FM_TYPE_STRING; base++)
        if (fm_str_equal(fm_avro_short_name(name), fm_str_of(fm_avro_base_name(base)))) return false;
    return true;
}

/* Names and symbols never need an escape. */
typedef struct {
    fm_table *defined;
    bool canonical;
    fm_buffer *out;
} writer;

static void write_type(const writer *w, const fm_type *type);

static void write_members(const writer *w, const fm_type *type) {
    fm_buffer_add_byte(w->out, '[');
    for (size_t i = 0; i < type->count; i++) {
        if (i) fm_buffer_add_byte(w->out, ',');
        if (type->base == FM_TYPE_UNION) {
            write_type(w, type->branches[i]);
        } else if (type->base == FM_TYPE_ENUM) {
            fm_buffer_printf(w->out, "\"%.*s\"", FM_STR_ARG(type->symbols[i]));
        } else {
            fm_buffer_printf(w->out, "{\"name\":\"%.*s\",\"type\":", FM_STR_ARG(type->fields[i].name));
            write_type(w, type->fields[i].type);
            fm_buffer_add_byte(w->out, '}');
        }
    }
    fm_buffer_add_byte(w->out, ']');
}

static void write_attributes(const writer *w, const fm_type *type) {
    fm_buffer_printf(w->out, "\"type\":\"%s\"", fm_avro_base_name(type->base));
    if (type->base == FM_TYPE_RECORD || type->base == FM_TYPE_ENUM) {
        fm_buffer_printf(w->out, ",\"%s\":", type->base == FM_TYPE_RECORD ? "fields" : "symbols");
        write_members(w, type);
    } else if (type->base == FM_TYPE_ARRAY || type->base == FM_TYPE_MAP) {
        fm_buffer_printf(w->out, ",\"%s\":", type->base == FM_TYPE_ARRAY ? "items" : "values");
        write_type(w, type->element);
    } else if (type->base == FM_TYPE_FIXED) {
        fm_buffer_printf(w->out, ",\"size\":%zu", type->count);
    }
    if (w->canonical || !type->logical) return;
    fm_buffer_printf(w->out, ",\"logicalType\":\"%s\"", fm_avro_logical_name(type->logical));
    if (type->logical == FM_LOGICAL_DECIMAL)
        fm_buffer_printf(w->out, ",\"precision\":%d,\"scale\":%d", type->precision, type->scale);
}

static void write_object(const writer *w, const fm_type *type) {
    fm_buffer_add_byte(w->out, '{');
    if (fm_avro_is_named(type)) {
        fm_table_put(w->defined, type->name, (void *)type);
        fm_buffer_printf(w->out, "\"name\":\"%.*s\",", FM_STR_ARG(type->name));
        /* Or it would take the namespace of whatever surrounds it. */
        if (!w->canonical && !memchr(type->name.data, '.', type->name.length))
            fm_buffer_add(w->out, FM_STR("\"namespace\":\"\","));
    }
    write_attributes(w, type);
    fm_buffer_add_byte(w->out, '}');
}

static void write_type(const writer *w, const fm_type *type) {
    if (type->base == FM_TYPE_UNION)
        write_members(w, type);
    else if (type->base <= FM_TYPE_STRING && (w->canonical || !type->logical))
        fm_buffer_printf(w->out, "\"%s\"", fm_avro_base_name(type->base));
    else if (fm_avro_is_named(type) && fm_table_get(w->defined, type->name))
        fm_buffer_printf(w->out, "\"%.*s\"", FM_STR_ARG(type->name));
    else
        write_object(w, type);
}

void fm_avro_type_write(const fm_type *type, fm_buffer *out) {
    fm_table defined = {0};
    write_type(&(writer){&defined, false, out}, type);
    fm_table_free(&defined);
}

void fm_avro_type_write_canonical(const fm_type *type, fm_buffer *out) {
    fm_table defined = {0};
    write_type(&(writer){&defined, true, out}, type);
    fm_table_free(&defined);
}
