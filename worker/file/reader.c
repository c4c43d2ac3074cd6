#include "worker/file/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/codec/avro/container.h"
#include "worker/file/avro_reader.h"
#include "worker/file/json_reader.h"

struct fm_file_reader {
    const fm_pipeline *pipeline;
    const char *const *paths;
    size_t count, next;
    fm_before_read before_read;
    fm_read_counts counts; /* Its bytes leave out the current file. */
    fm_arena arena;
    fm_container_reader *avro; /* NULL for JSON. */
    fm_json_reader json;
    fm_input input;
    fm_message message; /* Its source is absent between files. */
    fm_item item;
};

static bool is_standard_input(const char *path) {
    return strcmp(path, "-") == 0;
}

static bool cannot_read(const char *path, int failure, fm_error *error) {
    return fm_fail(error, FM_E_FATAL, "cannot read %s: %s", is_standard_input(path) ? "standard input" : path,
                   strerror(failure));
}

static bool measure(const char *const *paths, size_t count, uint64_t *total_bytes, fm_error *error) {
    bool known = true;
    for (size_t i = 0; i < count; i++) {
        struct stat file;
        if (is_standard_input(paths[i]) ? fstat(STDIN_FILENO, &file) != 0
                                        : stat(paths[i], &file) != 0 || access(paths[i], R_OK) != 0)
            return cannot_read(paths[i], errno, error);
        if (S_ISDIR(file.st_mode)) return cannot_read(paths[i], EISDIR, error);
        known = known && S_ISREG(file.st_mode);
        *total_bytes = known ? *total_bytes + (uint64_t)file.st_size : 0;
    }
    return true;
}

fm_file_reader *fm_file_reader_new(const fm_pipeline *pipeline, const char *const *paths, size_t count,
                                   fm_before_read before_read, fm_error *error) {
    static const char *const standard_input[] = {"-"};
    fm_file_reader *reader = FM_NEW(fm_file_reader);
    reader->pipeline = pipeline;
    reader->paths = count ? paths : standard_input;
    reader->count = FM_MAX(count, 1);
    reader->before_read = before_read;
    if (measure(reader->paths, reader->count, &reader->counts.total_bytes, error) &&
        (pipeline->input.format != FM_FORMAT_AVRO ||
         (reader->avro = fm_container_reader_new(pipeline, error))))
        return reader;
    free(reader);
    return NULL;
}

/* A file of another kind would give nothing but dead letters, and bury the cause. */
static bool check_kind(const fm_file_reader *reader, const char *name, fm_error *error) {
    static const struct {
        const char *start, *advice;
    } kinds[] = {
        {FM_AVRO_MAGIC, "is an Avro container; use --input-format avro"},
        {"\xFF\xFE", "is UTF-16; convert it with `iconv -f utf-16 -t utf-8`"},
        {"\xFE\xFF", "is UTF-16; convert it with `iconv -f utf-16 -t utf-8`"},
        {"\x1F\x8B", "is compressed with gzip; pipe it through `gzip -dc`"},
        {"\x28\xB5\x2F\xFD", "is compressed with zstd; pipe it through `zstd -dc`"},
        {"BZh", "is compressed with bzip2; pipe it through `bzip2 -dc`"},
        {"\xFD\x37\x7A\x58\x5A", "is compressed with xz; pipe it through `xz -dc`"},
        {"PK\x03\x04", "is a zip archive or a spreadsheet; if it holds JSON, pipe it through `unzip -p`"},
        {"PAR1", "is Parquet; convert it to JSON or Avro"},
    };
    fm_str start = fm_input_window(&reader->input), magic = FM_STR(FM_AVRO_MAGIC);
    magic.length = FM_MIN(magic.length, start.length);
    if (reader->avro && fm_str_starts_with(start, magic)) return true;
    for (size_t i = 0; i < FM_COUNT(kinds); i++)
        if (fm_str_starts_with(start, fm_str_of(kinds[i].start)))
            return fm_fail(error, FM_E_FATAL, "%s %s", name, kinds[i].advice);
    return !reader->avro || fm_fail(error, FM_E_FATAL,
                                    "%s is no Avro container; if it is JSON, use --input-format json", name);
}

static bool open_next(fm_file_reader *reader, fm_error *error) {
    const char *path = reader->paths[reader->next++];
    int descriptor = is_standard_input(path) ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return cannot_read(path, errno, error);
    reader->input = (fm_input){.descriptor = descriptor, .before_read = reader->before_read};
    reader->message =
        (fm_message){.timestamp_ms = FM_NO_TIME, .origin = {fm_str_of(path), FM_NO_PARTITION, 0}};
    reader->json = (fm_json_reader){.input = &reader->input,
                                    .limits = &reader->pipeline->limits,
                                    .refuses_prefix = reader->pipeline->input.framing == FM_FRAMING_RAW};
    if (reader->avro) fm_container_reader_start(reader->avro, &reader->input);
    fm_input_read(&reader->input);
    return check_kind(reader, is_standard_input(path) ? "standard input" : path, error);
}

static void close_current(fm_file_reader *reader) {
    if (reader->input.descriptor != STDIN_FILENO) close(reader->input.descriptor);
    reader->counts.bytes += reader->input.bytes_read;
    fm_input_free(&reader->input);
    reader->input = (fm_input){0};
    reader->message.origin.source = (fm_str){0};
}

static fm_outcome hand_on(fm_file_reader *reader, fm_item_kind kind, fm_engine *engine) {
    if (kind == FM_ITEM_END) {
        close_current(reader);
        return fm_engine_end_file(engine);
    }
    reader->counts.messages++;
    reader->message.value = reader->item.bytes;
    reader->message.origin.offset = reader->item.position;
    return kind == FM_ITEM_VALUE ? fm_engine_feed_decoded(engine, &reader->message, &reader->item.value)
                                 : fm_engine_feed_failed(engine, &reader->message, &reader->item.error);
}

static fm_source_step feed(void *context, fm_engine *engine, fm_error *error) {
    fm_file_reader *reader = context;
    if (!reader->message.origin.source.data) {
        if (reader->next == reader->count) return FM_SOURCE_ENDED;
        if (!open_next(reader, error)) return FM_SOURCE_FAILED;
    }
    fm_arena_reset(&reader->arena);
    fm_item_kind kind = reader->avro ? fm_container_reader_next(reader->avro, &reader->arena, &reader->item)
                                     : fm_json_reader_next(&reader->json, &reader->arena, &reader->item);
    if (reader->input.failure) {
        cannot_read(reader->paths[reader->next - 1], reader->input.failure, error);
        return FM_SOURCE_FAILED;
    }
    if (hand_on(reader, kind, engine) == FM_DONE) return FM_SOURCE_FED;
    *error = *fm_engine_error(engine);
    return FM_SOURCE_FAILED;
}

static void destroy(void *context) {
    fm_file_reader *reader = context;
    close_current(reader);
    fm_container_reader_destroy(reader->avro);
    fm_arena_free(&reader->arena);
    free(reader);
}

fm_source fm_file_reader_source(fm_file_reader *reader) {
    return (fm_source){.context = reader, .feed = feed, .destroy = destroy};
}

fm_read_counts fm_file_reader_counts(const fm_file_reader *reader) {
    fm_read_counts counts = reader->counts;
    counts.bytes += reader->input.bytes_read;
    return counts;
}
