/* AWS Signature Version 4 for a request to S3 that has no query.
 *
 * libcurl can sign too, but the releases in RHEL 9 and Ubuntu 22.04 get a port or a session token wrong. */
#pragma once

#include "proto/digest.h"
#include "server/cache/shared/secrets.h"

#include <time.h>

typedef struct S3Request {
    const char *method;
    const char *host; /* with its port, unless that is the scheme's own */
    const char *path; /* exactly as it is sent */
    const char *region;
    CoopDigest body;
    time_t time;
} S3Request;

/* The headers to send, Host and Authorization among them, each ending in '\n'. NULL without memory. */
char *s3_signed_headers(const S3Request *request, const Credentials *credentials);
