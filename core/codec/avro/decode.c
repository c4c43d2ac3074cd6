#include "core/codec/avro/decode.h"

#include <math.h>

#include "core/codec/avro/decimal.h"
#include "core/codec/avro/usual.h"
#include "core/record/map_builder.h"
#include "core/record/number.h"

/* A short datum is copied to where it has room for the look-ahead. A long one's end hardly counts. */
enum { MAX_COPIED_BYTES = 2048, MAX_BINARY_DECIMAL_BYTES = 64 };

typedef struct {
    fm_avro_cursor in;
    fm_arena *arena;
    const char *usual_end; /* Values that start before it have their look-ahead. */
    uint64_t shape_epoch;
    /* A binary value spends the most that its text could take. */
    bool keeps_binary;
} decoder;

static bool read_value(decoder *d, const fm_avro_plan *plan, fm_value *value);

static inline void set_plain_string(fm_value *value, fm_str text) {
    fm_avro_set_text(value, FM_STRING, true, text);
}

static inline void set_number(fm_value *value, fm_value number) {
    fm_avro_set_text(value, FM_NUMBER, false, fm_text(&number));
}

static bool set_binary(decoder *d, const fm_type *type, fm_str bytes, size_t max_text, fm_value *value) {
    char *start = fm_arena_alloc(d->arena, FM_MAX(FM_AVRO_LONG_BYTES + bytes.length, FM_AVRO_BINARY_ROOM));
    char *end = type->base == FM_TYPE_BYTES ? fm_avro_put_long(start, (int64_t)bytes.length) : start;
    end = fm_copy_bytes(end, bytes);
    bool is_number = type->logical ? type->logical == FM_LOGICAL_DECIMAL : type->base <= FM_TYPE_DOUBLE;
    fm_avro_set_text(value, is_number ? FM_BINARY_NUMBER : FM_BINARY_STRING, false,
                     (fm_str){start, (size_t)(end - start)});
    return fm_avro_spend(&d->in, max_text);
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
    bool is_float = plan->base == FM_TYPE_FLOAT;
    fm_str bytes;
    if (!fm_avro_read_fixed(&d->in, is_float ? sizeof(float) : sizeof(double), &bytes)) return false;
    double wide = is_float ? fm_avro_float_at(bytes.data) : fm_avro_double_at(bytes.data);
    if (d->keeps_binary && plan->type->base == plan->base && isfinite(wide))
        return set_binary(d, plan->type, bytes, FM_AVRO_MAX_SCALAR_TEXT, value);
    set_real(value, d->arena, plan->type, wide);
    return true;
}

