/* One run of coopctl: its arguments, its client and where its report goes. */
#pragma once

#include "client/coopctl/arguments.h"
#include "proto/json.h"

typedef struct Session {
    Arguments arguments;
    bool json;
    bool starts_daemon;
    bool failed; /* the report itself says what is wrong; the exit status is to agree */
    FILE *report;
    CoopClient *client; /* NULL until session_connect */
} Session;

CoopError *session_connect(Session *session);
/* The JSON of a route such as "/v1/info". */
CoopError *session_get(Session *session, const char *path, cJSON **json);
/* The /v1/info of one endpoint, through a session that has not connected. */
CoopError *session_info_of(Session separate, const char *endpoint, cJSON **info);

/* Prints `json` as the report. NULL means that memory ran out while it was built. */
CoopError *session_print_json(Session *session, const cJSON *json);
CoopError *session_print_writer(Session *session, const CoopJsonWriter *writer);

/* In both, "-" is the standard stream. A regular file is replaced whole or not at all. */
CoopError *read_input(const char *path, size_t limit, CoopBytes *bytes);
CoopError *write_output(const char *path, const void *data, size_t size);
/* "cannot VERB PATH: " and errno's text. */
CoopError *error_file(const char *verb, const char *path);

/* A member as text: "" if it is absent. */
const char *member_text(const cJSON *object, const char *name);
/* 0 if it is absent. */
double member_number(const cJSON *object, const char *name);
/* A value without JSON's quotes, and a list joined by `separator`. */
void print_value(FILE *out, const cJSON *value, const char *separator);

/* Returned by value, to stand in an argument list. */
typedef struct Phrase {
    char text[32];
} Phrase;

Phrase phrase_size(double bytes);
Phrase phrase_duration(double seconds);
/* "1 record", "2 records". */
Phrase phrase_count(size_t count, const char *noun);
