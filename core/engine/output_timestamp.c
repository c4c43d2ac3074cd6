#include "core/engine/output_timestamp.h"

#include "core/record/iso_time.h"
#include "core/record/number.h"

/* The end of 9999. A larger number is in a finer unit. */
#define LATEST_MS INT64_C(253402300799999)

enum { DAY_MS = 86400000 };

/* Kafka keeps no digits past the millisecond. */
static bool parse_ms(fm_str text, int64_t *ms) {
    static const struct {
        fm_time_unit unit;
        int64_t per_ms;
    } units[] = {{FM_MILLIS, 1}, {FM_MICROS, 1000}, {FM_NANOS, 1000000}};
    int64_t count;
    bool is_local;
    for (size_t i = 0; i < FM_COUNT(units); i++) {
        if (!fm_datetime_parse(text, units[i].unit, &count, &is_local)) continue;
        *ms = count / units[i].per_ms;
        return true;
    }
    return fm_date_parse(text, &count) && !__builtin_mul_overflow(count, DAY_MS, ms);
}

static bool convert(const fm_value *value, const char *path, int64_t *timestamp_ms, fm_error *error) {
    if (value->kind == FM_NULL)
        return fm_fail_at(error, FM_E_MISSING_FIELD, path, "output.timestamp is null or missing");
    if (value->kind != FM_NUMBER && value->kind != FM_STRING)
        return fm_fail_at(error, FM_E_WRONG_TYPE, path, "output.timestamp is %s, not a time",
                          fm_kind_phrase(value));
    fm_str text = fm_text(value);
    int64_t ms;
    if (!(value->kind == FM_NUMBER ? fm_number_to_int64(text, &ms) : parse_ms(text, &ms)))
        return fm_fail_at(
            error, FM_E_INVALID_VALUE, path,
            "output.timestamp must be ISO 8601 text or a whole number of milliseconds, not %.*s",
            FM_STR_ARG(text));
    if (ms <= FM_TIMESTAMP_OF_SENDING || ms > LATEST_MS)
        return fm_fail_at(error, FM_E_INVALID_VALUE, path,
                          "output.timestamp must be after the start of 1970 and before 10000, not %.*s",
                          FM_STR_ARG(text));
    *timestamp_ms = ms;
    return true;
}

bool fm_output_timestamp(const fm_output_settings *output, const fm_scope *scope, bool has_record,
                         int64_t *timestamp_ms) {
    if (output->timestamp_source == FM_TIMESTAMP_NOW) *timestamp_ms = FM_TIMESTAMP_OF_SENDING;
    if (!output->timestamp) return true;
    fm_value value;
    if (!fm_expression_value(output->timestamp, scope, &value)) return false;
    if (value.kind == FM_NULL && !has_record) return true;
    const char *path = fm_expression_path(output->timestamp) ? fm_expression_text(output->timestamp) : "";
    return convert(&value, path, timestamp_ms, scope->error);
}
