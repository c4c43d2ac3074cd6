/* What the stored formats share: state, hand-overs and packed dead letters. schemas/ describes them. */
#pragma once

#include "core/codec/stored_types.h"
#include "core/record/map_builder.h"
#include "core/record/message.h"

enum { FM_STORED_VERSION = 1, FM_RULE_DIGEST_BYTES = 17 };

/* A short name for a merge's rule, as terminated hexadecimal text. */
void fm_rule_digest(fm_str rule, char digest[FM_RULE_DIGEST_BYTES]);

/* Starts an object with its version. */
fm_map_builder fm_stored_start(fm_arena *arena);
void fm_stored_add_number(fm_map_builder *object, const char *name, int64_t number);
/* Text if the bytes are UTF-8, null if absent, else {"base64": ...}. */
fm_value fm_stored_bytes(fm_arena *arena, fm_str bytes);
/* All of a message but its value. */
fm_value fm_stored_message(fm_arena *arena, const fm_message *message);
/* Adds `tree` under `name`, and its Avro types under "types". `scratch` is emptied first. */
void fm_stored_add_tree(fm_map_builder *object, const char *name, fm_value tree, fm_type_pool *pool,
                        fm_buffer *scratch);

/* Fails with FM_E_FATAL if a later release wrote it, and with invalid_json if it is no stored object. */
bool fm_stored_read(fm_arena *arena, fm_str text, fm_value *object, fm_error *error);
/* These are false if the part is missing or of another shape. */
bool fm_stored_number(const fm_value *value, int64_t *number);
bool fm_stored_read_number(const fm_value *object, const char *name, int64_t *number);
bool fm_stored_read_text(const fm_value *object, const char *name, fm_str *text);
bool fm_stored_read_bytes(fm_arena *arena, const fm_value *value, fm_str *bytes);
bool fm_stored_read_message(fm_arena *arena, const fm_value *object, fm_message *message);
bool fm_stored_read_tree(fm_arena *arena, const fm_value *object, const char *name, fm_type_pool *pool,
                         fm_value *tree);

typedef struct {
    enum { FM_STATE_KEY_FOREIGN, FM_STATE_KEY_GROUP, FM_STATE_KEY_SUMMARY, FM_STATE_KEY_COMMITTED } kind;
    fm_str topic;
    int64_t partition;
} fm_state_key;

fm_state_key fm_state_key_read(fm_arena *arena, fm_str key);
/* A quick test that spares reading most keys. */
bool fm_is_group_key(fm_str key);

/* The state topic's record that the group has committed an offset for a partition. It outlives the offset. */
fm_message fm_commit_record(fm_arena *arena, fm_str topic, int32_t partition);

/* What the state topic says of one lane. Each checkpoint of the lane ends with it. */
typedef struct {
    fm_str rule;
    fm_str inputs; /* With `scope: partition`: the digest of its writer's input topics. May be absent. */
    int64_t clock_ms, open_groups;
    int64_t repartition_partitions; /* 0 unless the scope is `all`. */
} fm_lane_summary;

/* The same for the same topics in any order. */
void fm_inputs_digest(const fm_str *topics, size_t count, char digest[FM_RULE_DIGEST_BYTES]);
/* Fails as fm_stored_read does. */
bool fm_lane_summary_read(fm_arena *arena, fm_str value, fm_lane_summary *summary, fm_error *error);
/* The digest of the rule that a record was handed over under. False for a mark. */
bool fm_hand_over_rule(fm_arena *arena, fm_str value, fm_str *digest);

#define FM_OTHER_RULE_ADVICE "Finish them first: flatmill run OLD_PIPELINE --until-end --close-groups"
