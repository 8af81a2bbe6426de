#include "proto/list.h"

#include "proto/space.h"

static char *cut_item(char **rest)
{
    char *item = *rest;
    char *from = item;
    char *to = item;
    for (; *from && *from != ','; *to++ = *from++)
        from += from[0] == '\\' && from[1] == ',';
    *rest = *from ? from + 1 : NULL;
    *to = '\0';
    return coop_trim(item);
}

char *coop_list_next(char **rest)
{
    while (*rest) {
        char *item = cut_item(rest);
        if (*item)
            return item;
    }
    return NULL;
}

void coop_list_append(CoopBytes *list, const char *item)
{
    if (list->size)
        coop_bytes_puts(list, ",");
    for (; *item; item++) {
        if (*item == ',')
            coop_bytes_puts(list, "\\");
        coop_bytes_append(list, item, 1);
    }
}
