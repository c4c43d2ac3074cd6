/* Avro's rules of schema resolution, worked out once for a pair of schemas. */
#include "core/codec/avro/plan.h"

#include "core/codec/avro/logical.h"
#include "core/codec/avro/type_text.h"

typedef struct {
    fm_arena *arena;
    fm_table named; /* From a pair of types to their plan, since records may contain themselves. */
    FM_VECTOR(fm_avro_plan *) unfinished; /* Records wait here, so that no schema can exhaust the stack. */
} planner;

static bool answers_to(const fm_type *wanted, fm_str name) {
    return fm_str_equal(fm_avro_short_name(wanted->name), fm_avro_short_name(name)) ||
           fm_avro_has_alias(wanted, name);
}

/* Reading milliseconds as microseconds, or at another scale, would alter the value. */
static bool keeps_meaning(const fm_type *written, const fm_type *wanted) {
    return !written->logical || !wanted->logical ||
           (written->logical == wanted->logical && written->scale == wanted->scale);
}

static bool is_same(const fm_type *written, const fm_type *wanted) {
    if (written->base != wanted->base || !keeps_meaning(written, wanted)) return false;
    if (written->base == FM_TYPE_FIXED && written->count != wanted->count) return false;
    return !fm_avro_is_named(written) || answers_to(wanted, written->name);
}

static bool is_promotion(const fm_type *written, const fm_type *wanted) {
    fm_base_type from = written->base, to = wanted->base;
    return keeps_meaning(written, wanted) && ((from >= FM_TYPE_INT && from < to && to <= FM_TYPE_DOUBLE) ||
                                              (from == FM_TYPE_STRING && to == FM_TYPE_BYTES) ||
                                              (from == FM_TYPE_BYTES && to == FM_TYPE_STRING));
}

/* The wanted type or the branch of it that reads `written`, or NULL. */
static const fm_type *match(const fm_type *written, const fm_type *wanted) {
    if (wanted->base != FM_TYPE_UNION)
        return is_same(written, wanted) || is_promotion(written, wanted) ? wanted : NULL;
    const fm_type *same = NULL, *promoted = NULL;
    for (size_t i = 0; i < wanted->count; i++) {
        const fm_type *branch = wanted->branches[i];
        if (is_same(written, branch) && (!same || fm_str_equal(branch->name, written->name))) same = branch;
        if (!promoted && is_promotion(written, branch)) promoted = branch;
    }
    return same ? same : promoted;
}

static const fm_str *match_symbols(fm_arena *arena, const fm_type *written, const fm_type *wanted) {
    const fm_avro_node *node = fm_avro_node_of(wanted);
    fm_str *symbols = FM_ARENA_ARRAY(arena, fm_str, written->count);
    for (size_t i = 0; i < written->count; i++) {
        const fm_str *symbol = fm_table_get(&node->by_name, written->symbols[i]);
        symbols[i] = symbol ? *symbol : node->fallback ? *node->fallback : (fm_str){0};
    }
    return symbols;
}

static fm_avro_form form_of(const fm_type *written, const fm_type *type) {
    if (written->base == FM_TYPE_UNION) return FM_AVRO_CHOICE;
    if (!type) return FM_AVRO_OTHER;
    if (written->base == FM_TYPE_NULL) return FM_AVRO_NULL;
    switch (type->base) {
    case FM_TYPE_STRING: return FM_AVRO_TEXT;
    case FM_TYPE_BOOLEAN: return FM_AVRO_BOOLEAN;
    case FM_TYPE_INT:
    case FM_TYPE_LONG:
        return fm_avro_is_time_of_day(type->logical) || type->origin != FM_TYPE_READ ? FM_AVRO_OTHER
                                                                                     : FM_AVRO_INTEGER;
    case FM_TYPE_DOUBLE: return written->base == FM_TYPE_DOUBLE ? FM_AVRO_DOUBLE : FM_AVRO_OTHER;
    case FM_TYPE_RECORD: return FM_AVRO_RECORD;
    case FM_TYPE_ARRAY: return FM_AVRO_ARRAY;
    case FM_TYPE_MAP: return FM_AVRO_MAP;
    default: return FM_AVRO_OTHER;
    }
}

static fm_avro_plan *new_plan(planner *p, const fm_type *written, const fm_type *type) {
    fm_avro_plan *plan = FM_ARENA_NEW(p->arena, fm_avro_plan);
    *plan = (fm_avro_plan){
        .form = form_of(written, type), .base = written->base, .written = written, .type = type};
    return plan;
}

static const fm_avro_plan *plan_named(planner *p, const fm_type *written, const fm_type *wanted) {
    const fm_type *pair[] = {written, wanted};
    fm_str key = {(const char *)pair, sizeof pair};
    fm_avro_plan *plan = fm_table_get(&p->named, key);
    if (plan) return plan;
    plan = new_plan(p, written, wanted);
    fm_table_put(&p->named, fm_arena_copy(p->arena, key), plan);
    if (written->base == FM_TYPE_ENUM) plan->symbols = match_symbols(p->arena, written, wanted);
    if (written->base == FM_TYPE_RECORD) FM_PUSH(p->unfinished, plan);
    return plan;
}

