/* The inside of a draft: types that can grow, and edits that can be taken back. */
#pragma once

#include "core/codec/avro/compiled.h"
#include "core/codec/avro/derive.h"
#include "core/record/table.h"

typedef struct fm_shape fm_shape;
/* The types that one place takes: a union, if there are several. */
typedef FM_VECTOR(fm_shape *) fm_slot;

typedef struct {
    fm_str name;
    fm_str source; /* What records call it. */
    fm_slot slot;
    bool required;            /* It has no default. */
    const fm_value *spelling; /* Its JSON in the base schema, or NULL. */
} fm_member;

struct fm_shape {
    fm_type type; /* Only its base, logical type, name, precision, scale and a fixed's count. */
    FM_VECTOR(fm_member *) members;
    size_t required_count;
    FM_VECTOR(fm_str) symbols;
    fm_slot element;
    const fm_value *spelling;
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
    fm_buffer key;
    FM_VECTOR(fm_draft_edit) edits;
};

/* Notes a value of at most a slot's size before it is changed. */
void fm_draft_touch(fm_avro_draft *draft, void *place, size_t size);
/* Takes back the edits since they were last emptied. */
void fm_draft_undo(fm_avro_draft *draft);

/* An empty shape like `type`. If its name is taken it gets a number. */
fm_shape *fm_shape_new(fm_avro_draft *draft, const fm_type *type);
fm_shape *fm_shape_named(fm_avro_draft *draft, fm_str name);
bool fm_shape_has_symbol(fm_avro_draft *draft, const fm_shape *shape, fm_str symbol);
void fm_shape_add_symbols(fm_avro_draft *draft, fm_shape *shape, const fm_type *type);

/* The first branch with that base, or NULL. */
fm_shape *fm_slot_find(const fm_slot *slot, fm_base_type base);
void fm_slot_insert(fm_avro_draft *draft, fm_slot *slot, size_t position, fm_shape *shape);

/* Appends a member that has neither a name nor a type yet. */
fm_member *fm_member_new(fm_avro_draft *draft, fm_shape *record, fm_str source);
fm_member *fm_member_from(fm_avro_draft *draft, const fm_shape *record, fm_str source);
fm_member *fm_member_named(fm_avro_draft *draft, const fm_shape *record, fm_str name);
/* Names it `wanted`, made legal and distinct. */
void fm_member_name(fm_avro_draft *draft, fm_shape *record, fm_member *member, fm_str wanted);
/* Gives it null as its first branch and its default. */
void fm_member_make_optional(fm_avro_draft *draft, fm_shape *record, fm_member *member);
