#include "core/codec/avro/derive_shape.h"

#include "core/base/table.h"
#include "core/codec/avro/attributes.h"
#include "core/codec/avro/node.h"

typedef enum { NAME, SOURCE, LAST_NUMBER } key_kind;

typedef struct {
    void *place; /* NULL for an entry of the index. */
    size_t size;
    char before[sizeof(fm_slot)];
    fm_str key;
} undo_entry;

struct fm_shapes {
    fm_arena arena;
    size_t member_count;
    fm_table index; /* Every name, under its owner and kind. */
    fm_buffer key;
    FM_VECTOR(undo_entry) edits;
    fm_arena_mark before_edits;
};

fm_shapes *fm_shapes_new(void) {
    return FM_NEW(fm_shapes);
}

void fm_shapes_destroy(fm_shapes *shapes) {
    if (!shapes) return;
    fm_arena_free(&shapes->arena);
    fm_table_free(&shapes->index);
    fm_buffer_free(&shapes->key);
    free(shapes->edits.items);
    free(shapes);
}

fm_arena *fm_shapes_arena(fm_shapes *shapes) {
    return &shapes->arena;
}

fm_buffer *fm_shapes_scratch(fm_shapes *shapes) {
    shapes->key.length = 0;
    return &shapes->key;
}

size_t fm_shapes_member_count(const fm_shapes *shapes) {
    return shapes->member_count;
}

void fm_shapes_begin(fm_shapes *shapes) {
    shapes->edits.count = 0;
    shapes->before_edits = fm_arena_save(&shapes->arena);
}

void fm_shapes_touch(fm_shapes *shapes, void *place, size_t size) {
    undo_entry edit = {.place = place, .size = size};
    assert(size <= sizeof edit.before);
    memcpy(edit.before, place, size);
    FM_PUSH(shapes->edits, edit);
}

void fm_shapes_undo(fm_shapes *shapes) {
    while (shapes->edits.count) {
        const undo_entry *edit = &shapes->edits.items[--shapes->edits.count];
        if (edit->place)
            memcpy(edit->place, edit->before, edit->size);
        else
            fm_table_remove(&shapes->index, edit->key);
    }
    fm_arena_rewind(&shapes->arena, shapes->before_edits);
}

/* The names of types have no owner. */
static fm_str key_of(fm_shapes *shapes, const fm_shape *owner, key_kind kind, fm_str name) {
    shapes->key.length = 0;
    fm_buffer_add(&shapes->key, (fm_str){(const char *)&owner, sizeof owner});
    fm_buffer_add_byte(&shapes->key, (char)kind);
    fm_buffer_add(&shapes->key, name);
    return fm_buffer_text(&shapes->key);
}

static void *look_up(fm_shapes *shapes, const fm_shape *owner, key_kind kind, fm_str name) {
    return fm_table_get(&shapes->index, key_of(shapes, owner, kind, name));
}

/* The first to be entered under a name keeps it. */
static void enter(fm_shapes *shapes, const fm_shape *owner, key_kind kind, fm_str name, void *value) {
    if (look_up(shapes, owner, kind, name)) return;
    fm_str key = fm_arena_copy(&shapes->arena, key_of(shapes, owner, kind, name));
    fm_table_put(&shapes->index, key, value);
    FM_PUSH(shapes->edits, (undo_entry){.key = key});
}

/* Counting goes on where it stopped, since thousands of names in another script all come out as `_`. */
static fm_str claim_name(fm_shapes *shapes, const fm_shape *owner, fm_str wanted, void *holder) {
    fm_str name = fm_arena_copy(&shapes->arena, wanted);
    while (look_up(shapes, owner, NAME, name)) {
        size_t *last = look_up(shapes, owner, LAST_NUMBER, wanted);
        if (!last) {
            last = FM_ARENA_NEW(&shapes->arena, size_t);
            *last = 1;
            enter(shapes, owner, LAST_NUMBER, wanted, last);
        }
        fm_shapes_touch(shapes, last, sizeof *last);
        name = fm_arena_printf(&shapes->arena, "%.*s_%zu", FM_STR_ARG(wanted), ++*last);
    }
    enter(shapes, owner, NAME, name, holder);
    return name;
}

static fm_shape *new_shape(fm_shapes *shapes, const fm_type *type, fm_str name) {
    fm_shape *shape = FM_ARENA_NEW(&shapes->arena, fm_shape);
    shape->type = (fm_type){.base = type->base,
                            .logical = type->logical,
                            .count = type->base == FM_TYPE_FIXED ? type->count : 0,
                            .precision = type->precision,
                            .scale = type->scale};
    if (!fm_avro_is_named(type)) return shape;
    fm_str source = fm_avro_source_name(type);
    shape->type.name = claim_name(shapes, NULL, name, shape);
    if (!fm_str_equal(source, name)) shape->type.original_name = fm_arena_copy(&shapes->arena, source);
    enter(shapes, NULL, SOURCE, source, shape);
    return shape;
}

