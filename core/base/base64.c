#include "core/base/base64.h"

#include <openssl/evp.h>

fm_str fm_base64_encode(fm_arena *arena, fm_str bytes) {
    unsigned char *text = fm_arena_alloc(arena, (bytes.length + 2) / 3 * 4 + 1);
    int length = EVP_EncodeBlock(text, (const unsigned char *)bytes.data, (int)bytes.length);
    return (fm_str){(char *)text, (size_t)length};
}

bool fm_base64_decode(fm_arena *arena, fm_str text, fm_str *bytes) {
    size_t whole = text.length / 4 * 3;
    unsigned char *decoded = fm_arena_alloc(arena, whole + 3);
    *bytes = (fm_str){(char *)decoded, 0};
    if (text.length == 0) return true;
    if (text.length % 4 ||
        EVP_DecodeBlock(decoded, (const unsigned char *)text.data, (int)text.length) != (int)whole)
        return false;
    /* OpenSSL reads '=' as zero bits wherever it stands. */
    size_t padding = text.data[text.length - 1] != '=' ? 0 : text.data[text.length - 2] != '=' ? 1 : 2;
    bytes->length = whole - padding;
    return !memchr(text.data, '=', text.length - padding);
}
