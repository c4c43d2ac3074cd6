#include "tests/unit/support/cluster.h"

#include "core/base/table.h"

enum { WORKERS = 3, REPARTITIONS = 2, LANES = CLUSTER_INPUTS + REPARTITIONS, STEP_MS = 40 };

typedef struct {
    const char *topic;
    int32_t number;
    FM_VECTOR(cluster_message) log;
    size_t position, committed;
    int64_t committed_clock_ms, frozen_until_ms;
    size_t owner;
    fm_lane *lane;
} partition;

typedef struct {
    const char *yaml;
    fm_stream_settings settings;
    test_random random;
    cluster_faults *faults;
    fm_buffer *out;
    fm_arena arena;
    int64_t now_ms;
    harness *workers[WORKERS]; /* What one has collected is its open transaction. */
    partition partitions[LANES];
    size_t partition_count;
    harness_log state;
} cluster;

static void open_lane(cluster *c, partition *p) {
    p->lane = harness_open(c->workers[p->owner], p->topic, p->number, p->committed_clock_ms, &c->state);
    p->position = p->committed;
    if (c->faults) c->faults->restored_groups += fm_lane_open_groups(p->lane);
}

static void open_lanes(cluster *c, size_t worker) {
    for (size_t i = 0; i < c->partition_count; i++)
        if (c->partitions[i].owner == worker) open_lane(c, &c->partitions[i]);
}

static void end_transaction(harness *worker) {
    worker->lines.length = worker->state.count = worker->hand_overs.count = 0;
}

static void crash(cluster *c, size_t worker) {
    harness_destroy(c->workers[worker]);
    c->workers[worker] = harness_new_stream(c->yaml, c->settings);
    open_lanes(c, worker);
}

/* The engine lives on, without its lanes. */
static void abort_transaction(cluster *c, size_t worker) {
    for (size_t i = 0; i < c->partition_count; i++)
        if (c->partitions[i].owner == worker)
            fm_stream_drop_lane(c->workers[worker]->engine, c->partitions[i].lane);
    end_transaction(c->workers[worker]);
    open_lanes(c, worker);
}

static bool is_done(cluster *c, size_t worker, fm_outcome outcome) {
    assert_int_not_equal(outcome, FM_STOPPED);
    if (outcome == FM_WAIT && fm_engine_is_spoiled(c->workers[worker]->engine)) abort_transaction(c, worker);
    return outcome == FM_DONE;
}

static void publish_hand_over(cluster *c, const harness_record *record) {
    size_t sum = 0;
    for (size_t i = 0; i < record->key.length; i++)
        sum += (unsigned char)record->key.data[i];
    cluster_message message = {c->now_ms, c->now_ms, fm_arena_copy(&c->arena, record->value)};
    for (size_t i = 0; i < REPARTITIONS; i++)
        if (!record->key.data || sum % REPARTITIONS == i)
            FM_ARENA_PUSH(&c->arena, c->partitions[CLUSTER_INPUTS + i].log, message);
}

static void commit(cluster *c, size_t worker) {
    harness *self = c->workers[worker];
    if (!is_done(c, worker, fm_stream_checkpoint(self->engine))) return;
    assert_false(fm_stream_has_changes(self->engine));
    fm_buffer_add(c->out, fm_buffer_text(&self->lines));
    for (size_t i = 0; i < self->hand_overs.count; i++)
        publish_hand_over(c, &self->hand_overs.items[i]);
    for (size_t i = 0; i < self->state.count; i++) {
        harness_record record = self->state.items[i];
        assert_true(!c->settings.group_bytes ||
                    record.key.length + record.value.length <= c->settings.group_bytes);
        record.key = fm_arena_copy(&c->arena, record.key);
        record.value = fm_arena_copy(&c->arena, record.value);
        FM_ARENA_PUSH(&c->arena, c->state, record);
    }
    for (partition *p = c->partitions; p < c->partitions + c->partition_count; p++) {
        if (p->owner != worker) continue;
        p->committed = p->position;
        p->committed_clock_ms = fm_lane_clock(p->lane);
    }
    end_transaction(self);
}

static void rebalance(cluster *c, partition *p, size_t new_owner) {
    commit(c, p->owner);
    fm_stream_drop_lane(c->workers[p->owner]->engine, p->lane);
    p->owner = new_owner;
    open_lane(c, p);
}

static void compact(cluster *c) {
    fm_table newest = {0};
    for (size_t i = 0; i < c->state.count; i++)
        fm_table_put(&newest, c->state.items[i].key, &c->state.items[i]);
    size_t kept = 0;
    for (harness_record *record = c->state.items; record < c->state.items + c->state.count; record++)
        if (record->value.data && fm_table_get(&newest, record->key) == record)
            c->state.items[kept++] = *record;
    c->state.count = kept;
    fm_table_free(&newest);
}

