#include "core/codec/avro/encode.h"

#include "core/codec/avro/compiled.h"
#include "core/codec/avro/encode_scalar.h"
#include "core/codec/avro/type_text.h"
#include "core/codec/avro/wire.h"
#include "core/codec/json.h"

/* Unions of records inside one another are tried in turn, which could take exponential time. */
enum { FREE_VISITS = 1 << 20, VISITS_PER_BYTE = 16, SHOWN_BYTES = 64, ONE_BYTE_BRANCHES = 64 };

typedef struct {
    fm_avro_mode mode;
    fm_arena *scratch;
    fm_buffer *out;
    size_t start;
    const fm_value *root;
    const fm_type *string;
    size_t visits, most_visits;
    const char *over_limit; /* Ends all tries. */
    fm_error *error;        /* NULL during a try. */
} encoder;

/* A child of a container. The root has no place. */
typedef struct place {
    const struct place *parent;
    const fm_value *container, *value;
} place;

static bool write_other(encoder *e, const fm_type *type, const fm_value *value, const place *at);

static fm_str path_of(fm_arena *arena, const place *at) {
    if (!at) return FM_STR("/");
    fm_str above = at->parent ? path_of(arena, at->parent) : FM_STR("");
    if (above.length > sizeof(fm_error)) return above;
    if (at->container->kind == FM_LIST)
        return fm_arena_printf(arena, "%s[%td]", at->parent ? above.data : "/",
                               at->value - at->container->items);
    const fm_field *field = (const fm_field *)((const char *)at->value - offsetof(fm_field, value));
    return fm_arena_printf(arena, "%s/%.*s", above.data, FM_STR_ARG(fm_utf8_prefix(field->name, 200)));
}

__attribute__((cold)) static bool refuse(encoder *e, const place *at, const char *why) {
    return e->error && fm_fail(e->error, FM_E_SCHEMA_MISMATCH, "%s %s", path_of(e->scratch, at).data, why);
}

__attribute__((cold)) static bool refuse_value(encoder *e, const fm_type *type, const fm_value *value,
                                               const place *at) {
    if (!e->error) return false;
    fm_str whole =
        fm_is_container(value) ? fm_str_of(fm_kind_phrase(value)) : fm_json_text(e->scratch, value);
    fm_str shown = fm_utf8_prefix(whole, SHOWN_BYTES);
    return refuse(e, at,
                  fm_arena_printf(e->scratch, "is %.*s%s, which does not fit the schema's %s",
                                  FM_STR_ARG(shown), shown.length < whole.length ? "..." : "",
                                  fm_avro_type_phrase(e->scratch, type))
                      .data);
}

__attribute__((cold)) static bool refuse_absence(encoder *e, const place *at, fm_str name) {
    return e->error && refuse(e, at,
                              fm_arena_printf(e->scratch, "lacks '%.*s', which has no default in the schema",
                                              FM_STR_ARG(name))
                                  .data);
}

/* Nearly all values are text or numbers, in a field that is nullable or no union. */
static inline __attribute__((always_inline)) bool write_value(encoder *e, const fm_type *type,
                                                              const fm_value *value, const place *at) {
    const fm_type *chosen = type;
    if (type->base == FM_TYPE_UNION) {
        const fm_avro_node *node = fm_avro_node_of(type);
        size_t branch = value->kind == FM_NULL ? node->null_branch : node->sole_branch;
        if (branch >= ONE_BYTE_BRANCHES) return write_other(e, type, value, at);
        fm_buffer_add_byte(e->out, (char)(2 * branch));
        if (value->kind == FM_NULL) return true;
        chosen = type->branches[branch];
    }
    if (fm_is_container(value)) return write_other(e, chosen, value, at);
    if (value->kind == FM_STRING && chosen == e->string && (value->type == chosen || !value->type)) {
        fm_avro_add_bytes(e->out, fm_text(value));
        return true;
    }
    return fm_avro_encode_scalar(chosen, e->mode, e->scratch, value, e->out) ||
           refuse_value(e, chosen, value, at);
}

