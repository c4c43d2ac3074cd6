/* Runs a pipeline on an input that ends: files, tests and replayed dead letters. Its segments are joined in
 * memory, and there is no stream time. task.h runs the same stages on Kafka.
 *
 * A message goes in and its effects come out through the sink, all together when the message ends, or not at
 * all. An engine belongs to one thread. */
#pragma once

#include "core/codec/codec.h"
#include "core/engine/sink.h"
#include "core/pipeline/pipeline.h"

typedef struct fm_engine fm_engine;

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

/* Closes the stateful stage's entries because their input ended, each as a message of its own. Call the
 * first after each file and the second after the last. */
fm_outcome fm_engine_end_file(fm_engine *engine);
fm_outcome fm_engine_end(fm_engine *engine);
/* Whether a store has entries, so that a message so far may have effects still to come. */
bool fm_engine_has_state(const fm_engine *engine);

/* Why the last call gave FM_WAIT or FM_STOPPED. */
const fm_error *fm_engine_error(const fm_engine *engine);
