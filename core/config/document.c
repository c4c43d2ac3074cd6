#include "core/config/document.h"

#include "core/base/table.h"
#include "core/config/syntax_error.h"
#include "core/config/variables.h"

/* An alias counts as a copy of its anchor, so that a few lines cannot stand for gigabytes. */
enum { MAX_DEPTH = 128, MAX_WEIGHT = 64 << 20, NODE_WEIGHT = 64 };

typedef struct {
    fm_node node;
    size_t weight, height;
} anchor;

typedef struct {
    fm_loader *loader;
    fm_str yaml;
    yaml_parser_t parser;
    yaml_event_t event;
    fm_table anchors;
    size_t weight;  /* Of all nodes so far. */
    size_t deepest; /* Inside the node that is being read. */
} reader;

typedef FM_VECTOR(fm_node) nodes;

static bool read_node(reader *in, size_t depth, fm_node *node);

static bool next_event(reader *in) {
    yaml_event_delete(&in->event);
    if (yaml_parser_parse(&in->parser, &in->event)) return true;
    fm_syntax_error(in->loader, &in->parser, in->yaml);
    return false;
}

static bool within_limits(reader *in, const fm_node *node, size_t weight, size_t depth) {
    in->weight += weight;
    in->deepest = FM_MAX(in->deepest, depth);
    if (depth > MAX_DEPTH)
        fm_mistake(in->loader, node, "the file is nested more than %d deep", MAX_DEPTH);
    else if (in->weight > MAX_WEIGHT)
        fm_mistake(in->loader, node,
                   "the file is too large: with its aliases written out it takes over %d MiB",
                   MAX_WEIGHT >> 20);
    return depth <= MAX_DEPTH && in->weight <= MAX_WEIGHT;
}

static bool read_alias(reader *in, size_t depth, fm_node *node) {
    const char *name = (const char *)in->event.data.alias.anchor;
    const anchor *found = fm_table_get(&in->anchors, fm_str_of(name));
    if (!found) {
        fm_mistake(in->loader, node, "this alias has no anchor before it; quote text that starts with *");
        return false;
    }
    if (!within_limits(in, node, found->weight, depth + found->height)) return false;
    *node = found->node;
    return true;
}

static bool read_scalar(reader *in, size_t depth, fm_node *node) {
    const char *tag = (const char *)in->event.data.scalar.tag;
    fm_str text = {(const char *)in->event.data.scalar.value, in->event.data.scalar.length};
    node->text = fm_arena_copy(in->loader->arena, text);
    node->quoted =
        tag ? strcmp(tag, YAML_STR_TAG) == 0 : in->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    if (tag && !fm_str_starts_with(fm_str_of(tag), FM_STR("tag:yaml.org,2002:")))
        fm_mistake(in->loader, node, "YAML reads a leading ! as a tag; quote the text");
    fm_variables_expand(in->loader, node);
    return within_limits(in, node, node->text.length, depth);
}

/* A map's keys and values come in turn. */
static bool read_children(reader *in, size_t depth, nodes *children) {
    while (next_event(in)) {
        if (in->event.type == YAML_SEQUENCE_END_EVENT || in->event.type == YAML_MAPPING_END_EVENT)
            return true;
        fm_node child;
        if (!read_node(in, depth + 1, &child)) return false;
        FM_ARENA_PUSH(in->loader->arena, *children, child);
    }
    return false;
}

typedef struct {
    fm_loader *loader;
    nodes keys, values;
    fm_table taken;
} map_entries;

/* Returns the earlier key if there is one. */
static const fm_node *add_entry(map_entries *map, const fm_node *key, const fm_node *value) {
    const fm_node *earlier = fm_table_get(&map->taken, key->text);
    if (earlier) return earlier;
    fm_table_put(&map->taken, key->text, (void *)key);
    FM_ARENA_PUSH(map->loader->arena, map->keys, *key);
    FM_ARENA_PUSH(map->loader->arena, map->values, *value);
    return NULL;
}

static void add_merged(map_entries *map, const fm_node *value) {
    size_t count;
    const fm_node *sources = fm_node_items(value, &count);
    for (const fm_node *source = sources; source < sources + count; source++) {
        if (source->kind != FM_NODE_MAP) fm_mistake(map->loader, source, "<< takes a map or a list of maps");
        for (size_t i = 0; source->kind == FM_NODE_MAP && i < source->count; i++)
            add_entry(map, &source->keys[i], &source->items[i]);
    }
}

static bool is_merge_key(const fm_node *key) {
    return !key->quoted && fm_str_equal(key->text, FM_STR("<<"));
}

