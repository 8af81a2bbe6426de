/* warm and pack create: a request list's requests, sent in parallel. */
#include "client/coopctl/commands.h"
#include "client/coopctl/progress.h"
#include "client/coopctl/request_list.h"
#include "client/coopctl/retention.h"
#include "client/lib/artifact.h"
#include "client/lib/process.h"
#include "client/lib/request.h"
#include "proto/host/files.h"
#include "proto/host/store.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { MOST_JOBS = 256, MOST_FAILURES_SHOWN = 20 };

typedef struct Batch {
    Session *session;
    const RequestList *list;
    const char *pack; /* NULL when only warming */

    pthread_mutex_t lock; /* guards the rest */
    size_t started, done, compiled, cached, skipped, failed;
    size_t bytes;        /* of the records that the daemon has to keep */
    CoopBytes *warnings; /* a line each */
    CoopError *fatal;    /* would strike every request, so it ends the batch */
    Progress progress;
    CoopJsonWriter report;
    cJSON *failures; /* a list in `report` */
} Batch;

static CoopError *add_to_pack(const char *pack, const CoopRecord *record)
{
    AUTO_FREE char *path = coop_pack_record_path(pack, record);
    if (!path)
        return error_memory();
    /* A record that is there stays untouched, which spares rsync and image layers. */
    const char *damage = NULL;
    AUTO_RECORD CoopRecord *present = coop_record_read(path, &record->key, &damage);
    return present || coop_record_write(path, record) ? NULL : error_file("write", path);
}

static CoopError *send_entry(const Batch *batch, const Entry *entry, bool *compiled, size_t *bytes)
{
    AUTO_REQUEST CoopRequest *request = coop_request_from_json(entry->json, strlen(entry->json));
    AUTO_ARTIFACT CoopArtifact *artifact = NULL;
    CoopError *error = NULL;
    bool linking = request && coop_json_member(request->root, "inputs");
    if ((linking ? coop_link : coop_compile)(batch->session->client, request, &artifact, &error) != COOP_OK)
        return error;
    *compiled = strcmp(coop_artifact_info(artifact)->cache, "compiled") == 0;
    if (strcmp(coop_artifact_info(artifact)->cache, "pack") != 0)
        *bytes = artifact_record(artifact)->size;
    return batch->pack ? add_to_pack(batch->pack, artifact_record(artifact)) : NULL;
}

static bool is_about_one_request(const CoopError *error)
{
    return error->status == COOP_ERROR_REQUEST || error->status == COOP_ERROR_COMPILE ||
           error->status == COOP_ERROR_TOOLCHAIN || error->status == COOP_ERROR_TIMEOUT ||
           error->status == COOP_ERROR_DAEMON;
}

static void note_failure(Batch *batch, const Entry *entry, const CoopError *error)
{
    bool skipped =
        error->status == COOP_ERROR_REQUEST && batch->session->arguments.options[OPTION_SKIP_INVALID];
    ++*(skipped ? &batch->skipped : &batch->failed);
    if (batch->session->json) {
        CoopJsonWriter *json = &batch->report;
        cJSON *failure = coop_json_object(json, batch->failures, NULL);
        coop_json_string(json, failure, "file", entry->path);
        coop_json_number(json, failure, "line", (double)entry->line);
        coop_json_add(json, failure, "request", cJSON_CreateRaw(entry->json));
        coop_json_string(json, failure, "code", error->code);
        coop_json_string(json, failure, "message", error->message);
        coop_json_bool(json, failure, "skipped", skipped);
    } else if (!skipped && batch->failed <= MOST_FAILURES_SHOWN) {
        progress_erase(&batch->progress);
        fprintf(stderr, "%s:%zu: %s\n    in %.300s\n%s", entry->path, entry->line, error->message,
                entry->json, error->log);
    }
}

static void *work(void *context)
{
    Batch *batch = context;
    pthread_mutex_lock(&batch->lock);
    while (!batch->fatal && batch->started < batch->list->count) {
        const Entry *entry = &batch->list->entries[batch->started++];
        pthread_mutex_unlock(&batch->lock);
        bool compiled = false;
        size_t bytes = 0;
        AUTO_ERROR CoopError *error = send_entry(batch, entry, &compiled, &bytes);
        pthread_mutex_lock(&batch->lock);

        batch->bytes += bytes;
        if (!error)
            ++*(compiled ? &batch->compiled : &batch->cached);
        else if (is_about_one_request(error))
            note_failure(batch, entry, error);
        else if (!batch->fatal)
            batch->fatal = TAKE(error);
        progress_show(&batch->progress, ++batch->done);
    }
    pthread_mutex_unlock(&batch->lock);
    return NULL;
}

static void run_threads(Batch *batch, size_t jobs)
{
    pthread_t threads[MOST_JOBS];
    size_t count = 0;
    while (count + 1 < jobs && count + 1 < batch->list->count &&
           pthread_create(&threads[count], NULL, work, batch) == 0)
        count++;
    work(batch);
    while (count > 0)
        pthread_join(threads[--count], NULL);
}

