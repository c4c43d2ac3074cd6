#include "core/expr/functions/function_list.h"

#include <strings.h>

extern const fm_function fm_predicate_functions[], fm_collection_functions[], fm_text_functions[],
    fm_message_functions[];

static const fm_function *const tables[] = {fm_predicate_functions, fm_collection_functions,
                                            fm_text_functions, fm_message_functions};

const fm_function *fm_function_named(fm_str name) {
    for (size_t i = 0; i < FM_COUNT(tables); i++)
        for (const fm_function *function = tables[i]; function->name; function++)
            if (strlen(function->name) == name.length &&
                strncasecmp(function->name, name.data, name.length) == 0)
                return function;
    return NULL;
}

const char *fm_function_names(fm_arena *arena) {
    const char *names = "";
    for (size_t i = 0; i < FM_COUNT(tables); i++)
        for (const fm_function *function = tables[i]; function->name; function++)
            names = fm_arena_printf(arena, "%s%s%s", names, *names ? ", " : "", function->name).data;
    return names;
}
