/* Functions of the values that a path selects, or of a list's items. Their rows are in number.c. */
#pragma once

#include "core/expr/functions/function.h"

bool fm_call_sum(const fm_call *call, fm_value *result);
bool fm_call_avg(const fm_call *call, fm_value *result);
bool fm_call_min(const fm_call *call, fm_value *result);
bool fm_call_max(const fm_call *call, fm_value *result);
