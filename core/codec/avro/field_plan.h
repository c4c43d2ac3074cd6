/* Where the fields of maps with one shape go in one record type, worked out once for each thread. */
#pragma once

#include "core/codec/avro/mode.h"
#include "core/codec/avro/node.h"
#include "core/record/shape.h"

enum { FM_AVRO_LEAD_BYTES = 16, FM_AVRO_ONE_BYTE_BRANCHES = 64, FM_AVRO_NO_NULL = 0xFF };

/* One field of the record, after any that are left to short defaults. */
typedef struct {
    /* Those defaults and then, if the field is a union with one branch beside null, that branch's index. */
    char lead[FM_AVRO_LEAD_BYTES];
    uint8_t default_bytes, lead_bytes;
    bool is_absent;     /* It takes its own default. */
    uint8_t null_index; /* The byte for a null, which follows the defaults, or FM_AVRO_NO_NULL. */
    /* What can follow the lead as it is: a string without a type, a boolean, or a binary value whose type
     * has this fm_avro_encoding_of. */
    bool takes_text, takes_boolean;
    uint64_t encoding;
    uint32_t offset;   /* Of the map's field, in bytes. */
    uint32_t position; /* In the record. */
} fm_avro_field_step;

typedef struct {
    uintptr_t key;
    size_t count;
    fm_avro_field_step steps[];
} fm_avro_field_plan;

static inline uint64_t fm_avro_encoding_of(const fm_type *type) {
    return (uint64_t)type->logical << 32 | type->base;
}

/* NULL if there is none yet. */
const fm_avro_field_plan *fm_avro_field_plan_find(const fm_avro_node *record, fm_avro_mode mode,
                                                  const fm_map_shape *shape);
/* For a map that has a shape and no plan. `given` has its value for each field of the record, or NULL. Does
 * nothing if the cache is full. */
void fm_avro_field_plan_add(const fm_avro_node *record, fm_avro_mode mode, const fm_value *map,
                            const fm_value *const *given);
