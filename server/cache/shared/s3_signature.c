#include "server/cache/shared/s3_signature.h"

#include "proto/bytes.h"

#include <openssl/hmac.h>
#include <stdio.h>
#include <string.h>

#define ALGORITHM "AWS4-HMAC-SHA256"

static bool hmac(const void *key, size_t key_size, const char *text, CoopDigest *result)
{
    return HMAC(EVP_sha256(), key, (int)key_size, (const uint8_t *)text, strlen(text), result->bytes, NULL);
}

/* A chain of HMACs, each keyed with the one before: of every part of the scope, and then of the text. */
static bool sign(const char *secret, const char *day, const char *region, const char *text,
                 CoopDigest *signature)
{
    char first_key[sizeof "AWS4" + SECRET_SIZE];
    snprintf(first_key, sizeof first_key, "AWS4%s", secret);
    if (!hmac(first_key, strlen(first_key), day, signature))
        return false;
    const char *rest[] = {region, "s3", "aws4_request", text};
    for (size_t i = 0; i < COUNT_OF(rest); i++) {
        CoopDigest key = *signature;
        if (!hmac(key.bytes, sizeof key.bytes, rest[i], signature))
            return false;
    }
    return true;
}

char *s3_signed_headers(const S3Request *request, const Credentials *credentials)
{
    struct tm utc;
    char day[sizeof "YYYYMMDD"], moment[sizeof "YYYYMMDDTHHMMSSZ"];
    gmtime_r(&request->time, &utc);
    strftime(day, sizeof day, "%Y%m%d", &utc);
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", &utc);
    CoopHex body = coop_digest_hex(&request->body);

    /* They are sent in the form that is signed: in lower case and in order, with no space after the colon. */
    AUTO_BYTES CoopBytes headers = {0};
    const char *names = "host;x-amz-content-sha256;x-amz-date";
    coop_bytes_printf(&headers, "host:%s\nx-amz-content-sha256:%s\nx-amz-date:%s\n", request->host, body.text,
                      moment);
    if (credentials->token[0]) {
        names = "host;x-amz-content-sha256;x-amz-date;x-amz-security-token";
        coop_bytes_printf(&headers, "x-amz-security-token:%s\n", credentials->token);
    }
    if (headers.failed)
        return NULL;

    AUTO_FREE char *canonical =
        coop_format("%s\n%s\n\n%s\n%s\n%s", request->method, request->path, headers.data, names, body.text);
    AUTO_FREE char *scope = coop_format("%s/%s/s3/aws4_request", day, request->region);
    if (!canonical || !scope)
        return NULL;
    CoopDigest digest = coop_digest(canonical, strlen(canonical)), signature;
    AUTO_FREE char *text =
        coop_format(ALGORITHM "\n%s\n%s\n%s", moment, scope, coop_digest_hex(&digest).text);
    if (!text || !sign(credentials->password, day, request->region, text, &signature))
        return NULL;
    return coop_format("%sAuthorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s\n",
                       headers.data, credentials->user, scope, names, coop_digest_hex(&signature).text);
}
