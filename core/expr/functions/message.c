/* The functions that read what surrounds the record. */
#include "core/expr/functions/arguments.h"
#include "core/record/bytes.h"

static const fm_message *message_of(const fm_call *call) {
    return call->scope->message;
}

static fm_value from_bytes(const fm_call *call, fm_str bytes) {
    return bytes.data ? fm_text_or_bytes(call->arena, bytes) : fm_null();
}

static bool key(const fm_call *call, fm_value *result) {
    *result = from_bytes(call, message_of(call)->key);
    return true;
}

static bool header(const fm_call *call, fm_value *result) {
    fm_str name;
    if (!fm_argument_text(call, 0, &name)) return false;
    const fm_header *found = name.data ? fm_message_header(message_of(call), name) : NULL;
    if (found) *result = from_bytes(call, found->value);
    return true;
}

static bool topic(const fm_call *call, fm_value *result) {
    *result = from_bytes(call, message_of(call)->origin.source);
    return true;
}

static bool partition(const fm_call *call, fm_value *result) {
    int32_t number = message_of(call)->origin.partition;
    if (number != FM_NO_PARTITION) *result = fm_integer(call->arena, number);
    return true;
}

static bool offset(const fm_call *call, fm_value *result) {
    *result = fm_integer(call->arena, message_of(call)->origin.offset);
    return true;
}

static bool timestamp(const fm_call *call, fm_value *result) {
    int64_t timestamp_ms = message_of(call)->timestamp_ms;
    if (timestamp_ms != FM_NO_TIME) *result = fm_integer(call->arena, timestamp_ms);
    return true;
}

static bool has_tags(const fm_call *call, fm_value *result) {
    *result = fm_bool(true);
    for (size_t i = 0; i < call->term->operands.count && result->boolean; i++) {
        fm_str tag;
        if (!fm_argument_text(call, i, &tag)) return false;
        result->boolean = tag.data && fm_message_has_tag(message_of(call), tag);
    }
    return true;
}

static bool group_size(const fm_call *call, fm_value *result) {
    *result = fm_integer(call->arena, call->scope->group_size);
    return true;
}

const fm_function fm_message_functions[] = {
    {"key", key, .arguments = 0},
    {"header", header, .arguments = 1},
    {"topic", topic, .arguments = 0},
    {"partition", partition, .arguments = 0},
    {"offset", offset, .arguments = 0},
    {"timestamp", timestamp, .arguments = 0},
    {"hasTags", has_tags, .arguments = 1, .takes_more = true},
    {"groupSize", group_size, .needs_group = true},
    {0},
};
