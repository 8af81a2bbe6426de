#include "server/compiler/worker/includes.h"

#include "proto/path.h"
#include "server/compiler/worker/include_scan.h"
#include "server/compiler/worker/toolkit_includes.h"

typedef struct Header {
    const char *name;
    char *plain_name;     /* normalised */
    char *path;           /* normalised */
    const char *known_as; /* to NVRTC */
} Header;

typedef struct Resolver {
    Header headers[LINK_MAX_INPUTS + 1]; /* with coop.h */
    unsigned count;
    HeaderSet *set;
    bool failed;
} Resolver;

bool link_input_is_source(const LinkInput *input)
{
    return input->type == INPUT_CUDA || input->type == INPUT_HEADER;
}

static const Header *named(const Resolver *resolver, const char *name)
{
    for (const Header *header = resolver->headers; header < resolver->headers + resolver->count; header++)
        if (strcmp(header->name, name) == 0 || strcmp(header->known_as, name) == 0)
            return header;
    return NULL;
}

/* Beside the including file first, if it is quoted. Then by name, as if in a directory given with -I. */
static const Header *find(Resolver *resolver, const LinkInput *includer, const char *operand, bool quoted)
{
    AUTO_FREE char *beside = coop_path_beside(includer->path, operand);
    AUTO_FREE char *plain = coop_path_beside("", operand);
    resolver->failed |= !beside || !plain;
    if (resolver->failed)
        return NULL;
    const Header *end = resolver->headers + resolver->count;
    const Header *exact = named(resolver, operand);
    if (exact && (!quoted || strcmp(exact->path, beside) == 0))
        return exact;
    for (const Header *header = resolver->headers; quoted && header < end; header++)
        if (strcmp(header->path, beside) == 0)
            return header;
    for (const Header *header = resolver->headers; !exact && header < end; header++)
        if (strcmp(header->plain_name, plain) == 0)
            return header;
    return exact;
}

/* What a macro names is not known here, so every header in the includer's directory is offered under the name
 * that it has from there. Returns such a name if it already means another header. */
static const char *offer_neighbours(Resolver *resolver, const LinkInput *includer)
{
    AUTO_FREE char *directory = coop_path_beside(includer->path, "");
    resolver->failed |= !directory;
    size_t length = directory ? strlen(directory) : 0;
    for (const Header *header = resolver->headers; header < resolver->headers + resolver->count; header++) {
        if (length && (strncmp(header->path, directory, length) != 0 || header->path[length] != '/'))
            continue;
        const char *nearby = header->path + length + (length > 0);
        const Header *other = named(resolver, nearby);
        if (other && other != header)
            return nearby;
        AUTO_FREE char *forward = other ? NULL : coop_format("#include \"%s\"\n", header->known_as);
        const char *offered = header_set_find(resolver->set, nearby);
        if (forward && offered && strcmp(offered, forward) != 0)
            return nearby;
        if (!other && !offered)
            resolver->failed |= !forward || !header_set_add(resolver->set, nearby, TAKE(forward));
    }
    return NULL;
}

static void rewrite(Resolver *resolver, LinkInput *input)
{
    CoopBytes text = {0};
    const char *copied = input->data;
    const char *ambiguous = NULL;
    bool offered = false;
    Include include;
    for (const char *cursor = input->data; include_next(&cursor, &include); copied = include.end) {
        size_t length = (size_t)(include.end - include.start);
        coop_bytes_append(&text, copied, (size_t)(include.start - copied));
        const Header *header = NULL;
        if (include.form != INCLUDE_BY_MACRO) {
            AUTO_FREE char *operand = strndup(include.start + 1, length - 2);
            resolver->failed |= !operand;
            header = operand ? find(resolver, input, operand, include.form == INCLUDE_QUOTED) : NULL;
        } else if (!offered) {
            ambiguous = offer_neighbours(resolver, input);
            offered = true;
        }
        /* As a directive, so that it counts only where the #include would. */
        if (include.form == INCLUDE_BY_MACRO && ambiguous)
            coop_bytes_printf(&text,
                              "error \"%s\" could be either of two inputs here, so write out the header that "
                              "this macro names:",
                              ambiguous);
        else if (header)
            coop_bytes_printf(&text, "\"%s\"", header->known_as);
        else
            coop_bytes_append(&text, include.start, length);
    }
    coop_bytes_puts(&text, copied);
    resolver->failed |= text.failed;
    input->data = coop_bytes_text(&text);
    input->size = text.size;
}

static bool includes_by_macro(const LinkInput *inputs, unsigned count)
{
    Include include;
    for (const LinkInput *input = inputs; input < inputs + count; input++)
        for (const char *cursor = input->data;
             link_input_is_source(input) && include_next(&cursor, &include);)
            if (include.form == INCLUDE_BY_MACRO)
                return true;
    return false;
}

/* Under its own name, a caller's "info.h" would take the place of the one beside cooperative_groups' parts.
 */
static bool hide_from_toolkit(Resolver *resolver)
{
    const char *names[COUNT_OF(resolver->headers)];
    bool clashes[COUNT_OF(resolver->headers)] = {0};
    for (unsigned i = 0; i < resolver->count; i++)
        names[i] = resolver->headers[i].name;
    if (!toolkit_includes_beside(names, resolver->count, clashes))
        return false;
    for (unsigned i = 0; i < resolver->count; i++) {
        const char *name = names[i];
        while (clashes[i] && name && named(resolver, name))
            name = coop_format("./%s", name);
        if (!name)
            return false;
        resolver->headers[i].known_as = name;
    }
    return true;
}

static bool list_headers(Resolver *resolver, const LinkInput *inputs, unsigned count)
{
    for (const LinkInput *input = inputs; input < inputs + count; input++) {
        if (input->type != INPUT_HEADER)
            continue;
        Header *header = &resolver->headers[resolver->count++];
        *header = (Header){input->name, coop_path_beside("", input->name), coop_path_beside("", input->path),
                           input->name};
        if (!header->plain_name || !header->path)
            return false;
    }
    return true;
}

bool includes_resolve(LinkInput *inputs, unsigned count, bool with_toolkit, HeaderSet *headers)
{
    static Resolver resolver;
    resolver = (Resolver){.set = headers};
    if (!list_headers(&resolver, inputs, count))
        return false;
    /* The first is coop.h. A macro can reach a header only under its own name. */
    if (with_toolkit && resolver.count > 1 && !includes_by_macro(inputs, count) &&
        !hide_from_toolkit(&resolver))
        return false;
    const Header *header = resolver.headers;
    for (LinkInput *input = inputs; input < inputs + count; input++) {
        if (link_input_is_source(input))
            rewrite(&resolver, input);
        if (input->type == INPUT_HEADER && !header_set_add(headers, header++->known_as, input->data))
            return false;
    }
    return !resolver.failed;
}
