#include "server/cache/shared/url.h"

#include "proto/bytes.h"
#include "proto/fields.h"
#include "proto/space.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>

char *store_url_decode(const char *text, size_t length)
{
    /* To libcurl a length of 0 means "up to the NUL". */
    char *decoded = curl_easy_unescape(NULL, length ? text : "", (int)length, NULL);
    char *copy = decoded ? strdup(decoded) : NULL;
    curl_free(decoded);
    return copy;
}

static bool split(const char *rest, const char *at, StoreUrl *url)
{
    size_t login = at ? (size_t)(at - rest) : 0;
    const char *colon = memchr(rest, ':', login);
    url->user = store_url_decode(rest, colon ? (size_t)(colon - rest) : login);
    url->password = colon ? store_url_decode(colon + 1, (size_t)(at - colon - 1)) : strdup("");

    const char *host = at ? at + 1 : rest;
    const char *path = host + strcspn(host, "/?");
    const char *query = strchrnul(path, '?');
    size_t path_length = (size_t)(query - path);
    while (path_length > 0 && path[path_length - 1] == '/')
        path_length--;
    url->host = strndup(host, (size_t)(path - host));
    url->path = strndup(path, path_length);
    url->query = strdup(*query ? query + 1 : "");
    if (!url->user || !url->password || !url->host || !url->path || !url->query)
        return false;
    url->shown = coop_format("%s://%s%s", url->scheme, url->host, url->path);
    return url->shown;
}

bool store_url_parse(const char *text, StoreUrl *url, CoopProblem *problem)
{
    AUTO_FREE char *whole = strdup(text);
    if (!whole)
        return coop_fail_memory(problem);
    coop_trim(whole);
    size_t scheme_length = 0;
    for (; isalnum((unsigned char)whole[scheme_length]); scheme_length++)
        whole[scheme_length] = (char)tolower((unsigned char)whole[scheme_length]);
    if (scheme_length == 0 || strncmp(whole + scheme_length, "://", 3) != 0)
        return refuse_url(problem, "expected a URL such as redis://HOST, s3://BUCKET/PREFIX, "
                                   "https://HOST/PATH or file:///DIRECTORY");
    for (const char *c = whole; *c; c++)
        if (iscntrl((unsigned char)*c))
            return refuse_url(problem, "the URL has a control character in it");
    if (strstr(whole, "%00"))
        return refuse_url(problem, "the URL has %%00 in it");
    url->scheme = strndup(whole, scheme_length);
    if (!url->scheme)
        return coop_fail_memory(problem);

    const char *rest = whole + scheme_length + 3;
    const char *at = strcmp(url->scheme, "file") == 0 ? NULL : strrchr(rest, '@');
    /* Guessing wrong here would take part of a password for the host, and print it. */
    if (at && at > rest + strcspn(rest, "/?") && strncmp(url->scheme, "http", 4) == 0)
        return refuse_url(problem, "an '@' follows a '/' or '?', so the host is ambiguous; write '/' and '?' "
                                   "in a password as %%2F and %%3F, and '@' in a path as %%40");
    if (!split(rest, at, url))
        return coop_fail_memory(problem);
    return true;
}

void store_url_clear(StoreUrl *url)
{
    char *parts[] = {url->scheme, url->user, url->password, url->host, url->path, url->query, url->shown};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        free(parts[i]);
    *url = (StoreUrl){0};
}

static bool refuse_option(const StoreUrl *url, const char *const *names, CoopProblem *problem)
{
    AUTO_BYTES CoopBytes forms = {0};
    for (size_t i = 0; names[i]; i++)
        coop_bytes_printf(&forms, "%s%s=VALUE", i ? " and " : "only ", names[i]);
    return refuse_url(problem, "after '?', %s:// takes %s", url->scheme,
                      names[0] ? coop_bytes_text(&forms) : "nothing");
}

bool store_url_options(const StoreUrl *url, const char *const *names, char **values, CoopProblem *problem)
{
    AUTO_FREE char *query = strdup(url->query);
    if (!query)
        return coop_fail_memory(problem);
    char *position = NULL;
    for (char *pair = strtok_r(query, "&", &position); pair; pair = strtok_r(NULL, "&", &position)) {
        char *value = pair;
        int index = coop_word_index(strsep(&value, "="), names);
        if (index < 0 || !value)
            return refuse_option(url, names, problem);
        if (values[index])
            return refuse_url(problem, "%s is given twice", names[index]);
        values[index] = store_url_decode(value, strlen(value));
        if (!values[index])
            return coop_fail_memory(problem);
    }
    return true;
}
