#include "core/record/float_text.h"

#include <charconv>

size_t fm_double_write(double number, char text[FM_FLOAT_TEXT_BYTES]) {
    return std::to_chars(text, text + FM_FLOAT_TEXT_BYTES, number, std::chars_format::scientific).ptr - text;
}

size_t fm_float_write(float number, char text[FM_FLOAT_TEXT_BYTES]) {
    return std::to_chars(text, text + FM_FLOAT_TEXT_BYTES, number, std::chars_format::scientific).ptr - text;
}

size_t fm_double_write_digits(double number, int digits, char text[FM_FLOAT_TEXT_BYTES]) {
    char *end = text + FM_FLOAT_TEXT_BYTES;
    return std::to_chars(text, end, number, std::chars_format::scientific, digits - 1).ptr - text;
}

bool fm_double_read(const char *text, size_t length, double *number) {
    return std::from_chars(text, text + length, *number).ec == std::errc();
}

bool fm_float_read(const char *text, size_t length, float *number) {
    return std::from_chars(text, text + length, *number).ec == std::errc();
}
