/* warm and pack create: a request list's requests, sent in parallel. */
#include "client/coopctl/commands.h"
#include "client/coopctl/delivery.h"
#include "client/coopctl/progress.h"
#include "client/coopctl/retention.h"
#include "client/lib/process.h"
#include "proto/host/files.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { MOST_JOBS = 256, MOST_FAILURES_SHOWN = 20 };

typedef struct Batch Batch;

/* What is done to one request in a pass over the list. */
typedef CoopError *(*Step)(const Batch *batch, const Entry *entry, Delivery *delivery);

struct Batch {
    Session *session;
    const RequestList *list;
    Destination destination;
    Delivery *deliveries; /* one for each entry, which has no keys once it has failed */
    Step step;
    bool has_confirmed;

    pthread_mutex_t lock; /* guards the rest */
    size_t started, done, skipped, failed;
    CoopBytes *warnings; /* a line each */
    bool has_lost;       /* records that were meant to stay in the daemon's own tiers */
    CoopError *fatal;    /* would strike every request, so it ends the batch */
    Progress progress;
    CoopJsonWriter report;
    cJSON *failures; /* a list in `report` */
};

static CoopError *send_step(const Batch *batch, const Entry *entry, Delivery *delivery)
{
    return delivery_send(&batch->destination, entry, delivery);
}

static CoopError *confirm_step(const Batch *batch, const Entry *entry, Delivery *delivery)
{
    (void)entry;
    return delivery_confirm(&batch->destination, delivery);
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
        Delivery *delivery = &batch->deliveries[batch->started];
        const Entry *entry = &batch->list->entries[batch->started++];
        pthread_mutex_unlock(&batch->lock);
        AUTO_ERROR CoopError *error = batch->step(batch, entry, delivery);
        pthread_mutex_lock(&batch->lock);

        if (error)
            *delivery = (Delivery){0};
        if (error && is_about_one_request(error))
            note_failure(batch, entry, error);
        else if (!batch->fatal)
            batch->fatal = TAKE(error);
        progress_show(&batch->progress, ++batch->done);
    }
    pthread_mutex_unlock(&batch->lock);
    return NULL;
}

static void run_pass(Batch *batch, Step step, size_t jobs)
{
    batch->step = step;
    batch->started = batch->done = 0;
    pthread_t threads[MOST_JOBS];
    size_t count = 0;
    while (count + 1 < jobs && count + 1 < batch->list->count &&
           pthread_create(&threads[count], NULL, work, batch) == 0)
        count++;
    work(batch);
    while (count > 0)
        pthread_join(threads[--count], NULL);
    progress_erase(&batch->progress);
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

/* In a pass of its own, since a store that is full makes room for later records by dropping earlier ones. */
static CoopError *check_retention(Batch *batch, const cJSON *before, size_t jobs)
{
    size_t bytes = 0;
    for (size_t i = 0; i < batch->list->count; i++)
        bytes += batch->deliveries[i].bytes;
    size_t failed = batch->failed;
    batch->has_confirmed = retention_has_store(before) && !batch->session->arguments.options[OPTION_LOCAL];
    if (batch->has_confirmed)
        run_pass(batch, confirm_step, jobs);
    AUTO_JSON cJSON *after = NULL;
    CoopError *error = batch->fatal ? batch->fatal : session_get(batch->session, "/v1/info", &after);
    if (error)
        return error;
    if (batch->failed > failed)
        retention_explain_store(after, batch->warnings);
    batch->has_lost =
        !retention_check_local(before, after, (double)bytes, batch->warnings) && !batch->has_confirmed;
    return NULL;
}

static CoopError *summarize(Batch *batch)
{
    Session *session = batch->session;
    double seconds = (double)(process_now_ms() - batch->progress.began_ms) / 1000;
    session->failed = batch->failed || batch->has_lost || batch->skipped == batch->done;
    size_t served = batch->done - batch->skipped - batch->failed;
    size_t compiled = 0;
    for (size_t i = 0; i < batch->list->count; i++)
        compiled += batch->deliveries[i].compiled;
    const struct {
        const char *name;
        size_t count;
    } tallies[] = {{"compiled", compiled},
                   {"cached", served - compiled},
                   {"shared", batch->has_confirmed ? served : 0},
                   {"skipped", batch->skipped},
                   {"failed", batch->failed}};

    if (session->json) {
        CoopJsonWriter *json = &batch->report;
        coop_json_number(json, json->root, "requests", (double)batch->done);
        coop_json_number(json, json->root, "seconds", seconds);
        for (size_t i = 0; i < COUNT_OF(tallies); i++)
            coop_json_number(json, json->root, tallies[i].name, (double)tallies[i].count);
        coop_json_number(json, json->root, "bad_lines", (double)batch->list->bad_lines);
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
    if (batch->list->bad_lines)
        fprintf(session->report, "; %s passed over", phrase_count(batch->list->bad_lines, "bad line").text);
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
    if (error || options[OPTION_DRY_RUN])
        print_warnings(&warnings);
    size_t jobs = 0;
    AUTO_JSON cJSON *info = NULL;
    if (error || options[OPTION_DRY_RUN] || (error = choose_jobs(session, &info, &jobs)))
        return error;
    AUTO_FREE char *inside = pack ? coop_format("%s/.", pack) : NULL;
    if (pack && !(inside && coop_make_directories(pack, 0777) && access(inside, W_OK) == 0))
        return error_file("write the pack", pack);

    qsort(list.entries, list.count, sizeof *list.entries, by_architecture);
    AUTO_FREE Delivery *deliveries = calloc(list.count, sizeof *deliveries);
    if (!deliveries)
        return error_memory();
    Batch batch = {session,
                   &list,
                   {session->client, pack},
                   deliveries,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .warnings = &warnings,
                   .report = coop_json_start()};
    batch.failures = coop_json_array(&batch.report, batch.report.root, "failures");
    batch.progress = progress_start(list.count, options[OPTION_QUIET]);
    run_pass(&batch, send_step, jobs);
    error = batch.fatal || pack ? batch.fatal : check_retention(&batch, info, jobs);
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
