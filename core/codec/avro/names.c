#include "core/codec/avro/names.h"

#include <stdio.h>

const char *fm_avro_base_name(fm_base_type base) {
    static const char *const names[] = {
        [FM_TYPE_NULL] = "null",   [FM_TYPE_BOOLEAN] = "boolean", [FM_TYPE_INT] = "int",
        [FM_TYPE_LONG] = "long",   [FM_TYPE_FLOAT] = "float",     [FM_TYPE_DOUBLE] = "double",
        [FM_TYPE_BYTES] = "bytes", [FM_TYPE_STRING] = "string",   [FM_TYPE_RECORD] = "record",
        [FM_TYPE_ENUM] = "enum",   [FM_TYPE_ARRAY] = "array",     [FM_TYPE_MAP] = "map",
        [FM_TYPE_UNION] = "union", [FM_TYPE_FIXED] = "fixed",
    };
    return names[base];
}

const char *fm_avro_logical_name(fm_logical_type logical) {
    static const char *const names[FM_LOGICAL_COUNT] = {
        [FM_LOGICAL_DECIMAL] = "decimal",
        [FM_LOGICAL_BIG_DECIMAL] = "big-decimal",
        [FM_LOGICAL_UUID] = "uuid",
        [FM_LOGICAL_DATE] = "date",
        [FM_LOGICAL_TIME_MILLIS] = "time-millis",
        [FM_LOGICAL_TIME_MICROS] = "time-micros",
        [FM_LOGICAL_TIMESTAMP_MILLIS] = "timestamp-millis",
        [FM_LOGICAL_TIMESTAMP_MICROS] = "timestamp-micros",
        [FM_LOGICAL_TIMESTAMP_NANOS] = "timestamp-nanos",
        [FM_LOGICAL_LOCAL_TIMESTAMP_MILLIS] = "local-timestamp-millis",
        [FM_LOGICAL_LOCAL_TIMESTAMP_MICROS] = "local-timestamp-micros",
        [FM_LOGICAL_LOCAL_TIMESTAMP_NANOS] = "local-timestamp-nanos",
        [FM_LOGICAL_DURATION] = "duration",
    };
    return names[logical];
}

