/* The sample is what running pipelines hold beside their offsets. It never changes. */
#include "tests/unit/support/test.h"
#include "worker/runtime/offset_note.h"

#include <stdio.h>

static const fm_offset_note in_sample[] = {{1700000000000, 2, 0}, {FM_NO_TIME, 0, 0}};

static fm_offset_note read_text(const char *text) {
    fm_topic_partition offset = {0};
    snprintf(offset.metadata, sizeof offset.metadata, "%s", text);
    return fm_offset_note_read(&offset);
}

TEST(the_sample_is_read_and_written) {
    FILE *file = fopen(FM_TESTS_DIR "/formats/offset-note-v1.ndjson", "r");
    assert_non_null(file);
    for (size_t i = 0; file && i < FM_COUNT(in_sample); i++) {
        char line[FM_OFFSET_METADATA_BYTES] = "";
        assert_non_null(fgets(line, sizeof line, file));
        line[strcspn(line, "\n")] = '\0';
        assert_int_equal(read_text(line).stream_time_ms, in_sample[i].stream_time_ms);
        assert_int_equal(read_text(line).open_groups, in_sample[i].open_groups);

        fm_topic_partition written = {0};
        fm_offset_note_write(&written, in_sample[i]);
        assert_text(fm_str_of(written.metadata), line);
    }
    if (file) fclose(file);
}

TEST(what_other_tools_commit_says_nothing) {
    const char *foreign[] = {"", "AgAAAYvP5WgA", "{\"open_groups\":3}"};
    for (size_t i = 0; i < FM_COUNT(foreign); i++)
        assert_int_equal(read_text(foreign[i]).open_groups, FM_GROUPS_UNKNOWN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_is_read_and_written),
        cmocka_unit_test(what_other_tools_commit_says_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
