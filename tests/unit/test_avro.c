/* The Avro codec against avro-c, and its properties on seeded schemas, records and damage. */
#include <avro.h>

#include "core/codec/avro/container.h"
#include "core/codec/avro/derive.h"
#include "core/codec/avro/encode.h"
#include "core/codec/json/json.h"
#include "core/codec/stored_types.h"
#include "core/record/equality.h"
#include "tests/unit/support/test.h"

enum { SEEDS = 500, VALUES = 8, MAX_DATUM_BYTES = 1 << 20 };

static const fm_limits limits = {
    .message_size = 1 << 20, .depth = 64, .records_per_message = 100, .schema_fields = 1000};

static fm_avro_schema *compile(fm_str text) {
    fm_error error;
    fm_avro_schema *schema = fm_avro_schema_compile(text, NULL, 0, &error);
    if (!schema) fail_msg("%s: %.*s", error.message, FM_STR_ARG(text));
    return schema;
}

static void add_random_type(test_random *random, fm_buffer *out, int depth);

/* Each name is the position where it was defined. */
static void add_branch(test_random *random, fm_buffer *out, uint64_t kind, int depth) {
    static const char *const primitives[] = {"null",  "boolean", "int",   "long",
                                             "float", "double",  "bytes", "string"};
    if (kind < FM_COUNT(primitives)) {
        fm_buffer_printf(out, "\"%s\"", primitives[kind]);
    } else if (kind == 8) {
        fm_buffer_printf(out, "{\"type\":\"enum\",\"name\":\"T%zu\",\"symbols\":[\"A\",\"B\",\"C\"]}",
                         out->length);
    } else if (kind == 9) {
        fm_buffer_printf(out, "{\"type\":\"fixed\",\"name\":\"T%zu\",\"size\":3}", out->length);
    } else if (kind < 12) {
        fm_buffer_printf(out, "{\"type\":%s:", kind == 10 ? "\"array\",\"items\"" : "\"map\",\"values\"");
        add_random_type(random, out, depth - 1);
        fm_buffer_add_byte(out, '}');
    } else {
        fm_buffer_printf(out, "{\"type\":\"record\",\"name\":\"T%zu\",\"fields\":[", out->length);
        for (int i = (int)test_below(random, 5); i >= 0; i--) {
            fm_buffer_printf(out, "{\"name\":\"f%d\",\"type\":", i);
            add_random_type(random, out, depth - 1);
            fm_buffer_printf(out, i ? "}," : "}]}");
        }
    }
}

static void add_random_type(test_random *random, fm_buffer *out, int depth) {
    uint64_t kinds = depth > 0 ? 14 : 10, kind = test_below(random, kinds);
    uint64_t branches = test_below(random, 3) ? 1 : 2 + test_below(random, 3);
    if (branches > 1) fm_buffer_add_byte(out, '[');
    for (uint64_t i = 0; i < branches; i++) {
        if (i) fm_buffer_add_byte(out, ',');
        add_branch(random, out, (kind + 3 * i) % kinds, depth);
    }
    if (branches > 1) fm_buffer_add_byte(out, ']');
}

static fm_avro_schema *random_schema(test_random *random) {
    fm_buffer text = {0};
    add_branch(random, &text, 12, 3);
    fm_avro_schema *schema = compile(fm_buffer_text(&text));
    fm_buffer_free(&text);
    return schema;
}

static fm_value fill(test_random *random, fm_arena *arena, const fm_type *type, avro_value_t *theirs);

static fm_value fill_container(test_random *random, fm_arena *arena, const fm_type *type,
                               avro_value_t *theirs) {
    size_t count = type->base == FM_TYPE_RECORD ? type->count : test_below(random, 4);
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, count);
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, count);
    for (size_t i = 0; i < count; i++) {
        avro_value_t child = *theirs;
        fields[i].name = fm_arena_printf(arena, "f%zu", count - 1 - i);
        if (type->base == FM_TYPE_RECORD) avro_value_get_by_index(theirs, i, &child, NULL);
        if (type->base == FM_TYPE_ARRAY) avro_value_append(theirs, &child, NULL);
        if (type->base == FM_TYPE_MAP) avro_value_add(theirs, fields[i].name.data, &child, NULL, NULL);
        items[i] = fields[i].value =
            fill(random, arena, type->element ? type->element : type->fields[i].type, &child);
    }
    return type->base == FM_TYPE_ARRAY ? fm_list(items, count) : fm_map(fields, count);
}

