#include "worker/kafka/topic_source.h"

#include "worker/formats/codecs.h"
#include "worker/kafka/kafka.h"
#include "worker/runtime/backoff.h"
#include "worker/runtime/scan.h"
#include "worker/runtime/topics.h"

enum { POLL_MS = 100, MAX_SILENT_POLLS = 100 };

typedef struct {
    fm_codec_source *codec_source;
    fm_codecs *codecs;
    fm_cluster *cluster;
    fm_reader *reader;
    fm_ranges topic; /* The one in hand. */
    size_t next_topic;
    size_t next_partition;
} topic_source;

static bool survey(topic_source *source, const char *name, fm_error *error) {
    fm_ranges_free(&source->topic);
    return fm_topics_find_input(source->cluster, &(fm_topic){.name = name}, error) &&
           fm_ranges_of_topic(source->reader, name, &source->topic, error);
}

/* FM_SOURCE_FED once the reader has something to read. */
static fm_source_step find_partition(topic_source *source, fm_error *error) {
    fm_texts names = source->cluster->pipeline->input.topics;
    while (fm_reader_has_ended(source->reader)) {
        if (source->next_partition < source->topic.starts.count) {
            size_t next = source->next_partition++;
            fm_reader_open(source->reader, &source->topic.starts.items[next],
                           source->topic.ends.items[next].offset, NULL);
            continue;
        }
        if (source->next_topic == names.count) return FM_SOURCE_ENDED;
        for (fm_backoff outage = {.clock = source->cluster->clock};
             !survey(source, names.items[source->next_topic].data, error);)
            if (!fm_backoff_wait(&outage, error)) return FM_SOURCE_FAILED;
        source->next_topic++;
        source->next_partition = 0;
    }
    return FM_SOURCE_FED;
}

static fm_source_step feed(void *context, fm_engine *engine, fm_error *error) {
    topic_source *source = context;
    for (int silent_polls = 0; silent_polls < MAX_SILENT_POLLS;) {
        fm_source_step step = find_partition(source, error);
        if (step != FM_SOURCE_FED) return step;
        const fm_message *message;
        fm_cursor *cursor;
        fm_read read = fm_reader_peek(source->reader, POLL_MS, &message, &cursor, error);
        if (read == FM_READ_FAILED) return FM_SOURCE_FAILED;
        if (read == FM_READ_NOTHING) {
            silent_polls = fm_reader_has_ended(source->reader) ? 0 : silent_polls + 1;
            continue;
        }
        fm_outcome outcome = fm_engine_feed(engine, message);
        fm_reader_take(source->reader);
        if (outcome == FM_DONE) return FM_SOURCE_FED;
        *error = *fm_engine_error(engine);
        return FM_SOURCE_FAILED;
    }
    fm_scan_fail_silent(source->cluster, source->topic.starts.items[0].topic, error);
    return FM_SOURCE_FAILED;
}

static void destroy(void *context) {
    topic_source *source = context;
    fm_ranges_free(&source->topic);
    fm_reader_destroy(source->reader);
    fm_kafka_cluster_close(source->cluster);
    fm_codecs_destroy(source->codecs);
    fm_codec_source_destroy(source->codec_source);
    free(source);
}

bool fm_topic_source_open(const fm_pipeline *pipeline, fm_source *source, fm_error *error) {
    topic_source *opened = FM_NEW(topic_source);
    *source = (fm_source){.context = opened, .feed = feed, .destroy = destroy};
    if (!(opened->codec_source = fm_codec_source_new(pipeline, error)) ||
        !(opened->cluster = fm_kafka_cluster_open(pipeline, error)) ||
        !(opened->reader = fm_reader_new(opened->cluster, error)))
        return false;
    opened->codecs = fm_codecs_new(opened->codec_source);
    source->decoder = opened->codecs->decoder;
    /* Now, so that a cluster that is out of reach gives no empty report. */
    return find_partition(opened, error) != FM_SOURCE_FAILED;
}
