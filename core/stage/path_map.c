#include "core/stage/path_map.h"

#include "core/record/map_builder.h"

void fm_path_map_parse(fm_loader *loader, const fm_path_map_form *form, const fm_node *node,
                       fm_path_map *map) {
    if (node->kind != FM_NODE_MAP || !node->count) {
        fm_mistake(loader, node, "'%s' must be a map such as %s", form->key.name, form->sample);
        return;
    }
    map->count = node->count;
    map->paths = FM_ARENA_ARRAY(loader->arena, const fm_path *, node->count);
    map->values = fm_arena_zeroed(loader->arena, node->count * form->value_size);
    fm_map_builder seen = fm_map_builder_start(loader->arena, node->count);
    for (size_t i = 0; i < node->count; i++) {
        if (fm_option_parse(loader, &form->key, &node->keys[i], &map->paths[i])) {
            const char *path = fm_path_text(map->paths[i]);
            if (fm_map_builder_add(&seen, fm_str_of(path), fm_null()))
                fm_mistake(loader, &node->keys[i], "%s is repeated in '%s'", path, form->key.name);
        }
        fm_option_parse(loader, &form->value, &node->items[i], (char *)map->values + i * form->value_size);
    }
}
