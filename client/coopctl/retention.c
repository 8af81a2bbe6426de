#include "client/coopctl/retention.h"

#include <string.h>

static const cJSON *find_tier(const cJSON *info, const char *name)
{
    const cJSON *tier = NULL;
    cJSON_ArrayForEach (tier, coop_json_member(info, "tiers"))
        if (strcmp(member_text(tier, "name"), name) == 0)
            return tier;
    return NULL;
}

static void check_room(const cJSON *info, double bytes, CoopBytes *warnings)
{
    const cJSON *disk = find_tier(info, "disk");
    double limit = member_number(disk ? disk : find_tier(info, "memory"), "limit_bytes");
    /* A disk tier that fills up is pruned to nine tenths. */
    if (bytes > (disk ? limit * 0.9 : limit))
        coop_bytes_printf(warnings,
                          "these records take %s, and the daemon's %s tier holds %s, so some may be gone "
                          "already; raise %s\n",
                          phrase_size(bytes).text, disk ? "disk" : "memory", phrase_size(limit).text,
                          disk ? "--cache-size" : "--memory-size");
}

void retention_check(const cJSON *before, const cJSON *after, double bytes, CoopBytes *warnings)
{
    check_room(after, bytes, warnings);
    const cJSON *tier = NULL;
    cJSON_ArrayForEach (tier, coop_json_member(after, "tiers")) {
        const char *name = member_text(tier, "name");
        double failed =
            member_number(tier, "failed_writes") - member_number(find_tier(before, name), "failed_writes");
        if (failed > 0)
            coop_bytes_printf(warnings, "the daemon's %s tier did not take %s; its log says why\n", name,
                              phrase_count((size_t)failed, "record").text);
    }
}
