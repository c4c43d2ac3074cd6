#include "core/codec/avro/parse.h"

#include <stdatomic.h>

#include <limits.h>
#include <math.h>

#include "core/codec/avro/attributes.h"
#include "core/codec/avro/type_text.h"
#include "core/record/limits.h"

#define refuse(parser, ...) (fm_error_set((parser)->error, FM_E_INVALID_AVRO, __VA_ARGS__), NULL)

static const fm_type *parse_type(fm_avro_parser *parser, const fm_value *json, fm_str space);

/* NULL unless it is there and of that kind. */
static const fm_value *member(const fm_value *json, const char *name, fm_kind kind) {
    const fm_value *value = fm_map_get(json, fm_str_of(name));
    return value && value->kind == kind ? value : NULL;
}

static fm_str text_member(const fm_value *json, const char *name) {
    const fm_value *value = member(json, name, FM_STRING);
    return value ? fm_text(value) : (fm_str){0};
}

/* Negative unless it is a count. Some writers put numbers in quotes. */
static int count_member(const fm_value *json, const char *name) {
    const fm_value *value = fm_map_get(json, fm_str_of(name));
    int64_t count;
    bool valid = value && (value->kind == FM_NUMBER || value->kind == FM_STRING) &&
                 fm_str_to_int64(fm_text(value), &count) && count >= 0 && count <= INT_MAX;
    return valid ? (int)count : -1;
}

static const fm_value *texts_member(const fm_value *json, const char *name) {
    const fm_value *list = member(json, name, FM_LIST);
    for (size_t i = 0; list && i < list->length; i++)
        if (list->items[i].kind != FM_STRING) return NULL;
    return list;
}

static fm_str full_name(fm_arena *arena, fm_str name, fm_str space) {
    if (fm_str_starts_with(name, FM_STR("."))) return (fm_str){name.data + 1, name.length - 1};
    if (!space.length || memchr(name.data, '.', name.length)) return name;
    char *text = fm_arena_enlarge(arena, space.data, space.length, space.length + 1 + name.length);
    text[space.length] = '.';
    memcpy(text + space.length + 1, name.data, name.length);
    return (fm_str){text, space.length + 1 + name.length};
}

static fm_str namespace_of(fm_str name) {
    size_t length = name.length - fm_avro_short_name(name).length;
    return (fm_str){name.data, length ? length - 1 : 0};
}

static const fm_type *primitive_named(fm_str name) {
    for (fm_base_type base = FM_TYPE_NULL; base <= FM_TYPE_STRING; base++)
        if (fm_str_equal(name, fm_str_of(fm_avro_base_name(base))))
            return fm_type_shared(base, FM_LOGICAL_NONE, FM_TYPE_READ);
    return NULL;
}

static size_t height_of(const fm_type *type) {
    if (type->element) return 1 + height_of(type->element);
    return fm_avro_is_named(type) || type->base == FM_TYPE_UNION ? fm_avro_node_of(type)->height : 0;
}

static void release_node(void *object) {
    fm_avro_node *node = object;
    fm_table_free(&node->by_name);
    fm_table_free(&node->by_key);
    fm_table_free(&node->by_alias);
}

static fm_avro_node *define(fm_avro_parser *parser, const fm_value *json, fm_base_type base, fm_str space) {
    fm_str name = text_member(json, "name"), own_space = text_member(json, "namespace");
    if (!name.data) return refuse(parser, "a type \"%s\" needs a \"name\"", fm_avro_base_name(base));
    name = full_name(parser->arena, name, own_space.data ? own_space : space);
    if (!fm_avro_short_name(name).length || name.data[0] == '.' || primitive_named(name))
        return refuse(parser, "'%.*s' is not a legal name for a type", FM_STR_ARG(name));
    fm_avro_node *earlier = fm_table_get(&parser->named, name);
    if (earlier && earlier->text_number == parser->text_number)
        return refuse(parser, "the type '%.*s' is defined twice", FM_STR_ARG(name));
    fm_avro_node *node = FM_ARENA_NEW(parser->arena, fm_avro_node);
    *node = (fm_avro_node){.type = {.base = base,
                                    .name = name,
                                    .origin = FM_TYPE_READ,
                                    .original_name = text_member(json, FM_AVRO_ORIGINAL_NAME),
                                    .twins = texts_member(json, FM_AVRO_TWINS)},
                           .json = json,
                           .text_number = parser->text_number,
                           .earlier = earlier,
                           .aliases = texts_member(json, "aliases")};
    fm_arena_defer(parser->arena, release_node, node);
    fm_table_put(&parser->named, name, node);
    return node;
}

