#include "core/state/store.h"

#include "core/base/table.h"
#include "core/state/timers.h"

/* An entry's share of the table and the heap at their emptiest, and malloc's own bytes. */
enum { INDEX_BYTES = 136 };
/* So many entries may wait to be compacted. */
enum { MAX_EXPANDED = 2048 };

/* One allocation holds the node, the stage's entry and the key, in that order. */
typedef struct node {
    fm_timer timer; /* First, so that a timer is its node. */
    struct node *older, *newer;
    int64_t sequence; /* Its place in the order of adding. */
    int64_t first_ms, latest_ms;
    size_t memory, logged_bytes;
    uint32_t due_slot, change_slot; /* Positions plus one; 0 for none. */
    uint32_t key_length;
    uint16_t expanded_slot; /* Likewise a position. */
    bool is_logged;         /* The changelog has it, so removing it takes a tombstone. */
    bool is_unreadable;
} node;

typedef FM_VECTOR(node *) nodes;

struct fm_store {
    const fm_entry_type *type;
    const void *config;
    fm_table by_key;
    node *oldest, *newest;
    int64_t next_sequence;
    bool counts_memory;
    size_t memory;
    nodes expanded;
    size_t evictions; /* From `expanded`, which go round its positions. */
    fm_arena scratch; /* For compacting. */

    /* Only if it is logged. */
    fm_store_logging logging;
    char rule_digest[FM_RULE_DIGEST_BYTES];
    fm_timers *timers;
    int64_t latest_ms;
    nodes due; /* From `next_due` on, with NULL for those that were removed. */
    size_t next_due;
    nodes changed;
    fm_buffer removed_keys; /* Of logged entries, each ending in a NUL. */
    fm_error *unreadable;   /* Why an entry could not be restored. */
};

static node *node_of(const void *entry) {
    return (node *)entry - 1;
}

static void *entry_of(node *held) {
    return held ? held + 1 : NULL;
}

static fm_str key_of(const fm_store *store, const node *held) {
    return (fm_str){(const char *)(held + 1) + store->type->size, held->key_length};
}

fm_store *fm_store_new(const fm_entry_type *type, const void *config, bool counts_memory) {
    /* There may be one for each message, and calloc is the slower. */
    fm_store *store = fm_alloc(sizeof *store);
    *store = (fm_store){.type = type, .config = config, .counts_memory = counts_memory};
    return store;
}

static void destroy_node(const fm_store *store, node *held) {
    if (store->type->release) store->type->release(held + 1);
    free(held);
}

void fm_store_destroy(fm_store *store) {
    if (!store) return;
    for (node *held; (held = store->oldest); destroy_node(store, held))
        store->oldest = held->newer;
    fm_table_free(&store->by_key);
    free(store->expanded.items);
    fm_arena_free(&store->scratch);
    if (store->timers) {
        fm_timers_destroy(store->timers);
        free(store->due.items);
        free(store->changed.items);
        fm_buffer_free(&store->removed_keys);
        free(store->unreadable);
    }
    free(store);
}

void *fm_store_get(const fm_store *store, fm_str key) {
    return entry_of(fm_table_get(&store->by_key, key));
}

static void link_as_newest(fm_store *store, node *held) {
    held->older = store->newest;
    held->newer = NULL;
    *(store->newest ? &store->newest->newer : &store->oldest) = held;
    store->newest = held;
}

void *fm_store_add(fm_store *store, fm_str key) {
    size_t size = store->type->size;
    node *held = fm_alloc(sizeof *held + size + key.length);
    *held = (node){.sequence = store->next_sequence++,
                   .first_ms = INT64_MAX,
                   .latest_ms = INT64_MIN,
                   .key_length = (uint32_t)key.length};
    memset(held + 1, 0, size);
    memcpy((char *)(held + 1) + size, key.data, key.length);
    fm_table_put(&store->by_key, key_of(store, held), held);
    link_as_newest(store, held);
    return held + 1;
}

static void count_memory(fm_store *store, node *held) {
    store->memory -= held->memory;
    held->memory = sizeof *held + store->type->size + held->key_length + INDEX_BYTES +
                   (store->type->memory ? store->type->memory(held + 1) : 0);
    store->memory += held->memory;
}

static void schedule(fm_store *store, node *held) {
    store->latest_ms = FM_MAX(store->latest_ms, held->latest_ms);
    if (store->type->deadline)
        fm_timers_set(store->timers, &held->timer,
                      store->type->deadline(store->config, held->first_ms, held->latest_ms));
}

static void note_change(fm_store *store, node *held) {
    if (held->change_slot) return;
    FM_PUSH(store->changed, held);
    held->change_slot = (uint32_t)store->changed.count;
}

static void forget_change(fm_store *store, node *held) {
    node *moved = store->changed.items[--store->changed.count];
    store->changed.items[held->change_slot - 1] = moved;
    moved->change_slot = held->change_slot;
    held->change_slot = 0;
}

