/* How to read what one type wrote as another. */
#pragma once

#include "core/codec/avro/node.h"
#include "core/record/shape.h"

#define FM_AVRO_UNWANTED SIZE_MAX

typedef struct fm_avro_plan fm_avro_plan;

/* One field of a record. */
typedef struct {
    const fm_avro_plan *plan; /* NULL if it is unwanted. */
    size_t position;          /* In the wanted record, or FM_AVRO_UNWANTED. */
    size_t offset;            /* Of that field, in bytes. */
    fm_str name;
    fm_str default_bytes; /* Read in the place of a field that was not written. */
} fm_avro_step;

/* What the decoder asks first. */
typedef enum {
    FM_AVRO_OTHER,
    FM_AVRO_TEXT,
    FM_AVRO_INTEGER, /* An int or a long that stays one: no time of day, and nothing computed. */
    FM_AVRO_DOUBLE,  /* Written as one, too. */
    FM_AVRO_NULL,
    FM_AVRO_BOOLEAN,
    FM_AVRO_RECORD,
    FM_AVRO_ARRAY,
    FM_AVRO_MAP,
    FM_AVRO_CHOICE,
} fm_avro_form;

struct fm_avro_plan {
    fm_avro_form form;    /* FM_AVRO_OTHER if there is a mismatch. */
    fm_base_type base;    /* As written. */
    const char *mismatch; /* Why such data cannot be read, or NULL. */
    const fm_type *written;
    const fm_type *type; /* What the value gets. */
    const fm_avro_plan *element;
    bool has_weightless_children;
    const fm_avro_plan **branches;
    /* For each written symbol its wanted one, which is absent if there is none. */
    const fm_str *symbols;
    /* The written fields, then the wanted ones that they leave to their defaults. */
    fm_avro_step *steps;
    const fm_avro_step *first_default, *steps_end;
    /* What a record's maps start as, and their shape or NULL, while the shape cache has this epoch. */
    fm_value map;
    const fm_map_shape *shape;
    uint64_t shape_epoch;
    size_t name_bytes; /* What a record's names and marks take as JSON. */
};

/* Lives in the arena, and borrows both types. */
const fm_avro_plan *fm_avro_plan_new(fm_arena *arena, const fm_type *written, const fm_type *wanted);
/* Brings a record's shape, and the names in its steps, up to the shape cache's epoch. */
void fm_avro_plan_rename(fm_avro_plan *record, fm_arena *scratch);
