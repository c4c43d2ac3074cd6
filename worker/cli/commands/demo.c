/* flatmill demo: the real worker on librdkafka's embedded cluster. */
#include "core/deadletter/letter.h"
#include "worker/cli/command.h"
#include "worker/kafka/reader.h"
#include "worker/kafka/service.h"
#include "worker/monitor/log.h"
#include "worker/system/clock.h"

#include <librdkafka/rdkafka_mock.h>

#define PIPELINE                                                                                             \
    "name: demo\n"                                                                                           \
    "input: {topics: orders}\n"                                                                              \
    "stages:\n"                                                                                              \
    "  - merge: {group_by: /id, arrays: append, complete_when: /status == \"shipped\"}\n"                    \
    "  - pivot: {field: /items}\n"                                                                           \
    "  - flatten: {separator: _}\n"                                                                          \
    "output: {topic: orders.flat, key: /id}\n"                                                               \
    "errors: {topic: orders.dlq}\n"

static const char *const topics[] = {"orders", "orders.flat", "orders.dlq", "demo.state", "demo.repartition"};

static const char *const samples[] = {
    "{\"id\":\"A-1\",\"ship\":{\"city\":\"Oslo\"},\"items\":[{\"sku\":\"tea\",\"price\":4.50}]}",
    "{\"id\":\"B-2\",\"ship\":{\"city\":\"Lima\"},\"items\":[{\"sku\":\"pot\",\"price\":19.90}]}",
    "{\"id\":\"A-1\",\"items\":[{\"sku\":\"cup\",\"price\":7.00}]}",
    "{\"id\":\"C-3\",\"items\":[{\"sku\":",
    "{\"id\":\"A-1\",\"status\":\"shipped\"}",
    "{\"id\":\"B-2\",\"status\":\"shipped\"}",
};

enum { RESULTS = 3, LETTERS = 1, TIMEOUT_MS = 60000, POLL_MS = 20 };

static void *serve(void *settings) {
    bool succeeded = fm_service_run(settings);
    *((fm_service_settings *)settings)->stop = true;
    return succeeded ? settings : NULL;
}

static bool send_samples(fm_cluster *cluster, fm_error *error) {
    fm_buffer report = {0};
    fm_buffer_printf(&report,
                     "The pipeline:\n\n%s\nInto orders: two orders in fragments, and one broken message\n\n",
                     PIPELINE);
    rd_kafka_conf_t *conf = fm_client_configure(cluster->pipeline, FM_CLIENT_PRODUCER, error);
    rd_kafka_t *producer = conf ? fm_client_open(&cluster->context, FM_CLIENT_PRODUCER, conf, error) : NULL;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (size_t i = 0; producer && !code && i < FM_COUNT(samples); i++) {
        code = rd_kafka_producev(producer, RD_KAFKA_V_TOPIC(topics[0]),
                                 RD_KAFKA_V_VALUE((void *)samples[i], strlen(samples[i])), RD_KAFKA_V_END);
        fm_buffer_printf(&report, "  %s\n", samples[i]);
    }
    if (producer && !code) code = rd_kafka_flush(producer, TIMEOUT_MS);
    if (producer) rd_kafka_destroy(producer);
    fm_buffer_printf(&report, "\nA worker joins its group on a cluster inside this process...\n");
    fm_cli_print(&report);
    return producer &&
           (!code || fm_fail(error, FM_E_FATAL, "cannot send the samples: %s", rd_kafka_err2str(code)));
}

static void show(const fm_message *message, fm_buffer *report) {
    const fm_header *code = fm_message_header(message, FM_STR(FM_LETTER_HEADER "code"));
    const fm_header *reason = fm_message_header(message, FM_STR(FM_LETTER_HEADER "message"));
    fm_buffer_printf(report, "  %.*s\n", FM_STR_ARG(message->value));
    if (code && reason)
        fm_buffer_printf(report, "  %.*s: %.*s\n", FM_STR_ARG(code->value), FM_STR_ARG(reason->value));
}

