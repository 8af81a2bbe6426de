#include "server/http/tokens.h"

#include "proto/host/files.h"
#include "proto/utf8.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <string.h>

enum { LARGEST_FILE = 1 << 20 };

static const char SPACE[] = " \t\r";

/* The length of the one word in `*text`, which is moved to its start; SIZE_MAX if there is more than that. */
static size_t sole_word(const char **text)
{
    *text += strspn(*text, SPACE);
    size_t length = strcspn(*text, SPACE);
    return (*text)[length + strspn(*text + length, SPACE)] ? SIZE_MAX : length;
}

static bool read_lines(const Tokens *tokens, char *text, CoopBytes *digests, CoopProblem *problem)
{
    text += coop_utf8_mark_size(text, strlen(text));
    unsigned number = 1;
    for (const char *line; (line = strsep(&text, "\n")); number++) {
        size_t length = sole_word(&line);
        if (length == 0 || line[0] == '#')
            continue;
        if (length == SIZE_MAX)
            return coop_fail(problem, COOP_CODE_INVALID_VALUE, "%s: line %u of %s has a space in its token",
                             tokens->option, number, tokens->path);
        CoopDigest digest = coop_digest(line, length);
        coop_bytes_append(digests, &digest, sizeof digest);
    }
    if (digests->failed)
        return coop_fail_memory(problem);
    if (digests->size > 0)
        return true;
    return coop_fail(problem, COOP_CODE_INVALID_VALUE, "%s: %s holds no token", tokens->option, tokens->path);
}

bool tokens_load(Tokens *tokens, CoopProblem *problem)
{
    const char *path = tokens->path;
    if (!path)
        return true;
    AUTO_BYTES CoopBytes text = {0};
    AUTO_BYTES CoopBytes digests = {0};
    if (!coop_read_file(path, LARGEST_FILE, &text))
        return coop_fail(problem, COOP_CODE_INVALID_VALUE, "%s: cannot read %s: %s", tokens->option, path,
                         strerror(errno));
    text.data[text.size] = '\0';
    bool valid = strlen(text.data) == text.size
                     ? read_lines(tokens, text.data, &digests, problem)
                     : coop_fail(problem, COOP_CODE_INVALID_VALUE, "%s: %s is not text; save it as UTF-8",
                                 tokens->option, path);
    OPENSSL_cleanse(text.data, text.size);
    if (valid) {
        tokens_clear(tokens);
        tokens->digests = digests;
        digests = (CoopBytes){0};
    }
    return valid;
}

void tokens_clear(Tokens *tokens)
{
    coop_bytes_clear(&tokens->digests);
}

bool tokens_read(const char *authorization, CoopDigest *digest)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, sizeof scheme - 1) != 0)
        return false;
    const char *token = authorization + sizeof scheme - 1;
    size_t length = sole_word(&token);
    if (length == SIZE_MAX)
        return false;
    *digest = coop_digest(token, length);
    return true;
}

bool tokens_accept(const Tokens *tokens, const char *authorization)
{
    CoopDigest offered;
    if (!tokens_read(authorization, &offered))
        return false;
    bool accepted = false;
    for (size_t at = 0; at < tokens->digests.size; at += sizeof offered)
        accepted |= CRYPTO_memcmp(tokens->digests.data + at, &offered, sizeof offered) == 0;
    return accepted;
}
