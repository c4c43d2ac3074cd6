/* How to read what one type wrote as another. */
#pragma once

#include "core/codec/avro/node.h"

#define FM_AVRO_UNWANTED SIZE_MAX

typedef struct fm_avro_plan fm_avro_plan;

/* One field of a record. */
typedef struct {
    const fm_avro_plan *plan; /* NULL if it is unwanted. */
    size_t position;          /* In the wanted record, or FM_AVRO_UNWANTED. */
    fm_str name;
    fm_str default_bytes; /* Read in the place of a field that was not written. */
} fm_avro_step;

/* What the decoder asks first. */
typedef enum { FM_AVRO_OTHER, FM_AVRO_TEXT, FM_AVRO_CONTAINER, FM_AVRO_CHOICE } fm_avro_form;

struct fm_avro_plan {
    fm_avro_form form;    /* FM_AVRO_OTHER if there is a mismatch. */
    fm_base_type base;    /* As written. */
    const char *mismatch; /* Why such data cannot be read, or NULL. */
    const fm_type *written;
    const fm_type *type; /* What the value gets. */
    const fm_avro_plan *element;
    const fm_avro_plan **branches;
    /* For each written symbol its wanted one, which is absent if there is none. */
    const fm_str *symbols;
    /* The written fields, then the wanted ones that they leave to their defaults. */
    const fm_avro_step *steps;
    size_t step_count;
    size_t name_bytes; /* What a record's names and marks take as JSON. */
};

/* Lives in the arena, and borrows both types. */
const fm_avro_plan *fm_avro_plan_new(fm_arena *arena, const fm_type *written, const fm_type *wanted);