static bool show_topic(fm_fetcher *fetcher, const char *topic, int count, const atomic_bool *stopped,
                       fm_buffer *report, fm_error *error) {
    fm_reader *reader = fm_reader_new(fetcher);
    fm_reader_open(reader, topic, 0, 0, FM_NO_END, NULL);
    fm_error_set(error, FM_E_FATAL, "the demo's worker wrote too little to %s", topic);
    for (int64_t until_ms = fm_uptime_ms() + TIMEOUT_MS; count && !*stopped && fm_uptime_ms() < until_ms;) {
        const fm_message *message;
        fm_cursor *cursor;
        if (fm_reader_peek(reader, POLL_MS, &message, &cursor, error) != FM_READ_MESSAGE) continue;
        show(message, report);
        fm_reader_take(reader);
        count--;
    }
    fm_reader_destroy(reader);
    return !count;
}

static bool watch_worker(fm_cluster *cluster, fm_buffer *report, fm_error *error) {
    atomic_bool stop = false;
    fm_service_settings settings = {
        .pipeline = cluster->pipeline, .threads = 1, .is_embedded = true, .stop = &stop};
    fm_fetcher *fetcher = fm_fetcher_new(cluster, error);
    pthread_t worker;
    if (!fetcher) return false;
    int status = pthread_create(&worker, NULL, serve, &settings);
    assert(status == 0);

    fm_buffer_printf(report, "\nOut of %s: one flat row for each item of each whole order\n\n", topics[1]);
    bool is_shown = show_topic(fetcher, topics[1], RESULTS, &stop, report, error);
    fm_buffer_printf(report, "\nOut of %s: the broken message as it came, with the cause in its headers\n\n",
                     topics[2]);
    is_shown = is_shown && show_topic(fetcher, topics[2], LETTERS, &stop, report, error);
    fm_buffer_printf(report, "\nNext, on a file of your own: flatmill preview -e 'flatten: {}' FILE\n");

    stop = true;
    void *succeeded;
    pthread_join(worker, &succeeded);
    fm_fetcher_destroy(fetcher);
    return is_shown && (succeeded || fm_fail(error, FM_E_FATAL, "the demo's worker failed"));
}

static bool demonstrate(const char *brokers) {
    fm_buffer text = {0}, report = {0};
    fm_error error;
    fm_buffer_printf(&text, "%skafka: {brokers: \"%s\"}\n", PIPELINE, brokers);
    fm_pipeline *pipeline = fm_cli_load_text(fm_buffer_text(&text), "demo.yaml", FM_USE_KAFKA, NULL);
    assert(pipeline);
    fm_cluster *cluster = fm_cluster_new(pipeline, &error);
    bool succeeded = cluster && send_samples(cluster, &error) && watch_worker(cluster, &report, &error);
    if (!succeeded) fm_log(FM_LOG_ERROR, "%s", error.message);
    succeeded = succeeded && fm_cli_print(&report);
    fm_cluster_destroy(cluster);
    fm_pipeline_destroy(pipeline);
    fm_buffer_free(&text);
    fm_buffer_free(&report);
    return succeeded;
}

static fm_exit demo(const fm_arguments *arguments) {
    (void)arguments;
    char reason[256] = "it cannot listen on the loopback address";
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_t *host = rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
    rd_kafka_mock_cluster_t *embedded = host ? rd_kafka_mock_cluster_new(host, 1) : NULL;
    for (size_t i = 0; embedded && i < FM_COUNT(topics); i++)
        rd_kafka_mock_topic_create(embedded, topics[i], 1, 1);
    bool succeeded = embedded && demonstrate(rd_kafka_mock_cluster_bootstraps(embedded));
    if (embedded)
        rd_kafka_mock_cluster_destroy(embedded);
    else
        fm_log(FM_LOG_ERROR, "cannot start the embedded cluster: %s", reason);
    if (host) rd_kafka_destroy(host);
    return succeeded ? FM_EXIT_DONE : FM_EXIT_FAILED;
}

const fm_command fm_demo_command = {
    .name = "demo",
    .operands = "",
    .summary = "Run the worker on an embedded cluster, with sample records",
    .run = demo,
};
