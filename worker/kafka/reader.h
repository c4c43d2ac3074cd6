/* Reads committed messages from given offsets. It is apart from the group's member, because librdkafka
 * pauses a member's partitions in a rebalance and then resumes at a position of its own. */
#pragma once

#include "worker/kafka/cluster.h"
#include "worker/kafka/leader_epoch.h"

#define FM_NO_END INT64_MAX

/* A client that any number of readers in one thread may share, on different partitions. */
typedef struct {
    fm_client_context context;
    rd_kafka_t *client;
    int64_t queue_bytes, queue_messages; /* With that much in a reader's queue, it stops fetching. */
} fm_fetcher;

fm_fetcher *fm_fetcher_new(fm_cluster *cluster, fm_error *error);
void fm_fetcher_destroy(fm_fetcher *fetcher);

typedef struct fm_reader fm_reader;

/* Only the reader changes it. */
typedef struct {
    fm_str topic; /* Terminated. */
    int32_t partition;
    int64_t position; /* All before it has been taken, or was a marker or aborted. */
    int64_t end;
    void *owner;
    rd_kafka_topic_t *handle;
    bool is_fetching;
    int32_t leader_epoch; /* Of the message just before the position, or FM_NO_EPOCH. */
    bool is_truncated;    /* The partition no longer holds that message. */
} fm_cursor;

fm_reader *fm_reader_new(fm_fetcher *fetcher);
void fm_reader_destroy(fm_reader *reader);

/* Reads the partition from `position` up to, and not including, `end`. */
fm_cursor *fm_reader_open(fm_reader *reader, const char *topic, int32_t partition, int64_t position,
                          int64_t end, void *owner);
/* For a cursor that was just opened: reading fails unless the message before its position has this epoch. */
void fm_reader_expect_epoch(fm_reader *reader, fm_cursor *cursor, int32_t leader_epoch);
/* One cursor for each of `starts`, up to the offset at the same place in `ends`. */
void fm_reader_open_all(fm_reader *reader, const rd_kafka_topic_partition_list_t *starts,
                        const rd_kafka_topic_partition_list_t *ends);
void fm_reader_set_end(fm_reader *reader, fm_cursor *cursor, int64_t end);
void fm_reader_close(fm_reader *reader, fm_cursor *cursor);
bool fm_reader_has_ended(const fm_reader *reader);
/* How many offsets lie between the positions and the ends, which must all be set. */
int64_t fm_reader_remaining(const fm_reader *reader);

typedef enum {
    FM_READ_MESSAGE,
    FM_READ_NOTHING, /* In that time. Positions may have moved. */
    /* FM_E_UNAVAILABLE if a position is no longer in its partition, and that cursor stands still. */
    FM_READ_FAILED,
} fm_read;

/* Gives the same message and its cursor until fm_reader_take. They last until then, or until the cursor is
 * closed or its end is set. */
fm_read fm_reader_peek(fm_reader *reader, int timeout_ms, const fm_message **message, fm_cursor **cursor,
                       fm_error *error);
void fm_reader_take(fm_reader *reader);
