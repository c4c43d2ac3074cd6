/* The functions that hash text or bytes. */
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <strings.h>

#include "core/expr/functions/arguments.h"

enum { UUID_BYTES = 16, UUID_LENGTH = 36 };

/* These quote nothing: an hmac's key may stand in the wrong place. */
#define NEEDS_ALGORITHM                                                                                      \
    "needs one of the algorithms MD5, SHA-1, SHA-224, SHA-256, SHA-384, SHA-512, SHA-512/224, SHA-512/256, " \
    "SHA3-224, SHA3-256, SHA3-384 and SHA3-512"
#define NEEDS_KEY "needs a key that is not empty"
#define NEEDS_NAMESPACE "needs a UUID as its namespace"

static const char uuid_layout[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

/* NULL if there is none of that name. The caller frees it. */
static EVP_MD *fetch_algorithm(fm_str name) {
    static const char *const names[] = {"MD5",      "SHA-1",    "SHA-224",     "SHA-256",
                                        "SHA-384",  "SHA-512",  "SHA-512/224", "SHA-512/256",
                                        "SHA3-224", "SHA3-256", "SHA3-384",    "SHA3-512"};
    if (name.length == 3 && strncasecmp(name.data, "SHA", 3) == 0) name = FM_STR("SHA-1");
    for (size_t i = 0; i < FM_COUNT(names); i++)
        if (strlen(names[i]) == name.length && strncasecmp(names[i], name.data, name.length) == 0)
            return EVP_MD_fetch(NULL, names[i], NULL);
    return NULL;
}

static void release_algorithm(void *algorithm) {
    EVP_MD_free(algorithm);
}

static bool prepare_algorithm(fm_preparation *preparation, fm_str name) {
    EVP_MD *algorithm = fetch_algorithm(name);
    if (!algorithm) return fm_fail(preparation->error, FM_E_INVALID_VALUE, NEEDS_ALGORITHM);
    fm_arena_defer(preparation->arena, release_algorithm, algorithm);
    preparation->term->prepared = algorithm;
    return true;
}

/* Stays NULL for null. The caller frees it. */
static bool read_algorithm(const fm_call *call, EVP_MD **algorithm) {
    fm_str name;
    if (!fm_argument_text(call, 1, &name)) return false;
    *algorithm = name.data ? fetch_algorithm(name) : NULL;
    return *algorithm || !name.data || fm_argument_fail(call, 1, FM_E_INVALID_VALUE, NEEDS_ALGORITHM);
}

static bool library_failed(const fm_call *call) {
    return fm_fail(call->scope->error, FM_E_FATAL, "OpenSSL cannot compute %s()", call->term->function->name);
}

static char *put_hex(char *to, unsigned char byte) {
    *to++ = "0123456789abcdef"[byte >> 4];
    *to++ = "0123456789abcdef"[byte & 15];
    return to;
}

/* Spreads the half bytes over a little-endian word, and spells all eight at once. */
static uint64_t four_in_hex(const unsigned char *bytes) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t spread =
        bytes[0] | (uint64_t)bytes[1] << 16 | (uint64_t)bytes[2] << 32 | (uint64_t)bytes[3] << 48;
    uint64_t halves = (spread >> 4 | spread << 8) & 15 * ones;
    return halves + '0' * ones + ((halves + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
}

static fm_value hex_value(fm_arena *arena, const unsigned char *bytes, size_t count) {
    char *text = fm_arena_alloc(arena, 2 * count);
    assert(count % 4 == 0);
    for (size_t i = 0; i < count; i += 4) {
        uint64_t digits = four_in_hex(bytes + i);
        memcpy(text + 2 * i, &digits, sizeof digits);
    }
    fm_value value = fm_string((fm_str){text, 2 * count});
    value.plain = true;
    return value;
}

static bool prepare_hash(fm_preparation *preparation) {
    const fm_value *name = fm_literal_argument(preparation, 1);
    return !name || prepare_algorithm(preparation, fm_scalar_text(name));
}

static bool hash_with(const fm_call *call, const EVP_MD *algorithm, fm_str text, fm_value *result) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!EVP_Digest(text.data, text.length, digest, &size, algorithm, NULL)) return library_failed(call);
    *result = hex_value(call->arena, digest, size);
    return true;
}

