#include "worker/kafka/loop/loop.h"

#include "worker/monitor/health.h"
#include "worker/monitor/log_throttle.h"
#include "worker/system/clock.h"
#include "worker/system/random.h"

#include <inttypes.h>

enum { POLL_MS = 100, JOIN_POLL_MS = 5 };

static void name_loop(fm_loop *loop) {
    const char *group = loop->pipeline->input.group.data, *instance = loop->service->settings.instance_id;
    if (instance)
        fm_buffer_printf(&loop->id, "%s.%s-%zu.%.8s", group, instance, loop->index + 1,
                         loop->service->input_digest);
    else
        fm_buffer_printf(&loop->id, "%s.%016" PRIx64, group, fm_random());
}

static bool open_clients(fm_loop *loop) {
    name_loop(loop);
    const char *instance_id = loop->service->settings.instance_id ? loop->id.data : NULL;
    if (!(loop->membership = fm_membership_new(loop->cluster, instance_id, &loop->error)) ||
        !(loop->fetcher = fm_fetcher_new(loop->cluster, &loop->error)))
        return false;
    loop->reader = fm_reader_new(loop->fetcher);
    loop->codecs = fm_codecs_new(loop->service->codecs);
    loop->outbox = fm_outbox_new(loop->cluster, FM_TOPICS_TO_RUN,
                                 loop->pipeline->delivery == FM_EXACTLY_ONCE ? loop->id.data : NULL);
    return true;
}

static void close_clients(fm_loop *loop) {
    fm_outbox_destroy(loop->outbox);
    fm_assignment_drop(loop);
    fm_membership_destroy(loop->membership);
    fm_reader_destroy(loop->state_reader);
    fm_reader_destroy(loop->reader);
    fm_fetcher_destroy(loop->fetcher);
    fm_engine_destroy(loop->engine);
    if (loop->codecs) fm_codecs_destroy(loop->codecs);
    fm_partition_list_destroy(loop->ending.hand_over_ends);
    fm_buffer_free(&loop->id);
}

static bool connect_engine(fm_loop *loop) {
    if (!fm_outbox_connect(loop->outbox, &loop->error)) return false;
    loop->engine = fm_engine_new(loop->pipeline, loop->codecs->decoder, loop->codecs->encoder,
                                 fm_outbox_sink(loop->outbox));
    if (loop->pipeline->stateful_merge) {
        fm_stream_settings settings = fm_outbox_stream(loop->outbox);
        settings.memory_bytes = (size_t)loop->pipeline->limits.merge_memory / loop->service->settings.threads;
        fm_stream_start(loop->engine, &settings);
    }
    /* Only now, so that a worker that cannot write holds no partitions. */
    return loop->membership->has_joined ||
           fm_membership_join(loop->membership, fm_assignment_listener(loop), &loop->error);
}

void fm_loop_set_back(fm_loop *loop) {
    bool gives_up = loop->service->settings.until_end && fm_backoff_is_long(&loop->outage) &&
                    !loop->membership->has_joined;
    if (loop->error.code == FM_E_UNAVAILABLE && !gives_up) {
        loop->pause_until_ms = fm_uptime_ms() + fm_backoff_note(&loop->outage, &loop->error);
    } else if (loop->error.code) {
        if (!loop->verdict.code) loop->verdict = loop->error;
        loop->is_finished = true;
    }
}

static bool work(fm_loop *loop) {
    if (!fm_feeding_round(loop) || (!loop->is_redoing && !fm_clocks_tick(loop))) return false;
    int64_t now_ms = fm_uptime_ms();
    if (fm_transaction_has_work(loop)) fm_transaction_touch(loop, now_ms);
    if (loop->transaction.commit_at_ms && now_ms >= loop->transaction.commit_at_ms &&
        !fm_transaction_commit(loop))
        return false;
    if (loop->is_redoing) {
        loop->is_finished = fm_reader_has_ended(loop->reader);
        return true;
    }
    if (!loop->transaction.commit_at_ms) {
        fm_backoff_end(&loop->outage);
        fm_loss_record_offsets(loop);
        if (!fm_clocks_survey(loop)) return false;
    }
    return !loop->service->settings.until_end || fm_ending_step(loop);
}

static bool step(fm_loop *loop) {
    int64_t pause_ms = FM_MAX(0, loop->pause_until_ms - fm_uptime_ms());
    bool is_joining = loop->engine && !loop->has_assignment;
    if (!fm_membership_poll(loop->membership, is_joining ? JOIN_POLL_MS : (int)FM_MIN(pause_ms, POLL_MS),
                            &loop->error))
        return false;
    if (loop->is_finished || fm_uptime_ms() < loop->pause_until_ms) return true;
    if (!loop->engine) return connect_engine(loop);
    if (!loop->has_assignment) return fm_clocks_survey(loop);
    if (!fm_assignment_is_active(loop)) return fm_transaction_commit(loop) && fm_activation_step(loop);
    return work(loop);
}

static const char *obstacle(const fm_loop *loop) {
    if (loop->outage.cause.code) return loop->outage.cause.message;
    if (loop->survey_outage.cause.code) return loop->survey_outage.cause.message;
    if (!loop->has_assignment) return "joining the group";
    if (loop->state_reader) return "restoring open groups";
    return fm_assignment_is_active(loop) ? NULL : "looking up offsets";
}

bool fm_loop_run(fm_service *service, size_t index) {
    fm_loop loop = {.service = service,
                    .cluster = service->cluster,
                    .pipeline = service->settings.pipeline,
                    .index = index,
                    .max_records = INT64_MAX,
                    .max_bytes = INT64_MAX,
                    .stall = service->stall};
    if (!open_clients(&loop)) fm_loop_set_back(&loop);
    while (!loop.is_finished && !*service->settings.stop) {
        int64_t began_ms = fm_uptime_ms();
        bool is_at_work = loop.engine && fm_assignment_is_active(&loop);
        if (!step(&loop)) {
            if (!is_at_work) fm_stall_note_wait(&loop.stall, began_ms);
            fm_loop_set_back(&loop);
        }
        fm_health_report(index, obstacle(&loop));
        fm_log_throttle_flush(false);
    }
    fm_health_report(index, "stopping");
    if (loop.engine && !fm_transaction_commit(&loop)) {
        if (loop.error.code == FM_E_UNAVAILABLE)
            fm_log(FM_LOG_WARNING, "%s; the next worker will do that work again", loop.error.message);
        else
            fm_loop_set_back(&loop);
    }
    if (loop.engine) fm_loss_record_offsets(&loop);
    if (loop.verdict.code) fm_log(FM_LOG_ERROR, "%s", loop.verdict.message);
    close_clients(&loop);
    return !loop.verdict.code;
}
