#include "tests/simulator/checker.h"

#include "core/codec/json/json.h"
#include "core/deadletter/letter_parts.h"
#include "core/engine/engine.h"

#include <inttypes.h>

static const char *const written_topics[] = {SIM_OUTPUT, SIM_LETTERS};

typedef void visitor(void *context, const char *topic, int32_t partition, const fm_message *message);

static void visit_written(const sim_cluster *cluster, visitor *visit, void *context) {
    for (size_t i = 0; i < FM_COUNT(written_topics); i++) {
        const sim_partition *partition;
        for (int32_t number = 0; (partition = sim_find_partition(cluster, written_topics[i], number));
             number++) {
            SIM_EACH_MESSAGE(message, partition) {
                visit(context, written_topics[i], number, message);
            }
        }
    }
}

static void count_ids(void *context, const char *topic, int32_t partition, const fm_message *message) {
    (void)topic;
    (void)partition;
    int *counts = context;
    for (const char *at = message->value.data; at && (at = strchr(at, '#'));)
        counts[strtol(++at, NULL, 10)]++;
}

bool sim_check_ids(const sim_cluster *cluster, int records, int max_copies, fm_error *failure) {
    int *counts = fm_alloc_zeroed((size_t)records + 1, sizeof *counts), id = 0;
    visit_written(cluster, count_ids, counts);
    while (id < records && counts[id] > 0 && counts[id] <= max_copies)
        id++;
    if (id < records) fm_error_set(failure, FM_OK, "record #%d came out %d times", id, counts[id]);
    free(counts);
    return id == records;
}

typedef struct {
    fm_str place, content; /* Order is kept within a place. */
    size_t sequence;
} item;

typedef struct {
    const sim_cluster *cluster;
    bool keeps_order;
    fm_arena arena;
    fm_buffer text;
    FM_VECTOR(item) items;
} transcript;

static void add_part(fm_buffer *text, fm_str part) {
    fm_buffer_add(text, part.data ? part : FM_STR("(none)"));
    fm_buffer_add_byte(text, '|');
}

static void transcribe(void *context, const char *topic, int32_t partition, const fm_message *message) {
    transcript *into = context;
    const fm_header *source = fm_message_header(message, FM_STR("source"));
    into->text.length = 0;
    add_part(&into->text, message->key);
    add_part(&into->text, message->value);
    for (size_t i = 0; i < message->header_count; i++) {
        add_part(&into->text, message->headers[i].name);
        add_part(&into->text, message->headers[i].value);
    }
    if (into->keeps_order && strcmp(topic, SIM_OUTPUT) == 0)
        fm_buffer_printf(&into->text, "%" PRId64, message->timestamp_ms);
    fm_str from = source ? source->value : FM_STR("?");
    FM_ARENA_PUSH(
        &into->arena, into->items,
        (item){fm_arena_printf(&into->arena, "%s %d, from %.*s", topic, partition, FM_STR_ARG(from)),
               fm_arena_copy(&into->arena, fm_buffer_text(&into->text)),
               into->keeps_order ? into->items.count : 0});
}

static void expect(transcript *expected, const char *topic, const fm_message *message) {
    int32_t count = sim_find_topic(expected->cluster, topic)->settings.partitions;
    transcribe(expected, topic,
               message->key.data ? sim_partition_of(message->key, count) : message->origin.partition % count,
               message);
}

static void expect_result(void *context, const fm_result *result) {
    expect(context, SIM_OUTPUT, &result->message);
}

static void expect_letter_part(void *context, const fm_message *part) {
    expect(context, SIM_LETTERS, part);
}

static void expect_letter(void *context, const fm_letter *letter) {
    fm_letter_send_parts(&((transcript *)context)->arena, letter, SIZE_MAX, FM_STR(""), expect_letter_part,
                         context);
}

static void run_as_files(const sim_deployment *deployment, transcript *expected) {
    const fm_pipeline *pipeline = deployment->pipeline;
    fm_engine *engine =
        fm_engine_new(pipeline, fm_json_decoder(&pipeline->limits), fm_json_encoder(),
                      (fm_sink){.context = expected, .result = expect_result, .letter = expect_letter});
    const sim_partition *partition;
    for (int32_t number = 0; (partition = sim_find_partition(deployment->cluster, SIM_INPUT, number));
         number++) {
        SIM_EACH_MESSAGE(message, partition) {
            if (fm_engine_feed(engine, message) != FM_DONE) abort();
        }
        if (fm_engine_end_file(engine) != FM_DONE) abort();
    }
    if (fm_engine_end(engine) != FM_DONE) abort();
    fm_engine_destroy(engine);
}

static int by_place(const void *left, const void *right) {
    const item *a = left, *b = right;
    int order = fm_str_compare(a->place, b->place);
    if (!order) order = (a->sequence > b->sequence) - (a->sequence < b->sequence);
    return order ? order : fm_str_compare(a->content, b->content);
}

static item item_at(const transcript *from, size_t at) {
    return at < from->items.count ? from->items.items[at] : (item){FM_STR("the end"), FM_STR("nothing"), 0};
}

bool sim_check_against_files(const sim_deployment *deployment, bool keeps_order, fm_error *failure) {
    transcript expected = {.cluster = deployment->cluster, .keeps_order = keeps_order}, found = expected;
    transcript *both[] = {&expected, &found};
    run_as_files(deployment, &expected);
    visit_written(deployment->cluster, transcribe, &found);
    for (size_t i = 0; i < FM_COUNT(both); i++)
        if (both[i]->items.count) qsort(both[i]->items.items, both[i]->items.count, sizeof(item), by_place);
    bool is_same = true;
    for (size_t i = 0; is_same && i < FM_MAX(expected.items.count, found.items.count); i++) {
        item wanted = item_at(&expected, i), got = item_at(&found, i);
        is_same = (fm_str_equal(wanted.place, got.place) && fm_str_equal(wanted.content, got.content)) ||
                  fm_fail(failure, FM_OK, "expected in %s: %s\n  found in %s: %s", wanted.place.data,
                          wanted.content.data, got.place.data, got.content.data);
    }
    for (size_t i = 0; i < FM_COUNT(both); i++) {
        fm_arena_free(&both[i]->arena);
        fm_buffer_free(&both[i]->text);
    }
    return is_same;
}