/* Sets avro-c's value, and returns its JSON form. */
static fm_value fill(test_random *random, fm_arena *arena, const fm_type *type, avro_value_t *theirs) {
    int64_t number = (int64_t)test_below(random, UINT64_MAX) >> test_below(random, 64);
    int choice = (int)test_below(random, type->count ? type->count : 2);
    avro_value_t branch = *theirs;
    switch (type->base) {
    case FM_TYPE_NULL: return fm_null();
    case FM_TYPE_BOOLEAN: avro_value_set_boolean(theirs, choice); return fm_bool(choice);
    case FM_TYPE_INT: avro_value_set_int(theirs, (int32_t)number); return fm_integer(arena, (int32_t)number);
    case FM_TYPE_LONG: avro_value_set_long(theirs, number); return fm_integer(arena, number);
    case FM_TYPE_FLOAT:
        avro_value_set_float(theirs, (float)(number % 99999) / 100);
        return fm_number(fm_arena_printf(arena, "%de-2", (int)(number % 99999)));
    case FM_TYPE_DOUBLE:
        avro_value_set_double(theirs, (double)(int32_t)number / 1000);
        return fm_number(fm_arena_printf(arena, "%de-3", (int32_t)number));
    case FM_TYPE_BYTES: avro_value_set_bytes(theirs, "\xFF", 2); return fm_string(FM_STR("/wA="));
    case FM_TYPE_FIXED: avro_value_set_fixed(theirs, "abc", 3); return fm_string(FM_STR("YWJj"));
    case FM_TYPE_STRING:
        avro_value_set_string(theirs, choice ? "plain" : "\"\xC3\xA9");
        return fm_string(fm_str_of(choice ? "plain" : "\"\xC3\xA9"));
    case FM_TYPE_ENUM: avro_value_set_enum(theirs, choice); return fm_string(type->symbols[choice]);
    case FM_TYPE_UNION:
        avro_value_set_branch(theirs, choice, &branch);
        return fill(random, arena, type->branches[choice], &branch);
    default: return fill_container(random, arena, type, theirs);
    }
}

/* A seeded schema, with a value as avro-c wrote it. */
typedef struct {
    test_random random;
    fm_arena arena;
    fm_avro_schema *schema;
    fm_avro_reader *reader;
    fm_value expected, decoded;
    fm_str bytes;
} sample;

static fm_value decode(const fm_avro_reader *reader, fm_arena *arena, fm_str bytes) {
    fm_value value;
    fm_error error;
    if (!fm_avro_decode(reader, &limits, arena, bytes, &value, &error)) fail_msg("%s", error.message);
    return value;
}

static fm_str encode(const fm_avro_schema *schema, fm_avro_mode mode, fm_arena *arena,
                     const fm_value *value) {
    fm_buffer out = {0};
    fm_error error;
    if (!fm_avro_encode(schema, mode, arena, value, &out, &error))
        fail_msg("%s: %s", error.message, fm_avro_schema_text(schema).data);
    fm_str bytes = fm_arena_copy(arena, fm_buffer_text(&out));
    fm_buffer_free(&out);
    return bytes;
}

static sample new_sample(uint64_t seed) {
    static char space[MAX_DATUM_BYTES];
    sample s = {.random = {seed}};
    s.schema = random_schema(&s.random);
    s.reader = fm_avro_reader_new(s.schema, NULL);
    fm_str text = fm_avro_schema_text(s.schema);
    avro_schema_t schema;
    assert_int_equal(avro_schema_from_json_length(text.data, text.length, &schema), 0);
    avro_value_iface_t *class = avro_generic_class_from_schema(schema);
    avro_value_t theirs;
    assert_int_equal(avro_generic_value_new(class, &theirs), 0);
    s.expected = fill(&s.random, &s.arena, fm_avro_schema_type(s.schema), &theirs);
    avro_writer_t writer = avro_writer_memory(space, sizeof space);
    assert_int_equal(avro_value_write(writer, &theirs), 0);
    s.bytes = fm_arena_copy(&s.arena, (fm_str){space, (size_t)avro_writer_tell(writer)});
    s.decoded = decode(s.reader, &s.arena, s.bytes);
    avro_writer_free(writer);
    avro_value_decref(&theirs);
    avro_value_iface_decref(class);
    avro_schema_decref(schema);
    return s;
}

