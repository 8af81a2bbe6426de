/* The `options` of a link request: how to build the caller's own code. */
#pragma once

#include "proto/fields.h"
#include "server/compiler/job.h"

enum { LINK_MAX_DEFINES = 256, LINK_LONGEST_LINE = 4096 };

typedef struct LinkChoices {
    LinkOptions options;
    CoopBytes preamble;    /* the `defines`, as source to put in front of each cuda input */
    CoopBytes expressions; /* the `name_expressions`, each with a newline */
} LinkChoices;

/* Adds all but the preamble to `hasher`; that is hashed as part of the sources. */
bool link_options_parse(const CoopFields *request, LinkChoices *choices, CoopHasher *hasher);
void link_options_clear(LinkChoices *choices);
