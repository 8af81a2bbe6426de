#include "client/coopctl/request_list.h"

#include "client/coopctl/compose.h"
#include "client/coopctl/documents.h"
#include "client/lib/request.h"
#include "client/lib/settings.h"
#include "proto/fields.h"

#include <search.h>
#include <string.h>

enum { MOST_MEMBERS = 64, MOST_BAD_LINES_SHOWN = 20 };

/* One field's value, and those of the enclosing sweeps and groups. Inner ones hide outer ones. */
typedef struct Binding {
    const char *name;
    const cJSON *value;
    const struct Binding *outer;
} Binding;

typedef struct Reader {
    const Arguments *arguments;
    const char *path;
    size_t line;
    CoopBytes entries; /* of Entry */
    void *seen;        /* a tsearch tree of the entries' JSON */
    size_t produced;   /* requests and their bytes, repeats included, so that the limits bound time too */
    size_t produced_bytes;
    size_t bad_lines;
    CoopBytes *warnings;
} Reader;

static CoopError *expand(Reader *reader, const cJSON *entry, const Binding *outer);

#define refuse(reader, format, ...)                                                                          \
    error_new(COOP_ERROR_REQUEST, "invalid_catalogue", "%s:%zu: " format, (reader)->path, (reader)->line,    \
              __VA_ARGS__)

static int compare_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static CoopError *emit(Reader *reader, const CoopRequest *request)
{
    AUTO_FREE char *json = NULL;
    AUTO_ERROR CoopError *error = request_print(request, &json);
    if (error)
        return error->status == COOP_ERROR_MEMORY ? error_memory() : refuse(reader, "%s", error->message);
    reader->produced_bytes += strlen(json);
    if (++reader->produced > REQUEST_LIST_MAX_REQUESTS || reader->produced_bytes > REQUEST_LIST_MAX_EXPANDED)
        return refuse(reader, "a request list may expand to %d requests and %d MiB; split it",
                      REQUEST_LIST_MAX_REQUESTS, REQUEST_LIST_MAX_EXPANDED >> 20);
    char **node = coop_bytes_reserve(&reader->entries, sizeof(Entry))
                      ? tsearch(json, &reader->seen, compare_text)
                      : NULL;
    if (!node)
        return error_memory();
    if (*node != json)
        return NULL;
    Entry entry = {TAKE(json), reader->path, reader->line, reader->entries.size / sizeof entry, ""};
    snprintf(entry.arch, sizeof entry.arch, "%s", member_text(request->root, "arch"));
    coop_bytes_append(&reader->entries, &entry, sizeof entry);
    return NULL;
}

/* Emits the request once for each combination of the flags' values, from flag `index` on. */
static CoopError *apply_flags(Reader *reader, CoopRequest *request, size_t index)
{
    /* A kernel is compiled already, so no field can change it. */
    if (index == reader->arguments->field_count || coop_json_member(request->root, "kernel"))
        return emit(reader, request);
    const Field *field = &reader->arguments->fields[index];
    if (!field->value[strspn(field->value, ", \t")])
        return error_argument("--%s needs a value", field->name);
    AUTO_FREE char *values = strdup(field->value);
    CoopError *error = values ? NULL : error_memory();
    for (char *rest = values, *value; !error && (value = coop_list_next(&rest));) {
        coop_request_set(request, COOP_BUNDLE, field->name, NULL);
        error = compose_field(request, COOP_BUNDLE, field->name, value)
                    ? apply_flags(reader, request, index + 1)
                    : error_memory();
    }
    return error;
}

static CoopError *make_request(Reader *reader, const Binding *bindings)
{
    CoopJsonWriter json = coop_json_start();
    for (const Binding *binding = bindings; binding; binding = binding->outer)
        if (!cJSON_GetObjectItemCaseSensitive(json.root, binding->name))
            coop_json_add(&json, json.root, binding->name, cJSON_Duplicate(binding->value, true));
    AUTO_REQUEST CoopRequest *request = request_adopt(json.root);
    return request && !json.failed ? apply_flags(reader, request, 0) : error_memory();
}

/* Binds the sweep's fields from `axis` on, then goes on to what `entry` holds. */
static CoopError *bind_sweep(Reader *reader, const cJSON *entry, const cJSON *axis, const Binding *outer)
{
    const cJSON *requests = coop_json_member(entry, "requests");
    if (!axis)
        return requests ? expand(reader, requests, outer) : make_request(reader, outer);
    if (coop_json_member(entry, axis->string))
        return refuse(reader, "%.64s is both set and swept; keep one", axis->string);
    if (!cJSON_IsArray(axis))
        return bind_sweep(reader, entry, axis->next, &(Binding){axis->string, axis, outer});
    CoopError *error =
        axis->child ? NULL : refuse(reader, "the sweep over %.64s has no values", axis->string);
    for (const cJSON *value = axis->child; value && !error; value = value->next)
        error = bind_sweep(reader, entry, axis->next, &(Binding){axis->string, value, outer});
    return error;
}

/* Merging would hide these faults from the daemon. */
static CoopError *check_members(Reader *reader, const cJSON *object)
{
    static const char *const own[] = {"requests", "sweep", NULL};
    size_t count = 0;
    for (const cJSON *member = object->child; member; member = member->next) {
        const char *nearest = coop_word_nearest(member->string, own);
        if (++count > MOST_MEMBERS)
            return refuse(reader, "an object may have %d fields", MOST_MEMBERS);
        if (cJSON_GetObjectItemCaseSensitive(object, member->string) != member)
            return refuse(reader, "%.64s is given twice; keep one", member->string);
        if (nearest && strcmp(nearest, member->string) != 0)
            return refuse(reader, "%.64s: unknown field; did you mean \"%s\"?", member->string, nearest);
    }
    return NULL;
}

