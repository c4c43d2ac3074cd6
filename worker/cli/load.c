#include "worker/cli/load.h"

#include "core/base/keyword.h"
#include "worker/cli/client_flags.h"
#include "worker/cli/stage_flags.h"
#include "worker/file/settings_file.h"
#include "worker/monitor/log.h"

static const char *variable(void *context, const char *name) {
    (void)context;
    return getenv(name);
}

static const char *locate(void *context, fm_arena *arena, const char *name) {
    const fm_str *folder = context;
    return fm_arena_printf(arena, "%.*s%s", name[0] == '/' ? 0 : (int)folder->length, folder->data, name)
        .data;
}

static fm_str read_file(void *context, fm_arena *arena, const char *path, const char **reason) {
    (void)context;
    return fm_settings_file_read(arena, path, reason);
}

static void log_report(fm_str report) {
    while (report.length) {
        fm_str line = {report.data, strcspn(report.data, "\n")};
        bool is_warning = memmem(line.data, line.length, ": warning: ", strlen(": warning: "));
        fm_log_diagnostic(is_warning ? FM_LOG_WARNING : FM_LOG_ERROR, line);
        report = (fm_str){report.data + line.length + 1, report.length - line.length - 1};
    }
}

static void hide_secret_properties(fm_properties properties) {
    for (size_t i = 0; i < properties.count; i++)
        if (fm_keyword_names_secret(properties.items[i].name))
            fm_log_hide(fm_str_of(properties.items[i].value));
}

static void hide_secrets(const fm_pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->secrets.count; i++)
        fm_log_hide(pipeline->secrets.items[i]);
    hide_secret_properties(pipeline->kafka.properties);
    hide_secret_properties(pipeline->kafka.consumer);
    hide_secret_properties(pipeline->kafka.producer);
    hide_secret_properties(pipeline->schema_registry.headers);
    fm_log_hide(pipeline->schema_registry.password);
    fm_log_hide(pipeline->schema_registry.token);
    fm_log_hide(pipeline->schema_registry.oauth.client_secret);
}

/* `folder` is empty or ends with a slash. */
static fm_pipeline *compile(fm_str yaml, const char *shown_name, fm_str folder, unsigned use,
                            fm_buffer *report) {
    fm_host host = {&folder, variable, locate, read_file};
    return fm_pipeline_load(yaml, shown_name, use, &host, report);
}

/* Takes over the report. */
static fm_pipeline *finish(fm_pipeline *pipeline, fm_buffer report, const fm_arguments *arguments) {
    log_report(fm_buffer_text(&report));
    fm_buffer_free(&report);
    if (!pipeline) return NULL;
    hide_secrets(pipeline);
    if (!arguments || fm_client_flags_apply(arguments, pipeline)) return pipeline;
    fm_pipeline_destroy(pipeline);
    return NULL;
}

static fm_pipeline *load(fm_str yaml, const char *shown_name, fm_str folder, unsigned use,
                         const fm_arguments *arguments) {
    fm_buffer report = {0};
    fm_pipeline *pipeline = compile(yaml, shown_name, folder, use, &report);
    return finish(pipeline, report, arguments);
}

fm_pipeline *fm_cli_load_stages(const fm_arguments *arguments) {
    fm_buffer yaml = {0}, report = {0}, shown = {0};
    fm_stage_flags_write(arguments, &yaml);
    fm_pipeline *pipeline = compile(fm_buffer_text(&yaml), "", FM_STR(""), 0, &report);
    fm_stage_flags_locate(arguments, fm_buffer_text(&report), &shown);
    fm_buffer_free(&yaml);
    fm_buffer_free(&report);
    return finish(pipeline, shown, arguments);
}

fm_pipeline *fm_cli_load_text(fm_str yaml, const char *shown_name, unsigned use,
                              const fm_arguments *arguments) {
    return load(yaml, shown_name, FM_STR(""), use, arguments);
}

fm_pipeline *fm_cli_load_pipeline(const char *path, unsigned use, const fm_arguments *arguments) {
    fm_arena arena = {0};
    const char *reason, *slash = strrchr(path, '/');
    fm_str yaml = fm_settings_file_read(&arena, path, &reason);
    fm_pipeline *pipeline = NULL;
    if (yaml.data)
        pipeline = load(yaml, path, (fm_str){path, slash ? (size_t)(slash + 1 - path) : 0}, use, arguments);
    else
        fm_log(FM_LOG_ERROR, "cannot read the pipeline %s: %s", path, reason);
    fm_arena_free(&arena);
    return pipeline;
}
