#include "worker/registry/registry.h"

#include <arpa/inet.h>
#include <pthread.h>

#include "core/codec/avro/logical.h"
#include "core/record/table.h"
#include "worker/clock.h"
#include "worker/registry/subject.h"

/* A run of messages with one unknown id costs a request this often, rather than one each. */
enum { MISS_LIFE_MS = 1000 };

struct fm_registry {
    pthread_mutex_t lock;
    fm_registry_http *http;
    fm_arena arena;
    fm_table schemas;
    struct {
        fm_buffer name;
        int64_t until_ms;
        fm_error error;
    } miss;
};

fm_registry *fm_registry_new(const fm_registry_settings *settings, fm_error *error) {
    fm_registry_http *http = fm_registry_http_new(settings, error);
    if (!http) return NULL;
    fm_registry *registry = FM_NEW(fm_registry);
    pthread_mutex_init(&registry->lock, NULL);
    registry->http = http;
    return registry;
}

void fm_registry_destroy(fm_registry *registry) {
    if (!registry) return;
    fm_registry_http_destroy(registry->http);
    fm_table_free(&registry->schemas);
    fm_buffer_free(&registry->miss.name);
    fm_arena_free(&registry->arena);
    pthread_mutex_destroy(&registry->lock);
    free(registry);
}

fm_registry_http *fm_registry_acquire(fm_registry *registry) {
    pthread_mutex_lock(&registry->lock);
    return registry->http;
}

void fm_registry_release(fm_registry *registry) {
    pthread_mutex_unlock(&registry->lock);
}

static fm_avro_schema *fetch_named(fm_registry_http *http, fm_str name, fm_error *error) {
    fm_arena arena = {0};
    uint32_t id;
    memcpy(&id, name.data + 1, sizeof id);
    bool is_guid = name.length == FM_SCHEMA_GUID_BYTES;
    const char *kind = is_guid ? "guid" : "id";
    fm_str text = is_guid ? fm_uuid_format(&arena, name.data + 1) : fm_arena_printf(&arena, "%u", ntohl(id));
    const char *path = fm_arena_printf(&arena, "/schemas/%ss/%s", kind, text.data).data;
    fm_registered found = {0};
    /* Registries take a larger id for a malformed request. */
    bool is_possible = is_guid || ntohl(id) <= INT32_MAX;
    if ((!is_possible || fm_registry_fetch(http, path, &found, error)) && !found.schema)
        fm_error_set(error, FM_E_UNKNOWN_SCHEMA, "the registry has no schema with the %s %s", kind,
                     text.data);
    fm_arena_free(&arena);
    return found.schema;
}

static const fm_avro_schema *learn(fm_registry *registry, fm_str name, fm_error *error) {
    if (fm_str_equal(name, fm_buffer_text(&registry->miss.name)) &&
        fm_uptime_ms() < registry->miss.until_ms) {
        *error = registry->miss.error;
        return NULL;
    }
    fm_avro_schema *schema = fetch_named(registry->http, name, error);
    if (schema) {
        fm_avro_schema_entrust(schema, &registry->arena);
        fm_table_put(&registry->schemas, fm_arena_copy(&registry->arena, name), schema);
    } else if (error->code == FM_E_UNKNOWN_SCHEMA) {
        registry->miss.name.length = 0;
        fm_buffer_add(&registry->miss.name, name);
        registry->miss.until_ms = fm_uptime_ms() + MISS_LIFE_MS;
        registry->miss.error = *error;
    }
    return schema;
}

const fm_avro_schema *fm_registry_schema(fm_registry *registry, fm_str name, fm_error *error) {
    fm_registry_acquire(registry);
    const fm_avro_schema *schema = fm_table_get(&registry->schemas, name);
    if (!schema) schema = learn(registry, name, error);
    fm_registry_release(registry);
    return schema;
}

static bool probe_subjects(fm_registry_http *http, const fm_output_settings *output, fm_error *error) {
    fm_arena arena = {0};
    bool found = true;
    for (size_t i = 0; found && output->latest_schema && i < output->targets.count; i++) {
        fm_registered latest;
        found =
            fm_subject_latest(http, fm_subject_for(&arena, output, output->targets.items[i]), &latest, error);
        fm_avro_schema_destroy(latest.schema);
    }
    fm_arena_free(&arena);
    return found;
}

bool fm_registry_probe(const fm_pipeline *pipeline, fm_error *error) {
    if (!pipeline->schema_registry.url.data) return true;
    const char *path = "/subjects?limit=1";
    fm_registry_http *http = fm_registry_http_new(&pipeline->schema_registry, error);
    fm_registry_reply reply;
    bool works = http && fm_registry_request(http, path, NULL, &reply, error) &&
                 (json_is_array(reply.body) || fm_registry_unexpected(http, path, &reply, error)) &&
                 probe_subjects(http, &pipeline->output, error);
    fm_registry_http_destroy(http);
    return works;
}
