#include "core/codec/avro/derive_text.h"

#include <avro.h>
#include <inttypes.h>
#include <pthread.h>

#include "core/codec/avro/attributes.h"
#include "core/codec/avro/node.h"
#include "core/codec/avro/type_text.h"
#include "core/codec/json/json.h"

static const fm_value *attribute(const fm_value *json, const char *name) {
    return fm_map_get(json, fm_str_of(name));
}

/* NULL stands for JSON that cannot be followed: the types are then kept without their other attributes. */
static const fm_value *item(const fm_value *json, size_t position) {
    return json && json->kind == FM_LIST && position < json->length ? &json->items[position] : NULL;
}

static const fm_value *read_json(fm_arena *arena, const fm_avro_schema *schema) {
    fm_value *json = FM_ARENA_NEW(arena, fm_value);
    fm_str text = fm_arena_copy(arena, fm_avro_schema_text(schema));
    fm_error error;
    return fm_json_read(arena, text, FM_MAX_DEPTH, json, &error) ? json : NULL;
}

typedef struct {
    fm_shapes *shapes;
    bool has_illegal_names;
} loader;

static void load_slot(loader *from, fm_slot *slot, const fm_type *type, const fm_value *json);

static void load_members(loader *from, fm_shape *record, const fm_type *type, const fm_value *json) {
    for (size_t i = 0; i < type->count; i++) {
        fm_str name = type->fields[i].name, original = type->fields[i].original_name;
        fm_shape_member *member = fm_member_new(from->shapes, record, original.data ? original : name);
        fm_member_name(from->shapes, record, member, name);
        from->has_illegal_names |= !fm_avro_is_legal_name(name);
        member->spelling = item(json, i);
        member->needs_long = fm_avro_node_of(type)->fields[i].needs_long;
        member->required = !attribute(member->spelling, "default");
        record->required_count += member->required;
        load_slot(from, &member->slot, type->fields[i].type, attribute(member->spelling, "type"));
    }
}

static fm_shape *load_shape(loader *from, const fm_type *type, const fm_value *json) {
    fm_shape *shape = fm_avro_is_named(type) ? fm_shape_named(from->shapes, type->name) : NULL;
    if (shape) return shape;
    shape = fm_shape_published(from->shapes, type, json);
    from->has_illegal_names |= fm_avro_is_named(type) && !fm_avro_is_legal_full_name(type->name);
    switch (type->base) {
    case FM_TYPE_RECORD: load_members(from, shape, type, attribute(json, "fields")); break;
    case FM_TYPE_ENUM: fm_shape_add_symbols(from->shapes, shape, type); break;
    case FM_TYPE_ARRAY: load_slot(from, &shape->element, type->element, attribute(json, "items")); break;
    case FM_TYPE_MAP: load_slot(from, &shape->element, type->element, attribute(json, "values")); break;
    default: break;
    }
    return shape;
}

static void load_slot(loader *from, fm_slot *slot, const fm_type *type, const fm_value *json) {
    for (const fm_value *inner; (inner = attribute(json, "type")) && fm_is_container(inner);)
        json = inner;
    bool is_union = type->base == FM_TYPE_UNION;
    for (size_t i = 0; i < (is_union ? type->count : 1); i++) {
        fm_shape *shape =
            load_shape(from, is_union ? type->branches[i] : type, is_union ? item(json, i) : json);
        FM_ARENA_PUSH(fm_shapes_arena(from->shapes), *slot, shape);
    }
}

bool fm_slot_load(fm_shapes *shapes, fm_slot *slot, const fm_avro_schema *schema) {
    loader from = {.shapes = shapes};
    load_slot(&from, slot, fm_avro_schema_type(schema), read_json(fm_shapes_arena(shapes), schema));
    return !from.has_illegal_names;
}

