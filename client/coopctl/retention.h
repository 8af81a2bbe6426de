/* Whether the daemon keeps what `warm` had it compile. */
#pragma once

#include "client/coopctl/session.h"

/* Takes /v1/info from before and after, and the bytes of the records. Appends a line for each warning. */
void retention_check(const cJSON *before, const cJSON *after, double bytes, CoopBytes *warnings);