const char *fm_avro_origin_name(fm_type_origin origin) {
    static const char *const names[FM_TYPE_ORIGIN_COUNT] = {
        [FM_TYPE_COMPUTED] = "computed", [FM_TYPE_UNIT_OPEN] = "unit_open", [FM_TYPE_READ] = "read"};
    return names[origin];
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_name_byte(char byte) {
    return byte == '_' || is_digit(byte) || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

fm_str fm_avro_legal_name(fm_arena *arena, fm_str name) {
    char *legal = fm_arena_alloc(arena, name.length + 1);
    size_t length = 0;
    if (!name.length || is_digit(name.data[0])) legal[length++] = '_';
    for (size_t i = 0; i < name.length; i++) {
        if (is_name_byte(name.data[i]))
            legal[length++] = name.data[i];
        else if (i == 0 || is_name_byte(name.data[i - 1]))
            legal[length++] = '_';
    }
    return (fm_str){legal, length};
}

bool fm_avro_is_legal_name(fm_str name) {
    for (size_t i = 0; i < name.length; i++)
        if (!is_name_byte(name.data[i])) return false;
    return name.length && !is_digit(name.data[0]);
}

static bool is_primitive(fm_str name) {
    for (fm_base_type base = FM_TYPE_NULL; base <= FM_TYPE_STRING; base++)
        if (fm_str_equal(name, fm_str_of(fm_avro_base_name(base)))) return true;
    return false;
}

/* Takes the text before the next dot, and the dot. After the last part, `rest` is absent. */
static fm_str take_part(fm_str *rest) {
    const char *dot = memchr(rest->data, '.', rest->length);
    fm_str part = {rest->data, dot ? (size_t)(dot - rest->data) : rest->length};
    *rest = dot ? (fm_str){dot + 1, rest->length - part.length - 1} : (fm_str){0};
    return part;
}

bool fm_avro_is_legal_full_name(fm_str name) {
    for (fm_str rest = name; rest.data;)
        if (!fm_avro_is_legal_name(take_part(&rest))) return false;
    return name.data && !is_primitive(fm_avro_short_name(name));
}

fm_str fm_avro_legal_full_name(fm_arena *arena, fm_str name) {
    char *start = fm_arena_alloc(arena, 2 * name.length + 2), *end = start;
    for (fm_str rest = name; rest.data;) {
        fm_str part = fm_avro_legal_name(arena, take_part(&rest));
        end = mempcpy(end, part.data, part.length);
        if (rest.data)
            *end++ = '.';
        else if (is_primitive(part))
            *end++ = '_';
    }
    return (fm_str){start, (size_t)(end - start)};
}

static bool starts_like_an_escape(const char *at, const char *end) {
    if (end - at < 2 || at[0] != '_' || (at[1] != 'u' && at[1] != 'U')) return false;
    ptrdiff_t length = at[1] == 'u' ? 6 : 10;
    if (end - at < length) return false;
    for (ptrdiff_t i = 2; i < length; i++)
        if (!is_digit(at[i]) && (at[i] < 'a' || at[i] > 'f')) return false;
    return true;
}

static uint32_t take_code_point(const char **at, const char *end) {
    size_t length = fm_utf8_character(*at, end);
    uint32_t point = (unsigned char)*(*at)++ & (length > 1 ? 0x7FU >> length : 0xFFU);
    for (size_t i = 1; i < length; i++)
        point = point << 6 | ((unsigned char)*(*at)++ & 0x3FU);
    return point;
}

fm_str fm_avro_escaped_name(fm_arena *arena, fm_str name) {
    /* No character is spelled so: U+0000 takes the short form. */
    if (!name.length) return FM_STR("_U00000000");
    size_t size = strlen("_u0000") * name.length + 1, length = 0;
    char *escaped = fm_arena_alloc(arena, size);
    for (const char *at = name.data, *end = at + name.length; at < end;) {
        if (is_name_byte(*at) && !(at == name.data && is_digit(*at)) && !starts_like_an_escape(at, end)) {
            escaped[length++] = *at++;
            continue;
        }
        uint32_t point = take_code_point(&at, end);
        length +=
            (size_t)snprintf(escaped + length, size - length, point > 0xFFFF ? "_U%08x" : "_u%04x", point);
    }
    return (fm_str){escaped, length};
}

bool fm_avro_stands_in(fm_str name, fm_str wanted) {
    int64_t number;
    return name.length > wanted.length + 1 && fm_str_starts_with(name, wanted) &&
           name.data[wanted.length] == '_' &&
           fm_str_to_int64((fm_str){name.data + wanted.length + 1, name.length - wanted.length - 1}, &number);
}

fm_avro_name_match fm_avro_match_name(const fm_type *type, const fm_type *own) {
    fm_str name = fm_avro_source_name(type), own_name = fm_avro_source_name(own);
    if (fm_str_equal(name, own_name)) return FM_AVRO_SAME_NAME;
    fm_str short_name = fm_avro_short_name(name);
    bool is_namesake = fm_str_equal(short_name, fm_avro_short_name(own_name));
    fm_avro_name_match match =
        is_namesake || fm_avro_stands_in(name, own_name) ? FM_AVRO_NAMESAKE : FM_AVRO_OTHER_NAME;
    for (size_t i = 0; own->twins && i < own->twins->length; i++) {
        fm_str twin = fm_text(&own->twins->items[i]);
        if (fm_str_equal(twin, own_name) || !fm_str_equal(fm_avro_short_name(twin), short_name)) continue;
        if (!is_namesake || fm_str_equal(twin, name)) return FM_AVRO_TWIN_NAME;
        match = FM_AVRO_OTHER_NAME; /* It is the twin's namesake just as much. */
    }
    return match;
}
