#include "worker/kafka/topic_source.h"

#include "worker/formats/codecs.h"
#include "worker/kafka/scan.h"
#include "worker/kafka/topics.h"
#include "worker/kafka/trouble.h"
#include "worker/monitor/backoff.h"

enum { POLL_MS = 100, MOST_SILENT_POLLS = 100 };

typedef struct {
    fm_codec_source *codec_source;
    fm_codecs *codecs;
    fm_cluster *cluster;
    fm_fetcher *fetcher;
    fm_reader *reader;
    fm_stretches topic; /* The one in hand. */
    size_t next_topic;
    int next_partition;
} topic_source;

static bool survey(topic_source *source, const char *name, fm_error *error) {
    fm_stretches_free(&source->topic);
    return fm_topics_find_input(source->cluster, &(fm_topic){.name = name}, error) &&
           fm_stretches_of(source->fetcher, name, &source->topic, error);
}

/* FM_SOURCE_FED once the reader has something to read. */
static fm_source_step find_partition(topic_source *source, fm_error *error) {
    fm_texts names = source->cluster->pipeline->input.topics;
    while (fm_reader_has_ended(source->reader)) {
        if (source->topic.starts && source->next_partition < source->topic.starts->cnt) {
            const rd_kafka_topic_partition_t *start = &source->topic.starts->elems[source->next_partition];
            fm_reader_open(source->reader, start->topic, start->partition, start->offset,
                           source->topic.ends->elems[source->next_partition++].offset, NULL);
            continue;
        }
        if (source->next_topic == names.count) return FM_SOURCE_ENDED;
        for (fm_backoff outage = {0}; !survey(source, names.items[source->next_topic].data, error);)
            if (!fm_backoff_wait(&outage, error)) return FM_SOURCE_FAILED;
        source->next_topic++;
        source->next_partition = 0;
    }
    return FM_SOURCE_FED;
}

static fm_source_step feed(void *context, fm_engine *engine, fm_error *error) {
    topic_source *source = context;
    for (int silent_polls = 0; silent_polls < MOST_SILENT_POLLS;) {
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
    fm_trouble_fail(source->cluster, error, RD_KAFKA_RESP_ERR__TIMED_OUT, "read '%s'",
                    source->topic.starts->elems[0].topic);
    return FM_SOURCE_FAILED;
}

static void destroy(void *context) {
    topic_source *source = context;
    fm_stretches_free(&source->topic);
    fm_reader_destroy(source->reader);
    fm_fetcher_destroy(source->fetcher);
    fm_cluster_destroy(source->cluster);
    fm_codecs_destroy(source->codecs);
    fm_codec_source_destroy(source->codec_source);
    free(source);
}

bool fm_topic_source_open(const fm_pipeline *pipeline, fm_source *source, fm_error *error) {
    topic_source *opened = FM_NEW(topic_source);
    *source = (fm_source){.context = opened, .feed = feed, .destroy = destroy};
    if (!(opened->codec_source = fm_codec_source_new(pipeline, error)) ||
        !(opened->cluster = fm_cluster_new(pipeline, error)) ||
        !(opened->fetcher = fm_fetcher_new(opened->cluster, error)))
        return false;
    opened->reader = fm_reader_new(opened->fetcher);
    opened->codecs = fm_codecs_new(opened->codec_source);
    source->decoder = opened->codecs->decoder;
    /* Now, so that a cluster that is out of reach gives no empty report. */
    return find_partition(opened, error) != FM_SOURCE_FAILED;
}
