#include "server/http/sockets.h"

#include "proto/host/environment.h"
#include "proto/host/files.h"
#include "proto/host/locations.h"
#include "proto/list.h"
#include "server/log.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define NODE_ADDRESS "node"

enum { BACKLOG = 4096, LOCK_ATTEMPTS = 10, LOCK_PAUSE_US = 5000 };

typedef struct Opening {
    Sockets *sockets;
    const Options *options;
    CoopProblem *problem;
    const char *address; /* as it was given */
} Opening;

static bool cannot_listen(const Opening *opening, const char *why)
{
    return coop_fail(opening->problem, COOP_CODE_INVALID_VALUE, "cannot listen on %s: %s", opening->address,
                     why);
}

static Socket *add_socket(const Opening *opening, int fd)
{
    if (fd < 0 || opening->sockets->count == MAX_SOCKETS) {
        cannot_listen(opening, fd < 0 ? strerror(errno) : "there are too many sockets");
        coop_close(&fd);
        return NULL;
    }
    Socket *socket = &opening->sockets->items[opening->sockets->count++];
    *socket = (Socket){.fd = fd, .lock = -1};
    return socket;
}

static void withdraw(Socket *socket)
{
    if (socket->path && socket->fd >= 0)
        unlink(socket->path);
    coop_close(&socket->fd);
}

static void close_socket(Socket *socket)
{
    withdraw(socket);
    char name[sizeof(struct sockaddr_un) + sizeof ".lock"];
    if (socket->path && snprintf(name, sizeof name, "%s.lock", socket->path) > 0)
        unlink(name);
    coop_close(&socket->lock);
    free(TAKE(socket->path));
}

bool address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return address->sa_family == AF_INET6 &&
           (IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == 127));
}

static bool check_exposure(const Opening *opening, const struct sockaddr *address, bool tls)
{
    if (tls && !opening->options->tls_cert)
        return cannot_listen(opening, "https needs --tls-cert and --tls-key");
    if (address->sa_family == AF_UNIX || address_is_loopback(address))
        return true;
    if (!opening->options->token_file && !opening->options->metrics_token_file)
        return cannot_listen(opening, "it is not a loopback address, so it needs --token-file, or "
                                      "--metrics-token-file to serve only metrics");
    if (!tls)
        log_warning("%s is not https, so %s cross the network in the clear", opening->address,
                    opening->options->token_file ? "tokens and code" : "metrics and their tokens");
    return true;
}

static void announce(const Socket *socket)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(socket->fd, (struct sockaddr *)&address, &size);
    bool v6 = address.ss_family == AF_INET6;
    if (address.ss_family == AF_UNIX)
        log_info("listening on unix:%s", ((struct sockaddr_un *)&address)->sun_path);
    else if (getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                         NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        log_info("listening on http%s://%s%s%s:%s", socket->tls ? "s" : "", v6 ? "[" : "", host,
                 v6 ? "]" : "", port);
}

/* The lock file goes when its daemon does, so a lock counts only if the file still has its name. */
static bool lock_path(const char *path, int *lock)
{
    AUTO_FREE char *name = coop_format("%s.lock", path);
    /* Clients, too, take the lock for a moment, to see whether a daemon holds it. */
    for (int attempt = 0; name && attempt < LOCK_ATTEMPTS; attempt++, usleep(LOCK_PAUSE_US)) {
        struct stat status;
        if ((*lock = open(name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644)) < 0)
            return false;
        if (flock(*lock, LOCK_EX | LOCK_NB) == 0 && fstat(*lock, &status) == 0 && status.st_nlink > 0)
            return true;
        coop_close(lock);
    }
    errno = name ? EWOULDBLOCK : ENOMEM;
    return false;
}

/* A socket that a killed daemon left is removed. Anything else at the path is someone's, and stays. */
static const char *clear_path(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) != 0)
        return NULL;
    if (!S_ISSOCK(status.st_mode))
        return "a file that is not a socket is in the way";
    AUTO_CLOSE int visitor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connect(visitor, (const struct sockaddr *)address, sizeof *address) == 0 || errno != ECONNREFUSED)
        return "another program is listening there";
    unlink(address->sun_path);
    return NULL;
}

static bool open_unix(const Opening *opening, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!*path || strlen(path) >= sizeof address.sun_path)
        return cannot_listen(opening, "a socket's path must have 1 to 107 bytes");
    memcpy(address.sun_path, path, strlen(path));
    Socket *own = add_socket(opening, socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!own)
        return false;
    AUTO_FREE char *copy = strdup(path);
    if (!copy || !lock_path(path, &own->lock))
        return cannot_listen(opening,
                             errno == EWOULDBLOCK ? "another coopd is running there" : strerror(errno));
    own->path = TAKE(copy);
    const char *obstacle = clear_path(&address);
    if (!obstacle && bind(own->fd, (struct sockaddr *)&address, sizeof address) == 0)
        return listen(own->fd, BACKLOG) == 0 || cannot_listen(opening, strerror(errno));
    cannot_listen(opening, obstacle ? obstacle : strerror(errno));
    /* Closed now, so that what is at the path is not taken for this daemon's own. */
    coop_close(&own->fd);
    return false;
}

static bool cannot_listen_in_private(const Opening *opening)
{
    return cannot_listen(opening,
                         errno == EPERM ? "its directory is not private to this user" : strerror(errno));
}

