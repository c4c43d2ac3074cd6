/* A description is {"version":1,"marks":[...],"types":[...]}. Each of `types` is an Avro schema in a string.
 * What Avro has no word for is in attributes, which a reader that does not know them passes over.
 *
 * The values are visited in order, a container before its children. Most have the type that their parent's
 * type implies, and are not mentioned. For each other one, `marks` holds two numbers: how many values were
 * passed over since the last mark, then 0 for no type, N for the Nth of `types`, or -N for the Nth branch of
 * the union that the parent declares there.
 *
 * If a flattened value has `branches`, the description has them too, as pairs of the same kind. */
#include "core/codec/stored_types.h"

#include "core/base/table.h"
#include "core/codec/avro/schema.h"
#include "core/codec/avro/type_text.h"
#include "core/codec/json/json.h"

typedef struct {
    fm_str quoted;        /* Its schema as a JSON string. */
    uint64_t description; /* The last one that listed it, and its number there. */
    int64_t number;
} shown_type;

struct fm_type_pool {
    fm_arena arena;
    fm_table shown;    /* From a type's address to its shown_type. */
    fm_table spelled;  /* From a schema's quoted text to the same, since equal types are listed once. */
    fm_table restored; /* From a schema's text to its type. */
    uint64_t description;
    FM_VECTOR(const shown_type *) listed;
    bool has_branches;
};

fm_type_pool *fm_type_pool_new(void) {
    return FM_NEW(fm_type_pool);
}

void fm_type_pool_destroy(fm_type_pool *pool) {
    if (!pool) return;
    fm_table_free(&pool->shown);
    fm_table_free(&pool->spelled);
    fm_table_free(&pool->restored);
    free(pool->listed.items);
    fm_arena_free(&pool->arena);
    free(pool);
}

/* What a container's type says of its child, or NULL. */
static const fm_type *declared_type(const fm_value *parent, size_t position) {
    const fm_type *type = parent->type;
    if (!type) return NULL;
    if (type->base != FM_TYPE_RECORD) return type->element;
    bool same = parent->kind == FM_MAP && position < type->count &&
                fm_str_equal(parent->fields[position].name, type->fields[position].name);
    return same ? type->fields[position].type : NULL;
}

/* A value in a union is taken for the first branch that is not null. */
static const fm_type *implied_type(const fm_type *declared, const fm_value *value) {
    if (!declared || declared->base != FM_TYPE_UNION || value->kind == FM_NULL) return declared;
    for (size_t i = 0; i < declared->count; i++)
        if (declared->branches[i]->base != FM_TYPE_NULL) return declared->branches[i];
    return NULL;
}

static bool has_type(const fm_value *value) {
    if (value->type) return true;
    for (size_t i = 0; fm_is_container(value) && i < value->length; i++) {
        const fm_value *child = fm_child(value, i);
        if (child->type || (fm_is_container(child) && has_type(child))) return true;
    }
    return false;
}

static shown_type *show(fm_type_pool *pool, const fm_type *type) {
    fm_str address = {(const char *)&type, sizeof type};
    shown_type *shown = fm_table_get(&pool->shown, address);
    if (shown) return shown;
    fm_buffer schema = {0};
    fm_avro_type_write(type, &schema);
    fm_value text = fm_string(fm_buffer_text(&schema));
    fm_str quoted = fm_json_text(&pool->arena, &text);
    if (!(shown = fm_table_get(&pool->spelled, quoted))) {
        shown = FM_ARENA_NEW(&pool->arena, shown_type);
        shown->quoted = quoted;
        fm_table_put(&pool->spelled, quoted, shown);
    }
    fm_table_put(&pool->shown, fm_arena_copy(&pool->arena, address), shown);
    fm_buffer_free(&schema);
    return shown;
}

