#include "core/codec/avro/field_plan.h"

/* Owns each shape's first plan, which owns the others. A schema cannot, since it may be freed first. */
static const char FIRST_PLANS;

static const fm_avro_field_step TAKES_NOTHING = {.null_index = FM_AVRO_NO_NULL, .encoding = UINT64_MAX};

static uintptr_t key_for(const fm_avro_node *record, fm_avro_mode mode) {
    return 2 * record->serial + (mode == FM_AVRO_CONVERT);
}

const fm_avro_field_plan *fm_avro_field_plan_find(const fm_avro_node *record, fm_avro_mode mode,
                                                  const fm_map_shape *shape) {
    const fm_avro_field_plan *first = fm_shape_plan(&FIRST_PLANS, (uintptr_t)shape);
    uintptr_t key = key_for(record, mode);
    return !first || first->key == key ? first : fm_shape_plan(first, key);
}

/* Whether every value of the same base and logical type fits, with nothing more to compare. */
static bool takes_its_like(const fm_type *type, fm_avro_mode mode) {
    return type->base <= FM_TYPE_STRING && type->logical != FM_LOGICAL_DECIMAL &&
           (mode == FM_AVRO_CONVERT || !type->attributes);
}

static void expect_value(fm_avro_field_step *step, const fm_type *type, fm_avro_mode mode) {
    if (type->base == FM_TYPE_UNION) {
        size_t branch = fm_avro_node_of(type)->sole_branch, null = fm_avro_node_of(type)->null_branch;
        if (null < FM_AVRO_ONE_BYTE_BRANCHES) step->null_index = (uint8_t)(2 * null);
        if (branch >= FM_AVRO_ONE_BYTE_BRANCHES) return;
        step->lead[step->lead_bytes++] = (char)(2 * branch);
        type = type->branches[branch];
    }
    step->takes_text = type->base == FM_TYPE_STRING && !type->logical;
    step->takes_boolean = type->base == FM_TYPE_BOOLEAN && !type->attributes;
    if (takes_its_like(type, mode)) step->encoding = fm_avro_encoding_of(type);
}

/* Gives the number of steps, and only counts them if `steps` is NULL. */
static size_t lay_out(const fm_avro_node *record, fm_avro_mode mode, const fm_value *map,
                      const fm_value *const *given, fm_avro_field_step *steps) {
    size_t count = 0;
    fm_avro_field_step step = TAKES_NOTHING;
    for (size_t i = 0; i < record->type.count; i++) {
        fm_str fallback = record->fields[i].default_bytes;
        if (!given[i] && fallback.data && fallback.length < (size_t)FM_AVRO_LEAD_BYTES - step.default_bytes &&
            i + 1 < record->type.count) {
            memcpy(step.lead + step.default_bytes, fallback.data, fallback.length);
            step.default_bytes += fallback.length;
            continue;
        }
        step.lead_bytes = step.default_bytes;
        step.position = (uint32_t)i;
        step.is_absent = !given[i];
        if (given[i]) {
            step.offset = (uint32_t)((const char *)given[i] - (const char *)&map->fields->value);
            expect_value(&step, record->type.fields[i].type, mode);
        }
        if (steps) steps[count] = step;
        count++;
        step = TAKES_NOTHING;
    }
    return count;
}

void fm_avro_field_plan_add(const fm_avro_node *record, fm_avro_mode mode, const fm_value *map,
                            const fm_value *const *given) {
    if (!fm_shape_cache_has_room(sizeof(fm_avro_field_plan))) return;
    uintptr_t shape = (uintptr_t)fm_shape_of(map), key = key_for(record, mode);
    size_t count = lay_out(record, mode, map, given, NULL);
    size_t size = sizeof(fm_avro_field_plan) + count * sizeof(fm_avro_field_step);
    const void *first = fm_shape_plan(&FIRST_PLANS, shape);
    fm_avro_field_plan *plan =
        first ? fm_shape_plan_add(first, key, size) : fm_shape_plan_add(&FIRST_PLANS, shape, size);
    if (!plan) return;
    plan->key = key;
    plan->count = lay_out(record, mode, map, given, plan->steps);
}