static bool hash(const fm_call *call, fm_value *result) {
    fm_str text;
    if (!fm_subject_text(call, &text, result)) return false;
    if (!text.data) return true;
    if (call->term->prepared) return hash_with(call, call->term->prepared, text, result);
    EVP_MD *algorithm = NULL;
    bool ok = read_algorithm(call, &algorithm) && (!algorithm || hash_with(call, algorithm, text, result));
    EVP_MD_free(algorithm);
    return ok;
}

/* NULL if OpenSSL refuses. */
static EVP_MAC_CTX *new_hmac(const EVP_MD *algorithm, fm_str key) {
    EVP_MAC *mac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    EVP_MAC_CTX *keyed = mac ? EVP_MAC_CTX_new(mac) : NULL;
    EVP_MAC_free(mac);
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)EVP_MD_get0_name(algorithm), 0),
        OSSL_PARAM_construct_end()};
    if (keyed && EVP_MAC_init(keyed, (const unsigned char *)key.data, key.length, parameters)) return keyed;
    EVP_MAC_CTX_free(keyed);
    return NULL;
}

static void release_hmac(void *keyed) {
    EVP_MAC_CTX_free(keyed);
}

/* Every message that quotes an expression borrows from the parser's copy of its text. With the key struck
 * out there, none can show it, not even one that is cut short in the middle of the key. */
static void mask_literals(fm_arena *arena, fm_term *term) {
    for (size_t i = 0; i < term->operands.count; i++)
        mask_literals(arena, term->operands.items[i]);
    if (term->kind != FM_TERM_LITERAL || !term->source.data) return;
    term->literal = fm_value_copy(arena, &term->literal);
    memset((char *)term->source.data, '*', term->source.length);
}

static bool prepare_hmac(fm_preparation *preparation) {
    fm_term *term = preparation->term;
    mask_literals(preparation->arena, term->operands.items[2]);
    if (!prepare_hash(preparation)) return false;
    const EVP_MD *algorithm = term->prepared;
    term->prepared = NULL;
    const fm_value *key = fm_literal_argument(preparation, 2);
    if (key && !fm_scalar_text(key).length) return fm_fail(preparation->error, FM_E_INVALID_VALUE, NEEDS_KEY);
    if (!algorithm || !key) return true;
    EVP_MAC_CTX *keyed = new_hmac(algorithm, fm_scalar_text(key));
    if (!keyed) return fm_fail(preparation->error, FM_E_INVALID_VALUE, "OpenSSL refuses the key");
    fm_arena_defer(preparation->arena, release_hmac, keyed);
    term->prepared = keyed;
    return true;
}

/* Takes over `keyed`. */
static bool hmac_with(const fm_call *call, EVP_MAC_CTX *keyed, fm_str text, fm_value *result) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    size_t size = 0;
    bool ok = keyed && EVP_MAC_update(keyed, (const unsigned char *)text.data, text.length) &&
              EVP_MAC_final(keyed, digest, &size, sizeof digest);
    EVP_MAC_CTX_free(keyed);
    if (!ok) return library_failed(call);
    *result = hex_value(call->arena, digest, size);
    return true;
}

static bool hmac(const fm_call *call, fm_value *result) {
    fm_str text, key;
    if (!fm_subject_text(call, &text, result)) return false;
    if (!text.data) return true;
    if (call->term->prepared) return hmac_with(call, EVP_MAC_CTX_dup(call->term->prepared), text, result);
    if (!fm_argument_text(call, 2, &key)) return false;
    if (!key.data) return true;
    if (!key.length) return fm_argument_fail(call, 2, FM_E_INVALID_VALUE, NEEDS_KEY);
    EVP_MD *algorithm = NULL;
    bool ok = read_algorithm(call, &algorithm) &&
              (!algorithm || hmac_with(call, new_hmac(algorithm, key), text, result));
    EVP_MD_free(algorithm);
    return ok;
}