static int64_t mark_for(fm_type_pool *pool, const fm_type *declared, const fm_type *type) {
    if (!type) return 0;
    for (size_t i = 0; declared && declared->base == FM_TYPE_UNION && i < declared->count; i++)
        if (declared->branches[i] == type) return -(int64_t)i - 1;
    shown_type *shown = show(pool, type);
    if (shown->description != pool->description) {
        FM_PUSH(pool->listed, shown);
        shown->description = pool->description;
        shown->number = (int64_t)pool->listed.count;
    }
    return shown->number;
}

static void add_digits(fm_buffer *out, int64_t number) {
    if (number >= 10) add_digits(out, number / 10);
    fm_buffer_add_byte(out, (char)('0' + number % 10));
}

static void add_item(fm_buffer *out, int64_t number) {
    if (number < 0) fm_buffer_add_byte(out, '-');
    add_digits(out, number < 0 ? -number : number);
    fm_buffer_add_byte(out, ',');
}

static void add_marks(fm_type_pool *pool, const fm_value *value, const fm_type *declared, int64_t *passed,
                      fm_buffer *out) {
    pool->has_branches |= value->branches != 0;
    if (value->type == implied_type(declared, value)) {
        ++*passed;
    } else {
        add_item(out, *passed);
        add_item(out, mark_for(pool, declared, value->type));
        *passed = 0;
    }
    for (size_t i = 0; fm_is_container(value) && i < value->length; i++)
        add_marks(pool, fm_child(value, i), declared_type(value, i), passed, out);
}

static void add_branches(const fm_value *value, int64_t *passed, fm_buffer *out) {
    if (value->branches) {
        add_item(out, *passed);
        add_item(out, value->branches);
    }
    *passed = value->branches ? 0 : *passed + 1;
    for (size_t i = 0; fm_is_container(value) && i < value->length; i++)
        add_branches(fm_child(value, i), passed, out);
}

void fm_types_describe(fm_type_pool *pool, const fm_value *record, fm_buffer *out) {
    if (!has_type(record)) return;
    pool->description++;
    pool->listed.count = 0;
    pool->has_branches = false;
    int64_t passed = 0;
    fm_buffer_add(out, FM_STR("{\"version\":1,\"marks\":["));
    add_marks(pool, record, NULL, &passed, out);
    out->length--; /* The last comma. */
    if (pool->has_branches) {
        fm_buffer_add(out, FM_STR("],\"branches\":["));
        passed = 0;
        add_branches(record, &passed, out);
        out->length--;
    }
    fm_buffer_add(out, FM_STR("],\"types\":["));
    for (size_t i = 0; i < pool->listed.count; i++) {
        if (i) fm_buffer_add_byte(out, ',');
        fm_buffer_add(out, pool->listed.items[i]->quoted);
    }
    fm_buffer_add(out, FM_STR("]}"));
}

typedef struct {
    fm_arena *arena;
    const fm_type **types;
    size_t type_count;
    int64_t *marks, *marks_end; /* Those still to come. */
} restorer;

static const fm_type *intern(fm_type_pool *pool, fm_str text, fm_error *error) {
    const fm_type *type = fm_table_get(&pool->restored, text);
    if (type) return type;
    fm_avro_schema *schema = fm_avro_schema_compile(text, NULL, 0, error);
    if (!schema) return NULL;
    fm_avro_schema_entrust(schema, &pool->arena);
    fm_table_put(&pool->restored, fm_avro_schema_text(schema), (void *)fm_avro_schema_type(schema));
    return fm_avro_schema_type(schema);
}

static bool take_mark(restorer *r, const fm_type *declared, const fm_type **type) {
    int64_t mark = r->marks[1];
    size_t branches = declared && declared->base == FM_TYPE_UNION ? declared->count : 0;
    r->marks += 2;
    if (mark > (int64_t)r->type_count || mark < -(int64_t)branches) return false;
    *type = mark > 0 ? r->types[mark - 1] : mark < 0 && declared ? declared->branches[-mark - 1] : NULL;
    return true;
}

