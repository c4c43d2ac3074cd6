/* Limits, the error policy and replays, where the files of `apply` cannot show them. */
#include "tests/unit/support/harness.h"

static void finish(harness *h, const char *lines) {
    assert_int_equal(fm_engine_end(h->engine), FM_DONE);
    harness_expect(h, lines);
}

static void replay(harness *into, const harness *from) {
    for (size_t i = 0; i < from->letters.count; i++)
        assert_int_equal(fm_engine_replay(into->engine, &from->letters.items[i]), FM_DONE);
}

TEST(a_replayed_item_is_not_split_again) {
    harness *wrong = harness_new("stages: [pivot: {field: /l}, cast: {fields: {l: long}}]");
    harness *mended = harness_new("stages: [pivot: {field: /l}, cast: {fields: {l: decimal}}]");
    harness_feed(wrong, "{\"l\":[1,2.50]}");
    harness_expect(wrong, "{\"l\":1}\ninvalid_value at cast: {\"l\":2.50}\n");
    replay(mended, wrong);
    harness_expect(mended, "{\"l\":2.50}\n");
    harness_destroy(wrong);
    harness_destroy(mended);
}

TEST(a_letter_that_fails_again_counts_its_attempts) {
    const char *yaml = "stages: [pivot: {field: /l}]";
    harness *first = harness_new(yaml), *second = harness_new(yaml);
    harness_feed(first, "{ }");
    replay(second, first);
    harness_expect(second, "missing_field at pivot: { }\n");
    assert_int_equal(second->letters.items[0].message.attempts, 2);
    harness_destroy(first);
    harness_destroy(second);
}

TEST(a_record_whose_stage_is_gone_stops_the_replay) {
    harness *old = harness_new("stages: [pivot: {field: /l}]"),
            *changed = harness_new("stages: [flatten: {}]");
    harness_feed(old, "[{},{}]");
    assert_int_equal(fm_engine_replay(changed->engine, &old->letters.items[0]), FM_STOPPED);
    assert_non_null(strstr(fm_engine_error(changed->engine)->message, "'pivot'"));
    harness_destroy(old);
    harness_destroy(changed);
}

static void reopens(const char *options, const char *expected) {
    fm_buffer yaml = {0};
    fm_buffer_printf(&yaml, "stages: [merge: {group_by: /k, complete_when: groupSize() == 3, %s}]", options);
    harness *first = harness_new(yaml.data), *second = harness_new(yaml.data);
    harness_feed(first, "[{\"k\":1,\"t\":3},{\"k\":1,\"t\":1}]");
    assert_int_equal(fm_engine_end(first->engine), FM_DONE);
    replay(second, first);
    harness_feed(second, "{\"k\":1,\"t\":2}");
    finish(second, expected);
    fm_buffer_free(&yaml);
    harness_destroy(first);
    harness_destroy(second);
}

TEST(an_incomplete_group_reopens_and_meets_its_last_member) {
    reopens("reduce: {/t: sum}, count_into: /n", "{\"k\":1,\"t\":6,\"n\":3} (complete)\n");
    reopens("reduce: {/t: collect}", "{\"k\":1,\"t\":[3,1,2]} (complete)\n");
    reopens("strategy: last, order_by: /t", "{\"k\":1,\"t\":3} (complete)\n");
    reopens("strategy: collect, into: /m, order_by: /t",
            "{\"k\":1,\"m\":[{\"k\":1,\"t\":1},{\"k\":1,\"t\":2},{\"k\":1,\"t\":3}]} (complete)\n");
}

TEST(no_limit_turns_an_incomplete_group_into_a_result) {
    harness *h = harness_new("{limits: {output_per_message: 20}, "
                             "stages: [merge: {group_by: /k, complete_when: /done}]}");
    harness_feed(h, "{\"k\":1,\"first\":1}");
    harness_feed(h, "{\"k\":1,\"second\":2}");
    finish(h, "incomplete_group at merge: {\"k\":1,\"first\":1,\"second\":2} (end)\n");
    harness_destroy(h);
}

TEST(an_incomplete_group_that_passes_on_is_still_limited) {
    harness *h =
        harness_new("{limits: {output_per_message: 20}, stages: "
                    "[merge: {group_by: /k, complete_when: /done, on_error: pass}, pivot: {field: /l}]}");
    harness_feed(h, "{\"k\":1,\"l\":[1,2]}");
    finish(h, "limit_exceeded at pivot: {\"k\":1,\"l\":[1,2]} (end)\n");
    harness_destroy(h);
}

TEST(a_message_past_a_limit_joins_no_group) {
    harness *h =
        harness_new("{limits: {records_per_message: 2}, stages: [merge: {group_by: /k, count_into: /n}]}");
    harness_feed(h, "[{\"k\":1},{\"k\":1}]");
    harness_feed(h, "[{\"k\":1},{\"k\":1},{\"k\":1}]");
    finish(h, "limit_exceeded at merge: [{\"k\":1},{\"k\":1},{\"k\":1}]\n{\"k\":1,\"n\":2} (end)\n");
    harness_destroy(h);
}

TEST(a_stop_or_an_outage_lets_nothing_of_the_message_out) {
    harness *h = harness_new("stages: [pivot: {field: /l}, cast: {fields: {l: long}, on_error: stop}]");
    fm_message message = harness_message("{\"l\":[1,\"x\"]}", 0);
    assert_int_equal(fm_engine_feed(h->engine, &message), FM_STOPPED);
    message = harness_message("[{},{\"l\":[1]}]", 0);
    h->outages = 1;
    assert_int_equal(fm_engine_feed(h->engine, &message), FM_WAIT);
    harness_expect(h, "");
    assert_int_equal(fm_engine_feed(h->engine, &message), FM_DONE);
    harness_expect(h, "missing_field at pivot: {}\n{\"l\":1}\n");
    harness_destroy(h);
}

TEST(letters_of_two_partitions_do_not_meet_in_a_partition_s_merge) {
    harness *h = harness_new("stages: [merge: {group_by: /k, scope: partition, count_into: /n}]");
    for (int32_t i = 0; i < 3; i++) {
        fm_letter letter = {.message = harness_message("{\"k\":1}", 0)};
        letter.message.origin.partition = i % 2;
        assert_int_equal(fm_engine_replay(h->engine, &letter), FM_DONE);
    }
    finish(h, "{\"k\":1,\"n\":2} (end)\n{\"k\":1,\"n\":1} (end)\n");
    harness_destroy(h);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replayed_item_is_not_split_again),
        cmocka_unit_test(a_letter_that_fails_again_counts_its_attempts),
        cmocka_unit_test(a_record_whose_stage_is_gone_stops_the_replay),
        cmocka_unit_test(an_incomplete_group_reopens_and_meets_its_last_member),
        cmocka_unit_test(no_limit_turns_an_incomplete_group_into_a_result),
        cmocka_unit_test(an_incomplete_group_that_passes_on_is_still_limited),
        cmocka_unit_test(a_message_past_a_limit_joins_no_group),
        cmocka_unit_test(a_stop_or_an_outage_lets_nothing_of_the_message_out),
        cmocka_unit_test(letters_of_two_partitions_do_not_meet_in_a_partition_s_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
