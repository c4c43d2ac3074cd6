#include "core/codec/json/prediction.h"

static const char READER;

fm_json_prediction *fm_json_prediction_for(const fm_map_shape *shape) {
    fm_json_prediction *prediction = fm_shape_plan(&READER, (uintptr_t)shape);
    if (prediction) return prediction;
    size_t size = sizeof *prediction + (shape->count + 1) * sizeof(fm_json_expected);
    if (!(prediction = fm_shape_plan_add(&READER, (uintptr_t)shape, size))) return NULL;
    prediction->shape = shape;
    for (size_t i = 0; i < shape->count; i++) {
        fm_json_expected *field = &prediction->fields[i];
        fm_str text = fm_punctuated(field->name = shape->names[i]);
        size_t length = FM_MIN(text.length, sizeof field->words);
        field->position = i;
        memcpy(field->words, text.data, length);
        memset(field->masks, 0xFF, length);
    }
    prediction->fields[shape->count] =
        (fm_json_expected){.words = {1}, .position = shape->count}; /* No text matches. */
    *(char *)prediction->fields[0].words = '{';
    return prediction;
}

fm_json_prediction **fm_json_first_prediction(void) {
    fm_json_prediction **first = fm_shape_plan(&READER, 0);
    return first ? first : fm_shape_plan_add(&READER, 0, sizeof(void *));
}
