#include "core/expr/functions/arguments.h"

const fm_function fm_encoding_functions[] = {{0}};
