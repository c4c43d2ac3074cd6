/* URLs. libcurl judges the host and port, but the parts are cut from the text: libcurl would rewrite
 * addresses such as 0x7f.1, and give a path to a URL that has none. */
#include <ctype.h>
#include <curl/curl.h>

#include "core/expr/functions/text.h"
#include "core/record/map_builder.h"
#include "core/record/type.h"

/* Each is absent if the URL lacks it. */
typedef struct {
    fm_str scheme, authority, path, query, fragment;
} url_parts;

/* A map, since a record would let each sender add fields to the schema. */
static const fm_type query_type = {.base = FM_TYPE_MAP, .element = &(const fm_type){.base = FM_TYPE_STRING}};

/* Ends `text` at the first `mark` and returns what followed, which is absent without one. */
static fm_str cut_at(fm_str *text, char mark) {
    const char *found = memchr(text->data, mark, text->length), *end = text->data + text->length;
    if (!found) return (fm_str){0};
    text->length = (size_t)(found - text->data);
    return (fm_str){found + 1, (size_t)(end - found - 1)};
}

static bool decode(const fm_call *call, fm_str text, fm_str *decoded) {
    *decoded = text;
    if (!memchr(text.data, '%', text.length) && !memchr(text.data, '+', text.length)) return true;
    char *bytes = fm_arena_alloc(call->arena, text.length);
    memcpy(bytes, text.data, text.length);
    for (size_t i = 0; i < text.length; i++)
        if (bytes[i] == '+') bytes[i] = ' ';
    int length;
    char *unescaped = curl_easy_unescape(NULL, bytes, (int)text.length, &length);
    assert(unescaped); /* Only memory can be lacking. */
    *decoded = (fm_str){memcpy(bytes, unescaped, (size_t)length), (size_t)length};
    curl_free(unescaped);
    return fm_utf8_valid(*decoded) ||
           fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "found %% escapes that are not UTF-8");
}

static bool url_decode(const fm_call *call, fm_value *result) {
    fm_str text;
    if (!fm_subject_characters(call, &text, result)) return false;
    if (!text.data) return true;
    if (!decode(call, text, &text)) return false;
    *result = fm_string(text);
    return true;
}

static bool read_query(const fm_call *call, fm_str rest, fm_value *query) {
    fm_map_builder map = fm_map_builder_start(call->arena, 4);
    while (rest.length) {
        fm_str name = rest;
        rest = cut_at(&name, '&');
        if (!name.length) continue;
        fm_str value = cut_at(&name, '=');
        if (!decode(call, name, &name) || (value.data && !decode(call, value, &value))) return false;
        fm_value *earlier = fm_map_builder_add(&map, name, fm_string(value));
        if (earlier) *earlier = fm_string(value);
    }
    *query = fm_map_builder_finish(&map);
    return true;
}

static bool is_scheme(fm_str text) {
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (!isalnum(byte) && byte != '+' && byte != '-' && byte != '.') return false;
    }
    return text.length && isalpha((unsigned char)text.data[0]);
}

/* False unless it starts with scheme:// or, as in an access log, with a slash. */
static bool split_url(fm_str text, url_parts *parts) {
    parts->fragment = cut_at(&text, '#');
    parts->query = cut_at(&text, '?');
    if (!fm_str_starts_with(text, FM_STR("/"))) {
        parts->scheme = text;
        text = cut_at(&parts->scheme, ':');
        if (!is_scheme(parts->scheme) || !fm_str_starts_with(text, FM_STR("//"))) return false;
    }
    if (fm_str_starts_with(text, FM_STR("//"))) {
        parts->authority = (fm_str){text.data + 2, text.length - 2};
        cut_at(&parts->authority, '/');
        text = (fm_str){text.data + 2 + parts->authority.length, text.length - 2 - parts->authority.length};
    }
    if (text.length) parts->path = text;
    return true;
}

