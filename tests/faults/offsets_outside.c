/* Preloaded, this makes a worker commit its offsets before its transaction instead of in it: the fault that
 * the checker must be able to see. */
#include <dlfcn.h>
#include <librdkafka/rdkafka.h>
#include <unistd.h>

static _Thread_local rd_kafka_t *member;

rd_kafka_consumer_group_metadata_t *rd_kafka_consumer_group_metadata(rd_kafka_t *rk) {
    rd_kafka_consumer_group_metadata_t *(*real)(rd_kafka_t *) = dlsym(RTLD_NEXT, __func__);
    return real(member = rk);
}

rd_kafka_error_t *rd_kafka_send_offsets_to_transaction(rd_kafka_t *rk,
                                                       const rd_kafka_topic_partition_list_t *offsets,
                                                       const rd_kafka_consumer_group_metadata_t *cgmetadata,
                                                       int timeout_ms) {
    (void)rk, (void)cgmetadata, (void)timeout_ms;
    rd_kafka_commit(member, offsets, 0);
    usleep(1000000); /* So that a kill is likely to fall between the two. */
    return NULL;
}
