/* The inside of a draft: types that can grow, and edits that can be taken back. */
#pragma once

#include "core/base/table.h"
#include "core/codec/avro/compiled.h"
#include "core/codec/avro/derive.h"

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
} fm_member;

struct fm_shape {
    fm_type type; /* Without what it contains. One from the base has all its JSON as attributes. */
    FM_VECTOR(fm_member *) members;
    size_t required_count;
    FM_VECTOR(fm_str) symbols;
    fm_slot element;
    bool is_published; /* It is from the base schema, so its readers have made a column of it. */
    bool is_needed;    /* An int or long with a value that may not be promoted. */
    bool is_twin;      /* Its name tells it from others, so a map without one does not go there. */
};

typedef struct {
    void *place; /* NULL for an entry of the index. */
    size_t size;
    char before[sizeof(fm_slot)];
    fm_str key;
} fm_draft_edit;

struct fm_avro_draft {
    fm_avro_draft_settings settings;
    fm_arena arena;
    fm_slot root;
    size_t member_count;
    int64_t extends; /* Negative for none. */
    fm_table index;  /* Every name, under its owner and kind. */
    fm_buffer key, trial;
    bool has_illegal_names; /* Among the base's types and fields, which keep them. */
    FM_VECTOR(fm_draft_edit) edits;
};

static inline fm_str fm_draft_top_name(const fm_avro_draft *draft) {
    return draft->settings.record_name.length ? draft->settings.record_name : FM_STR(FM_DERIVED_NAME);
}

/* Notes a value of at most a slot's size before it is changed. */
void fm_draft_touch(fm_avro_draft *draft, void *place, size_t size);
/* Takes back the edits since they were last emptied. */
void fm_draft_undo(fm_avro_draft *draft);

/* An empty shape like `type`. Its name is made legal, and gets a number if it is taken. */
fm_shape *fm_shape_new(fm_avro_draft *draft, const fm_type *type);
/* The same for a type of the base schema, under the name that it has there. */
fm_shape *fm_shape_published(fm_avro_draft *draft, const fm_type *type, const fm_value *json);
fm_shape *fm_shape_named(fm_avro_draft *draft, fm_str name);
/* The first shape that was made for a type of this source name. */
fm_shape *fm_shape_from(fm_avro_draft *draft, fm_str source);
/* The old name stays as an alias, so that earlier data is still read. */
void fm_shape_rename(fm_avro_draft *draft, fm_shape *shape, fm_str name);
/* A NULL value removes it. */
void fm_shape_set_attribute(fm_avro_draft *draft, fm_shape *shape, fm_str name, const fm_value *value);
bool fm_shape_has_symbol(fm_avro_draft *draft, const fm_shape *shape, fm_str symbol);
void fm_shape_add_symbols(fm_avro_draft *draft, fm_shape *shape, const fm_type *type);

/* The first branch with that base, or NULL. */
fm_shape *fm_slot_find(const fm_slot *slot, fm_base_type base);
void fm_slot_insert(fm_avro_draft *draft, fm_slot *slot, size_t position, fm_shape *shape);

/* Appends a member that has neither a name nor a type yet. */
fm_member *fm_member_new(fm_avro_draft *draft, fm_shape *record, fm_str source);
fm_member *fm_member_from(fm_avro_draft *draft, const fm_shape *record, fm_str source);
fm_member *fm_member_named(fm_avro_draft *draft, const fm_shape *record, fm_str name);
/* Names it `wanted`, made distinct. */
void fm_member_name(fm_avro_draft *draft, fm_shape *record, fm_member *member, fm_str wanted);
void fm_member_keep_long(fm_avro_draft *draft, fm_member *member);
/* Gives it null as its first branch and its default. */
void fm_member_make_optional(fm_avro_draft *draft, fm_shape *record, fm_member *member);
