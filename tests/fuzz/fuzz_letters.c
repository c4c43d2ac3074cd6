/* What `dlq` reads from its topics. Each line is a message of the error topic, as in
 * tests/formats/kafka-letter-v1.ndjson. Its key and value are also tried as a replay mark. */
#include "core/deadletter/letter_reader.h"
#include "core/deadletter/replay_mark.h"
#include "core/state/stored.h"
#include "tests/fuzz/support/mill.h"

static const char PIPELINE[] = "stages: [pivot: {field: /r}, merge: {name: gate, group_by: /r}, flatten]";

/* False if the line is no message. */
static bool read_message(fm_arena *arena, fm_str line, fm_message *message) {
    fm_value object;
    fm_error error;
    if (!fm_str_starts_with(line, FM_STR("{"))) return false;
    fm_str text = fm_arena_printf(arena, "{\"version\":1,\"topic\":\"dlq\",\"partition\":0,\"offset\":0,%.*s",
                                  (int)line.length - 1, line.data + 1);
    return fm_stored_read(arena, text, &object, &error) && fm_stored_read_message(arena, &object, message) &&
           fm_stored_read_bytes(arena, fm_map_get(&object, FM_STR("value")), &message->value);
}

static void check_shown(fm_arena *arena, const fm_letter *letter) {
    fm_buffer shown = {0};
    fm_letter_write_json(arena, letter, &shown);
    check_json(arena, fm_buffer_text(&shown));
    fm_buffer_free(&shown);
}

void fuzz_one(fm_arena *arena, fm_str input) {
    mill *self = mill_new(arena, mill_load(arena, fm_str_of(PIPELINE), 0));
    fm_letter_reader reader = {.pipeline = FM_STR("orders-flat")};
    bool goes_on = true;
    while (input.length && goes_on) {
        fm_message message;
        fm_letter letter;
        fm_error error;
        if (!read_message(arena, fuzz_take(arena, &input, '\n'), &message)) continue;
        fm_replay_mark_place(arena, message.key, &(fm_origin){0});
        fm_replay_mark_check(arena, message.value, &error);
        fm_letter_finding finding = fm_letter_reader_take(&reader, &message, &letter, &error);
        if (finding == FM_LETTER_UNREADABLE) check_error(&error);
        if (finding != FM_LETTER_WHOLE) continue;
        check_shown(arena, &letter);
        goes_on = mill_done(self, fm_engine_replay(self->engine, &letter));
    }
    if (goes_on) mill_done(self, fm_engine_end(self->engine));
    fm_letter_reader_free(&reader);
}
