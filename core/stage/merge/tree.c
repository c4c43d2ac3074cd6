#include "core/stage/merge/tree.h"

#include "core/base/copy.h"
#include "core/base/hash.h"
#include "core/record/comparison.h"

enum { SMALLEST_CHUNK_BYTES = 24, SHORT_ITEMS = 8 };

typedef struct fm_tree_chunk {
    struct fm_tree_chunk *previous;
    size_t left; /* Handed out from the end. */
    char bytes[];
} chunk;

typedef struct {
    uint32_t hash;
    uint32_t position; /* Plus one; zero in a free slot. */
} slot;

/* Stands right before a container's children. */
typedef struct {
    uint32_t capacity;
    uint32_t indexed; /* The children before this one are in `slots`. */
    slot *slots;      /* Twice the capacity, or NULL. */
    fm_writer *writers;
} header;

void fm_tree_free(fm_tree *tree) {
    for (chunk *next; (next = tree->chunk); free(next))
        tree->chunk = next->previous;
    tree->bytes = 0;
}

static void add_chunk(fm_tree *tree, size_t bytes) {
    size_t least = (size_t)tree->bytes / 4 + SMALLEST_CHUNK_BYTES;
    if (tree->grows_fast && least < FM_TREE_CHUNK_BYTES) least = FM_TREE_CHUNK_BYTES;
    bytes = FM_MAX(bytes, least);
    chunk *added = fm_alloc(sizeof *added + bytes);
    *added = (chunk){tree->chunk, bytes};
    tree->chunk = added;
    tree->bytes += sizeof *added + bytes + FM_ALLOCATION_OVERHEAD;
}

static inline __attribute__((always_inline)) void *allocate(fm_tree *tree, size_t size, size_t alignment) {
    if (tree->arena) return fm_arena_alloc(tree->arena, size);
    if (!tree->chunk || tree->chunk->left < size) add_chunk(tree, size);
    tree->chunk->left = (tree->chunk->left - size) & ~(alignment - 1);
    return tree->chunk->bytes + tree->chunk->left;
}

static inline __attribute__((always_inline)) fm_str copy_text(fm_tree *tree, fm_str text) {
    if (tree->arena) return text;
    char *copy = allocate(tree, text.length, 1);
    fm_copy_bytes(copy, text);
    return (fm_str){copy, text.length};
}

void *fm_tree_alloc_text(fm_tree *tree, size_t bytes) {
    return allocate(tree, bytes, 1);
}

static bool has_text(const fm_value *value) {
    return value->kind == FM_NUMBER || value->kind == FM_STRING;
}

static header *header_of(const fm_value *held) {
    return (header *)held->items - 1;
}

static size_t child_size(const fm_value *container) {
    return container->kind == FM_MAP ? sizeof(fm_field) : sizeof(fm_value);
}

/* Points the container at new storage, which the caller fills. */
static inline __attribute__((always_inline)) header *allocate_children(fm_tree *tree, fm_value *container,
                                                                       size_t capacity, bool with_writers) {
    header *added = allocate(tree, sizeof *added + capacity * child_size(container), _Alignof(header));
    *added = (header){.capacity = (uint32_t)capacity};
    if (with_writers) added->writers = allocate(tree, capacity * sizeof(fm_writer), _Alignof(fm_writer));
    container->items = (const fm_value *)(added + 1);
    container->shaped = false;
    return added;
}

static void relocate_children(fm_tree *tree, fm_value *held, size_t capacity) {
    const header *old = header_of(held);
    header *added = allocate_children(tree, held, capacity, old->writers != NULL);
    memcpy(added + 1, old + 1, held->length * child_size(held));
    if (old->writers) memcpy(added->writers, old->writers, held->length * sizeof(fm_writer));
}

static void start_index(fm_tree *tree, header *head) {
    size_t size = 2 * (size_t)head->capacity * sizeof(slot);
    head->slots = memset(allocate(tree, size, _Alignof(slot)), 0, size);
}

static slot *first_slot(const header *head, uint32_t hash) {
    return &head->slots[(uint64_t)hash * head->capacity >> 31];
}

static slot *next_slot(const header *head, slot *at) {
    return at + 1 == head->slots + 2 * (size_t)head->capacity ? head->slots : at + 1;
}

/* Maps are indexed as they are written, so that a reader need not change them. */
static void index_fields(fm_tree *tree, const fm_value *map) {
    header *head = header_of(map);
    if (!head->slots) start_index(tree, head);
    while (head->indexed < map->length) {
        uint32_t hash = (uint32_t)fm_hash(map->fields[head->indexed].name);
        slot *at = first_slot(head, hash);
        while (at->position)
            at = next_slot(head, at);
        *at = (slot){hash, ++head->indexed};
    }
}

void *fm_tree_start(fm_tree *tree, fm_value *container, size_t capacity) {
    return allocate_children(tree, container, capacity, false) + 1;
}

void fm_tree_finish(fm_tree *tree, const fm_value *container) {
    if (container->length > FM_NARROW_FIELDS && container->kind == FM_MAP) index_fields(tree, container);
}

static void copy_children(fm_tree *tree, fm_value *container, fm_writer writer);

static inline __attribute__((always_inline)) void copy_to(fm_tree *tree, fm_value *copy,
                                                          const fm_value *value, fm_writer writer) {
    *copy = *value;
    copy->padded = false;
    if (has_text(value))
        copy->text = copy_text(tree, fm_text(value)).data;
    else if (fm_is_container(value))
        copy_children(tree, copy, writer);
}

