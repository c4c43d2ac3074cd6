#include "core/expr/functions/function_list.h"

#include <strings.h>

extern const fm_function fm_predicate_functions[], fm_number_functions[], fm_text_functions[],
    fm_pattern_functions[], fm_time_functions[], fm_collection_functions[], fm_encoding_functions[],
    fm_digest_functions[], fm_url_functions[], fm_message_functions[];

const fm_function_subject fm_function_subjects[] = {
    {"Conditions", fm_predicate_functions},
    {"Numbers", fm_number_functions},
    {"Text", fm_text_functions},
    {"Regular expressions", fm_pattern_functions},
    {"Dates and times", fm_time_functions},
    {"Lists and maps", fm_collection_functions},
    {"Conversions and encodings", fm_encoding_functions},
    {"Digests", fm_digest_functions},
    {"URLs", fm_url_functions},
    {"The message", fm_message_functions},
    {0},
};

const fm_function *fm_function_named(fm_str name) {
    for (const fm_function_subject *subject = fm_function_subjects; subject->title; subject++)
        for (const fm_function *function = subject->functions; function->name; function++)
            if (strlen(function->name) == name.length &&
                strncasecmp(function->name, name.data, name.length) == 0)
                return function;
    return NULL;
}

const char *const *fm_function_names(fm_arena *arena) {
    FM_VECTOR(const char *) names = {0};
    for (const fm_function_subject *subject = fm_function_subjects; subject->title; subject++)
        for (const fm_function *function = subject->functions; function->name; function++)
            FM_ARENA_PUSH(arena, names, function->name);
    FM_ARENA_PUSH(arena, names, NULL);
    return names.items;
}
