/* The functions that turn text, bytes and JSON into one another. */
#define ZLIB_CONST
#include <zlib.h>

#include "core/codec/json/json.h"
#include "core/expr/charset.h"
#include "core/expr/functions/arguments.h"
#include "core/expr/functions/result_type.h"
#include "core/record/bytes.h"

enum { GZIP_ONLY = 16 + MAX_WBITS, INFLATE_STEP = 16 << 10 };

#define NEEDS_CHARSET "needs a character set such as UTF-8, UTF-16 or ISO-8859-1"

static fm_value bytes_value(fm_arena *arena, fm_str bytes) {
    fm_value value = fm_string(fm_base64_encode(arena, bytes));
    value.type = fm_type_primitive(FM_TYPE_BYTES);
    return value;
}

static bool fits(const fm_call *call, size_t size) {
    size_t most = fm_scope_max_bytes(call->scope);
    return size <= most || fm_argument_fail(call, 0, FM_E_LIMIT_EXCEEDED,
                                            "would give more than %zu bytes (limits.message_size)", most);
}

/* The first argument, both as a value and as what it holds. */
static bool read_subject(const fm_call *call, fm_value *value, fm_str *bytes) {
    return fm_argument(call, 0, value) && fm_value_as_text(call, 0, value, bytes);
}

static bool prepare_charset(fm_preparation *preparation) {
    const fm_value *name = fm_literal_argument(preparation, 1);
    if (!name) return true;
    fm_charset *charset = FM_ARENA_NEW(preparation->arena, fm_charset);
    preparation->term->prepared = charset;
    return fm_charset_find(fm_scalar_text(name), charset) ||
           fm_fail(preparation->error, FM_E_INVALID_VALUE, NEEDS_CHARSET);
}

static bool read_charset(const fm_call *call, fm_charset *charset, bool *is_null) {
    fm_str name = FM_STR("UTF-8");
    *is_null = false;
    if (call->term->prepared) {
        *charset = *(const fm_charset *)call->term->prepared;
        return true;
    }
    if (fm_has_argument(call, 1) && !fm_argument_text(call, 1, &name)) return false;
    *is_null = !name.data;
    return *is_null || fm_charset_find(name, charset) ||
           fm_argument_fail(call, 1, FM_E_INVALID_VALUE, NEEDS_CHARSET);
}

static bool to_string(const fm_call *call, fm_value *result) {
    fm_value value;
    fm_str text;
    fm_charset charset;
    bool is_null;
    if (!read_subject(call, &value, &text) || !read_charset(call, &charset, &is_null)) return false;
    fm_pass_null(&value, fm_type_primitive(FM_TYPE_STRING), result);
    if (!text.data || is_null) return true;
    if (fm_is_bytes(&value) &&
        !fm_charset_decode(call->arena, &charset, fm_scope_max_bytes(call->scope), &text))
        return fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "found bytes that are not %s", charset.name);
    *result = fm_string(text);
    return fits(call, text.length);
}

static bool to_bytes(const fm_call *call, fm_value *result) {
    fm_value value;
    fm_str bytes;
    fm_charset charset;
    bool is_null;
    if (!read_subject(call, &value, &bytes) || !read_charset(call, &charset, &is_null)) return false;
    fm_pass_null(&value, fm_type_primitive(FM_TYPE_BYTES), result);
    if (!bytes.data || is_null) return true;
    if (!fm_is_bytes(&value) &&
        !fm_charset_encode(call->arena, &charset, fm_scope_max_bytes(call->scope), &bytes))
        return fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "found a character that %s lacks", charset.name);
    if (!fits(call, bytes.length)) return false;
    *result = bytes_value(call->arena, bytes);
    return true;
}

static bool base64_encode(const fm_call *call, fm_value *result) {
    fm_str bytes;
    if (!fm_subject_text(call, &bytes, result) || !fits(call, (bytes.length + 2) / 3 * 4)) return false;
    if (bytes.data) *result = fm_string(fm_base64_encode(call->arena, bytes));
    return true;
}

/* Java's decoder, and so NiFi, does without the padding. */
static fm_str padded(fm_arena *arena, fm_str text) {
    size_t missing = 4 - text.length % 4;
    if (missing > 2 || text.data[text.length - 1] == '=') return text;
    char *copy = fm_arena_enlarge(arena, text.data, text.length, text.length + missing);
    memset(copy + text.length, '=', missing);
    return (fm_str){copy, text.length + missing};
}

static bool base64_decode(const fm_call *call, fm_value *result) {
    fm_value value;
    fm_str text, bytes;
    if (!read_subject(call, &value, &text)) return false;
    if (!text.data) return true;
    if (!fm_base64_decode(call->arena, padded(call->arena, text), &bytes))
        return fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "found text that is not base64");
    *result = fm_is_bytes(&value) ? bytes_value(call->arena, bytes) : fm_text_or_bytes(call->arena, bytes);
    return true;
}

