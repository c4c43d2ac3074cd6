/* Integers to decimal text, from the C++ library: printf takes several times as long. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { FM_INTEGER_TEXT_BYTES = 20 };

/* Returns the end of what it wrote. */
char *fm_integer_write(int64_t number, char *text);

#ifdef __cplusplus
}
#endif
