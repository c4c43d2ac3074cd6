#include "core/codec/avro/encode.h"

#include "core/codec/avro/binary.h"
#include "core/codec/avro/encode_scalar.h"
#include "core/codec/avro/field_plan.h"
#include "core/codec/avro/type_text.h"
#include "core/codec/avro/wire.h"
#include "core/codec/json/json.h"

/* Unions of records inside one another are tried in turn, which could take exponential time. */
enum { FREE_VISITS = 1 << 20, VISITS_PER_BYTE = 16, SHOWN_BYTES = 64 };

typedef struct {
    fm_avro_mode mode;
    fm_arena *scratch;
    fm_buffer *out;
    size_t start;
    const fm_value *root;
    size_t visits, max_visits;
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
    if (!e->error) return false;
    const char *path = path_of(e->scratch, at).data;
    return fm_fail_at(e->error, FM_E_SCHEMA_MISMATCH, path, "%s %s", path, why);
}

__attribute__((cold)) static bool refuse_value(encoder *e, const fm_type *type, const fm_value *value,
                                               const place *at) {
    if (!e->error) return false;
    if (fm_is_binary(value)) value = fm_avro_spelled(e->scratch, value);
    const fm_type *own = value->type;
    fm_str whole = own && own->twins        ? fm_str_of(fm_avro_type_phrase(e->scratch, own))
                   : fm_is_container(value) ? fm_str_of(fm_kind_phrase(value))
                                            : fm_json_text(e->scratch, value);
    if (own && own->twins && !fm_is_container(value))
        whole = fm_arena_printf(e->scratch, "%s of %s", fm_json_text(e->scratch, value).data, whole.data);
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

static inline bool is_plain_string(const fm_type *type) {
    return type->base == FM_TYPE_STRING && !type->logical;
}

static inline bool is_plain_text(const fm_value *value, const fm_type *type) {
    const fm_type *own = value->type;
    return value->kind == FM_STRING && is_plain_string(type) &&
           (!own || own == type || (is_plain_string(own) && !(own->attributes && type->attributes)));
}

/* Nearly all values are text or numbers, in a field that is nullable or no union. */
static inline __attribute__((always_inline)) bool write_value(encoder *e, const fm_type *type,
                                                              const fm_value *value, const place *at) {
    const fm_type *chosen = type;
    if (type->base == FM_TYPE_UNION) {
        const fm_avro_node *node = fm_avro_node_of(type);
        size_t branch = value->kind == FM_NULL ? node->null_branch : node->sole_branch;
        if (branch >= FM_AVRO_ONE_BYTE_BRANCHES) return write_other(e, type, value, at);
        fm_buffer_add_byte(e->out, (char)(2 * branch));
        if (value->kind == FM_NULL) return true;
        chosen = type->branches[branch];
    }
    if (fm_is_container(value)) return write_other(e, chosen, value, at);
    if (is_plain_text(value, chosen)) {
        fm_avro_add_bytes(e->out, fm_text(value));
        return true;
    }
    return fm_avro_encode_scalar(chosen, e->mode, e->scratch, value, e->out) ||
           refuse_value(e, chosen, value, at);
}

/* Whether the map was read with a schema in which this name stood for the same original one. */
static bool was_read_as(const fm_value *map, fm_str name, fm_str original_name) {
    const fm_type *own = map->type;
    for (size_t i = 0; own && own->base == FM_TYPE_RECORD && i < own->count; i++)
        if (fm_str_equal(own->fields[i].name, name))
            return own->fields[i].original_name.data &&
                   fm_str_equal(own->fields[i].original_name, original_name);
    return false;
}

static const fm_avro_field *field_by_other_name(encoder *e, const fm_avro_node *record, const fm_value *map,
                                                fm_str name, bool *by_names_alone) {
    const fm_avro_field *field = fm_table_get(&record->by_name, name);
    if (field && field->original_name.data) *by_names_alone = false;
    if (field && (!field->original_name.data || was_read_as(map, name, field->original_name))) return field;
    if ((field = fm_table_get(&record->by_alias, name))) return field;
    name = fm_avro_legal_name(e->scratch, name);
    field = fm_table_get(&record->by_name, name);
    if (!field) field = fm_table_get(&record->by_alias, name);
    return field && !field->original_name.data ? field : NULL;
}

/* False for an absent key. Most names are so short that a call to memcmp would cost more than comparing. */
static inline bool is_same_name(fm_str key, fm_str name) {
    if (key.length != name.length) return false;
    if (name.length < 8) return name.length && memcmp(key.data, name.data, name.length) == 0;
    for (size_t at = 0; at < name.length - 8; at += 8)
        if (fm_avro_word_at(key.data + at) != fm_avro_word_at(name.data + at)) return false;
    return fm_avro_word_at(key.data + name.length - 8) == fm_avro_word_at(name.data + name.length - 8);
}

/* Sets `given[i]` to the value for the record's field i, and leaves a plan for maps of the same shape. */
__attribute__((noinline)) static bool match_fields(encoder *e, const fm_avro_node *record,
                                                   const fm_value *map, const place *at,
                                                   const fm_value **given) {
    const fm_avro_field *fields = record->fields;
    bool by_names_alone = true;
    size_t next = 0, count = record->type.count; /* Fields mostly come in the schema's order. */
    for (const fm_field *source = map->fields, *end = source + map->length; source < end; source++) {
        if (next == count || !is_same_name(fields[next].key, source->name)) {
            const fm_avro_field *field = fm_table_get(&record->by_key, source->name);
            if (!field && e->mode == FM_AVRO_CONVERT)
                field = field_by_other_name(e, record, map, source->name, &by_names_alone);
            if (!field && e->mode == FM_AVRO_EXACT && source->value.kind == FM_NULL &&
                !fm_avro_null_has_type(&source->value)) {
                by_names_alone = false;
                continue;
            }
            if (!field) return refuse(e, &(place){at, map, &source->value}, "has no field in the schema");
            next = (size_t)(field - fields);
        }
        if (given[next])
            return refuse(e, &(place){at, map, &source->value},
                          "goes to a field of the schema that another has taken");
        given[next++] = &source->value;
    }
    if (by_names_alone && fm_shape_of(map)) fm_avro_field_plan_add(record, e->mode, map, given);
    return true;
}

__attribute__((noinline)) static bool write_matched(encoder *e, const fm_type *type, const fm_value *map,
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
    return true;
}

__attribute__((noinline)) static bool write_step(encoder *e, const fm_type *type,
                                                 const fm_avro_field_step *step, const fm_value *map,
                                                 const place *at) {
    const fm_type_field *declared = &type->fields[step->position];
    if (!step->is_absent) {
        const fm_value *value = &map->fields[step->offset / sizeof(fm_field)].value;
        return write_value(e, declared->type, value, &(place){at, map, value});
    }
    fm_str fallback = fm_avro_node_of(type)->fields[step->position].default_bytes;
    if (!fallback.data) return refuse_absence(e, at, declared->name);
    fm_buffer_add(e->out, fallback);
    return true;
}

/* Short values are moved with no check for room, which is made for all the steps that are left. */
__attribute__((noinline)) static bool write_planned(encoder *e, const fm_type *type,
                                                    const fm_avro_field_plan *plan, const fm_value *map,
                                                    const place *at) {
    enum { SHORT_TEXT = 63, STEP_ROOM = FM_AVRO_LEAD_BYTES + 1 + SHORT_TEXT };
    fm_buffer *out = e->out;
    const char *values = (const char *)&map->fields->value;
    char *to = fm_buffer_reserve(out, plan->count * STEP_ROOM);
    for (const fm_avro_field_step *step = plan->steps, *end = step + plan->count; step < end; step++) {
        const fm_value *value = (const fm_value *)(values + step->offset);
        size_t length = value->length;
        memcpy(to, step->lead, sizeof step->lead);
        if (__builtin_expect(fm_is_binary(value) && fm_avro_encoding_of(value->type) == step->encoding &&
                                 length <= FM_AVRO_BINARY_ROOM,
                             true)) {
            to = (char *)memcpy(to + step->lead_bytes, value->text, FM_AVRO_BINARY_ROOM) + length;
        } else if (step->takes_text && value->kind == FM_STRING && length <= SHORT_TEXT &&
                   (!value->type || e->mode == FM_AVRO_CONVERT)) {
            to += step->lead_bytes;
            *to++ = (char)(2 * length);
            to = value->padded ? (char *)memcpy(to, value->text, FM_PADDED_BYTES) + length
                               : fm_copy_bytes(to, (fm_str){value->text, length});
        } else if (value->kind == FM_NULL && step->null_index != FM_AVRO_NO_NULL) {
            to += step->default_bytes;
            *to++ = (char)step->null_index;
        } else if (value->kind == FM_BOOL && step->takes_boolean) {
            to += step->lead_bytes;
            *to++ = (char)value->boolean;
        } else {
            out->length = (size_t)(to - out->data) + step->default_bytes;
            if (!write_step(e, type, step, map, at)) return false;
            to = fm_buffer_reserve(out, (size_t)(end - step) * STEP_ROOM);
        }
    }
    out->length = (size_t)(to - out->data);
    return true;
}

static bool write_record(encoder *e, const fm_type *type, const fm_value *map, const place *at) {
    const fm_map_shape *shape = fm_shape_of(map);
    const fm_avro_field_plan *plan =
        shape ? fm_avro_field_plan_find(fm_avro_node_of(type), e->mode, shape) : NULL;
    if (!(plan ? write_planned(e, type, plan, map, at) : write_matched(e, type, map, at))) return false;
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

/* Which branch of a union a map was in is part of its value, even if another has room for its content. */
static bool keeps_identity(const encoder *e, const fm_type *type, const fm_value *map) {
    const fm_type *own = map->type;
    if (e->mode == FM_AVRO_CONVERT) return fm_avro_keeps_name(type, own, e->mode);
    if (map == e->root) return true;
    if (own->base != FM_TYPE_RECORD) return own->base != FM_TYPE_MAP || type->base == FM_TYPE_MAP;
    return type->base == FM_TYPE_RECORD &&
           (fm_avro_match_name(type, own) <= FM_AVRO_NAMESAKE || (fm_avro_is_made_up(type) && !own->twins));
}

static bool may_try_again(encoder *e) {
    if (e->visits > FREE_VISITS && !e->max_visits)
        e->max_visits = FREE_VISITS + VISITS_PER_BYTE * fm_json_size(fm_avro_spelled(e->scratch, e->root));
    if (e->max_visits && e->visits > e->max_visits)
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

/* `own` is the type that the value has or, in a derived schema, would be given. */
static preference preference_for(const encoder *e, const fm_type *branch, const fm_type *own,
                                 const fm_value *value) {
    if (own && own->base == branch->base && own->logical == branch->logical) {
        if (!fm_avro_is_named(branch)) return OWN_TYPE;
        fm_avro_name_match match = fm_avro_match_name(branch, own);
        if (match == FM_AVRO_SAME_NAME) return OWN_TYPE;
        if (match == FM_AVRO_NAMESAKE) return NAMESAKE;
        if (e->mode == FM_AVRO_CONVERT && fm_avro_has_alias(branch, own->name)) return NAMESAKE;
    }
    if (e->mode != FM_AVRO_CONVERT)
        return branch->base == FM_TYPE_RECORD && fm_avro_is_made_up(branch) ? AS_IT_IS : CONVERTED;
    if (fm_is_container(value)) return AS_IT_IS;
    if (branch->logical)
        return value->kind == FM_NUMBER && branch->base <= FM_TYPE_LONG ? AS_A_COUNT : CONVERTED;
    return branch->base == FM_TYPE_LONG || branch->base == FM_TYPE_STRING ? AS_IT_IS : CONVERTED;
}

/* For a value just written as the branch `chosen` of a given union, which its name did not single out. */
static bool has_no_twin(encoder *e, const fm_type *type, size_t chosen, preference rank,
                        const fm_value *value, const place *at) {
    const fm_type *first = type->branches[chosen];
    for (size_t i = chosen + 1; i < type->count; i++) {
        const fm_type *other = type->branches[i];
        if (other->base != first->base || other->logical != first->logical ||
            preference_for(e, other, value->type, value) != rank || !try_branch(e, type, i, value))
            continue;
        return e->error &&
               refuse(e, at,
                      fm_arena_printf(
                          e->scratch,
                          "fits both %s %.*s and %.*s of the schema's union, and has no name that picks one",
                          fm_avro_base_name(first->base), FM_STR_ARG(first->name), FM_STR_ARG(other->name))
                          .data);
    }
    return !e->over_limit;
}

/* Failing once more in the likeliest branch gives a message with the whole path. */
static bool refuse_union(encoder *e, const fm_type *type, const fm_value *value, const place *at) {
    for (preference rank = OWN_TYPE;
         rank <= CONVERTED && e->error && !e->over_limit && fm_is_container(value); rank++)
        for (size_t i = 0; i < type->count; i++)
            if (holds_kind(type->branches[i], value) &&
                preference_for(e, type->branches[i], value->type, value) == rank &&
                !write_other(e, type->branches[i], value, at))
                return false;
    return refuse_value(e, type, value, at);
}

static bool write_union(encoder *e, const fm_type *type, const fm_value *value, const place *at) {
    if (fm_is_binary(value)) value = fm_avro_spelled(e->scratch, value);
    bool is_given = e->mode == FM_AVRO_CONVERT;
    const fm_type *own =
        value->type || is_given || fm_is_container(value) ? value->type : fm_avro_exact_type(value);
    bool has_own_branch = false;
    for (preference rank = OWN_TYPE; rank <= AS_A_COUNT; rank++) {
        bool had_own_branch = has_own_branch;
        for (size_t i = 0; i < type->count; i++) {
            const fm_type *branch = type->branches[i];
            if (preference_for(e, branch, own, value) != rank) continue;
            /* What does not fit its own branch does not become another record, map, enum or fixed. */
            if (had_own_branch && (fm_is_container(value) || branch->base == own->base)) continue;
            has_own_branch |= is_given && rank <= NAMESAKE;
            if (!try_branch(e, type, i, value)) continue;
            return !is_given || rank == OWN_TYPE || !branch->twins ||
                   has_no_twin(e, type, i, rank, value, at);
        }
    }
    return refuse_union(e, type, value, at);
}

/* A container, or a value that must choose among branches. */
static bool write_other(encoder *e, const fm_type *type, const fm_value *value, const place *at) {
    if (type->base == FM_TYPE_UNION) return write_union(e, type, value, at);
    if (!holds_kind(type, value)) return refuse_value(e, type, value, at);
    if (value->kind == FM_MAP && value->type && !keeps_identity(e, type, value))
        return refuse_value(e, type, value, at);
    e->visits += 1 + value->length;
    if (type->base != FM_TYPE_RECORD) return write_collection(e, type, value, at);
    fm_arena_mark mark = fm_arena_save(e->scratch);
    bool fits = write_record(e, type, value, at);
    if (e->scratch->next != mark.next) fm_arena_rewind(e->scratch, mark);
    return fits;
}

bool fm_avro_encode(const fm_avro_schema *schema, fm_avro_mode mode, fm_arena *scratch, const fm_value *value,
                    fm_buffer *out, fm_error *error) {
    encoder e = {mode, scratch, out, out->length, value, .error = error};
    fm_arena_mark mark = fm_arena_save(scratch);
    bool fits = write_value(&e, fm_avro_schema_type(schema), value, NULL);
    if (scratch->next != mark.next) fm_arena_rewind(scratch, mark);
    if (fits) return true;
    out->length = e.start;
    if (error && e.over_limit) fm_error_set(error, FM_E_LIMIT_EXCEEDED, "the record %s", e.over_limit);
    return false;
}
