#include "core/codec/avro/derive_shape.h"

typedef enum { NAME, SOURCE, LAST_NUMBER } key_kind;

void fm_draft_touch(fm_avro_draft *draft, void *place, size_t size) {
    fm_draft_edit edit = {.place = place, .size = size};
    assert(size <= sizeof edit.before);
    memcpy(edit.before, place, size);
    FM_PUSH(draft->edits, edit);
}

void fm_draft_undo(fm_avro_draft *draft) {
    while (draft->edits.count) {
        const fm_draft_edit *edit = &draft->edits.items[--draft->edits.count];
        if (edit->place)
            memcpy(edit->place, edit->before, edit->size);
        else
            fm_table_remove(&draft->index, edit->key);
    }
}

/* The names of types have no owner. */
static fm_str key_of(fm_avro_draft *draft, const fm_shape *owner, key_kind kind, fm_str name) {
    draft->key.length = 0;
    fm_buffer_add(&draft->key, (fm_str){(const char *)&owner, sizeof owner});
    fm_buffer_add_byte(&draft->key, (char)kind);
    fm_buffer_add(&draft->key, name);
    return fm_buffer_text(&draft->key);
}

static void *look_up(fm_avro_draft *draft, const fm_shape *owner, key_kind kind, fm_str name) {
    return fm_table_get(&draft->index, key_of(draft, owner, kind, name));
}

/* The first to be entered under a name keeps it. */
static void enter(fm_avro_draft *draft, const fm_shape *owner, key_kind kind, fm_str name, void *value) {
    if (look_up(draft, owner, kind, name)) return;
    fm_str key = fm_arena_copy(&draft->arena, key_of(draft, owner, kind, name));
    fm_table_put(&draft->index, key, value);
    FM_PUSH(draft->edits, (fm_draft_edit){.key = key});
}

/* Counting goes on where it stopped, since thousands of names in another script all come out as `_`. */
static fm_str claim_name(fm_avro_draft *draft, const fm_shape *owner, fm_str wanted, void *holder) {
    fm_str name = fm_arena_copy(&draft->arena, wanted);
    while (look_up(draft, owner, NAME, name)) {
        size_t *last = look_up(draft, owner, LAST_NUMBER, wanted);
        if (!last) {
            last = FM_ARENA_NEW(&draft->arena, size_t);
            *last = 1;
            enter(draft, owner, LAST_NUMBER, wanted, last);
        }
        fm_draft_touch(draft, last, sizeof *last);
        name = fm_arena_printf(&draft->arena, "%.*s_%zu", FM_STR_ARG(wanted), ++*last);
    }
    enter(draft, owner, NAME, name, holder);
    return name;
}

static fm_shape *new_shape(fm_avro_draft *draft, const fm_type *type, fm_str name) {
    fm_shape *shape = FM_ARENA_NEW(&draft->arena, fm_shape);
    shape->type = (fm_type){.base = type->base,
                            .logical = type->logical,
                            .count = type->base == FM_TYPE_FIXED ? type->count : 0,
                            .precision = type->precision,
                            .scale = type->scale};
    if (!fm_avro_is_named(type)) return shape;
    fm_str source = fm_avro_source_name(type);
    shape->type.name = claim_name(draft, NULL, name, shape);
    if (!fm_str_equal(source, name)) shape->type.original_name = fm_arena_copy(&draft->arena, source);
    enter(draft, NULL, SOURCE, source, shape);
    return shape;
}

fm_shape *fm_shape_new(fm_avro_draft *draft, const fm_type *type) {
    fm_arena *arena = &draft->arena;
    fm_shape *shape = new_shape(
        draft, type, fm_avro_is_named(type) ? fm_avro_legal_full_name(arena, type->name) : type->name);
    shape->is_twin = type->twins != NULL;
    if (type->attributes) {
        fm_value *attributes = FM_ARENA_NEW(arena, fm_value);
        *attributes = fm_value_copy(arena, type->attributes);
        shape->type.attributes = attributes;
    }
    return shape;
}

fm_shape *fm_shape_published(fm_avro_draft *draft, const fm_type *type, const fm_value *json) {
    fm_shape *shape = new_shape(draft, type, type->name);
    shape->type.attributes = json && json->kind == FM_MAP ? json : NULL;
    shape->is_published = true;
    return shape;
}

fm_shape *fm_shape_from(fm_avro_draft *draft, fm_str source) {
    return look_up(draft, NULL, SOURCE, source);
}

void fm_shape_set_attribute(fm_avro_draft *draft, fm_shape *shape, fm_str name, const fm_value *value) {
    if (!value && !fm_map_get(shape->type.attributes, name)) return;
    fm_draft_touch(draft, &shape->type.attributes, sizeof(const fm_value *));
    shape->type.attributes = fm_avro_with_attribute(&draft->arena, shape->type.attributes, name, value);
}

