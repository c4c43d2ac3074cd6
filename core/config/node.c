#include "core/config/node.h"

#include "core/base/keyword.h"

bool fm_node_spells(const fm_node *node, const char *lower, const char *title, const char *upper) {
    return fm_str_equal(node->text, fm_str_of(lower)) || fm_str_equal(node->text, fm_str_of(title)) ||
           fm_str_equal(node->text, fm_str_of(upper));
}

const char *fm_node_shown(const fm_node *node) {
    return node->typed.data ? node->typed.data : node->text.data ? node->text.data : "";
}

bool fm_node_is_null(const fm_node *node) {
    return node->kind == FM_NODE_SCALAR && !node->quoted &&
           (node->text.length == 0 || fm_str_equal(node->text, FM_STR("~")) ||
            fm_node_spells(node, "null", "Null", "NULL"));
}

bool fm_node_is_blank(const fm_node *node) {
    return node->typed.data && !node->quoted && node->text.length == 0;
}

const fm_node *fm_node_get(const fm_node *map, const char *keyword) {
    if (!map || map->kind != FM_NODE_MAP) return NULL;
    for (size_t i = 0; i < map->count; i++)
        if (fm_keyword_equal(map->keys[i].text, keyword) && !fm_node_is_blank(&map->items[i]))
            return &map->items[i];
    return NULL;
}

const fm_node *fm_node_at(const fm_node *map, const char *keyword) {
    const fm_node *value = fm_node_get(map, keyword);
    return value ? value : map;
}

const fm_node *fm_node_items(const fm_node *node, size_t *count) {
    *count = node->kind == FM_NODE_LIST ? node->count : 1;
    return node->kind == FM_NODE_LIST ? node->items : node;
}
