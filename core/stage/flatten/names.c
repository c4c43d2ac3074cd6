#include "core/stage/flatten/names.h"

enum { COMPARED_SIBLINGS = 128 };

fm_str fm_flat_index_part(const fm_flat_style *style, size_t index, char room[FM_INDEX_BYTES]) {
    if (style->gather) return style->remove_brackets ? FM_STR("") : FM_STR("[]");
    char *end = room + FM_INDEX_BYTES, *start = end;
    bool brackets = style->lists == FM_LISTS_BRACKETS;
    if (brackets) *--start = ']';
    do
        *--start = (char)('0' + index % 10);
    while (index /= 10);
    if (brackets) *--start = '[';
    return (fm_str){start, (size_t)(end - start)};
}

/* The ways to two values with one name part at some container. If that is a map, the shorter of their keys
 * there is a container's, and the longer goes on as that container's names do. */
bool fm_flat_may_share_names(const fm_flat_style *style, const fm_value *parent, fm_str key) {
    char separator = style->separator.data[0];
    if (parent->kind == FM_LIST) return separator >= '0' && separator <= '9';
    if (parent->length > COMPARED_SIBLINGS) return true;
    for (size_t i = 0; i < parent->length; i++) {
        fm_str other = parent->fields[i].name;
        if (other.length > key.length &&
            (other.data[key.length] == separator || other.data[key.length] == '[') &&
            fm_str_starts_with(other, key))
            return true;
    }
    return false;
}

fm_flat_names *fm_flat_names_add(const fm_flat_style *style, const fm_flat_names *parent, const void *owner,
                                 const fm_value *container, uintptr_t key) {
    bool is_map = container->kind == FM_MAP;
    size_t count = is_map ? container->length : key;
    fm_str own = parent ? ((const fm_flat_name *)owner)->text : FM_STR("");
    fm_str separator =
        parent && (is_map || style->lists == FM_LISTS_SEPARATOR) ? style->separator : FM_STR("");
    if (!fm_shape_cache_has_room(count * (own.length + separator.length))) return NULL;
    fm_flat_names *names = fm_shape_plan_add(owner, key, sizeof *names + count * sizeof(fm_flat_name));
    if (!names) return NULL;
    fm_str prefix = fm_shape_cache_name(own, separator);
    names->prefix_length = prefix.length;
    names->parts = parent ? parent->parts + 1 : 1;
    char room[FM_INDEX_BYTES];
    for (size_t i = 0; i < count; i++)
        names->names[i].text = fm_shape_cache_name(prefix, is_map ? container->fields[i].name
                                                                  : fm_flat_index_part(style, i, room));
    return names;
}
