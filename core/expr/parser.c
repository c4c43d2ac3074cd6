#include "core/expr/parser.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/expr/unicode.h"

enum { QUOTED_BYTES = 200 };

static const char spaces[] = " \t\n\v\f\r";

bool fm_parser_start(fm_parser *parser, fm_arena *arena, fm_str text, fm_error *error) {
    text = fm_arena_copy(arena, text.data ? text : FM_STR(""));
    *parser = (fm_parser){.arena = arena, .text = text, .at = text.data, .error = error};
    return fm_utf8_valid(text) || fm_fail(error, FM_E_INVALID_VALUE, "the text is not valid UTF-8");
}

void fm_parser_report(fm_parser *parser, const char *format, ...) {
    char cause[sizeof parser->error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t before = fm_unicode_length((fm_str){parser->text.data, (size_t)(parser->at - parser->text.data)});
    fm_str quoted = fm_utf8_prefix(parser->text, QUOTED_BYTES);
    fm_error_set(parser->error, FM_E_INVALID_VALUE, "at position %zu of `%.*s%s`: %s", before + 1,
                 FM_STR_ARG(quoted), quoted.length < parser->text.length ? "..." : "", cause);
}

bool fm_is_name_byte(char byte) {
    return !strchr("/[](){},=!<>*'\"", byte) && !strchr(spaces, byte);
}

void fm_parser_skip_space(fm_parser *parser) {
    parser->at += strspn(parser->at, spaces);
}

bool fm_parser_take(fm_parser *parser, const char *symbol) {
    const char *next = parser->at + strspn(parser->at, spaces);
    if (strncmp(next, symbol, strlen(symbol)) != 0) return false;
    parser->at = next + strlen(symbol);
    return true;
}

bool fm_parser_expect(fm_parser *parser, const char *symbol) {
    fm_parser_skip_space(parser);
    return fm_parser_take(parser, symbol) || fm_parser_fail(parser, "expected '%s'", symbol);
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

bool fm_parse_quoted(fm_parser *parser, fm_str *text) {
    const char *close = parser->at + 1, *end = parser->text.data + parser->text.length;
    while (close < end && *close != *parser->at)
        close += *close == '\\' && unescape(close[1]) ? 2 : 1;
    if (close == end) return fm_parser_fail(parser, "this quote is never closed");
    char *copy = fm_arena_alloc(parser->arena, (size_t)(close - parser->at));
    *text = (fm_str){copy, 0};
    for (const char *at = parser->at + 1; at < close; at++)
        copy[text->length++] = *at == '\\' && unescape(at[1]) ? unescape(*++at) : *at;
    parser->at = close + 1;
    return true;
}
