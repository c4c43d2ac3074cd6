#include "core/config/literal.h"

#include <errno.h>
#include <inttypes.h>

#include "core/record/number.h"

/* 0x1F and 0o17. Absent if the text is neither. */
static fm_str radix_number(fm_arena *arena, const char *text) {
    bool hex = strncmp(text, "0x", 2) == 0;
    if (!hex && strncmp(text, "0o", 2) != 0) return (fm_str){0};
    size_t digits = strspn(text + 2, hex ? "0123456789abcdefABCDEF" : "01234567");
    if (!digits || text[2 + digits]) return (fm_str){0};
    errno = 0;
    uintmax_t number = strtoumax(text + 2, NULL, hex ? 16 : 8);
    return errno ? (fm_str){0} : fm_arena_printf(arena, "%ju", number);
}

/* YAML's +1, .5 and 1. as JSON spells them. Absent if the text is no number. */
static fm_str decimal_number(fm_loader *loader, const fm_node *node) {
    static const char digits[] = "0123456789";
    const char *text = node->text.data, *whole = text + (*text == '-' || *text == '+');
    int whole_length = (int)strspn(whole, digits);
    const char *fraction = whole + whole_length + (whole[whole_length] == '.');
    int fraction_length = (int)strspn(fraction, digits);
    const char *exponent = fraction + fraction_length;
    if ((!whole_length && !fraction_length) || *exponent == '.' ||
        !fm_number_valid(fm_arena_printf(loader->arena, "0%s", exponent)))
        return (fm_str){0};
    if (whole_length > 1 && *whole == '0') {
        fm_mistake(loader, node, "%s is ambiguous: quote it to mean text, or drop the leading zero",
                   fm_node_shown(node));
        return (fm_str){0};
    }
    return fm_arena_printf(loader->arena, "%s%s%.*s%s%.*s%s", *text == '-' ? "-" : "",
                           whole_length ? "" : "0", whole_length, whole, fraction_length ? "." : "",
                           fraction_length, fraction, exponent);
}

static fm_value scalar_value(fm_loader *loader, const fm_node *node) {
    if (node->quoted) return fm_string(node->text);
    if (fm_node_is_null(node)) return fm_null();
    if (fm_node_spells(node, "true", "True", "TRUE")) return fm_bool(true);
    if (fm_node_spells(node, "false", "False", "FALSE")) return fm_bool(false);
    fm_str number = radix_number(loader->arena, node->text.data);
    if (!number.data) number = decimal_number(loader, node);
    return number.data ? fm_number(number) : fm_string(node->text);
}

fm_value fm_node_value(fm_loader *loader, const fm_node *node) {
    if (node->kind == FM_NODE_SCALAR) return scalar_value(loader, node);
    if (node->kind == FM_NODE_LIST) {
        fm_value *items = FM_ARENA_ARRAY(loader->arena, fm_value, node->count);
        for (size_t i = 0; i < node->count; i++)
            items[i] = fm_node_value(loader, &node->items[i]);
        return fm_list(items, node->count);
    }
    fm_field *fields = FM_ARENA_ARRAY(loader->arena, fm_field, node->count);
    for (size_t i = 0; i < node->count; i++)
        fields[i] = (fm_field){node->keys[i].text, fm_node_value(loader, &node->items[i])};
    return fm_map(fields, node->count);
}