static bool read_integer(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    const fm_type *type = plan->type;
    int64_t number;
    if (!fm_avro_read_long(&d->in, &number)) return false;
    if (plan->base == FM_TYPE_INT && number != (int32_t)number)
        return fm_avro_malformed(&d->in, "an int has more than 32 bits");
    /* A derived schema looks at the digits of a computed number. */
    if (d->keeps_binary && type->base <= FM_TYPE_LONG && type->origin == FM_TYPE_READ &&
        fm_avro_count_fits(type->logical, number)) {
        char bytes[FM_AVRO_LONG_BYTES];
        fm_str shortest = {bytes, (size_t)(fm_avro_put_long(bytes, number) - bytes)};
        return set_binary(d, type, shortest, FM_AVRO_MAX_SCALAR_TEXT, value);
    }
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

static bool read_string(decoder *d, fm_value *value) {
    fm_str text;
    if (!fm_avro_read_bytes(&d->in, &text)) return false;
    set_plain_string(value, text);
    return check_string(d, value) && fm_avro_spend(&d->in, text.length);
}

/* Whether the bytes can be spelled, and would be written from their text as they are. */
static bool may_stay_binary(const fm_type *type, fm_str bytes) {
    if (type->logical != FM_LOGICAL_DECIMAL) return type->logical != FM_LOGICAL_BIG_DECIMAL;
    return bytes.length && bytes.length <= MAX_BINARY_DECIMAL_BYTES &&
           (type->base == FM_TYPE_FIXED || fm_decimal_is_shortest(bytes));
}

static bool read_bytes(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    const fm_type *type = plan->type;
    fm_str bytes;
    if (!(plan->base == FM_TYPE_FIXED ? fm_avro_read_fixed(&d->in, plan->written->count, &bytes)
                                      : fm_avro_read_bytes(&d->in, &bytes)))
        return false;
    if (!d->keeps_binary || !may_stay_binary(type, bytes))
        return fm_avro_bytes_read(d->arena, type, bytes, value, d->in.error);
    /* A byte gives under three digits. */
    size_t max_text =
        FM_AVRO_MAX_SCALAR_TEXT + (size_t)abs(type->scale) + (type->logical ? 3 : 1) * bytes.length;
    return set_binary(d, type, bytes, max_text, value);
}

static bool read_boolean(decoder *d, fm_value *value) {
    fm_str byte;
    if (!fm_avro_read_fixed(&d->in, 1, &byte)) return false;
    fm_avro_set_head(value, FM_BOOL, false, 0);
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

/* The readers that take `at` keep the position in a register, and leave the cursor's behind. They give the
 * value's end, or NULL. They may overspend the size, which the next fm_avro_spend then reports. */
typedef const char *reader_at(decoder *d, const char *at, const fm_avro_plan *plan, fm_value *value);
static reader_at read_text_record, read_binary_record, read_text_array, read_binary_array;

__attribute__((noinline)) static const char *read_unusual(decoder *d, const char *at,
                                                          const fm_avro_plan *plan, fm_value *value) {
    d->in.at = at;
    return read_value(d, plan, value) ? d->in.at : NULL;
}

FM_AVRO_INLINE const char *read_next(decoder *d, const char *at, const fm_avro_plan *plan, bool keeps_binary,
                                     fm_value *value) {
    if (__builtin_expect(at >= d->usual_end, false)) return read_unusual(d, at, plan, value);
    if (__builtin_expect(plan->form == FM_AVRO_CHOICE, false)) {
        const fm_avro_plan *branch = fm_avro_usual_branch(plan, at);
        if (!branch) return read_unusual(d, at, plan, value);
        plan = branch;
        at++;
    }
    value->type = plan->type;
    if (__builtin_expect(plan->form != FM_AVRO_TEXT, false)) {
        if (plan->form == FM_AVRO_RECORD)
            return (keeps_binary ? read_binary_record : read_text_record)(d, at, plan, value);
        if (plan->form == FM_AVRO_ARRAY)
            return (keeps_binary ? read_binary_array : read_text_array)(d, at, plan, value);
    }
    const char *end = fm_avro_read_usual(&d->in, d->arena, at, plan, keeps_binary, value);
    return end ? end : read_unusual(d, at, plan, value);
}

__attribute__((noinline)) static bool read_default(decoder *d, const fm_avro_step *step, fm_value *value) {
    decoder data = *d;
    d->usual_end = d->in.start = d->in.at = step->default_bytes.data;
    d->in.end = d->in.at + step->default_bytes.length;
    d->in.items_left = step->default_bytes.length;
    bool done = read_value(d, step->plan, value);
    data.in.size_left = d->in.size_left;
    data.in.weightless_left = d->in.weightless_left;
    *d = data;
    return done;
}

__attribute__((noinline)) static const char *
skip_field(decoder *d, const char *at, const fm_avro_plan *record, const fm_avro_step *step) {
    d->in.at = at;
    const fm_type *type = record->written->fields[step - record->steps].type;
    return fm_avro_spend(&d->in, 1) && fm_avro_skip(&d->in, type) ? d->in.at : NULL;
}

__attribute__((noinline)) static bool read_defaults(decoder *d, const fm_avro_plan *record,
                                                    fm_field *fields) {
    for (const fm_avro_step *step = record->first_default; step < record->steps_end; step++) {
        fields[step->position].name = step->name;
        if (!read_default(d, step, &fields[step->position].value)) return false;
    }
    return true;
}

/* A size that was overspent before is the first fault. */
FM_AVRO_INLINE bool descend(decoder *d) {
    return fm_avro_spend(&d->in, 0) && fm_avro_descend(&d->in);
}

FM_AVRO_INLINE const char *read_record(decoder *d, const char *at, const fm_avro_plan *plan,
                                       bool keeps_binary, fm_value *value) {
    if (!descend(d) || !fm_avro_spend(&d->in, plan->name_bytes) ||
        (plan->has_weightless_children && !fm_avro_claim(&d->in, plan->type->count, true)))
        return NULL;
    if (__builtin_expect(plan->shape_epoch != d->shape_epoch, false))
        fm_avro_plan_rename((fm_avro_plan *)plan, d->arena);
    fm_field *fields = fm_shaped_fields(d->arena, plan->shape, plan->map.length);
    memcpy(value, &plan->map, offsetof(fm_value, fields));
    value->fields = fields;
    for (const fm_avro_step *step = plan->steps, *end = plan->first_default; step < end; step++) {
        if (__builtin_expect(step->plan != NULL, true)) {
            fm_field *field = (fm_field *)((char *)fields + step->offset);
            field->name = step->name;
            at = read_next(d, at, step->plan, keeps_binary, &field->value);
        } else {
            at = skip_field(d, at, plan, step);
        }
        if (!at) return NULL;
    }
    if (plan->first_default != plan->steps_end && !read_defaults(d, plan, fields)) return NULL;
    d->in.depth_left++;
    return at;
}

FM_AVRO_INLINE const char *read_count(decoder *d, const char *at, const fm_avro_plan *array, size_t *count) {
    size_t byte = at < d->in.end ? (unsigned char)*at : FM_AVRO_FILLER;
    if (!(byte & 0x81) && byte / 2 <= d->in.items_left && !array->has_weightless_children) {
        *count = byte / 2;
        d->in.items_left -= *count;
        return fm_avro_spend(&d->in, *count) ? at + 1 : NULL;
    }
    size_t read;
    d->in.at = at;
    if (!fm_avro_spend(&d->in, 0) || !fm_avro_read_count(&d->in, array->written, &read)) return NULL;
    *count = read;
    return d->in.at;
}

FM_AVRO_INLINE const char *read_array(decoder *d, const char *at, const fm_avro_plan *plan, bool keeps_binary,
                                      fm_value *value) {
    if (!descend(d)) return NULL;
    fm_value *items = NULL;
    size_t length = 0, capacity = 0, count = 0;
    while ((at = read_count(d, at, plan, &count)) && count) {
        if (length + count > capacity) {
            capacity = FM_MAX(length + count, 2 * capacity);
            items = length
                        ? fm_arena_enlarge(d->arena, items, length * sizeof *items, capacity * sizeof *items)
                        : FM_ARENA_ARRAY(d->arena, fm_value, capacity);
        }
        for (fm_value *item = items + length, *end = item + count; item < end; item++)
            if (!(at = read_next(d, at, plan->element, keeps_binary, item))) return NULL;
        length += count;
    }
    fm_avro_set_head(value, FM_LIST, false, length);
    value->items = items;
    d->in.depth_left++;
    return at;
}

static const char *read_text_record(decoder *d, const char *at, const fm_avro_plan *plan, fm_value *value) {
    return read_record(d, at, plan, false, value);
}

static const char *read_binary_record(decoder *d, const char *at, const fm_avro_plan *plan, fm_value *value) {
    return read_record(d, at, plan, true, value);
}

static const char *read_text_array(decoder *d, const char *at, const fm_avro_plan *plan, fm_value *value) {
    return read_array(d, at, plan, false, value);
}

static const char *read_binary_array(decoder *d, const char *at, const fm_avro_plan *plan, fm_value *value) {
    return read_array(d, at, plan, true, value);
}

__attribute__((noinline)) static bool read_map(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    size_t count;
    if (!fm_avro_descend(&d->in) || !fm_avro_read_count(&d->in, plan->written, &count)) return false;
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
    d->in.depth_left++;
    return true;
}

static bool read_by(reader_at *reader, decoder *d, const fm_avro_plan *plan, fm_value *value) {
    const char *end = reader(d, d->in.at, plan, value);
    if (end) d->in.at = end;
    return end && fm_avro_spend(&d->in, 0);
}

__attribute__((noinline)) static bool read_scalar(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    if (plan->mismatch)
        return fm_fail(d->in.error, FM_E_SCHEMA_MISMATCH, "the reader schema does not fit: %s",
                       plan->mismatch);
    if (plan->form == FM_AVRO_TEXT) return read_string(d, value);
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

static bool read_value(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    if (!fm_avro_spend(&d->in, 0)) return false;
    if (plan->form == FM_AVRO_CHOICE) {
        int64_t index;
        if (!fm_avro_read_index(&d->in, plan->written, &index)) return false;
        plan = plan->branches[index];
    }
    bool done;
    switch (plan->form) {
    case FM_AVRO_RECORD:
        done = read_by(d->keeps_binary ? read_binary_record : read_text_record, d, plan, value);
        break;
    case FM_AVRO_ARRAY:
        done = read_by(d->keeps_binary ? read_binary_array : read_text_array, d, plan, value);
        break;
    case FM_AVRO_MAP: done = read_map(d, plan, value); break;
    default: done = read_scalar(d, plan, value);
    }
    value->type = plan->type;
    return done;
}

static bool is_finished(decoder *d) {
    return d->in.at == d->in.end ||
           fm_fail(d->in.error, FM_E_INVALID_AVRO,
                   "%td bytes follow the Avro data; was it written with this schema?", d->in.end - d->in.at);
}

struct fm_avro_reader {
    fm_arena arena;
    const fm_avro_plan *root;
    bool keeps_binary;
};

fm_avro_reader *fm_avro_reader_new(const fm_avro_schema *written, const fm_avro_schema *wanted) {
    fm_avro_reader *reader = FM_NEW(fm_avro_reader);
    reader->root = fm_avro_plan_new(&reader->arena, fm_avro_schema_type(written),
                                    fm_avro_schema_type(wanted ? wanted : written));
    return reader;
}

fm_avro_reader *fm_avro_binary_reader_new(const fm_avro_schema *written, const fm_avro_schema *wanted) {
    fm_avro_reader *reader = fm_avro_reader_new(written, wanted);
    reader->keeps_binary = true;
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

FM_AVRO_INLINE void start(decoder *d, const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena,
                          fm_str bytes, fm_error *error) {
    d->shape_epoch = fm_shape_cache_epoch();
    d->in = fm_avro_cursor_at(bytes, limits, error);
    d->arena = arena;
    d->usual_end = d->in.end - FM_MIN(bytes.length, FM_AVRO_LOOK_AHEAD);
    d->keeps_binary = reader->keeps_binary;
}

/* After a failure. Binary values may have passed a limit that their text keeps. */
static bool restart_with_text(decoder *d) {
    fm_avro_cursor *in = &d->in;
    if (!d->keeps_binary || in->size_left >= 0) return false;
    *in = fm_avro_cursor_at((fm_str){in->start, (size_t)(in->end - in->start)}, in->limits, in->error);
    d->keeps_binary = false;
    return true;
}

static bool read_datum(decoder *d, const fm_avro_plan *plan, fm_value *value) {
    return read_value(d, plan, value) || (restart_with_text(d) && read_value(d, plan, value));
}

bool fm_avro_decode(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena, fm_str bytes,
                    fm_value *value, fm_error *error) {
    bool is_copied = bytes.length && bytes.length <= MAX_COPIED_BYTES;
    if (is_copied) {
        char *copy = fm_arena_alloc(arena, bytes.length + FM_AVRO_LOOK_AHEAD);
        memset(mempcpy(copy, bytes.data, bytes.length), FM_AVRO_FILLER, FM_AVRO_LOOK_AHEAD);
        bytes.data = copy;
    }
    decoder d;
    start(&d, reader, limits, arena, bytes, error);
    if (is_copied) d.usual_end = d.in.end;
    return read_datum(&d, reader->root, value) && is_finished(&d);
}

static bool read_list(decoder *d, const fm_avro_plan *plan, size_t count, fm_value *list) {
    if (!fm_avro_claim(&d->in, count, fm_avro_is_weightless(plan->written))) return false;
    fm_value *items = FM_ARENA_ARRAY(d->arena, fm_value, count);
    for (size_t i = 0; i < count; i++)
        if (!read_value(d, plan, &items[i])) return false;
    *list = fm_list(items, count);
    return is_finished(d);
}

bool fm_avro_decode_list(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena, fm_str bytes,
                         size_t count, fm_value *list, fm_error *error) {
    decoder d;
    start(&d, reader, limits, arena, bytes, error);
    return read_list(&d, reader->root, count, list) ||
           (restart_with_text(&d) && read_list(&d, reader->root, count, list));
}

static bool cut(const fm_avro_cursor *in, fm_str *bytes, fm_str *datum) {
    *datum = (fm_str){in->start, (size_t)(in->at - in->start)};
    *bytes = (fm_str){in->at, (size_t)(in->end - in->at)};
    return true;
}

bool fm_avro_decode_first(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena,
                          fm_str *bytes, fm_str *datum, fm_value *value, fm_error *error) {
    decoder d;
    start(&d, reader, limits, arena, *bytes, error);
    return read_datum(&d, reader->root, value) && cut(&d.in, bytes, datum);
}

bool fm_avro_split(const fm_avro_reader *reader, const fm_limits *limits, fm_str *bytes, fm_str *datum,
                   fm_error *error) {
    fm_avro_cursor in = fm_avro_cursor_at(*bytes, limits, error);
    return fm_avro_skip(&in, reader->root->written) && cut(&in, bytes, datum);
}
