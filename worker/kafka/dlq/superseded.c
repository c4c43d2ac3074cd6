/* Later messages go through an engine whose results are only looked at, since a filter, a route or
 * output.key decides what each of them wrote. A merge across messages cannot be run on one message, so
 * there the input's keys decide. */
#include "worker/kafka/dlq/superseded.h"

typedef struct {
    fm_later_writes *writes;
    fm_archive *archive;
    fm_engine *engine; /* NULL with a merge across messages. */
    bool reads_letters;
    fm_table failed;                           /* The input positions that have a waiting letter. */
    rd_kafka_topic_partition_list_t *earliest; /* For each input partition, that of a letter to replay. */
} search;

static bool keeps_input_keys(const fm_pipeline *pipeline) {
    return !pipeline->output.key || pipeline->stateful_merge;
}

/* Lasts until the next call. */
static fm_str entry_name(fm_later_writes *writes, const fm_origin *origin, fm_str rest) {
    fm_buffer_reset(&writes->scratch);
    fm_buffer_printf(&writes->scratch, "%.*s %d ", FM_STR_ARG(origin->source), origin->partition);
    fm_buffer_add(&writes->scratch, rest);
    return fm_buffer_text(&writes->scratch);
}

static fm_str position_name(fm_later_writes *writes, const fm_origin *origin) {
    return entry_name(writes, origin, (fm_str){(const char *)&origin->offset, sizeof origin->offset});
}

/* NULL unless the key is one of a letter's. */
static int64_t *last_offsets(fm_later_writes *writes, const fm_message *message) {
    if (!writes->keys.count || !message->key.data) return NULL;
    return fm_table_get(&writes->keys, entry_name(writes, &message->origin, message->key));
}

static void watch_key(fm_later_writes *writes, const fm_message *message) {
    if (!message->key.data || last_offsets(writes, message)) return;
    size_t size = writes->pipeline->output.targets.count * sizeof(int64_t);
    fm_table_put(&writes->keys,
                 fm_arena_copy(&writes->arena, entry_name(writes, &message->origin, message->key)),
                 fm_arena_zeroed(&writes->arena, size));
}

void fm_later_writes_add(fm_later_writes *writes, const fm_result *result) {
    int64_t *last = last_offsets(writes, &result->message);
    if (last && writes->targets[result->target].compacts)
        last[result->target] = FM_MAX(last[result->target], result->message.origin.offset);
}

static void add_for_all_targets(fm_later_writes *writes, const fm_message *message) {
    for (size_t target = 0; target < writes->pipeline->output.targets.count; target++)
        fm_later_writes_add(writes, &(fm_result){target, *message});
}

bool fm_result_is_superseded(fm_later_writes *writes, const fm_result *result) {
    const int64_t *last = last_offsets(writes, &result->message);
    return last && last[result->target] > result->message.origin.offset;
}

bool fm_letter_is_superseded(fm_later_writes *writes, const fm_letter *letter) {
    if (!writes->keys.count || !keeps_input_keys(writes->pipeline)) return false;
    for (size_t target = 0; target < writes->pipeline->output.targets.count; target++)
        if (!fm_result_is_superseded(writes, &(fm_result){target, letter->message})) return false;
    return true;
}

static void take_result(void *context, const fm_result *result) {
    search *in = context;
    if (in->reads_letters)
        watch_key(in->writes, &result->message);
    else
        fm_later_writes_add(in->writes, result);
}

/* The message has no letter, so it passed the pipeline as that was then. */
static void take_failure(search *in, const fm_message *message) {
    if (!in->reads_letters && keeps_input_keys(in->writes->pipeline))
        add_for_all_targets(in->writes, message);
}

static void take_letter(void *context, const fm_letter *letter) {
    take_failure(context, &letter->message);
}

static bool encode_nothing(void *context, fm_arena *arena, fm_str topic, const fm_value *record,
                           fm_buffer *out, fm_error *error) {
    (void)context, (void)arena, (void)topic, (void)record, (void)out, (void)error;
    return true;
}

/* A stop is left for the replay itself to meet and report. */
static bool conclude(search *in, const fm_message *message, fm_outcome outcome, fm_error *error) {
    if (outcome == FM_STOPPED) take_failure(in, message);
    return outcome != FM_WAIT || fm_fail(error, FM_E_UNAVAILABLE, "%s", fm_engine_error(in->engine)->message);
}

static void note_earliest(search *in, const fm_origin *origin) {
    fm_texts inputs = in->writes->pipeline->input.topics;
    for (const fm_str *topic = inputs.items; topic < inputs.items + inputs.count; topic++) {
        if (!fm_str_equal(*topic, origin->source)) continue;
        rd_kafka_topic_partition_t *known =
            rd_kafka_topic_partition_list_find(in->earliest, topic->data, origin->partition);
        if (known)
            known->offset = FM_MIN(known->offset, origin->offset);
        else
            rd_kafka_topic_partition_list_add(in->earliest, topic->data, origin->partition)->offset =
                origin->offset;
    }
}

