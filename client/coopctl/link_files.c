#include "client/coopctl/link_files.h"

#include "client/lib/request.h"
#include "client/lib/settings.h"
#include "proto/path.h"

#include <string.h>

enum { LARGEST_FILE = 32 << 20, MOST_FILES = 256 };

typedef struct File {
    const char *word; /* as it was typed */
    const char *name;
    bool elsewhere; /* than under the first source's directory, so that its name does not say where it lies */
    char *path;     /* absolute */
    CoopBytes code;
} File;

typedef struct Files {
    File items[MOST_FILES];
    size_t count;
} Files;

const char *link_file_type(const char *path)
{
    static const char *const types[][2] = {
        {".cu", "cuda"},    {".cpp", "cuda"},  {".h", "header"},    {".cuh", "header"},
        {".hpp", "header"}, {".hh", "header"}, {".hxx", "header"},  {".inl", "header"},
        {".inc", "header"}, {".ptx", "ptx"},   {".ltoir", "ltoir"},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++)
        if (strcasecmp(extension, types[i][0]) == 0)
            return types[i][1];
    return NULL;
}

static bool has_type(const File *file, const char *type)
{
    return strcmp(link_file_type(file->word), type) == 0;
}

static bool is_text(const File *file)
{
    return has_type(file, "cuda") || has_type(file, "header");
}

static void clear_files(Files *files)
{
    for (File *file = files->items; file < files->items + files->count; file++) {
        free(file->path);
        coop_bytes_clear(&file->code);
    }
}

static CoopError *read_files(const Arguments *arguments, Files *files)
{
    for (size_t i = 0; i < arguments->word_count; i++) {
        if (!link_file_type(arguments->words[i]))
            continue;
        if (files->count == MOST_FILES)
            return error_argument("a link takes %d files at most", MOST_FILES);
        File *file = &files->items[files->count++];
        file->word = arguments->words[i];
        if (!(file->path = path_absolute(file->word)))
            return error_memory();
        coop_path_normalize(file->path);
        CoopError *error = read_input(file->word, LARGEST_FILE, &file->code);
        if (error)
            return error;
    }
    return NULL;
}

/* As an #include in the first source would spell it: relative to that file's directory, or else bare. */
static void name_files(Files *files)
{
    const char *source = "";
    for (size_t i = files->count; i-- > 0;)
        if (has_type(&files->items[i], "cuda"))
            source = files->items[i].word;
    size_t directory = (size_t)(basename(source) - source);
    for (File *file = files->items; file < files->items + files->count; file++) {
        const char *relative = strncmp(file->word, source, directory) == 0 ? file->word + directory : "/";
        file->elsewhere = relative[0] == '/' || relative[0] == '.';
        file->name = file->elsewhere ? basename(file->word) : relative;
    }
}

/* A file under the first source's directory keeps its name, and otherwise the earlier one does. */
static bool must_give_up_name(const Files *files, const File *file)
{
    for (const File *other = files->items; file->elsewhere && other < files->items + files->count; other++)
        if (other != file && strcmp(other->name, file->name) == 0 && (!other->elsewhere || other < file))
            return true;
    return false;
}

static bool is_included_by_path(const Files *files, const File *file)
{
    size_t length = strlen(file->name);
    for (const File *other = files->items; other < files->items + files->count; other++) {
        const char *text = is_text(other) ? coop_bytes_text(&other->code) : "";
        for (const char *at = text; (at = strstr(at, file->name)); at++)
            if (at > text && at[-1] == '/' && at[length] == '"')
                return true;
    }
    return false;
}

/* Paths are sent only where names would mislead, as they change the request by which a pack is searched. */
static bool needs_paths(const Files *files)
{
    for (const File *file = files->items; file < files->items + files->count; file++) {
        if (!file->elsewhere)
            continue;
        if (must_give_up_name(files, file) || is_included_by_path(files, file) ||
            (is_text(file) && strstr(coop_bytes_text(&file->code), "\"../")))
            return true;
    }
    return false;
}

/* The length of the deepest directory that holds them all, which is left out so that any checkout has the
 * same key. */
static size_t common_directory(const Files *files)
{
    const char *first = files->items[0].path;
    size_t length = strlen(first);
    for (const File *file = files->items; file < files->items + files->count; file++)
        while (length > 0 && (first[length - 1] != '/' || strncmp(file->path, first, length) != 0))
            length--;
    return length;
}

CoopError *link_files_add(const Arguments *arguments, CoopRequest *request)
{
    AUTO(clear_files) Files files = {0};
    CoopError *error = read_files(arguments, &files);
    if (error || files.count == 0)
        return error;
    name_files(&files);
    bool with_paths = needs_paths(&files);
    size_t common = common_directory(&files);
    for (const File *file = files.items; file < files.items + files.count; file++) {
        const char *path = file->path + common;
        AUTO_FREE char *name =
            must_give_up_name(&files, file) ? coop_format("/%s", path) : strdup(file->name);
        if (!name)
            return error_memory();
        coop_request_add_input(request, name, link_file_type(file->word), file->code.data, file->code.size);
        cJSON *inputs = cJSON_GetObjectItemCaseSensitive(request->root, "inputs");
        cJSON *added = cJSON_GetArrayItem(inputs, cJSON_GetArraySize(inputs) - 1);
        if (with_paths && is_text(file) && !request->error && !cJSON_AddStringToObject(added, "path", path))
            return error_memory();
    }
    return NULL;
}
