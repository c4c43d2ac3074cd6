#include "tests/unit/support/test.h"
#include "worker/kafka/admin.h"

TEST(brokers_before_2_5_are_refused) {
    fm_error error;
    const char *older[] = {"0.11.0-IV2", "1.1-IV0", "2.4-IV1"}, *newer[] = {"2.5-IV0", "2.8-IV1", "3.0-IV1"};
    for (size_t i = 0; i < FM_COUNT(older); i++) {
        assert_true(fm_broker_version_check(newer[i], &error));
        assert_false(fm_broker_version_check(older[i], &error));
        assert_non_null(strstr(error.message, "Kafka 2.5 or later"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(brokers_before_2_5_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