static fm_logical_type logical_of(const fm_value *json) {
    fm_str name = text_member(json, "logicalType");
    for (fm_logical_type logical = FM_LOGICAL_NONE + 1; name.data && logical < FM_LOGICAL_COUNT; logical++)
        if (fm_str_equal(name, fm_str_of(fm_avro_logical_name(logical)))) return logical;
    return FM_LOGICAL_NONE;
}

/* Here and below, a logical type that is not valid leaves the base type, as Avro demands. */
static void make_decimal(fm_type *type, const fm_value *json) {
    int precision = count_member(json, "precision");
    int scale = fm_map_get(json, FM_STR("scale")) ? count_member(json, "scale") : 0;
    if (precision < 1 || scale < 0 || scale > precision) return;
    if (type->base == FM_TYPE_FIXED && precision > (8.0 * (double)type->count - 1) * log10(2)) return;
    type->logical = FM_LOGICAL_DECIMAL;
    type->precision = precision;
    type->scale = scale;
}

static fm_type_origin origin_of(const fm_value *json) {
    fm_type_origin origin = 0;
    while (origin < FM_TYPE_READ &&
           !fm_str_equal(text_member(json, FM_AVRO_ORIGIN), fm_str_of(fm_avro_origin_name(origin))))
        origin++;
    return origin;
}

static const fm_type *annotate(fm_avro_parser *parser, fm_base_type base, const fm_value *json) {
    fm_type type = {.base = base, .origin = origin_of(json)};
    fm_logical_type logical = logical_of(json);
    if (logical == FM_LOGICAL_DECIMAL) {
        if (base == FM_TYPE_BYTES) make_decimal(&type, json);
    } else if (logical && logical != FM_LOGICAL_DURATION && fm_type_logical(logical)->base == base) {
        type.logical = logical;
    }
    type.attributes = fm_avro_travelling_attributes(parser->arena, json, type.logical);
    if (!type.attributes && type.logical != FM_LOGICAL_DECIMAL)
        return fm_type_shared(base, type.logical, type.origin);
    return fm_arena_enlarge(parser->arena, &type, sizeof type, sizeof type);
}

static const fm_type *parse_fixed(fm_avro_parser *parser, const fm_value *json, fm_str space) {
    fm_avro_node *node = define(parser, json, FM_TYPE_FIXED, space);
    if (!node) return NULL;
    int size = count_member(json, "size");
    if (size < 0) return refuse(parser, "the fixed '%.*s' needs a \"size\"", FM_STR_ARG(node->type.name));
    node->type.count = (size_t)size;
    node->weightless = size == 0;
    fm_logical_type logical = logical_of(json);
    if (logical == FM_LOGICAL_DECIMAL) make_decimal(&node->type, json);
    if ((logical == FM_LOGICAL_UUID && size == 16) || (logical == FM_LOGICAL_DURATION && size == 12))
        node->type.logical = logical;
    return &node->type;
}

static const fm_type *parse_enum(fm_avro_parser *parser, const fm_value *json, fm_str space) {
    fm_avro_node *node = define(parser, json, FM_TYPE_ENUM, space);
    if (!node) return NULL;
    const fm_value *list = member(json, "symbols", FM_LIST);
    if (!list) return refuse(parser, "the enum '%.*s' needs \"symbols\"", FM_STR_ARG(node->type.name));
    fm_str *symbols = FM_ARENA_ARRAY(parser->arena, fm_str, list->length);
    for (size_t i = 0; i < list->length; i++) {
        symbols[i] = list->items[i].kind == FM_STRING ? fm_text(&list->items[i]) : FM_STR("");
        node->has_illegal_names |= !fm_avro_is_legal_name(symbols[i]);
        if (list->items[i].kind != FM_STRING || fm_table_get(&node->by_name, symbols[i]))
            return refuse(parser, "the symbol '%.*s' of '%.*s' is no string, or is there twice",
                          FM_STR_ARG(symbols[i]), FM_STR_ARG(node->type.name));
        fm_table_put(&node->by_name, symbols[i], &symbols[i]);
    }
    node->type.symbols = symbols;
    node->type.count = list->length;
    fm_str fallback = text_member(json, "default");
    if (fallback.data) node->fallback = fm_table_get(&node->by_name, fallback);
    return &node->type;
}

