#include "core/stage/merge/options.h"

#include "core/expr/reads.h"

#include <ctype.h>

enum { DEFAULT_MAX_AGE_MS = 60 * 1000 };

static const char *const scans[] = {"global", "linear", NULL};
static const char *const scopes[] = {"message", "partition", "all", NULL};
static const char *const strategies[] = {"defragment", "first", "last", "collect", NULL};
const char *const fm_reduction_names[] = {"sum", "min", "max", "first", "last", "collect", NULL};

static bool parse_reducer(fm_loader *loader, const fm_node *target, const fm_node *how, fm_reducer *reducer) {
    static const fm_option place = {.name = "reduce", .type = FM_OPTION_PLACE};
    static const fm_option path = {.name = "reduce", .type = FM_OPTION_PATH};
    static const fm_option name = {.name = "reduce", .type = FM_OPTION_CHOICE, .choices = fm_reduction_names};
    bool ok = fm_option_parse(loader, &place, target, &reducer->target);
    reducer->source = reducer->target;
    if (how->kind == FM_NODE_SCALAR) return fm_option_parse(loader, &name, how, &reducer->reduction) && ok;
    if (how->kind != FM_NODE_MAP || how->count != 1) {
        fm_mistake(loader, how, "reduce takes one reducer for each path, such as sum or {max: /mag}");
        return false;
    }
    ok &= fm_option_parse(loader, &name, &how->keys[0], &reducer->reduction);
    return fm_option_parse(loader, &path, &how->items[0], &reducer->source) && ok;
}

static void parse_reducers(fm_loader *loader, const fm_node *node, void *target) {
    if (node->kind != FM_NODE_MAP) {
        fm_mistake(loader, node, "reduce must be a map from paths to reducers, such as {/amount: sum}");
        return;
    }
    fm_reducer *items = FM_ARENA_ARRAY(loader->arena, fm_reducer, node->count);
    size_t count = 0;
    for (size_t i = 0; i < node->count; i++)
        count += parse_reducer(loader, &node->keys[i], &node->items[i], &items[count]);
    *(fm_reducers *)target = (fm_reducers){items, count};
}

#define REDUCTIONS "{\"enum\":[\"sum\",\"min\",\"max\",\"first\",\"last\",\"collect\"]}"
#define OPTION(field, kind) .name = #field, .type = FM_OPTION_##kind, .offset = offsetof(fm_merge, field)

