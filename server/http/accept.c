#include "server/http/accept.h"

#include "proto/record.h"

const char *const media_types[] = {JSON_MEDIA_TYPE, "application/octet-stream", COOP_RECORD_MEDIA_TYPE};

static unsigned specificity_of(const char *range, size_t length, const char *type)
{
    const char *const covering[] = {"*/*", "application/*", type};
    for (unsigned i = 0; i < COUNT_OF(covering); i++)
        if (length == strlen(covering[i]) && strncasecmp(range, covering[i], length) == 0)
            return i + 1;
    return 0;
}

/* Returns the end of the range's parameters, in which a quoted value may hold a comma or a semicolon. */
static const char *read_quality(const char *at, double *quality)
{
    for (bool quoted = false; *at && (quoted || *at != ','); at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted && *at == '\\' && at[1])
            at++;
        const char *name = !quoted && *at == ';' ? at + 1 + strspn(at + 1, " \t") : "";
        if (strncasecmp(name, "q=", 2) == 0)
            *quality = strtod(name + 2, NULL);
    }
    return at;
}

void accept_add(Accept *accept, const char *value)
{
    while (*(value += strspn(value, " \t,"))) {
        size_t length = strcspn(value, " \t,;");
        double quality = 1;
        const char *end = read_quality(value + length, &quality);
        for (Representation type = AS_JSON; type < AS_NOTHING_ACCEPTABLE; type++) {
            unsigned specificity = specificity_of(value, length, media_types[type]);
            if (specificity <= accept->best[type].specificity)
                continue;
            accept->best[type].specificity = specificity;
            accept->best[type].place = accept->ranges;
            accept->best[type].quality = quality;
        }
        accept->ranges++;
        value = end;
    }
}

static bool is_preferred(const Accept *accept, Representation a, Representation b)
{
    if (accept->best[a].quality != accept->best[b].quality)
        return accept->best[a].quality > accept->best[b].quality;
    if (accept->best[a].specificity != accept->best[b].specificity)
        return accept->best[a].specificity > accept->best[b].specificity;
    return accept->best[a].place < accept->best[b].place;
}

Representation accept_choose(const Accept *accept)
{
    if (accept->ranges == 0)
        return AS_JSON;
    Representation chosen = AS_NOTHING_ACCEPTABLE;
    for (Representation type = AS_JSON; type < AS_NOTHING_ACCEPTABLE; type++)
        if (accept->best[type].quality > 0 &&
            (chosen == AS_NOTHING_ACCEPTABLE || is_preferred(accept, type, chosen)))
            chosen = type;
    return chosen;
}
