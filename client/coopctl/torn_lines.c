#include "client/coopctl/torn_lines.h"

#include "proto/json.h"

#include <string.h>

static bool is_escaped(const char *line, const char *at)
{
    bool escaped = false;
    while (at > line && *--at == '\\')
        escaped = !escaped;
    return escaped;
}

/* Where the object that ends the line begins, or NULL. From the end, as the start may be cut inside a string.
 */
static const char *last_object(const char *line, const char *end)
{
    if (end == line || end[-1] != '}')
        return NULL;
    bool in_string = false;
    size_t depth = 0;
    for (const char *at = end; at-- > line;) {
        if (*at == '"' && !is_escaped(line, at))
            in_string = !in_string;
        else if (!in_string && *at == '}')
            depth++;
        else if (!in_string && *at == '{' && --depth == 0)
            return at;
    }
    return NULL;
}

/* Every traced request names its architecture, and no object within one does. */
static bool is_request(const char *start, const char *end)
{
    CoopProblem problem = {0};
    AUTO_JSON cJSON *json = coop_json_parse(start, (size_t)(end - start), &problem);
    return problem.code == COOP_CODE_OUT_OF_MEMORY || coop_json_text(json, "arch") != NULL;
}

/* How many bytes at the start of the line are torn. */
static size_t torn_length(const char *line, const char *end)
{
    const char *object = last_object(line, end);
    if (object == line)
        return 0;
    if (!object || !is_request(object, end))
        return (size_t)(end - line);
    /* Two whole requests may share a line. */
    return last_object(line, object) == line ? 0 : (size_t)(object - line);
}

static const char *end_of(const char *line)
{
    return line + strcspn(line, "\r\n");
}

static const char *after(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

/* The library begins each line with a brace, and puts no space after a name. People do otherwise. */
static bool is_trace(const char *text)
{
    bool has_request = false;
    for (const char *line = text; *line; line = after(line)) {
        const char *end = end_of(line);
        const char *colon = memchr(line, ':', (size_t)(end - line));
        if (end > line && (*line != '{' || (colon && colon[1] == ' ')))
            return false;
        const char *object = has_request ? NULL : last_object(line, end);
        has_request |= object && is_request(object, end);
    }
    return has_request;
}

void torn_lines_blank(char *text, void (*warn)(void *context, size_t line), void *context)
{
    if (!is_trace(text))
        return;
    size_t number = 1;
    for (char *line = text; *line; line += after(line) - line, number++) {
        size_t torn = torn_length(line, end_of(line));
        memset(line, ' ', torn);
        if (torn)
            warn(context, number);
    }
}
