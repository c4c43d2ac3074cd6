/* The reverse of letter_parts.h: finds one pipeline's dead letters among the messages of a topic. */
#pragma once

#include "core/base/table.h"
#include "core/deadletter/letter.h"

/* Start from {.pipeline = ...}. */
typedef struct {
    fm_str pipeline;
    fm_table unfinished; /* By id: the letters of which some parts have come. */
    fm_buffer joined;
    fm_arena arena;
} fm_letter_reader;

typedef enum {
    FM_LETTER_WHOLE,
    FM_LETTER_PART,       /* Kept until its last part comes. */
    FM_LETTER_FOREIGN,    /* Another pipeline's, or no dead letter. */
    FM_LETTER_UNREADABLE, /* Damaged, or of a later version. The error says which. */
} fm_letter_finding;

/* Give it each partition's messages in order. The letter borrows from the message, and lasts until the next
 * call. */
fm_letter_finding fm_letter_reader_take(fm_letter_reader *reader, const fm_message *message,
                                        fm_letter *letter, fm_error *error);
void fm_letter_reader_free(fm_letter_reader *reader);
