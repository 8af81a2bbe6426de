/* A key file has one key a line. A credentials file has NAME = VALUE lines, and may be AWS's own, with a
 * [section] for each profile, or a shell's file of variables. Both may have # comments.
 *
 * deploy/kubernetes/start-valkey.sh reads the credentials file too, and must agree with this. */
#include "server/cache/shared/secrets.h"

#include "proto/fields.h"
#include "proto/host/files.h"
#include "proto/space.h"
#include "proto/utf8.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_FILE = 1 << 20 };

struct Secrets {
    char *key_file;         /* or NULL */
    char *credentials_file; /* or NULL */
    char *profile;
    Credentials given; /* by the URL or the environment */

    pthread_mutex_t lock; /* guards the rest */
    SealKeys keys;
    Credentials credentials;
};

typedef struct Lines {
    const char *option;
    const char *path;
    CoopProblem *problem;
    CoopBytes text;
    char *rest;
    unsigned number; /* of the line last returned */
} Lines;

const char *variable_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool refuse_file(const Lines *lines, const char *why)
{
    return coop_fail(lines->problem, COOP_CODE_INVALID_VALUE, "%s %s: %s", lines->option, lines->path, why);
}

static bool refuse_line(const Lines *lines, const char *why)
{
    return coop_fail(lines->problem, COOP_CODE_INVALID_VALUE, "%s %s: line %u %s", lines->option, lines->path,
                     lines->number, why);
}

static bool lines_open(Lines *lines)
{
    CoopBytes *text = &lines->text;
    if (!coop_read_file(lines->path, LARGEST_FILE, text))
        return refuse_file(lines, strerror(errno));
    if (strlen(text->data) != text->size || coop_utf8_valid_prefix(text->data, text->size) != text->size)
        return refuse_file(lines, "it is binary or UTF-16; save it as UTF-8 text");
    lines->rest = text->data + coop_utf8_mark_size(text->data, text->size);
    return true;
}

