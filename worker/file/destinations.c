#include "worker/file/destinations.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(const fm_output *output, fm_error *error) {
    return fm_fail(error, FM_E_FATAL, "cannot write to %s: %s", output->name, strerror(errno));
}

static bool open_output(fm_output *output, const char *path, int stream, fm_error *error) {
    if (path && strcmp(path, "-") != 0) {
        output->descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        output->name = path;
    } else {
        output->descriptor = path ? STDOUT_FILENO : stream;
        output->name = output->descriptor == STDOUT_FILENO ? "standard output" : "standard error";
    }
    return output->descriptor >= 0 || cannot_write(output, error);
}

static bool is_file(const fm_output *output, const struct stat *other) {
    struct stat own;
    return S_ISREG(other->st_mode) && fstat(output->descriptor, &own) == 0 && own.st_dev == other->st_dev &&
           own.st_ino == other->st_ino;
}

static bool spares_inputs(const fm_output *output, fm_destination_paths paths, fm_error *error) {
    for (size_t i = 0; i < paths.kept_count; i++) {
        struct stat kept;
        int status =
            strcmp(paths.kept[i], "-") == 0 ? fstat(STDIN_FILENO, &kept) : stat(paths.kept[i], &kept);
        if (status == 0 && is_file(output, &kept))
            return fm_fail(error, FM_E_INVALID_VALUE, "%s is also an input; write to another file",
                           output->name);
    }
    return true;
}

/* Standard streams may share a file: after 2>&1 they share their position in it too. */
static bool are_apart(const fm_destinations *both, fm_error *error) {
    struct stat letters;
    if (both->results.descriptor <= STDERR_FILENO && both->letters.descriptor <= STDERR_FILENO) return true;
    return fstat(both->letters.descriptor, &letters) != 0 || !is_file(&both->results, &letters) ||
           fm_fail(error, FM_E_INVALID_VALUE, "results and dead letters cannot both go to %s",
                   both->results.name);
}

static bool empty(const fm_output *output, fm_error *error) {
    /* EINVAL: it is a pipe or a device. */
    return output->descriptor <= STDERR_FILENO || ftruncate(output->descriptor, 0) == 0 || errno == EINVAL ||
           cannot_write(output, error);
}

bool fm_destinations_open(fm_destinations *destinations, fm_destination_paths paths, fm_error *error) {
    fm_output *results = &destinations->results, *letters = &destinations->letters;
    return open_output(results, paths.results, STDOUT_FILENO, error) &&
           open_output(letters, paths.letters, STDERR_FILENO, error) &&
           spares_inputs(results, paths, error) && spares_inputs(letters, paths, error) &&
           are_apart(destinations, error) && empty(results, error) && empty(letters, error);
}

void fm_destinations_close(fm_destinations *destinations) {
    fm_output_close(&destinations->results);
    fm_output_close(&destinations->letters);
}
