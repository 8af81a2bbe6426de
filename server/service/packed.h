/* Primitives from a pack. Another release may have made them, so their symbols and header are not those that
 * this daemon would plan, and only their manifest has them. */
#pragma once

#include "proto/record.h"
#include "server/service/request.h"

/* These return a new string, or NULL with the problem. */
/* It sets `max_registers` if the record has that, since another release may have chosen another block for a
 * row. */
char *packed_header(const CoopRecord *record, unsigned *max_registers, CoopProblem *problem);
/* The body of /v1/plan. A pack keeps no source, so that is this release's, under the pack's symbols. */
char *packed_describe(const CoopRecord *record, const Request *request, Arch arch, CoopProblem *problem);

/* If the problem is that nothing can be compiled, says first which packs lack the answer. */
void packed_explain_miss(const char *const *packs, bool were_searched, CoopProblem *problem);
