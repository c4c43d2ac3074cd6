#include "worker/kafka/loop/loop.h"
#include "worker/system/clock.h"

enum { ROUND_MS = 100, ENDING_POLL_MS = 5, LARGE_MESSAGE_BYTES = 1 << 20 };

static fm_outcome give(fm_loop *loop, const fm_partition *partition, const fm_message *message,
                       int64_t now_ms) {
    if (partition->lane) return fm_stream_feed(loop->engine, partition->lane, message, now_ms);
    const fm_error *cause = fm_pacing_gives_up(loop, partition, message->origin.offset);
    return cause ? fm_engine_feed_failed(loop->engine, message, cause)
                 : fm_engine_feed(loop->engine, message);
}

/* `*now_ms` is the uptime, and is kept so. `epoch_ms` turns it into the time. */
static bool feed(fm_loop *loop, fm_partition *partition, const fm_message *message, int64_t *now_ms,
                 int64_t epoch_ms) {
    int64_t offset = message->origin.offset;
    bool goes_alone = partition->waiting_offset == offset + 1 || message->value.length > LARGE_MESSAGE_BYTES;
    if (goes_alone && !fm_transaction_commit(loop)) return false;

    fm_work work = fm_pacing_begin(loop, partition, offset);
    fm_transaction_touch(loop, work.began_ms);
    fm_outcome outcome = give(loop, partition, message, work.began_ms + epoch_ms);
    *now_ms = fm_uptime_ms();
    if (outcome != FM_DONE) work.offset = FM_CLOSING;
    fm_pacing_end(loop, work, *now_ms);
    /* If this drops the work before the message, that work is committed first the next time. */
    if (outcome == FM_WAIT) partition->waiting_offset = offset + 1;
    if (outcome != FM_DONE) return fm_transaction_follow(loop, outcome);

    if (partition->is_input) {
        loop->outbox->tally.messages_in++;
        loop->outbox->tally.bytes_in += (int64_t)message->value.length;
    }
    fm_reader_take(loop->reader);
    if (goes_alone || fm_outbox_is_wary(loop->outbox)) loop->transaction.commit_at_ms = *now_ms;
    return true;
}

static bool fail_read(fm_loop *loop, const fm_cursor *cursor) {
    if (loop->error.code != FM_E_UNAVAILABLE) return false;
    ((fm_partition *)cursor->owner)->is_truncated = cursor->is_truncated;
    fm_error cause = loop->error;
    if (!fm_transaction_commit(loop)) return false;
    fm_assignment_rewind(loop);
    loop->error = cause;
    return false;
}

bool fm_feeding_round(fm_loop *loop) {
    int64_t now_ms = fm_uptime_ms(), epoch_ms = fm_now_ms() - now_ms + 1, round_ends_ms = now_ms + ROUND_MS;
    bool is_ending = loop->service->settings.until_end || loop->is_redoing;
    for (;;) {
        int64_t commit_at_ms = loop->transaction.commit_at_ms;
        int64_t left_ms = (commit_at_ms ? FM_MIN(commit_at_ms, round_ends_ms) : round_ends_ms) - now_ms;
        if (left_ms <= 0) return true;
        const fm_message *message;
        fm_cursor *cursor;
        bool may_hasten = commit_at_ms > loop->transaction.soonest_ms;
        int64_t wait_ms = may_hasten ? 0 : is_ending ? FM_MIN(left_ms, ENDING_POLL_MS) : left_ms;
        fm_read read = fm_reader_peek(loop->reader, (int)wait_ms, &message, &cursor, &loop->error);
        if (read == FM_READ_NOTHING && may_hasten)
            loop->transaction.commit_at_ms = loop->transaction.soonest_ms;
        if (read == FM_READ_NOTHING) return true;
        if (read == FM_READ_FAILED) return fail_read(loop, cursor);
        if (!feed(loop, cursor->owner, message, &now_ms, epoch_ms)) return false;
    }
}
