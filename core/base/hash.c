#include "core/base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint8_t chosen_secret[FM_HASH_SECRET_BYTES];
static const uint8_t *secret = XXH3_kSecret;

void fm_hash_set_secret(const uint8_t random[FM_HASH_SECRET_BYTES]) {
    secret = memcpy(chosen_secret, random, sizeof chosen_secret);
}

uint64_t fm_hash(fm_str bytes) {
    return XXH3_64bits_withSecret(bytes.data, bytes.length, secret, FM_HASH_SECRET_BYTES);
}
