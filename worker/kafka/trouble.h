/* Tells an outage, which is waited out, from a refused login or a missing right, which stop the command. */
#pragma once

#include "worker/kafka/client.h"

/* Has the client report its errors to its cluster, when it is polled, and write to the log. */
void fm_trouble_listen(rd_kafka_conf_t *conf);

/* Whether no amount of waiting would help. */
bool fm_trouble_is_refusal(rd_kafka_resp_err_t code);
/* False once any of the cluster's clients has been refused. */
bool fm_trouble_check(fm_cluster *cluster, fm_error *error);
/* Always false: sets FM_E_FATAL or FM_E_UNAVAILABLE for a request that failed, with the best known cause.
 * The format continues "cannot ", as in "read the settings of %s". */
bool fm_trouble_fail(fm_cluster *cluster, fm_error *error, rd_kafka_resp_err_t code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