/* By default two for each worker, so that none idles between requests. */
static CoopError *choose_jobs(Session *session, cJSON **info, size_t *jobs)
{
    const char *given = session->arguments.options[OPTION_JOBS];
    char *end = NULL;
    long number = given ? strtol(given, &end, 10) : 0;
    if (given && (*end || number < 1 || number > MOST_JOBS))
        return error_argument("--jobs must be from 1 to %d, got \"%.40s\"", MOST_JOBS, given);
    CoopError *error = session_get(session, "/v1/info", info);
    double twice = 2 * member_number(*info, "workers");
    *jobs = given ? (size_t)number : twice < 1 ? 1 : twice > MOST_JOBS ? MOST_JOBS : (size_t)twice;
    return error;
}

/* A daemon keeps only a few architectures warm at once, so each is finished before the next begins. */
static int by_architecture(const void *a, const void *b)
{
    const Entry *left = a;
    const Entry *right = b;
    int order = strcmp(left->arch, right->arch);
    return order ? order : (left->number > right->number) - (left->number < right->number);
}

static void print_warnings(const CoopBytes *warnings)
{
    for (const char *line = coop_bytes_text(warnings), *end; (end = strchr(line, '\n')); line = end + 1)
        fprintf(stderr, "coopctl: warning: %.*s\n", (int)(end - line), line);
}

static CoopError *check_retention(const Batch *batch, const cJSON *before)
{
    AUTO_JSON cJSON *after = NULL;
    CoopError *error = session_get(batch->session, "/v1/info", &after);
    if (!error)
        retention_check(before, after, (double)batch->bytes, batch->warnings);
    return error;
}

static CoopError *summarize(Batch *batch)
{
    Session *session = batch->session;
    double seconds = (double)(process_now_ms() - batch->progress.began_ms) / 1000;
    session->failed = batch->failed || batch->skipped == batch->done;
    const struct {
        const char *name;
        size_t count;
    } tallies[] = {{"compiled", batch->compiled},
                   {"cached", batch->cached},
                   {"skipped", batch->skipped},
                   {"failed", batch->failed}};

    if (session->json) {
        CoopJsonWriter *json = &batch->report;
        coop_json_number(json, json->root, "requests", (double)batch->done);
        coop_json_number(json, json->root, "seconds", seconds);
        for (size_t i = 0; i < COUNT_OF(tallies); i++)
            coop_json_number(json, json->root, tallies[i].name, (double)tallies[i].count);
        cJSON *warnings = coop_json_array(json, json->root, "warnings");
        for (char *rest = batch->warnings->data, *line; (line = strsep(&rest, "\n")) && rest;)
            coop_json_string(json, warnings, NULL, line);
        return session_print_writer(session, json);
    }
    print_warnings(batch->warnings);
    if (batch->failed > MOST_FAILURES_SHOWN)
        fprintf(stderr, "%zu more failed; --json lists all\n", batch->failed - MOST_FAILURES_SHOWN);
    fprintf(session->report, "%s in %s", phrase_count(batch->done, "request").text,
            phrase_duration(seconds).text);
    for (size_t i = 0; i < COUNT_OF(tallies); i++)
        if (tallies[i].count)
            fprintf(session->report, ", %zu %s", tallies[i].count, tallies[i].name);
    fputc('\n', session->report);
    return NULL;
}

static CoopError *run_list(Session *session, const char *pack)
{
    const char *const *options = session->arguments.options;
    AUTO_REQUEST_LIST RequestList list = {0};
    AUTO_BYTES CoopBytes warnings = {0};
    CoopError *error = request_list_read(&session->arguments, pack ? 1 : 0, &list, &warnings);
    for (size_t i = 0; !error && options[OPTION_DRY_RUN] && i < list.count; i++)
        fprintf(session->report, "%s\n", list.entries[i].json);
    if (options[OPTION_DRY_RUN])
        print_warnings(&warnings);
    size_t jobs = 0;
    AUTO_JSON cJSON *info = NULL;
    if (error || options[OPTION_DRY_RUN] || (error = choose_jobs(session, &info, &jobs)))
        return error;
    AUTO_FREE char *inside = pack ? coop_format("%s/.", pack) : NULL;
    if (pack && !(inside && coop_make_directories(pack, 0777) && access(inside, W_OK) == 0))
        return error_file("write the pack", pack);

    qsort(list.entries, list.count, sizeof *list.entries, by_architecture);
    Batch batch = {
        session, &list, pack, PTHREAD_MUTEX_INITIALIZER, .warnings = &warnings, .report = coop_json_start()};
    batch.failures = coop_json_array(&batch.report, batch.report.root, "failures");
    batch.progress = progress_start(list.count, options[OPTION_QUIET]);
    run_threads(&batch, jobs);
    progress_erase(&batch.progress);
    error = batch.fatal || pack ? batch.fatal : check_retention(&batch, info);
    if (!error)
        error = warnings.failed ? error_memory() : summarize(&batch);
    coop_json_writer_clear(&batch.report);
    return error;
}

CoopError *command_warm(Session *session)
{
    return run_list(session, NULL);
}

CoopError *command_pack_create(Session *session)
{
    return run_list(session, session->arguments.words[0]);
}
