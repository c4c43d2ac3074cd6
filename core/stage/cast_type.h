/* A type as `cast` spells it: a name such as `long`, or one with numbers such as `decimal(10,2)`. */
#pragma once

#include "core/stage/conversion.h"

#define FM_CAST_TYPE_JSON_SCHEMA                                                                             \
    "{\"anyOf\":[{\"enum\":[\"string\",\"boolean\",\"short\",\"integer\",\"long\",\"float\",\"double\","     \
    "\"decimal\",\"date\",\"time\",\"time(3)\",\"time(6)\",\"datetime\",\"datetime(3)\",\"datetime(6)\","    \
    "\"datetime(9)\"]},{\"type\":\"string\",\"pattern\":\"^decimal *[(] *[1-9][0-9]* *, *[0-9]+ *[)]$\"}]}"

/* Sets the type and what its numbers say, or reports a mistake that names `field`. */
void fm_cast_type_parse(fm_loader *loader, const fm_node *node, const char *field, fm_conversion *to);
