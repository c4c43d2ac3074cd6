/* Matches a map's keys to an option table. option_value.c parses each value. */
#include "core/config/option.h"

#include "core/base/keyword.h"

typedef struct {
    const fm_node *key, *value;
    bool misspelt; /* An unknown key was taken for this option, so its absence is no second mistake. */
} setting;

static bool names_option(fm_str text, const fm_option *option) {
    return fm_keyword_equal(text, option->name) || (option->alias && fm_keyword_equal(text, option->alias));
}

static void report_unknown(fm_loader *loader, const fm_option *options, size_t count, const fm_node *key,
                           setting *settings) {
    const char **names = fm_arena_zeroed(loader->arena, (count + 1) * sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = options[i].name;
    const char *nearest = fm_keyword_nearest(key->text, names);
    for (size_t i = 0; i < count; i++)
        settings[i].misspelt |= names[i] == nearest;
    const char *colon = strchr(fm_node_shown(key), ':');
    if (colon) /* What follows is a value, maybe a password. */
        fm_mistake(loader, key, "put a space after '%.*s:', or quote a value that holds a comma",
                   (int)(colon - fm_node_shown(key)), fm_node_shown(key));
    else if (key->text.length && key->text.data[key->text.length - 1] == ')' && !strchr(key->text.data, '('))
        /* The last argument of a call, maybe an hmac's key. */
        fm_mistake(loader, key, "inside { }, quote an expression that has a comma");
    else
        fm_mistake(loader, key, "unknown option '%s'; %s", fm_node_shown(key),
                   fm_keyword_advice(loader->arena, key->text, names));
}

static void match_keys(fm_loader *loader, const fm_option *options, size_t count, const fm_node *map,
                       setting *settings) {
    for (size_t entry = 0; entry < map->count; entry++) {
        const fm_node *key = &map->keys[entry];
        size_t i = 0;
        while (i < count && !names_option(key->text, &options[i]))
            i++;
        if (i == count)
            report_unknown(loader, options, count, key, settings);
        else if (settings[i].key)
            fm_mistake(loader, key, "'%s' is repeated; it is also on line %d, as '%s'", fm_node_shown(key),
                       settings[i].key->line, fm_node_shown(settings[i].key));
        else
            settings[i] = (setting){key, &map->items[entry], false};
    }
}

/* A key with nothing under it is harmless where a list or a map would go. Where a text would, it is more
 * likely a # or a ~ that needed quotes. */
static bool counts_as_unset(const fm_option *option, const fm_node *value) {
    switch (option->type) {
    case FM_OPTION_TEXTS:
    case FM_OPTION_PATHS:
    case FM_OPTION_EXPRESSIONS:
    case FM_OPTION_PROPERTIES:
    case FM_OPTION_CUSTOM: return fm_node_is_null(value) && value->text.length == 0;
    default: return fm_node_is_blank(value);
    }
}

static void parse_setting(fm_loader *loader, const fm_option *option, setting given, const fm_node *map,
                          void *target) {
    bool is_set = given.value && !counts_as_unset(option, given.value);
    if (option->fallback) {
        fm_node fallback = {.line = 1, .column = 1, .text = fm_str_of(option->fallback)};
        if (!is_set || given.value->problem) fm_option_parse(loader, option, &fallback, target);
    }
    if (is_set)
        fm_option_parse(loader, option, given.value, target);
    else if (option->type == FM_OPTION_SECTION)
        fm_options_parse(loader, option->section, NULL, target);
    else if (option->required && !given.misspelt)
        fm_mistake(loader, given.key ? given.key : map, given.key ? "'%s' has no value" : "'%s' is required",
                   option->name);
}

void fm_options_parse(fm_loader *loader, const fm_option *options, const fm_node *map, void *target) {
    size_t count = 0;
    while (options[count].name)
        count++;
    setting *settings = fm_arena_zeroed(loader->arena, count * sizeof *settings);
    bool wrong_kind = map && map->kind != FM_NODE_MAP && !fm_node_is_null(map);
    if (wrong_kind && (!map->problem || !loader->unused))
        fm_mistake(loader, map, "expected a map of options, such as {%s: ...}", options[0].name);
    if (map && map->kind == FM_NODE_MAP) match_keys(loader, options, count, map, settings);

    bool was_unused = loader->unused;
    for (size_t i = 0; i < count; i++) {
        const fm_option *option = &options[i];
        settings[i].misspelt |= wrong_kind;
        loader->unused = was_unused || (option->used_by && !(option->used_by & loader->uses));
        parse_setting(loader, option, settings[i], map, (char *)target + option->offset);
    }
    loader->unused = was_unused;
}
