/* How strictly a value must match its schema to be written. */
#pragma once

/* In all modes a value's field goes to the schema's field with that FM_AVRO_ORIGINAL_NAME, else to the
 * one with that name, and a field that has no place fails. A default fills only an absent field. */
typedef enum {
    /* For a schema that the user gave. Fields also match by alias or, unless they have an original name, with
     * each run of illegal characters as `_`. JSON forms convert back: text to bytes, enums and times, and a
     * number to any type that it fits. In a union the branch of the value's own type comes first; a value
     * whose name picks no branch must fit only one record, enum or fixed. */
    FM_AVRO_CONVERT,
    /* For a derived schema. Nothing is converted.
     * - A scalar read from Avro needs its own type: the same base and logical type, a decimal's scale and at
     *   least its precision, a fixed's size, no other `connect.name`. An enum needs an enum with its symbol.
     * - Any other scalar needs a branch that holds it exactly, and prefers that of fm_avro_exact_type.
     * - Below the root, an Avro map needs a map, and a record needs the record that a draft would give it.
     *   Lists and other maps go by their content.
     * - A null needs a null. One that has no field, and no type that could make one, is passed over. */
    FM_AVRO_EXACT,
    /* The same with a field for every null, for a draft without `omits_null_fields`. */
    FM_AVRO_EXACT_WITH_NULLS,
} fm_avro_mode;
