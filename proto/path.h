/* Paths as text. Nothing here looks at a file. */
#pragma once

/* Rewrites `path` in place without "." parts, doubled slashes, or a ".." that follows a name. */
void coop_path_normalize(char *path);

/* What `name` means in the directory that holds `file`, normalised; a new string, or NULL without memory. */
char *coop_path_beside(const char *file, const char *name);
