/* Reads a text that holds JSON documents one after another, as JSON Lines does. */
#pragma once

#include "proto/json.h"

typedef struct Documents {
    char *text; /* followed by a NUL; unless `by_line`, an error overwrites what has been read */
    size_t size;
    bool by_line; /* no document goes past the end of its line, so reading can go on after a bad one */
    size_t offset;
    size_t limit;   /* where the last document had to end */
    size_t counted; /* lines are counted up to here */
    size_t line;    /* the last document began on this one, counted from 0 */
} Documents;

/* NULL at the end, or with `problem` set. A problem gives the line and column within the whole text.
 * With `by_line` it gives them within the document instead, and the next call reads from the next line. */
cJSON *documents_next(Documents *documents, CoopProblem *problem);
