#include "server/compiler/worker/include_scan.h"

#include "server/compiler/worker/cxx_tokens.h"

/* The bound keeps a line of unclosed operands from taking quadratic time. */
static bool read_operand(const char *at, Include *include)
{
    enum { LONGEST_OPERAND = 4096 };
    if (*at != '"' && *at != '<')
        return false;
    char closer = *at == '"' ? '"' : '>';
    const char *end = at + 1;
    while (*end && *end != closer && *end != '\n' && end - at < LONGEST_OPERAND)
        end++;
    *include = (Include){closer == '"' ? INCLUDE_QUOTED : INCLUDE_ANGLED, at, end + 1};
    return *end == closer;
}

static bool read_directive(const char *hash, Include *include)
{
    const char *word = cxx_skip_blanks(hash + 1);
    if (!cxx_is_word(word, "include"))
        return false;
    const char *operand = cxx_skip_blanks(cxx_skip_token(word));
    if (!cxx_begins_word(operand))
        return read_operand(operand, include);
    *include = (Include){INCLUDE_BY_MACRO, word, cxx_skip_token(word)};
    return true;
}

static bool read_test(const char *word, Include *include)
{
    const char *bracket = cxx_skip_blanks(cxx_skip_token(word));
    return *bracket == '(' && read_operand(cxx_skip_blanks(bracket + 1), include);
}

bool include_next(const char **cursor, Include *include)
{
    /* After an earlier find the line has begun, but there a '#' would be an error anyway. */
    bool line_begins = true;
    for (const char *at = *cursor; *(at = cxx_skip_blanks(at)); at = cxx_skip_token(at)) {
        if ((*at == '#' && line_begins && read_directive(at, include)) ||
            (cxx_is_word(at, "__has_include") && read_test(at, include))) {
            *cursor = include->end;
            return true;
        }
        line_begins = *at == '\n';
    }
    return false;
}
