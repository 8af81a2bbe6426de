#include "server/http/reply.h"

#include <stdio.h>
#include <string.h>

static const char *const media_types[] = {JSON_MEDIA_TYPE, "application/octet-stream",
                                          COOP_RECORD_MEDIA_TYPE};

static bool names_type(const char *range, size_t length, const char *type)
{
    return length == strlen(type) && strncasecmp(range, type, length) == 0;
}

static double quality_of(const char *range, size_t length)
{
    const char *weight = memmem(range, length, "q=", 2);
    return weight ? strtod(weight + 2, NULL) : 1;
}

/* The highest quality wins; then a type that is named over a wildcard; then the first. */
Representation representation_for(const char *accept)
{
    Representation best = AS_NOTHING_ACCEPTABLE;
    double best_quality = 0;
    if (!accept || !*accept)
        return AS_JSON;
    while (*(accept += strspn(accept, " \t,"))) {
        size_t length = strcspn(accept, " \t,;");
        size_t whole = strcspn(accept, ",");
        bool wildcard = names_type(accept, length, "*/*") || names_type(accept, length, "application/*");
        double quality = quality_of(accept, whole) * (wildcard ? 0.9999 : 1);
        for (Representation type = AS_JSON; type < AS_NOTHING_ACCEPTABLE; type++) {
            if (quality > best_quality && (wildcard || names_type(accept, length, media_types[type]))) {
                best = type;
                best_quality = quality;
            }
        }
        accept += whole;
    }
    return best;
}

void reply_add_header(Reply *reply, const char *name, const char *value)
{
    if (reply->response && MHD_add_response_header(reply->response, name, value) != MHD_YES)
        MHD_destroy_response(TAKE(reply->response));
}

Reply reply_text(unsigned status, const char *media_type, const char *text)
{
    if (!text)
        return (Reply){MHD_HTTP_SERVICE_UNAVAILABLE, NULL};
    Reply reply = {status,
                   MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY)};
    reply_add_header(&reply, MHD_HTTP_HEADER_CONTENT_TYPE, media_type);
    return reply;
}

Reply reply_problem(const CoopProblem *problem)
{
    AUTO_FREE char *json = coop_problem_print(problem);
    Reply reply = reply_text(coop_code_status(problem->code), "application/problem+json", json);
    if (reply.status == MHD_HTTP_SERVICE_UNAVAILABLE)
        reply_add_header(&reply, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    if (reply.status == MHD_HTTP_UNAUTHORIZED)
        reply_add_header(&reply, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    return reply;
}

/* The manifest is an object, and the payload becomes its last member. */
static struct MHD_Response *respond_with_json(const CoopRecord *record)
{
    const char *end = strrchr(record->manifest, '}');
    AUTO_BYTES CoopBytes json = {0};
    coop_bytes_reserve(&json, record->manifest_size + record->payload_size / 3 * 4 + 32);
    coop_bytes_append(&json, record->manifest, end ? (size_t)(end - record->manifest) : 0);
    coop_bytes_puts(&json, ",\"data\":\"");
    coop_base64_append(&json, record->payload, record->payload_size);
    coop_bytes_puts(&json, "\"}");
    struct MHD_Response *response =
        json.failed ? NULL : MHD_create_response_from_buffer(json.size, json.data, MHD_RESPMEM_MUST_FREE);
    if (response)
        json = (CoopBytes){0};
    return response;
}

static void release_record(void *record)
{
    coop_record_unref(record);
}

static struct MHD_Response *respond_with_bytes(CoopRecord *record, const char *bytes, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback_cls(size, (void *)bytes, release_record, record);
    if (response)
        coop_record_ref(record);
    return response;
}

Reply reply_artifact(const Answer *answer, Representation representation, double seconds)
{
    CoopRecord *record = answer->record;
    Reply reply = {
        MHD_HTTP_OK,
        representation == AS_JSON      ? respond_with_json(record)
        : representation == AS_PAYLOAD ? respond_with_bytes(record, record->payload, record->payload_size)
                                       : respond_with_bytes(record, record->bytes, record->size),
    };
    unsigned long microseconds = (unsigned long)(seconds * 1e6);
    char timing[64];
    snprintf(timing, sizeof timing, "total;dur=%lu.%03lu", microseconds / 1000, microseconds % 1000);
    reply_add_header(&reply, MHD_HTTP_HEADER_CONTENT_TYPE, media_types[representation]);
    reply_add_header(&reply, "Coop-Key", coop_digest_hex(&record->key).text);
    reply_add_header(&reply, "Coop-Cache", source_names[answer->source]);
    reply_add_header(&reply, "Server-Timing", timing);
    return reply;
}
