/* What the flatten stage's files share. flatten_exclusion.c finds the values to leave alone, flatten_walk.c
 * names the rest, flatten_map.c settles repeated names, and flatten.c places the result. */
#pragma once

#include "core/stage/stage.h"

typedef enum { FM_LISTS_BRACKETS, FM_LISTS_SEPARATOR, FM_LISTS_KEEP } fm_list_style;
#define FM_LIST_STYLE_CHOICES FM_CHOICES("brackets", "separator", "keep")
typedef enum { FM_EMPTY_KEEP, FM_EMPTY_TO_NULL, FM_EMPTY_DROP } fm_empty_containers;

/* How values get their flat names. */
typedef struct {
    fm_str separator;
    bool plain_separator; /* It needs no escape in JSON. */
    fm_list_style lists;
    bool gather, remove_brackets;
    int64_t max_depth; /* 0 for none. */
    fm_empty_containers empty_containers;
} fm_flat_style;

/* Mirrors a tree along the ways to its excluded values. NULL stands for a value with none. */
typedef struct fm_exclusion {
    bool whole;
    struct fm_exclusion **children; /* By position. */
} fm_exclusion;

/* A null that stands for an Avro record gives a map of that record's fields, each a null of its type.
 * Any other value gives itself. */
const fm_value *fm_spell_out_absent(fm_arena *arena, const fm_value *value);

bool fm_exclusion_find(fm_paths paths, const fm_scope *scope, const fm_value *source, fm_exclusion **found);
/* A value that holds excluded ones: with only those, or without them. */
fm_value fm_exclusion_only(fm_arena *arena, const fm_value *value, const fm_exclusion *exclusion);
fm_value fm_exclusion_without(fm_arena *arena, const fm_value *value, const fm_exclusion *exclusion);

typedef struct {
    const fm_match *at; /* A container, or an absent record. */
    const fm_exclusion *exclusion;
    bool omit_excluded; /* Otherwise they stay whole. */
    bool trace;         /* Whether to give each value's origin. */
} fm_flat_source;

/* Named values, depth first. Names may repeat. */
typedef struct {
    fm_field *fields;
    const fm_match **origins; /* If traced. */
    size_t count;
    bool distinct; /* If true, it is certain that no name repeats. */
    bool plain;
} fm_flat_fields;

/* Takes the names' bytes from `*budget`. Fails with limit_exceeded as soon as that is spent. */
bool fm_flat_walk(const fm_flat_style *style, const fm_flat_source *source, const fm_step *step,
                  size_t *budget, fm_flat_fields *flat);

/* A map that flat fields join, and where it is. */
typedef struct {
    const fm_value *map;
    const char *path;
    bool is_source;
} fm_flat_target;

/* The source's flat fields as one map, after the target's own if there is a target. */
bool fm_flat_map(const fm_flat_style *style, fm_on_collision on_collision, fm_flat_source source,
                 const fm_flat_target *target, const fm_step *step, size_t *budget, fm_value *map);
