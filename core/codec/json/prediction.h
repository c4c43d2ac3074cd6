/* What the reader expects next, from the shapes that it has seen. All of it lives in the shape cache. */
#pragma once

#include "core/record/shape.h"

typedef struct fm_json_prediction fm_json_prediction;

/* A field of a map, or its end. */
typedef struct {
    uint64_t words[2], masks[2]; /* The start of ,"name": and which of those bytes count. */
    fm_str name;                 /* Absent at the end. */
    size_t position;
    fm_json_prediction *inner; /* For the maps in its value. */
    fm_json_prediction *fork;  /* Another shape with the same names before this one. */
} fm_json_expected;

struct fm_json_prediction {
    const fm_map_shape *shape;
    fm_json_expected fields[]; /* One more than the shape has. */
};

/* NULL if the cache is full. */
fm_json_prediction *fm_json_prediction_for(const fm_map_shape *shape);
/* Where the prediction for the maps at the top of a message is kept. NULL if the cache is full. */
fm_json_prediction **fm_json_first_prediction(void);

/* Whether it is a field whose name comes after the comma or brace at `at`, with no white space. */
static inline bool fm_json_is_next(const fm_json_expected *field, const char *at, const char *end) {
    uint64_t words[2];
    size_t length = field->name.length + FM_NAME_MARKS;
    if ((size_t)(end - at) < sizeof words) return false;
    memcpy(words, at, sizeof words);
    if ((words[0] & field->masks[0]) != field->words[0] || (words[1] & field->masks[1]) != field->words[1])
        return false;
    return length <= sizeof words ||
           ((size_t)(end - at) >= length && !memcmp(at, fm_punctuated(field->name).data, length));
}
