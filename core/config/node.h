/* A YAML document with positions. */
#pragma once

#include "core/base/str.h"

typedef enum { FM_NODE_SCALAR, FM_NODE_LIST, FM_NODE_MAP } fm_node_kind;

typedef struct fm_node {
    fm_node_kind kind;
    int line, column;    /* From 1. */
    fm_str text;         /* Of a scalar; terminated. Variables are expanded before an option sees it. */
    bool quoted;         /* Text whatever it looks like. */
    fm_str typed;        /* The text before variables were expanded; absent if it has none. */
    const char *problem; /* Why they could not be; reported only where the command needs the text. */
    bool secret;         /* The text holds one of the loader's secrets. */
    size_t count;
    const struct fm_node *keys;  /* Of a map. */
    const struct fm_node *items; /* Of a list; the values of a map. */
} fm_node;

/* A scalar's text for a message: as it was typed, so with its variables' names and not their values. */
const char *fm_node_shown(const fm_node *node);
/* Whether it is one of the three spellings that YAML has for a word such as `true`. */
bool fm_node_spells(const fm_node *node, const char *lower, const char *title, const char *upper);
/* Whether it is YAML's null: nothing, ~ or null. */
bool fm_node_is_null(const fm_node *node);
/* Whether it is variables that gave nothing, as ${NAME:-} may. Such an option counts as not set. */
bool fm_node_is_blank(const fm_node *node);
/* The value under a keyword, in any letter case and with - for _. NULL if `map` is NULL, no map, or lacks it.
 */
const fm_node *fm_node_get(const fm_node *map, const char *keyword);
/* The same, but `map` itself if it is missing: where to report a mistake. */
const fm_node *fm_node_at(const fm_node *map, const char *keyword);
/* A list's items; any other node counts as a list of one. */
const fm_node *fm_node_items(const fm_node *node, size_t *count);