/* Only root can say what all users' jobs are to trust. */
static bool open_node(const Opening *asked)
{
    bool for_all = geteuid() == 0 && access("/run", W_OK) == 0;
    AUTO_FREE char *path = for_all ? strdup(COOP_MACHINE_NODE_SOCKET) : coop_user_node_socket();
    Opening opening = *asked;
    opening.address = path ? path : "the node's socket";
    if (!path)
        return cannot_listen_in_private(&opening);
    if (!open_unix(&opening, path))
        return false;
    return !for_all || chmod(path, 0666) == 0 || cannot_listen(&opening, strerror(errno));
}

static bool open_address(const Opening *opening, const struct addrinfo *address, bool tls)
{
    Socket *own =
        check_exposure(opening, address->ai_addr, tls)
            ? add_socket(opening, socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))
            : NULL;
    if (!own)
        return false;
    own->tls = tls;
    setsockopt(own->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(own->fd, address->ai_addr, address->ai_addrlen) == 0 && listen(own->fd, BACKLOG) == 0)
        return true;
    cannot_listen(opening, strerror(errno));
    coop_close(&own->fd);
    opening->sockets->count--;
    return false;
}

/* "HOST:PORT" or "[V6]:PORT", maybe with a slash after it. A name may stand for several addresses, of which
 * this host may lack some: "localhost" without IPv6. */
static bool open_tcp(const Opening *opening, const char *authority, bool tls)
{
    const char *colon = strrchr(authority, ':');
    char *end = NULL;
    unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;
    if (!colon || colon == authority || end == colon + 1 || port > 65535 || end[*end == '/'])
        return cannot_listen(opening, "write it as http://HOST:PORT, such as http://127.0.0.1:7439");
    int bracket = authority[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    char service[8];
    snprintf(host, sizeof host, "%.*s", (int)(colon - authority) - 2 * bracket, authority + bracket);
    snprintf(service, sizeof service, "%lu", port);

    struct addrinfo *addresses = NULL;
    int result = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (result != 0)
        return cannot_listen(opening, gai_strerror(result));
    bool opened = false;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        opened |= open_address(opening, address, tls);
    freeaddrinfo(addresses);
    if (opened)
        coop_problem_clear(opening->problem);
    return opened;
}

static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool open_given(const Opening *opening)
{
    const char *rest = NULL;
    if ((rest = after(opening->address, "unix://")) || (rest = after(opening->address, "unix:")))
        return open_unix(opening, rest);
    if ((rest = after(opening->address, "http://")))
        return open_tcp(opening, rest, false);
    if ((rest = after(opening->address, "https://")))
        return open_tcp(opening, rest, true);
    if (strcmp(opening->address, NODE_ADDRESS) == 0)
        return open_node(opening);
    return cannot_listen(opening, "write unix:PATH, http://HOST:PORT, https://HOST:PORT or " NODE_ADDRESS);
}

/* With a certificate, the TCP sockets that systemd passes speak TLS. */
static bool adopt(const Opening *opening, int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    Socket *own = add_socket(opening, fd);
    if (!own)
        return false;
    if (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, 1) <= 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return cannot_listen(opening, "it is not a listening stream socket");
    own->tls = address.ss_family != AF_UNIX && opening->options->tls_cert;
    return check_exposure(opening, (struct sockaddr *)&address, own->tls);
}

static bool open_private(Opening *opening)
{
    AUTO_BYTES CoopBytes list = {0};
    for (const char *const *toolkit = opening->options->toolkits; *toolkit; toolkit++)
        coop_list_append(&list, *toolkit);
    const char *given = list.size ? list.data : getenv("COOPD_TOOLKIT");
    AUTO_BYTES CoopBytes environment = {0};
    AUTO_FREE char *path = !list.failed && coop_environment_capture(given, &environment)
                               ? coop_private_socket(&environment)
                               : NULL;
    opening->address = path ? path : "the private socket";
    if (!path)
        return cannot_listen_in_private(opening);
    if (!open_unix(opening, path))
        return false;
    opening->sockets->private_path = opening->sockets->items[opening->sockets->count - 1].path;
    return true;
}

/* A second daemon with a set-up still serves whoever names it. */
static void offer_to_jobs(const Opening *opening)
{
    Sockets *sockets = opening->sockets;
    unsigned count = sockets->count;
    if (open_node(opening))
        return;
    log_warning("this machine's jobs will not get this daemon's set-up: %s", opening->problem->detail);
    coop_problem_clear(opening->problem);
    while (sockets->count > count)
        close_socket(&sockets->items[--sockets->count]);
}

static bool open_default(Opening *opening)
{
    if (opening->options->cache.shared.url || opening->options->packs[0])
        offer_to_jobs(opening);
    return open_private(opening);
}

static bool is_local(const char *address)
{
    return after(address, "unix:") || strcmp(address, NODE_ADDRESS) == 0;
}

bool sockets_open(Sockets *sockets, const Options *options, CoopProblem *problem)
{
    Opening opening = {sockets, options, problem, "a socket from systemd"};
    for (int i = 0, passed = sd_listen_fds(true); i < passed; i++)
        if (!adopt(&opening, SD_LISTEN_FDS_START + i))
            return false;
    /* Unix sockets last, so that whoever waits for one to appear finds the ports open too. */
    for (int local = 0; local <= 1; local++)
        for (const char *const *address = options->listen; (opening.address = *address); address++)
            if (is_local(*address) == local && !open_given(&opening))
                return false;
    if (sockets->count == 0 && !open_default(&opening))
        return false;
    for (unsigned i = 0; i < sockets->count; i++)
        announce(&sockets->items[i]);
    return true;
}

void sockets_withdraw(Sockets *sockets)
{
    for (unsigned i = 0; i < sockets->count; i++)
        withdraw(&sockets->items[i]);
}

void sockets_close(Sockets *sockets)
{
    while (sockets->count > 0)
        close_socket(&sockets->items[--sockets->count]);
}
