#include "worker/registry/rules.h"

static bool has_rule(const json_t *reply, const char *list, const char *type_prefix) {
    const json_t *rules = json_object_get(json_object_get(reply, "ruleSet"), list);
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        const char *type = json_string_value(json_object_get(rule, "type"));
        if (!json_is_true(json_object_get(rule, "disabled")) &&
            strncasecmp(type ? type : "", type_prefix, strlen(type_prefix)) == 0)
            return true;
    }
    return false;
}

/* What would follow, or NULL. A migration is the reader's work alone. */
static const char *harm_of(const json_t *reply, fm_schema_use use) {
    if (has_rule(reply, "domainRules", "ENCRYPT") || has_rule(reply, "encodingRules", "ENCRYPT"))
        return use == FM_SCHEMA_TO_READ ? "an ENCRYPT rule, so ciphertext would be taken for the value"
                                        : "an ENCRYPT rule, so results would be written unencrypted";
    if (use == FM_SCHEMA_TO_READ && has_rule(reply, "migrationRules", ""))
        return "migration rules, so records would keep the shape of their own version";
    return NULL;
}

bool fm_rules_check(const fm_registry_http *http, const char *path, const json_t *reply, fm_schema_use use,
                    fm_error *error) {
    if (use == FM_SCHEMA_TO_PASS_ON || fm_registry_http_settings(http)->ignore_rules) return true;
    const char *harm = harm_of(reply, use);
    return !harm ||
           fm_fail(error, FM_E_FATAL,
                   "flatmill runs no ruleSet, and the registry's %s has %s; to pass values through as "
                   "they are, set schema_registry.ignore_rules: true",
                   path, harm);
}
