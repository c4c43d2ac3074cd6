#include "core/stage/order_columns.h"

#include <inttypes.h>

typedef struct {
    fm_str name;
    const fm_expression *from;
} named_column;

/* Flat names such as `items[0].sku` are no expressions, yet they are what a column is often made from. */
static void parse_from(fm_loader *loader, const fm_node *node, void *target) {
    fm_option option = {.name = "from", .type = FM_OPTION_TEXT};
    fm_str text;
    if (!fm_option_parse(loader, &option, node, &text)) return;
    fm_error ignored;
    bool is_bare = !strpbrk(text.data, "/'\"=<>") && !fm_expression_compile(loader->arena, text, 0, &ignored);
    option.type = FM_OPTION_EXPRESSION;
    option.expression_flags = is_bare ? FM_ALLOW_BARE_PATH : 0;
    fm_option_parse(loader, &option, node, target);
}

static bool parse_named(fm_loader *loader, const fm_node *node, fm_column *column, fm_str *name) {
    static const fm_option options[] = {
        {.name = "name", .type = FM_OPTION_TEXT, .offset = offsetof(named_column, name), .required = true},
        {.name = "from",
         .type = FM_OPTION_CUSTOM,
         .offset = offsetof(named_column, from),
         .required = true,
         .parse = parse_from},
        {0}};
    named_column named = {0};
    fm_options_parse(loader, options, node, &named);
    if (!named.name.data || !named.from) return false;
    const fm_path *path = fm_expression_path(named.from);
    *column = (fm_column){.place = path && fm_path_is_place(path) ? path : NULL, .from = named.from};
    *name = named.name;
    return true;
}

static fm_str joined_steps(fm_arena *arena, const fm_path *place) {
    fm_buffer joined = {0};
    for (size_t i = 0; i < fm_place_length(place); i++) {
        const fm_place_step *step = &fm_place_steps(place)[i];
        if (step->name.data && i) fm_buffer_add_byte(&joined, '.');
        if (step->name.data)
            fm_buffer_add(&joined, step->name);
        else
            fm_buffer_printf(&joined, "[%" PRId64 "]", step->index);
    }
    fm_str name = fm_arena_copy(arena, fm_buffer_text(&joined));
    fm_buffer_free(&joined);
    return name;
}

static bool parse_path(fm_loader *loader, const fm_node *node, fm_column *column, fm_str *name) {
    static const fm_option option = {.name = "fields", .type = FM_OPTION_PLACE};
    if (!fm_option_parse(loader, &option, node, &column->place)) return false;
    if (!fm_place_length(column->place)) {
        fm_mistake(loader, node, "the record itself has no name; write {name: record, from: /}");
        return false;
    }
    *name = joined_steps(loader->arena, column->place);
    return true;
}

void fm_column_list_parse(fm_loader *loader, const fm_node *node, void *target) {
    fm_column_list *columns = target;
    const fm_node *nodes = fm_node_items(node, &columns->count);
    if (!columns->count) fm_mistake(loader, node, "'fields' is empty; list at least one path");
    columns->items = fm_arena_zeroed(loader->arena, columns->count * sizeof *columns->items);
    columns->names = FM_ARENA_ARRAY(loader->arena, fm_str, columns->count);
    columns->by_name = fm_map_builder_start(loader->arena, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        fm_column *column = &columns->items[i];
        fm_str *name = &columns->names[i];
        if (!(nodes[i].kind == FM_NODE_MAP ? parse_named : parse_path)(loader, &nodes[i], column, name))
            continue;
        if (fm_map_builder_add(&columns->by_name, *name, fm_null()))
            fm_mistake(loader, &nodes[i], "two of 'fields' give the name '%.*s'", FM_STR_ARG(*name));
        if (!column->place) continue;
        column->steps = fm_place_steps(column->place);
        column->step_count = fm_place_length(column->place);
    }
}
