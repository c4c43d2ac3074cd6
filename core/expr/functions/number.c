#include "core/expr/functions/arguments.h"

const fm_function fm_number_functions[] = {{0}};
