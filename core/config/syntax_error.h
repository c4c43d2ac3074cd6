#pragma once

#include <yaml.h>

#include "core/config/loader.h"

/* Reports the parser's error, with its likely cause where libyaml's own words would not help. */
void fm_syntax_error(fm_loader *loader, const yaml_parser_t *parser, fm_str yaml);