/* A named type is shared with other fields, so it takes no field's tags. */
static const fm_type *with_tags(fm_arena *arena, const fm_type *type, const fm_value *tags) {
    if (fm_avro_is_named(type) || type->base == FM_TYPE_NULL) return type;
    if (type->base == FM_TYPE_UNION) {
        const fm_type **branches = (const fm_type **)type->branches;
        for (size_t i = 0; i < type->count; i++)
            branches[i] = with_tags(arena, branches[i], tags);
        return type;
    }
    fm_type *tagged = fm_arena_enlarge(arena, type, sizeof *type, sizeof *type);
    tagged->attributes = fm_avro_with_attribute(arena, type->attributes, FM_STR(FM_AVRO_FIELD_TAGS), tags);
    return tagged;
}

/* A field's unions, arrays and maps are its own, so they are changed in place. */
static const fm_type *open_to_promotion(fm_arena *arena, const fm_type *type) {
    if (type->element) ((fm_type *)type)->element = open_to_promotion(arena, type->element);
    if (type->base == FM_TYPE_UNION) {
        const fm_type **branches = (const fm_type **)type->branches;
        bool has_double = false;
        for (size_t i = 0; i < type->count; i++)
            has_double |= branches[i]->base == FM_TYPE_DOUBLE;
        for (size_t i = 0; i < type->count; i++)
            if (branches[i]->element || !has_double) branches[i] = open_to_promotion(arena, branches[i]);
    }
    if (type->base != FM_TYPE_LONG || type->logical) return type;
    fm_type *open = fm_arena_enlarge(arena, type, sizeof *type, sizeof *type);
    open->may_become_double = true;
    return open;
}

/* Returns the field's type. */
static const fm_type *parse_field(fm_avro_parser *parser, const fm_value *json, fm_avro_node *record,
                                  fm_avro_field *field) {
    fm_str name = text_member(json, "name"), original = text_member(json, FM_AVRO_ORIGINAL_NAME);
    const fm_value *type = fm_map_get(json, FM_STR("type"));
    if (!name.data || !type)
        return refuse(parser, "each field of '%.*s' needs a \"name\" and a \"type\"",
                      FM_STR_ARG(record->type.name));
    record->has_illegal_names |= !fm_avro_is_legal_name(name);
    if (fm_table_get(&record->by_name, name))
        return refuse(parser, "the field name '%.*s' in '%.*s' is there twice", FM_STR_ARG(name),
                      FM_STR_ARG(record->type.name));
    *field = (fm_avro_field){.key = original.data ? original : name,
                             .original_name = original,
                             .needs_long = member(json, FM_AVRO_NEEDS_LONG, FM_BOOL) != NULL,
                             .aliases = texts_member(json, "aliases"),
                             .default_json = fm_map_get(json, FM_STR("default"))};
    fm_table_put(&record->by_name, name, field);
    fm_avro_field *rival = fm_table_get(&record->by_key, field->key);
    if (!rival || (original.data && !rival->original_name.data)) {
        if (rival) rival->key = (fm_str){0};
        fm_table_put(&record->by_key, field->key, field);
    } else {
        field->key = (fm_str){0};
    }
    for (size_t i = 0; field->aliases && i < field->aliases->length; i++)
        fm_table_put(&record->by_alias, fm_text(&field->aliases->items[i]), field);
    const fm_type *parsed = parse_type(parser, type, namespace_of(record->type.name));
    if (parsed && parser->is_derived && !field->needs_long) parsed = open_to_promotion(parser->arena, parsed);
    const fm_value *tags = member(json, FM_AVRO_TAGS, FM_LIST);
    return parsed && tags ? with_tags(parser->arena, parsed, tags) : parsed;
}

/* Whether it is a union of several records and maps. */
static bool is_branched(const fm_type *type) {
    size_t choices = 0;
    for (size_t i = 0; type->base == FM_TYPE_UNION && i < type->count; i++)
        choices += type->branches[i]->base == FM_TYPE_RECORD || type->branches[i]->base == FM_TYPE_MAP;
    return choices > 1;
}

