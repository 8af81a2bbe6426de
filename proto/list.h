/* Lists in variables and settings. Commas separate the items, and "\," is a comma within one. */
#pragma once

#include "proto/bytes.h"

/* Cuts the next non-empty item, less its surrounding space, out of `*rest`. NULL at the end. */
char *coop_list_next(char **rest);
void coop_list_append(CoopBytes *list, const char *item);
