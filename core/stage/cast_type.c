#include "core/stage/cast_type.h"

#include "core/base/keyword.h"
#include "core/record/iso_time.h"
#include "core/record/number.h"

static fm_str without_spaces(const char *start, const char *end) {
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    return (fm_str){start, (size_t)(end - start)};
}

/* Reads `(1)` or `(1, 2)` and returns how many numbers there are; 0 for anything else. */
static size_t read_numbers(const char *open, const char *end, int64_t numbers[2]) {
    if (*--end != ')') return 0;
    const char *comma = memchr(open, ',', (size_t)(end - open));
    if (!fm_str_to_int64(without_spaces(open + 1, comma ? comma : end), &numbers[0])) return 0;
    return !comma ? 1 : fm_str_to_int64(without_spaces(comma + 1, end), &numbers[1]) ? 2 : 0;
}

/* NULL, or what the type wants in its parentheses. */
static const char *apply_numbers(fm_arena *arena, const char *open, const char *end, fm_conversion *to) {
    int64_t numbers[2] = {0};
    size_t count = read_numbers(open, end, numbers);
    if (to->type == FM_CAST_DECIMAL) {
        int64_t precision = numbers[0], scale = numbers[1];
        if (end[-1] != ')')
            return "write it in quotes, as \"decimal(10,2)\", since YAML may split at the comma";
        if (count != 2 || precision < 1 || precision >= FM_NUMBER_MAX_DIGITS || scale < 0 ||
            scale > precision)
            return fm_arena_printf(
                       arena,
                       "decimal(P,S) takes a precision from 1 to %d and a scale from 0 to the precision",
                       FM_NUMBER_MAX_DIGITS - 1)
                .data;
        fm_type *type = FM_ARENA_NEW(arena, fm_type);
        *type = (fm_type){.base = FM_TYPE_BYTES,
                          .logical = FM_LOGICAL_DECIMAL,
                          .precision = (int)precision,
                          .scale = (int)scale};
        to->decimal = type;
        return NULL;
    }
    if (to->type != FM_CAST_TIME && to->type != FM_CAST_DATETIME)
        return "only decimal, time and datetime take numbers";
    bool has_nanos = to->type == FM_CAST_DATETIME;
    if (count != 1 ||
        !(numbers[0] == FM_MILLIS || numbers[0] == FM_MICROS || (has_nanos && numbers[0] == FM_NANOS)))
        return has_nanos ? "a datetime has 3, 6 or 9 digits" : "a time has 3 or 6 digits";
    to->digits = (int)numbers[0];
    return NULL;
}

void fm_cast_type_parse(fm_loader *loader, const fm_node *node, const char *field, fm_conversion *to) {
    if (node->kind != FM_NODE_SCALAR || fm_node_is_null(node)) {
        fm_mistake(loader, node, "'%s' needs one type, such as long", field);
        return;
    }
    const char *start = node->text.data, *end = start + node->text.length, *open = strchr(start, '(');
    fm_str name = without_spaces(start, open ? open : end);
    int type = 0;
    while (fm_cast_type_names[type] && !fm_keyword_equal(name, fm_cast_type_names[type]))
        type++;
    to->type = (fm_cast_type)type;
    const char *advice = !fm_cast_type_names[type]
                             ? fm_keyword_advice(loader->arena, name, fm_cast_type_names)
                         : open ? apply_numbers(loader->arena, open, end, to)
                                : NULL;
    if (advice)
        fm_mistake(loader, node, "'%s' cannot be cast to '%s'; %s", field, fm_node_shown(node), advice);
    else if (to->type == FM_CAST_DECIMAL && !to->decimal && loader->derives_avro)
        fm_warning(loader, node,
                   "in Avro output '%s' will be a big-decimal, which few readers know; give it a precision "
                   "and scale, as in \"decimal(10,2)\"",
                   field);
}
