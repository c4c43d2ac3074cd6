#include "core/expr/functions/tzdata.h"

#include <cctz/time_zone.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string_view>

struct fm_zone_rules {
    std::once_flag loading;
    bool is_loaded = false;
    cctz::time_zone zone;
};

namespace {

using zone_map = std::map<std::string, fm_zone_rules, std::less<>>;

/* cctz opens any name as a path and remembers every name for ever, so it is given only names listed here. */
zone_map *list_zones() {
    namespace fs = std::filesystem;
    const char *chosen = std::getenv("TZDIR");
    const fs::path folder = chosen && *chosen ? chosen : "/usr/share/zoneinfo";
    auto *zones = new zone_map;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        /* What has no capital is no zone: tables, `localtime`, and the copies in posix/ and right/. */
        const char initial = entry->path().filename().native()[0];
        std::error_code ignored;
        if (initial < 'A' || initial > 'Z')
            entry.disable_recursion_pending();
        else if (entry->is_regular_file(ignored))
            zones->try_emplace(entry->path().lexically_relative(folder).native());
    }
    return zones;
}

} // namespace

const fm_zone_rules *fm_tzdata_find(const char *name, size_t length) {
    static zone_map *const zones = list_zones();
    const auto found = zones->find(std::string_view(name, length));
    if (found == zones->end()) return nullptr;
    fm_zone_rules &rules = found->second;
    std::call_once(rules.loading, [&] { rules.is_loaded = cctz::load_time_zone(found->first, &rules.zone); });
    return rules.is_loaded ? &rules : nullptr;
}

fm_zone_offset fm_tzdata_offset(const fm_zone_rules *rules, int64_t epoch_seconds) {
    const auto found = rules->zone.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(epoch_seconds)));
    return {found.offset, found.abbr};
}

fm_zone_instants fm_tzdata_instants(const fm_zone_rules *rules, int64_t local_seconds) {
    const auto found = rules->zone.lookup(cctz::civil_second() + local_seconds);
    return {found.pre.time_since_epoch().count(), found.trans.time_since_epoch().count(),
            found.post.time_since_epoch().count()};
}
