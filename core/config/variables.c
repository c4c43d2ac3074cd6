#include "core/config/variables.h"

#include <ctype.h>

#include "core/base/keyword.h"

enum { MAX_NESTED_DEFAULTS = 8 };

typedef struct {
    fm_loader *loader;
    fm_node *node;
    fm_buffer text;
    int depth;
} expansion;

static void expand(expansion *state, const char *text);

static void fail(expansion *state, fm_str problem) {
    const char *earlier = state->node->problem;
    if (earlier && strlen(earlier) > 500) return;
    if (earlier) problem = fm_arena_printf(state->loader->arena, "%s; %s", earlier, problem.data);
    state->node->problem = problem.data;
}

static void add_value(expansion *state, const char *reference, fm_str value, bool secret) {
    fm_loader *loader = state->loader;
    if (!fm_utf8_valid(value)) {
        fail(state, fm_arena_printf(loader->arena, "the value of ${%s} is not UTF-8", reference));
        return;
    }
    if (secret && value.length) {
        FM_ARENA_PUSH(loader->arena, loader->secrets, fm_arena_copy(loader->arena, value));
        state->node->secret = true;
    }
    fm_buffer_add(&state->text, value);
}

static fm_str without_bom_and_line_ends(fm_str text) {
    if (fm_str_starts_with(text, FM_STR("\xEF\xBB\xBF"))) text = (fm_str){text.data + 3, text.length - 3};
    while (text.length && text.data[text.length - 1] == '\n') {
        text.length--;
        if (text.length && text.data[text.length - 1] == '\r') text.length--;
    }
    return text;
}

static void expand_file(expansion *state, const char *reference, const char *name) {
    const fm_host *host = state->loader->host;
    fm_arena *arena = state->loader->arena;
    /* The name may itself hold variables, as ${file:${CREDENTIALS_DIRECTORY}/password} does. */
    size_t start = state->text.length;
    expand(state, name);
    fm_str expanded = fm_buffer_text(&state->text);
    name = fm_arena_copy(arena, (fm_str){expanded.data + start, expanded.length - start}).data;
    state->text.length = start;
    if (state->node->problem) return;

    const char *path = host->locate(host->context, arena, name), *reason = "";
    fm_str content = host->read(host->context, arena, path, &reason);
    if (content.data)
        add_value(state, reference, without_bom_and_line_ends(content), true);
    else
        fail(state, fm_arena_printf(arena, "cannot read %s: %s", path, reason));
}

static void expand_reference(expansion *state, const char *reference) {
    const fm_host *host = state->loader->host;
    fm_arena *arena = state->loader->arena;
    if (strncasecmp(reference, "file:", 5) == 0 && reference[5] != '-') {
        expand_file(state, reference, reference + 5);
        return;
    }
    size_t length = 0;
    while (isalnum((unsigned char)reference[length]) || reference[length] == '_')
        length++;
    const char *fallback = strncmp(reference + length, ":-", 2) == 0 ? reference + length + 2 : NULL;
    if (!length || (reference[length] && !fallback)) {
        fail(state, FM_STR("expected ${NAME}, ${NAME:-default} or ${file:PATH}; write $$ for a plain $"));
        return;
    }
    const char *name = fm_arena_copy(arena, (fm_str){reference, length}).data;
    const char *value = host->variable(host->context, name);
    if (value && (*value || !fallback))
        add_value(state, name, fm_str_of(value), fm_keyword_names_secret(name));
    else if (fallback)
        expand(state, fallback);
    else
        fail(state, fm_arena_printf(arena, "the variable %s is not set (if it is no variable, write $${%s})",
                                    name, name));
}

/* The } that closes the ${ at `start`, or NULL. */
static const char *closing_brace(const char *start) {
    size_t open = 0;
    for (const char *at = start; *at; at++) {
        if (at[0] == '$' && (at[1] == '$' || at[1] == '{'))
            open += *++at == '{';
        else if (*at == '}' && --open == 0)
            return at;
    }
    return NULL;
}

static void expand(expansion *state, const char *text) {
    for (const char *at = text; *at; at++) {
        if (at[0] != '$' || at[1] != '{') {
            fm_buffer_add_byte(&state->text, *at);
            at += at[0] == '$' && at[1] == '$';
            continue;
        }
        const char *end = closing_brace(at);
        if (!end || state->depth == MAX_NESTED_DEFAULTS) {
            fail(state, end ? FM_STR("variables are nested too deeply")
                            : FM_STR("${ is not closed; write $$ for a plain $"));
            return;
        }
        state->depth++;
        expand_reference(state, fm_arena_copy(state->loader->arena, (fm_str){at + 2, end - at - 2}).data);
        state->depth--;
        at = end;
    }
}

void fm_variables_expand(fm_loader *loader, fm_node *scalar) {
    fm_str typed = scalar->text;
    if (!memchr(typed.data, '$', typed.length)) return;
    expansion state = {.loader = loader, .node = scalar};
    /* The text may hold U+0000. */
    for (const char *part = typed.data; part <= typed.data + typed.length; part += strlen(part) + 1) {
        if (part != typed.data) fm_buffer_add_byte(&state.text, '\0');
        expand(&state, part);
    }
    scalar->typed = typed;
    if (!scalar->problem) scalar->text = fm_arena_copy(loader->arena, fm_buffer_text(&state.text));
    fm_buffer_free(&state.text);
}

bool fm_variables_resolved(fm_loader *loader, const fm_node *node) {
    if (node->problem && !loader->unused) fm_mistake(loader, node, "%s", node->problem);
    bool resolved = !node->problem;
    for (size_t i = 0; i < node->count; i++) {
        if (node->keys) resolved &= fm_variables_resolved(loader, &node->keys[i]);
        resolved &= fm_variables_resolved(loader, &node->items[i]);
    }
    return resolved;
}
