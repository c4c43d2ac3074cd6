/* The one engine behind run, apply, preview, test and dlq replay. A message goes in and its effects come
 * out through a sink, all together when the message ends, or not at all. An engine belongs to one thread.
 * Merges that keep their groups in Kafka need stream.h as well. */
#pragma once

#include "core/codec/codec.h"
#include "core/deadletter/letter.h"
#include "core/pipeline/pipeline.h"

typedef struct fm_engine fm_engine;

typedef struct {
    size_t target;      /* In the pipeline's output.targets. */
    fm_message message; /* No value: a tombstone. */
} fm_result;

/* All that a callback is given lasts only for the call. The first two are required. */
typedef struct {
    void *context;
    void (*result)(void *context, const fm_result *result);
    void (*letter)(void *context, const fm_letter *letter);
    /* Both texts last as long as the pipeline. */
    void (*discard)(void *context, const char *stage, const char *reason);
    /* A merge made one record of `members`. Both texts last as long as the pipeline. */
    void (*closed)(void *context, const char *stage, const char *closed_by, int64_t members);
    /* Asked as each result is made, so that one its topic would refuse fails alone. */
    bool (*admit)(void *context, const fm_result *result, fm_error *error);
    /* For preview: told at once of each record that enters stage `index`, or the output at stage_count. */
    void (*trace)(void *context, size_t index, const fm_value *record);
} fm_sink;

typedef enum {
    FM_DONE,
    FM_AGAIN,   /* A slice of groups closed, and more is to do: repeat the call. Only with stream.h. */
    FM_WAIT,    /* An outage. Nothing came out: repeat the call later, unless the engine is spoiled. */
    FM_STOPPED, /* `on_error: stop`, or a fault that is no record's. Nothing came out. */
} fm_outcome;

/* Borrows the pipeline. The decoder may be zero if fm_engine_feed is never called. */
fm_engine *fm_engine_new(const fm_pipeline *pipeline, fm_decoder decoder, fm_encoder encoder, fm_sink sink);
void fm_engine_destroy(fm_engine *engine);

fm_outcome fm_engine_feed(fm_engine *engine, const fm_message *message);
/* For readers of files, which decode a value to find its end. The message's value is its bytes. */
fm_outcome fm_engine_feed_decoded(fm_engine *engine, const fm_message *message, const fm_value *value);
/* For a message that the caller could not read: it goes by errors.on_error. */
fm_outcome fm_engine_feed_failed(fm_engine *engine, const fm_message *message, const fm_error *error);
/* Runs a dead letter again: an original from the input, a record from its stage. If that stage is gone
 * the outcome is FM_STOPPED. */
fm_outcome fm_engine_replay(fm_engine *engine, const fm_letter *letter);

/* Closes groups because their input ended, each as a message of its own. Call the first after each file
 * and the second after the last. */
fm_outcome fm_engine_end_file(fm_engine *engine);
fm_outcome fm_engine_end(fm_engine *engine);
/* Whether any message so far has a part of its effects still to come. */
bool fm_engine_has_open_groups(const fm_engine *engine);

/* Why the last call gave FM_WAIT or FM_STOPPED. */
const fm_error *fm_engine_error(const fm_engine *engine);
/* Whether that call had already changed open groups, so that they must be dropped and restored. */
bool fm_engine_is_spoiled(const fm_engine *engine);
