/* A request list: the requests to compile ahead of time.
 *
 *   list = entry, any number of times; between them, lines that begin with # or // are comments
 *   entry     = [entry, ...]  |  {fields, "sweep": {field: [value, ...], ...}, "requests": entry}
 *
 * "sweep" and "requests" are optional. A sweep repeats its object for every combination of values. An object
 * with "requests" is a group, whose fields are defaults for what it holds; one without is a request.
 *
 * In a file whose name ends in .jsonl each entry is on one line, and a line that is not JSON is passed over
 * with a warning: many processes append to a trace, and a full disk cuts lines short. In any other file, such
 * a fault is an error. */
#pragma once

#include "client/coopctl/session.h"

enum {
    REQUEST_LIST_MAX_REQUESTS = 100000,
    REQUEST_LIST_MAX_FILE = 512 << 20,
    REQUEST_LIST_MAX_EXPANDED = 1024 << 20
};

typedef struct Entry {
    char *json;
    const char *path;
    size_t line;   /* where its outermost list or object begins */
    size_t number; /* its place in the request list */
    char arch[16];
} Entry;

typedef struct RequestList {
    Entry *entries; /* distinct */
    size_t count;
    size_t bad_lines; /* that were passed over */
} RequestList;

#define AUTO_REQUEST_LIST AUTO(request_list_clear)

/* Reads the words of `arguments` from `first_word` on as files, and lets its fields replace theirs.
 * Appends a line to `warnings` for what it passes over. */
CoopError *request_list_read(const Arguments *arguments, size_t first_word, RequestList *list,
                             CoopBytes *warnings);
void request_list_clear(RequestList *list);
