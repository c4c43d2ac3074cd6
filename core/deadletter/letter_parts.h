/* A dead letter as Kafka messages: one, or numbered parts if it is too large for its topic. If even its key
 * and headers leave too little room, it is packed: they go into the value, as a line of JSON before the
 * payload. */
#pragma once

#include "core/deadletter/letter.h"

/* At least what a message takes as a batch of its own, which is what a topic's max.message.bytes limits. */
size_t fm_message_batch_bytes(const fm_message *message);

typedef void fm_part_sender(void *context, const fm_message *part);

/* `id` tells this letter's parts from any other's. False, and nothing is sent, if `max_bytes` is too little
 * for any letter. */
bool fm_letter_send_parts(fm_arena *arena, const fm_letter *letter, size_t max_bytes, fm_str id,
                          fm_part_sender *send, void *context);
