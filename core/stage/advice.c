#include "core/stage/advice.h"

#include "core/stage/order.h"
#include "core/stage/pivot.h"

bool fm_stage_fixes_columns(fm_configured_stage stage, fm_texts *names) {
    return stage.type == &fm_order_stage && fm_order_columns(stage.config, names);
}

const fm_path *fm_stage_repeated_list(const fm_configured_stage *stages, size_t count) {
    const fm_path *list = stages[0].type == &fm_pivot_stage ? fm_pivot_kept_field(stages[0].config) : NULL;
    for (size_t i = 1; list && i < count; i++)
        if (stages[i].type->removes && stages[i].type->removes(stages[i].config, list)) return NULL;
    return list;
}