static bool parse_uuid(fm_str text, unsigned char bytes[UUID_BYTES]) {
    if (text.length != UUID_LENGTH) return false;
    for (size_t at = 0; at < UUID_LENGTH; at += 2) {
        if (uuid_layout[at] == '-' && text.data[at++] != '-') return false;
        int high = OPENSSL_hexchar2int((unsigned char)text.data[at]);
        int low = OPENSSL_hexchar2int((unsigned char)text.data[at + 1]);
        if (high < 0 || low < 0) return false;
        *bytes++ = (unsigned char)(high << 4 | low);
    }
    return true;
}

static fm_value uuid_value(fm_arena *arena, const unsigned char bytes[UUID_BYTES]) {
    char *text = fm_arena_alloc(arena, UUID_LENGTH), *to = text;
    for (size_t i = 0; i < UUID_BYTES; i++) {
        if (uuid_layout[to - text] == '-') *to++ = '-';
        to = put_hex(to, bytes[i]);
    }
    return fm_string((fm_str){text, UUID_LENGTH});
}

static bool prepare_uuid5(fm_preparation *preparation) {
    const fm_value *namespace = fm_literal_argument(preparation, 1);
    unsigned char bytes[UUID_BYTES];
    if (namespace && !parse_uuid(fm_scalar_text(namespace), bytes))
        return fm_fail(preparation->error, FM_E_INVALID_VALUE, NEEDS_NAMESPACE);
    return prepare_algorithm(preparation, FM_STR("SHA-1"));
}

/* RFC 4122, 4.3. As in NiFi, a namespace that is null or left out is the UUID of zeros. */
static bool uuid5(const fm_call *call, fm_value *result) {
    fm_str name, namespace = {0};
    if (!fm_subject_text(call, &name, result)) return false;
    if (!name.data) return true;
    if (fm_has_argument(call, 1) && !fm_argument_text(call, 1, &namespace)) return false;
    unsigned char *input = fm_arena_zeroed(call->arena, UUID_BYTES + name.length), digest[EVP_MAX_MD_SIZE];
    if (namespace.data && !parse_uuid(namespace, input))
        return fm_argument_fail(call, 1, FM_E_INVALID_VALUE, NEEDS_NAMESPACE);
    memcpy(input + UUID_BYTES, name.data, name.length);
    if (!EVP_Digest(input, UUID_BYTES + name.length, digest, NULL, call->term->prepared, NULL))
        return library_failed(call);
    digest[6] = (digest[6] & 0x0F) | 0x50; /* The version. */
    digest[8] = (digest[8] & 0x3F) | 0x80; /* The variant. */
    *result = uuid_value(call->arena, digest);
    return true;
}

const fm_function fm_digest_functions[] = {
    {"hash", hash, .arguments = 2, .prepare = prepare_hash, .parameters = "text, algorithm",
     .help = "The digest of text or bytes, in hex, by an algorithm such as `SHA-256`, `SHA-512` or `MD5`.",
     .example = {"hash(/name, 'MD5')", "{\"name\":\"John\"}", "\"61409aa1fd47d4a5332de23cbf59a36f\""}},
    {"hmac", hmac, .arguments = 3, .prepare = prepare_hmac, .parameters = "text, algorithm, key",
     .help = "The keyed digest of text or bytes, in hex. No message shows the key.",
     .example = {"hmac(/name, 'MD5', 'pepper')", "{\"name\":\"John\"}",
                 "\"93b7f56071bdbcb975d32502caaad905\""}},
    {"uuid5", uuid5, .arguments = 1, .optional_arguments = 1, .prepare = prepare_uuid5,
     .parameters = "text[, namespace]",
     .help =
         "The version 5 UUID of the text, which is the same every time. The namespace is a UUID, of zeros "
         "if it is null or left out.",
     .example = {"uuid5(/name)", "{\"name\":\"John\"}", "\"b9e502ff-de15-539f-b44c-840c482c392f\""}},
    {0},
};