/* Points the container at a copy of its children. */
static void copy_children(fm_tree *tree, fm_value *container, fm_writer writer) {
    const fm_value original = *container;
    header *head = allocate_children(tree, container, original.length, writer != FM_NO_WRITER);
    for (size_t i = 0; writer != FM_NO_WRITER && i < original.length; i++)
        head->writers[i] = writer;
    if (original.kind == FM_LIST) {
        for (size_t i = 0; i < original.length; i++)
            copy_to(tree, (fm_value *)(head + 1) + i, &original.items[i], writer);
        return;
    }
    fm_field *fields = (fm_field *)(head + 1);
    for (size_t i = 0; i < original.length; i++) {
        fields[i].name = copy_text(tree, original.fields[i].name);
        copy_to(tree, &fields[i].value, &original.fields[i].value, writer);
    }
    fm_tree_finish(tree, container);
}

fm_value fm_tree_copy(fm_tree *tree, const fm_value *value, fm_writer writer) {
    if (tree->adopts) return *value;
    fm_value copy;
    copy_to(tree, &copy, value, writer);
    return copy;
}

fm_value fm_tree_move(fm_tree *tree, const fm_value *held) {
    if (!fm_is_container(held)) return fm_tree_copy(tree, held, FM_NO_WRITER);
    fm_value moved = *held;
    relocate_children(tree, &moved, header_of(held)->capacity);
    for (size_t i = 0; i < held->length; i++) {
        if (held->kind == FM_MAP) ((fm_field *)moved.fields)[i].name = copy_text(tree, held->fields[i].name);
        *(fm_value *)fm_child(&moved, i) = fm_tree_move(tree, fm_child(held, i));
    }
    fm_tree_finish(tree, &moved);
    return moved;
}

void fm_tree_replace(fm_tree *tree, fm_value *held, const fm_value *value, fm_writer writer) {
    if (!tree->arena && !tree->adopts && has_text(held) && has_text(value) && value->length &&
        value->length <= held->length) {
        const char *text = memmove((char *)held->text, value->text, value->length);
        *held = *value;
        held->text = text;
        held->padded = false;
    } else {
        *held = fm_tree_copy(tree, value, writer);
    }
}

static void add_child(fm_tree *tree, fm_value *held, const fm_value *child, fm_writer writer) {
    if (held->length == header_of(held)->capacity) relocate_children(tree, held, held->length * 3UL / 2 + 4);
    if (header_of(held)->writers) header_of(held)->writers[held->length] = writer;
    fm_value *added = (fm_value *)fm_child(held, held->length);
    if (tree->adopts)
        *added = *child;
    else
        copy_to(tree, added, child, writer);
    held->length++;
}

void fm_tree_append(fm_tree *tree, fm_value *list, const fm_value *item, fm_writer writer) {
    add_child(tree, list, item, writer);
}

void fm_tree_add_field(fm_tree *tree, fm_value *map, const fm_field *field, fm_writer writer) {
    add_child(tree, map, &field->value, writer);
    ((fm_field *)map->fields)[map->length - 1].name =
        tree->adopts ? field->name : copy_text(tree, field->name);
    fm_tree_finish(tree, map);
}

fm_writer *fm_tree_writer(const fm_value *held, size_t position) {
    return header_of(held)->writers ? &header_of(held)->writers[position] : NULL;
}

size_t fm_tree_find_field(const fm_value *map, fm_str name) {
    const header *head = header_of(map);
    if (!head->slots) {
        size_t position = 0;
        while (position < map->length && !fm_names_equal(map->fields[position].name, name))
            position++;
        return position;
    }
    uint32_t hash = (uint32_t)fm_hash(name);
    for (slot *at = first_slot(head, hash); at->position; at = next_slot(head, at))
        if (at->hash == hash && fm_str_equal(map->fields[at->position - 1].name, name))
            return at->position - 1;
    return map->length;
}

static uint32_t hash_value(fm_arena *scratch, const fm_value *value) {
    fm_arena_mark mark = fm_arena_save(scratch);
    uint64_t hash = fm_hash(fm_equality_key(scratch, value));
    fm_arena_rewind(scratch, mark);
    return (uint32_t)hash;
}

static bool has_identity(fm_arena *scratch, const fm_value *item, fm_identity identity,
                         const fm_value *wanted) {
    const fm_value *found = identity.of(identity.context, item);
    return found && fm_compares_equal(scratch, found, wanted);
}

/* The slot of the item with that identity, or the free one where it belongs. */
static slot *item_slot(fm_arena *scratch, const fm_value *list, fm_identity identity,
                       const fm_value *wanted) {
    uint32_t hash = hash_value(scratch, wanted);
    slot *at = first_slot(header_of(list), hash);
    while (at->position &&
           (at->hash != hash || !has_identity(scratch, &list->items[at->position - 1], identity, wanted)))
        at = next_slot(header_of(list), at);
    at->hash = hash;
    return at;
}

size_t fm_tree_find_item(fm_tree *tree, fm_arena *scratch, const fm_value *list, fm_identity identity,
                         const fm_value *wanted) {
    if (list->length <= SHORT_ITEMS) {
        size_t position = 0;
        while (position < list->length && !has_identity(scratch, &list->items[position], identity, wanted))
            position++;
        return position;
    }
    header *head = header_of(list);
    if (!head->slots) start_index(tree, head);
    while (head->indexed < list->length) {
        const fm_value *found = identity.of(identity.context, &list->items[head->indexed++]);
        slot *at = found ? item_slot(scratch, list, identity, found) : NULL;
        if (at && !at->position) at->position = head->indexed;
    }
    uint32_t position = item_slot(scratch, list, identity, wanted)->position;
    return position ? position - 1 : list->length;
}
