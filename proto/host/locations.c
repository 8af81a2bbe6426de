#include "proto/host/locations.h"

#include "proto/digest.h"
#include "proto/version.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Leaves room for the socket's name within sun_path's 108 bytes. */
enum { LONGEST_RUNTIME_DIRECTORY = 76 };

const char *const coop_toolkit_variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", NULL};

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

static bool is_own_directory(const char *path, struct stat *status)
{
    return lstat(path, status) == 0 && S_ISDIR(status->st_mode) && status->st_uid == geteuid();
}

/* Batch jobs and `su` often inherit an XDG_RUNTIME_DIR that is gone or is someone else's. */
static char *runtime_directory(void)
{
    struct stat status;
    const char *base = absolute_variable("XDG_RUNTIME_DIR");
    AUTO_FREE char *path =
        base && strlen(base) <= LONGEST_RUNTIME_DIRECTORY && is_own_directory(base, &status)
            ? coop_format("%s/coopd", base)
            : coop_format("/tmp/coopd-%u", (unsigned)geteuid());
    if (!path || (mkdir(path, 0700) != 0 && errno != EEXIST))
        return NULL;
    if (!is_own_directory(path, &status) || (status.st_mode & 077)) {
        errno = EPERM;
        return NULL;
    }
    return TAKE(path);
}

char *coop_default_socket(const char *toolkits)
{
    CoopHasher hasher = coop_hasher_start("coopd socket " COOP_RELEASE);
    if (!toolkits || !*toolkits)
        toolkits = getenv("COOPD_TOOLKIT");
    if (toolkits && *toolkits) {
        coop_hasher_text(&hasher, toolkits);
    } else {
        for (const char *const *name = coop_toolkit_variables; *name; name++) {
            const char *value = getenv(*name);
            coop_hasher_text(&hasher, value ? value : "");
        }
    }
    /* Or a second application's packs would go unused, since a daemon reads them as it starts. */
    const char *packs = getenv("COOPD_PACK");
    if (packs && *packs)
        coop_hasher_text(&hasher, packs);
    CoopDigest digest = coop_hasher_finish(&hasher);
    AUTO_FREE char *directory = runtime_directory();
    return directory ? coop_format("%s/%.16s.sock", directory, coop_digest_hex(&digest).text) : NULL;
}

char *coop_default_cache_directory(void)
{
    const char *base = absolute_variable("XDG_CACHE_HOME");
    if (base)
        return coop_format("%s/coopd", base);

    struct passwd entry;
    struct passwd *user = NULL;
    char strings[4096];
    const char *home = absolute_variable("HOME");
    if (!home && getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user) == 0 && user)
        home = user->pw_dir;
    errno = ENOENT;
    return home ? coop_format("%s/.cache/coopd", home) : NULL;
}

bool coop_is_one_directory(const char *list)
{
    struct stat status;
    return strchr(list, ',') && stat(list, &status) == 0 && S_ISDIR(status.st_mode);
}
