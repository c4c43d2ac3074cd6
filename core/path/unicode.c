#include "core/path/unicode.h"

#include <utf8proc.h>

enum { NEXT_LINE = 0x85, SHARP_S = 0xDF };

size_t fm_unicode_length(fm_str text) {
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++)
        length += (text.data[i] & 0xC0) != 0x80;
    return length;
}

/* Returns its length. */
static size_t read_character(fm_str text, size_t at, int32_t *character) {
    return (size_t)utf8proc_iterate((const uint8_t *)text.data + at, (utf8proc_ssize_t)(text.length - at),
                                    character);
}

static bool is_space(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return (character >= '\t' && character <= '\r') || character == NEXT_LINE ||
           category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP;
}

fm_str fm_unicode_trim(fm_str text) {
    int32_t character;
    while (text.length) {
        size_t length = read_character(text, 0, &character);
        if (!is_space(character)) break;
        text = (fm_str){text.data + length, text.length - length};
    }
    while (text.length) {
        size_t last = fm_utf8_prefix(text, text.length - 1).length;
        read_character(text, last, &character);
        if (!is_space(character)) break;
        text.length = last;
    }
    return text;
}

static size_t recase_character(int32_t character, bool upper, uint8_t bytes[4]) {
    /* utf8proc maps one character to one, which would give the rare capital sharp s. */
    if (upper && character == SHARP_S) {
        bytes[0] = bytes[1] = 'S';
        return 2;
    }
    return (size_t)utf8proc_encode_char(upper ? utf8proc_toupper(character) : utf8proc_tolower(character),
                                        bytes);
}

size_t fm_unicode_recase(fm_str text, bool upper, char *out) {
    size_t written = 0;
    for (size_t at = 0; at < text.length;) {
        int32_t character;
        uint8_t bytes[4];
        at += read_character(text, at, &character);
        size_t length = recase_character(character, upper, bytes);
        if (out) memcpy(out + written, bytes, length);
        written += length;
    }
    return written;
}
