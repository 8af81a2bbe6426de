#include "server/cache/shared/http_store.h"

#include "proto/host/store.h"
#include "server/cache/shared/seal.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MOST_IDLE_HANDLES = 16 };

typedef struct HttpStore {
    Store store;
    Secrets *secrets;
    uint64_t timeout_ms;
    char *base;
    char *query;   /* with its '?', or "" */
    char *sigv4;   /* libcurl's name for the signing scope; NULL for a plain server */
    char *ca_file; /* or NULL */

    pthread_mutex_t lock;          /* guards the rest */
    CURL *idle[MOST_IDLE_HANDLES]; /* each keeps its connection open */
    size_t idle_count;
} HttpStore;

/* One request. A failure to set it up sticks. */
typedef struct Exchange {
    CURL *curl;
    struct curl_slist *headers;
    CURLcode error;
} Exchange;

#define SET(exchange, option, value)                                                                         \
    ((exchange)->error =                                                                                     \
         (exchange)->error ? (exchange)->error : curl_easy_setopt((exchange)->curl, option, value))

static CURL *borrow_handle(HttpStore *http)
{
    pthread_mutex_lock(&http->lock);
    CURL *curl = http->idle_count > 0 ? http->idle[--http->idle_count] : NULL;
    pthread_mutex_unlock(&http->lock);
    return curl ? curl : curl_easy_init();
}

static void return_handle(HttpStore *http, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&http->lock);
    if (http->idle_count < MOST_IDLE_HANDLES)
        http->idle[http->idle_count++] = TAKE(curl);
    pthread_mutex_unlock(&http->lock);
    curl_easy_cleanup(curl);
}

static void add_header(Exchange *exchange, const char *start, const char *rest)
{
    AUTO_FREE char *line = coop_format("%s%s", start, rest);
    struct curl_slist *longer = line ? curl_slist_append(exchange->headers, line) : NULL;
    if (longer)
        exchange->headers = longer;
    else
        exchange->error = CURLE_OUT_OF_MEMORY;
}

static void authenticate(const HttpStore *http, Exchange *exchange, const CoopBytes *body)
{
    Credentials credentials;
    secrets_copy_credentials(http->secrets, &credentials);
    if (!http->sigv4 && credentials.token[0]) {
        add_header(exchange, "Authorization: Bearer ", credentials.token);
        return;
    }
    if (!credentials.user[0] && !credentials.password[0])
        return;
    SET(exchange, CURLOPT_USERNAME, credentials.user);
    SET(exchange, CURLOPT_PASSWORD, credentials.password);
    if (!http->sigv4)
        return;
    SET(exchange, CURLOPT_AWS_SIGV4, http->sigv4);
    CoopDigest digest = coop_digest(body ? body->data : "", body ? body->size : 0);
    add_header(exchange, "x-amz-content-sha256: ", coop_digest_hex(&digest).text);
    if (credentials.token[0])
        add_header(exchange, "x-amz-security-token: ", credentials.token);
}

static size_t receive(char *data, size_t one, size_t size, void *argument)
{
    (void)one;
    CoopBytes *reply = argument;
    if (size > LARGEST_VALUE - reply->size)
        return 0;
    coop_bytes_append(reply, data, size);
    return reply->failed ? 0 : size;
}

/* A PUT if there is a body. Redirects are not followed: they would lead wherever the store likes. */
static void prepare(const HttpStore *http, Exchange *exchange, const char *url, const CoopBytes *body,
                    CoopBytes *reply)
{
    SET(exchange, CURLOPT_URL, url);
    SET(exchange, CURLOPT_NOSIGNAL, 1L);
    SET(exchange, CURLOPT_USERAGENT, "coopd/" COOP_RELEASE);
    SET(exchange, CURLOPT_TIMEOUT_MS, (long)http->timeout_ms * (body ? UPLOAD_TIMEOUTS : 1));
    SET(exchange, CURLOPT_MAXFILESIZE, (long)LARGEST_VALUE);
    SET(exchange, CURLOPT_WRITEFUNCTION, receive);
    SET(exchange, CURLOPT_WRITEDATA, reply);
    if (http->ca_file)
        SET(exchange, CURLOPT_CAINFO, http->ca_file);
    if (body) {
        SET(exchange, CURLOPT_CUSTOMREQUEST, "PUT");
        SET(exchange, CURLOPT_POSTFIELDSIZE, (long)body->size);
        SET(exchange, CURLOPT_POSTFIELDS, body->data);
        add_header(exchange, "Content-Type: ", "application/octet-stream");
    }
    authenticate(http, exchange, body);
    SET(exchange, CURLOPT_HTTPHEADER, exchange->headers);
}

