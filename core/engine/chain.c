/* Takes a record through the stages, with the options that all of them share. */
#include "core/engine/internal.h"
#include "core/stage/places.h"

#include <inttypes.h>

typedef struct {
    fm_step step;
    fm_engine *engine;
    size_t stage;
    fm_passage passage;
} visit;

fm_str fm_stage_name(const fm_engine *engine, size_t stage) {
    if (stage == FM_AT_INPUT) return FM_STR("input");
    return stage == engine->pipeline->stage_count ? FM_STR("output") : engine->pipeline->stages[stage].name;
}

fm_scope fm_engine_scope(fm_engine *engine, const fm_value *record, const fm_message *message) {
    return (fm_scope){.arena = &engine->arena,
                      .record = record,
                      .message = message,
                      .error = &engine->error,
                      .backtracked = &engine->used.backtracked};
}

bool fm_chain_count(fm_engine *engine, size_t stage, size_t bytes) {
    const fm_limits *limits = &engine->pipeline->limits;
    engine->used.bytes += (int64_t)bytes;
    if (++engine->used.records > limits->records_per_message)
        fm_error_set(&engine->error, FM_E_LIMIT_EXCEEDED,
                     "the message gives more than %" PRId64 " records; raise limits.records_per_message",
                     limits->records_per_message);
    else if (engine->used.bytes > limits->output_per_message)
        fm_error_set(&engine->error, FM_E_LIMIT_EXCEEDED,
                     "the message gives more than %" PRId64 " bytes; raise limits.output_per_message",
                     limits->output_per_message);
    else
        return true;
    engine->halt = FM_HALT_LIMIT;
    engine->halt_stage = stage;
    return false;
}

bool fm_chain_discard(fm_engine *engine, size_t stage, const char *reason) {
    FM_PUSH(engine->effects.list,
            (fm_effect){FM_EFFECT_DISCARD, .counted = {fm_stage_name(engine, stage).data, reason, 0}});
    return fm_chain_count(engine, stage, 0);
}

static bool emit(fm_step *step, const fm_value *record, bool is_part) {
    const visit *from = (const visit *)step;
    fm_passage passage = {from->passage.message, from->passage.whole && !is_part};
    return !from->engine->halt && fm_chain_run(from->engine, from->stage + 1, record, passage);
}

static void discard(fm_step *step, const char *reason) {
    const visit *from = (const visit *)step;
    fm_chain_discard(from->engine, from->stage, reason);
}

static const fm_step_actions ACTIONS = {emit, discard};

static bool has_required_field(const fm_path *path, const fm_scope *scope) {
    fm_matches matches = {0};
    if (!fm_path_select(path, scope, scope->record, &matches)) return false;
    if (!matches.count)
        return fm_fail_at(scope->error, FM_E_REQUIRED_FIELD, fm_path_text(path),
                          "the required field %s is missing%s", fm_path_text(path),
                          fm_path_hint(path, scope->arena, scope->record));
    for (size_t i = 0; i < matches.count; i++) {
        if (matches.items[i]->value->kind != FM_NULL) continue;
        const char *at = fm_match_text(scope->arena, matches.items[i]);
        return fm_fail_at(scope->error, FM_E_REQUIRED_FIELD, at, "the required field %s is null", at);
    }
    return true;
}

static bool meets_precondition(const fm_expression *condition, const fm_scope *scope) {
    bool holds;
    return fm_check_spellings(scope, condition) && fm_expression_test(condition, scope, &holds) &&
           (holds || fm_fail(scope->error, FM_E_PRECONDITION_FAILED, "the precondition %s does not hold",
                             fm_expression_text(condition)));
}

static bool is_fit(const fm_stage *stage, const fm_scope *scope) {
    for (size_t i = 0; i < stage->required_fields.count; i++)
        if (!has_required_field(stage->required_fields.items[i], scope)) return false;
    for (size_t i = 0; i < stage->preconditions.count; i++)
        if (!meets_precondition(stage->preconditions.items[i], scope)) return false;
    return true;
}

static bool check_output_spellings(const fm_output_settings *output, const fm_scope *scope) {
    for (size_t i = 0; i < output->routes.count; i++)
        if (!fm_check_spellings(scope, output->routes.items[i].when)) return false;
    return (!output->timestamp || fm_check_spellings(scope, output->timestamp)) &&
           (!output->key || fm_check_spellings(scope, output->key)) &&
           (!output->tombstone_when || fm_check_spellings(scope, output->tombstone_when));
}

static bool check_merge_spellings(const fm_merge *merge, const fm_scope *scope) {
    for (size_t i = 0; i < merge->group_by.count; i++)
        if (!fm_check_spellings(scope, merge->group_by.items[i])) return false;
    for (size_t i = 0; i < merge->order_by.count; i++)
        if (!fm_check_spellings(scope, merge->order_by.items[i])) return false;
    for (size_t i = 0; i < merge->reduce.count; i++)
        if (!fm_check_spelling(scope, merge->reduce.items[i].source, scope->record)) return false;
    return true;
}

bool fm_chain_run(fm_engine *engine, size_t index, const fm_value *record, fm_passage passage) {
    const fm_pipeline *pipeline = engine->pipeline;
    if (engine->sink.trace) engine->sink.trace(engine->sink.context, index, record);
    visit here = {{fm_engine_scope(engine, record, passage.message), &pipeline->limits, &ACTIONS},
                  engine,
                  index,
                  passage};
    if (index == pipeline->stage_count) {
        if (check_output_spellings(&pipeline->output, &here.step.scope))
            return fm_output_record(engine, record, passage);
        return fm_failure_handle(engine, index, pipeline->errors.on_error, record, passage);
    }

    const fm_stage *stage = &pipeline->stages[index];
    bool applies = true;
    if (stage->when && !(fm_check_spellings(&here.step.scope, stage->when) &&
                         fm_expression_test(stage->when, &here.step.scope, &applies)))
        return fm_failure_handle(engine, index, stage->on_error, record, passage);
    if (!applies) return fm_chain_run(engine, index + 1, record, passage);
    if (!is_fit(stage, &here.step.scope)) {
        bool is_required = engine->error.code == FM_E_REQUIRED_FIELD;
        return fm_failure_handle(engine, index, is_required ? pipeline->errors.on_error : stage->on_error,
                                 record, passage);
    }
    if (!stage->type->apply)
        return check_merge_spellings(stage->config, &here.step.scope)
                   ? fm_merge_enter(engine, index, record, passage, 0)
                   : fm_failure_handle(engine, index, stage->on_error, record, passage);

    fm_effects_mark before = fm_effects_save(&engine->effects);
    bool applied = stage->type->apply(stage->config, &here.step);
    if (applied || engine->halt) return !engine->halt;
    fm_effects_take_back(&engine->effects, before);
    return fm_failure_handle(engine, index, stage->on_error, record, passage);
}
