#include "client/lib/http.h"

#include "client/lib/process.h"
#include "proto/host/authorities.h"
#include "proto/host/locations.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum {
    CONNECT_TIMEOUT_MS = 5000, /* with the TLS handshake: what a dead host costs before the next is tried */
    KEEPALIVE_SECONDS = 5,
    RECEIVE_BUFFER = 256 << 10, /* a whole record in one read */
};

/* Used by one call at a time. */
struct Connection {
    Connection *next;
    unsigned generation; /* of the process that made it */
    const Endpoint *endpoint;
    CURL *curl;
    struct curl_slist *record_headers;
    struct curl_slist *text_headers;
    Reply *reply;
    char message[CURL_ERROR_SIZE];
};

/* Connections of a parent process, under process_lock. They are never used or closed here: closing one would
 * end the parent's TLS session, or hit a descriptor whose number this process has since reused. */
static Connection *inherited;

static size_t receive_body(char *data, size_t size, size_t count, void *context)
{
    Connection *connection = context;
    CoopBytes *body = &connection->reply->body;
    curl_off_t announced = 0;
    if (!body->data &&
        curl_easy_getinfo(connection->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced) == 0 &&
        announced > 0 && announced <= COOP_RECORD_MAX_SIZE)
        coop_bytes_reserve(body, (size_t)announced);
    if (body->size + size * count > COOP_RECORD_MAX_SIZE)
        return 0;
    coop_bytes_append(body, data, size * count);
    return body->failed ? 0 : size * count;
}

static size_t receive_header(char *line, size_t size, size_t count, void *context)
{
    static const char name[] = "Coop-Cache:";
    Reply *reply = ((Connection *)context)->reply;
    size_t length = size * count;
    if (length >= sizeof name && strncasecmp(line, name, sizeof name - 1) == 0) {
        size_t kept = 0;
        for (size_t i = sizeof name - 1; i < length && kept < sizeof reply->cache - 1; i++)
            if (line[i] > ' ' && line[i] <= '~')
                reply->cache[kept++] = line[i];
        reply->cache[kept] = '\0';
    }
    return length;
}

/* libcurl's own sockets would pass to the programs that the caller runs. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    /* A cleaner of /tmp may have removed the private directory, and anyone may then have made it again. */
    const Endpoint *endpoint = context;
    if (endpoint->automatic && !coop_is_in_trusted_directory(endpoint->socket))
        return CURL_SOCKET_BAD;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static struct curl_slist *make_headers(const char *accept, const char *authorization)
{
    /* Without the empty Expect, a large body waits a round trip for "100 Continue". */
    const char *lines[] = {accept, "Content-Type: application/json", "Expect:", authorization};
    struct curl_slist *list = NULL;
    for (size_t i = 0; i < COUNT_OF(lines) && lines[i]; i++) {
        struct curl_slist *longer = curl_slist_append(list, lines[i]);
        if (!longer) {
            curl_slist_free_all(list);
            return NULL;
        }
        list = longer;
    }
    return list;
}

#define SET(option, value) (curl_easy_setopt(connection->curl, CURLOPT_##option, value) == CURLE_OK)

static bool set_authorities(Connection *connection, const Settings *settings)
{
    if (settings->ca_file)
        return SET(CAINFO, settings->ca_file) && SET(CAPATH, NULL);
    const char *file = coop_authorities_file();
    return !file || SET(CAINFO, file);
}

static bool set_callbacks(Connection *connection, const Endpoint *endpoint)
{
    if (!SET(WRITEFUNCTION, receive_body) || !SET(WRITEDATA, connection))
        return false;
    if (!SET(HEADERFUNCTION, receive_header) || !SET(HEADERDATA, connection))
        return false;
    return SET(OPENSOCKETFUNCTION, open_socket) && SET(OPENSOCKETDATA, endpoint);
}

