/* TLS for rediss://. hiredis carries the bytes, but it checks no host name and keeps no deadline, so the
 * handshake is made here.
 *
 * A certificate must come from a trusted authority, and be for the host that was dialled. Where that is an IP
 * address, a certificate for a host name of the URL will do too: a Cluster tells of its nodes by address
 * unless it is set otherwise, and they often share the certificate of the name that clients are given. */
#pragma once

#include "server/cache/shared/redis_address.h"

#include <hiredis/hiredis.h>
#include <openssl/ssl.h>

typedef struct RedisTls RedisTls;

/* Trusts the authorities in SSL_CERT_FILE, or else the system's. Refuses `scheme` if hiredis has no TLS. */
RedisTls *redis_tls_new(const char *scheme, const RedisSeeds *seeds, CoopProblem *problem);
void redis_tls_free(RedisTls *tls);

/* Secures a connected context that does not block. The context owns the result. After a failure nothing may
 * be sent. */
SSL *redis_tls_start(const RedisTls *tls, redisContext *context, const RedisAddress *address,
                     uint64_t deadline_ms, CoopProblem *problem);

/* After a read or a write has failed: the reason that TLS gives, which hiredis drops, or NULL. */
const char *redis_tls_failure(SSL *ssl);
