#include "core/codec/avro/references.h"

#include "core/codec/avro/node.h"
#include "core/codec/json/json.h"

typedef struct {
    fm_table defined;
    fm_buffer *out;
} writer;

static void write_type(writer *w, const fm_type *type, const fm_value *json);

static void write_text(writer *w, fm_str text) {
    fm_value string = fm_string(text);
    fm_json_write(&string, w->out);
}

static void write_key(writer *w, fm_str name) {
    if (w->out->data[w->out->length - 1] != '{') fm_buffer_add_byte(w->out, ',');
    write_text(w, name);
    fm_buffer_add_byte(w->out, ':');
}

/* A field, an array or a map, whose attribute `key` spells the type `inner`. */
static void write_holder(writer *w, const fm_value *json, fm_str key, const fm_type *inner) {
    fm_buffer_add_byte(w->out, '{');
    for (const fm_field *field = json->fields; field < json->fields + json->length; field++) {
        write_key(w, field->name);
        if (fm_str_equal(field->name, key))
            write_type(w, inner, &field->value);
        else
            fm_json_write(&field->value, w->out);
    }
    fm_buffer_add_byte(w->out, '}');
}

/* A record's fields or a union's branches. */
static void write_members(writer *w, const fm_type *type, const fm_value *list) {
    fm_buffer_add_byte(w->out, '[');
    for (size_t i = 0; i < type->count; i++) {
        if (i) fm_buffer_add_byte(w->out, ',');
        if (type->base == FM_TYPE_UNION)
            write_type(w, type->branches[i], &list->items[i]);
        else
            write_holder(w, &list->items[i], FM_STR("type"), type->fields[i].type);
    }
    fm_buffer_add_byte(w->out, ']');
}

static void write_definition(writer *w, const fm_type *type) {
    const fm_value *json = fm_avro_node_of(type)->json;
    fm_table_put(&w->defined, type->name, w);
    fm_buffer_add_byte(w->out, '{');
    for (const fm_field *field = json->fields; field < json->fields + json->length; field++) {
        if (fm_str_equal(field->name, FM_STR("namespace"))) continue;
        write_key(w, field->name);
        if (fm_str_equal(field->name, FM_STR("name")))
            write_text(w, type->name);
        else if (type->base == FM_TYPE_RECORD && fm_str_equal(field->name, FM_STR("fields")))
            write_members(w, type, &field->value);
        else
            fm_json_write(&field->value, w->out);
    }
    /* Or it would take the namespace of whatever surrounds it. */
    if (!fm_avro_has_namespace(type->name)) fm_buffer_add(w->out, FM_STR(",\"namespace\":\"\""));
    fm_buffer_add_byte(w->out, '}');
}

static void write_type(writer *w, const fm_type *type, const fm_value *json) {
    if (type->base == FM_TYPE_UNION)
        write_members(w, type, json);
    else if (type->element)
        write_holder(w, json, type->base == FM_TYPE_MAP ? FM_STR("values") : FM_STR("items"), type->element);
    else if (!fm_avro_is_named(type))
        fm_json_write(json, w->out);
    else if (fm_table_get(&w->defined, type->name))
        write_text(w, type->name);
    else
        write_definition(w, type);
}

void fm_avro_inline_references(const fm_type *type, const fm_value *json, fm_buffer *out) {
    writer w = {.out = out};
    write_type(&w, type, json);
    fm_table_free(&w.defined);
}