static CoopError *expand_object(Reader *reader, const cJSON *entry, const Binding *outer)
{
    const cJSON *sweep = coop_json_member(entry, "sweep");
    if (sweep && !cJSON_IsObject(sweep))
        return refuse(reader, "sweep must be an object such as {\"dtype\": [\"int32\", \"float32\"]}, got %s",
                      coop_value_show(sweep).text);
    CoopError *error = check_members(reader, entry);
    if (error || (sweep && (error = check_members(reader, sweep))))
        return error;

    /* Linked in the file's order, which the request then keeps. */
    Binding own[MOST_MEMBERS];
    size_t count = 0;
    for (const cJSON *member = entry->child; member; member = member->next)
        if (!cJSON_IsNull(member) && member != sweep && strcmp(member->string, "requests") != 0)
            own[count++] = (Binding){member->string, member, NULL};
    while (count-- > 0) {
        own[count].outer = outer;
        outer = &own[count];
    }
    return bind_sweep(reader, entry, sweep ? sweep->child : NULL, outer);
}

static CoopError *expand(Reader *reader, const cJSON *entry, const Binding *outer)
{
    if (cJSON_IsObject(entry))
        return expand_object(reader, entry, outer);
    if (!cJSON_IsArray(entry))
        return refuse(reader, "a request is an object such as {\"op\": \"sum\", ...}, got %s",
                      coop_value_show(entry).text);
    /* An empty list under a large sweep would be endless work that the limits never see. */
    CoopError *error = entry->child ? NULL : refuse(reader, "%s", "a list of requests is empty");
    for (const cJSON *item = entry->child; item && !error; item = item->next)
        error = expand(reader, item, outer);
    return error;
}

static bool is_named_json_lines(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".jsonl") == 0;
}

static void warn_of_bad_line(Reader *reader, const CoopProblem *problem)
{
    /* The detail begins with a position, which does not count from the start of the file. */
    const char *reason = strchrnul(problem->detail, ':');
    if (reader->bad_lines++ < MOST_BAD_LINES_SHOWN)
        coop_bytes_printf(reader->warnings, "%s:%zu: passed over a line that is not JSON%s\n", reader->path,
                          reader->line, reason);
}

static CoopError *read_file(Reader *reader, const char *path)
{
    AUTO_BYTES CoopBytes text = {0};
    CoopError *error = read_input(path, REQUEST_LIST_MAX_FILE, &text);
    reader->path = strcmp(path, "-") == 0 ? "standard input" : path;
    Documents documents = {.text = text.data, .size = text.size, .by_line = is_named_json_lines(path)};
    CoopProblem problem = {0};
    while (!error) {
        problem.code = COOP_CODE_NONE;
        AUTO_JSON cJSON *json = documents_next(&documents, &problem);
        reader->line = documents.line + 1;
        if (json)
            error = expand(reader, json, NULL);
        else if (documents.by_line && problem.code == COOP_CODE_INVALID_JSON)
            warn_of_bad_line(reader, &problem);
        else
            break;
    }
    if (problem.code == COOP_CODE_NONE || problem.code == COOP_CODE_OUT_OF_MEMORY)
        return problem.code ? error_memory() : error;
    return error_new(
        COOP_ERROR_REQUEST, coop_code_name(problem.code), "%s: %s%s", reader->path, problem.detail,
        problem.code == COOP_CODE_LIMIT_EXCEEDED ? "; write one request a line, with no list around them"
                                                 : "");
}

static CoopError *check_flags(const Arguments *arguments)
{
    if (arguments->field_count > MOST_MEMBERS)
        return error_argument("at most %d fields can be given as flags", MOST_MEMBERS);
    for (size_t i = 0; i < arguments->field_count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(arguments->fields[i].name, arguments->fields[earlier].name) == 0)
                return error_argument("--%s is given twice; to sweep, write %s,%s", arguments->fields[i].name,
                                      arguments->fields[earlier].value, arguments->fields[i].value);
    return NULL;
}

static void keep(void *text)
{
    (void)text;
}

CoopError *request_list_read(const Arguments *arguments, size_t first_word, RequestList *list,
                             CoopBytes *warnings)
{
    Reader reader = {.arguments = arguments, .warnings = warnings};
    CoopError *error = check_flags(arguments);
    for (size_t i = first_word; i < arguments->word_count && !error; i++)
        error = read_file(&reader, arguments->words[i]);
    tdestroy(reader.seen, keep);
    if (reader.bad_lines > MOST_BAD_LINES_SHOWN)
        coop_bytes_printf(warnings, "passed over %zu lines in all\n", reader.bad_lines);
    *list =
        (RequestList){(Entry *)reader.entries.data, reader.entries.size / sizeof(Entry), reader.bad_lines};
    if (!error && warnings->failed)
        return error_memory();
    if (!error && list->count == 0)
        return error_new(COOP_ERROR_REQUEST, "invalid_catalogue", "%s holds no request", reader.path);
    return error;
}

void request_list_clear(RequestList *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->entries[i].json);
    free(list->entries);
    *list = (RequestList){0};
}
