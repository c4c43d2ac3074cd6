#include "core/expr/scanner.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "core/expr/unicode.h"

enum { QUOTED_BYTES = 200 };

static const char spaces[] = " \t\n\v\f\r";

bool fm_scanner_start(fm_scanner *scanner, fm_arena *arena, fm_str text, fm_error *error) {
    text = fm_arena_copy(arena, text.data ? text : FM_STR(""));
    *scanner = (fm_scanner){.arena = arena, .text = text, .at = text.data, .error = error};
    return fm_utf8_valid(text) || fm_fail(error, FM_E_INVALID_VALUE, "the text is not valid UTF-8");
}

fm_str fm_quotable(fm_str text) {
    for (size_t i = 0; i + 4 < text.length; i++) {
        if (strncasecmp(text.data + i, "hmac", 4) != 0) continue;
        size_t next = i + 4;
        while (next + 1 < text.length && strchr(spaces, text.data[next]))
            next++;
        if (text.data[next] == '(') return (fm_str){text.data, next + 1};
    }
    return text;
}

void fm_scanner_report(fm_scanner *scanner, const char *format, ...) {
    char cause[sizeof scanner->error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t before =
        fm_unicode_length((fm_str){scanner->text.data, (size_t)(scanner->at - scanner->text.data)});
    fm_str quoted = fm_utf8_prefix(fm_quotable(scanner->text), QUOTED_BYTES);
    fm_error_set(scanner->error, FM_E_INVALID_VALUE, "at position %zu of `%.*s%s`: %s", before + 1,
                 FM_STR_ARG(quoted), quoted.length < scanner->text.length ? "..." : "", cause);
}

bool fm_is_name_byte(char byte) {
    return !strchr("/[](){},=!<>*'\"", byte) && !strchr(spaces, byte);
}

void fm_scanner_skip_space(fm_scanner *scanner) {
    scanner->at += strspn(scanner->at, spaces);
}

bool fm_scanner_take(fm_scanner *scanner, const char *symbol) {
    const char *next = scanner->at + strspn(scanner->at, spaces);
    if (strncmp(next, symbol, strlen(symbol)) != 0) return false;
    scanner->at = next + strlen(symbol);
    return true;
}

bool fm_scanner_expect(fm_scanner *scanner, const char *symbol) {
    fm_scanner_skip_space(scanner);
    return fm_scanner_take(scanner, symbol) || fm_scanner_fail(scanner, "expected '%s'", symbol);
}

/* What a backslash and `byte` stand for, or NUL if they stand for themselves, as a pattern's \d does. */
static char unescape(char byte) {
    switch (byte) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case '\\':
    case '\'':
    case '"': return byte;
    default: return '\0';
    }
}

bool fm_scanner_take_quoted(fm_scanner *scanner, fm_str *text) {
    const char *close = scanner->at + 1, *end = scanner->text.data + scanner->text.length;
    while (close < end && *close != *scanner->at)
        close += *close == '\\' && unescape(close[1]) ? 2 : 1;
    if (close == end) return fm_scanner_fail(scanner, "this quote is never closed");
    char *copy = fm_arena_alloc(scanner->arena, (size_t)(close - scanner->at));
    *text = (fm_str){copy, 0};
    for (const char *at = scanner->at + 1; at < close; at++)
        copy[text->length++] = *at == '\\' && unescape(at[1]) ? unescape(*++at) : *at;
    scanner->at = close + 1;
    return true;
}
