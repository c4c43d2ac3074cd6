#include "core/stage/branches.h"

const fm_type *fm_record_type(const fm_value *value) {
    if (value->kind == FM_NULL) return fm_type_absent_record(value->type);
    return value->type && value->type->base == FM_TYPE_RECORD ? value->type : NULL;
}

const fm_type *fm_declared_type(const fm_type *container, fm_str name, size_t likely) {
    if (!container) return NULL;
    if (container->base != FM_TYPE_RECORD) return container->element;
    for (size_t tried = 0, at = likely; tried < container->count; tried++, at++) {
        if (at >= container->count) at = 0;
        if (fm_str_equal(container->fields[at].name, name)) return container->fields[at].type;
    }
    return NULL;
}

/* A type that is no union is its own one branch. */
static size_t branch_count(const fm_type *declared) {
    return !declared ? 0 : declared->base == FM_TYPE_UNION ? declared->count : 1;
}

static const fm_type *branch_at(const fm_type *declared, size_t position) {
    return declared->base == FM_TYPE_UNION ? declared->branches[position] : declared;
}

static bool has_fields(const fm_type *type) {
    return type->base == FM_TYPE_RECORD || type->base == FM_TYPE_MAP;
}

/* By name: a merge's members may have been read with several versions of a schema. */
static bool is_same_branch(const fm_type *branch, const fm_type *own) {
    return own && branch->base == own->base &&
           (own->base == FM_TYPE_MAP || fm_str_equal(branch->name, own->name));
}

fm_branch fm_branch_of(const fm_type *declared, const fm_type *own) {
    unsigned choices = 0, digit = 0;
    for (size_t i = 0; i < branch_count(declared); i++) {
        if (!has_fields(branch_at(declared, i))) continue;
        choices++;
        if (is_same_branch(branch_at(declared, i), own)) digit = choices;
    }
    return choices > 1 ? (fm_branch){digit, choices + 1} : (fm_branch){0, 1};
}

const fm_type *fm_branch_type(const fm_type *declared, unsigned digit) {
    const fm_type *last = NULL;
    unsigned choices = 0;
    for (size_t i = 0; i < branch_count(declared); i++) {
        if (!has_fields(branch_at(declared, i))) continue;
        last = branch_at(declared, i);
        if (++choices == digit) return last;
    }
    return choices == 1 ? last : NULL;
}

const fm_type *fm_branch_array(const fm_type *declared) {
    for (size_t i = 0; i < branch_count(declared); i++)
        if (branch_at(declared, i)->base == FM_TYPE_ARRAY) return branch_at(declared, i);
    return NULL;
}