bool fm_avro_schema_extends(const fm_avro_schema *schema, int64_t *version) {
    fm_arena arena = {0};
    const fm_value *json = read_json(&arena, schema);
    const fm_value *note = attribute(item(json, 0) ? item(json, 0) : json, FM_AVRO_EXTENDS);
    bool found = note && note->kind == FM_NUMBER && fm_str_to_int64(fm_text(note), version) && *version >= 0;
    fm_arena_free(&arena);
    return found;
}

typedef struct {
    fm_buffer out;
    fm_table defined;
    int64_t extends; /* Negative once the first type has taken it. */
    bool is_for_subject;
} writer;

static void put(writer *to, const char *text) {
    fm_buffer_add(&to->out, fm_str_of(text));
}

static void put_string(writer *to, fm_str text) {
    fm_value string = fm_string(text);
    fm_json_write(&string, &to->out);
}

/* Copies the attributes that neither the writer spells itself nor `also` lists. */
static void put_other_attributes(writer *to, const fm_value *spelling, const char *const *also) {
    static const char *const own[] = {FM_AVRO_FIELD_TAGS, FM_AVRO_NEEDS_LONG};
    for (size_t i = 0; spelling && i < spelling->length; i++) {
        const fm_field *field = &spelling->fields[i];
        bool written = fm_avro_is_structural(field->name);
        for (size_t k = 0; k < FM_COUNT(own); k++)
            written |= fm_str_equal(field->name, fm_str_of(own[k]));
        for (const char *const *name = also; name && *name; name++)
            written |= fm_str_equal(field->name, fm_str_of(*name));
        if (written) continue;
        put(to, ",");
        put_string(to, field->name);
        put(to, ":");
        fm_json_write(&field->value, &to->out);
    }
}

static void put_slot(writer *to, const fm_slot *slot, bool in_namespace);

static void put_original_name(writer *to, fm_str name) {
    put(to, ",\"" FM_AVRO_ORIGINAL_NAME "\":");
    put_string(to, name);
}

static void put_tags(writer *to, const fm_slot *slot) {
    const fm_value *tags = NULL;
    for (size_t i = 0; !tags && i < slot->count; i++)
        tags = attribute(slot->items[i]->type.attributes, FM_AVRO_FIELD_TAGS);
    if (!tags) return;
    put(to, ",\"" FM_AVRO_TAGS "\":");
    fm_json_write(tags, &to->out);
}

static void put_member(writer *to, const fm_shape_member *member, bool in_namespace) {
    put(to, "{\"name\":");
    put_string(to, member->name);
    put(to, ",\"type\":");
    put_slot(to, &member->slot, in_namespace);
    if (!member->required && !attribute(member->spelling, "default")) put(to, ",\"default\":null");
    if (!fm_str_equal(member->source, member->name)) put_original_name(to, member->source);
    if (member->needs_long && to->is_for_subject) put(to, ",\"" FM_AVRO_NEEDS_LONG "\":true");
    if (!attribute(member->spelling, FM_AVRO_TAGS)) put_tags(to, &member->slot);
    put_other_attributes(to, member->spelling, NULL);
    put(to, "}");
}

static void put_content(writer *to, const fm_shape *shape, bool in_namespace) {
    switch (shape->type.base) {
    case FM_TYPE_RECORD:
        put(to, ",\"fields\":[");
        for (size_t i = 0; i < shape->members.count; i++) {
            if (i) put(to, ",");
            put_member(to, shape->members.items[i], in_namespace);
        }
        put(to, "]");
        break;
    case FM_TYPE_ENUM:
        put(to, ",\"symbols\":[");
        for (size_t i = 0; i < shape->symbols.count; i++) {
            if (i) put(to, ",");
            put_string(to, shape->symbols.items[i]);
        }
        put(to, "]");
        break;
    case FM_TYPE_ARRAY:
    case FM_TYPE_MAP:
        put(to, shape->type.base == FM_TYPE_MAP ? ",\"values\":" : ",\"items\":");
        put_slot(to, &shape->element, in_namespace);
        break;
    case FM_TYPE_FIXED: fm_buffer_printf(&to->out, ",\"size\":%zu", shape->type.count); break;
    default: break;
    }
}

