/* Finds where C++ source names a header, outside its comments and literals. */
#pragma once

#include "proto/base.h"

typedef enum IncludeForm { INCLUDE_QUOTED, INCLUDE_ANGLED, INCLUDE_BY_MACRO } IncludeForm;

/* The operand of #include or __has_include, with its quotes or brackets. For INCLUDE_BY_MACRO, which only a
 * directive can be, it is the word "include" instead. */
typedef struct Include {
    IncludeForm form;
    const char *start, *end;
} Include;

/* Finds the next one from `*cursor` on, and moves the cursor past it. */
bool include_next(const char **cursor, Include *include);
