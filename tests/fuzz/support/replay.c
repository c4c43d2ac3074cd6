/* Runs a target on every file of a folder, without libFuzzer. */
#include "tests/fuzz/support/checks.h"

#include <glob.h>
#include <stdio.h>

enum { MOST_BYTES = 1 << 20 };

static bool replay(fm_arena *arena, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    char *bytes = fm_arena_alloc(arena, MOST_BYTES);
    fm_str input = fuzz_copy(arena, (fm_str){bytes, fread(bytes, 1, MOST_BYTES, file)});
    bool is_whole = feof(file);
    fclose(file);
    LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.length);
    fm_arena_reset(arena);
    return is_whole;
}

int main(int count, char **arguments) {
    fm_arena arena = {0};
    glob_t files = {0};
    bool ok = count == 2 && glob(fm_arena_printf(&arena, "%s/*", arguments[1]).data, 0, NULL, &files) == 0;
    for (size_t i = 0; ok && i < files.gl_pathc; i++) {
        fprintf(stderr, "%s\n", files.gl_pathv[i]);
        ok = replay(&arena, files.gl_pathv[i]);
    }
    if (!ok) fputs("cannot read the corpus\n", stderr);
    globfree(&files);
    fm_arena_free(&arena);
    return !ok;
}
