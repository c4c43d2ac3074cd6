/* Avro's bytes and fixed, which a record holds as base64. */
#pragma once

#include "core/base/base64.h"
#include "core/record/type.h"

static inline bool fm_is_bytes(const fm_value *value) {
    return value->type && value->kind == FM_STRING && value->type->logical == FM_LOGICAL_NONE &&
           (value->type->base == FM_TYPE_BYTES || value->type->base == FM_TYPE_FIXED);
}

/* What a string holds: its text, or the bytes that it stands for, which need not be UTF-8. */
static inline fm_str fm_string_bytes(fm_arena *arena, const fm_value *string) {
    fm_str bytes;
    return fm_is_bytes(string) && fm_base64_decode(arena, fm_text(string), &bytes) ? bytes : fm_text(string);
}

/* Text if it is UTF-8, which it then borrows; otherwise bytes. */
static inline fm_value fm_text_or_bytes(fm_arena *arena, fm_str bytes) {
    if (fm_utf8_valid(bytes)) return fm_string(bytes);
    fm_value value = fm_string(fm_base64_encode(arena, bytes));
    value.type = fm_type_primitive(FM_TYPE_BYTES);
    return value;
}
