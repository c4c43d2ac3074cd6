/* The state of loading one pipeline file, and the mistakes found in it. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buffer.h"
#include "core/config/node.h"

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
