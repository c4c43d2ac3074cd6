/* Copies one topic to another in transactions and does nothing else: the least that a worker built on
 * librdkafka can cost. It is the only member of its group and does not recover from errors. */
#include "client.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "copy_loop BROKERS INPUT OUTPUT RECORDS COMMIT_MS [-c|-p KEY=VALUE]...\n"
                            "-c sets the consumer and -p the producer. With 0 records it runs until killed.";

static void commit(rd_kafka_t *consumer, rd_kafka_t *producer) {
    rd_kafka_topic_partition_list_t *offsets = NULL;
    check("read the assignment", rd_kafka_assignment(consumer, &offsets));
    check("read the positions", rd_kafka_position(consumer, offsets));
    rd_kafka_consumer_group_metadata_t *group = rd_kafka_consumer_group_metadata(consumer);
    check_error("send offsets", rd_kafka_send_offsets_to_transaction(producer, offsets, group, -1));
    check_error("commit", rd_kafka_commit_transaction(producer, -1));
    rd_kafka_consumer_group_metadata_destroy(group);
    rd_kafka_topic_partition_list_destroy(offsets);
}

static void copy(rd_kafka_t *consumer, rd_kafka_t *producer, rd_kafka_topic_t *output, int64_t records,
                 int64_t interval_us) {
    bool open = false;
    int64_t deadline_us = 0;
    for (int64_t copied = 0; records == 0 || copied < records;) {
        int64_t left_us = open ? deadline_us - now_us() : interval_us;
        if (left_us <= 0) {
            commit(consumer, producer);
            open = false;
            continue;
        }
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, 0);
        if (!message) message = rd_kafka_consumer_poll(consumer, (int)(left_us / 1000) + 1);
        if (!message) continue;
        check("consume", message->err);
        if (!open) {
            check_error("begin", rd_kafka_begin_transaction(producer));
            deadline_us = now_us() + interval_us;
            open = true;
        }
        produce(producer, output, message->key, message->key_len, message->payload, message->len,
                rd_kafka_message_timestamp(message, NULL));
        rd_kafka_message_destroy(message);
        copied++;
    }
    commit(consumer, producer);
}

static rd_kafka_t *open_with_flags(rd_kafka_type_t type, const char *flag, int argc, char **argv) {
    rd_kafka_conf_t *conf = configure(argv[1], (const char *[]){NULL});
    for (int i = 6; i + 1 < argc; i += 2)
        if (strcmp(argv[i], flag) == 0) set_property(conf, argv[i + 1]);
    return open_client(type, conf);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--version") == 0) return puts(rd_kafka_version_str()) < 0;
    if (argc < 6) die("usage", usage);
    rd_kafka_t *producer = open_with_flags(RD_KAFKA_PRODUCER, "-p", argc, argv);
    rd_kafka_t *consumer = open_with_flags(RD_KAFKA_CONSUMER, "-c", argc, argv);
    rd_kafka_topic_t *output = rd_kafka_topic_new(producer, argv[3], NULL);

    /* Without this, old versions learn the topic's partitions up to a second late. */
    const struct rd_kafka_metadata *metadata = NULL;
    check("look up the output", rd_kafka_metadata(producer, 0, output, &metadata, 30000));
    rd_kafka_metadata_destroy(metadata);

    rd_kafka_topic_partition_list_t *input = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(input, argv[2], RD_KAFKA_PARTITION_UA);
    check("subscribe", rd_kafka_subscribe(consumer, input));
    rd_kafka_topic_partition_list_destroy(input);
    check_error("start transactions", rd_kafka_init_transactions(producer, 60000));

    copy(consumer, producer, output, strtoll(argv[4], NULL, 10), strtoll(argv[5], NULL, 10) * 1000);
    check("leave the group", rd_kafka_consumer_close(consumer));
    return 0;
}
