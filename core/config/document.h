/* YAML text to nodes. */
#pragma once

#include "core/config/loader.h"

/* With aliases, merge keys and variables resolved, and a map's keys distinct. NULL after a syntax error. An
 * empty text gives a null. */
const fm_node *fm_document_parse(fm_loader *loader, fm_str yaml);
