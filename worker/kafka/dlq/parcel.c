#include "worker/kafka/dlq/parcel.h"

typedef struct fm_parcel_item {
    enum { RESULT, LETTER, DISCARD, MARK } kind;
    union {
        struct {
            size_t target;
            const fm_message *message;
        } result;
        const fm_letter *letter;
        struct {
            const char *stage, *reason;
        } discard;
        struct {
            fm_str key;
            fm_mark_kind kind;
        } mark;
    };
} item;

static void add(fm_parcel *parcel, item added, size_t bytes) {
    FM_PUSH(parcel->items, added);
    parcel->bytes += sizeof added + bytes;
}

void fm_parcel_add_result(fm_parcel *parcel, const fm_result *result) {
    size_t size = fm_message_size(&result->message);
    fm_message *message = fm_message_copy(fm_arena_alloc(&parcel->arena, size), &result->message);
    message->value = fm_arena_copy(&parcel->arena, result->message.value);
    add(parcel, (item){RESULT, .result = {result->target, message}}, size + message->value.length);
}

void fm_parcel_add_letter(fm_parcel *parcel, const fm_letter *letter) {
    fm_letter *copy = FM_ARENA_ARRAY(&parcel->arena, fm_letter, 1);
    *copy = fm_letter_copy(&parcel->arena, letter, &parcel->bytes);
    /* A tally knows a stage by the address of its name. */
    copy->stage = letter->stage;
    add(parcel, (item){LETTER, .letter = copy}, 0);
}

void fm_parcel_add_discard(fm_parcel *parcel, const char *stage, const char *reason) {
    add(parcel, (item){DISCARD, .discard = {stage, reason}}, 0);
}

void fm_parcel_add_mark(fm_parcel *parcel, fm_str key, fm_mark_kind kind) {
    add(parcel, (item){MARK, .mark = {fm_arena_copy(&parcel->arena, key), kind}}, key.length);
}

void fm_parcel_seal(fm_parcel *parcel) {
    parcel->sealed = parcel->items.count;
}

void fm_parcel_deliver(const fm_parcel *parcel, const fm_parcel_receiver *receiver) {
    const fm_sink *sink = &receiver->sink;
    for (size_t i = 0; i < parcel->sealed; i++) {
        const item *one = &parcel->items.items[i];
        switch (one->kind) {
        case RESULT:
            sink->result(sink->context, &(fm_result){one->result.target, *one->result.message});
            break;
        case LETTER: sink->letter(sink->context, one->letter); break;
        case DISCARD: sink->discard(sink->context, one->discard.stage, one->discard.reason); break;
        case MARK: receiver->mark(sink->context, one->mark.key, one->mark.kind); break;
        }
    }
}

void fm_parcel_clear(fm_parcel *parcel) {
    parcel->items.count = parcel->sealed = parcel->bytes = 0;
    fm_arena_reset(&parcel->arena);
}

void fm_parcel_free(fm_parcel *parcel) {
    free(parcel->items.items);
    fm_arena_free(&parcel->arena);
}
