#include "server/cache/shared/redis_tls.h"

#include "server/cache/shared/clock.h"
#include "server/cache/shared/secrets.h"
#include "server/cache/shared/url.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

#ifdef HAVE_HIREDIS_SSL
#include <hiredis/hiredis_ssl.h>
enum { HIREDIS_HAS_TLS = true };
#else
enum { HIREDIS_HAS_TLS = false };
/* Never reached, since redis_tls_new refuses. It lets every build compile and check the rest of this file. */
#define redisInitiateSSL(context, ssl) ((void)(context), REDIS_ERR)
#endif

#define PLAIN_SERVER_HINT "; a server without TLS takes redis://"

struct RedisTls {
    SSL_CTX *settings;
    RedisAddress named[MOST_REDIS_SEEDS]; /* the seeds that are not IP addresses */
    size_t named_count;
};

static bool is_ip_address(const char *host)
{
    struct in6_addr bytes;
    return inet_pton(AF_INET, host, &bytes) == 1 || inet_pton(AF_INET6, host, &bytes) == 1;
}

/* Certificates and SNI leave out the last dot of an absolute name. */
static RedisAddress without_last_dot(RedisAddress address)
{
    size_t length = strlen(address.host);
    if (length > 1 && address.host[length - 1] == '.')
        address.host[length - 1] = '\0';
    return address;
}

static bool load_authorities(SSL_CTX *settings, CoopProblem *problem)
{
    const char *file = variable_value("SSL_CERT_FILE");
    ERR_clear_error();
    if (file ? SSL_CTX_load_verify_locations(settings, file, NULL)
             : SSL_CTX_set_default_verify_paths(settings))
        return true;
    if (!file)
        return coop_fail_memory(problem);
    unsigned long error = ERR_peek_error();
    return coop_fail(problem, COOP_CODE_INVALID_VALUE, "SSL_CERT_FILE %s: %s", file,
                     ERR_GET_LIB(error) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(error))
                                                       : "it is not a file of PEM certificates");
}

