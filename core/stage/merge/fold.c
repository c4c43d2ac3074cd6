#include "core/stage/merge/fold.h"

#include "core/base/hash.h"
#include "core/stage/branches.h"
#include "core/stage/merge/key.h"
#include "core/stage/merge/order.h"

typedef struct {
    const fm_merge *merge;
    fm_tree *tree;
    fm_arena *scratch;
    fm_key_fields key_fields;
    const fm_value *item_key; /* Of the item being merged by key. Like the group's key, it stays as it is. */
    fm_writer writer;
    const fm_value *orders; /* Of the writers. */
} folding;

static void fold_child(folding *fold, fm_value *parent, size_t position, const fm_value *incoming);

static void fold_map(folding *fold, fm_value *held, const fm_value *incoming) {
    for (size_t i = 0; i < incoming->length; i++) {
        const fm_field *field = &incoming->fields[i];
        /* Members of one shape have their fields in the same positions. */
        bool in_step = i < held->length && fm_names_equal(held->fields[i].name, field->name);
        size_t position = in_step ? i : fm_tree_find_field(held, field->name);
        if (position < held->length) {
            fold_child(fold, held, position, &field->value);
        } else {
            fm_tree_add_field(fold->tree, held, field, fold->writer);
            held->plain &= incoming->plain;
        }
    }
}

/* A hash of which records of their unions a container and those inside it are; 0 if there is no choice.
 * It is a sum, since equal maps may differ in order. */
static uint64_t hash_branches(const fm_type *declared, const fm_value *container) {
    bool is_choice = container->kind == FM_MAP && container->type && fm_has_branches(declared);
    uint64_t sum = !is_choice ? 0 : container->type->name.length ? fm_hash(container->type->name) : 1;
    for (size_t i = 0; container->type && i < container->length; i++) {
        if (!fm_is_container(fm_child(container, i))) continue;
        fm_str name = container->kind == FM_MAP ? container->fields[i].name : FM_STR("");
        uint64_t below = hash_branches(fm_declared_type(container->type, name, i), fm_child(container, i));
        uint64_t pair[] = {container->kind == FM_MAP ? fm_hash(name) : i, below};
        if (below) sum += fm_hash((fm_str){(const char *)pair, sizeof pair});
    }
    return sum;
}

typedef struct {
    const folding *fold;
    const fm_type *element; /* What the list declares, or NULL. */
} item_source;

/* Two records of one union are different items, even if their fields are equal. */
static const fm_value *with_branches(const item_source *source, const fm_value *item) {
    uint64_t hash = fm_is_container(item) ? hash_branches(source->element, item) : 0;
    if (!hash) return item;
    fm_value *values = FM_ARENA_ARRAY(source->fold->scratch, fm_value, 3);
    values[0] = fm_list(values + 1, 2);
    values[1] = fm_integer(source->fold->scratch, (int64_t)hash);
    values[2] = *item;
    return values;
}

static const fm_value *identity_of(const void *context, const fm_value *item) {
    const item_source *source = context;
    const fm_merge *merge = source->fold->merge;
    if (merge->arrays == FM_ARRAYS_UNION) return with_branches(source, item);
    const fm_value *key = item->kind == FM_MAP ? fm_place_get(merge->array_key, item) : NULL;
    return key && key->kind != FM_NULL ? key : NULL;
}

static void fold_distinct_item(folding *fold, fm_value *held, const fm_value *item) {
    item_source source = {fold, held->type ? held->type->element : NULL};
    fm_identity identity = {&source, identity_of};
    const fm_value *wanted = identity_of(&source, item);
    size_t position =
        wanted ? fm_tree_find_item(fold->tree, fold->scratch, held, identity, wanted) : held->length;
    if (position == held->length) {
        fm_tree_append(fold->tree, held, item, fold->writer);
    } else if (fold->merge->arrays == FM_ARRAYS_BY_KEY) {
        const fm_value *outer_key = fold->item_key;
        fold->item_key = wanted;
        fold_child(fold, held, position, item);
        fold->item_key = outer_key;
    }
}

static void fold_list(folding *fold, fm_value *held, const fm_value *incoming) {
    fm_arrays arrays = fold->merge->arrays;
    for (size_t i = 0; i < incoming->length; i++) {
        if (arrays == FM_ARRAYS_UNION || arrays == FM_ARRAYS_BY_KEY)
            fold_distinct_item(fold, held, &incoming->items[i]);
        else if (arrays == FM_ARRAYS_BY_INDEX && i < held->length)
            fold_child(fold, held, i, &incoming->items[i]);
        else
            fm_tree_append(fold->tree, held, &incoming->items[i], fold->writer);
    }
}

static void fold_container(folding *fold, fm_value *held, const fm_value *incoming) {
    if (incoming->type) held->type = incoming->type;
    (held->kind == FM_MAP ? fold_map : fold_list)(fold, held, incoming);
}

static bool comes_after(const folding *fold, fm_writer other) {
    return fm_order_compare(&fold->orders->items[fold->writer - 1], &fold->orders->items[other - 1]) >= 0;
}

static void fold_child(folding *fold, fm_value *parent, size_t position, const fm_value *incoming) {
    bool ignores_nulls = fold->merge->nulls == FM_NULLS_IGNORE;
    if (ignores_nulls && incoming->kind == FM_NULL) return;
    if (incoming == fold->item_key || fm_key_fields_have(&fold->key_fields, incoming)) return;
    fm_value *held = (fm_value *)fm_child(parent, position);
    bool wins = true;
    if (fold->writer != FM_NO_WRITER) {
        fm_writer *writer = fm_tree_writer(parent, position);
        wins = comes_after(fold, *writer) || (ignores_nulls && held->kind == FM_NULL);
        if (wins) *writer = fold->writer;
    }
    bool combines =
        held->kind == FM_MAP || (held->kind == FM_LIST && fold->merge->arrays != FM_ARRAYS_REPLACE);
    if (combines && held->kind == incoming->kind)
        fold_container(fold, held, incoming);
    else if (wins)
        fm_tree_replace(fold->tree, held, incoming, fold->writer);
}

static void fold_member(folding *fold, fm_value *record, const fm_value *member) {
    fold->key_fields = fm_key_fields_find(fold->merge, fold->scratch, member);
    if (!fm_key_fields_have(&fold->key_fields, member)) fold_container(fold, record, member);
}

void fm_fold(const fm_merge *merge, fm_tree *tree, fm_arena *scratch, fm_value *record,
             const fm_value *member) {
    fold_member(&(folding){.merge = merge, .tree = tree, .scratch = scratch}, record, member);
}

fm_value fm_fold_all(const fm_merge *merge, fm_arena *arena, const fm_value *members) {
    if (members->length == 1) return members->items[0];
    fm_tree tree = {.arena = arena};
    fm_value record = fm_tree_copy(&tree, &members->items[0], FM_NO_WRITER);
    for (size_t i = 1; i < members->length; i++)
        fm_fold(merge, &tree, arena, &record, &members->items[i]);
    return record;
}

void fm_fold_unsorted(const fm_merge *merge, fm_tree *tree, fm_arena *scratch, fm_value *record,
                      const fm_value *members, const fm_value *orders, size_t position) {
    folding fold = {merge, tree, scratch, .writer = (fm_writer)position + 1, .orders = orders};
    if (record->kind == FM_NULL)
        *record = fm_tree_copy(tree, &members->items[position], fold.writer);
    else
        fold_member(&fold, record, &members->items[position]);
}