static bool note_failed(void *context, const fm_archived_letter *found, fm_error *error) {
    (void)error;
    search *in = context;
    fm_later_writes *writes = in->writes;
    if (!found->is_replayed)
        fm_table_put(&in->failed,
                     fm_arena_copy(&writes->arena, position_name(writes, &found->letter.message.origin)), in);
    return true;
}

static bool note_letter(void *context, const fm_archived_letter *found, fm_error *error) {
    search *in = context;
    const fm_message *message = &found->letter.message;
    if (found->is_replayed) return true;
    note_earliest(in, &message->origin);
    if (!keeps_input_keys(in->writes->pipeline))
        return conclude(in, message, fm_engine_replay(in->engine, &found->letter), error);
    watch_key(in->writes, message);
    return true;
}

/* A later message has failed whether or not --code and --stage select its letter. */
static bool read_letters(search *in, fm_error *error) {
    static const fm_letter_filter all;
    const fm_letter_filter *chosen = in->archive->settings.filter;
    in->reads_letters = true;
    bool is_read = fm_archive_read(in->archive, note_letter, in, error);
    in->reads_letters = false;
    in->archive->settings.filter = &all;
    is_read = is_read && (!in->writes->keys.count || fm_archive_read(in->archive, note_failed, in, error));
    in->archive->settings.filter = chosen;
    return is_read;
}

static fm_scan_step take_message(void *context, const fm_message *message, fm_error *error) {
    search *in = context;
    fm_later_writes *writes = in->writes;
    if ((keeps_input_keys(writes->pipeline) && !last_offsets(writes, message)) ||
        fm_table_get(&in->failed, position_name(writes, &message->origin)))
        return FM_SCAN_NEXT;
    if (in->engine)
        return conclude(in, message, fm_engine_feed(in->engine, message), error) ? FM_SCAN_NEXT
                                                                                 : FM_SCAN_FAILED;
    add_for_all_targets(writes, message);
    return FM_SCAN_NEXT;
}

/* To its end, and not only as far as the workers have come: they may go on while the replay runs. */
static bool read_input(search *in, const char *topic, fm_error *error) {
    fm_stretches later;
    bool is_read = fm_stretches_of(in->archive->fetcher, topic, &later, error);
    for (int i = 0; is_read && i < later.starts->cnt; i++) {
        rd_kafka_topic_partition_t *start = &later.starts->elems[i];
        const rd_kafka_topic_partition_t *letter =
            rd_kafka_topic_partition_list_find(in->earliest, topic, start->partition);
        int64_t end = later.ends->elems[i].offset;
        start->offset = letter && letter->offset < end ? FM_MAX(start->offset, letter->offset + 1) : end;
    }
    is_read = is_read && fm_scan(in->archive->fetcher, later, take_message, in, error);
    fm_stretches_free(&later);
    if (is_read || error->code != FM_E_FATAL) return is_read;
    return fm_fail(error, FM_E_FATAL,
                   "%s. A replay into a compacted topic reads '%s' to find superseded letters; "
                   "--include-superseded does without",
                   error->message, topic);
}

bool fm_later_writes_find(fm_later_writes *writes, fm_archive *archive, const fm_topics *topics,
                          fm_decoder decoder, fm_error *error) {
    const fm_pipeline *pipeline = writes->pipeline = archive->cluster->pipeline;
    writes->targets = topics->items + FM_TOPIC_FIRST_TARGET;
    bool compacts = false;
    for (size_t target = 0; target < pipeline->output.targets.count; target++)
        compacts = compacts || writes->targets[target].compacts;
    if (!compacts) return true;

    search in = {writes, archive, .earliest = rd_kafka_topic_partition_list_new(0)};
    fm_sink sink = {.context = &in, .result = take_result, .letter = take_letter};
    if (!pipeline->stateful_merge)
        in.engine = fm_engine_new(pipeline, decoder, (fm_encoder){.encode = encode_nothing}, sink);
    bool is_found = read_letters(&in, error);
    for (size_t i = 0; is_found && writes->keys.count && i < pipeline->input.topics.count; i++)
        is_found = read_input(&in, pipeline->input.topics.items[i].data, error);
    if (in.engine) fm_engine_destroy(in.engine);
    fm_table_free(&in.failed);
    rd_kafka_topic_partition_list_destroy(in.earliest);
    return is_found;
}

void fm_later_writes_free(fm_later_writes *writes) {
    fm_table_free(&writes->keys);
    fm_buffer_free(&writes->scratch);
    fm_arena_free(&writes->arena);
    *writes = (fm_later_writes){0};
}
