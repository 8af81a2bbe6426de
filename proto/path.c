#include "proto/path.h"

#include "proto/bytes.h"

void coop_path_normalize(char *path)
{
    char *const start = path + (path[0] == '/');
    char *end = start;
    size_t depth = 0; /* the names that a ".." can take back */
    for (const char *part = start; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        bool stays = length == 1 && part[0] == '.';
        bool climbs = length == 2 && part[0] == '.' && part[1] == '.';
        if (climbs && depth > 0) {
            char *slash = memrchr(start, '/', (size_t)(end - start));
            end = slash ? slash : start;
            depth--;
        } else if (!stays && !(climbs && start > path)) {
            if (end > start)
                *end++ = '/';
            end = (char *)memmove(end, part, length) + length;
            depth += !climbs;
        }
        part += length;
    }
    *end = '\0';
}

char *coop_path_beside(const char *file, const char *name)
{
    const char *slash = name[0] == '/' ? NULL : strrchr(file, '/');
    char *path = coop_format("%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, name);
    if (path)
        coop_path_normalize(path);
    return path;
}
