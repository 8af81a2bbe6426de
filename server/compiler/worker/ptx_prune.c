#include "server/compiler/worker/ptx_prune.h"

#include "server/compiler/worker/ptx_functions.h"

typedef struct Variable {
    const char *name;
    size_t length;
    const char *line;
    unsigned mentions;
} Variable;

/* By the outermost namespace in the mangled name, not counting those that stand for internal linkage. */
static bool is_library_name(const char *name)
{
    static const char *const namespaces[] = {"3cub",      "4cuda", "6thrust", "4coop", "16coopd_signatures",
                                             "2nv6target"};
    const char *end = name + ptx_name_length(name);
    for (const char *part = name + strlen("_ZN"); part < end;) {
        for (size_t i = 0; i < COUNT_OF(namespaces); i++)
            if (coop_starts_with(part, namespaces[i]))
                return true;
        char *word = NULL;
        size_t length = strtoul(part, &word, 10);
        if (length == 0 || length > (size_t)(end - word) ||
            !(coop_starts_with(word, "_INTERNAL_") || coop_starts_with(word, "_GLOBAL__N_")))
            return false;
        part = word + length;
    }
    return false;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end != '\0');
}

static void find_variables(const char *ptx, CoopBytes *variables)
{
    for (const char *line = ptx; *line; line = next_line(line)) {
        size_t length = strcspn(line, "\n");
        if ((!coop_starts_with(line, ".weak .global ") && !coop_starts_with(line, ".global ")) ||
            line[length - 1] != ';')
            continue;
        const char *name = memmem(line, strcspn(line, "=\n"), " _ZN", strlen(" _ZN"));
        if (name && is_library_name(++name))
            coop_bytes_append(variables, &(Variable){name, ptx_name_length(name), line, 0}, sizeof(Variable));
    }
}

static int by_name(const void *left, const void *right)
{
    const Variable *a = left;
    const Variable *b = right;
    return a->length != b->length ? (a->length > b->length) - (a->length < b->length)
                                  : memcmp(a->name, b->name, a->length);
}

static int by_line(const void *left, const void *right)
{
    const Variable *a = left;
    const Variable *b = right;
    return (a->line > b->line) - (a->line < b->line);
}

void ptx_prune(const char *ptx, CoopBytes *pruned)
{
    AUTO_BYTES CoopBytes found = {0};
    find_variables(ptx, &found);
    Variable *variables = (Variable *)found.data;
    size_t count = found.failed ? 0 : found.size / sizeof(Variable);
    if (count > 0) {
        qsort(variables, count, sizeof *variables, by_name);
        for (Variable mention = {ptx, 0, NULL, 0};
             (mention.name = strstr(mention.name + mention.length, "_ZN"));) {
            mention.length = ptx_name_length(mention.name);
            Variable *variable = bsearch(&mention, variables, count, sizeof *variables, by_name);
            if (variable)
                variable->mentions++;
        }
        qsort(variables, count, sizeof *variables, by_line);
    }
    for (size_t i = 0; i < count; i++) {
        if (variables[i].mentions != 1)
            continue;
        coop_bytes_append(pruned, ptx, (size_t)(variables[i].line - ptx));
        ptx = next_line(variables[i].line);
    }
    coop_bytes_puts(pruned, ptx);
    pruned->failed |= found.failed;
}
