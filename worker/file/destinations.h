/* Where a command that reads files puts its results and its dead letters. */
#pragma once

#include "worker/file/output.h"

typedef struct {
    fm_output results, letters;
} fm_destinations;

typedef struct {
    const char *results;     /* NULL or "-" for standard output. */
    const char *letters;     /* NULL for standard error, "-" for standard output. */
    const char *const *kept; /* The files that the command reads; "-" is standard input. */
    size_t kept_count;
} fm_destination_paths;

/* Empties no file unless both can be opened. Fails with invalid_value if one is a kept file under any name,
 * or if both are the same. What their buffers already hold stays. */
bool fm_destinations_open(fm_destinations *destinations, fm_destination_paths paths, fm_error *error);
void fm_destinations_close(fm_destinations *destinations);
