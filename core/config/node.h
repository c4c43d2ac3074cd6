/* A YAML document with positions, and the mistakes found in it. */
#pragma once

#include "core/record/value.h"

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

/* What core cannot do for itself. */
typedef struct {
    void *context;
    /* NULL if unset. */
    const char *(*variable)(void *context, const char *name);
    /* `name` is relative to the pipeline file. Gives the path to open it by, in the arena. */
    const char *(*locate)(void *context, fm_arena *arena, const char *name);
    /* The file's bytes, in the arena and terminated; or absent, with the reason. */
    fm_str (*read)(void *context, fm_arena *arena, const char *path, const char **reason);
} fm_host;

typedef struct {
    int line, column;
    bool warning;
    const char *message;
} fm_diagnostic;

/* A path in an option or in an option's expression. */
typedef struct {
    const struct fm_path *path;
    const char *option;
    fm_node node;
    size_t stage;   /* From 1; 0 outside the stages. */
    bool is_target; /* See fm_option. */
} fm_path_use;

/* The state of loading one pipeline file. */
typedef struct {
    fm_arena *arena; /* Owns all that is loaded. */
    const fm_host *host;
    FM_VECTOR(fm_diagnostic) diagnostics;
    size_t mistakes;           /* Diagnostics that are no warnings. */
    FM_VECTOR(fm_str) secrets; /* Expanded values that no diagnostic may show. */
    FM_VECTOR(fm_path_use) paths;
    unsigned uses;     /* What the command does; see fm_option.used_by. */
    bool derives_avro; /* The output is Avro with a derived schema. */
    bool unused;       /* In a section that the command does not use: variables and files may be missing. */
} fm_loader;

/* Loading goes on after a mistake, so that all are reported at once. */
void fm_mistake(fm_loader *loader, const fm_node *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void fm_warning(fm_loader *loader, const fm_node *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Appends a line "file:line:column: message" for each, in the order of the file. */
void fm_diagnostics_report(fm_loader *loader, const char *file_name, fm_buffer *report);

/* A scalar's text for a message: as it was typed, so with its variables' names and not their values. */
const char *fm_node_shown(const fm_node *node);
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
/* As a record, by YAML 1.2: `no` is text and a number keeps its spelling. */
fm_value fm_node_value(fm_loader *loader, const fm_node *node);
