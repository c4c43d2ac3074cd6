#include "core/codec/avro/decode.h"

#include <math.h>

#include "core/codec/avro/cursor.h"
#include "core/codec/avro/logical.h"
#include "core/codec/avro/plan.h"
#include "core/codec/json/scan.h"
#include "core/record/map_builder.h"
#include "core/record/number.h"

typedef struct {
    fm_avro_cursor in;
    fm_arena *arena;
} decoder;

static bool read_other(decoder *d, const fm_avro_plan *plan, fm_value *value);
static bool read_container(decoder *d, const fm_avro_plan *plan, fm_value *value);

/* Values are set member by member: copying one whole, just after it was built, stalls the processor. */
static inline void set_head(fm_value *value, fm_kind kind, bool plain, size_t length) {
    value->kind = (uint8_t)kind;
    value->hints = 0;
    value->plain = plain;
    value->branches = 0;
    value->length = (uint32_t)length;
}

static inline void set_plain_string(fm_value *value, fm_str text) {
    set_head(value, FM_STRING, true, text.length);
    value->text = text.data;
}

static inline void set_number(fm_value *value, fm_value number) {
    set_head(value, FM_NUMBER, false, number.length);
    value->text = number.text;
}

static inline void set_real(fm_value *value, fm_arena *arena, const fm_type *type, double number) {
    if (!isfinite(number))
        set_plain_string(value, fm_str_of(isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity"));
    else if (type->base == FM_TYPE_FLOAT)
        set_number(value, fm_number_from_float(arena, (float)number));
    else
        set_number(value, fm_number_from_double(arena, number));
}

static bool read_real(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    float narrow;
    double wide;
    fm_str bytes;
    if (plan->base == FM_TYPE_FLOAT) {
        if (!fm_avro_read_fixed(&d->in, sizeof narrow, &bytes)) return false;
        memcpy(&narrow, bytes.data, sizeof narrow);
        wide = narrow;
    } else {
        if (!fm_avro_read_fixed(&d->in, sizeof wide, &bytes)) return false;
        memcpy(&wide, bytes.data, sizeof wide);
    }
    set_real(value, d->arena, plan->type, wide);
    return true;
}

static bool read_integer(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    const fm_type *type = plan->type;
    int64_t number;
    if (!fm_avro_read_long(&d->in, &number)) return false;
    if (plan->base == FM_TYPE_INT && number != (int32_t)number)
        return fm_avro_malformed(&d->in, "an int has more than 32 bits");
    if (type->logical) {
        fm_str text;
        if (!fm_avro_time_read(d->arena, type->logical, number, &text))
            return fm_avro_malformed(&d->in, "a time is not within a day");
        set_plain_string(value, text);
    } else if (type->base <= FM_TYPE_LONG) {
        set_number(value, fm_integer(d->arena, number));
    } else {
        set_real(value, d->arena, type, type->base == FM_TYPE_FLOAT ? (float)number : (double)number);
    }
    return true;
}

static bool check_string(decoder *d, fm_value *value) {
    const char *end = value->text + value->length, *stop = fm_json_scan(value->text, end);
    value->plain = stop == end;
    return value->plain || fm_utf8_valid((fm_str){stop, (size_t)(end - stop)}) ||
           fm_avro_malformed(&d->in, "a string is not UTF-8");
}

static inline __attribute__((always_inline)) bool read_string(decoder *d, fm_value *value) {
    fm_str text;
    if (!fm_avro_read_bytes(&d->in, &text)) return false;
    set_plain_string(value, text);
    return (fm_json_is_short_and_plain(text, d->in.end) || check_string(d, value)) &&
           fm_avro_spend(&d->in, text.length);
}

/* Most values are text, and cost no call. */
static inline __attribute__((always_inline)) bool read_value(decoder *d, const fm_avro_plan *plan,
                                                             fm_value *value) {
    if (plan->form == FM_AVRO_CHOICE) {
        int64_t index;
        if (!fm_avro_read_index(&d->in, plan->written, &index)) return false;
        plan = plan->branches[index];
    }
    bool done = plan->form == FM_AVRO_TEXT        ? read_string(d, value)
                : plan->form == FM_AVRO_CONTAINER ? read_container(d, plan, value)
                                                  : read_other(d, plan, value);
    value->type = plan->type;
    return done;
}

static bool read_bytes(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    fm_str bytes;
    return (plan->base == FM_TYPE_FIXED ? fm_avro_read_fixed(&d->in, plan->written->count, &bytes)
                                        : fm_avro_read_bytes(&d->in, &bytes)) &&
           fm_avro_bytes_read(d->arena, plan->type, bytes, value, d->in.error);
}

static bool read_boolean(decoder *d, fm_value *value) {
    fm_str byte;
    if (!fm_avro_read_fixed(&d->in, 1, &byte)) return false;
    set_head(value, FM_BOOL, false, 0);
    value->boolean = *byte.data;
    return (unsigned char)*byte.data <= 1 || fm_avro_malformed(&d->in, "a boolean is neither 0 nor 1");
}

static bool read_symbol(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    int64_t index;
    if (!fm_avro_read_index(&d->in, plan->written, &index)) return false;
    set_plain_string(value, plan->symbols[index]);
    value->plain = !fm_avro_node_of(plan->type)->has_illegal_names;
    return value->text || fm_fail(d->in.error, FM_E_SCHEMA_MISMATCH,
                                  "the reader schema's enum %.*s lacks '%.*s' and a default",
                                  FM_STR_ARG(plan->type->name), FM_STR_ARG(plan->written->symbols[index]));
}

__attribute__((noinline)) static bool read_default(decoder *d, const fm_avro_step *step, fm_value *value) {
    fm_avro_cursor data = d->in;
    d->in.start = d->in.at = step->default_bytes.data;
    d->in.end = d->in.at + step->default_bytes.length;
    d->in.items_left = step->default_bytes.length;
    bool done = read_value(d, step->plan, value);
    data.size_left = d->in.size_left;
    data.weightless_left = d->in.weightless_left;
    d->in = data;
    return done;
}

static bool read_record(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    const fm_type *type = plan->type, *written = plan->written;
    if (!fm_avro_spend(&d->in, plan->name_bytes) ||
        (fm_avro_node_of(written)->weightless && !fm_avro_claim(&d->in, type->count, true)))
        return false;
    fm_field *fields = FM_ARENA_ARRAY(d->arena, fm_field, type->count);
    for (const fm_avro_step *step = plan->steps, *end = step + plan->step_count; step < end; step++) {
        if (!step->plan) {
            if (!fm_avro_spend(&d->in, 1) || !fm_avro_skip(&d->in, written->fields[step - plan->steps].type))
                return false;
            continue;
        }
        fm_field *field = &fields[step->position];
        field->name = step->name;
        if (!(step->default_bytes.data ? read_default(d, step, &field->value)
                                       : read_value(d, step->plan, &field->value)))
            return false;
    }
    set_head(value, FM_MAP, !fm_avro_node_of(type)->has_illegal_names, type->count);
    value->fields = fields;
    return true;
}

static bool read_array(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    fm_value *items = NULL;
    size_t length = 0, capacity = 0;
    for (size_t count; fm_avro_read_count(&d->in, plan->written, &count);) {
        if (!count) {
            set_head(value, FM_LIST, false, length);
            value->items = items;
            return true;
        }
        if (length + count > capacity) {
            capacity = FM_MAX(length + count, 2 * capacity);
            items = fm_arena_enlarge(d->arena, items, length * sizeof *items, capacity * sizeof *items);
        }
        while (count--)
            if (!read_value(d, plan->element, &items[length++])) return false;
    }
    return false;
}

__attribute__((noinline)) static bool read_map(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    size_t count;
    if (!fm_avro_read_count(&d->in, plan->written, &count)) return false;
    fm_map_builder map = fm_map_builder_start(d->arena, count);
    bool plain = true;
    while (count) {
        fm_value key, entry;
        if (!read_string(d, &key) || !read_value(d, plan->element, &entry)) return false;
        plain &= key.plain;
        fm_value *earlier = fm_map_builder_add(&map, fm_text(&key), entry);
        if (earlier) *earlier = entry;
        if (!--count && !fm_avro_read_count(&d->in, plan->written, &count)) return false;
    }
    *value = fm_map_builder_finish(&map);
    value->plain = plain;
    return true;
}

static bool read_container(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    if (!fm_avro_descend(&d->in)) return false;
    bool done = plan->base == FM_TYPE_RECORD  ? read_record(d, plan, value)
                : plan->base == FM_TYPE_ARRAY ? read_array(d, plan, value)
                                              : read_map(d, plan, value);
    d->in.depth_left++;
    return done;
}

static bool read_other(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    if (plan->mismatch)
        return fm_fail(d->in.error, FM_E_SCHEMA_MISMATCH, "the reader schema does not fit: %s",
                       plan->mismatch);
    bool done = true;
    switch (plan->base) {
    case FM_TYPE_NULL: *value = fm_null(); break;
    case FM_TYPE_BOOLEAN: done = read_boolean(d, value); break;
    case FM_TYPE_INT:
    case FM_TYPE_LONG: done = read_integer(d, plan, value); break;
    case FM_TYPE_FLOAT:
    case FM_TYPE_DOUBLE: done = read_real(d, plan, value); break;
    case FM_TYPE_ENUM: done = read_symbol(d, plan, value); break;
    default: done = read_bytes(d, plan, value);
    }
    return done && fm_avro_spend(&d->in, value->length);
}

static bool is_finished(decoder *d) {
    return d->in.at == d->in.end ||
           fm_fail(d->in.error, FM_E_INVALID_AVRO,
                   "%td bytes follow the Avro data; was it written with this schema?", d->in.end - d->in.at);
}

struct fm_avro_reader {
    fm_arena arena;
    const fm_avro_plan *root;
};

fm_avro_reader *fm_avro_reader_new(const fm_avro_schema *written, const fm_avro_schema *wanted) {
    fm_avro_reader *reader = FM_NEW(fm_avro_reader);
    reader->root = fm_avro_plan_new(&reader->arena, fm_avro_schema_type(written),
                                    fm_avro_schema_type(wanted ? wanted : written));
    return reader;
}

void fm_avro_reader_destroy(fm_avro_reader *reader) {
    if (!reader) return;
    fm_arena_free(&reader->arena);
    free(reader);
}

const fm_type *fm_avro_reader_written(const fm_avro_reader *reader) {
    return reader->root->written;
}

bool fm_avro_decode(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena, fm_str bytes,
                    fm_value *value, fm_error *error) {
    decoder d = {fm_avro_cursor_at(bytes, limits, error), arena};
    return read_value(&d, reader->root, value) && is_finished(&d);
}

bool fm_avro_decode_list(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena, fm_str bytes,
                         size_t count, fm_value *list, fm_error *error) {
    decoder d = {fm_avro_cursor_at(bytes, limits, error), arena};
    if (!fm_avro_claim(&d.in, count, fm_avro_is_weightless(reader->root->written))) return false;
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, count);
    for (size_t i = 0; i < count; i++)
        if (!read_value(&d, reader->root, &items[i])) return false;
    *list = fm_list(items, count);
    return is_finished(&d);
}

static bool cut(const fm_avro_cursor *in, fm_str *bytes, fm_str *datum) {
    *datum = (fm_str){in->start, (size_t)(in->at - in->start)};
    *bytes = (fm_str){in->at, (size_t)(in->end - in->at)};
    return true;
}

bool fm_avro_decode_first(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena,
                          fm_str *bytes, fm_str *datum, fm_value *value, fm_error *error) {
    decoder d = {fm_avro_cursor_at(*bytes, limits, error), arena};
    return read_value(&d, reader->root, value) && cut(&d.in, bytes, datum);
}

bool fm_avro_split(const fm_avro_reader *reader, const fm_limits *limits, fm_str *bytes, fm_str *datum,
                   fm_error *error) {
    fm_avro_cursor in = fm_avro_cursor_at(*bytes, limits, error);
    return fm_avro_skip(&in, reader->root->written) && cut(&in, bytes, datum);
}