static bool configure(RedisTls *tls, const RedisSeeds *seeds, CoopProblem *problem)
{
    for (size_t i = 0; i < seeds->count; i++)
        if (!is_ip_address(seeds->addresses[i].host))
            tls->named[tls->named_count++] = without_last_dot(seeds->addresses[i]);

    tls->settings = SSL_CTX_new(TLS_client_method());
    if (!tls->settings)
        return coop_fail(problem, COOP_CODE_INTERNAL, "--shared: OpenSSL cannot be set up for TLS");
    if (SSL_CTX_get_min_proto_version(tls->settings) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(tls->settings, TLS1_2_VERSION);
    SSL_CTX_set_verify(tls->settings, SSL_VERIFY_PEER, NULL);
    /* So that a write never waits for a read. */
    SSL_CTX_set_options(tls->settings, SSL_OP_NO_RENEGOTIATION);
    /* As for libcurl, a trusted authority need not be a root. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls->settings), X509_V_FLAG_PARTIAL_CHAIN);
    return load_authorities(tls->settings, problem);
}

RedisTls *redis_tls_new(const char *scheme, const RedisSeeds *seeds, CoopProblem *problem)
{
    if (!HIREDIS_HAS_TLS) {
        refuse_url(problem,
                   "%s:// needs TLS, and this coopd was built with a hiredis that has none; use the wheel or "
                   "the container, or build with hiredis_ssl",
                   scheme);
        return NULL;
    }
    RedisTls *tls = calloc(1, sizeof *tls);
    if (!tls) {
        coop_fail_memory(problem);
        return NULL;
    }
    if (configure(tls, seeds, problem))
        return tls;
    redis_tls_free(tls);
    return NULL;
}

void redis_tls_free(RedisTls *tls)
{
    if (tls)
        SSL_CTX_free(tls->settings);
    free(tls);
}

/* SNI, which may not be an IP address. */
static bool announce_name(const RedisTls *tls, SSL *ssl, const RedisAddress *address)
{
    if (!is_ip_address(address->host))
        return SSL_set_tlsext_host_name(ssl, without_last_dot(*address).host);
    if (tls->named_count > 0)
        return SSL_set_tlsext_host_name(ssl, tls->named[0].host);
    return true;
}

static bool fail_handshake(const SSL *ssl, const RedisAddress *address, CoopProblem *problem)
{
    int system_error = errno;
    long verdict = SSL_get_verify_result(ssl);
    bool unknown = verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
                   verdict == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN ||
                   verdict == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY;
    if (verdict != X509_V_OK)
        return redis_fail(problem, address, "its certificate is not trusted: %s%s",
                          X509_verify_cert_error_string(verdict),
                          unknown ? "; name its authority in SSL_CERT_FILE" : "");

    const char *why = ERR_reason_error_string(ERR_peek_last_error());
    if (!why)
        why = system_error ? strerror(system_error) : "it closed the connection";
    bool spoke_tls = SSL_get_state(ssl) != TLS_ST_CW_CLNT_HELLO || SSL_get_shutdown(ssl);
    return redis_fail(problem, address, "the TLS handshake failed: %s%s", why,
                      spoke_tls ? "" : PLAIN_SERVER_HINT);
}

static bool finish_handshake(SSL *ssl, const RedisAddress *address, uint64_t deadline_ms,
                             CoopProblem *problem)
{
    for (;;) {
        errno = 0;
        int error = SSL_get_error(ssl, SSL_connect(ssl));
        if (error == SSL_ERROR_NONE)
            return true;
        if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
            return fail_handshake(ssl, address, problem);
        if (!wait_for_socket(SSL_get_fd(ssl), error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline_ms))
            return redis_fail(problem, address, "no TLS handshake in time" PLAIN_SERVER_HINT);
    }
}

static bool has_name(X509 *certificate, const char *name)
{
    return X509_check_host(certificate, name, 0, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, NULL) == 1;
}

static bool is_for(const RedisTls *tls, X509 *certificate, const RedisAddress *address)
{
    if (!is_ip_address(address->host))
        return has_name(certificate, without_last_dot(*address).host);
    for (size_t i = 0; i < tls->named_count; i++)
        if (has_name(certificate, tls->named[i].host))
            return true;
    return X509_check_ip_asc(certificate, address->host, 0) == 1;
}

static bool check_name(const RedisTls *tls, const SSL *ssl, const RedisAddress *address, CoopProblem *problem)
{
    X509 *certificate = SSL_get_peer_certificate(ssl);
    bool matches = certificate && is_for(tls, certificate, address);
    X509_free(certificate);
    if (!matches)
        return redis_fail(problem, address, "its certificate is not for %s", address->host);
    return true;
}

SSL *redis_tls_start(const RedisTls *tls, redisContext *context, const RedisAddress *address,
                     uint64_t deadline_ms, CoopProblem *problem)
{
    SSL *ssl = SSL_new(tls->settings);
    if (!ssl || !announce_name(tls, ssl, address)) {
        SSL_free(ssl);
        coop_fail_memory(problem);
        return NULL;
    }
    /* This begins the handshake. hiredis takes `ssl` only if it succeeds. */
    if (redisInitiateSSL(context, ssl) != REDIS_OK) {
        fail_handshake(ssl, address, problem);
        SSL_free(ssl);
        return NULL;
    }
    if (!finish_handshake(ssl, address, deadline_ms, problem))
        return NULL;
    return check_name(tls, ssl, address, problem) ? ssl : NULL;
}

const char *redis_tls_failure(SSL *ssl)
{
    /* In TLS 1.3 a server refuses a client after the handshake, so a write can fail with its alert unread. */
    char byte;
    if (!ERR_peek_last_error())
        SSL_peek(ssl, &byte, 1);
    return ERR_reason_error_string(ERR_peek_last_error());
}
