/* An option that is a YAML map from paths to something, as in `rename` and `cast`. */
#pragma once

#include "core/config/option.h"

typedef struct {
    const fm_path **paths;
    void *values; /* An array of what the value's option stores. */
    size_t count;
} fm_path_map;

typedef struct {
    fm_option key, value;
    size_t value_size;
    const char *sample; /* Shown if the node is no map. */
} fm_path_map_form;

/* Also reports an empty map, and a path that is there twice under any spelling. */
void fm_path_map_parse(fm_loader *loader, const fm_path_map_form *form, const fm_node *node,
                       fm_path_map *map);
