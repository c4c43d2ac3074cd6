#include "worker/file/settings_file.h"

#include <errno.h>
#include <stdio.h>

/* So that a data file, named by mistake, is refused at once. */
enum { LARGEST = 16 << 20 };

fm_str fm_settings_file_read(fm_arena *arena, const char *path, const char **reason) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        *reason = strerror(errno);
        return (fm_str){0};
    }
    char *bytes = fm_alloc(LARGEST + 1);
    size_t length = fread(bytes, 1, LARGEST + 1, file);
    fm_str text = {0};
    if (ferror(file))
        *reason = strerror(errno);
    else if (length > LARGEST)
        *reason = "it is larger than 16 MiB, which no file of settings is";
    else
        text = fm_arena_copy(arena, (fm_str){bytes, length});
    free(bytes);
    fclose(file);
    return text;
}