static bool configure(Connection *connection, const Endpoint *endpoint, const Settings *settings)
{
    static const struct {
        CURLoption option;
        long value;
    } numbers[] = {
        {CURLOPT_NOSIGNAL, 1},
        {CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1},
        {CURLOPT_BUFFERSIZE, RECEIVE_BUFFER},
        {CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS},
        {CURLOPT_MAXFILESIZE, COOP_RECORD_MAX_SIZE},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (curl_easy_setopt(connection->curl, numbers[i].option, numbers[i].value) != CURLE_OK)
            return false;
    if (!SET(ERRORBUFFER, connection->message) || !set_callbacks(connection, endpoint))
        return false;
    /* Only TLS goes through a proxy, which would otherwise read the token. */
    bool secure = strncasecmp(endpoint->name, "https:", 6) == 0;
    if (!secure && !SET(PROXY, ""))
        return false;
    if (endpoint->socket)
        return SET(UNIX_SOCKET_PATH, endpoint->socket);
    /* TCP keep-alives notice a host that vanishes while it compiles. */
    return SET(TCP_KEEPALIVE, 1L) && SET(TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS) &&
           SET(TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS) && (!secure || set_authorities(connection, settings));
}

static void push(Connection **list, Connection *connection)
{
    connection->next = *list;
    *list = connection;
}

void http_close(Connection *connection)
{
    if (!connection)
        return;
    if (connection->generation != process_generation()) {
        process_lock();
        push(&inherited, connection);
        process_unlock();
        return;
    }
    curl_easy_cleanup(connection->curl);
    curl_slist_free_all(connection->record_headers);
    curl_slist_free_all(connection->text_headers);
    free(connection);
}

Connection *http_open(const Endpoint *endpoint, const Settings *settings)
{
    bool authorized = settings->token && !endpoint->socket;
    AUTO_FREE char *authorization =
        authorized ? coop_format("Authorization: Bearer %s", settings->token) : NULL;
    Connection *connection = !authorized || authorization ? calloc(1, sizeof *connection) : NULL;
    if (!connection)
        return NULL;
    connection->generation = process_generation();
    connection->endpoint = endpoint;
    /* It takes a spin lock of libcurl's, which a fork must not copy while it is held. */
    process_lock();
    connection->curl = curl_easy_init();
    process_unlock();
    connection->record_headers = make_headers("Accept: " COOP_RECORD_MEDIA_TYPE, authorization);
    connection->text_headers = make_headers("Accept: */*", authorization);
    if (connection->curl && connection->record_headers && connection->text_headers &&
        configure(connection, endpoint, settings))
        return connection;
    http_close(connection);
    return NULL;
}

static Connection *take_idle(Endpoint *endpoint)
{
    Connection *connection = NULL;
    process_lock();
    while ((connection = endpoint->idle)) {
        endpoint->idle = connection->next;
        if (connection->generation == process_generation())
            break;
        push(&inherited, connection);
    }
    process_unlock();
    return connection;
}

bool http_prepare(Connection *connection, const Call *call, int64_t timeout_ms, Reply *reply)
{
    const Endpoint *endpoint = connection->endpoint;
    coop_bytes_clear(&reply->body);
    *reply = (Reply){.endpoint = endpoint->name};
    connection->reply = reply;
    connection->message[0] = '\0';
    AUTO_FREE char *url =
        coop_format("%s%s", endpoint->socket ? "http://localhost" : endpoint->name, call->path);
    return url && SET(URL, url) && SET(TIMEOUT_MS, (long)timeout_ms) &&
           SET(HTTPHEADER,
               call->kind == REPLY_RECORD ? connection->record_headers : connection->text_headers) &&
           (call->body ? SET(POSTFIELDS, call->body) : SET(HTTPGET, 1L));
}

CURL *http_handle(const Connection *connection)
{
    return connection->curl;
}

static CoopError *explain(const Connection *connection, CURLcode code)
{
    const Endpoint *endpoint = connection->endpoint;
    const char *message = connection->message[0] ? connection->message : curl_easy_strerror(code);
    long sent = 0;
    long number = 0;
    curl_easy_getinfo(connection->curl, CURLINFO_REQUEST_SIZE, &sent);
    curl_easy_getinfo(connection->curl, CURLINFO_OS_ERRNO, &number);
    if (code == CURLE_OUT_OF_MEMORY || connection->reply->body.failed)
        return error_memory();
    if (code == CURLE_OPERATION_TIMEDOUT && sent > 0)
        return error_new(COOP_ERROR_TIMEOUT, "timed_out",
                         "%s did not answer within the timeout (COOP_TIMEOUT): %s", endpoint->name, message);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_new(COOP_ERROR_UNREACHABLE, "untrusted",
                         "%s: %s; COOP_CA_FILE names certificates to trust", endpoint->name, message);
    if (code == CURLE_WRITE_ERROR || code == CURLE_FILESIZE_EXCEEDED)
        return error_new(COOP_ERROR_PROTOCOL, "bad_reply", "%s sent more than %d MiB", endpoint->name,
                         COOP_RECORD_MAX_SIZE >> 20);
    if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY)
        return error_new(COOP_ERROR_PROTOCOL, "bad_reply", "%s does not speak HTTP: %s", endpoint->name,
                         message);
    return error_new(COOP_ERROR_UNREACHABLE, "unreachable", "cannot reach %s: %s", endpoint->name,
                     code == CURLE_COULDNT_CONNECT && number ? error_reason((int)number) : message);
}

CoopError *http_conclude(const Connection *connection, CURLcode code)
{
    curl_easy_getinfo(connection->curl, CURLINFO_RESPONSE_CODE, &connection->reply->status);
    return code == CURLE_OK ? NULL : explain(connection, code);
}

CoopError *http_exchange(Endpoint *endpoint, const Settings *settings, const Call *call, int64_t timeout_ms,
                         Reply *reply)
{
    enum { ACCEPTED = 202 };
    Connection *connection = take_idle(endpoint);
    if (!connection && !(connection = http_open(endpoint, settings)))
        return error_memory();
    CoopError *error = http_prepare(connection, call, timeout_ms, reply)
                           ? http_conclude(connection, curl_easy_perform(connection->curl))
                           : error_memory();
    if (error) {
        http_close(connection);
        return error;
    }
    if (call->holder && reply->status == ACCEPTED) {
        *call->holder = connection;
        return NULL;
    }
    process_lock();
    push(&endpoint->idle, connection);
    process_unlock();
    return NULL;
}

void http_disconnect(Endpoint *endpoint)
{
    for (Connection *connection; (connection = take_idle(endpoint));)
        http_close(connection);
}