static bool restore(restorer *r, fm_value *value, const fm_type *declared) {
    value->type = implied_type(declared, value);
    if (r->marks < r->marks_end && r->marks[0]-- == 0 && !take_mark(r, declared, &value->type)) return false;
    if (!fm_is_container(value) || !value->length) return true;
    size_t size = value->length * (value->kind == FM_LIST ? sizeof(fm_value) : sizeof(fm_field));
    if (value->kind == FM_LIST)
        value->items = fm_arena_enlarge(r->arena, value->items, size, size);
    else
        value->fields = fm_arena_enlarge(r->arena, value->fields, size, size);
    value->shaped = false;
    for (size_t i = 0; i < value->length; i++)
        if (!restore(r, (fm_value *)fm_child(value, i), declared_type(value, i))) return false;
    return true;
}

/* For a tree that `restore` has copied. */
static void restore_branches(restorer *r, fm_value *value) {
    if (r->marks < r->marks_end && r->marks[0]-- == 0) {
        value->branches = (uint16_t)r->marks[1];
        r->marks += 2;
    }
    for (size_t i = 0; fm_is_container(value) && i < value->length; i++)
        restore_branches(r, (fm_value *)fm_child(value, i));
}

static bool damaged(fm_error *error) {
    return fm_fail(error, FM_E_INVALID_AVRO, "the stored Avro types are damaged, or are another record's");
}

static bool read_types(restorer *r, fm_type_pool *pool, const fm_value *list, fm_error *error) {
    if (!list || list->kind != FM_LIST) return damaged(error);
    r->types = FM_ARENA_ARRAY(r->arena, const fm_type *, list->length);
    r->type_count = list->length;
    for (size_t i = 0; i < list->length; i++) {
        if (list->items[i].kind != FM_STRING) return damaged(error);
        r->types[i] = intern(pool, fm_text(&list->items[i]), error);
        if (!r->types[i]) return false;
    }
    return true;
}

static bool read_marks(restorer *r, const fm_value *list) {
    if (!list || list->kind != FM_LIST || list->length % 2) return false;
    r->marks = FM_ARENA_ARRAY(r->arena, int64_t, list->length);
    r->marks_end = r->marks + list->length;
    for (size_t i = 0; i < list->length; i++)
        if (list->items[i].kind != FM_NUMBER || !fm_str_to_int64(fm_text(&list->items[i]), &r->marks[i]) ||
            (i % 2 == 0 && r->marks[i] < 0))
            return false;
    return true;
}

bool fm_types_restore(fm_type_pool *pool, fm_arena *arena, fm_str description, fm_value *record,
                      fm_error *error) {
    if (!description.length) return true;
    fm_value json, typed = *record;
    if (!fm_json_read(arena, description, FM_MAX_DEPTH, &json, error)) return damaged(error);
    const fm_value *version = fm_map_get(&json, FM_STR("version"));
    if (!version || version->kind != FM_NUMBER) return damaged(error);
    if (!fm_str_equal(fm_text(version), FM_STR("1")))
        return fm_fail(error, FM_E_INVALID_AVRO, "the stored Avro types have version %.*s; upgrade flatmill",
                       FM_STR_ARG(fm_text(version)));
    restorer r = {.arena = arena};
    if (!read_types(&r, pool, fm_map_get(&json, FM_STR("types")), error)) return false;
    if (!read_marks(&r, fm_map_get(&json, FM_STR("marks"))) || !restore(&r, &typed, NULL) ||
        r.marks != r.marks_end)
        return damaged(error);
    const fm_value *branches = fm_map_get(&json, FM_STR("branches"));
    if (branches && !read_marks(&r, branches)) return damaged(error);
    if (branches) restore_branches(&r, &typed);
    if (r.marks != r.marks_end) return damaged(error);
    *record = typed;
    return true;
}
