#include "core/codec/json/json.h"
#include "core/record/bytes.h"
#include "core/stage/places.h"

typedef struct {
    const fm_path *field;
} parse_json;

static const fm_option options[] = {
    {.name = "field",
     .type = FM_OPTION_PATH,
     .offset = offsetof(parse_json, field),
     .required = true,
     .help = "The string, or Avro bytes, to parse. The path may have wildcards."},
    {0}};

/* The parents count towards the record's depth. */
static size_t depth_left(const fm_limits *limits, const fm_match *at) {
    size_t depth = (size_t)limits->depth;
    for (; at->parent && depth; at = at->parent)
        depth--;
    return depth;
}

static bool parse(const void *context, fm_step *step, const fm_match *at, fm_value *value) {
    (void)context;
    fm_arena *arena = step->scope.arena;
    fm_error *error = step->scope.error;
    if (value->kind != FM_STRING) return true;
    if (fm_json_read(arena, fm_string_bytes(arena, at->value), depth_left(step->limits, at), value, error))
        return true;
    const char *path = fm_match_text(arena, at);
    return fm_fail_at(error, error->code, path, "%s: %s", path, error->message);
}

static bool apply(const void *config, fm_step *step) {
    const parse_json *self = config;
    fm_edits edits = {0};
    return fm_plan_replacements(step, self->field, parse, NULL, &edits) &&
           fm_step_emit(step, fm_edited_record(step, &edits));
}

const fm_stage_type fm_parse_json_stage = {
    .name = "parse_json",
    .summary = "Parses a string that holds JSON, in place.",
    .details = "Bytes are read as UTF-8. Text that is not exactly one JSON value is `invalid_json`. A "
               "missing field and a value that "
               "is neither stay as they are.",
    .example = {.options = "{field: /body}",
                .input = "{\"body\":\"{\\\"total\\\":19.90}\"}",
                .output = "{\"body\":{\"total\":19.90}}"},
    .options = options,
    .config_size = sizeof(parse_json),
    .apply = apply,
};
