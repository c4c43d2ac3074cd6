/* The input is a pipeline file, a form feed, and a JSON message on each line. */
#include "tests/fuzz/support/mill.h"

enum { MOST_MESSAGES = 16 };

static fm_message next_message(fm_arena *arena, fm_str *rest, int64_t offset) {
    fm_message message = {.key = FM_STR("key"),
                          .value = fuzz_take(arena, rest, '\n'),
                          .timestamp_ms = 1000 * offset,
                          .origin = {FM_STR("in"), 0, offset}};
    if (!message.value.length) message.value.data = NULL;
    return message;
}

static void run_as_file(mill *self, fm_str rest) {
    for (int64_t offset = 0; rest.length && offset < MOST_MESSAGES; offset++) {
        fm_message message = next_message(self->arena, &rest, offset);
        if (!mill_done(self, fm_engine_feed(self->engine, &message))) return;
    }
    mill_done(self, fm_engine_end(self->engine));
}

static void run_as_stream(mill *self, fm_str rest) {
    const fm_merge *merge = self->pipeline->stateful_merge->config;
    fm_lane *groups = mill_restore(self, (mill_log){0}), *input = groups;
    if (merge->scope == FM_SCOPE_ALL) input = fm_stream_open_lane(self->engine, FM_STR("in"), 0, FM_NO_TIME);
    for (int64_t offset = 0; rest.length && offset < MOST_MESSAGES; offset++) {
        fm_message message = next_message(self->arena, &rest, offset);
        if (!mill_done(self, fm_stream_feed(self->engine, input, &message, INT64_MAX))) return;
    }
    for (size_t i = 0; i < self->hand_overs.count; i++) {
        fm_message message = {.value = self->hand_overs.items[i].value, .origin.source = MILL_REPARTITION};
        if (!mill_done(self, fm_stream_feed(self->engine, groups, &message, INT64_MAX))) return;
    }
    mill_check_state(self, groups);
}

void fuzz_one(fm_arena *arena, fm_str input) {
    fm_str yaml = fuzz_take(arena, &input, '\f');
    const fm_pipeline *pipeline = mill_load(arena, yaml, FM_USE_KAFKA_IF_NAMED | FM_USE_TESTS);
    if (!pipeline) return;
    run_as_file(mill_new(arena, pipeline), input);
    if (pipeline->stateful_merge) run_as_stream(mill_new(arena, pipeline), input);
}
