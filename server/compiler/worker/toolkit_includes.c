#include "server/compiler/worker/toolkit_includes.h"

#include "proto/host/files.h"
#include "server/compiler/job.h"

#include <fts.h>
#include <stdio.h>

enum { LARGEST_HEADER = 256 << 20 };

static FTS *walk(char *directory)
{
    return fts_open((char *[]){directory, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
}

static const FTSENT *next_file(FTS *tree)
{
    const FTSENT *entry = fts_read(tree);
    while (entry && entry->fts_info != FTS_F)
        entry = fts_read(tree);
    return entry;
}

/* Only a name that climbs can come from below the directory. */
static bool search(char *directory, const char *name, bool climbs, bool *found)
{
    AUTO_FREE char *quoted = coop_format("\"%s\"", name);
    AUTO_BYTES CoopBytes text = {0};
    FTS *tree = quoted ? walk(directory) : NULL;
    if (!tree)
        return false;
    for (const FTSENT *file; !*found && (file = next_file(tree)); text.size = 0)
        if ((climbs || file->fts_level == 1) && coop_read_file(file->fts_path, LARGEST_HEADER, &text))
            *found = strstr(coop_bytes_text(&text), quoted) != NULL;
    fts_close(tree);
    return !text.failed;
}

/* Reading every header would take too long, so only those are read that have a file of this name at hand. */
static bool examine(const FTSENT *file, const char *name, bool *found)
{
    const char *tail = name;
    while (coop_starts_with(tail, "../"))
        tail += strlen("../");
    size_t length = strlen(tail);
    if (*found || length >= file->fts_pathlen)
        return true;
    size_t slash = file->fts_pathlen - length - 1;
    if (file->fts_path[slash] != '/' || strcmp(file->fts_path + slash + 1, tail) != 0)
        return true;
    AUTO_FREE char *directory = strndup(file->fts_path, slash);
    return directory && search(directory, name, tail != name, found);
}

bool toolkit_includes_beside(const char *const *names, unsigned count, bool *found)
{
    static const int roots[] = {CCCL_FD, INCLUDE_FD};
    bool complete = true;
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        char root[32];
        snprintf(root, sizeof root, "/proc/self/fd/%d", roots[i]);
        FTS *tree = walk(root);
        if (!tree)
            return false;
        for (const FTSENT *file; (file = next_file(tree));)
            for (unsigned name = 0; name < count; name++)
                complete &= examine(file, names[name], &found[name]);
        fts_close(tree);
    }
    return complete;
}
