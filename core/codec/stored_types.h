/* Carries a record's Avro types beside its JSON: in merge state, repartition records and dead letters. The
 * description is JSON text that needs no registry to be read. */
#pragma once

#include "core/base/error.h"
#include "core/record/value.h"

/* Owns the types that descriptions bring back, each once. For one thread. */
typedef struct fm_type_pool fm_type_pool;

fm_type_pool *fm_type_pool_new(void);
void fm_type_pool_destroy(fm_type_pool *pool);

/* Appends the description, or nothing if no value in the tree has a type. Every type that the pool is
 * shown must outlive it. */
void fm_types_describe(fm_type_pool *pool, const fm_value *record, fm_buffer *out);
/* Gives the types back to a tree read from that record's JSON. */
bool fm_types_restore(fm_type_pool *pool, fm_arena *arena, fm_str description, fm_value *record,
                      fm_error *error);
