#include "worker/cli/client_flags.h"

#include <ctype.h>

#include "core/base/keyword.h"
#include "worker/cli/arguments.h"
#include "worker/file/settings_file.h"
#include "worker/monitor/log.h"

static void forget(fm_properties *properties, const char *name) {
    size_t kept = 0;
    for (size_t i = 0; i < properties->count; i++) {
        const char *other = properties->items[i].name;
        if (strcmp(other, name) != 0 &&
            !(fm_property_names_brokers(other) && fm_property_names_brokers(name)))
            properties->items[kept++] = properties->items[i];
    }
    properties->count = kept;
}

static void override(fm_pipeline *pipeline, const char *name, fm_str value) {
    fm_kafka_settings *kafka = &pipeline->kafka;
    forget(&kafka->properties, name);
    forget(&kafka->consumer, name);
    forget(&kafka->producer, name);
    if (fm_keyword_names_secret(name)) fm_log_hide(value);
    value = fm_arena_copy(&pipeline->arena, value);
    if (fm_property_names_brokers(name))
        kafka->brokers = value;
    else
        FM_ARENA_PUSH(&pipeline->arena, kafka->properties, (fm_property){name, value.data});
}

static fm_str trimmed(const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return (fm_str){start, (size_t)(end - start)};
}

static bool assign(fm_pipeline *pipeline, fm_str line) {
    const char *equals = memchr(line.data, '=', line.length);
    if (!equals || equals == line.data) return false;
    override(pipeline, fm_arena_copy(&pipeline->arena, trimmed(line.data, equals)).data,
             trimmed(equals + 1, line.data + line.length));
    return true;
}

static bool assign_file(fm_pipeline *pipeline, const char *path) {
    const char *reason;
    fm_str text = fm_settings_file_read(&pipeline->arena, path, &reason);
    if (!text.data) {
        fm_log(FM_LOG_ERROR, "cannot read %s: %s", path, reason);
        return false;
    }
    const char *at = text.data + (fm_str_starts_with(text, FM_STR("\xEF\xBB\xBF")) ? 3 : 0);
    for (int number = 1; *at; number++) {
        const char *end = strchrnul(at, '\n');
        fm_str line = trimmed(at, end);
        at = *end ? end + 1 : end;
        if (!line.length || line.data[0] == '#' || assign(pipeline, line)) continue;
        /* The line may be a secret, so it is not shown. */
        fm_log(FM_LOG_ERROR, "%s:%d: expected NAME=VALUE", path, number);
        return false;
    }
    return true;
}

bool fm_client_flags_apply(const fm_arguments *arguments, fm_pipeline *pipeline) {
    const fm_properties *shared = &pipeline->kafka.properties;
    for (size_t i = 0; i < shared->count; i++)
        if (fm_property_names_brokers(shared->items[i].name))
            override(pipeline, shared->items[i].name, fm_str_of(shared->items[i].value));
    for (size_t i = 0; i < fm_flag_count(arguments, "properties-file"); i++)
        if (!assign_file(pipeline, fm_flag_at(arguments, "properties-file", i))) return false;
    for (size_t i = 0; i < fm_flag_count(arguments, "property"); i++) {
        if (assign(pipeline, fm_str_of(fm_flag_at(arguments, "property", i)))) continue;
        fm_log(FM_LOG_ERROR, "-X takes NAME=VALUE, such as -X security.protocol=ssl");
        return false;
    }
    const char *brokers = fm_flag_text(arguments, "brokers");
    if (brokers) override(pipeline, "bootstrap.servers", fm_str_of(brokers));
    return true;
}
