/* The inside of a draft: types that can grow, and edits that can be taken back. */
#pragma once

#include "core/record/type.h"

typedef struct fm_shape fm_shape;
/* The types that one place takes: a union, if there are several. */
typedef FM_VECTOR(fm_shape *) fm_slot;

typedef struct {
    fm_str name;
    fm_str source; /* What records call it. */
    fm_slot slot;
    bool needs_long;          /* See FM_AVRO_NEEDS_LONG. */
    bool required;            /* It has no default. */
    const fm_value *spelling; /* Its JSON in the base schema, or NULL. */
} fm_shape_member;

struct fm_shape {
    fm_type type; /* Without what it contains. One from the base has all its JSON as attributes. */
    FM_VECTOR(fm_shape_member *) members;
    size_t required_count;
    FM_VECTOR(fm_str) symbols;
    fm_slot element;
    bool is_published; /* It is from the base schema, so its readers have made a column of it. */
    bool is_needed;    /* An int or long with a value that may not be promoted. */
    bool is_twin;      /* Its name tells it from others, so a map without one does not go there. */
};

/* Owns a draft's shapes, keeps their names distinct, and logs each change so that it can be taken back. */
typedef struct fm_shapes fm_shapes;

fm_shapes *fm_shapes_new(void);
void fm_shapes_destroy(fm_shapes *shapes);
fm_arena *fm_shapes_arena(fm_shapes *shapes);
/* An empty buffer, which lasts until the next call that takes `shapes`. */
fm_buffer *fm_shapes_scratch(fm_shapes *shapes);
size_t fm_shapes_member_count(const fm_shapes *shapes);

/* Starts a change. fm_shapes_undo takes back all that was done since, and frees its memory. */
void fm_shapes_begin(fm_shapes *shapes);
void fm_shapes_undo(fm_shapes *shapes);
/* Notes a value of at most a slot's size before it is changed. */
void fm_shapes_touch(fm_shapes *shapes, void *place, size_t size);

/* An empty shape like `type`. Its name is made legal, and gets a number if it is taken. */
fm_shape *fm_shape_new(fm_shapes *shapes, const fm_type *type);
/* The same for a type of the base schema, under the name that it has there. */
fm_shape *fm_shape_published(fm_shapes *shapes, const fm_type *type, const fm_value *json);
fm_shape *fm_shape_named(fm_shapes *shapes, fm_str name);
/* The first shape that was made for a type of this source name. */
fm_shape *fm_shape_from(fm_shapes *shapes, fm_str source);
/* The old name stays as an alias, so that earlier data is still read. */
void fm_shape_rename(fm_shapes *shapes, fm_shape *shape, fm_str name);
/* A NULL value removes it. */
void fm_shape_set_attribute(fm_shapes *shapes, fm_shape *shape, fm_str name, const fm_value *value);
bool fm_shape_has_symbol(fm_shapes *shapes, const fm_shape *shape, fm_str symbol);
void fm_shape_add_symbols(fm_shapes *shapes, fm_shape *shape, const fm_type *type);

/* The first branch with that base, or NULL. */
fm_shape *fm_slot_find(const fm_slot *slot, fm_base_type base);
void fm_slot_insert(fm_shapes *shapes, fm_slot *slot, size_t position, fm_shape *shape);

/* Appends a member that has neither a name nor a type yet. */
fm_shape_member *fm_member_new(fm_shapes *shapes, fm_shape *record, fm_str source);
fm_shape_member *fm_member_from(fm_shapes *shapes, const fm_shape *record, fm_str source);
fm_shape_member *fm_member_named(fm_shapes *shapes, const fm_shape *record, fm_str name);
/* Names it `wanted`, made distinct. */
void fm_member_name(fm_shapes *shapes, fm_shape *record, fm_shape_member *member, fm_str wanted);
void fm_member_keep_long(fm_shapes *shapes, fm_shape_member *member);
/* Gives it null as its first branch and its default. */
void fm_member_make_optional(fm_shapes *shapes, fm_shape *record, fm_shape_member *member);
