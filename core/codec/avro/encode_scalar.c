#include "core/codec/avro/encode_scalar.h"

#include <float.h>
#include <math.h>

#include "core/codec/avro/attributes.h"
#include "core/codec/avro/binary.h"
#include "core/codec/avro/logical.h"
#include "core/codec/avro/node.h"
#include "core/codec/avro/wire.h"
#include "core/record/number.h"

static bool write_integer(const fm_type *type, const fm_value *value, fm_buffer *out) {
    int64_t number;
    bool fits = value->kind == FM_NUMBER ? fm_number_to_int64(fm_text(value), &number)
                                         : value->kind == FM_STRING && type->logical &&
                                               fm_avro_time_write(type->logical, fm_text(value), &number);
    if (!fits || (type->base == FM_TYPE_INT && number != (int32_t)number)) return false;
    if (type->logical && !fm_avro_count_fits(type->logical, number)) return false;
    fm_avro_add_long(out, number);
    return true;
}

static bool read_non_finite(const fm_value *value, double *number) {
    if (value->kind != FM_STRING) return false;
    *number = fm_str_equal(fm_text(value), FM_STR("Infinity"))    ? INFINITY
              : fm_str_equal(fm_text(value), FM_STR("-Infinity")) ? -INFINITY
                                                                  : NAN;
    return isinf(*number) || fm_str_equal(fm_text(value), FM_STR("NaN"));
}

/* Arithmetic is exact, so a double that it gives may have more digits than it can keep. */
static bool read_double(fm_str number, bool is_own, double *result) {
    if (fm_number_to_double(number, result)) return true;
    if (is_own) *result = fm_number_nearest_double(number);
    return is_own && isnormal(*result);
}

static bool write_real(const fm_type *type, bool is_own, const fm_value *value, fm_buffer *out) {
    double wide = 0;
    if (value->kind != FM_NUMBER && !read_non_finite(value, &wide)) return false;
    float narrow = (float)wide;
    if (type->base == FM_TYPE_FLOAT) {
        if (value->kind == FM_NUMBER && !fm_number_to_float(fm_text(value), &narrow)) return false;
        fm_buffer_add(out, (fm_str){(char *)&narrow, sizeof narrow});
    } else {
        if (value->kind == FM_NUMBER && !read_double(fm_text(value), is_own, &wide)) return false;
        fm_buffer_add(out, (fm_str){(char *)&wide, sizeof wide});
    }
    return true;
}

static bool write_bytes(const fm_type *type, bool is_own, fm_arena *scratch, const fm_value *value,
                        fm_buffer *out) {
    fm_arena_mark mark = fm_arena_save(scratch);
    fm_str bytes;
    /* Writers do not all keep to their precision, and what was read must be written. */
    bool fits =
        fm_avro_bytes_write(scratch, type, is_own ? SIZE_MAX : (size_t)type->precision, value, &bytes);
    if (fits && type->base == FM_TYPE_BYTES) fm_avro_add_long(out, (int64_t)bytes.length);
    if (fits) fm_buffer_add(out, bytes);
    fm_arena_rewind(scratch, mark);
    return fits;
}

static bool write_string(const fm_type *type, bool is_own, const fm_value *value, fm_buffer *out) {
    char uuid[FM_UUID_BYTES];
    if (value->kind != FM_STRING || (type->logical && !is_own && !fm_uuid_parse(fm_text(value), uuid)))
        return false;
    fm_avro_add_bytes(out, fm_text(value));
    return true;
}

static bool write_symbol(const fm_type *type, const fm_value *value, fm_buffer *out) {
    if (value->kind != FM_STRING) return false;
    const fm_str *symbol = fm_table_get(&fm_avro_node_of(type)->by_name, fm_text(value));
    if (symbol) fm_avro_add_long(out, symbol - type->symbols);
    return symbol != NULL;
}

