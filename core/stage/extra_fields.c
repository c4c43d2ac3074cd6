#include "core/stage/extra_fields.h"

/* Leaves room in an fm_error for the words around the list. */
enum { LISTING_BYTES = 800 };

static bool is_full(const fm_path_listing *listing) {
    return listing->shown < listing->count || (listing->text && strlen(listing->text) > LISTING_BYTES);
}

void fm_path_listing_add(fm_path_listing *listing, fm_arena *arena, const char *path, const char *remark) {
    if (!is_full(listing)) {
        const char *before = listing->text ? listing->text : "";
        listing->text = fm_arena_printf(arena, "%s%s%s%s", before, *before ? ", " : "", path, remark).data;
        listing->shown++;
    }
    if (!listing->count++) listing->first = path;
}

const char *fm_path_listing_text(const fm_path_listing *listing, fm_arena *arena) {
    if (listing->shown == listing->count) return listing->text;
    return fm_arena_printf(arena, "%s and %zu more", listing->text, listing->count - listing->shown).data;
}

static bool holds_nothing(const fm_value *value) {
    return value->kind == FM_NULL || (fm_is_container(value) && !value->length);
}

static void find_extras(fm_arena *arena, const fm_match *at, const fm_mark *discarded, const fm_mark *listed,
                        fm_path_listing *extras) {
    const fm_value *value = at->value;
    if (listed->is_parent && holds_nothing(value)) return;
    if (!discarded->children && !listed->children && !(listed->is_parent && fm_is_container(value))) {
        fm_path_listing_add(extras, arena, is_full(extras) ? "" : fm_match_text(arena, at), "");
        return;
    }
    for (size_t i = 0, left = 0; i < value->length; i++) {
        fm_mark child_discarded = fm_mark_at(discarded, i);
        if (child_discarded.note) continue;
        fm_mark child_listed = fm_mark_at(listed, left++);
        if (child_listed.note) continue;
        find_extras(arena, &(fm_match){fm_child(value, i), at, i}, &child_discarded, &child_listed, extras);
    }
}

bool fm_refuse_extra_fields(const fm_scope *scope, const fm_mark *discarded, const fm_mark *listed) {
    fm_path_listing extras = {0};
    if (!discarded->note && !listed->note)
        find_extras(scope->arena, &(fm_match){.value = scope->record}, discarded, listed, &extras);
    return !extras.count ||
           fm_fail_at(scope->error, FM_E_EXTRA_FIELD, extras.first,
                      "%s %s not in 'fields'; see extra and discard_fields",
                      fm_path_listing_text(&extras, scope->arena), extras.count == 1 ? "is" : "are");
}
