#include "core/expr/functions/arguments.h"

const fm_function fm_time_functions[] = {{0}};