static const fm_avro_field *field_by_other_name(encoder *e, const fm_avro_node *record, fm_str name) {
    const fm_avro_field *field = fm_table_get(&record->by_name, name);
    if (!field) field = fm_table_get(&record->by_alias, name);
    if (field) return field;
    name = fm_avro_legal_name(e->scratch, name);
    field = fm_table_get(&record->by_name, name);
    return field ? field : fm_table_get(&record->by_alias, name);
}

static inline uint64_t word_at(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* False for an absent key. Most names are so short that a call to memcmp would cost more than comparing. */
static inline bool is_same_name(fm_str key, fm_str name) {
    if (key.length != name.length) return false;
    if (name.length < 8) return name.length && memcmp(key.data, name.data, name.length) == 0;
    for (size_t at = 0; at < name.length - 8; at += 8)
        if (word_at(key.data + at) != word_at(name.data + at)) return false;
    return word_at(key.data + name.length - 8) == word_at(name.data + name.length - 8);
}

/* Sets `given[i]` to the value for the record's field i. */
__attribute__((noinline)) static bool match_fields(encoder *e, const fm_avro_node *record,
                                                   const fm_value *map, const place *at,
                                                   const fm_value **given) {
    const fm_avro_field *fields = record->fields;
    size_t next = 0, count = record->type.count; /* Fields mostly come in the schema's order. */
    for (const fm_field *source = map->fields, *end = source + map->length; source < end; source++) {
        if (next == count || !is_same_name(fields[next].key, source->name)) {
            const fm_avro_field *field = fm_table_get(&record->by_key, source->name);
            if (!field && e->mode == FM_AVRO_CONVERT) field = field_by_other_name(e, record, source->name);
            if (!field) return refuse(e, &(place){at, map, &source->value}, "has no field in the schema");
            next = (size_t)(field - fields);
        }
        if (given[next])
            return refuse(e, &(place){at, map, &source->value},
                          "goes to a field of the schema that another has taken");
        given[next++] = &source->value;
    }
    return true;
}

__attribute__((noinline)) static bool write_record(encoder *e, const fm_type *type, const fm_value *map,
                                                   const place *at) {
    const fm_avro_node *record = fm_avro_node_of(type);
    const fm_value **given = fm_arena_zeroed(e->scratch, type->count * sizeof *given);
    if (!match_fields(e, record, map, at, given)) return false;
    place child = {at, map, NULL};
    const fm_avro_field *field = record->fields;
    const fm_type_field *declared = type->fields;
    for (const fm_value **end = given + type->count; given < end; given++, field++, declared++) {
        if (*given) {
            if (!write_value(e, declared->type, child.value = *given, &child)) return false;
        } else if (field->default_bytes.length == 1) {
            fm_buffer_add_byte(e->out, *field->default_bytes.data);
        } else {
            if (!field->default_bytes.data) return refuse_absence(e, at, declared->name);
            fm_buffer_add(e->out, field->default_bytes);
        }
    }
    /* Defaults can make a result far larger than its record. */
    if (e->out->length - e->start > FM_MAX_MESSAGE_SIZE) e->over_limit = "would take more than 1 GiB as Avro";
    return !e->over_limit;
}

static bool write_collection(encoder *e, const fm_type *type, const fm_value *value, const place *at) {
    if (value->length) fm_avro_add_long(e->out, value->length);
    for (size_t i = 0; i < value->length; i++) {
        if (value->kind == FM_MAP) fm_avro_add_bytes(e->out, value->fields[i].name);
        place child = {at, value, fm_child(value, i)};
        if (!write_value(e, type->element, child.value, &child)) return false;
    }
    fm_avro_add_long(e->out, 0);
    return true;
}

static bool holds_kind(const fm_type *type, const fm_value *container) {
    return container->kind == FM_LIST ? type->base == FM_TYPE_ARRAY
                                      : type->base == FM_TYPE_RECORD || type->base == FM_TYPE_MAP;
}

/* Which branch of a union a value was in is part of the value, even if another has room for its content. */
static bool keeps_identity(const fm_type *type, const fm_type *own) {
    if (own->base != FM_TYPE_RECORD) return own->base != FM_TYPE_MAP || type->base == FM_TYPE_MAP;
    return type->base == FM_TYPE_RECORD &&
           (fm_avro_are_namesakes(type, own) || fm_avro_stands_in(type, own) || fm_avro_is_made_up(type));
}

static bool may_try_again(encoder *e) {
    if (e->visits > FREE_VISITS && !e->most_visits)
        e->most_visits = FREE_VISITS + VISITS_PER_BYTE * fm_json_size(e->root);
    if (e->most_visits && e->visits > e->most_visits)
        e->over_limit = "takes too many tries to match with the schema's unions";
    return !e->over_limit;
}

static bool try_branch(encoder *e, const fm_type *type, size_t branch, const fm_value *value) {
    size_t start = e->out->length;
    fm_error *error = e->error;
    e->error = NULL;
    fm_avro_add_long(e->out, (int64_t)branch);
    bool fits = fm_is_container(value)
                    ? may_try_again(e) && write_other(e, type->branches[branch], value, NULL)
                    : fm_avro_encode_scalar(type->branches[branch], e->mode, e->scratch, value, e->out);
    if (!fits) e->out->length = start;
    e->error = error;
    return fits;
}

/* The order in which a union's branches are tried. */
typedef enum { OWN_TYPE, NAMESAKE, AS_IT_IS, CONVERTED, AS_A_COUNT } preference;

static preference preference_for(const encoder *e, const fm_type *branch, const fm_value *value) {
    const fm_type *own = value->type;
    if (own && own->base == branch->base && own->logical == branch->logical) {
        if (!fm_avro_is_named(branch) || fm_str_equal(branch->name, own->name)) return OWN_TYPE;
        if (fm_avro_are_namesakes(branch, own)) return NAMESAKE;
    }
    if (e->mode == FM_AVRO_EXACT || fm_is_container(value)) return AS_IT_IS;
    if (branch->logical)
        return value->kind == FM_NUMBER && branch->base <= FM_TYPE_LONG ? AS_A_COUNT : CONVERTED;
    return branch->base == FM_TYPE_LONG || branch->base == FM_TYPE_STRING ? AS_IT_IS : CONVERTED;
}

static bool write_union(encoder *e, const fm_type *type, const fm_value *value, const place *at) {
    for (preference rank = OWN_TYPE; rank <= AS_A_COUNT; rank++)
        for (size_t i = 0; i < type->count; i++)
            if (preference_for(e, type->branches[i], value) == rank && try_branch(e, type, i, value))
                return true;
    /* Failing once more in the first likely branch gives a message with the whole path. */
    for (size_t i = 0; i < type->count && e->error && !e->over_limit && fm_is_container(value); i++)
        if (holds_kind(type->branches[i], value) && !write_other(e, type->branches[i], value, at))
            return false;
    return refuse_value(e, type, value, at);
}

/* A container, or a value that must choose among branches. */
static bool write_other(encoder *e, const fm_type *type, const fm_value *value, const place *at) {
    if (type->base == FM_TYPE_UNION) return write_union(e, type, value, at);
    if (!holds_kind(type, value)) return refuse_value(e, type, value, at);
    if (e->mode == FM_AVRO_EXACT && value->kind == FM_MAP && value->type && value != e->root &&
        !keeps_identity(type, value->type))
        return refuse_value(e, type, value, at);
    e->visits += 1 + value->length;
    if (type->base != FM_TYPE_RECORD) return write_collection(e, type, value, at);
    fm_arena_mark mark = fm_arena_save(e->scratch);
    bool fits = write_record(e, type, value, at);
    fm_arena_rewind(e->scratch, mark);
    return fits;
}

bool fm_avro_encode(const fm_avro_schema *schema, fm_avro_mode mode, fm_arena *scratch, const fm_value *value,
                    fm_buffer *out, fm_error *error) {
    encoder e = {mode, scratch, out, out->length, value, fm_type_primitive(FM_TYPE_STRING), .error = error};
    fm_arena_mark mark = fm_arena_save(scratch);
    if (write_value(&e, fm_avro_schema_type(schema), value, NULL)) return true;
    fm_arena_rewind(scratch, mark);
    out->length = e.start;
    if (error && e.over_limit) fm_error_set(error, FM_E_LIMIT_EXCEEDED, "the record %s", e.over_limit);
    return false;
}
