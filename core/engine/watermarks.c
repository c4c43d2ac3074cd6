#include "core/engine/watermarks.h"

#include "core/base/table.h"
#include "core/state/timers.h"

typedef struct {
    int64_t time_ms;
    char name[];
} source;

struct fm_watermarks {
    fm_table sources;
    fm_buffer name; /* Of the source that was last looked for: its partition's bytes, then its topic. */
};

fm_watermarks *fm_watermarks_new(void) {
    return FM_NEW(fm_watermarks);
}

void fm_watermarks_destroy(fm_watermarks *watermarks) {
    if (!watermarks) return;
    for (size_t i = 0; i < watermarks->sources.capacity; i++)
        free(watermarks->sources.slots[i].value);
    fm_table_free(&watermarks->sources);
    fm_buffer_free(&watermarks->name);
    free(watermarks);
}

static source *find(fm_watermarks *watermarks, fm_str topic, int32_t partition) {
    watermarks->name.length = 0;
    fm_buffer_add(&watermarks->name, (fm_str){(const char *)&partition, sizeof partition});
    fm_buffer_add(&watermarks->name, topic);
    return fm_table_get(&watermarks->sources, fm_buffer_text(&watermarks->name));
}

void fm_watermarks_take(fm_watermarks *watermarks, const fm_watermark *watermark, int64_t now_ms) {
    source *heard = find(watermarks, watermark->topic, watermark->partition);
    if (!heard) {
        fm_str name = fm_buffer_text(&watermarks->name);
        heard = fm_alloc(sizeof *heard + name.length);
        name.data = memcpy(heard->name, name.data, name.length);
        fm_table_put(&watermarks->sources, name, heard);
    }
    heard->time_ms = fm_time_is_plausible(watermark->time_ms, now_ms) ? watermark->time_ms : FM_NO_TIME;
}

int64_t fm_watermarks_lowest(fm_watermarks *watermarks, const fm_str *topics, const int32_t *partition_counts,
                             size_t topic_count, int64_t counted_at_ms) {
    int64_t lowest_ms = counted_at_ms;
    for (size_t t = 0; t < topic_count; t++) {
        for (int32_t partition = 0; partition < partition_counts[t]; partition++) {
            const source *heard = find(watermarks, topics[t], partition);
            if (!heard || !fm_time_is_plausible(heard->time_ms, counted_at_ms)) return FM_NO_TIME;
            lowest_ms = FM_MIN(lowest_ms, heard->time_ms);
        }
    }
    return lowest_ms;
}
