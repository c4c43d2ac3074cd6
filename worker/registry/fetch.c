#include "worker/registry/fetch.h"

#include <inttypes.h>

#include "core/record/table.h"

enum { MOST_REFERENCES = 1000, NO_SUBJECT = 40401, NO_SCHEMA = 40403 };

typedef struct {
    fm_registry_http *http;
    fm_arena arena;
    fm_table seen;           /* The paths of references. */
    FM_VECTOR(fm_str) texts; /* Each after those that it needs. */
    fm_error *error;
} gathering;

static const char *version_path(fm_arena *arena, fm_str subject, int64_t version) {
    return fm_subject_path(arena, subject,
                           version == FM_LATEST_VERSION
                               ? "/versions/latest"
                               : fm_arena_printf(arena, "/versions/%" PRId64, version).data);
}

static fm_str text_member(const json_t *object, const char *name) {
    const json_t *member = json_object_get(object, name);
    return (fm_str){json_string_value(member), json_string_length(member)};
}

/* A registry that knows no GUIDs lacks the route, and has no such schema either. */
static bool is_absent(const char *path, const fm_registry_reply *reply) {
    return (reply->error_code >= NO_SUBJECT && reply->error_code <= NO_SCHEMA) ||
           (reply->status == 404 && fm_str_starts_with(fm_str_of(path), FM_STR("/schemas/guids/")));
}

static bool gather(gathering *g, const char *path, fm_registered *found, bool *exists);

static bool gather_references(gathering *g, const json_t *references) {
    size_t count = json_array_size(references);
    fm_str *paths = FM_ARENA_ARRAY(&g->arena, fm_str, count);
    /* The next request ends the reply's life. */
    for (size_t i = 0; i < count; i++) {
        const json_t *reference = json_array_get(references, i);
        paths[i] = fm_str_of(version_path(&g->arena, text_member(reference, "subject"),
                                          json_integer_value(json_object_get(reference, "version"))));
    }
    for (size_t i = 0; i < count; i++) {
        if (fm_table_get(&g->seen, paths[i])) continue;
        fm_table_put(&g->seen, paths[i], g);
        if (g->seen.count > MOST_REFERENCES)
            return fm_fail(g->error, FM_E_UNKNOWN_SCHEMA, "it has more than %d references", MOST_REFERENCES);
        bool exists;
        if (!gather(g, paths[i].data, &(fm_registered){0}, &exists)) return false;
        if (!exists)
            return fm_fail(g->error, FM_E_UNKNOWN_SCHEMA, "it refers to %s, which is gone", paths[i].data);
    }
    return true;
}

static bool gather(gathering *g, const char *path, fm_registered *found, bool *exists) {
    fm_registry_reply reply;
    if (!fm_registry_request(g->http, path, NULL, &reply, g->error)) return false;
    *exists = !is_absent(path, &reply);
    if (!*exists) return true;
    fm_str text = fm_arena_copy(&g->arena, text_member(reply.body, "schema"));
    if (reply.status != 200 || !text.data) return fm_registry_unexpected(g->http, path, &reply, g->error);
    fm_str type = text_member(reply.body, "schemaType");
    if (type.length && !fm_str_equal(type, FM_STR("AVRO")))
        return fm_fail(g->error, FM_E_UNKNOWN_SCHEMA, "it is %s, not Avro", type.data);
    found->id = (int32_t)json_integer_value(json_object_get(reply.body, "id"));
    found->version = json_integer_value(json_object_get(reply.body, "version"));
    if (!gather_references(g, json_object_get(reply.body, "references"))) return false;
    FM_ARENA_PUSH(&g->arena, g->texts, text);
    return true;
}

bool fm_registry_fetch(fm_registry_http *http, const char *path, fm_registered *found, fm_error *error) {
    gathering g = {.http = http, .error = error};
    bool exists;
    *found = (fm_registered){0};
    bool done = gather(&g, path, found, &exists);
    if (done && exists) {
        size_t last = g.texts.count - 1;
        found->schema = fm_avro_schema_compile(g.texts.items[last], g.texts.items, last, error);
        done = found->schema != NULL;
    }
    if (!done && error->code < FM_E_UNAVAILABLE)
        fm_error_set(error, FM_E_UNKNOWN_SCHEMA, "the registry's %s cannot be used: %s", path,
                     error->message);
    fm_table_free(&g.seen);
    fm_arena_free(&g.arena);
    return done;
}

bool fm_registry_fetch_version(fm_registry_http *http, fm_str subject, int64_t version, fm_registered *found,
                               fm_error *error) {
    fm_arena arena = {0};
    bool done = fm_registry_fetch(http, version_path(&arena, subject, version), found, error);
    fm_arena_free(&arena);
    return done;
}
