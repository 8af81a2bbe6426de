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
    char *query;    /* with its '?', or "" */
    char *s3_scope; /* for CURLOPT_AWS_SIGV4; NULL for a plain server */
    char *ca_file;  /* or NULL */
    char *socket;   /* or NULL */

    pthread_mutex_t lock;          /* guards the rest */
    CURL *idle[MOST_IDLE_HANDLES]; /* each keeps its connection open */
    size_t idle_count;
} HttpStore;

/* A failure to set it up sticks. */
typedef struct Request {
    CURL *curl;
    struct curl_slist *headers;
    CURLcode error;
} Request;

#define SET(request, option, value)                                                                          \
    ((request)->error =                                                                                      \
         (request)->error ? (request)->error : curl_easy_setopt((request)->curl, option, value))

static void free_url(CURLU **url)
{
    curl_url_cleanup(*url);
}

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

static void add_header(Request *request, const char *start, const char *rest)
{
    AUTO_FREE char *line = coop_format("%s%s", start, rest);
    struct curl_slist *longer = line ? curl_slist_append(request->headers, line) : NULL;
    if (longer)
        request->headers = longer;
    else
        request->error = CURLE_OUT_OF_MEMORY;
}

/* libcurl signs every header that it is given. S3 demands the body's digest in one, which libcurl 7 does
 * not add by itself. */
static void authenticate_to_s3(const HttpStore *http, Request *request, const Credentials *credentials,
                               const CoopBytes *body)
{
    if (!credentials->user[0])
        return;
    CoopDigest digest = coop_digest(body ? body->data : "", body ? body->size : 0);
    add_header(request, "x-amz-content-sha256: ", coop_digest_hex(&digest).text);
    if (credentials->token[0])
        add_header(request, "x-amz-security-token: ", credentials->token);
    SET(request, CURLOPT_AWS_SIGV4, http->s3_scope);
    SET(request, CURLOPT_USERNAME, credentials->user);
    SET(request, CURLOPT_PASSWORD, credentials->password);
}

static void authenticate(const HttpStore *http, Request *request, const CoopBytes *body)
{
    Credentials credentials;
    secrets_copy_credentials(http->secrets, &credentials);
    if (http->s3_scope) {
        authenticate_to_s3(http, request, &credentials, body);
    } else if (credentials.token[0]) {
        add_header(request, "Authorization: Bearer ", credentials.token);
    } else if (credentials.user[0] || credentials.password[0]) {
        SET(request, CURLOPT_USERNAME, credentials.user);
        SET(request, CURLOPT_PASSWORD, credentials.password);
    }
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
static void prepare(const HttpStore *http, Request *request, const char *url, const CoopBytes *body,
                    CoopBytes *reply)
{
    SET(request, CURLOPT_URL, url);
    SET(request, CURLOPT_NOSIGNAL, 1L);
    SET(request, CURLOPT_USERAGENT, "coopd/" COOP_RELEASE);
    SET(request, CURLOPT_TIMEOUT_MS, (long)http->timeout_ms * (body ? UPLOAD_TIMEOUTS : 1));
    SET(request, CURLOPT_MAXFILESIZE, (long)LARGEST_VALUE);
    SET(request, CURLOPT_WRITEFUNCTION, receive);
    SET(request, CURLOPT_WRITEDATA, reply);
    if (http->ca_file)
        SET(request, CURLOPT_CAINFO, http->ca_file);
    if (http->socket) {
        SET(request, CURLOPT_UNIX_SOCKET_PATH, http->socket);
        SET(request, CURLOPT_PROXY, "");
    }
    if (body) {
        SET(request, CURLOPT_CUSTOMREQUEST, "PUT");
        SET(request, CURLOPT_POSTFIELDSIZE, (long)body->size);
        SET(request, CURLOPT_POSTFIELDS, body->data);
        add_header(request, "Content-Type: ", "application/octet-stream");
    }
    authenticate(http, request, body);
    SET(request, CURLOPT_HTTPHEADER, request->headers);
}

static StoreStatus read_status(long status, bool reading, const CoopBytes *reply, CoopProblem *problem)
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
    const char *hint = "";
    if (strcmp(code, "RequestTimeTooSkewed") == 0)
        hint = "; check this machine's clock";
    else if (status == 401 || status == 403)
        hint = "; check the credentials and what they permit";
    else if (status / 100 == 3)
        hint = "; redirects are not followed, so check the URL and region";
    return store_fault(problem, "HTTP %ld%s%s%s", status, code[0] ? " " : "", code, hint);
}

static StoreStatus transfer(Store *store, const CoopDigest *key, const CoopBytes *body, CoopBytes *reply,
                            CoopProblem *problem)
{
    HttpStore *http = CONTAINER_OF(store, HttpStore, store);
    AUTO_FREE char *url = coop_format("%s/%s%s%s", http->base, coop_digest_hex(key).text,
                                      http->socket ? "" : COOP_RECORD_SUFFIX, http->query);
    Request request = {.curl = url ? borrow_handle(http) : NULL};
    if (!request.curl)
        return store_fault(problem, "out of memory");

    prepare(http, &request, url, body, reply);
    CURLcode error = request.error ? request.error : curl_easy_perform(request.curl);
    long status = 0;
    curl_easy_getinfo(request.curl, CURLINFO_RESPONSE_CODE, &status);
    return_handle(http, request.curl);
    curl_slist_free_all(request.headers);
    if (error == CURLE_WRITE_ERROR && !reply->failed)
        error = CURLE_FILESIZE_EXCEEDED;
    if (error)
        return store_fault(problem, "%s", curl_easy_strerror(error));
    if (http->socket && status == (long)coop_code_status(COOP_CODE_LEASED))
        return STORE_LEASED;
    return read_status(status, !body, reply, problem);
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
    free(http->s3_scope);
    free(http->ca_file);
    free(http->socket);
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
    AUTO(free_url) CURLU *url = text ? curl_url() : NULL;
    CURLUcode error = url ? curl_url_set(url, CURLUPART_URL, text, 0) : CURLUE_OUT_OF_MEMORY;
    if (error == CURLUE_OUT_OF_MEMORY)
        return coop_fail_memory(problem);
    /* Older releases of libcurl let a space through. */
    if (error || strchr(text, ' '))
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
        .s3_scope = target->s3_region ? coop_format("aws:amz:%s:s3", target->s3_region) : NULL,
        .ca_file = target->ca_file ? strdup(target->ca_file) : NULL,
        .socket = target->socket ? strdup(target->socket) : NULL,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *store = &http->store;
    if (!http->base || !http->query || (target->s3_region && !http->s3_scope) ||
        (target->ca_file && !http->ca_file) || (target->socket && !http->socket))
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
