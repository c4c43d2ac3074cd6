#include "worker/registry/references.h"

#include "core/base/table.h"

typedef struct {
    fm_arena arena;
    fm_table shared; /* By full name. */
    bool collects;   /* Whether the text in hand is a reference. */
} folder;

static json_t *load(fm_str text) {
    return json_loadb(text.data, text.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static fm_str full_name(folder *f, const json_t *type, const char *name, fm_str space) {
    const char *own_space = json_string_value(json_object_get(type, "namespace"));
    if (own_space) space = fm_str_of(own_space);
    if (strchr(name, '.') || !space.length) return fm_arena_copy(&f->arena, fm_str_of(name));
    return fm_arena_printf(&f->arena, "%.*s.%s", FM_STR_ARG(space), name);
}

static json_t *fold(folder *f, json_t *type, fm_str space);

static void fold_member(folder *f, json_t *object, const char *key, fm_str space) {
    json_t *name = fold(f, json_object_get(object, key), space);
    if (name) json_object_set_new(object, key, name);
}

/* The name that replaces `type`, or NULL once its parts are folded. */
static json_t *fold(folder *f, json_t *type, fm_str space) {
    for (size_t i = 0; i < json_array_size(type); i++) {
        json_t *name = fold(f, json_array_get(type, i), space);
        if (name) json_array_set_new(type, i, name);
    }
    if (!json_is_object(type)) return NULL;
    const char *name = json_string_value(json_object_get(type, "name"));
    if (name) {
        fm_str full = full_name(f, type, name, space);
        if (fm_table_get(&f->shared, full)) return json_string(full.data);
        if (f->collects) fm_table_put(&f->shared, full, f);
        const char *dot = strrchr(full.data, '.');
        space = (fm_str){full.data, dot ? (size_t)(dot - full.data) : 0};
    }
    const json_t *fields = json_object_get(type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        fold_member(f, json_array_get(fields, i), "type", space);
    fold_member(f, type, "items", space);
    fold_member(f, type, "values", space);
    return NULL;
}

static bool is_same(const fm_avro_schema *schema, const char *text, const fm_str *references, size_t count) {
    fm_avro_schema *folded = fm_avro_schema_compile(fm_str_of(text), references, count, &(fm_error){0});
    bool same = folded && fm_str_equal(fm_avro_schema_canonical(folded), fm_avro_schema_canonical(schema));
    fm_avro_schema_destroy(folded);
    return same;
}

json_t *fm_references_fold(const fm_avro_schema *schema, const fm_str *references, size_t count) {
    folder f = {.collects = true};
    for (size_t i = 0; i < count; i++) {
        json_t *reference = load(references[i]);
        json_decref(fold(&f, reference, FM_STR("")));
        json_decref(reference);
    }
    f.collects = false;
    json_t *root = load(fm_avro_schema_text(schema));
    json_decref(fold(&f, root, FM_STR("")));
    char *text = json_dumps(root, JSON_COMPACT | JSON_ENCODE_ANY);
    json_t *folded = text && is_same(schema, text, references, count) ? json_string(text) : NULL;
    free(text);
    json_decref(root);
    fm_table_free(&f.shared);
    fm_arena_free(&f.arena);
    return folded;
}
