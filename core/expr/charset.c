#include "core/expr/charset.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>

#include "core/base/buffer.h"

enum { CONVERSION_STEP = 16 << 10 };

static bool is_named(const fm_charset *charset, const char *name) {
    return strcmp(charset->name, name) == 0;
}

static bool is_open(iconv_t converter) {
    return (intptr_t)converter != -1;
}

bool fm_charset_find(fm_str name, fm_charset *charset) {
    *charset = (fm_charset){0};
    if (!name.length || name.length >= sizeof charset->name) return false;
    for (size_t i = 0; i < name.length; i++) {
        /* Other punctuation would pass iconv an option, such as //IGNORE. */
        unsigned char byte = (unsigned char)name.data[i];
        if (!isalnum(byte) && byte != '-' && byte != '_') return false;
        charset->name[i] = (char)toupper(byte);
    }
    if (is_named(charset, "UTF-8")) return true;
    iconv_t converter = iconv_open("UTF-8", charset->name);
    return is_open(converter) && iconv_close(converter) == 0;
}

/* Without `from`, writes what ends the output. */
static bool convert_some(iconv_t converter, char **from, size_t *left, size_t most, fm_buffer *out) {
    while (out->length <= most) {
        char *to = fm_buffer_reserve(out, CONVERSION_STEP);
        size_t room = CONVERSION_STEP, inexact = iconv(converter, from, left, &to, &room);
        out->length += CONVERSION_STEP - room;
        if (inexact != SIZE_MAX || errno != E2BIG) return inexact == 0;
    }
    return true;
}

static bool convert(fm_arena *arena, const char *from, const char *to, fm_str mark, size_t most,
                    fm_str *text) {
    iconv_t converter = iconv_open(to, from);
    if (!is_open(converter)) return false;
    fm_buffer out = {0};
    fm_buffer_add(&out, mark);
    char *input = (char *)text->data;
    size_t left = text->length;
    bool ok =
        convert_some(converter, &input, &left, most, &out) && convert_some(converter, NULL, NULL, most, &out);
    if (ok) *text = fm_arena_copy(arena, fm_buffer_text(&out));
    fm_buffer_free(&out);
    iconv_close(converter);
    return ok;
}

/* As in Java, UTF-16 and UTF-32 are big-endian unless marked. iconv would take the processor's order. */
static const char *unmarked_name(const fm_charset *charset) {
    return is_named(charset, "UTF-16")   ? "UTF-16BE"
           : is_named(charset, "UTF-32") ? "UTF-32BE"
                                         : charset->name;
}

static bool has_byte_order_mark(fm_str bytes) {
    return fm_str_starts_with(bytes, FM_STR("\xFE\xFF")) || fm_str_starts_with(bytes, FM_STR("\xFF\xFE")) ||
           fm_str_starts_with(bytes, FM_STR("\0\0\xFE\xFF"));
}

bool fm_charset_decode(fm_arena *arena, const fm_charset *charset, size_t most, fm_str *text) {
    const char *from = has_byte_order_mark(*text) ? charset->name : unmarked_name(charset);
    return (is_named(charset, "UTF-8") || convert(arena, from, "UTF-8", FM_STR(""), most, text)) &&
           fm_utf8_valid(*text);
}

bool fm_charset_encode(fm_arena *arena, const fm_charset *charset, size_t most, fm_str *text) {
    if (is_named(charset, "UTF-8") || !text->length) return true;
    fm_str mark = is_named(charset, "UTF-16") ? FM_STR("\xFE\xFF") : FM_STR("");
    return convert(arena, "UTF-8", unmarked_name(charset), mark, most, text);
}