fm_shape *fm_shape_new(fm_shapes *shapes, const fm_type *type) {
    fm_arena *arena = &shapes->arena;
    fm_shape *shape = new_shape(
        shapes, type, fm_avro_is_named(type) ? fm_avro_legal_full_name(arena, type->name) : type->name);
    shape->is_twin = type->twins != NULL;
    if (type->attributes) {
        fm_value *attributes = FM_ARENA_NEW(arena, fm_value);
        *attributes = fm_value_copy(arena, type->attributes);
        shape->type.attributes = attributes;
    }
    return shape;
}

fm_shape *fm_shape_published(fm_shapes *shapes, const fm_type *type, const fm_value *json) {
    fm_shape *shape = new_shape(shapes, type, type->name);
    shape->type.attributes = json && json->kind == FM_MAP ? json : NULL;
    shape->is_published = true;
    return shape;
}

fm_shape *fm_shape_from(fm_shapes *shapes, fm_str source) {
    return look_up(shapes, NULL, SOURCE, source);
}

void fm_shape_set_attribute(fm_shapes *shapes, fm_shape *shape, fm_str name, const fm_value *value) {
    if (!value && !fm_map_get(shape->type.attributes, name)) return;
    fm_shapes_touch(shapes, &shape->type.attributes, sizeof(const fm_value *));
    shape->type.attributes = fm_avro_with_attribute(&shapes->arena, shape->type.attributes, name, value);
}

void fm_shape_rename(fm_shapes *shapes, fm_shape *shape, fm_str name) {
    fm_arena *arena = &shapes->arena;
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
    fm_shape_set_attribute(shapes, shape, FM_STR("aliases"), &list);
    shape->type.name = claim_name(shapes, NULL, name, shape);
    shape->type.original_name = (fm_str){0};
}

fm_shape *fm_shape_named(fm_shapes *shapes, fm_str name) {
    return look_up(shapes, NULL, NAME, name);
}

bool fm_shape_has_symbol(fm_shapes *shapes, const fm_shape *shape, fm_str symbol) {
    return look_up(shapes, shape, NAME, symbol);
}

void fm_shape_add_symbols(fm_shapes *shapes, fm_shape *shape, const fm_type *type) {
    fm_shapes_touch(shapes, &shape->symbols, sizeof shape->symbols);
    for (size_t i = 0; i < type->count; i++)
        if (!fm_shape_has_symbol(shapes, shape, type->symbols[i]))
            FM_ARENA_PUSH(&shapes->arena, shape->symbols, claim_name(shapes, shape, type->symbols[i], shape));
}

fm_shape *fm_slot_find(const fm_slot *slot, fm_base_type base) {
    for (size_t i = 0; i < slot->count; i++)
        if (slot->items[i]->type.base == base) return slot->items[i];
    return NULL;
}

/* Moves the shape if the slot has it already. The old array stays whole, for undoing. */
void fm_slot_insert(fm_shapes *shapes, fm_slot *slot, size_t position, fm_shape *shape) {
    fm_slot grown = {FM_ARENA_ARRAY(&shapes->arena, fm_shape *, slot->count + 1), 0, slot->count + 1};
    for (size_t i = 0; i <= slot->count; i++) {
        if (i == position) grown.items[grown.count++] = shape;
        if (i < slot->count && slot->items[i] != shape) grown.items[grown.count++] = slot->items[i];
    }
    fm_shapes_touch(shapes, slot, sizeof *slot);
    *slot = grown;
}

fm_shape_member *fm_member_new(fm_shapes *shapes, fm_shape *record, fm_str source) {
    fm_shape_member *member = FM_ARENA_NEW(&shapes->arena, fm_shape_member);
    member->source = fm_arena_copy(&shapes->arena, source);
    enter(shapes, record, SOURCE, source, member);
    fm_shapes_touch(shapes, &record->members, sizeof record->members);
    FM_ARENA_PUSH(&shapes->arena, record->members, member);
    fm_shapes_touch(shapes, &shapes->member_count, sizeof shapes->member_count);
    shapes->member_count++;
    return member;
}

fm_shape_member *fm_member_from(fm_shapes *shapes, const fm_shape *record, fm_str source) {
    return look_up(shapes, record, SOURCE, source);
}

fm_shape_member *fm_member_named(fm_shapes *shapes, const fm_shape *record, fm_str name) {
    return look_up(shapes, record, NAME, name);
}

void fm_member_name(fm_shapes *shapes, fm_shape *record, fm_shape_member *member, fm_str wanted) {
    member->name = claim_name(shapes, record, wanted, member);
}

void fm_member_keep_long(fm_shapes *shapes, fm_shape_member *member) {
    if (member->needs_long) return;
    fm_shapes_touch(shapes, &member->needs_long, sizeof member->needs_long);
    member->needs_long = true;
}

void fm_member_make_optional(fm_shapes *shapes, fm_shape *record, fm_shape_member *member) {
    fm_shape *null = fm_slot_find(&member->slot, FM_TYPE_NULL);
    fm_slot_insert(shapes, &member->slot, 0,
                   null ? null : fm_shape_new(shapes, fm_type_primitive(FM_TYPE_NULL)));
    if (!member->required) return;
    fm_shapes_touch(shapes, &member->required, sizeof member->required);
    fm_shapes_touch(shapes, &record->required_count, sizeof record->required_count);
    member->required = false;
    record->required_count--;
}