/* `is_own` says that the value was read with such a type. */
static inline bool write_as(const fm_type *type, bool is_own, fm_arena *scratch, const fm_value *value,
                            fm_buffer *out) {
    switch (type->base) {
    case FM_TYPE_NULL: return value->kind == FM_NULL;
    case FM_TYPE_BOOLEAN:
        if (value->kind == FM_BOOL) fm_buffer_add_byte(out, value->boolean);
        return value->kind == FM_BOOL;
    case FM_TYPE_INT:
    case FM_TYPE_LONG: return write_integer(type, value, out);
    case FM_TYPE_FLOAT:
    case FM_TYPE_DOUBLE: return write_real(type, is_own, value, out);
    case FM_TYPE_BYTES:
    case FM_TYPE_FIXED: return write_bytes(type, is_own, scratch, value, out);
    case FM_TYPE_STRING: return write_string(type, is_own, value, out);
    case FM_TYPE_ENUM: return write_symbol(type, value, out);
    default: return false;
    }
}

static inline bool covers(const fm_type *type, const fm_type *own) {
    return type == own ||
           (type->base == own->base && type->logical == own->logical && type->scale == own->scale &&
            type->precision >= own->precision && (type->base != FM_TYPE_FIXED || type->count == own->count));
}

static fm_base_type untyped_base(const fm_value *scalar) {
    if (scalar->kind != FM_NUMBER)
        return scalar->kind == FM_NULL   ? FM_TYPE_NULL
               : scalar->kind == FM_BOOL ? FM_TYPE_BOOLEAN
                                         : FM_TYPE_STRING;
    int64_t integer;
    double real;
    if (fm_str_to_int64(fm_text(scalar), &integer)) return FM_TYPE_LONG;
    return fm_number_to_double(fm_text(scalar), &real) ? FM_TYPE_DOUBLE : FM_TYPE_STRING;
}

/* A value may have outgrown its type, as a sum of ints can. */
static bool fits_own_type(const fm_value *scalar) {
    fm_arena scratch = {0};
    fm_buffer out = {0};
    bool fits = write_as(scalar->type, true, &scratch, scalar, &out);
    fm_buffer_free(&out);
    fm_arena_free(&scratch);
    return fits;
}

bool fm_avro_outgrew_double(const fm_value *scalar) {
    return scalar->kind == FM_NUMBER && scalar->type == fm_type_primitive(FM_TYPE_DOUBLE) &&
           !read_double(fm_text(scalar), true, &(double){0});
}

bool fm_avro_is_derivable(const fm_type *type) {
    return type->base != FM_TYPE_ENUM || !fm_avro_node_of(type)->has_illegal_names;
}

const fm_type *fm_avro_exact_type(const fm_value *scalar) {
    return scalar->type && fm_avro_is_derivable(scalar->type) && fits_own_type(scalar)
               ? scalar->type
               : fm_type_primitive(untyped_base(scalar));
}

bool fm_avro_null_has_type(const fm_value *null) {
    const fm_type *type = null->type;
    if (!type || type->base != FM_TYPE_UNION) return type && type->base != FM_TYPE_NULL;
    return type->count > 1 || (type->count && type->branches[0]->base != FM_TYPE_NULL);
}

bool fm_avro_keeps_name(const fm_type *type, const fm_type *own, fm_avro_mode mode) {
    return !own->twins || type->base != own->base ||
           fm_avro_match_name(type, own) <= (mode == FM_AVRO_CONVERT ? FM_AVRO_OTHER_NAME : FM_AVRO_NAMESAKE);
}

/* Above 2^53, a whole number can spell a double and still differ from it. */
static bool is_double(fm_str number, double *real) {
    int64_t whole;
    if (!fm_number_to_double(number, real)) return false;
    return fabs(*real) < 0x1p53 || !fm_str_to_int64(number, &whole) ||
           (*real < 0x1p63 && (int64_t)*real == whole);
}

