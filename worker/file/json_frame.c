#include "worker/file/json_frame.h"

#include "core/codec/json/scan.h"

static bool is_word_byte(char byte) {
    return !fm_json_is_space(byte) && byte != '"' && byte != ',' && byte != ':' && byte != '{' &&
           byte != '}' && byte != '[' && byte != ']';
}

static void end_value(fm_json_frame *frame) {
    frame->in_string = frame->in_word = false;
    frame->after_value = true;
    if (!frame->depth) frame->state = FM_FRAME_CLOSED;
}

/* These two are false if the byte is no part of the value. */
static bool step_in_string(fm_json_frame *frame, char byte) {
    if (byte == '\n') return false;
    if (byte == '"' && !frame->in_escape) end_value(frame);
    frame->in_escape = byte == '\\' && !frame->in_escape;
    return true;
}

static bool step_between_tokens(fm_json_frame *frame, char byte) {
    if (fm_json_is_space(byte)) return true;
    if (byte == ',' || byte == ':') {
        frame->after_value = false;
        return frame->depth > 0;
    }
    if (byte == '}' || byte == ']') {
        if (!frame->depth) return false;
        frame->depth--;
        end_value(frame);
        return true;
    }
    frame->depth += byte == '{' || byte == '[';
    frame->in_string = byte == '"';
    frame->in_word = is_word_byte(byte);
    return !frame->after_value;
}

size_t fm_json_frame_scan(fm_json_frame *frame, fm_str bytes) {
    size_t at = 0;
    for (; at < bytes.length && frame->state == FM_FRAME_OPEN; at++) {
        if (frame->in_string && !frame->in_escape) {
            at = (size_t)(fm_json_scan(bytes.data + at, bytes.data + bytes.length) - bytes.data);
            if (at == bytes.length) break;
        }
        char byte = bytes.data[at];
        if (frame->in_word && is_word_byte(byte)) continue;
        if (frame->in_word) end_value(frame);
        if (frame->state == FM_FRAME_CLOSED) break;
        if (frame->in_string ? step_in_string(frame, byte) : step_between_tokens(frame, byte)) continue;
        frame->state = FM_FRAME_BROKEN;
        break;
    }
    return at;
}