static const fm_type *parse_record(fm_avro_parser *parser, const fm_value *json, fm_str space) {
    fm_avro_node *node = define(parser, json, FM_TYPE_RECORD, space);
    if (!node) return NULL;
    const fm_value *list = member(json, "fields", FM_LIST);
    if (!list) return refuse(parser, "the record '%.*s' needs \"fields\"", FM_STR_ARG(node->type.name));
    fm_type_field *fields = FM_ARENA_ARRAY(parser->arena, fm_type_field, list->length);
    node->fields = FM_ARENA_ARRAY(parser->arena, fm_avro_field, list->length);
    bool weightless = true, is_unbranched = true;
    size_t height = 0;
    for (size_t i = 0; i < list->length; i++) {
        const fm_type *type = parse_field(parser, &list->items[i], node, &node->fields[i]);
        if (!type) return NULL;
        fields[i] =
            (fm_type_field){text_member(&list->items[i], "name"), type, node->fields[i].original_name};
        weightless = weightless && fm_avro_is_weightless(type);
        is_unbranched = is_unbranched && !is_branched(type);
        height = FM_MAX(height, height_of(type));
    }
    if (height >= FM_MAX_DEPTH) return refuse(parser, "its types nest more than %d deep", FM_MAX_DEPTH);
    node->type.fields = fields;
    node->type.count = list->length;
    node->type.is_unbranched = is_unbranched;
    node->weightless = weightless;
    node->height = height + 1;
    static atomic_uintptr_t serials;
    node->serial = ++serials;
    FM_PUSH(parser->finished, node);
    return &node->type;
}

static const fm_type *parse_collection(fm_avro_parser *parser, const fm_value *json, fm_base_type base,
                                       fm_str space) {
    const char *attribute = base == FM_TYPE_ARRAY ? "items" : "values";
    const fm_value *element = fm_map_get(json, fm_str_of(attribute));
    if (!element) return refuse(parser, "a type \"%s\" needs \"%s\"", fm_avro_base_name(base), attribute);
    fm_type *type = FM_ARENA_NEW(parser->arena, fm_type);
    *type = (fm_type){.base = base,
                      .element = parse_type(parser, element, space),
                      .origin = FM_TYPE_READ,
                      .attributes = fm_avro_travelling_attributes(parser->arena, json, FM_LOGICAL_NONE)};
    if (!type->element) return NULL;
    type->is_unbranched = !is_branched(type->element);
    return type;
}

static const fm_type *check_branches(fm_avro_parser *parser, const fm_type *type) {
    fm_table seen = {0};
    const fm_type *checked = type;
    for (size_t i = 0; checked && i < type->count; i++) {
        const fm_type *branch = type->branches[i];
        fm_str name = fm_avro_is_named(branch) ? branch->name : fm_str_of(fm_avro_base_name(branch->base));
        if (branch->base == FM_TYPE_UNION)
            checked = refuse(parser, "a union holds another union");
        else if (fm_table_get(&seen, name))
            checked = refuse(parser, "a union holds '%.*s' twice", FM_STR_ARG(name));
        fm_table_put(&seen, name, &seen);
    }
    fm_table_free(&seen);
    return checked;
}

/* A type that is in several unions keeps the twins of the largest. */
static void note_twins(fm_arena *arena, const fm_type *type, fm_base_type base) {
    FM_VECTOR(fm_value) names = {0};
    for (size_t i = 0; i < type->count; i++)
        if (type->branches[i]->base == base)
            FM_ARENA_PUSH(arena, names, fm_string(fm_avro_source_name(type->branches[i])));
    if (names.count < 2) return;
    fm_value *twins = FM_ARENA_NEW(arena, fm_value);
    *twins = fm_list(names.items, names.count);
    for (size_t i = 0; i < type->count; i++) {
        fm_type *branch = (fm_type *)type->branches[i];
        if (branch->base == base && (!branch->twins || branch->twins->length < twins->length))
            branch->twins = twins;
    }
}

static const fm_type *parse_union(fm_avro_parser *parser, const fm_value *json, fm_str space) {
    const fm_type **branches = FM_ARENA_ARRAY(parser->arena, const fm_type *, json->length);
    fm_avro_node *node = FM_ARENA_NEW(parser->arena, fm_avro_node);
    node->type =
        (fm_type){.base = FM_TYPE_UNION, .count = json->length, .branches = branches, .origin = FM_TYPE_READ};
    node->null_branch = node->sole_branch = FM_AVRO_NO_BRANCH;
    size_t others = 0;
    for (size_t i = 0; i < json->length; i++) {
        branches[i] = parse_type(parser, &json->items[i], space);
        if (!branches[i]) return NULL;
        node->height = FM_MAX(node->height, height_of(branches[i]));
        if (branches[i]->base == FM_TYPE_NULL)
            node->null_branch = i;
        else
            node->sole_branch = others++ ? FM_AVRO_NO_BRANCH : i;
    }
    note_twins(parser->arena, &node->type, FM_TYPE_RECORD);
    note_twins(parser->arena, &node->type, FM_TYPE_ENUM);
    note_twins(parser->arena, &node->type, FM_TYPE_FIXED);
    return check_branches(parser, &node->type);
}

