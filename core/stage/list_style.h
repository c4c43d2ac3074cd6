/* The `lists` option of `flatten` and `unflatten`. */
#pragma once

#include "core/config/option.h"

typedef enum { FM_LISTS_BRACKETS, FM_LISTS_SEPARATOR, FM_LISTS_KEEP } fm_list_style;
#define FM_LIST_STYLE_CHOICES FM_CHOICES("brackets", "separator", "keep")