bool fm_avro_needs_long(const fm_value *number) {
    int64_t whole;
    if (number->length <= DBL_DIG || !fm_number_to_int64(fm_text(number), &whole)) return false;
    return (double)whole >= 0x1p63 || (int64_t)(double)whole != whole ||
           !fm_number_to_double(fm_text(number), &(double){0});
}

/* Whether every reader would get the same number from a type that is not its own, if it is in range. */
static bool keeps_number(const fm_type *type, fm_str number) {
    double real;
    if (type->logical) return type->logical == FM_LOGICAL_DECIMAL || type->logical == FM_LOGICAL_BIG_DECIMAL;
    switch (type->base) {
    case FM_TYPE_INT:
    case FM_TYPE_LONG: return number.data[0] != '-' || fm_number_compare(number, FM_STR("0")) != 0;
    case FM_TYPE_FLOAT: return is_double(number, &real) && fabs(real) <= FLT_MAX && (float)real == real;
    case FM_TYPE_DOUBLE: return is_double(number, &real);
    default: return false;
    }
}

/* For a value that is not bound to its type `natural`, and a type that is another. */
static bool keeps_value(const fm_type *type, const fm_type *natural, const fm_value *value) {
    if (value->kind == FM_NUMBER) return keeps_number(type, fm_text(value));
    if (natural->base == FM_TYPE_STRING) return type->base == FM_TYPE_STRING || type->base == FM_TYPE_ENUM;
    bool is_not_finite = natural->base == FM_TYPE_FLOAT || natural->base == FM_TYPE_DOUBLE;
    return is_not_finite && (type->base == FM_TYPE_FLOAT || type->base == FM_TYPE_DOUBLE);
}

static bool write_exactly(const fm_type *type, fm_arena *scratch, const fm_value *value, fm_buffer *out) {
    const fm_type *own = value->type;
    if (type->attributes &&
        (!fm_avro_fits_connect_type(type, value) || (own && fm_avro_clashing_attribute(type, own).data)))
        return false;
    if (type->may_become_double && value->kind == FM_NUMBER && (!own || own->origin != FM_TYPE_READ) &&
        fm_avro_needs_long(value))
        return false;
    if (own && covers(type, own)) return write_as(type, true, scratch, value, out);
    if (own && own->origin != FM_TYPE_READ && fm_avro_differ_in_unit_only(type->logical, own->logical))
        return write_integer(type, value, out);
    const fm_type *natural = fm_avro_exact_type(value);
    if (natural->origin == FM_TYPE_READ || fm_avro_outgrew_double(value)) return false;
    if (!covers(type, natural))
        return keeps_value(type, natural, value) && write_as(type, false, scratch, value, out);
    if (type->base != FM_TYPE_STRING) return write_as(type, false, scratch, value, out);
    fm_avro_add_bytes(out, fm_text(value));
    return true;
}

/* Whatever the value is. An int's attributes may narrow its range. */
static bool takes_attributes_of(const fm_type *type, const fm_type *own) {
    return !type->attributes ||
           ((type->base != FM_TYPE_INT || type->logical) && !fm_avro_clashing_attribute(type, own).data);
}

bool fm_avro_encode_scalar(const fm_type *type, fm_avro_mode mode, fm_arena *scratch, const fm_value *value,
                           fm_buffer *out) {
    const fm_type *own = value->type;
    if (own && !fm_avro_keeps_name(type, own, mode)) return false;
    if (own && fm_is_binary(value)) {
        if (covers(type, own) && (mode == FM_AVRO_CONVERT || takes_attributes_of(type, own))) {
            fm_buffer_add(out, fm_text(value));
            return true;
        }
        value = fm_avro_spelled(scratch, value);
    }
    if (mode != FM_AVRO_CONVERT) return write_exactly(type, scratch, value, out);
    return write_as(type, own && covers(type, own), scratch, value, out);
}