static void free_sample(sample *s) {
    fm_avro_reader_destroy(s->reader);
    fm_avro_schema_destroy(s->schema);
    fm_arena_free(&s->arena);
}

TEST(reads_what_avro_c_writes_and_writes_the_same_bytes) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        sample s = new_sample(seed);
        assert_true(fm_value_equal(&s.arena, &s.decoded, &s.expected));
        assert_true(fm_str_equal(encode(s.schema, FM_AVRO_CONVERT, &s.arena, &s.decoded), s.bytes));
        fm_str rest = s.bytes, datum;
        assert_true(fm_avro_split(s.reader, &limits, &rest, &datum, &(fm_error){0}));
        assert_int_equal(datum.length, s.bytes.length);
        free_sample(&s);
    }
}

TEST(stored_types_give_the_same_bytes) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        sample s = new_sample(seed);
        fm_type_pool *pool = fm_type_pool_new();
        fm_buffer description = {0};
        fm_types_describe(pool, &s.decoded, &description);
        fm_value stored;
        fm_error error;
        assert_true(fm_json_read(&s.arena, fm_json_text(&s.arena, &s.decoded), 64, &stored, &error));
        assert_true(fm_types_restore(pool, &s.arena, fm_buffer_text(&description), &stored, &error));
        assert_true(fm_str_equal(encode(s.schema, FM_AVRO_EXACT, &s.arena, &stored), s.bytes));
        fm_buffer_free(&description);
        fm_type_pool_destroy(pool);
        free_sample(&s);
    }
}

TEST(damaged_data_is_refused_or_gives_valid_json) {
    for (uint64_t seed = 1; seed <= 20 * (uint64_t)SEEDS; seed += 20) {
        sample s = new_sample(seed);
        for (int round = 0; round < 50 && s.bytes.length; round++) {
            /* On the heap and of the exact size, for the sanitizers. */
            size_t length = round % 2 ? s.bytes.length : test_below(&s.random, s.bytes.length);
            char *bytes = memcpy(fm_alloc(length), s.bytes.data, length);
            if (round % 2) bytes[test_below(&s.random, length)] = (char)test_below(&s.random, 256);
            fm_value value;
            fm_error error;
            if (fm_avro_decode(s.reader, &limits, &s.arena, (fm_str){bytes, length}, &value, &error)) {
                assert_int_equal(length, s.bytes.length);
                assert_true(fm_json_read(&s.arena, fm_json_text(&s.arena, &value), 64, &value, &error));
            } else {
                assert_true(error.code == FM_E_INVALID_AVRO || error.code == FM_E_LIMIT_EXCEEDED);
            }
            free(bytes);
        }
        free_sample(&s);
    }
}

/* Whether `read` is `written`, but for the null fields that a wider schema adds. */
static bool holds(fm_arena *arena, const fm_value *read, const fm_value *written) {
    if (!fm_is_container(read) || read->kind != written->kind) return fm_value_equal(arena, read, written);
    if (read->kind == FM_LIST && read->length != written->length) return false;
    size_t found = 0;
    for (size_t i = 0; i < read->length; i++) {
        const fm_value *source =
            read->kind == FM_LIST ? &written->items[i] : fm_map_get(written, read->fields[i].name);
        found += source != NULL;
        if (source ? !holds(arena, fm_child(read, i), source) : fm_child(read, i)->kind != FM_NULL)
            return false;
    }
    return found == written->length;
}

