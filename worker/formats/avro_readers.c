#include "worker/formats/avro_readers.h"

/* Open groups may hold any type that was ever read, so none can be forgotten. */
enum { MAX_TEXT_MIB = 64 };

void fm_avro_readers_free(fm_avro_readers *readers) {
    fm_table_free(&readers->plans);
    fm_arena_free(&readers->arena);
}

static void release_plan(void *plan) {
    fm_avro_reader_destroy(plan);
}

const fm_avro_reader *fm_avro_readers_add(fm_avro_readers *readers, fm_str name,
                                          const fm_avro_schema *written) {
    fm_avro_reader *plan =
        (readers->keeps_binary ? fm_avro_binary_reader_new : fm_avro_reader_new)(written, readers->wanted);
    fm_arena_defer(&readers->arena, release_plan, plan);
    fm_table_put(&readers->plans, fm_arena_copy(&readers->arena, name), plan);
    return plan;
}

const fm_avro_reader *fm_avro_readers_for_text(fm_avro_readers *readers, fm_str text, fm_error *error) {
    const fm_avro_reader *plan = fm_table_get(&readers->plans, text);
    if (plan) return plan;
    if (readers->text_bytes + text.length > (size_t)MAX_TEXT_MIB << 20) {
        fm_error_set(error, FM_E_LIMIT_EXCEEDED, "the containers' distinct schemas take more than %d MiB",
                     MAX_TEXT_MIB);
        return NULL;
    }
    fm_avro_schema *written = fm_avro_schema_compile(text, NULL, 0, error);
    if (!written) return NULL;
    readers->text_bytes += text.length;
    fm_avro_schema_entrust(written, &readers->arena);
    return fm_avro_readers_add(readers, text, written);
}

bool fm_avro_schema_file(const fm_file *file, fm_arena *arena, const fm_avro_schema **schema,
                         fm_error *error) {
    fm_avro_schema *compiled = file->path ? fm_avro_schema_compile(file->content, NULL, 0, error) : NULL;
    if (compiled) fm_avro_schema_entrust(compiled, arena);
    *schema = compiled;
    return compiled || !file->path || fm_fail(error, FM_E_FATAL, "%s: %s", file->path, error->message);
}