static StoreStatus judge(long status, bool reading, const CoopBytes *reply, CoopProblem *problem)
{
    if (reading ? status == 200 : status / 100 == 2)
        return STORE_DONE;
    /* Only S3's code is quoted: the rest of an error page may repeat the credentials. */
    char code[41] = "";
    const char *tag = strstr(coop_bytes_text(reply), "<Code>");
    if (tag)
        sscanf(tag, "<Code>%40[A-Za-z]", code);
    if (reading && (status == 404 || status == 410) && strcmp(code, "NoSuchBucket") != 0)
        return STORE_ABSENT;
    const char *hint = status == 401 || status == 403 ? "; check the credentials and what they permit"
                       : status / 100 == 3 ? "; redirects are not followed, so check the URL and region"
                                           : "";
    return store_fault(problem, "HTTP %ld%s%s%s", status, code[0] ? " " : "", code, hint);
}

static StoreStatus transfer(Store *store, const CoopDigest *key, const CoopBytes *body, CoopBytes *reply,
                            CoopProblem *problem)
{
    HttpStore *http = CONTAINER_OF(store, HttpStore, store);
    AUTO_FREE char *url =
        coop_format("%s/%s" COOP_RECORD_SUFFIX "%s", http->base, coop_digest_hex(key).text, http->query);
    Exchange exchange = {.curl = url ? borrow_handle(http) : NULL};
    if (!exchange.curl)
        return store_fault(problem, "out of memory");

    prepare(http, &exchange, url, body, reply);
    CURLcode error = exchange.error ? exchange.error : curl_easy_perform(exchange.curl);
    long status = 0;
    curl_easy_getinfo(exchange.curl, CURLINFO_RESPONSE_CODE, &status);
    return_handle(http, exchange.curl);
    curl_slist_free_all(exchange.headers);
    if (error == CURLE_WRITE_ERROR && !reply->failed)
        error = CURLE_FILESIZE_EXCEEDED;
    return error ? store_fault(problem, "%s", curl_easy_strerror(error))
                 : judge(status, !body, reply, problem);
}

static StoreStatus http_get(Store *store, const CoopDigest *key, CoopBytes *value, CoopProblem *problem)
{
    return transfer(store, key, NULL, value, problem);
}

static StoreStatus http_put(Store *store, const CoopDigest *key, const CoopBytes *value, CoopProblem *problem)
{
    AUTO_BYTES CoopBytes reply = {0};
    return transfer(store, key, value, &reply, problem);
}

static void http_free(Store *store)
{
    HttpStore *http = CONTAINER_OF(store, HttpStore, store);
    for (size_t i = 0; i < http->idle_count; i++)
        curl_easy_cleanup(http->idle[i]);
    free(http->base);
    free(http->query);
    free(http->sigv4);
    free(http->ca_file);
    free(http);
    curl_global_cleanup();
}

/* libcurl has words of its own for these only from 7.80 on. */
static const char *url_mistake(CURLUcode error)
{
    if (error == CURLUE_BAD_PORT_NUMBER)
        return "its port is not a number from 1 to 65535";
    return "check its host name, and write a space as %20";
}

static bool check_url(const HttpStore *http, CoopProblem *problem)
{
    AUTO_FREE char *text = coop_format("%s/%s", http->base, http->query);
    CURLU *url = text ? curl_url() : NULL;
    CURLUcode error = url ? curl_url_set(url, CURLUPART_URL, text, 0) : CURLUE_OUT_OF_MEMORY;
    curl_url_cleanup(url);
    if (error == CURLUE_OUT_OF_MEMORY)
        return coop_fail_memory(problem);
    if (error)
        return refuse_url(problem, "the URL is malformed: %s", url_mistake(error));
    if (strchr(text, '#'))
        return refuse_url(problem, "write '#' in the URL as %%23");
    return true;
}

bool http_store_open_at(const StoreSettings *settings, const HttpTarget *target, Store **store,
                        CoopProblem *problem)
{
    AUTO_FREE HttpStore *fresh = malloc(sizeof *fresh);
    if (!fresh || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return coop_fail_memory(problem);
    HttpStore *http = TAKE(fresh);
    *http = (HttpStore){
        .store = {.get = http_get, .put = http_put, .free = http_free},
        .secrets = settings->secrets,
        .timeout_ms = settings->config->timeout_ms,
        .base = strdup(target->base),
        .query = coop_format("%s%s", target->query[0] ? "?" : "", target->query),
        .sigv4 = target->s3_region ? coop_format("aws:amz:%s:s3", target->s3_region) : NULL,
        .ca_file = target->ca_file ? strdup(target->ca_file) : NULL,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *store = &http->store;
    if (!http->base || !http->query || (target->s3_region && !http->sigv4) ||
        (target->ca_file && !http->ca_file))
        return coop_fail_memory(problem);
    return check_url(http, problem);
}

bool http_store_open(const StoreSettings *settings, Store **store, CoopProblem *problem)
{
    const StoreUrl *url = settings->url;
    if (!url->host[0])
        return refuse_url(problem, "%s:// needs a host", url->scheme);
    HttpTarget target = {.base = url->shown, .query = url->query, .ca_file = variable_value("SSL_CERT_FILE")};
    return http_store_open_at(settings, &target, store, problem);
}
