/* cache list, show, verify and prune. Records are immutable files, so all are safe beside running daemons. */
#include "client/coopctl/commands.h"
#include "client/coopctl/listing.h"
#include "client/coopctl/present.h"
#include "client/lib/artifact.h"
#include "client/lib/client.h"
#include "proto/host/locations.h"
#include "proto/host/store.h"
#include "proto/quantity.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Only a daemon on a unix socket is asked: another host's path means nothing here. */
static CoopError *ask_local_daemon(Session *session, char **directory)
{
    CoopError *error = session_connect(session);
    const Endpoint *local = NULL;
    for (size_t i = 0; !error && !local && i < session->client->endpoints.count; i++)
        if (session->client->endpoints.items[i].socket)
            local = &session->client->endpoints.items[i];
    if (!local)
        return error;

    Session separate = {.arguments.options[OPTION_TIMEOUT] = session->arguments.options[OPTION_TIMEOUT]};
    AUTO_JSON cJSON *info = NULL;
    AUTO_ERROR CoopError *failure = session_info_of(separate, local->name, &info);
    /* The default directory stands in only for the private daemon's. */
    if (failure)
        return failure->status == COOP_ERROR_UNREACHABLE && local->automatic ? NULL : TAKE(failure);
    const cJSON *tier = NULL;
    cJSON_ArrayForEach (tier, coop_json_member(info, "tiers"))
        if (strcmp(member_text(tier, "name"), "disk") == 0 && coop_json_text(tier, "directory"))
            return (*directory = strdup(member_text(tier, "directory"))) ? NULL : error_memory();
    return error_argument("the daemon on %s has no disk cache; name one with --cache-dir", local->name);
}

static CoopError *find_directory(Session *session, char **directory)
{
    const char *given = session->arguments.options[OPTION_CACHE_DIR];
    if (given && access(given, F_OK) != 0)
        return error_file("open the cache", given);
    if (!given && !session->arguments.options[OPTION_ENDPOINT])
        given = getenv("COOPD_CACHE_DIR");
    if (given && *given)
        return (*directory = strdup(given)) ? NULL : error_memory();
    CoopError *error = ask_local_daemon(session, directory);
    if (error || *directory || (*directory = coop_default_cache_directory()))
        return error;
    return errno == ENOMEM ? error_memory()
                           : error_argument("this user has no home directory; give --cache-dir");
}

static CoopError *with_cache(Session *session, CoopError *(*action)(Session *, const Listing *))
{
    AUTO_FREE char *directory = NULL;
    CoopError *error = find_directory(session, &directory);
    AUTO_LISTING Listing listing = {.directory = directory};
    return error || (error = listing_load(&listing)) ? error : action(session, &listing);
}

CoopError *command_cache_list(Session *session)
{
    return with_cache(session, listing_print);
}

static CoopError *verify(Session *session, const Listing *listing)
{
    return listing_verify(session, listing, session->arguments.options[OPTION_REPAIR]);
}

CoopError *command_cache_verify(Session *session)
{
    return with_cache(session, verify);
}

static CoopError *show(Session *session, const Listing *listing)
{
    const char *prefix = session->arguments.words[0];
    const ListedFile *found = NULL;
    for (size_t i = 0; i < listing->count; i++) {
        if (strncasecmp(coop_digest_hex(&listing->files[i].key).text, prefix, strlen(prefix)) != 0)
            continue;
        if (found)
            return error_argument("several keys begin with \"%s\"; give more digits", prefix);
        found = &listing->files[i];
    }
    if (!found)
        return error_new(COOP_ERROR_NOT_FOUND, "not_found", "no key in %s begins with \"%.80s\"",
                         listing->directory, prefix);
    const char *damage = NULL;
    AUTO_ARTIFACT CoopArtifact *artifact = listing_open(listing, found, &damage);
    if (damage)
        return error_new(COOP_ERROR_PROTOCOL, "damaged", "%s: %s; `coopctl cache verify --repair` removes it",
                         found->path, damage);
    return artifact ? present_artifact(session, artifact) : error_file("read", found->path);
}

CoopError *command_cache_show(Session *session)
{
    return with_cache(session, show);
}

static CoopError *read_limits(const char *const *options, uint64_t *size, uint64_t *age_ms)
{
    *size = options[OPTION_ALL] ? 0 : UINT64_MAX;
    *age_ms = UINT64_MAX;
    if (!options[OPTION_ALL] == !(options[OPTION_SIZE] || options[OPTION_OLDER_THAN]))
        return error_argument("say what to remove: --size SIZE, --older-than TIME or both; or else --all");
    if (options[OPTION_SIZE] && !coop_size_parse(options[OPTION_SIZE], size))
        return error_argument("--size: got \"%.40s\"; use a size such as 500M or 2G", options[OPTION_SIZE]);
    /* A bare 30 is more likely days than seconds, and the difference is the whole cache. */
    const char *age = options[OPTION_OLDER_THAN];
    if (age && (!coop_duration_parse(age, age_ms) || !age[strspn(age, "0123456789. ")]))
        return error_argument("--older-than: got \"%.40s\"; use a time with its unit, such as 12h or 30d",
                              age);
    return NULL;
}

static CoopError *prune(Session *session, const Listing *listing)
{
    uint64_t size = 0;
    uint64_t age_ms = 0;
    CoopError *error = read_limits(session->arguments.options, &size, &age_ms);
    if (error)
        return error;
    CoopPruned aged = {0};
    for (size_t i = 0; i < listing->count; i++) {
        const ListedFile *file = &listing->files[i];
        if (size > 0 && difftime(time(NULL), file->used.tv_sec) * 1000 <= (double)age_ms)
            continue;
        if (unlink(file->path) != 0 && errno != ENOENT)
            return error_file("remove", file->path);
        aged.removed_files++;
        aged.removed_bytes += file->size;
    }
    CoopPruned pruned;
    if (!coop_cache_prune(listing->directory, &(CoopPruning){size, .target = size}, &pruned))
        return error_file("prune", listing->directory);

    size_t removed = aged.removed_files + pruned.removed_files;
    size_t removed_bytes = aged.removed_bytes + pruned.removed_bytes;
    if (session->json)
        fprintf(session->report, "{\"removed\":%zu,\"removed_bytes\":%zu,\"kept\":%zu,\"kept_bytes\":%zu}\n",
                removed, removed_bytes, (size_t)pruned.kept_files, (size_t)pruned.kept_bytes);
    else
        fprintf(session->report, "Removed %s (%s) from %s; kept %s (%s)\n",
                phrase_count(removed, "record").text, phrase_size((double)removed_bytes).text,
                listing->directory, phrase_count(pruned.kept_files, "record").text,
                phrase_size((double)pruned.kept_bytes).text);
    return NULL;
}

CoopError *command_cache_prune(Session *session)
{
    return with_cache(session, prune);
}
