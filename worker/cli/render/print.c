#include "worker/cli/render/print.h"

#include <errno.h>
#include <stdio.h>

#include "worker/monitor/log.h"

bool fm_cli_print(fm_buffer *report) {
    fm_str text = fm_buffer_text(report);
    bool written = fwrite(text.data, 1, text.length, stdout) == text.length && fflush(stdout) == 0;
    if (!written) fm_log(FM_LOG_ERROR, "cannot write to standard output: %s", strerror(errno));
    fm_buffer_free(report);
    return written;
}
