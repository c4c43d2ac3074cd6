#include "core/config/secret.h"

#include <ctype.h>

#include "core/base/memory.h"

/* A shorter secret is masked only as a whole word: a password "e" would leave nothing readable. */
enum { SHORTEST_INSIDE_WORD = 4 };

static bool is_whole_word(fm_str text, size_t start, size_t end) {
    return (start == 0 || !isalnum((unsigned char)text.data[start - 1])) &&
           (end == text.length || !isalnum((unsigned char)text.data[end]));
}

static size_t secret_length_at(fm_str text, size_t at, const fm_str *secrets, size_t count) {
    fm_str rest = {text.data + at, text.length - at};
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t length = secrets[i].length;
        if (length > longest && fm_str_starts_with(rest, secrets[i]) &&
            (length >= SHORTEST_INSIDE_WORD || is_whole_word(text, at, at + length)))
            longest = length;
    }
    return longest;
}

static size_t user_info_length_at(fm_str text, size_t at) {
    if (at < 3 || memcmp(text.data + at - 3, "://", 3) != 0) return 0;
    size_t length = 0;
    for (size_t end = at; end < text.length && !strchr("/ \n", text.data[end]); end++)
        if (text.data[end] == '@') length = end - at;
    return length;
}

void fm_secrets_mask(fm_str text, const fm_str *secrets, size_t count, fm_buffer *out) {
    size_t hidden_until = 0;
    for (size_t at = 0; at < text.length; at++) {
        size_t secret = secret_length_at(text, at, secrets, count), user = user_info_length_at(text, at);
        size_t end = at + FM_MAX(secret, user);
        if (end > at && at >= hidden_until) fm_buffer_add(out, FM_STR("***"));
        hidden_until = FM_MAX(hidden_until, end);
        if (at >= hidden_until) fm_buffer_add_byte(out, text.data[at]);
    }
}
