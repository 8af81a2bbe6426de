#include "server/compiler/worker/kernel_scan.h"

#include "proto/cxx_tokens.h"

#include <ctype.h>

static const char *next_token(const char *at)
{
    do
        at = coop_cxx_skip_blanks(coop_cxx_skip_token(at));
    while (*at == '\n' || coop_starts_with(at, "//"));
    return at;
}

static bool is_name(const char *at)
{
    return coop_cxx_begins_word(at) && !isdigit((unsigned char)*at);
}

static bool ends_declaration(const char *at)
{
    return !*at || *at == '{' || *at == ';' || coop_cxx_is_word(at, "__global__");
}

/* From an opening parenthesis. A name is the last word of two or more, before any default. */
static const char *read_params(const char *at, CoopBytes *names)
{
    const char *name = NULL;
    int words = 0;
    bool has_default = false;
    for (int depth = 0; !ends_declaration(at); at = next_token(at)) {
        depth += (strchr("(<[", *at) != NULL) - (strchr(")>]", *at) != NULL);
        has_default |= *at == '=';
        if (depth == 1 && !has_default && (is_name(at) || *at == '*')) {
            words++;
            name = is_name(at) && !coop_starts_with(at, "__restrict") ? at : NULL;
        }
        if (depth > 1 || (depth == 1 && *at != ','))
            continue;
        if (name && words > 1)
            coop_bytes_append(names, name, (size_t)(coop_cxx_skip_token(name) - name));
        coop_bytes_puts(names, "\n");
        if (depth < 1)
            break;
        words = 0;
        has_default = false;
    }
    return at;
}

/* Attributes have parentheses too, so the kernel's name is the last word that is followed by any. */
static const char *read_declaration(KernelScan *scan, const char *at, bool may_be_c)
{
    const char *name = NULL;
    AUTO_BYTES CoopBytes params = {0};
    while (!ends_declaration(at)) {
        const char *word = at;
        at = next_token(at);
        if (*at == '(' && is_name(word)) {
            name = word;
            coop_bytes_clear(&params);
            at = read_params(at, &params);
        }
    }
    AUTO_FREE char *key = name ? strndup(name, (size_t)(coop_cxx_skip_token(name) - name)) : NULL;
    char *kept =
        key && !coop_map_find(&scan->params, key) ? coop_map_slot(&scan->params, key, params.size + 1) : NULL;
    if (kept)
        memcpy(kept, coop_bytes_text(&params), params.size);
    if (kept && may_be_c)
        coop_bytes_printf(&scan->c_names, "%s\n", key);
    return at;
}

void kernel_scan(KernelScan *scan, const char *source)
{
    if (!strstr(source, "__global__"))
        return;
    bool may_be_c = strstr(source, "\"C\"");
    for (const char *at = source; *at;)
        at = coop_cxx_is_word(at, "__global__") ? read_declaration(scan, next_token(at), may_be_c)
                                                : next_token(at);
}
