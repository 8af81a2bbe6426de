/* Chooses how to send an artifact from a request's Accept headers, as RFC 9110 says. */
#pragma once

#include "proto/base.h"

#define JSON_MEDIA_TYPE "application/json"

typedef enum Representation { AS_JSON, AS_PAYLOAD, AS_RECORD, AS_NOTHING_ACCEPTABLE } Representation;

extern const char *const media_types[AS_NOTHING_ACCEPTABLE];

/* Starts zeroed. For each representation, the most specific range that covers it. */
typedef struct Accept {
    unsigned ranges;
    struct {
        unsigned specificity; /* 0 if none does */
        unsigned place;
        double quality;
    } best[AS_NOTHING_ACCEPTABLE];
} Accept;

/* Takes one header's value. */
void accept_add(Accept *accept, const char *value);
/* The highest quality wins; then a type that is named over a wildcard; then the first. */
Representation accept_choose(const Accept *accept);