static void make_map(fm_loader *loader, const nodes *children, fm_node *node) {
    map_entries map = {.loader = loader};
    for (size_t i = 0; i + 1 < children->count; i += 2) {
        const fm_node *key = &children->items[i], *earlier;
        if (key->kind != FM_NODE_SCALAR)
            fm_mistake(loader, key, "a key must be text; quote it if it starts with { or [");
        else if (!is_merge_key(key) && (earlier = add_entry(&map, key, key + 1)) != NULL)
            fm_mistake(loader, key, "'%s' is repeated; it is also on line %d", fm_node_shown(key),
                       earlier->line);
    }
    /* Afterwards, because the map's own keys win. */
    for (size_t i = 0; i + 1 < children->count; i += 2)
        if (is_merge_key(&children->items[i])) add_merged(&map, &children->items[i + 1]);
    fm_table_free(&map.taken);
    node->kind = FM_NODE_MAP;
    node->count = map.keys.count;
    node->keys = map.keys.items;
    node->items = map.values.items;
}

static bool read_container(reader *in, size_t depth, fm_node *node) {
    bool is_map = in->event.type == YAML_MAPPING_START_EVENT;
    nodes children = {0};
    if (!read_children(in, depth, &children)) return false;
    node->kind = FM_NODE_LIST;
    node->count = children.count;
    node->items = children.items;
    if (is_map) make_map(in->loader, &children, node);
    return true;
}

static const char *anchor_name(const yaml_event_t *event) {
    if (event->type == YAML_SCALAR_EVENT) return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_MAPPING_START_EVENT) return (const char *)event->data.mapping_start.anchor;
    return (const char *)event->data.sequence_start.anchor;
}

/* Reads the node that starts with the current event. */
static bool read_node(reader *in, size_t depth, fm_node *node) {
    *node =
        (fm_node){.line = (int)in->event.start_mark.line + 1, .column = (int)in->event.start_mark.column + 1};
    if (in->event.type == YAML_ALIAS_EVENT) return read_alias(in, depth, node);
    fm_str name = fm_arena_copy(in->loader->arena, fm_str_of(anchor_name(&in->event)));
    size_t weight_before = in->weight, deepest_before = in->deepest;
    in->deepest = depth;
    if (!within_limits(in, node, NODE_WEIGHT, depth)) return false;
    if (!(in->event.type == YAML_SCALAR_EVENT ? read_scalar : read_container)(in, depth, node)) return false;
    if (name.data) {
        anchor *named = FM_ARENA_NEW(in->loader->arena, anchor);
        *named = (anchor){*node, in->weight - weight_before, in->deepest - depth};
        fm_table_put(&in->anchors, name, named);
    }
    in->deepest = FM_MAX(in->deepest, deepest_before);
    return true;
}

/* Empty documents, which a stray --- makes, are skipped. */
static bool read_stream(reader *in, fm_node *root) {
    while (next_event(in)) {
        if (in->event.type == YAML_STREAM_END_EVENT) return true;
        if (in->event.type != YAML_DOCUMENT_START_EVENT) continue;
        fm_node document;
        if (!next_event(in) || !read_node(in, 0, &document)) return false;
        if (fm_node_is_null(&document)) continue;
        if (fm_node_is_null(root))
            *root = document;
        else
            fm_mistake(in->loader, &document,
                       "a second YAML document starts here; a file holds one pipeline");
    }
    return false;
}

/* YAML allows tabs on a blank line and before a comment, and libyaml does not. */
static fm_str without_idle_tabs(fm_arena *arena, fm_str yaml) {
    char *copy = (char *)fm_arena_copy(arena, yaml.data ? yaml : FM_STR("")).data, *end = copy + yaml.length;
    for (char *line = copy; line < end; line += strcspn(line, "\n") + 1) {
        size_t indent = strspn(line, " \t");
        if (line + indent == end || (line[indent] && strchr("\r\n#", line[indent])))
            memset(line, ' ', indent);
    }
    return (fm_str){copy, yaml.length};
}

const fm_node *fm_document_parse(fm_loader *loader, fm_str yaml) {
    bool is_utf16 = yaml.length && memchr(yaml.data, '\0', yaml.length);
    reader in = {.loader = loader, .yaml = is_utf16 ? yaml : without_idle_tabs(loader->arena, yaml)};
    if (!yaml_parser_initialize(&in.parser)) abort();
    yaml_parser_set_input_string(&in.parser, (const unsigned char *)in.yaml.data, in.yaml.length);
    fm_node *root = FM_ARENA_NEW(loader->arena, fm_node);
    *root = (fm_node){.line = 1, .column = 1, .text = FM_STR("")};
    bool parsed = read_stream(&in, root);
    yaml_event_delete(&in.event);
    yaml_parser_delete(&in.parser);
    fm_table_free(&in.anchors);
    return parsed ? root : NULL;
}
