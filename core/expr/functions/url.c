#include "core/expr/functions/arguments.h"

const fm_function fm_url_functions[] = {{0}};