static const fm_type *look_up(fm_avro_parser *parser, fm_str name, fm_str space) {
    const fm_type *type = primitive_named(name);
    if (!type) type = fm_table_get(&parser->named, full_name(parser->arena, name, space));
    if (!type) type = fm_table_get(&parser->named, name);
    return type ? type : refuse(parser, "the type '%.*s' is not defined", FM_STR_ARG(name));
}

/* Below the top, named types go by their names: each is compared where it is defined. */
static bool are_equal(const fm_type *a, const fm_type *b, bool is_top) {
    if (a->base != b->base || !fm_str_equal(a->name, b->name)) return false;
    if (fm_avro_is_named(a) && !is_top) return true;
    if (a->logical != b->logical || a->count != b->count || a->precision != b->precision ||
        a->scale != b->scale)
        return false;
    for (size_t i = 0; a->base != FM_TYPE_FIXED && i < a->count; i++) {
        if (a->symbols && !fm_str_equal(a->symbols[i], b->symbols[i])) return false;
        if (a->branches && !are_equal(a->branches[i], b->branches[i], false)) return false;
        if (a->fields && (!fm_str_equal(a->fields[i].name, b->fields[i].name) ||
                          !are_equal(a->fields[i].type, b->fields[i].type, false)))
            return false;
    }
    return !a->element || are_equal(a->element, b->element, false);
}

/* Two references may each define a type that they share. The first definition then serves. */
static const fm_type *finish_definition(fm_avro_parser *parser, const fm_type *type) {
    if (!type) return NULL;
    fm_avro_node *node = (fm_avro_node *)type, *earlier = node->earlier;
    node->type.attributes = fm_avro_travelling_attributes(parser->arena, node->json, type->logical);
    if (!earlier) return type;
    if (!are_equal(type, &earlier->type, true))
        return refuse(parser, "the type '%.*s' is defined twice, in different ways", FM_STR_ARG(type->name));
    earlier->text_number = parser->text_number;
    fm_table_put(&parser->named, type->name, earlier);
    return &earlier->type;
}

static const fm_type *parse_type(fm_avro_parser *parser, const fm_value *json, fm_str space) {
    if (json->kind == FM_STRING) return look_up(parser, fm_text(json), space);
    if (json->kind == FM_LIST) return parse_union(parser, json, space);
    if (json->kind != FM_MAP)
        return refuse(parser, "a type is a name in quotes, a list or a map, not %s", fm_kind_phrase(json));
    fm_str kind = text_member(json, "type");
    if (!kind.data) return refuse(parser, "a type that is a map needs a \"type\" that is a string");
    if (fm_str_equal(kind, FM_STR("record")) || fm_str_equal(kind, FM_STR("error")))
        return finish_definition(parser, parse_record(parser, json, space));
    if (fm_str_equal(kind, FM_STR("enum"))) return finish_definition(parser, parse_enum(parser, json, space));
    if (fm_str_equal(kind, FM_STR("fixed")))
        return finish_definition(parser, parse_fixed(parser, json, space));
    if (fm_str_equal(kind, FM_STR("array"))) return parse_collection(parser, json, FM_TYPE_ARRAY, space);
    if (fm_str_equal(kind, FM_STR("map"))) return parse_collection(parser, json, FM_TYPE_MAP, space);
    const fm_type *type = look_up(parser, kind, space);
    return type && !fm_avro_is_named(type) ? annotate(parser, type->base, json) : type;
}

const fm_type *fm_avro_parse(fm_avro_parser *parser, const fm_value *json) {
    const fm_value *first = json->kind == FM_LIST && json->length ? &json->items[0] : json;
    parser->is_derived = fm_map_get(first, FM_STR(FM_AVRO_EXTENDS)) != NULL;
    return parse_type(parser, json, FM_STR(""));
}
