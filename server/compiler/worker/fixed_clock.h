/* A key has one payload at any hour, so __DATE__ and __TIME__ give the start of 1970. NVRTC lets neither be
 * defined, and so they are renamed in the text. */
#pragma once

#include "server/compiler/job.h"

void fixed_clock_define(OptionList *options);
/* A new string, or NULL without memory. */
char *fixed_clock_rename(const char *text);
