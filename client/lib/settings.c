#include "client/lib/settings.h"

#include "proto/fields.h"
#include "proto/host/locations.h"
#include "proto/list.h"
#include "proto/quantity.h"
#include "proto/space.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { ENDPOINT, TOKEN, CA_FILE, TIMEOUT, TOOLKIT, DAEMON, AUTOSTART, TRACE, SETTING_COUNT };
enum { DEFAULT_TIMEOUT_MS = 10 * 60 * 1000 };

static const char *const names[] = {"endpoint", "token",     "ca_file", "timeout", "toolkit",
                                    "daemon",   "autostart", "trace",   NULL};
static const char *const variables[] = {"COOP_ENDPOINT", "COOP_TOKEN",  "COOP_CA_FILE",   "COOP_TIMEOUT",
                                        "COOPD_TOOLKIT", "COOP_DAEMON", "COOP_AUTOSTART", "COOP_TRACE"};

char *path_absolute(const char *path)
{
    /* No shell expands the ~ of a quoted value, or of a list's later items. */
    const char *home = getenv("HOME");
    if (home && home[0] == '/' && strncmp(path, "~/", 2) == 0)
        return coop_format("%s%s", home, path + 1);
    char directory[PATH_MAX];
    /* Where the working directory is gone, a relative path names nothing, and its use will say so. */
    if (path[0] == '/' || !getcwd(directory, sizeof directory))
        return strdup(path);
    return coop_format("%s/%s", directory, path);
}

char *path_list_absolute(const char *list)
{
    AUTO_FREE char *copy = strdup(list);
    CoopBytes joined = {.failed = !copy};
    char *rest = copy;
    for (char *item = coop_is_one_directory(list) ? TAKE(rest) : coop_list_next(&rest); item;
         item = coop_list_next(&rest)) {
        AUTO_FREE char *path = coop_word_equal(item, "none") ? strdup("none") : path_absolute(item);
        joined.failed |= !path;
        coop_list_append(&joined, path ? path : "");
    }
    return coop_bytes_take(&joined);
}

/* As in a shell, a name without a slash is looked up on PATH. */
static char *program_absolute(const char *program)
{
    return strchr(program, '/') ? path_absolute(program) : strdup(program);
}

static CoopError *gather(const char *const *given, const char **values)
{
    for (; given && given[0]; given += 2) {
        int index = coop_word_index(given[0], names);
        const char *nearest = coop_word_nearest(given[0], names);
        if (index < 0)
            return error_setting("\"%.64s\" is not a setting; %s%s", given[0],
                                 nearest ? "the nearest is " : "coopclient.h lists them",
                                 nearest ? nearest : "");
        values[index] = given[1];
    }
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (!values[i] || !*values[i])
            values[i] = getenv(variables[i]);
        if (values[i] && coop_is_blank(values[i]))
            values[i] = NULL;
    }
    return NULL;
}

/* Stores `convert(value less its surrounding space)`. False without memory. */
static bool keep(const char *value, char *(*convert)(const char *), char **kept)
{
    AUTO_FREE char *copy = value ? strdup(value) : NULL;
    *kept = copy ? convert(coop_trim(copy)) : NULL;
    return !value || *kept;
}

static CoopError *read_scalars(const char *const *values, Settings *settings)
{
    static const char *const truths[] = {"false", "true", "0", "1", "no", "yes", "off", "on", NULL};
    int truth = values[AUTOSTART] ? coop_word_index(values[AUTOSTART], truths) : 1;
    if (truth < 0)
        return error_setting("autostart (COOP_AUTOSTART): got \"%.64s\"; use true or false",
                             values[AUTOSTART]);
    settings->autostart = truth % 2;

    uint64_t timeout = DEFAULT_TIMEOUT_MS;
    if (values[TIMEOUT] && (!coop_duration_parse(values[TIMEOUT], &timeout) || timeout == 0))
        return error_setting("timeout (COOP_TIMEOUT): got \"%.64s\"; use a time such as 500ms, 30s or 10m",
                             values[TIMEOUT]);
    settings->timeout_ms = timeout < INT_MAX ? (int64_t)timeout : INT_MAX;
    return NULL;
}

static CoopError *check(const Settings *settings)
{
    /* It becomes a header. The message must not show it. */
    for (const char *c = settings->token; c && *c; c++)
        if (*c <= ' ' || *c > '~')
            return error_setting("token (COOP_TOKEN): must be one word of printable ASCII");
    if (settings->ca_file && access(settings->ca_file, R_OK) != 0)
        return error_setting("ca_file (COOP_CA_FILE): cannot read %s: %s", settings->ca_file,
                             error_reason(errno));
    return NULL;
}

CoopError *settings_read(const char *const *given, Settings *settings)
{
    const char *values[SETTING_COUNT] = {0};
    CoopError *error = gather(given, values);
    if (error || (error = read_scalars(values, settings)))
        return error;
    bool kept = keep(values[ENDPOINT] ? values[ENDPOINT] : "auto", strdup, &settings->endpoint) &&
                keep(values[TOKEN], strdup, &settings->token) &&
                keep(values[CA_FILE], path_absolute, &settings->ca_file) &&
                keep(values[TOOLKIT], path_list_absolute, &settings->toolkit) &&
                keep(values[DAEMON], program_absolute, &settings->daemon) &&
                keep(values[TRACE], path_absolute, &settings->trace);
    return kept ? check(settings) : error_memory();
}

void settings_clear(Settings *settings)
{
    if (settings->token)
        explicit_bzero(settings->token, strlen(settings->token));
    free(settings->endpoint);
    free(settings->token);
    free(settings->ca_file);
    free(settings->toolkit);
    free(settings->daemon);
    free(settings->trace);
    *settings = (Settings){0};
}