const fm_option fm_merge_options[] = {
    {OPTION(group_by, EXPRESSIONS), .required = true, .expression_flags = FM_ALLOW_BARE_PATH,
     .help = "Paths, or function calls such as `key()`. Records that agree on all of them form a group."},
    {OPTION(scan, CHOICE), .choices = scans, .fallback = "global",
     .help = "`global` finds a group's members anywhere; `linear` merges only consecutive records."},
    {OPTION(scope, CHOICE), .choices = scopes, .shown_default = "all; partition if linear",
     .help = "Which records can merge: those of one message, of one partition or file, or of all input."},
    {OPTION(missing_key, CHOICE), .choices = FM_CHOICES("error", "pass", "group"), .fallback = "error",
     .help = "For a record whose key is missing or null: fail with `missing_field`, `pass` it on unmerged, "
             "or `group` it with null as a key like any other."},
    {OPTION(strategy, CHOICE), .choices = strategies, .fallback = "defragment",
     .help = "Combine the members' fields, keep one member, or list them all."},
    {OPTION(into, PLACE), .fallback = "/records", .help = "Where `strategy: collect` puts the members."},
    {OPTION(arrays, CHOICE), .choices = FM_CHOICES("by_index", "append", "union", "replace", "by_key"),
     .fallback = "by_index", .help = "How `defragment` combines two lists."},
    {OPTION(array_key, PLACE), .help = "The field that identifies a list's items, for `arrays: by_key`."},
    {OPTION(nulls, CHOICE), .choices = FM_CHOICES("overwrite", "ignore"), .fallback = "overwrite",
     .help = "With `ignore`, a later null leaves the earlier value in place."},
    {OPTION(reduce, CUSTOM), .parse = parse_reducers,
     .json_schema = "{\"type\":\"object\",\"additionalProperties\":{\"anyOf\":[" REDUCTIONS
                    ",{\"type\":\"object\",\"minProperties\":1,\"maxProperties\":1,"
                    "\"propertyNames\":" REDUCTIONS ",\"additionalProperties\":{\"type\":\"string\"}}]}}",
     .help = "Maps a path to `sum`, `min`, `max`, `first`, `last` or `collect` of the members' values there. "
             "`/top: {max: /mag}` reads another path."},
    {OPTION(count_into, PLACE), .help = "Where to write the number of members."},
    {OPTION(order_by, EXPRESSIONS), .expression_flags = FM_ALLOW_BARE_PATH, .shown_default = "arrival",
     .help = "Members merge in ascending order of these values, numbers before texts."},
    {OPTION(complete_when, EXPRESSION), .expression_flags = FM_ALLOW_GROUP_SIZE,
     .help = "Closes a group as soon as this holds for its merged record. May use `groupSize()`."},
    {.name = "max_age",
     .type = FM_OPTION_DURATION,
     .offset = offsetof(fm_merge, max_age_ms),
     .shown_default = "1m, unless idle is set",
     .help = "On Kafka, closes a group this long after its first member."},
    {.name = "idle",
     .type = FM_OPTION_DURATION,
     .offset = offsetof(fm_merge, idle_ms),
     .help = "On Kafka, closes a group this long after its latest member."},
    {OPTION(on_incomplete, CHOICE), .choices = FM_CHOICES("error", "emit", "discard"), .fallback = "error",
     .help = "For a group that closes before `complete_when` holds: fail with `incomplete_group`, `emit` "
             "what was merged, or `discard` it."},
    {0}};

static void require_for(fm_loader *loader, const fm_node *node, const char *option, bool met,
                        const char *setting) {
    const fm_node *given = fm_node_get(node, option);
    if (given && !met) fm_mistake(loader, given, "%s works only with %s", option, setting);
}

static void check_combinations(const fm_merge *merge, fm_loader *loader, const fm_node *node) {
    bool defragments = merge->strategy == FM_STRATEGY_DEFRAGMENT, by_key = merge->arrays == FM_ARRAYS_BY_KEY;
    if (!merge->group_by.count)
        fm_mistake(loader, fm_node_at(node, "group_by"), "group_by needs at least one path");
    if (merge->scan == FM_SCAN_LINEAR && merge->scope == FM_SCOPE_ALL)
        fm_mistake(loader, fm_node_at(node, "scope"),
                   "scope: all needs scan: global, since records in different partitions are not neighbours");
    require_for(loader, node, "into", merge->strategy == FM_STRATEGY_COLLECT, "strategy: collect");
    require_for(loader, node, "arrays", defragments, "strategy: defragment");
    require_for(loader, node, "nulls", defragments, "strategy: defragment");
    require_for(loader, node, "array_key", by_key, "arrays: by_key");
    if (by_key && !merge->array_key)
        fm_mistake(loader, fm_node_at(node, "arrays"), "arrays: by_key needs array_key, such as sku");
    if (!merge->complete_when && fm_node_get(node, "on_incomplete"))
        fm_warning(loader, fm_node_at(node, "on_incomplete"),
                   "on_incomplete has no effect without complete_when");
    if (merge->scope == FM_SCOPE_MESSAGE && (merge->max_age_ms || merge->idle_ms))
        fm_warning(loader, fm_node_at(node, "scope"),
                   "max_age and idle have no effect with scope: message; groups close when the message ends");
}

/* A place that an option names. */
typedef struct {
    const char *option;
    const fm_path *place;
    const fm_node *node;
} named_place;

