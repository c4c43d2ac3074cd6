/* How values get their flat names. */
#pragma once

#include "core/base/str.h"
#include "core/stage/list_style.h"

typedef enum { FM_EMPTY_KEEP, FM_EMPTY_TO_NULL, FM_EMPTY_DROP } fm_empty_containers;

typedef struct {
    fm_str separator;
    bool plain_separator; /* It needs no escape in JSON. */
    fm_list_style lists;
    bool gather, remove_brackets;
    int64_t max_depth; /* 0 for none. */
    fm_empty_containers empty_containers;
} fm_flat_style;
