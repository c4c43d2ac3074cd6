/* Turns an input message into records, and starts each down the chain. Each of these begins the message, and
 * returns its limit scope for the caller to end. */
#pragma once

#include "core/engine/chain.h"

fm_limit_scope fm_input_decode(fm_chain *chain, const fm_decoder *decoder, const fm_message *message);
/* For a message whose one value is already decoded. */
fm_limit_scope fm_input_take(fm_chain *chain, const fm_message *message, const fm_value *value);
/* For a message that cannot be taken: it goes by errors.on_error. */
fm_limit_scope fm_input_fail(fm_chain *chain, const fm_message *message, const fm_error *error);
