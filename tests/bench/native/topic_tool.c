/* Fills, checks and probes the benchmark's topics, faster than Python could. */
#include "client.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static const char usage[] = "topic_tool load BROKERS TOPIC BLOCK RECORDS\n"
                            "topic_tool digest BROKERS TOPIC\n"
                            "topic_tool first BROKERS TOPIC\n"
                            "topic_tool latency BROKERS INPUT BLOCK RECORDS PER_SECOND OUTPUT\n"
                            "A BLOCK file holds keys and values in turn, each after its size (32 bits, "
                            "native). It is read in a loop.";

enum { TIMEOUT_MS = 60000 };

typedef struct {
    rd_kafka_t *producer;
    rd_kafka_topic_t *topic;
    FILE *block;
} sender;

static void look_up(rd_kafka_t *client, rd_kafka_topic_t *topic, int *partitions) {
    const struct rd_kafka_metadata *metadata = NULL;
    check("look up the topic", rd_kafka_metadata(client, 0, topic, &metadata, TIMEOUT_MS));
    check("look up the topic", metadata->topics[0].err);
    if (partitions) *partitions = metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
}

static void on_delivery(rd_kafka_t *producer, const rd_kafka_message_t *message, void *unused) {
    (void)producer;
    (void)unused;
    check("deliver", message->err);
}

static sender open_sender(const char *brokers, const char *topic, const char *block) {
    rd_kafka_conf_t *conf =
        configure(brokers, (const char *[]){"enable.idempotence=true", "partitioner=murmur2_random",
                                            "socket.nagle.disable=true", "retry.backoff.ms=5",
                                            "queue.buffering.max.kbytes=65536", NULL});
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    sender out = {.producer = open_client(RD_KAFKA_PRODUCER, conf), .block = fopen(block, "rb")};
    if (!out.block) die(block, "cannot be opened");
    out.topic = rd_kafka_topic_new(out.producer, topic, NULL);
    look_up(out.producer, out.topic, NULL);
    return out;
}

static void close_sender(sender *out) {
    check("flush", rd_kafka_flush(out->producer, TIMEOUT_MS));
    fclose(out->block);
}

static size_t read_field(FILE *block, char *field, size_t capacity) {
    uint32_t size = 0;
    if (fread(&size, sizeof size, 1, block) != 1 &&
        (fseek(block, 0, SEEK_SET) != 0 || fread(&size, sizeof size, 1, block) != 1))
        die("read the block", "it is empty");
    if (size > capacity || fread(field, 1, size, block) != size) die("read the block", "it is damaged");
    return size;
}

static void send_next(sender *out) {
    static char key[256];
    static char value[1 << 20];
    size_t key_size = read_field(out->block, key, sizeof key);
    size_t value_size = read_field(out->block, value, sizeof value);
    produce(out->producer, out->topic, key, key_size, value, value_size, now_us() / 1000);
}

/* A read_committed consumer of every partition, from `offset`. */
static rd_kafka_t *open_reader(const char *brokers, const char *name, int64_t offset, int *partitions) {
    const char *settings[] = {"group.id=bench-reader",
                              "enable.auto.commit=false",
                              "isolation.level=read_committed",
                              "enable.partition.eof=true",
                              "socket.nagle.disable=true",
                              "queued.min.messages=10000000",
                              "queued.max.messages.kbytes=1000000",
                              "fetch.wait.max.ms=10",
                              NULL};
    rd_kafka_t *reader = open_client(RD_KAFKA_CONSUMER, configure(brokers, settings));
    look_up(reader, rd_kafka_topic_new(reader, name, NULL), partitions);
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(*partitions);
    for (int i = 0; i < *partitions; i++)
        rd_kafka_topic_partition_list_add(list, name, i)->offset = offset;
    check("assign", rd_kafka_assign(reader, list));
    rd_kafka_topic_partition_list_destroy(list);
    return reader;
}