static fm_avro_schema *extend(const fm_avro_schema *base, const fm_avro_schema *rival,
                              const fm_value *record) {
    fm_avro_draft *draft = fm_avro_draft_new(base, (fm_avro_draft_settings){.limits = &limits});
    if (rival) fm_avro_draft_join(draft, rival);
    fm_error error;
    fm_avro_schema *schema =
        fm_avro_draft_add(draft, record, &error) ? fm_avro_draft_compile(draft, &error) : NULL;
    if (!schema) fail_msg("%s", error.message);
    fm_avro_draft_destroy(draft);
    return schema;
}

static void assert_reads(const fm_avro_schema *later, const fm_avro_schema *earlier, fm_arena *arena,
                         const fm_value *record) {
    fm_avro_reader *own = fm_avro_reader_new(earlier, NULL), *resolving = fm_avro_reader_new(earlier, later);
    fm_str bytes = encode(earlier, FM_AVRO_EXACT, arena, record);
    fm_value written = decode(own, arena, bytes), read = decode(resolving, arena, bytes);
    if (!holds(arena, &read, &written) || (record->type && !holds(arena, &read, record)))
        fail_msg("%s became %s", fm_json_text(arena, record).data, fm_json_text(arena, &read).data);
    fm_avro_reader_destroy(own);
    fm_avro_reader_destroy(resolving);
}

/* Every other version is extended from the one before the last, as by a rival, and the next joins both. */
static void check_evolution(fm_arena *arena, const fm_value records[VALUES]) {
    fm_avro_schema *versions[VALUES];
    for (size_t i = 0; i < VALUES; i++) {
        bool is_rival = i % 3 == 2, joins = i && i % 3 == 0;
        const fm_avro_schema *base = !i ? NULL : versions[is_rival || joins ? i - 2 : i - 1];
        versions[i] = extend(base, joins ? versions[i - 1] : NULL, &records[i]);
        for (size_t earlier = is_rival ? i : 0; earlier <= i; earlier++)
            if (earlier == i || earlier % 3 != 2)
                assert_reads(versions[i], versions[earlier], arena, &records[earlier]);
    }
    for (size_t i = 0; i < VALUES; i++)
        fm_avro_schema_destroy(versions[i]);
}

TEST(each_derived_schema_reads_all_earlier_records) {
    for (uint64_t seed = 1; seed <= SEEDS / 2; seed++) {
        sample samples[VALUES];
        fm_value untyped[VALUES], typed[VALUES];
        for (size_t i = 0; i < VALUES; i++) {
            samples[i] = new_sample(seed * VALUES + i);
            typed[i] = samples[i].decoded;
            untyped[i] = test_random_map(&samples[i].random, &samples[i].arena, 3);
        }
        check_evolution(&samples->arena, untyped);
        check_evolution(&samples->arena, typed);
        for (size_t i = 0; i < VALUES; i++)
            free_sample(&samples[i]);
    }
}

TEST(a_container_reads_back) {
    sample s = new_sample(7);
    fm_buffer file = {0};
    fm_avro_header header = fm_avro_header_for(s.schema);
    fm_avro_header_write(&header, &file);
    for (int i = 0; i < 3; i++)
        fm_avro_block_write(&header, (fm_avro_block){1, s.bytes}, &file);
    fm_error error;
    fm_value list;
    fm_str rest = fm_buffer_text(&file);
    assert_int_equal(fm_avro_header_read(&rest, &limits, &header, &error), FM_AVRO_DONE);
    assert_true(fm_avro_blocks_decode(rest, &header, s.reader, &limits, &s.arena, &list, &error));
    assert_int_equal(list.length, 3);
    assert_true(fm_value_equal(&s.arena, &list.items[2], &s.expected));
    rest.length--;
    assert_false(fm_avro_blocks_decode(rest, &header, s.reader, &limits, &s.arena, &list, &error));
    fm_buffer_free(&file);
    free_sample(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_avro_c_writes_and_writes_the_same_bytes),
        cmocka_unit_test(stored_types_give_the_same_bytes),
        cmocka_unit_test(damaged_data_is_refused_or_gives_valid_json),
        cmocka_unit_test(each_derived_schema_reads_all_earlier_records),
        cmocka_unit_test(a_container_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
