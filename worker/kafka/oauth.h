/* SASL OAUTHBEARER with OAuth's client credentials. It takes librdkafka's property names, but fetches the
 * tokens itself: Debian builds librdkafka without that. */
#pragma once

#include "worker/kafka/settings.h"

/* The tokens that one cluster's clients share. Any thread may call. */
typedef struct fm_oauth fm_oauth;

/* Borrows the pipeline, and makes no request. */
fm_oauth *fm_oauth_new(const fm_pipeline *pipeline);
void fm_oauth_destroy(fm_oauth *oauth);

/* Whether the property is read or refused here, and so is not for librdkafka. */
bool fm_oauth_reads(const char *property);
/* False for such a property that flatmill cannot honour. */
bool fm_oauth_supports(fm_property property, fm_error *error);
/* Checks the role's properties and, if they ask for tokens, has the client ask its cluster for them. */
bool fm_oauth_configure(rd_kafka_conf_t *conf, const fm_pipeline *pipeline, fm_client_role role,
                        fm_error *error);
/* Call on each new client. */
void fm_oauth_start(rd_kafka_t *client);
/* Whether a client may hold an expired token, so that a refused login proves nothing. */
bool fm_oauth_has_lapsed(const fm_oauth *oauth);