/* Returns NULL on a timeout, and at a partition's end, which it counts in `ends`. */
static rd_kafka_message_t *next_record(rd_kafka_t *reader, int timeout_ms, int *ends) {
    rd_kafka_message_t *message = rd_kafka_consumer_poll(reader, timeout_ms);
    if (!message || !message->err) return message;
    if (message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) check("consume", message->err);
    rd_kafka_message_destroy(message);
    ++*ends;
    return NULL;
}

static void load(sender out, int64_t records) {
    for (int64_t i = 0; i < records; i++) {
        send_next(&out);
        if (i % 1024 == 0) rd_kafka_poll(out.producer, 0);
    }
    close_sender(&out);
}

/* Prints the number of records and the sum of their checksums, which ignores their order. */
static void digest(const char *brokers, const char *topic) {
    int partitions = 0;
    rd_kafka_t *reader = open_reader(brokers, topic, RD_KAFKA_OFFSET_BEGINNING, &partitions);
    uint64_t count = 0;
    uint64_t sum = 0;
    for (int ends = 0; ends < partitions;) {
        rd_kafka_message_t *message = next_record(reader, 100, &ends);
        if (!message) continue;
        sum += crc32_z(crc32_z(0, message->key, message->key_len), message->payload, message->len);
        count++;
        rd_kafka_message_destroy(message);
    }
    printf("%" PRIu64 " %" PRIu64 "\n", count, sum);
}

/* Prints one line when it is listening, and another when the topic's first record arrives. */
static void first(const char *brokers, const char *topic) {
    int partitions = 0;
    int ends = 0;
    rd_kafka_t *reader = open_reader(brokers, topic, RD_KAFKA_OFFSET_BEGINNING, &partitions);
    while (ends < partitions)
        next_record(reader, 100, &ends);
    puts("listening");
    fflush(stdout);
    for (int64_t deadline_us = now_us() + TIMEOUT_MS * 1000L; !next_record(reader, 100, &ends);)
        if (now_us() > deadline_us) die(topic, "no record came");
    puts("arrived");
}

/* Sends at a steady rate and prints each result's age in microseconds. Results keep their input's
 * timestamp, so the age spans producer, broker, worker, commit and reader. */
static void latency(sender in, int64_t records, int64_t per_second, const char *brokers, const char *output) {
    int partitions = 0;
    int ends = 0;
    rd_kafka_t *reader = open_reader(brokers, output, RD_KAFKA_OFFSET_END, &partitions);
    while (ends < partitions)
        next_record(reader, 100, &ends);
    int64_t start_us = now_us();
    int64_t deadline_us = start_us + records * 1000000 / per_second + TIMEOUT_MS * 1000L;
    for (int64_t sent = 0, received = 0; received < records;) {
        if (now_us() > deadline_us) die(output, "results are missing");
        for (; sent < records && sent * 1000000 <= (now_us() - start_us) * per_second; sent++)
            send_next(&in);
        rd_kafka_poll(in.producer, 0);
        rd_kafka_message_t *message = next_record(reader, 1, &ends);
        if (!message) continue;
        printf("%" PRId64 "\n", now_us() - rd_kafka_message_timestamp(message, NULL) * 1000);
        received++;
        rd_kafka_message_destroy(message);
    }
    close_sender(&in);
}

int main(int argc, char **argv) {
    if (argc == 6 && strcmp(argv[1], "load") == 0) {
        load(open_sender(argv[2], argv[3], argv[4]), strtoll(argv[5], NULL, 10));
    } else if (argc == 4 && strcmp(argv[1], "digest") == 0) {
        digest(argv[2], argv[3]);
    } else if (argc == 4 && strcmp(argv[1], "first") == 0) {
        first(argv[2], argv[3]);
    } else if (argc == 8 && strcmp(argv[1], "latency") == 0) {
        latency(open_sender(argv[2], argv[3], argv[4]), strtoll(argv[5], NULL, 10),
                strtoll(argv[6], NULL, 10), argv[2], argv[7]);
    } else {
        die("usage", usage);
    }
    return 0;
}
