#include "core/base/str.h"

int fm_str_compare(fm_str a, fm_str b) {
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

bool fm_str_to_int64(fm_str text, int64_t *number) {
    bool negative = text.length > 0 && text.data[0] == '-';
    if (text.length == (size_t)negative) return false;
    int64_t negated = 0; /* The negative range is the wider one. */
    for (size_t i = negative; i < text.length; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(negated, 10, &negated) ||
            __builtin_sub_overflow(negated, digit, &negated))
            return false;
    }
    if (!negative && negated == INT64_MIN) return false;
    *number = negative ? negated : -negated;
    return true;
}

size_t fm_utf8_character(const char *at, const char *end) {
    const unsigned char *bytes = (const unsigned char *)at;
    unsigned lead = bytes[0];
    if (lead < 0x80) return 1;
    if (lead < 0xC2 || lead > 0xF4) return 0;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if ((size_t)(end - at) < length) return 0;
    /* The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF. */
    unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < lowest || bytes[1] > highest) return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xC0) != 0x80) return 0;
    return length;
}

bool fm_utf8_valid(fm_str text) {
    for (size_t at = 0; at < text.length;) {
        size_t length = fm_utf8_character(text.data + at, text.data + text.length);
        if (!length) return false;
        at += length;
    }
    return true;
}

fm_str fm_utf8_prefix(fm_str text, size_t length) {
    if (text.length <= length) return text;
    while (length > 0 && (text.data[length] & 0xC0) == 0x80)
        length--;
    return (fm_str){text.data, length};
}
