/* Merges on workers that crash, lag and swap partitions must give what they give on a quiet day. */
#include "tests/unit/support/cluster.h"

#include <inttypes.h>

/* An order's fragments arrive within SPREAD_MS, which is less than any scenario's max_age or idle. */
enum { ORDERS = 150, MOST_PARTS = 4, SPREAD_MS = 400, TRAFFIC_MS = 10000, BUSY_ORDER = -1 };

typedef enum {
    SCATTERED, /* Fragments go to any partition but the last, which stays empty. */
    KEYED,     /* They share one, and each partition also has a key that never rests. */
} placement;

typedef struct {
    const char *name, *stages;
    placement placement;
    fm_stream_settings limits; /* Where these close a group depends on the faults. */
    const char *shown[3];      /* What the output must hold for the scenario to prove anything. */
} scenario;

#define WHOLE "reduce: {/n: sum}, arrays: append, complete_when: /n == /of"

static const scenario scenarios[] = {
    {"global scan of all", "[merge: {group_by: /id, order_by: /part, max_age: 1s, " WHOLE "}]", SCATTERED,
     .shown = {"(complete)", "incomplete_group", "(max_age)"}},
    {"collecting across all, with types and a pivot",
     "[cast: {fields: {at: datetime}, epoch_unit: ms}, "
     "merge: {group_by: /id, strategy: collect, order_by: /part, idle: 600ms}, pivot: {field: /records}]",
     SCATTERED, .shown = {"(idle)", "1970-"}},
    {"global scan of a partition",
     "[merge: {group_by: /id, scope: partition, max_age: 2s, idle: 500ms, " WHOLE "}]", KEYED,
     .shown = {"(complete)", "(max_age)", "(idle)"}},
    {"linear scan of a partition",
     "[merge: {group_by: /id, scan: linear, idle: 100ms, on_incomplete: emit, " WHOLE "}]", KEYED,
     .shown = {"(complete)", "(key_change)", "(idle)"}},
    {"both scans of a message around a merge of all",
     "[merge: {group_by: /id, scope: message, reduce: {/n: sum}, arrays: append}, "
     "merge: {group_by: /id, order_by: /part, max_age: 1s, " WHOLE "}, pivot: {field: /marks}, "
     "merge: {group_by: /id, scope: message, scan: linear, strategy: collect}]",
     SCATTERED, .shown = {"(end)", "incomplete_group"}},
    {"a partition in little room",
     "[merge: {group_by: /id, scope: partition, max_age: 9s, strategy: collect}]",
     KEYED,
     {.group_bytes = 500, .memory_bytes = 20000},
     {"(size)", "(memory)"}},
    {"all in little room",
     "[merge: {group_by: /id, strategy: collect, max_age: 9s}]",
     SCATTERED,
     {.group_bytes = 500, .memory_bytes = 20000},
     {"(size)", "(memory)"}},
};

typedef struct {
    test_random random;
    fm_arena arena;
    cluster_traffic traffic;
    size_t marks; /* Each fragment and each bad message has its own, "#N". */
} generator;

static fm_str fragment(generator *g, int order, int part, int parts) {
    return fm_arena_printf(
        &g->arena, "{\"id\":%d,\"part\":%d,\"n\":1,\"of\":%d,\"at\":%d,\"p%d\":1.10,\"marks\":[\"#%zu\"]}",
        order, part, parts, part, part, g->marks++);
}

static void send(generator *g, size_t partition, int64_t at_ms, fm_str value) {
    FM_ARENA_PUSH(&g->arena, g->traffic.partitions[partition], (cluster_message){at_ms, at_ms, value});
}

static void add_order(generator *g, placement placement, int order) {
    int parts = 1 + (int)test_below(&g->random, MOST_PARTS);
    int sent = parts > 1 && !test_below(&g->random, 5) ? parts - 1 : parts;
    int64_t start_ms = (int64_t)test_below(&g->random, TRAFFIC_MS);
    for (int part = 0; part < sent; part++) {
        size_t partition =
            placement == KEYED ? (size_t)order % CLUSTER_INPUTS : test_below(&g->random, CLUSTER_INPUTS - 1);
        fm_str value = fragment(g, order, part, parts);
        if (part + 1 < sent && !test_below(&g->random, 4))
            value = fm_arena_printf(&g->arena, "[%s,%s]", value.data, fragment(g, order, ++part, parts).data);
        send(g, partition, start_ms + (int64_t)test_below(&g->random, SPREAD_MS), value);
    }
    if (order % 20 == 0) send(g, 0, start_ms, fm_arena_printf(&g->arena, "{\"#%zu\"", g->marks++));
}

static int by_arrival(const void *a, const void *b) {
    return (int)(((const cluster_message *)a)->arrival_ms - ((const cluster_message *)b)->arrival_ms);
}

