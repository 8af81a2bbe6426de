/* A file of bearer tokens: one a line; blank lines, and lines that begin with #, are skipped. */
#pragma once

#include "proto/digest.h"
#include "proto/problem.h"

typedef struct Tokens {
    const char *option; /* that names the file */
    const char *path;   /* NULL if that is not given */
    CoopBytes digests;  /* only these are kept, and their equal length hides the tokens' own */
} Tokens;

/* Reads the file, if there is one. Leaves the tokens as they were on failure. */
bool tokens_load(Tokens *tokens, CoopProblem *problem);
void tokens_clear(Tokens *tokens);

/* These take the Authorization header, or NULL. */
bool tokens_read(const char *authorization, CoopDigest *digest);
/* Its time does not depend on which token matches, or how nearly. */
bool tokens_accept(const Tokens *tokens, const char *authorization);
