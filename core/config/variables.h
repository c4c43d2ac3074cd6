/* ${NAME}, ${NAME:-default}, ${file:PATH} and $$ inside a scalar. */
#pragma once

#include "core/config/loader.h"

/* Expands the node's text, or sets its `problem`. A value is never expanded again. */
void fm_variables_expand(fm_loader *loader, fm_node *scalar);
/* Whether every scalar in the tree was expanded. Reports those that were not, unless the loader is in an
 * unused section. */
bool fm_variables_resolved(fm_loader *loader, const fm_node *node);
