#include "core/expr/unspaced.h"

#include "core/record/number.h"

/* The operator in n+1, or in the a+ of /a+/b. Names such as user-id are too common to suspect. */
static const char *find_operator(fm_str name, bool is_last) {
    for (size_t i = name.length; i-- > 1;) {
        if (!strchr("+-%", name.data[i])) continue;
        fm_str rest = {name.data + i + 1, name.length - i - 1};
        return (is_last ? fm_number_valid(rest) : !rest.length) ? name.data + i : NULL;
    }
    return NULL;
}

/* A name in quotes is a copy, and means what it says. */
static bool is_unquoted(fm_str name, fm_str source) {
    return (uintptr_t)name.data - (uintptr_t)source.data < source.length;
}

const fm_unspaced *fm_unspaced_find(fm_arena *arena, const fm_path *path, fm_str source) {
    const char *end = source.data + source.length, *root = strchr("/.", source.data[0]) ? "" : "/";
    for (size_t i = 0; path->place && i < path->steps.count; i++) {
        fm_str name = path->place[i].name;
        const char *sign = is_unquoted(name, source) ? find_operator(name, i + 1 == path->steps.count) : NULL;
        if (!sign) continue;
        fm_place_step *place = FM_ARENA_ARRAY(arena, fm_place_step, i + 1);
        memcpy(place, path->place, i * sizeof *place);
        place[i] = (fm_place_step){.name = {name.data, (size_t)(sign - name.data)}};
        fm_unspaced *found = FM_ARENA_NEW(arena, fm_unspaced);
        found->operand = (fm_path){.climb = path->climb, .steps.count = i + 1, .place = place};
        found->sum = fm_arena_printf(arena, "%s%.*s %c %.*s", root, (int)(sign - source.data), source.data,
                                     *sign, (int)(end - sign - 1), sign + 1)
                         .data;
        const char *after = name.data + name.length;
        found->quoted = fm_arena_printf(arena, "%s%.*s'%.*s'%.*s", root, (int)(name.data - source.data),
                                        source.data, FM_STR_ARG(name), (int)(end - after), after)
                            .data;
        return found;
    }
    return NULL;
}