static bool has_own_attributes(const fm_type *type) {
    return type->attributes &&
           type->attributes->length > (attribute(type->attributes, FM_AVRO_FIELD_TAGS) ? 1 : 0);
}

static void put_shape(writer *to, fm_shape *shape, bool in_namespace) {
    static const char *const logical_attributes[] = {"logicalType", "precision", "scale", NULL};
    const fm_type *type = &shape->type;
    bool named = fm_avro_is_named(type);
    if (named && fm_table_get(&to->defined, type->name)) {
        put_string(to, type->name);
        return;
    }
    if (type->base <= FM_TYPE_STRING && !type->logical && !has_own_attributes(type) && to->extends < 0) {
        put_string(to, fm_str_of(fm_avro_base_name(type->base)));
        return;
    }
    fm_buffer_printf(&to->out, "{\"type\":\"%s\"", fm_avro_base_name(type->base));
    if (named) {
        fm_table_put(&to->defined, type->name, shape);
        put(to, ",\"name\":");
        put_string(to, type->name);
        bool qualified = fm_avro_has_namespace(type->name);
        if (in_namespace && !qualified) put(to, ",\"namespace\":\"\"");
        in_namespace = qualified;
        if (type->original_name.data) put_original_name(to, type->original_name);
    }
    if (to->extends >= 0) fm_buffer_printf(&to->out, ",\"" FM_AVRO_EXTENDS "\":%" PRId64, to->extends);
    to->extends = -1;
    if (type->logical)
        fm_buffer_printf(&to->out, ",\"logicalType\":\"%s\"", fm_avro_logical_name(type->logical));
    if (type->logical == FM_LOGICAL_DECIMAL)
        fm_buffer_printf(&to->out, ",\"precision\":%d,\"scale\":%d", type->precision, type->scale);
    put_other_attributes(to, type->attributes, type->logical ? logical_attributes : NULL);
    put_content(to, shape, in_namespace);
    put(to, "}");
}

static void put_slot(writer *to, const fm_slot *slot, bool in_namespace) {
    if (!slot->count) put(to, "\"null\"");
    if (slot->count > 1) put(to, "[");
    for (size_t i = 0; i < slot->count; i++) {
        if (i) put(to, ",");
        put_shape(to, slot->items[i], in_namespace);
    }
    if (slot->count > 1) put(to, "]");
}

/* A second opinion before a schema is published for good. avro-c keeps its error text in one global. */
static bool avro_c_accepts(fm_str text, fm_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    avro_schema_t parsed;
    pthread_mutex_lock(&lock);
    bool accepted = avro_schema_from_json_length(text.data, text.length, &parsed) == 0;
    if (accepted)
        avro_schema_decref(parsed);
    else
        fm_error_set(error, FM_E_SCHEMA_MISMATCH, "%s", avro_strerror());
    pthread_mutex_unlock(&lock);
    return accepted;
}

fm_avro_schema *fm_slot_compile(const fm_slot *slot, int64_t extends, bool has_legal_names, fm_error *error) {
    writer to = {.extends = extends, .is_for_subject = extends >= 0};
    put_slot(&to, slot, false);
    fm_avro_schema *schema = fm_avro_schema_compile(fm_buffer_text(&to.out), NULL, 0, error);
    fm_buffer_free(&to.out);
    fm_table_free(&to.defined);
    /* The canonical form, because avro-c cannot read an original name that holds U+0000. */
    if (schema && (!has_legal_names || avro_c_accepts(fm_avro_schema_canonical(schema), error)))
        return schema;
    fm_avro_schema_destroy(schema);
    fm_error_set(error, FM_E_SCHEMA_MISMATCH, "the derived schema is not valid: %s", error->message);
    return NULL;
}
