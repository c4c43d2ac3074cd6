#include "core/record/integer_text.h"

#include <charconv>

char *fm_integer_write(int64_t number, char *text) {
    return std::to_chars(text, text + FM_INTEGER_TEXT_BYTES, number).ptr;
}
