/* s3://BUCKET/PREFIX?endpoint=URL&region=NAME: works out where the objects are; http_store.c moves them. */
#include "server/cache/shared/http_store.h"

#include "server/log.h"

#include <curl/curl.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"

enum { LONGEST_REGION = 64 }; /* that libcurl signs for */

typedef struct Options {
    char *values[2];
} Options;

enum { ENDPOINT, REGION };
static const char *const OPTION_NAMES[] = {[ENDPOINT] = "endpoint", [REGION] = "region", NULL};

static void options_clear(Options *options)
{
    free(options->values[ENDPOINT]);
    free(options->values[REGION]);
}

static const char *setting(const char *option, const char *variable, const char *other_variable)
{
    if (option && *option)
        return option;
    return variable_value(variable) ? variable_value(variable) : variable_value(other_variable);
}

static bool is_name(const char *text)
{
    return text[0] && !text[strspn(text, NAME_CHARACTERS)];
}

/* The signature covers the path in one exact encoding, whichever way it was typed. */
static void append_path(CoopBytes *base, const char *path)
{
    AUTO_FREE char *decoded = store_url_decode(path, strlen(path));
    base->failed |= !decoded;
    for (char *rest = decoded, *segment; (segment = strsep(&rest, "/"));) {
        if (!*segment)
            continue;
        char *escaped = curl_easy_escape(NULL, segment, 0);
        base->failed |= !escaped;
        if (escaped)
            coop_bytes_printf(base, "/%s", escaped);
        curl_free(escaped);
    }
}

static bool append_bucket(CoopBytes *base, const char *bucket, const char *endpoint, const char *region,
                          CoopProblem *problem)
{
    if (!endpoint) {
        const char *domain = strncmp(region, "cn-", 3) == 0 ? "amazonaws.com.cn" : "amazonaws.com";
        /* AWS's certificate does not cover a host name made from a bucket with dots. */
        if (strchr(bucket, '.'))
            coop_bytes_printf(base, "https://s3.%s.%s/%s", region, domain, bucket);
        else
            coop_bytes_printf(base, "https://%s.s3.%s.%s", bucket, region, domain);
        return true;
    }
    AUTO(store_url_clear) StoreUrl url = {0};
    if (!store_url_parse(endpoint, &url, problem) || !url.host[0] || url.user[0] || url.password[0] ||
        url.query[0] || (strcmp(url.scheme, "http") != 0 && strcmp(url.scheme, "https") != 0))
        return refuse_url(problem, "the S3 endpoint must be http://HOST[:PORT] or https://HOST[:PORT]");
    coop_bytes_printf(base, "%s://%s", url.scheme, url.host);
    append_path(base, url.path);
    coop_bytes_printf(base, "/%s", bucket);
    return true;
}

static bool check_credentials(const StoreSettings *settings, CoopProblem *problem)
{
    if (settings->url->user[0] || settings->url->password[0])
        return refuse_url(problem,
                          "s3:// takes its credentials from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY "
                          "or --shared-credentials-file, not from the URL");
    Credentials credentials;
    secrets_copy_credentials(settings->secrets, &credentials);
    if (!credentials.user[0] != !credentials.password[0])
        return refuse_url(problem,
                          "S3 needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, but has only one");
    if (!credentials.user[0])
        log_warning(
            "shared tier: S3 requests are anonymous; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "--shared-credentials-file");
    return true;
}

/* Before 7.86, libcurl leaves the port and the caller's headers out of the signature. */
static bool check_libcurl(CoopProblem *problem)
{
    const curl_version_info_data *loaded = curl_version_info(CURLVERSION_NOW);
    if (loaded->version_num >= CURL_VERSION_BITS(7, 86, 0))
        return true;
    return refuse_url(problem,
                      "s3:// needs libcurl 7.86 or later, and this coopd has %s; use the manylinux wheel's "
                      "coopd, which carries its own, or another kind of store",
                      loaded->version);
}

bool s3_store_open(const StoreSettings *settings, Store **store, CoopProblem *problem)
{
    const StoreUrl *url = settings->url;
    AUTO(options_clear) Options options = {0};
    if (!check_libcurl(problem) || !store_url_options(url, OPTION_NAMES, options.values, problem) ||
        !check_credentials(settings, problem))
        return false;
    if (!is_name(url->host))
        return refuse_url(problem,
                          "expected s3://BUCKET/PREFIX; name a server with ?endpoint=http://HOST:PORT");
    const char *region = setting(options.values[REGION], "AWS_REGION", "AWS_DEFAULT_REGION");
    region = region ? region : "us-east-1";
    if (!is_name(region) || strlen(region) > LONGEST_REGION)
        return refuse_url(problem,
                          "the S3 region must be a name such as us-east-1, of at most 64 characters");

    AUTO_BYTES CoopBytes base = {0};
    const char *endpoint = setting(options.values[ENDPOINT], "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    if (!append_bucket(&base, url->host, endpoint, region, problem))
        return false;
    append_path(&base, url->path);
    if (base.failed)
        return coop_fail_memory(problem);
    HttpTarget target = {base.data, "", region, .ca_file = setting(NULL, "AWS_CA_BUNDLE", "SSL_CERT_FILE")};
    return http_store_open_at(settings, &target, store, problem);
}
