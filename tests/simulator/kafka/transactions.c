#include "tests/simulator/kafka/transactions.h"

#define MARKER_RETRY (100 * MS)

typedef struct {
    sim_transactional_id *id;
    sim_partition *partition;
    sim_span *span;
} written_partition;

typedef struct {
    sim_partition *partition;
    fm_topic_partition offset;
    int64_t sequence;
} pending_offset;

struct sim_transactional_id {
    sim_cluster *cluster;
    const char *name;
    int64_t epoch;
    bool is_open;
    sim_outcome outcome;
    size_t markers_due;
    FM_VECTOR(written_partition) written;
    FM_VECTOR(pending_offset) offsets;
};

sim_transactional_id *sim_transactional_id_named(sim_cluster *cluster, const char *name) {
    for (size_t i = 0; i < cluster->transactional_ids.count; i++)
        if (strcmp(cluster->transactional_ids.items[i]->name, name) == 0)
            return cluster->transactional_ids.items[i];
    sim_transactional_id *id = FM_ARENA_NEW(&cluster->arena, sim_transactional_id);
    id->cluster = cluster;
    id->name = fm_arena_copy(&cluster->arena, fm_str_of(name)).data;
    FM_ARENA_PUSH(&cluster->arena, cluster->transactional_ids, id);
    return id;
}

int64_t sim_bump_epoch(sim_transactional_id *id) {
    sim_transaction_end(id, SIM_ABORTED);
    return ++id->epoch;
}

int64_t sim_epoch(const sim_transactional_id *id) {
    return id->epoch;
}

bool sim_is_ending(const sim_transactional_id *id) {
    return id->markers_due;
}

static void time_out(void *context) {
    sim_transactional_id *id = context;
    sim_log("kafka", "the transaction of %s times out", id->name);
    id->cluster->timeouts++;
    sim_bump_epoch(id);
}

static void begin(sim_transactional_id *id) {
    assert(!id->markers_due);
    if (id->is_open) return;
    const sim_cluster_settings *settings = &id->cluster->settings;
    int64_t sweeps = (sim_now() + settings->transaction_timeout) / settings->sweep_interval + 1;
    sim_after(sweeps * settings->sweep_interval - sim_now(), time_out, id);
    id->is_open = true;
    id->written.count = id->offsets.count = 0;
}

void sim_transaction_append(sim_transactional_id *id, sim_partition *partition, const fm_message *message) {
    begin(id);
    size_t at = 0;
    while (at < id->written.count && id->written.items[at].partition != partition)
        at++;
    if (at == id->written.count)
        FM_ARENA_PUSH(&id->cluster->arena, id->written,
                      (written_partition){id, partition, sim_open_span(partition)});
    sim_append(partition, message, id->written.items[at].span);
}

void sim_transaction_add_offsets(sim_transactional_id *id, const fm_partitions *offsets) {
    begin(id);
    for (size_t i = 0; i < offsets->count; i++) {
        const fm_topic_partition *offset = &offsets->items[i];
        sim_partition *partition = sim_find_partition(id->cluster, offset->topic, offset->partition);
        partition->pending_offsets++;
        FM_ARENA_PUSH(&id->cluster->arena, id->offsets,
                      (pending_offset){partition, *offset, ++id->cluster->offsets_written});
    }
}

static void count_marker(sim_transactional_id *id) {
    if (!--id->markers_due) sim_signal(id);
}

static void mark_partition(void *context) {
    written_partition *written = context;
    if (!sim_is_available(written->partition)) {
        sim_after(MARKER_RETRY, mark_partition, written);
        return;
    }
    sim_write_marker(written->partition, written->span, written->id->outcome);
    count_marker(written->id);
}

static void mark_offsets(void *context) {
    sim_transactional_id *id = context;
    for (size_t i = 0; i < id->offsets.count; i++) {
        const pending_offset *pending = &id->offsets.items[i];
        if (id->outcome == SIM_COMMITTED)
            sim_store_offset(pending->partition, &pending->offset, pending->sequence);
        pending->partition->pending_offsets--;
    }
    count_marker(id);
}

static void commit(void *context) {
    sim_transaction_end(context, SIM_COMMITTED);
}

void sim_transaction_end(sim_transactional_id *id, sim_outcome outcome) {
    if (!id->is_open) return;
    sim_log("kafka", "%s %s (partitions: %zu, offsets: %zu)", id->name,
            outcome == SIM_COMMITTED ? "commits" : "aborts", id->written.count, id->offsets.count);
    sim_cancel(time_out, id);
    sim_cancel(commit, id);
    id->cluster->commits += outcome == SIM_COMMITTED;
    id->is_open = false;
    id->outcome = outcome;
    id->markers_due = id->written.count + 1;
    int64_t max_delay = id->cluster->settings.max_marker_delay;
    for (size_t i = 0; i < id->written.count; i++)
        sim_after(sim_between(0, max_delay), mark_partition, &id->written.items[i]);
    sim_after(sim_between(0, max_delay), mark_offsets, id);
}

void sim_transaction_commit_late(sim_transactional_id *id, int64_t delay) {
    if (id->is_open) sim_after(delay, commit, id);
}