static void consume(cluster *c, partition *p, size_t most) {
    fm_engine *engine = c->workers[p->owner]->engine;
    for (; most; most--, p->position++) {
        if (p->position == p->log.count || p->log.items[p->position].arrival_ms > c->now_ms) {
            is_done(c, p->owner, fm_stream_tick(engine, p->lane, c->now_ms));
            return;
        }
        const cluster_message *next = &p->log.items[p->position];
        fm_message message = {.value = next->value,
                              .timestamp_ms = next->timestamp_ms,
                              .origin = {fm_str_of(p->topic), p->number, (int64_t)p->position}};
        if (!is_done(c, p->owner, fm_stream_feed(engine, p->lane, &message, c->now_ms))) return;
    }
}

static void send_mark(cluster *c, size_t worker) {
    static const int32_t counts[] = {CLUSTER_PARTITIONS_PER_TOPIC, CLUSTER_PARTITIONS_PER_TOPIC};
    if (c->partition_count == CLUSTER_INPUTS) return;
    fm_stream_set_inputs(c->workers[worker]->engine, counts, c->now_ms);
    fm_stream_send_mark(c->workers[worker]->engine);
}

static void calm_step(cluster *c) {
    c->now_ms += STEP_MS;
    for (size_t i = 0; i < c->partition_count; i++)
        consume(c, &c->partitions[i], SIZE_MAX);
    for (size_t worker = 0; worker < WORKERS; worker++) {
        send_mark(c, worker);
        commit(c, worker);
    }
}

static void strike(cluster *c, size_t worker, partition *p) {
    cluster_faults *faults = c->faults;
    switch (test_below(&c->random, 6)) {
    case 0: faults->crashes++, crash(c, worker); break;
    case 1: faults->aborts++, abort_transaction(c, worker); break;
    case 2: faults->rebalances++, rebalance(c, p, worker); break;
    case 3: faults->compactions++, compact(c); break;
    case 4: faults->outages++, c->workers[worker]->outages++; break;
    default: p->frozen_until_ms = c->now_ms + (int64_t)test_below(&c->random, 3000);
    }
}

static void rough_step(cluster *c) {
    size_t worker = test_below(&c->random, WORKERS);
    partition *p = &c->partitions[test_below(&c->random, c->partition_count)];
    uint64_t choice = test_below(&c->random, 100);
    c->now_ms += (int64_t)test_below(&c->random, STEP_MS / 4);
    if (choice < 4)
        strike(c, worker, p);
    else if (choice < 12)
        send_mark(c, worker);
    else if (choice < 30)
        commit(c, worker);
    else if (p->frozen_until_ms <= c->now_ms)
        consume(c, p, 1 + test_below(&c->random, 8));
}

static void start(cluster *c, const cluster_traffic *traffic) {
    c->settings.repartition_partitions = REPARTITIONS;
    for (size_t worker = 0; worker < WORKERS; worker++)
        c->workers[worker] = harness_new_stream(c->yaml, c->settings);
    const fm_merge *merge = c->workers[0]->pipeline->stateful_merge->config;
    c->partition_count = merge->scope == FM_SCOPE_ALL ? LANES : CLUSTER_INPUTS;
    for (size_t i = 0; i < c->partition_count; i++) {
        partition *p = &c->partitions[i];
        p->topic = (const char *[]){"a", "b", HARNESS_REPARTITION}[i / CLUSTER_PARTITIONS_PER_TOPIC];
        p->number = (int32_t)(i % CLUSTER_PARTITIONS_PER_TOPIC);
        p->committed_clock_ms = FM_NO_TIME;
        p->owner = i % WORKERS;
        if (i < CLUSTER_INPUTS) {
            p->log.items = traffic->partitions[i].items;
            p->log.count = traffic->partitions[i].count;
        }
        open_lane(c, p);
    }
}

void cluster_run(const char *yaml, fm_stream_settings settings, const cluster_traffic *traffic, uint64_t seed,
                 cluster_faults *faults, fm_buffer *out) {
    enum { STEPS_TO_DRAIN = 100 };
    cluster c = {.yaml = yaml, .settings = settings, .random = {seed}, .faults = faults, .out = out};
    start(&c, traffic);
    while (c.now_ms < traffic->end_ms)
        (faults ? rough_step : calm_step)(&c);
    for (size_t worker = 0; worker < WORKERS; worker++)
        c.workers[worker]->outages = 0;
    for (int step = 0; step < STEPS_TO_DRAIN; step++)
        calm_step(&c);
    /* A last restore shows that every closed group got its tombstone. */
    for (size_t worker = 0; worker < WORKERS; worker++)
        crash(&c, worker);
    for (size_t i = 0; i < c.partition_count; i++)
        assert_int_equal(fm_lane_open_groups(c.partitions[i].lane), 0);
    for (size_t worker = 0; worker < WORKERS; worker++)
        harness_destroy(c.workers[worker]);
    fm_arena_free(&c.arena);
}
