#include "worker/clock.h"
#include "worker/kafka/loop/loop.h"

#include <inttypes.h>

enum { ROUND_MS = 100, ENDING_POLL_MS = 5, MOST_STRIKES = 3, LARGE_MESSAGE_BYTES = 1 << 20 };

static fm_outcome give_up(fm_loop *loop, const fm_message *message) {
    fm_error error;
    fm_error_set(&error, FM_E_LIMIT_EXCEEDED,
                 "the message outlasted its transaction of %" PRId64
                 " ms %d times; raise transaction.timeout.ms",
                 fm_producer_timeout_ms(loop->outbox->producer), MOST_STRIKES);
    return fm_engine_feed_failed(loop->engine, message, &error);
}

/* `*now_ms` is the uptime, and is kept so. `epoch_ms` turns it into the time. */
static bool feed(fm_loop *loop, fm_partition *partition, const fm_message *message, int64_t *now_ms,
                 int64_t epoch_ms) {
    int strikes = partition->heavy_offset == message->origin.offset ? partition->heavy_strikes : 0;
    bool goes_alone = strikes || message->value.length > LARGE_MESSAGE_BYTES;
    if (goes_alone && !fm_transaction_commit(loop)) return false;

    int64_t began_ms = fm_uptime_ms();
    fm_transaction_touch(loop, began_ms);
    fm_outcome outcome = strikes >= MOST_STRIKES && partition->is_input ? give_up(loop, message)
                         : partition->lane
                             ? fm_stream_feed(loop->engine, partition->lane, message, began_ms + epoch_ms)
                             : fm_engine_feed(loop->engine, message);
    *now_ms = fm_uptime_ms();
    if (outcome != FM_DONE) return fm_transaction_follow(loop, outcome);

    fm_transaction *transaction = &loop->transaction;
    if (*now_ms - began_ms > transaction->slowest_ms) {
        transaction->slowest_ms = *now_ms - began_ms;
        transaction->slowest_offset = message->origin.offset;
        transaction->slowest_partition = partition;
    }
    if (partition->is_input) {
        loop->outbox->tally.messages_in++;
        loop->outbox->tally.bytes_in += (int64_t)message->value.length;
    }
    fm_reader_take(loop->reader);
    if (++transaction->messages >= loop->most_messages || goes_alone || fm_outbox_is_wary(loop->outbox))
        transaction->commit_at_ms = *now_ms;
    return true;
}

static bool fail_read(fm_loop *loop, const fm_cursor *cursor) {
    if (loop->error.code != FM_E_UNAVAILABLE) return false;
    ((fm_partition *)cursor->owner)->fell_out_of_range = true;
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
