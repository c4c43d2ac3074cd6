#include "core/expr/functions/arguments.h"

const fm_function fm_pattern_functions[] = {{0}};
