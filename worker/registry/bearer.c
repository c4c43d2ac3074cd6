#include "worker/registry/bearer.h"

#include "worker/system/clock.h"

enum { RETRY_MS = 10000 };

bool fm_bearer_renew(fm_bearer *bearer, const fm_registry_oauth *settings, long timeout_ms, fm_error *error) {
    int64_t asked_at_ms = fm_uptime_ms();
    if (asked_at_ms < bearer->renew_at_ms) return true;
    fm_token_request request = {.url = settings->url.data,
                                .client_id = settings->client_id.data,
                                .client_secret = settings->client_secret.data,
                                .scope = settings->scope.data ? settings->scope.data : "",
                                .ca_file = "",
                                .ca_pem = settings->ca_file.content,
                                .login_advice =
                                    "check schema_registry.oauth's client_id, client_secret, scope and url",
                                .ca_option = "schema_registry.oauth.ca_file"};
    fm_error failure;
    if (fm_token_fetch(&request, timeout_ms, &bearer->token, &failure)) {
        bearer->renew_at_ms = asked_at_ms + bearer->token.lifetime_ms / 2;
        bearer->expires_at_ms = asked_at_ms + bearer->token.lifetime_ms;
        return true;
    }
    bearer->renew_at_ms = FM_MIN(fm_uptime_ms() + RETRY_MS, bearer->expires_at_ms);
    return fm_uptime_ms() < bearer->expires_at_ms || fm_fail(error, failure.code, "%s", failure.message);
}

void fm_bearer_forget(fm_bearer *bearer) {
    bearer->renew_at_ms = bearer->expires_at_ms = 0;
}

void fm_bearer_free(fm_bearer *bearer) {
    fm_buffer_free(&bearer->token.text);
}