static bool read_authority(const fm_call *call, fm_str authority, fm_value *host, fm_value *port) {
    /* A browser ends the host at a backslash, so it would go elsewhere than the result says. */
    if (memchr(authority.data, '\\', authority.length))
        return fm_argument_fail(call, 0, FM_E_INVALID_VALUE,
                                "needs a URL, but found a backslash by the host");
    const char *end = authority.data + authority.length;
    const char *login_end = memrchr(authority.data, '@', authority.length);
    fm_str name = login_end ? (fm_str){login_end + 1, (size_t)(end - login_end - 1)} : authority;

    CURLU *url = curl_url();
    assert(url);
    CURLUcode status = curl_url_set(url, CURLUPART_URL,
                                    fm_arena_printf(call->arena, "http://%.*s", FM_STR_ARG(name)).data, 0);
    curl_url_cleanup(url);
    if (status != CURLUE_OK)
        return fm_argument_fail(call, 0, FM_E_INVALID_VALUE,
                                "needs a URL, but found a wrong host or port (%s)",
                                curl_url_strerror(status));

    const char *colon = memrchr(name.data, ':', name.length);
    if (colon && end[-1] != ']') {
        fm_str digits = {colon + 1, (size_t)(end - colon - 1)};
        int64_t number;
        if (fm_str_to_int64(digits, &number))
            *port = fm_integer(call->arena, number);
        else if (digits.length)
            return fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "needs a URL, but found a wrong port");
        name.length = (size_t)(colon - name.data);
    }
    *host = fm_string(name);
    return true;
}

static bool has_control_character(fm_str text) {
    for (size_t i = 0; i < text.length; i++)
        if ((unsigned char)text.data[i] < ' ' || text.data[i] == '\x7F') return true;
    return false;
}

static fm_value absent(fm_base_type base) {
    return (fm_value){.kind = FM_NULL, .type = fm_type_primitive(base)};
}

static fm_value text_or_null(fm_str text) {
    return text.data ? fm_string(text) : absent(FM_TYPE_STRING);
}

static bool parse_url(const fm_call *call, fm_value *result) {
    fm_str text;
    if (!fm_argument_characters(call, 0, &text)) return false;
    if (!text.data) return true;
    if (has_control_character(text))
        return fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "needs a URL, but found a control character");
    url_parts parts = {0};
    if (!split_url(text, &parts))
        return fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "needs a URL that starts with scheme:// or /");
    fm_value host = absent(FM_TYPE_STRING), port = absent(FM_TYPE_LONG), query = fm_null();
    if (parts.authority.length && !read_authority(call, parts.authority, &host, &port)) return false;
    if (parts.query.data && !read_query(call, parts.query, &query)) return false;
    query.type = &query_type;
    const fm_field fields[] = {
        {FM_STR("scheme"), text_or_null(parts.scheme)},
        {FM_STR("host"), host},
        {FM_STR("port"), port},
        {FM_STR("path"), text_or_null(parts.path)},
        {FM_STR("query"), query},
        {FM_STR("fragment"), text_or_null(parts.fragment)},
    };
    *result = fm_map(memcpy(fm_arena_alloc(call->arena, sizeof fields), fields, sizeof fields),
                     sizeof fields / sizeof *fields);
    return true;
}

const fm_function fm_url_functions[] = {
    {"parseUrl", parse_url, .arguments = 1, .parameters = "text",
     .help =
         "A map of a URL's scheme, host, port, path, query and fragment, with null for what it lacks. The "
         "query is a map of decoded values.",
     .example = {"parseUrl(/url)", "{\"url\":\"https://example.org/a?q=x+y\"}",
                 "{\"scheme\":\"https\",\"host\":\"example.org\",\"port\":null,\"path\":\"/a\","
                 "\"query\":{\"q\":\"x y\"},\"fragment\":null}"}},
    {"urlDecode", url_decode, .arguments = 1, .parameters = "text",
     .help = "The text with its % escapes decoded, and a space for each +.",
     .example = {"urlDecode(/q)", "{\"q\":\"caf%C3%A9+noir\"}", "\"café noir\""}},
    {0},
};
