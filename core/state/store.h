/* What a stateful stage keeps for one partition, file or message: its entries, by key and in the order they
 * were added. An entry is the stage's own struct, and stays a live object. A logged store, which is a task's,
 * also keeps each entry's stream times and deadline, and tracks what changed since the last checkpoint. */
#pragma once

#include "core/state/stored.h"

typedef struct fm_store fm_store;

/* How a stage's entries are kept. `config` is the stage's. All but `size` is optional. */
typedef struct {
    size_t size;
    /* Frees what the entry points to. It may still be zeroed, or half loaded. */
    void (*release)(void *entry);
    /* The heap bytes that it points to. */
    size_t (*memory)(const void *entry);
    /* Makes it take less memory, at the cost of its next change. See fm_store_compact_later. */
    void (*compact)(const void *config, void *entry, fm_arena *scratch);
    /* Writes its fields into the stored object, which has version, rule, sequence, first and latest. */
    void (*save)(const void *config, const void *entry, fm_buffer *out, fm_workspace *workspace);
    /* The reverse, into a zeroed entry. It copies what it keeps. */
    bool (*load)(const void *config, void *entry, const fm_value *object, fm_workspace *workspace,
                 fm_error *error);
    /* The stream time at which an entry expires, from those of its first and latest update. */
    int64_t (*deadline)(const void *config, int64_t first_ms, int64_t latest_ms);
} fm_entry_type;

/* One that lasts only for a message need not count its memory: the message's limits bound it. */
fm_store *fm_store_new(const fm_entry_type *type, const void *config, bool counts_memory);
void fm_store_destroy(fm_store *store);

/* For stages. */

/* NULL if there is none. */
void *fm_store_get(const fm_store *store, fm_str key);
/* A zeroed entry for a key that has none. Update or remove it before the step ends. */
void *fm_store_add(fm_store *store, fm_str key);
/* Call after changing an entry: counts its memory anew, moves its deadline, and has it logged. */
void fm_store_update(fm_store *store, void *entry, int64_t time_ms);
void fm_store_remove(fm_store *store, void *entry);
/* For an entry in a form that is large but quick to change. It is compacted at a flush that finds it
 * unchanged, when memory is short, or to make way for others like it, which this call may do to any other
 * entry. */
void fm_store_compact_later(fm_store *store, void *entry);

/* In the order of adding; NULL if there is none. */
void *fm_store_oldest(const fm_store *store);
void *fm_entry_older(const void *entry);
/* The stream times of the entry's first and latest update. Only in a logged store. */
int64_t fm_entry_first_ms(const void *entry);
int64_t fm_entry_latest_ms(const void *entry);

/* For stages whose entries grow. */

/* What an entry may take in the changelog, with its key; 0 unless the store is logged. */
size_t fm_store_max_entry_bytes(const fm_store *store);
/* What the entry would take there if it held `contents`. */
size_t fm_store_measure(const fm_store *store, const void *entry, const void *contents);
/* What it took when it was last logged or restored, unless the stage has set an estimate since. */
size_t fm_entry_logged_bytes(const void *entry);
void fm_entry_estimate_bytes(void *entry, size_t bytes);

/* For the engine. */

size_t fm_store_count(const fm_store *store);
size_t fm_store_memory(const fm_store *store);
size_t fm_entry_memory(const void *entry);
/* Compacts the entries that wait for it. Call it before holding the store's memory against a limit. */
void fm_store_compact(fm_store *store);

/* Makes due the entries whose deadline has come. They stay so until they are removed, so that the work can
 * stop and resume. None may be due yet. Tells whether any is now. */
bool fm_store_expire(fm_store *store, int64_t time_ms);
/* The oldest entry that is due, or NULL. */
void *fm_store_next_due(fm_store *store);
/* No entry has a later time. */
int64_t fm_store_latest_ms(const fm_store *store);
/* Replaces the times that lie implausibly far ahead with `now_ms`. Afterwards no entry is due. */
void fm_store_correct_times(fm_store *store, int64_t now_ms);

/* For the changelog. */

typedef struct {
    fm_workspace *workspace;
    fm_str rule;              /* Entries that were logged under another cannot be restored. */
    const char *rule_options; /* What makes up the rule, for that error. */
    size_t max_entry_bytes;   /* For a key and its value together. */
    size_t key_extra_bytes;   /* What the changelog adds to each key. */
} fm_store_logging;

/* Call while the store is empty. */
void fm_store_enable_logging(fm_store *store, const fm_store_logging *logging);
bool fm_store_has_changes(const fm_store *store);

/* An absent value is a tombstone. It may reset the workspace. */
typedef void fm_change_writer(void *context, fm_str key, fm_str value);
/* Writes the changes and returns NULL, or stops at an entry that is too large and returns it. */
void *fm_store_flush(fm_store *store, fm_change_writer *write, void *context);

/* Takes the changes in the order they were written. */
void fm_store_restore(fm_store *store, fm_str key, fm_str value);
/* False if an entry remains that could not be read. */
bool fm_store_end_restore(fm_store *store, fm_error *error);
