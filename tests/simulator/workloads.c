#include "tests/simulator/workloads.h"

#include "tests/simulator/deployment.h"

#define PIVOT "stages:\n  - pivot: {field: /items, target: /, copy_all_fields: false}\n"
#define CAST "  - cast: {fields: {qty: integer}}\n"
#define MERGE(options) "  - merge: {group_by: /group, arrays: append, " options "}\n"
#define CAST_AND_MERGE(options) "stages:\n" CAST MERGE("reduce: {/qty: sum}, " options)
#define COMPLETE "complete_when: groupSize() == /parts, "

const sim_workload sim_workloads[SIM_WORKLOADS] = {
    {"pivot", SIM_BATCHES, false, PIVOT CAST},
    {"scope message", SIM_BATCHES, false, PIVOT CAST MERGE("scope: message")},
    {"scan linear", SIM_NEIGHBOURS, false, CAST_AND_MERGE("scan: linear, max_age: 1h")},
    {"scope partition", SIM_KEYED, false, CAST_AND_MERGE(COMPLETE "scope: partition, max_age: 1h")},
    /* An incomplete group's letter would name whichever member came last. */
    {"scope all", SIM_SCATTERED, false,
     CAST_AND_MERGE(COMPLETE "order_by: /part, on_incomplete: emit, max_age: 1h")},
    {"scan linear, by time", SIM_NEIGHBOURS, true, CAST_AND_MERGE("scan: linear, idle: 700ms")},
    {"scope partition, by time", SIM_KEYED, true,
     CAST_AND_MERGE(COMPLETE "scope: partition, max_age: 1500ms")},
    {"scope all, by time", SIM_SCATTERED, true, CAST_AND_MERGE("idle: 1s, max_age: 2s")},
};

fm_pipeline *sim_workload_pipeline(const sim_workload *workload) {
    static fm_pipeline *pipelines[SIM_WORKLOADS];
    fm_pipeline **pipeline = &pipelines[workload - sim_workloads];
    if (!*pipeline) *pipeline = sim_load_pipeline(workload->stages);
    return *pipeline;
}
