#include "worker/monitor/log.h"

#include <jansson.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "core/base/arena.h"
#include "core/config/secret.h"

static const char *const level_names[] = {
    [FM_LOG_INFO] = "info", [FM_LOG_WARNING] = "warning", [FM_LOG_ERROR] = "error"};

static struct {
    pthread_mutex_t lock;
    fm_log_format format;
    fm_arena arena;
    FM_VECTOR(fm_str) secrets;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

void fm_log_set_format(fm_log_format format) {
    pthread_mutex_lock(&state.lock);
    state.format = format;
    pthread_mutex_unlock(&state.lock);
}

void fm_log_hide(fm_str secret) {
    if (!secret.length) return;
    pthread_mutex_lock(&state.lock);
    FM_ARENA_PUSH(&state.arena, state.secrets, fm_arena_copy(&state.arena, secret));
    pthread_mutex_unlock(&state.lock);
}

void fm_log_mask(fm_str text, fm_buffer *out) {
    pthread_mutex_lock(&state.lock);
    fm_secrets_mask(text, state.secrets.items, state.secrets.count, out);
    pthread_mutex_unlock(&state.lock);
}

static void add_time(fm_buffer *out) {
    struct timespec now;
    struct tm parts;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    fm_buffer_printf(out, "%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

static void add_json(fm_log_level level, const char *message, fm_buffer *line) {
    fm_buffer time = {0};
    add_time(&time);
    json_t *event =
        json_pack("{s:s, s:s, s:s}", "time", time.data, "level", level_names[level], "message", message);
    char *text = json_dumps(event, JSON_COMPACT);
    fm_buffer_add(line, fm_str_of(text));
    free(text);
    json_decref(event);
    fm_buffer_free(&time);
}

static void add_prefix(fm_log_level level, fm_buffer *line) {
    if (state.format == FM_LOG_TEXT) {
        add_time(line);
        fm_buffer_printf(line, " %-7s ", level_names[level]);
        return;
    }
    fm_buffer_add(line, FM_STR("flatmill: "));
    if (level != FM_LOG_INFO) fm_buffer_printf(line, "%s: ", level_names[level]);
}

static void write_event(fm_log_level level, fm_str text, bool prefixed) {
    fm_buffer masked = {0}, message = {0}, line = {0};
    fm_log_mask(text, &masked);
    fm_buffer_add_printable(&message, fm_buffer_text(&masked));
    pthread_mutex_lock(&state.lock);
    if (state.format == FM_LOG_JSON) {
        fm_buffer_add_byte(&message, '\0');
        add_json(level, message.data, &line);
    } else {
        if (prefixed) add_prefix(level, &line);
        fm_buffer_add(&line, fm_buffer_text(&message));
    }
    fm_buffer_add_byte(&line, '\n');
    fwrite(line.data, 1, line.length, stderr);
    pthread_mutex_unlock(&state.lock);
    fm_buffer_free(&masked);
    fm_buffer_free(&message);
    fm_buffer_free(&line);
}

void fm_log(fm_log_level level, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) abort();
    va_end(arguments);
    write_event(level, fm_str_of(text), true);
    free(text);
}

void fm_log_diagnostic(fm_log_level level, fm_str line) {
    write_event(level, line, false);
}