void fm_store_update(fm_store *store, void *entry, int64_t time_ms) {
    node *held = node_of(entry);
    if (store->counts_memory) count_memory(store, held);
    if (!store->timers) return;
    held->first_ms = FM_MIN(held->first_ms, time_ms);
    held->latest_ms = FM_MAX(held->latest_ms, time_ms);
    schedule(store, held);
    note_change(store, held);
}

static void forget_expanded(fm_store *store, node *held) {
    node *moved = store->expanded.items[--store->expanded.count];
    store->expanded.items[held->expanded_slot - 1] = moved;
    moved->expanded_slot = held->expanded_slot;
    held->expanded_slot = 0;
}

static void compact(fm_store *store, node *held) {
    forget_expanded(store, held);
    store->type->compact(store->config, held + 1, &store->scratch);
    fm_arena_reset(&store->scratch);
    if (store->counts_memory) count_memory(store, held);
}

void fm_store_compact_later(fm_store *store, void *entry) {
    node *held = node_of(entry);
    if (held->expanded_slot) return;
    if (store->expanded.count == MAX_EXPANDED)
        compact(store, store->expanded.items[store->evictions++ % MAX_EXPANDED]);
    FM_PUSH(store->expanded, held);
    held->expanded_slot = (uint16_t)store->expanded.count;
}

void fm_store_compact(fm_store *store) {
    while (store->expanded.count)
        compact(store, store->expanded.items[store->expanded.count - 1]);
}

static void drop(fm_store *store, node *held) {
    fm_table_remove(&store->by_key, key_of(store, held));
    *(held->older ? &held->older->newer : &store->oldest) = held->newer;
    *(held->newer ? &held->newer->older : &store->newest) = held->older;
    if (store->timers) fm_timers_cancel(store->timers, &held->timer);
    if (held->due_slot) store->due.items[held->due_slot - 1] = NULL;
    if (held->change_slot) forget_change(store, held);
    if (held->expanded_slot) forget_expanded(store, held);
    store->memory -= held->memory;
    destroy_node(store, held);
}

void fm_store_remove(fm_store *store, void *entry) {
    node *held = node_of(entry);
    if (held->is_logged) {
        fm_buffer_add(&store->removed_keys, key_of(store, held));
        fm_buffer_add_byte(&store->removed_keys, '\0');
    }
    drop(store, held);
}

void *fm_store_oldest(const fm_store *store) {
    return entry_of(store->oldest);
}

void *fm_entry_older(const void *entry) {
    return entry_of(node_of(entry)->older);
}

int64_t fm_entry_first_ms(const void *entry) {
    return node_of(entry)->first_ms;
}

int64_t fm_entry_latest_ms(const void *entry) {
    return node_of(entry)->latest_ms;
}

size_t fm_entry_logged_bytes(const void *entry) {
    return node_of(entry)->logged_bytes;
}

void fm_entry_estimate_bytes(void *entry, size_t bytes) {
    node_of(entry)->logged_bytes = bytes;
}

size_t fm_entry_memory(const void *entry) {
    return node_of(entry)->memory;
}

size_t fm_store_count(const fm_store *store) {
    return store->by_key.count;
}

size_t fm_store_memory(const fm_store *store) {
    return store->memory;
}

size_t fm_store_max_entry_bytes(const fm_store *store) {
    return store->logging.max_entry_bytes;
}

int64_t fm_store_latest_ms(const fm_store *store) {
    return store->latest_ms;
}

