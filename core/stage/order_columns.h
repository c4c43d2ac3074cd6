/* The `fields` option of `order`. */
#pragma once

#include "core/config/option.h"
#include "core/record/map_builder.h"

typedef struct {
    const fm_path *place; /* NULL if the column is computed. */
    const fm_place_step *steps;
    size_t step_count;
    const fm_expression *from; /* NULL if the column is a bare path. */
} fm_column;

typedef struct {
    fm_column *items;
    fm_str *names;
    size_t count;
    fm_map_builder by_name;
} fm_column_list;

/* Stores an fm_column_list. */
void fm_column_list_parse(fm_loader *loader, const fm_node *node, void *target);
