#include "core/codec/avro/schema.h"

#include "core/codec/avro/defaults.h"
#include "core/codec/avro/parse.h"
#include "core/codec/avro/references.h"
#include "core/codec/avro/type_text.h"
#include "core/codec/json/json.h"

struct fm_avro_schema {
    fm_arena arena;
    const fm_type *type;
    fm_str text, canonical;
    uint64_t fingerprint;
};

static uint64_t crc_64_avro(fm_str bytes) {
    const uint64_t polynomial = 0xc15d213aa4d7a795U;
    uint64_t crc = polynomial;
    for (size_t i = 0; i < bytes.length; i++) {
        crc ^= (unsigned char)bytes.data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (polynomial & -(crc & 1));
    }
    return crc;
}

/* The end of the comment that starts at `at`, or NULL. */
static const char *comment_end(const char *at, const char *end) {
    if (end - at < 2 || at[0] != '/' || (at[1] != '/' && at[1] != '*')) return NULL;
    fm_str mark = at[1] == '*' ? FM_STR("*/") : FM_STR("\n");
    const char *found = memmem(at + 2, (size_t)(end - at - 2), mark.data, mark.length);
    return found ? found + mark.length : at[1] == '/' ? end : NULL;
}

/* Java reads comments in a schema. They become blanks, so that a mistake keeps its line and column. */
static void blank_comments(char *at, const char *end) {
    for (bool in_string = false; at < end;) {
        const char *past = in_string ? NULL : comment_end(at, end);
        if (!past && !in_string && *at == '/') return; /* No JSON has one here. */
        if (!past) {
            in_string ^= *at == '"';
            at += in_string && *at == '\\' && end - at > 1 ? 2 : 1;
        }
        for (; past && at < past; at++)
            if (*at != '\n') *at = ' ';
    }
}

static fm_str copy_as_json(fm_arena *arena, fm_str text) {
    if (!text.length) return FM_STR("");
    size_t skipped = fm_str_starts_with(text, FM_STR("\xEF\xBB\xBF")) ? 3 : 0;
    fm_str copy = fm_arena_copy(arena, (fm_str){text.data + skipped, text.length - skipped});
    blank_comments((char *)copy.data, copy.data + copy.length);
    return copy;
}

static const fm_type *parse_text(fm_avro_parser *parser, fm_str text, fm_value *json) {
    parser->text_number++;
    if (!fm_json_read(parser->arena, text, FM_MAX_DEPTH, json, parser->error)) return NULL;
    return fm_avro_parse(parser, json);
}

/* Adds their lengths to `*length`. */
static bool parse_references(fm_avro_parser *parser, const fm_str *texts, size_t count, size_t *length) {
    fm_table seen = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < count; i++) {
        if (fm_table_get(&seen, texts[i])) continue;
        fm_table_put(&seen, texts[i], &seen);
        *length += texts[i].length;
        valid = parse_text(parser, copy_as_json(parser->arena, texts[i]),
                           FM_ARENA_NEW(parser->arena, fm_value)) != NULL;
    }
    fm_table_free(&seen);
    return valid;
}

static void write_out(fm_avro_schema *schema, const fm_value *json, bool had_references) {
    fm_buffer text = {0};
    fm_avro_type_write_canonical(schema->type, &text);
    schema->canonical = fm_arena_copy(&schema->arena, fm_buffer_text(&text));
    schema->fingerprint = crc_64_avro(schema->canonical);
    if (had_references) {
        text.length = 0;
        fm_avro_inline_references(schema->type, json, &text);
        schema->text = fm_arena_copy(&schema->arena, fm_buffer_text(&text));
    }
    fm_buffer_free(&text);
}

fm_avro_schema *fm_avro_schema_compile(fm_str text, const fm_str *references, size_t reference_count,
                                       fm_error *error) {
    fm_avro_schema *schema = FM_NEW(fm_avro_schema);
    fm_avro_parser parser = {.arena = &schema->arena, .error = error};
    fm_value *json = FM_ARENA_NEW(&schema->arena, fm_value);
    size_t length = text.length;
    schema->text = copy_as_json(&schema->arena, text);
    if (parse_references(&parser, references, reference_count, &length))
        schema->type = parse_text(&parser, schema->text, json);
    if (schema->type) {
        fm_avro_encode_defaults(parser.arena, parser.finished.items, parser.finished.count, length);
        write_out(schema, json, reference_count > 0);
    } else {
        fm_error_set(error, FM_E_INVALID_AVRO, "not a valid Avro schema: %s", error->message);
        fm_avro_schema_destroy(schema);
        schema = NULL;
    }
    fm_table_free(&parser.named);
    free(parser.finished.items);
    return schema;
}

void fm_avro_schema_destroy(fm_avro_schema *schema) {
    if (!schema) return;
    fm_arena_free(&schema->arena);
    free(schema);
}

static void release(void *schema) {
    fm_avro_schema_destroy(schema);
}

void fm_avro_schema_entrust(fm_avro_schema *schema, fm_arena *owner) {
    fm_arena_defer(owner, release, schema);
}

const fm_type *fm_avro_schema_type(const fm_avro_schema *schema) {
    return schema->type;
}

fm_str fm_avro_schema_text(const fm_avro_schema *schema) {
    return schema->text;
}

fm_str fm_avro_schema_canonical(const fm_avro_schema *schema) {
    return schema->canonical;
}

uint64_t fm_avro_schema_fingerprint(const fm_avro_schema *schema) {
    return schema->fingerprint;
}