/* Now and then a message that follows another at once has a timestamp that must not move the clock. */
static void spoil_timestamps(generator *g, cluster_message *messages, size_t count) {
    static const int64_t odd_ms[] = {FM_NO_TIME, 0, INT64_MAX};
    for (size_t i = 1; i < count; i++) {
        if (messages[i].arrival_ms != messages[i - 1].arrival_ms) continue;
        messages[i].timestamp_ms = odd_ms[test_below(&g->random, FM_COUNT(odd_ms))];
    }
}

static void generate(generator *g, placement placement) {
    for (int order = 0; order < ORDERS; order++)
        add_order(g, placement, order);
    for (size_t i = 0; i < CLUSTER_INPUTS; i++) {
        for (int64_t at_ms = 0; placement == KEYED && at_ms < TRAFFIC_MS;
             at_ms += 200 * (int64_t)test_below(&g->random, 3))
            send(g, i, at_ms, fragment(g, BUSY_ORDER, 0, 0));
        size_t count = g->traffic.partitions[i].count;
        if (count) qsort(g->traffic.partitions[i].items, count, sizeof(cluster_message), by_arrival);
        spoil_timestamps(g, g->traffic.partitions[i].items, count);
    }
    g->traffic.end_ms = 2 * (int64_t)TRAFFIC_MS;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

typedef FM_VECTOR(const char *) line_list;

static line_list sorted_lines(fm_arena *arena, const fm_buffer *output) {
    line_list lines = {0};
    char *rest = (char *)fm_arena_copy(arena, fm_buffer_text(output)).data;
    for (char *line; (line = strsep(&rest, "\n"));)
        FM_ARENA_PUSH(arena, lines, line);
    if (lines.count) qsort(lines.items, lines.count, sizeof *lines.items, by_text);
    return lines;
}

static void expect_each_mark_once(generator *g, line_list lines, const char *run) {
    size_t *seen = fm_arena_zeroed(&g->arena, g->marks * sizeof *seen);
    for (size_t i = 0; i < lines.count; i++)
        for (const char *at = lines.items[i]; (at = strchr(at, '#'));)
            seen[strtoul(++at, NULL, 10)]++;
    for (size_t mark = 0; mark < g->marks; mark++)
        if (seen[mark] != 1) fail_msg("%s: #%zu came out %zu times", run, mark, seen[mark]);
}

static void simulate(const scenario *s, uint64_t seed, cluster_faults *faults) {
    generator g = {.random = {seed}};
    generate(&g, s->placement);
    const char *run = fm_arena_printf(&g.arena, "%s, seed %" PRIu64, s->name, seed).data;
    const char *yaml = fm_arena_printf(&g.arena, "{input: {topics: [a, b]}, stages: %s}", s->stages).data;
    fm_buffer calm = {0}, rough = {0};
    cluster_run(yaml, s->limits, &g.traffic, seed, NULL, &calm);
    cluster_run(yaml, s->limits, &g.traffic, seed, faults, &rough);

    line_list expected = sorted_lines(&g.arena, &calm), got = sorted_lines(&g.arena, &rough);
    expect_each_mark_once(&g, expected, run);
    expect_each_mark_once(&g, got, run);
    for (size_t i = 0; !s->limits.group_bytes && i < FM_MIN(expected.count, got.count); i++)
        if (strcmp(got.items[i], expected.items[i]) != 0)
            fail_msg("%s:\ngot      %s\nexpected %s", run, got.items[i], expected.items[i]);
    for (size_t i = 0; i < FM_COUNT(s->shown) && s->shown[i]; i++)
        if (!memmem(rough.data, rough.length, s->shown[i], strlen(s->shown[i])))
            fail_msg("%s: no line holds %s", run, s->shown[i]);
    fm_buffer_free(&calm);
    fm_buffer_free(&rough);
    fm_arena_free(&g.arena);
}

static void faults_change_nothing(void **state) {
    uint64_t seeds = getenv("FLATMILL_TEST_FULL") ? 500 : 10;
    cluster_faults faults = {0};
    for (uint64_t seed = 1; seed <= seeds; seed++)
        simulate(*state, seed, &faults);
    print_message("%d crashes, %d aborts, %d rebalances, %d compactions, %d outages; %zu groups restored\n",
                  faults.crashes, faults.aborts, faults.rebalances, faults.compactions, faults.outages,
                  faults.restored_groups);
    assert_true(faults.crashes && faults.restored_groups);
}

int main(void) {
    struct CMUnitTest tests[FM_COUNT(scenarios)];
    for (size_t i = 0; i < FM_COUNT(scenarios); i++)
        tests[i] = (struct CMUnitTest){.name = scenarios[i].name,
                                       .test_func = faults_change_nothing,
                                       .initial_state = (void *)&scenarios[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
