/* Hashes of users' bytes. They depend on a secret, so that keys cannot be chosen to collide. */
#pragma once

#include "core/base/str.h"

enum { FM_HASH_SECRET_BYTES = 192 };

/* Call once with random bytes, before any thread starts. Without it the secret is a fixed one. */
void fm_hash_set_secret(const uint8_t secret[FM_HASH_SECRET_BYTES]);
/* Differs between processes: never store it. */
uint64_t fm_hash(fm_str bytes);
