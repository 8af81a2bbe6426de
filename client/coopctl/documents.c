#include "client/coopctl/documents.h"

#include <string.h>

/* Joining files leaves a byte-order mark at the start of each. */
static size_t skip_between(const char *text, size_t at)
{
    for (;;) {
        at += strspn(text + at, " \t\r\n");
        if (strncmp(text + at, "\xEF\xBB\xBF", 3) == 0)
            at += 3;
        else if (text[at] == '#' || strncmp(text + at, "//", 2) == 0)
            at += strcspn(text + at, "\r\n");
        else
            return at;
    }
}

/* Only finds where the brackets close. The parser judges all else. */
static size_t find_end(const char *text, size_t at, size_t size)
{
    if (text[at] != '{' && text[at] != '[')
        return size;
    bool in_string = false;
    for (size_t depth = 0; at < size; at++) {
        char c = text[at];
        if (in_string) {
            at += c == '\\';
            in_string = c != '"';
        } else if (c == '"') {
            in_string = true;
        } else if (c == '{' || c == '[') {
            depth++;
        } else if ((c == '}' || c == ']') && --depth == 0) {
            return at + 1;
        }
    }
    return size;
}

/* Not strcspn, since a crash can leave NULs in a line. */
static size_t find_line_end(const char *text, size_t at, size_t size)
{
    while (at < size && text[at] != '\n' && text[at] != '\r')
        at++;
    return at;
}

cJSON *documents_next(Documents *documents, CoopProblem *problem)
{
    char *text = documents->text;
    size_t start = skip_between(text, documents->offset);
    if (start == documents->size)
        return NULL;
    for (; documents->counted < start; documents->counted++)
        documents->line += text[documents->counted] == '\n';
    if (start >= documents->limit)
        documents->limit = documents->by_line ? find_line_end(text, start, documents->size) : documents->size;
    size_t end = documents->offset = find_end(text, start, documents->limit);
    cJSON *json = coop_json_parse(text + start, end - start, problem);
    if (json || problem->code != COOP_CODE_INVALID_JSON)
        return json;
    if (documents->by_line) {
        documents->offset = documents->limit;
        return NULL;
    }

    /* Once more, with blanks in front, for the true position. */
    for (size_t i = 0; i < start; i++)
        text[i] = text[i] == '\n' ? '\n' : ' ';
    cJSON_Delete(coop_json_parse(text, end, problem));
    return NULL;
}
