/* The metrics of the process itself. */
#pragma once

/* Its versions, and now as its start. */
void fm_process_publish_start(void);
/* Its CPU time and memory. */
void fm_process_publish_usage(void);
