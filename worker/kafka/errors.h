/* Tells an outage, which is waited out, from a refused login or a missing right, which stop the command.
 * Clients report connection errors apart from the requests that fail for them, so the latest is kept here.
 * Any thread may call. */
#pragma once

#include "worker/kafka/settings.h"

typedef struct fm_errors fm_errors;

/* Borrows the brokers' address and the tokens. */
fm_errors *fm_errors_new(const char *address, const struct fm_oauth *oauth);
void fm_errors_destroy(fm_errors *errors);
/* Names the client that lasts, whose reports are served here. */
void fm_errors_set_admin(fm_errors *errors, rd_kafka_t *admin);
/* Has a client report its errors when it is polled, and write to the log. */
void fm_errors_listen(rd_kafka_conf_t *conf);

/* Whether no amount of waiting would help. */
bool fm_errors_is_refusal(rd_kafka_resp_err_t code);
/* False once any client has been refused. */
bool fm_errors_check(fm_errors *errors, fm_error *error);
/* Always false: sets FM_E_FATAL or FM_E_UNAVAILABLE for a request that failed, with the best known cause.
 * The format continues "cannot ", as in "read the settings of %s". */
bool fm_errors_fail(fm_errors *errors, fm_error *error, rd_kafka_resp_err_t code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