static int by_sequence(const void *left, const void *right) {
    const node *a = *(node *const *)left, *b = *(node *const *)right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static void sort_by_sequence(nodes *list) {
    if (list->count) qsort(list->items, list->count, sizeof(node *), by_sequence);
}

bool fm_store_expire(fm_store *store, int64_t time_ms) {
    assert(store->next_due == store->due.count);
    if (!fm_timers_have_due(store->timers, time_ms)) return false;
    store->due.count = store->next_due = 0;
    for (fm_timer *timer; (timer = fm_timers_take_due(store->timers, time_ms));)
        FM_PUSH(store->due, (node *)timer);
    sort_by_sequence(&store->due);
    for (size_t i = 0; i < store->due.count; i++)
        store->due.items[i]->due_slot = (uint32_t)i + 1;
    return true;
}

void *fm_store_next_due(fm_store *store) {
    for (; store->next_due < store->due.count; store->next_due++)
        if (store->due.items[store->next_due]) return entry_of(store->due.items[store->next_due]);
    return NULL;
}

void fm_store_correct_times(fm_store *store, int64_t now_ms) {
    store->latest_ms = FM_NO_TIME;
    store->due.count = store->next_due = 0;
    for (node *held = store->oldest; held; held = held->newer) {
        held->due_slot = 0;
        if (!fm_time_is_plausible(held->latest_ms, now_ms)) {
            held->first_ms = FM_MIN(held->first_ms, now_ms);
            held->latest_ms = now_ms;
            note_change(store, held);
        }
        schedule(store, held);
    }
}

void fm_store_enable_logging(fm_store *store, const fm_store_logging *logging) {
    assert(!store->oldest && !store->timers);
    store->logging = *logging;
    store->timers = fm_timers_new();
    fm_rule_digest(logging->rule, store->rule_digest);
}

bool fm_store_has_changes(const fm_store *store) {
    return store->changed.count || store->removed_keys.length;
}

/* Leaves the value in the workspace's scratch buffer, and returns its size with the key's. */
static size_t encode(const fm_store *store, const node *held, const void *contents) {
    fm_workspace *workspace = store->logging.workspace;
    fm_buffer *out = &workspace->scratch;
    out->length = 0;
    fm_stored_write_start(out);
    fm_stored_write_digest(out, FM_STR("rule"), fm_str_of(store->rule_digest));
    fm_stored_write_number(out, FM_STR("sequence"), held->sequence);
    fm_stored_write_number(out, FM_STR("first"), held->first_ms);
    fm_stored_write_number(out, FM_STR("latest"), held->latest_ms);
    if (store->type->save) store->type->save(store->config, contents, out, workspace);
    fm_stored_write_end(out);
    return store->logging.key_extra_bytes + held->key_length + workspace->scratch.length;
}

size_t fm_store_measure(const fm_store *store, const void *entry, const void *contents) {
    return encode(store, node_of(entry), contents);
}

static void compact_unchanged(fm_store *store) {
    for (size_t i = store->expanded.count; i-- > 0;)
        if (!store->expanded.items[i]->change_slot) compact(store, store->expanded.items[i]);
}

void *fm_store_flush(fm_store *store, fm_change_writer *write, void *context) {
    /* Tombstones go first, since a key may have been removed and added again. */
    for (size_t at = 0; at < store->removed_keys.length;) {
        fm_str key = fm_str_of(store->removed_keys.data + at);
        write(context, key, (fm_str){0});
        at += key.length + 1;
    }
    fm_buffer_reset(&store->removed_keys);
    compact_unchanged(store);
    while (store->changed.count) {
        node *held = store->changed.items[store->changed.count - 1];
        size_t size = encode(store, held, held + 1);
        if (size > store->logging.max_entry_bytes) return held + 1;
        write(context, key_of(store, held), fm_buffer_text(&store->logging.workspace->scratch));
        held->is_logged = true;
        held->logged_bytes = size;
        forget_change(store, held);
    }
    return NULL;
}

static bool decode(fm_store *store, node *held, fm_str value, fm_error *error) {
    fm_workspace *workspace = store->logging.workspace;
    fm_value object;
    fm_str rule;
    int64_t sequence;
    if (!fm_stored_read(&workspace->arena, value, &object, error)) return false;
    if (fm_stored_read_text(&object, "rule", &rule) && !fm_str_equal(rule, fm_str_of(store->rule_digest)))
        return fm_fail(error, FM_E_FATAL, "it was opened under another %s. %s", store->logging.rule_options,
                       FM_OTHER_RULE_ADVICE);
    if (!fm_stored_read_number(&object, "sequence", &sequence) || sequence < 0 || sequence > INT64_MAX / 2 ||
        !fm_stored_read_number(&object, "first", &held->first_ms) ||
        !fm_stored_read_number(&object, "latest", &held->latest_ms))
        return fm_fail(error, FM_E_FATAL, "it lacks a part");
    if (store->type->load && !store->type->load(store->config, held + 1, &object, workspace, error))
        return false;
    held->sequence = sequence;
    held->logged_bytes = value.length;
    count_memory(store, held);
    return true;
}

void fm_store_restore(fm_store *store, fm_str key, fm_str value) {
    node *held = fm_table_get(&store->by_key, key);
    if (held) drop(store, held);
    if (!value.data || memchr(key.data, '\0', key.length)) return;
    held = node_of(fm_store_add(store, key));
    held->is_logged = true;
    fm_error error;
    if (decode(store, held, value, &error)) return;
    /* It is no fault yet, since a tombstone may follow. */
    held->is_unreadable = true;
    if (!store->unreadable) store->unreadable = FM_NEW(fm_error);
    *store->unreadable = error;
}

/* The changelog has the entries in the order they last changed. */
static void restore_order(fm_store *store) {
    nodes all = {0};
    for (node *held = store->oldest; held; held = held->newer)
        FM_PUSH(all, held);
    sort_by_sequence(&all);
    store->oldest = store->newest = NULL;
    for (size_t i = 0; i < all.count; i++)
        link_as_newest(store, all.items[i]);
    if (store->newest) store->next_sequence = store->newest->sequence + 1;
    free(all.items);
}

bool fm_store_end_restore(fm_store *store, fm_error *error) {
    restore_order(store);
    for (node *held = store->oldest; held; held = held->newer) {
        if (held->is_unreadable) return fm_fail(error, FM_E_FATAL, "%s", store->unreadable->message);
        schedule(store, held);
    }
    return true;
}
