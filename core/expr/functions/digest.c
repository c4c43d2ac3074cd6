#include "core/expr/functions/arguments.h"

const fm_function fm_digest_functions[] = {{0}};
