#include "worker/kafka/dlq/archive.h"

#include "core/deadletter/letter_reader.h"
#include "core/deadletter/replay_mark.h"
#include "worker/monitor/backoff.h"
#include "worker/monitor/log_throttle.h"

#include <inttypes.h>

enum { MESSAGES_PER_REPORT = 256 };

/* What the table of marks points to. */
static char replayed, superseded;

typedef struct {
    fm_archive *archive;
    fm_letter_visitor *visit;
    void *context;
    fm_letter_reader reader;
    fm_stretches rest;
    int64_t messages, offsets_read, offsets;
    bool has_ended; /* By the visitor's wish. */
    fm_backoff outage;
} reading;

/* Up to the high watermarks, since what is committed may lie behind a transaction that is still open. Leaves
 * the stretches NULL if there is no such topic. */
static bool survey(fm_archive *archive, const char *topic, fm_stretches *stretches, fm_error *error) {
    fm_cluster *cluster = archive->cluster;
    int32_t partitions;
    fm_stretches_free(stretches);
    return fm_cluster_partitions(cluster, cluster->admin, topic, &partitions, error) &&
           (!partitions ||
            (fm_stretches_of(archive->fetcher, topic, stretches, error) &&
             fm_cluster_watermarks(cluster, cluster->admin, stretches->ends, RD_KAFKA_OFFSET_END, error)));
}

bool fm_archive_open(fm_archive *archive, fm_cluster *cluster, fm_archive_settings settings,
                     fm_error *error) {
    const char *topic = cluster->pipeline->errors.topic.data;
    *archive = (fm_archive){.cluster = cluster, .settings = settings};
    if (!(archive->fetcher = fm_fetcher_new(cluster, error))) return false;
    for (fm_backoff outage = {0}; !survey(archive, topic, &archive->letters, error);)
        if (!fm_backoff_wait(&outage, error)) return false;
    if (!archive->letters.starts)
        fm_log(FM_LOG_WARNING, "the error topic '%s' does not exist at %s", topic, cluster->address);
    return true;
}

static void forget_marks(fm_archive *archive) {
    fm_table_free(&archive->marks);
    fm_arena_reset(&archive->mark_keys);
    archive->stale_marks.count = 0;
}

void fm_archive_close(fm_archive *archive) {
    fm_stretches_free(&archive->letters);
    fm_fetcher_destroy(archive->fetcher);
    fm_table_free(&archive->marks);
    free(archive->stale_marks.items);
    fm_arena_free(&archive->mark_keys);
    fm_arena_free(&archive->scratch);
}

static fm_scan_step take_mark(void *context, const fm_message *message, fm_error *error) {
    fm_archive *archive = context;
    fm_arena_reset(&archive->scratch);
    if (!message->value.data) {
        fm_table_remove(&archive->marks, message->key);
    } else if (!fm_replay_mark_check(&archive->scratch, message->value, error)) {
        fm_error_set(error, FM_E_FATAL, "cannot read a mark in %s: %s", archive->cluster->replayed_topic,
                     error->message);
        return FM_SCAN_FAILED;
    } else if (message->key.length) {
        fm_table_put(&archive->marks, fm_arena_copy(&archive->mark_keys, message->key),
                     fm_message_header(message, FM_STR(FM_SUPERSEDED_HEADER)) ? &superseded : &replayed);
    }
    return FM_SCAN_NEXT;
}

static void find_stale_marks(fm_archive *archive) {
    const rd_kafka_topic_partition_list_t *starts = archive->letters.starts;
    for (size_t i = 0; i < archive->marks.capacity; i++) {
        const fm_table_slot *slot = &archive->marks.slots[i];
        fm_origin place;
        fm_arena_reset(&archive->scratch);
        if (slot->value && fm_replay_mark_place(&archive->scratch, slot->key, &place) &&
            fm_str_equal(place.source, archive->cluster->pipeline->errors.topic) &&
            place.partition < starts->cnt && place.offset < starts->elems[place.partition].offset)
            FM_PUSH(archive->stale_marks, slot->key);
    }
}

static bool read_marks(fm_archive *archive, fm_error *error) {
    fm_stretches all = {0};
    forget_marks(archive);
    bool is_read = survey(archive, archive->cluster->replayed_topic, &all, error) &&
                   (!all.starts || fm_scan(archive->fetcher, all, take_mark, archive, error));
    fm_stretches_free(&all);
    if (is_read) find_stale_marks(archive);
    return is_read;
}