void fm_shape_rename(fm_avro_draft *draft, fm_shape *shape, fm_str name) {
    fm_arena *arena = &draft->arena;
    fm_str old = shape->type.name;
    const fm_value *known = fm_map_get(shape->type.attributes, FM_STR("aliases"));
    FM_VECTOR(fm_value) aliases = {0};
    for (size_t i = 0; known && known->kind == FM_LIST && i < known->length; i++)
        FM_ARENA_PUSH(arena, aliases, known->items[i]);
    FM_ARENA_PUSH(arena, aliases, fm_string(old));
    /* Java takes an alias without a dot to be in the type's own namespace. */
    if (fm_avro_has_namespace(name) && !fm_avro_has_namespace(old))
        FM_ARENA_PUSH(arena, aliases, fm_string(fm_arena_printf(arena, ".%.*s", FM_STR_ARG(old))));
    fm_value list = fm_list(aliases.items, aliases.count);
    fm_shape_set_attribute(draft, shape, FM_STR("aliases"), &list);
    shape->type.name = claim_name(draft, NULL, name, shape);
    shape->type.original_name = (fm_str){0};
}

fm_shape *fm_shape_named(fm_avro_draft *draft, fm_str name) {
    return look_up(draft, NULL, NAME, name);
}

bool fm_shape_has_symbol(fm_avro_draft *draft, const fm_shape *shape, fm_str symbol) {
    return look_up(draft, shape, NAME, symbol);
}

void fm_shape_add_symbols(fm_avro_draft *draft, fm_shape *shape, const fm_type *type) {
    fm_draft_touch(draft, &shape->symbols, sizeof shape->symbols);
    for (size_t i = 0; i < type->count; i++)
        if (!fm_shape_has_symbol(draft, shape, type->symbols[i]))
            FM_ARENA_PUSH(&draft->arena, shape->symbols, claim_name(draft, shape, type->symbols[i], shape));
}

fm_shape *fm_slot_find(const fm_slot *slot, fm_base_type base) {
    for (size_t i = 0; i < slot->count; i++)
        if (slot->items[i]->type.base == base) return slot->items[i];
    return NULL;
}

/* Moves the shape if the slot has it already. The old array stays whole, for undoing. */
void fm_slot_insert(fm_avro_draft *draft, fm_slot *slot, size_t position, fm_shape *shape) {
    fm_slot grown = {FM_ARENA_ARRAY(&draft->arena, fm_shape *, slot->count + 1), 0, slot->count + 1};
    for (size_t i = 0; i <= slot->count; i++) {
        if (i == position) grown.items[grown.count++] = shape;
        if (i < slot->count && slot->items[i] != shape) grown.items[grown.count++] = slot->items[i];
    }
    fm_draft_touch(draft, slot, sizeof *slot);
    *slot = grown;
}

fm_member *fm_member_new(fm_avro_draft *draft, fm_shape *record, fm_str source) {
    fm_member *member = FM_ARENA_NEW(&draft->arena, fm_member);
    member->source = fm_arena_copy(&draft->arena, source);
    enter(draft, record, SOURCE, source, member);
    fm_draft_touch(draft, &record->members, sizeof record->members);
    FM_ARENA_PUSH(&draft->arena, record->members, member);
    fm_draft_touch(draft, &draft->member_count, sizeof draft->member_count);
    draft->member_count++;
    return member;
}

fm_member *fm_member_from(fm_avro_draft *draft, const fm_shape *record, fm_str source) {
    return look_up(draft, record, SOURCE, source);
}

fm_member *fm_member_named(fm_avro_draft *draft, const fm_shape *record, fm_str name) {
    return look_up(draft, record, NAME, name);
}

void fm_member_name(fm_avro_draft *draft, fm_shape *record, fm_member *member, fm_str wanted) {
    member->name = claim_name(draft, record, wanted, member);
}

void fm_member_keep_long(fm_avro_draft *draft, fm_member *member) {
    if (member->needs_long) return;
    fm_draft_touch(draft, &member->needs_long, sizeof member->needs_long);
    member->needs_long = true;
}

void fm_member_make_optional(fm_avro_draft *draft, fm_shape *record, fm_member *member) {
    fm_shape *null = fm_slot_find(&member->slot, FM_TYPE_NULL);
    fm_slot_insert(draft, &member->slot, 0,
                   null ? null : fm_shape_new(draft, fm_type_primitive(FM_TYPE_NULL)));
    if (!member->required) return;
    fm_draft_touch(draft, &member->required, sizeof member->required);
    fm_draft_touch(draft, &record->required_count, sizeof record->required_count);
    member->required = false;
    record->required_count--;
}
