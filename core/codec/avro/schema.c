#include "core/codec/avro/schema.h"

#include "core/codec/avro/compiled.h"
#include "core/codec/avro/type_text.h"
#include "core/codec/json.h"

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

static fm_str copy_without_bom(fm_arena *arena, fm_str text) {
    size_t skipped = fm_str_starts_with(text, FM_STR("\xEF\xBB\xBF")) ? 3 : 0;
    return text.length ? fm_arena_copy(arena, (fm_str){text.data + skipped, text.length - skipped})
                       : FM_STR("");
}

static const fm_type *parse_text(fm_avro_parser *parser, fm_str text) {
    fm_value *json = FM_ARENA_NEW(parser->arena, fm_value);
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
        valid = parse_text(parser, copy_without_bom(parser->arena, texts[i])) != NULL;
    }
    fm_table_free(&seen);
    return valid;
}

static void write_out(fm_avro_schema *schema, bool had_references) {
    fm_buffer text = {0};
    fm_avro_type_write_canonical(schema->type, &text);
    schema->canonical = fm_arena_copy(&schema->arena, fm_buffer_text(&text));
    schema->fingerprint = crc_64_avro(schema->canonical);
    if (had_references) {
        text.length = 0;
        fm_avro_type_write(schema->type, &text);
        schema->text = fm_arena_copy(&schema->arena, fm_buffer_text(&text));
    }
    fm_buffer_free(&text);
}

fm_avro_schema *fm_avro_schema_compile(fm_str text, const fm_str *references, size_t reference_count,
                                       fm_error *error) {
    fm_avro_schema *schema = FM_NEW(fm_avro_schema);
    fm_avro_parser parser = {.arena = &schema->arena, .error = error};
    size_t length = text.length;
    schema->text = copy_without_bom(&schema->arena, text);
    if (parse_references(&parser, references, reference_count, &length))
        schema->type = parse_text(&parser, schema->text);
    if (schema->type) {
        fm_avro_encode_defaults(&parser, length);
        write_out(schema, reference_count > 0);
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

fm_str fm_avro_original_name(const fm_type *record, size_t field) {
    return fm_avro_node_of(record)->fields[field].original_name;
}
