#include "worker/file/spool.h"

#include <errno.h>
#include <unistd.h>

#include "core/base/arena.h"
#include "worker/file/input.h"
#include "worker/file/output.h"

struct fm_spool {
    fm_arena arena;
    fm_output file;
    size_t count;
};

typedef struct {
    size_t length, note;
} row_head;

fm_spool *fm_spool_new(fm_error *error) {
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/tmp";
    fm_spool *spool = FM_NEW(fm_spool);
    char *path = (char *)fm_arena_printf(&spool->arena, "%s/flatmill-XXXXXX", folder).data;
    spool->file.name = fm_arena_printf(&spool->arena, "a temporary file in %s (set by TMPDIR)", folder).data;
    spool->file.descriptor = mkstemp(path);
    if (spool->file.descriptor >= 0) {
        unlink(path);
        return spool;
    }
    fm_error_set(error, FM_E_FATAL, "cannot create %s: %s", spool->file.name, strerror(errno));
    fm_spool_destroy(spool);
    return NULL;
}

void fm_spool_destroy(fm_spool *spool) {
    if (!spool) return;
    fm_output_close(&spool->file);
    fm_arena_free(&spool->arena);
    free(spool);
}

bool fm_spool_add(fm_spool *spool, fm_spooled row, fm_error *error) {
    row_head head = {row.bytes.length, row.note};
    fm_buffer_add(&spool->file.buffer, (fm_str){(const char *)&head, sizeof head});
    fm_buffer_add(&spool->file.buffer, row.bytes);
    fm_output_drain(&spool->file);
    spool->count++;
    return fm_output_check(&spool->file, error);
}

static bool next_row(fm_input *input, fm_spooled *row) {
    row_head head;
    if (!fm_input_need(input, sizeof head)) return false;
    memcpy(&head, fm_input_window(input).data, sizeof head);
    fm_input_take(input, sizeof head);
    if (!fm_input_need(input, head.length)) return false;
    *row = (fm_spooled){{fm_input_window(input).data, head.length}, head.note};
    fm_input_take(input, head.length);
    return true;
}

bool fm_spool_replay(fm_spool *spool, bool (*visit)(void *context, fm_spooled row, fm_error *error),
                     void *context, fm_error *error) {
    fm_output_flush(&spool->file);
    bool ok = fm_output_check(&spool->file, error);
    lseek(spool->file.descriptor, 0, SEEK_SET);
    fm_input input = {.descriptor = spool->file.descriptor};
    for (size_t i = 0; ok && i < spool->count; i++) {
        fm_spooled row;
        ok = next_row(&input, &row) ? visit(context, row, error)
                                    : fm_fail(error, FM_E_FATAL, "cannot read %s: %s", spool->file.name,
                                              strerror(input.failure ? input.failure : EIO));
    }
    fm_input_free(&input);
    return ok;
}
