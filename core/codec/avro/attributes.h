/* What a schema says of a type beyond Avro's own words, such as Connect's `connect.name`. */
#pragma once

#include "core/record/type.h"

/* The attribute in which a derived schema keeps a field's or type's name that it had to change. */
#define FM_AVRO_ORIGINAL_NAME "flatmill.name"

/* A registered schema notes the last version that it took in. If others lie between the two, it lost a
 * race and may lack their fields. */
#define FM_AVRO_EXTENDS "flatmill.extends"

/* Attributes that only stored types have: the members of fm_type that Avro has no word for. */
#define FM_AVRO_ORIGIN "flatmill.origin"
#define FM_AVRO_TWINS "flatmill.twins"

/* Notes on a field of a derived subject that a double could not hold all its numbers, so that no later
 * version promotes it. The first such number makes a version with the note. */
#define FM_AVRO_NEEDS_LONG "flatmill.needs_long"

/* A field's tags travel as an attribute of its type, and go back to a field in a derived schema. */
#define FM_AVRO_TAGS "confluent:tags"
#define FM_AVRO_FIELD_TAGS "flatmill.field_tags"

/* Whether it is one that every writer of a schema spells for itself, such as `name` or `fields`. */
bool fm_avro_is_structural(fm_str attribute);
/* A copy of a map of attributes, which may be NULL, with one set, or removed if `value` is NULL. */
const fm_value *fm_avro_with_attribute(fm_arena *arena, const fm_value *attributes, fm_str name,
                                       const fm_value *value);
/* What travels with a value of all that the type's JSON says, or NULL. */
const fm_value *fm_avro_travelling_attributes(fm_arena *arena, const fm_value *json, fm_logical_type logical);
/* The attribute by which two scalar types of one base mean different things, or absent. */
fm_str fm_avro_clashing_attribute(const fm_type *a, const fm_type *b);
/* Connect cuts an int down to the int8 or int16 that `connect.type` names. */
bool fm_avro_fits_connect_type(const fm_type *type, const fm_value *value);