/* The next line that is neither blank nor a comment. */
static char *lines_next(Lines *lines)
{
    while (lines->rest) {
        char *line = lines->rest;
        char *end = line + strcspn(line, "\r\n");
        lines->rest = *end ? end + (strncmp(end, "\r\n", 2) == 0 ? 2 : 1) : NULL;
        *end = '\0';
        lines->number++;
        line = coop_trim(line);
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

static void lines_close(Lines *lines)
{
    if (lines->text.data)
        explicit_bzero(lines->text.data, lines->text.size);
    coop_bytes_clear(&lines->text);
}

/* A control character could end an HTTP header. */
static bool copy_secret(char *field, size_t size, const char *value)
{
    for (const char *c = value; *c; c++)
        if (iscntrl((unsigned char)*c))
            return false;
    return (size_t)snprintf(field, size, "%s", value) < size;
}

static bool read_keys(const char *path, SealKeys *keys, CoopProblem *problem)
{
    AUTO(lines_close) Lines lines = {.option = "--shared-key-file", .path = path, .problem = problem};
    if (!lines_open(&lines))
        return false;
    for (const char *line; (line = lines_next(&lines)); keys->count++) {
        if (keys->count == MOST_SEAL_KEYS)
            return refuse_file(&lines, "it has more than 8 keys");
        if (strlen(line) < SHORTEST_SEAL_KEY || !copy_secret(keys->keys[keys->count], SECRET_SIZE, line))
            return refuse_line(&lines, "is not a key of 16 to 1023 printable characters; make one with "
                                       "`openssl rand -hex 32`");
    }
    if (keys->count == 0)
        return refuse_file(&lines, "it has no key; make one with `openssl rand -hex 32`");
    return true;
}

/* NULL for a name that is no credential, such as the `region` of AWS's file. */
static char *field_named(Credentials *credentials, const char *name, size_t *size)
{
    static const char *const USER[] = {"username", "user", "aws_access_key_id", NULL};
    static const char *const PASSWORD[] = {"password", "aws_secret_access_key", NULL};
    static const char *const TOKEN[] = {"token", "aws_session_token", NULL};
    *size = SECRET_SIZE;
    if (coop_word_index(name, USER) >= 0)
        return credentials->user;
    if (coop_word_index(name, PASSWORD) >= 0)
        return credentials->password;
    *size = TOKEN_SIZE;
    return coop_word_index(name, TOKEN) >= 0 ? credentials->token : NULL;
}

static char *unquote(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static bool read_credentials(const Secrets *secrets, Credentials *credentials, CoopProblem *problem)
{
    AUTO(lines_close)
    Lines lines = {.option = "the credentials file", .path = secrets->credentials_file, .problem = problem};
    if (!lines_open(&lines))
        return false;
    bool chosen = true, found = false;
    for (char *line; (line = lines_next(&lines));) {
        if (*line == '[') {
            *strchrnul(line, ']') = '\0';
            chosen = strcmp(coop_trim(line + 1), secrets->profile) == 0;
        } else if (chosen && *line != ';') {
            const char *name = strsep(&line, "=");
            if (!line)
                return refuse_line(&lines, "is not NAME = VALUE, such as password = SECRET");
            size_t size = 0;
            char *field = field_named(credentials, name + (strncmp(name, "export ", 7) == 0 ? 7 : 0), &size);
            if (field && !copy_secret(field, size, unquote(coop_trim(line))))
                return refuse_line(&lines, "is too long, or has a control character");
            found = found || field;
        }
    }
    if (found)
        return true;
    return coop_fail(problem, COOP_CODE_INVALID_VALUE,
                     "%s %s: it sets no username, password, token or aws_access_key_id, at its top "
                     "or under [%s]",
                     lines.option, lines.path, secrets->profile);
}

bool secrets_reload(Secrets *secrets, CoopProblem *problem)
{
    SealKeys keys = {0};
    Credentials credentials = secrets->given;
    if (secrets->key_file && !read_keys(secrets->key_file, &keys, problem))
        return false;
    if (secrets->credentials_file && !read_credentials(secrets, &credentials, problem))
        return false;
    pthread_mutex_lock(&secrets->lock);
    secrets->keys = keys;
    secrets->credentials = credentials;
    pthread_mutex_unlock(&secrets->lock);
    return true;
}

static bool take_variable(const char *name, char *field, size_t size, CoopProblem *problem)
{
    const char *value = variable_value(name);
    AUTO_FREE char *copy = strdup(value ? value : "");
    if (!copy)
        return coop_fail_memory(problem);
    if (!copy_secret(field, size, coop_trim(copy)))
        return coop_fail(problem, COOP_CODE_INVALID_VALUE, "%s is too long, or has a control character",
                         name);
    return true;
}

static bool take_sources(Secrets *secrets, const SecretSources *sources, CoopProblem *problem)
{
    Credentials *given = &secrets->given;
    if (!copy_secret(given->user, SECRET_SIZE, sources->user) ||
        !copy_secret(given->password, SECRET_SIZE, sources->password))
        return coop_fail(problem, COOP_CODE_INVALID_VALUE,
                         "--shared: the user or password is too long, or has a control character");

    const char *file = sources->credentials_file;
    if (sources->aws && !file) {
        if (!variable_value("AWS_ACCESS_KEY_ID"))
            file = variable_value("AWS_SHARED_CREDENTIALS_FILE");
        else if (!take_variable("AWS_ACCESS_KEY_ID", given->user, SECRET_SIZE, problem) ||
                 !take_variable("AWS_SECRET_ACCESS_KEY", given->password, SECRET_SIZE, problem) ||
                 !take_variable("AWS_SESSION_TOKEN", given->token, TOKEN_SIZE, problem))
            return false;
    }
    const char *profile = sources->aws ? variable_value("AWS_PROFILE") : NULL;
    secrets->profile = strdup(profile ? profile : "default");
    secrets->key_file = sources->key_file ? strdup(sources->key_file) : NULL;
    secrets->credentials_file = file ? strdup(file) : NULL;
    if (!secrets->profile || (sources->key_file && !secrets->key_file) ||
        (file && !secrets->credentials_file))
        return coop_fail_memory(problem);
    return true;
}

Secrets *secrets_new(const SecretSources *sources, CoopProblem *problem)
{
    Secrets *secrets = calloc(1, sizeof *secrets);
    if (!secrets) {
        coop_fail_memory(problem);
        return NULL;
    }
    pthread_mutex_init(&secrets->lock, NULL);
    if (take_sources(secrets, sources, problem) && secrets_reload(secrets, problem))
        return secrets;
    secrets_free(secrets);
    return NULL;
}

void secrets_free(Secrets *secrets)
{
    if (!secrets)
        return;
    free(secrets->key_file);
    free(secrets->credentials_file);
    free(secrets->profile);
    pthread_mutex_destroy(&secrets->lock);
    explicit_bzero(secrets, sizeof *secrets);
    free(secrets);
}

void secrets_copy_keys(Secrets *secrets, SealKeys *keys)
{
    pthread_mutex_lock(&secrets->lock);
    *keys = secrets->keys;
    pthread_mutex_unlock(&secrets->lock);
}

void secrets_copy_credentials(Secrets *secrets, Credentials *credentials)
{
    pthread_mutex_lock(&secrets->lock);
    *credentials = secrets->credentials;
    pthread_mutex_unlock(&secrets->lock);
}
