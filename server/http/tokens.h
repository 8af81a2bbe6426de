/* The bearer tokens of --token-file: one a line; blank lines, and lines that begin with #, are skipped. */
#pragma once

#include "proto/digest.h"
#include "proto/problem.h"

typedef struct Tokens {
    CoopBytes digests; /* only these are kept, and their equal length hides the tokens' own */
} Tokens;

/* Leaves the tokens as they were on failure. */
bool tokens_load(Tokens *tokens, const char *path, CoopProblem *problem);
void tokens_clear(Tokens *tokens);

/* These take the Authorization header, or NULL. */
bool tokens_read(const char *authorization, CoopDigest *digest);
/* Its time does not depend on which token matches, or how nearly. */
bool tokens_accept(const Tokens *tokens, const char *authorization);