/* `field` names the place for a message. */
static const fm_avro_plan *plan_for(planner *p, const fm_type *written, const fm_type *wanted, fm_str field) {
    if (written->base == FM_TYPE_UNION) {
        fm_avro_plan *plan = new_plan(p, written, wanted);
        plan->branches = FM_ARENA_ARRAY(p->arena, const fm_avro_plan *, written->count);
        for (size_t i = 0; i < written->count; i++)
            plan->branches[i] = written == wanted && written->branches[i]->base != FM_TYPE_NULL
                                    ? plan_for(p, written->branches[i], written->branches[i], field)
                                    : plan_for(p, written->branches[i], wanted, field);
        return plan;
    }
    const fm_type *type = match(written, wanted);
    if (type && fm_avro_is_named(type)) return plan_named(p, written, type);
    fm_avro_plan *plan = new_plan(p, written, type && written->base == FM_TYPE_NULL ? wanted : type);
    if (!type)
        plan->mismatch = fm_arena_printf(p->arena, "'%.*s' was written as %s, which cannot be read as %s",
                                         FM_STR_ARG(field), fm_avro_type_phrase(p->arena, written),
                                         fm_avro_type_phrase(p->arena, wanted))
                             .data;
    else if (written->element)
        plan->element = plan_for(p, written->element, type->element, field);
    plan->has_weightless_children = written->element && fm_avro_is_weightless(written->element);
    return plan;
}

static size_t wanted_position(const fm_avro_plan *plan, fm_str name, const bool *taken) {
    const fm_avro_node *wanted = fm_avro_node_of(plan->type);
    const fm_avro_field *field = fm_table_get(&wanted->by_name, name);
    if (field) return (size_t)(field - wanted->fields);
    if (!(field = fm_table_get(&wanted->by_alias, name))) return FM_AVRO_UNWANTED;
    size_t position = (size_t)(field - wanted->fields);
    bool written_by_name =
        fm_table_get(&fm_avro_node_of(plan->written)->by_name, plan->type->fields[position].name);
    return written_by_name || taken[position] ? FM_AVRO_UNWANTED : position;
}

static void finish_record(planner *p, fm_avro_plan *plan) {
    const fm_type *written = plan->written, *wanted = plan->type;
    fm_avro_step *steps = FM_ARENA_ARRAY(p->arena, fm_avro_step, written->count + wanted->count);
    bool *taken = fm_arena_zeroed(p->arena, wanted->count);
    for (size_t i = 0; i < written->count; i++) {
        const fm_type_field *field = &written->fields[i];
        steps[i] = (fm_avro_step){.position = wanted_position(plan, field->name, taken)};
        if (steps[i].position == FM_AVRO_UNWANTED) continue;
        taken[steps[i].position] = true;
        steps[i].plan = plan_for(p, field->type, wanted->fields[steps[i].position].type, field->name);
    }
    plan->has_weightless_children = fm_avro_is_weightless(written);
    plan->steps = steps;
    plan->first_default = steps + written->count;
    size_t count = written->count;
    for (size_t i = 0; i < wanted->count; i++) {
        const fm_type_field *field = &wanted->fields[i];
        plan->name_bytes += field->name.length + strlen("\"\":,");
        if (taken[i]) continue;
        fm_str fallback = fm_avro_node_of(wanted)->fields[i].default_bytes;
        steps[count++] =
            (fm_avro_step){plan_for(p, field->type, field->type, field->name), i, .default_bytes = fallback};
        if (fallback.data) continue;
        plan->form = FM_AVRO_OTHER;
        plan->mismatch = fm_arena_printf(p->arena, "'%.*s' of %.*s was not written and has no default",
                                         FM_STR_ARG(field->name), FM_STR_ARG(wanted->name))
                             .data;
    }
    plan->steps_end = steps + count;
    for (size_t i = 0; i < count; i++)
        steps[i].offset = steps[i].plan ? steps[i].position * sizeof(fm_field) : 0;
}

const fm_avro_plan *fm_avro_plan_new(fm_arena *arena, const fm_type *written, const fm_type *wanted) {
    planner p = {.arena = arena};
    const fm_avro_plan *root = plan_for(&p, written, wanted, FM_STR("/"));
    while (p.unfinished.count)
        finish_record(&p, p.unfinished.items[--p.unfinished.count]);
    fm_table_free(&p.named);
    free(p.unfinished.items);
    return root;
}

void fm_avro_plan_rename(fm_avro_plan *record, fm_arena *scratch) {
    const fm_type *type = record->type;
    fm_field *fields = FM_ARENA_ARRAY(scratch, fm_field, type->count);
    for (size_t i = 0; i < type->count; i++)
        fields[i] = (fm_field){type->fields[i].name, fm_null()};
    const fm_map_shape *shape = fm_shape_intern(fields, type->count);
    record->map = fm_map(NULL, type->count);
    record->map.plain = shape || !fm_avro_node_of(type)->has_illegal_names;
    record->map.shaped = shape != NULL;
    record->shape = shape;
    record->shape_epoch = fm_shape_cache_epoch();
    for (fm_avro_step *step = record->steps; step < record->steps_end; step++)
        if (step->plan) step->name = shape ? shape->names[step->position] : fields[step->position].name;
}