static bool escape_json(const fm_call *call, fm_value *result) {
    fm_value value;
    if (!fm_argument(call, 0, &value)) return false;
    fm_pass_null(&value, fm_type_primitive(FM_TYPE_STRING), result);
    if (value.kind == FM_NULL) return true;
    if (!fits(call, fm_json_size(&value))) return false;
    *result = fm_string(fm_json_text(call->arena, &value));
    return true;
}

/* NiFi's further arguments choose between its records and its maps, which are one kind here. */
static bool unescape_json(const fm_call *call, fm_value *result) {
    fm_str text;
    fm_error error;
    if (!fm_argument_text(call, 0, &text)) return false;
    if (!text.data || fm_json_read(call->arena, text, FM_MAX_DEPTH, result, &error)) return true;
    if (error.code == FM_E_LIMIT_EXCEEDED)
        return fm_argument_fail(call, 0, error.code, "found JSON nested deeper than %d", FM_MAX_DEPTH);
    return fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "cannot read the JSON (%s)", error.message);
}

/* Reads every member, as gzip does. Stops as soon as `out` is longer than `most`. */
static bool inflate_members(fm_str packed, size_t most, fm_buffer *out) {
    z_stream stream = {.next_in = (const Bytef *)packed.data, .avail_in = (uInt)packed.length};
    if (inflateInit2(&stream, GZIP_ONLY) != Z_OK) abort();
    int status = Z_OK;
    while (status == Z_OK && out->length <= most) {
        stream.next_out = (Bytef *)fm_buffer_reserve(out, INFLATE_STEP);
        stream.avail_out = INFLATE_STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        out->length += INFLATE_STEP - stream.avail_out;
        if (status == Z_STREAM_END && stream.avail_in) status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static bool gunzip(const fm_call *call, fm_value *result) {
    fm_value value;
    if (!fm_argument(call, 0, &value)) return false;
    fm_pass_null(&value, fm_type_primitive(FM_TYPE_BYTES), result);
    if (value.kind == FM_NULL) return true;
    if (!fm_is_bytes(&value))
        return fm_argument_fail(call, 0, FM_E_WRONG_TYPE,
                                "needs bytes, such as base64Decode() gives, but found %s",
                                fm_kind_phrase(&value));
    fm_buffer out = {0};
    bool whole = inflate_members(fm_string_bytes(call->arena, &value), fm_scope_max_bytes(call->scope), &out);
    bool ok = fits(call, out.length) &&
              (whole || fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "found bytes that are not whole gzip"));
    if (ok) *result = bytes_value(call->arena, fm_buffer_text(&out));
    fm_buffer_free(&out);
    return ok;
}

const fm_function fm_encoding_functions[] = {
    {"toString", to_string, .arguments = 1, .optional_arguments = 1, .prepare = prepare_charset,
     .parameters = "value[, charset]",
     .help = "The text of a number, a boolean or bytes. Bytes are read in the character set, or as UTF-8.",
     .example = {"toString(base64Decode(/name), 'ISO-8859-1')", "{\"name\":\"Wm/r\"}", "\"Zoë\""}},
    {"toBytes", to_bytes, .arguments = 1, .optional_arguments = 1, .prepare = prepare_charset,
     .parameters = "text[, charset]",
     .help = "The bytes of the text in the character set, or in UTF-8. JSON output shows bytes as base64.",
     .example = {"toBytes(/name, 'ISO-8859-1')", "{\"name\":\"Zoë\"}", "\"Wm/r\""}},
    {"base64Encode", base64_encode, .arguments = 1, .parameters = "text",
     .help = "The base64 of text or bytes, as text.",
     .example = {"base64Encode(/name)", "{\"name\":\"John\"}", "\"Sm9obg==\""}},
    {"base64Decode", base64_decode, .arguments = 1, .parameters = "text",
     .help =
         "What the base64 stands for: text if it was given text and the result is UTF-8, otherwise bytes.",
     .example = {"base64Decode(/name)", "{\"name\":\"Sm9obg==\"}", "\"John\""}},
    {"escapeJson", escape_json, .arguments = 1, .parameters = "value", .help = "The value as JSON text.",
     .example = {"escapeJson(/ids)", "{\"ids\":[1,2]}", "\"[1,2]\""}},
    {"unescapeJson", unescape_json, .arguments = 1, .optional_arguments = 2,
     .parameters = "text[, toRecord[, recursive]]",
     .help = "The value that JSON text or bytes hold. The last two arguments are NiFi's, and change nothing.",
     .example = {"unescapeJson(/ids)", "{\"ids\":\"[1,2]\"}", "[1,2]"}},
    {"gunzip", gunzip, .arguments = 1, .parameters = "bytes",
     .help = "The bytes that gzip data holds, up to `limits.message_size`.",
     .example = {"toString(gunzip(base64Decode(/body)))", "{\"body\":\"H4sIAAAAAAACA8vIBACsKpPYAgAAAA==\"}",
                 "\"hi\""}},
    {0},
};