/* Positions shift as lists merge, so only a way through maps is sure to stay valid. */
static bool check_is_field(fm_loader *loader, named_place named) {
    bool is_field = fm_place_length(named.place) > 0;
    for (size_t i = 0; i < fm_place_length(named.place); i++)
        is_field &= fm_place_steps(named.place)[i].name.data != NULL;
    if (!is_field)
        fm_mistake(loader, named.node, "%s must name a field, not the whole record or a list item: %s",
                   named.option, fm_path_text(named.place));
    return is_field;
}

static void check_targets(const fm_merge *merge, fm_loader *loader, const fm_node *node) {
    FM_VECTOR(named_place) places = {0};
    for (size_t i = 0; i < merge->group_by.count; i++) {
        const fm_path *path = fm_expression_path(merge->group_by.items[i]);
        if (path && fm_path_is_place(path) && fm_place_length(path))
            FM_PUSH(places, (named_place){"group_by", path, node});
    }
    size_t first_target = places.count;
    if (merge->strategy == FM_STRATEGY_COLLECT)
        FM_PUSH(places, (named_place){"into", merge->into, fm_node_at(node, "into")});
    for (size_t i = 0; i < merge->reduce.count; i++)
        FM_PUSH(places,
                (named_place){"reduce", merge->reduce.items[i].target, &fm_node_at(node, "reduce")->keys[i]});
    if (merge->count_into)
        FM_PUSH(places, (named_place){"count_into", merge->count_into, fm_node_at(node, "count_into")});

    for (size_t i = first_target; i < places.count; i++) {
        named_place target = places.items[i];
        if (!check_is_field(loader, target)) continue;
        for (const named_place *other = places.items; other < places.items + i; other++)
            if (fm_place_contains(target.place, other->place) ||
                fm_place_contains(other->place, target.place))
                fm_mistake(loader, target.node, "%s at %s overlaps %s at %s", target.option,
                           fm_path_text(target.place), other->option, fm_path_text(other->place));
    }
    free(places.items);
}

static void add_without_spacing(fm_buffer *out, const char *text) {
    for (char quote = 0; *text; text++) {
        if (quote || !isspace((unsigned char)*text)) fm_buffer_add_byte(out, *text);
        if (quote && *text == '\\' && text[1])
            fm_buffer_add_byte(out, *++text);
        else if (quote ? *text == quote : *text == '\'' || *text == '"')
            quote = quote ? 0 : *text;
    }
}

static fm_str describe_rule(const fm_merge *merge, fm_arena *arena) {
    fm_buffer text = {0};
    for (size_t i = 0; i < merge->group_by.count; i++) {
        const fm_path *path = fm_expression_path(merge->group_by.items[i]);
        if (i) fm_buffer_add(&text, FM_STR(", "));
        add_without_spacing(&text, path ? fm_path_text(path) : fm_expression_text(merge->group_by.items[i]));
    }
    fm_str rule = fm_arena_printf(arena, "group_by: [%.*s], scan: %s, scope: %s, strategy: %s",
                                  FM_STR_ARG(fm_buffer_text(&text)), scans[merge->scan], scopes[merge->scope],
                                  strategies[merge->strategy]);
    fm_buffer_free(&text);
    return rule;
}

void fm_merge_prepare(void *config, fm_loader *loader, const fm_node *node) {
    fm_merge *merge = config;
    if (!fm_node_get(node, "scope"))
        merge->scope = merge->scan == FM_SCAN_LINEAR ? FM_SCOPE_PARTITION : FM_SCOPE_ALL;
    check_combinations(merge, loader, node);
    check_targets(merge, loader, node);
    if (merge->array_key)
        check_is_field(loader, (named_place){"array_key", merge->array_key, fm_node_at(node, "array_key")});
    if (!merge->max_age_ms && !merge->idle_ms) merge->max_age_ms = DEFAULT_MAX_AGE_MS;
    merge->rule = describe_rule(merge, loader->arena);
    if (merge->complete_when && merge->strategy == FM_STRATEGY_DEFRAGMENT && !merge->order_by.count &&
        !fm_merge_has_totals(merge))
        fm_expression_fields(merge->complete_when, loader->arena, &merge->deciding_fields,
                             &merge->deciding_field_count);
}
