#include "core/stage/branches.h"

enum { BRANCH_BITS = 16 };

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

static unsigned bit_length(size_t number) {
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

static unsigned bits_for(const fm_type *declared) {
    size_t choices = 0;
    for (size_t i = 0; i < branch_count(declared); i++)
        choices += has_fields(branch_at(declared, i));
    return choices ? bit_length(choices - 1) : 0;
}

bool fm_has_branches(const fm_type *declared) {
    return bits_for(declared) > 0;
}

bool fm_branches_of(const fm_type *declared, const fm_type *own, uint16_t *branches) {
    unsigned bits = bits_for(declared), choice = 0;
    *branches = 0;
    if (!bits) return true;
    for (size_t i = 0; bits < BRANCH_BITS && i < branch_count(declared); i++) {
        if (is_same_branch(branch_at(declared, i), own)) {
            *branches = (uint16_t)(1U << bits | choice);
            return true;
        }
        choice += has_fields(branch_at(declared, i));
    }
    return false;
}

uint16_t fm_branches_join(uint16_t outer, uint16_t inner) {
    if (!outer || !inner) return outer | inner;
    unsigned bits = bit_length(outer >> 1);
    if (bits + bit_length(inner) > BRANCH_BITS) return outer;
    return (uint16_t)((unsigned)inner << bits | (outer ^ 1U << bits));
}

const fm_type *fm_branches_take(const fm_type *declared, uint16_t *branches) {
    unsigned bits = bits_for(declared), choice = 0;
    if (bits) {
        unsigned all = *branches, rest = bits < BRANCH_BITS ? all >> bits : 0;
        *branches = (uint16_t)(rest > 1 ? rest : 0);
        if (!rest) return NULL;
        choice = all ^ rest << bits;
    }
    for (size_t i = 0; i < branch_count(declared); i++)
        if (has_fields(branch_at(declared, i)) && choice-- == 0) return branch_at(declared, i);
    return NULL;
}

const fm_type *fm_declared_array(const fm_type *declared) {
    for (size_t i = 0; i < branch_count(declared); i++)
        if (branch_at(declared, i)->base == FM_TYPE_ARRAY) return branch_at(declared, i);
    return NULL;
}
