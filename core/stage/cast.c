#include "core/stage/conversion.h"
#include "core/stage/path_map.h"
#include "core/stage/places.h"

typedef enum { EPOCH_SECONDS, EPOCH_MILLIS, EPOCH_MICROS, EPOCH_NANOS } epoch_unit;

typedef struct {
    fm_path_map fields; /* To fm_cast_type. */
    epoch_unit epoch_unit;
    bool has_epoch_unit;
} cast;

static void parse_fields(fm_loader *loader, const fm_node *node, void *target) {
    static const fm_path_map_form form = {
        .key = {.name = "fields", .type = FM_OPTION_PATH},
        .value = {.name = "fields", .type = FM_OPTION_CHOICE, .choices = fm_cast_type_names},
        .value_size = sizeof(fm_cast_type),
        .sample = "{price: decimal}"};
    fm_path_map_parse(loader, &form, node, target);
}

static const fm_option options[] = {
    {.name = "fields",
     .type = FM_OPTION_CUSTOM,
     .offset = offsetof(cast, fields),
     .required = true,
     .parse = parse_fields,
     .json_schema = "{\"type\":\"object\",\"minProperties\":1,\"additionalProperties\":{\"enum\":[\"string\","
                    "\"boolean\",\"short\",\"integer\",\"long\",\"float\",\"double\",\"decimal\",\"date\","
                    "\"time\",\"datetime\"]}}",
     .help = "A map from paths, which may select many values, to `string`, `boolean`, `short`, `integer`, "
             "`long`, `float`, `double`, `decimal`, `date`, `time` or `datetime`."},
    {.name = "epoch_unit",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(cast, epoch_unit),
     .choices = FM_CHOICES("s", "ms", "us", "ns"),
     .help =
         "Lets a number, or its text, become a `date` or `datetime` as a count of this unit since 1970 in "
         "UTC, or a `time` as a count since midnight."},
    {0}};

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    (void)loader;
    ((cast *)config)->has_epoch_unit = fm_node_get(node, "epoch_unit") != NULL;
}

static bool convert(const void *context, fm_step *step, const fm_match *at, fm_value *value) {
    const fm_conversion *to = context;
    fm_arena *arena = step->scope.arena;
    return fm_convert(arena, *to, value) ||
           fm_fail(step->scope.error, FM_E_INVALID_VALUE, "%s: %s", fm_match_text(arena, at),
                   fm_conversion_refusal(arena, *to, value));
}

static bool apply(const void *config, fm_step *step) {
    const cast *self = config;
    const fm_cast_type *types = self->fields.values;
    fm_edits edits = {0};
    for (size_t i = 0; i < self->fields.count; i++) {
        fm_conversion to = {types[i], self->has_epoch_unit, 3 * (int)self->epoch_unit};
        if (!fm_plan_replacements(step, self->fields.paths[i], convert, &to, &edits)) return false;
    }
    return fm_step_emit(step, fm_edited_record(step, &edits));
}

const fm_stage_type fm_cast_stage = {
    .name = "cast",
    .summary = "Converts values to a type, exactly or not at all.",
    .details =
        "Null and missing fields stay. Nothing is rounded or cut: a value that does not fit, a list or a map "
        "is `invalid_value`. A number fits a `float` or `double` if the shortest text of the nearest one has "
        "the same value, as `19.99` does. A `boolean` comes from `true` or `false` in any letter case, or "
        "from 1 or 0, and casts back to 1 or 0.\n\n"
        "Dates and times come from ISO 8601 text, or from a count if `epoch_unit` is set. An offset is "
        "converted to UTC, and text without one stays local. A result has 3, 6 or 9 digits after the second "
        "(a `time` at most 6): the fewest that hold the input's digits and `epoch_unit`. Only midnight fits "
        "a "
        "`date`.\n\n"
        "In Avro output a result has the matching type; `short` is an `int` and `decimal` a `big-decimal`.",
    .example = {.options = "{fields: {qty: integer, price: decimal, at: datetime}, epoch_unit: ms}",
                .input = "{\"qty\":\"3\",\"price\":\"19.90\",\"at\":1700000000123}",
                .output = "{\"qty\":3,\"price\":19.90,\"at\":\"2023-11-14T22:13:20.123Z\"}"},
    .options = options,
    .config_size = sizeof(cast),
    .prepare = prepare,
    .apply = apply,
};
