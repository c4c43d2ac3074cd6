#include "core/expr/unicode.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include "core/base/memory.h"

size_t fm_unicode_length(fm_str text) {
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++)
        length += (text.data[i] & 0xC0) != 0x80;
    return length;
}

fm_str fm_unicode_prefix(fm_str text, size_t count) {
    for (size_t i = 0; i < text.length; i++)
        if ((text.data[i] & 0xC0) != 0x80 && count-- == 0) return (fm_str){text.data, i};
    return text;
}

fm_str fm_unicode_trim(fm_str text) {
    if (!text.length) return text;
    const uint8_t *start = (const uint8_t *)text.data, *end = start + text.length;
    ucs4_t character;
    while (start < end) {
        int length = u8_mbtouc(&character, start, (size_t)(end - start));
        if (!uc_is_property_white_space(character)) break;
        start += length;
    }
    for (const uint8_t *last;
         (last = u8_prev(&character, end, start)) && uc_is_property_white_space(character);)
        end = last;
    return (fm_str){(const char *)start, (size_t)(end - start)};
}

char *fm_unicode_recase(fm_str text, bool upper, size_t *length) {
    uint8_t *recased =
        (upper ? u8_toupper : u8_tolower)((const uint8_t *)text.data, text.length, NULL, NULL, NULL, length);
    assert(recased); /* Only memory can be lacking. */
    return (char *)recased;
}