static bool selects(const fm_letter_filter *filter, const fm_letter *letter) {
    bool has_code = !filter->codes.count, has_stage = !filter->stages.count;
    for (size_t i = 0; i < filter->codes.count; i++)
        has_code = has_code || filter->codes.items[i] == letter->code;
    for (size_t i = 0; i < filter->stages.count; i++)
        has_stage = has_stage || fm_str_equal(filter->stages.items[i], letter->stage);
    return has_code && has_stage;
}

static void move_past(reading *in, const fm_origin *place) {
    const fm_archive_settings *settings = &in->archive->settings;
    int64_t *position = &in->rest.starts->elems[place->partition].offset;
    in->offsets_read += place->offset + 1 - *position;
    *position = place->offset + 1;
    in->outage.cause.code = FM_OK;
    if (settings->progress && ++in->messages % MESSAGES_PER_REPORT == 0)
        settings->progress(settings->context, (int)(100 * in->offsets_read / in->offsets));
}

static fm_scan_step take_message(void *context, const fm_message *message, fm_error *error) {
    reading *in = context;
    fm_archive *archive = in->archive;
    const fm_origin *place = &message->origin;
    fm_archived_letter found;
    move_past(in, place);
    fm_letter_finding finding = fm_letter_reader_take(&in->reader, message, &found.letter, error);
    if (finding == FM_LETTER_FOREIGN || finding == FM_LETTER_PART) return FM_SCAN_NEXT;
    fm_arena_reset(&archive->scratch);
    found.mark_key = fm_replay_mark_key(&archive->scratch, message);
    const char *mark = fm_table_get(&archive->marks, found.mark_key);
    found.is_replayed = mark != NULL;
    found.is_superseded = mark == &superseded;
    if (finding == FM_LETTER_WHOLE && selects(archive->settings.filter, &found.letter)) {
        in->has_ended = !in->visit(in->context, &found, error);
    } else if (finding == FM_LETTER_UNREADABLE && !found.is_replayed) {
        fm_error_set(error, FM_OK, "passing over the dead letter at %s partition %d offset %" PRId64 ": %s",
                     place->source.data, place->partition, place->offset, error->message);
        fm_log_throttled(FM_LOG_WARNING, "unreadable dead letters", 1, error->message);
    }
    return in->has_ended ? FM_SCAN_FAILED : FM_SCAN_NEXT;
}

/* Retention goes on while the letters are read. */
static bool skip_removed(reading *in, fm_error *error) {
    fm_cluster *cluster = in->archive->cluster;
    rd_kafka_topic_partition_list_t *firsts = rd_kafka_topic_partition_list_copy(in->rest.starts);
    bool is_known = fm_cluster_watermarks(cluster, cluster->admin, firsts, RD_KAFKA_OFFSET_BEGINNING, error);
    for (int i = 0; is_known && i < firsts->cnt; i++)
        in->rest.starts->elems[i].offset = FM_MAX(in->rest.starts->elems[i].offset, firsts->elems[i].offset);
    rd_kafka_topic_partition_list_destroy(firsts);
    return is_known;
}

static bool read_letters(reading *in, fm_error *error) {
    while (!skip_removed(in, error) || !fm_scan(in->archive->fetcher, in->rest, take_message, in, error)) {
        if (in->has_ended) return error->code == FM_OK;
        if (!fm_backoff_wait(&in->outage, error)) return false;
    }
    if (in->reader.unfinished.count)
        fm_log(FM_LOG_WARNING, "passing over dead letters whose last parts have not been written: %zu",
               in->reader.unfinished.count);
    return true;
}

bool fm_archive_read(fm_archive *archive, fm_letter_visitor *visit, void *context, fm_error *error) {
    fm_stretches all = archive->letters;
    if (!all.starts) return true;
    for (fm_backoff outage = {0}; !read_marks(archive, error);)
        if (!fm_backoff_wait(&outage, error)) return false;
    reading in = {.archive = archive,
                  .visit = visit,
                  .context = context,
                  .reader = {.pipeline = archive->cluster->pipeline->name},
                  .rest = {rd_kafka_topic_partition_list_copy(all.starts), all.ends}};
    for (int i = 0; i < all.starts->cnt; i++)
        in.offsets += all.ends->elems[i].offset - all.starts->elems[i].offset;
    bool is_read = read_letters(&in, error);
    rd_kafka_topic_partition_list_destroy(in.rest.starts);
    fm_letter_reader_free(&in.reader);
    fm_log_throttle_flush(true);
    return is_read;
}
