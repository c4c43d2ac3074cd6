/* Small files that are read whole: pipelines, schemas, certificates, properties. */
#pragma once

#include "core/base/arena.h"

/* The file's bytes, in the arena and terminated; or absent, with the reason. */
fm_str fm_settings_file_read(fm_arena *arena, const char *path, const char **reason);
