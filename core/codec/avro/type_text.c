#include "core/codec/avro/type_text.h"

#include "core/codec/avro/attributes.h"
#include "core/codec/avro/node.h"
#include "core/codec/json/json.h"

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

typedef struct {
    const fm_type *root;
    fm_table *defined;
    bool canonical;
    fm_buffer *out;
} writer;

static void write_type(const writer *w, const fm_type *type);

static void write_text(const writer *w, const char *before, fm_str text) {
    fm_value string = fm_string(text);
    fm_buffer_add(w->out, fm_str_of(before));
    fm_json_write(&string, w->out);
}

static void write_original_name(const writer *w, fm_str name) {
    if (name.data && !w->canonical) write_text(w, ",\"" FM_AVRO_ORIGINAL_NAME "\":", name);
}

static void write_attribute(const writer *w, fm_str name, const fm_value *value) {
    write_text(w, ",", name);
    fm_buffer_add_byte(w->out, ':');
    fm_json_write(value, w->out);
}

static void write_members(const writer *w, const fm_type *type) {
    fm_buffer_add_byte(w->out, '[');
    for (size_t i = 0; i < type->count; i++) {
        if (i) fm_buffer_add_byte(w->out, ',');
        if (type->base == FM_TYPE_UNION) {
            write_type(w, type->branches[i]);
        } else if (type->base == FM_TYPE_ENUM) {
            write_text(w, "", type->symbols[i]);
        } else {
            write_text(w, "{\"name\":", type->fields[i].name);
            write_original_name(w, type->fields[i].original_name);
            fm_buffer_add(w->out, FM_STR(",\"type\":"));
            write_type(w, type->fields[i].type);
            fm_buffer_add_byte(w->out, '}');
        }
    }
    fm_buffer_add_byte(w->out, ']');
}

static void write_structure(const writer *w, const fm_type *type) {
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
}

/* A boolean or a date fits no other branch than its own, wherever it came from. */
static bool needs_origin(const fm_type *type) {
    return type->origin != FM_TYPE_READ && type->base >= FM_TYPE_INT && type->base <= FM_TYPE_STRING &&
           type->logical != FM_LOGICAL_DATE;
}

static void write_attributes(const writer *w, const fm_type *type) {
    if (type->logical)
        fm_buffer_printf(w->out, ",\"logicalType\":\"%s\"", fm_avro_logical_name(type->logical));
    if (type->logical == FM_LOGICAL_DECIMAL)
        fm_buffer_printf(w->out, ",\"precision\":%d,\"scale\":%d", type->precision, type->scale);
    write_original_name(w, type->original_name);
    if (needs_origin(type))
        write_text(w, ",\"" FM_AVRO_ORIGIN "\":", fm_str_of(fm_avro_origin_name(type->origin)));
    /* Further in, the unions themselves are written. */
    if (type->twins && type == w->root) write_attribute(w, FM_STR(FM_AVRO_TWINS), type->twins);
    for (size_t i = 0; type->attributes && i < type->attributes->length; i++)
        write_attribute(w, type->attributes->fields[i].name, &type->attributes->fields[i].value);
}

static bool is_bare(const fm_type *type) {
    return !type->logical && !type->attributes && !needs_origin(type);
}

static void write_object(const writer *w, const fm_type *type) {
    fm_buffer_add_byte(w->out, '{');
    if (fm_avro_is_named(type)) {
        fm_table_put(w->defined, type->name, (void *)type);
        write_text(w, "\"name\":", type->name);
        fm_buffer_add_byte(w->out, ',');
        /* Or it would take the namespace of whatever surrounds it. */
        if (!w->canonical && !fm_avro_has_namespace(type->name))
            fm_buffer_add(w->out, FM_STR("\"namespace\":\"\","));
    }
    write_structure(w, type);
    if (!w->canonical) write_attributes(w, type);
    fm_buffer_add_byte(w->out, '}');
}

static void write_type(const writer *w, const fm_type *type) {
    if (type->base == FM_TYPE_UNION)
        write_members(w, type);
    else if (type->base <= FM_TYPE_STRING && (w->canonical || is_bare(type)))
        fm_buffer_printf(w->out, "\"%s\"", fm_avro_base_name(type->base));
    else if (fm_avro_is_named(type) && fm_table_get(w->defined, type->name))
        write_text(w, "", type->name);
    else
        write_object(w, type);
}

void fm_avro_type_write(const fm_type *type, fm_buffer *out) {
    fm_table defined = {0};
    write_type(&(writer){type, &defined, false, out}, type);
    fm_table_free(&defined);
}

void fm_avro_type_write_canonical(const fm_type *type, fm_buffer *out) {
    fm_table defined = {0};
    write_type(&(writer){type, &defined, true, out}, type);
    fm_table_free(&defined);
}
