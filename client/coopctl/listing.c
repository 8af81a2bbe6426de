#include "client/coopctl/listing.h"

#include "client/lib/artifact.h"
#include "proto/host/files.h"
#include "proto/host/store.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool collect(const CoopStoredFile *file, void *context)
{
    CoopBytes *files = context;
    if (file->temporary)
        return true;
    ListedFile shelved = {strdup(file->path), file->key, (uint64_t)file->status->st_size,
                          file->status->st_mtim};
    files->failed |= !shelved.path;
    coop_bytes_append(files, &shelved, sizeof shelved);
    if (files->failed)
        free(shelved.path);
    return !files->failed;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const ListedFile *)a)->path, ((const ListedFile *)b)->path);
}

static int latest_first(const void *a, const void *b)
{
    const struct timespec *left = &((const ListedFile *)a)->used;
    const struct timespec *right = &((const ListedFile *)b)->used;
    int64_t later =
        right->tv_sec != left->tv_sec ? right->tv_sec - left->tv_sec : right->tv_nsec - left->tv_nsec;
    return later ? (later > 0) - (later < 0) : by_path(a, b);
}

CoopError *listing_load(Listing *listing)
{
    /* Only records/ of a cache: a pack may be kept beside it. */
    AUTO_FREE char *root = coop_format(listing->pack ? "%s" : "%s/records", listing->directory);
    if (!root)
        return error_memory();
    CoopBytes files = {0};
    bool listed = coop_store_walk(root, collect, &files) || (!listing->pack && errno == ENOENT);
    listing->files = (ListedFile *)files.data;
    listing->count = files.size / sizeof(ListedFile);
    if (!listed || files.failed)
        return listed ? error_memory() : error_file("list", root);
    if (listing->count)
        qsort(listing->files, listing->count, sizeof(ListedFile), listing->pack ? by_path : latest_first);
    return NULL;
}

void listing_clear(Listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->files[i].path);
    free(listing->files);
}

/* A file:// shared tier is laid out as a cache, but there a record may be followed by its HMAC. */
static CoopRecord *read_record(const Listing *listing, const ListedFile *file, const char **damage)
{
    CoopRecord *record = coop_record_read(file->path, &file->key, damage);
    if (record || !*damage || listing->pack || file->size <= COOP_DIGEST_SIZE ||
        file->size > COOP_RECORD_MAX_SIZE)
        return record;
    AUTO_BYTES CoopBytes bytes = {0};
    const char *unsealed_damage = NULL;
    if (coop_read_file(file->path, COOP_RECORD_MAX_SIZE, &bytes) && bytes.size > COOP_DIGEST_SIZE) {
        bytes.size -= COOP_DIGEST_SIZE;
        record = coop_record_decode(&bytes, &file->key, &unsealed_damage);
    }
    *damage = unsealed_damage ? *damage : NULL;
    return record;
}

CoopArtifact *listing_open(const Listing *listing, const ListedFile *file, const char **damage)
{
    AUTO_RECORD CoopRecord *record = read_record(listing, file, damage);
    AUTO_FREE char *place = !record         ? NULL
                            : listing->pack ? coop_pack_record_path(listing->directory, record)
                                            : coop_cache_record_path(listing->directory, &record->key);
    if (!place)
        return NULL;
    if (strcmp(place, file->path) != 0) {
        *damage = "it is not where a daemon looks for it";
        return NULL;
    }
    return artifact_from_record(record, damage);
}

/* Such as "load,reduce,store int32 128x1x1", with the first primitive's dtype and block. */
static void print_contents(FILE *out, const cJSON *manifest)
{
    if (coop_json_member(manifest, "kernel")) {
        const cJSON *kernel = cJSON_GetArrayItem(coop_json_member(manifest, "kernels"), 0);
        fputs(kernel ? "the kernel " : "a note about a kernel", out);
        /* The name is its writer's text. */
        for (const char *c = member_text(kernel, "name"); *c; c++)
            fputc(*c >= ' ' && *c <= '~' ? *c : '?', out);
        return;
    }
    const cJSON *primitives = coop_json_member(manifest, "primitives");
    const cJSON *first = coop_json_member(cJSON_GetArrayItem(primitives, 0), "request");
    int shown = 0;
    for (const cJSON *item = first ? primitives->child : NULL; item && shown < 5; item = item->next, shown++)
        fprintf(out, "%s%s", shown ? "," : "",
                shown == 4 ? "..." : member_text(coop_json_member(item, "request"), "op"));
    fputs(first ? " " : "no primitives", out);
    print_value(out, coop_json_member(first, "dtype"), "");
    fputc(' ', out);
    print_value(out, coop_json_member(first, "block_dim"), "x");
}

static void print_row(FILE *out, const Listing *listing, const ListedFile *file, const cJSON *manifest,
                      const char *fault)
{
    fprintf(out, "%.16s  %10s  ", coop_digest_hex(&file->key).text, phrase_size((double)file->size).text);
    if (!listing->pack)
        fprintf(out, "%8s ago  ", phrase_duration(difftime(time(NULL), file->used.tv_sec)).text);
    if (fault) {
        fprintf(out, "unusable: %s\n", fault);
        return;
    }
    fprintf(out, "%-5s  %-7s  NVRTC %-5s  ", member_text(manifest, "format"), member_text(manifest, "arch"),
            member_text(coop_json_member(manifest, "toolchain"), "nvrtc"));
    print_contents(out, manifest);
    fputc('\n', out);
}

static char *row_json(const ListedFile *file, const cJSON *manifest, const char *fault)
{
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    coop_json_string(&json, json.root, "key", coop_digest_hex(&file->key).text);
    coop_json_string(&json, json.root, "path", file->path);
    coop_json_number(&json, json.root, "bytes", (double)file->size);
    coop_json_number(&json, json.root, "last_used", (double)file->used.tv_sec);
    coop_json_string(&json, json.root, "fault", fault);
    coop_json_string(&json, json.root, "format", coop_json_text(manifest, "format"));
    coop_json_string(&json, json.root, "arch", coop_json_text(manifest, "arch"));
    coop_json_string(&json, json.root, "nvrtc",
                     coop_json_text(coop_json_member(manifest, "toolchain"), "nvrtc"));
    cJSON *requests = coop_json_array(&json, json.root, "primitives");
    const cJSON *primitive = NULL;
    cJSON_ArrayForEach (primitive, coop_json_member(manifest, "primitives")) {
        const cJSON *request = coop_json_member(primitive, "request");
        coop_json_add(&json, requests, NULL, request ? cJSON_Duplicate(request, true) : cJSON_CreateNull());
    }
    return coop_json_print(&json);
}

/* Rows are printed one by one, so that a large cache needs no more memory than its list of files. */
CoopError *listing_print(Session *session, const Listing *listing)
{
    FILE *out = session->report;
    size_t rows = 0;
    uint64_t bytes = 0;
    fputs(session->json ? "{\"records\":[" : "", out);
    for (const ListedFile *file = listing->files; file != NULL && file < listing->files + listing->count;
         file++) {
        const char *fault = NULL;
        AUTO_ARTIFACT CoopArtifact *artifact = listing_open(listing, file, &fault);
        if (!artifact && !fault && errno == ENOENT)
            continue; /* evicted meanwhile */
        fault = artifact || fault ? fault : error_reason(errno);
        const cJSON *manifest = artifact ? artifact_manifest(artifact) : NULL;
        AUTO_FREE char *row = session->json ? row_json(file, manifest, fault) : NULL;
        if (!session->json)
            print_row(out, listing, file, manifest, fault);
        else if (row)
            fprintf(out, "%s%s", rows ? ",\n" : "", row);
        else
            return error_memory();
        rows++;
        bytes += file->size;
    }
    if (session->json)
        fprintf(out, "],\"bytes\":%llu}\n", (unsigned long long)bytes);
    else
        fprintf(out, "%s, %s, in %s\n", phrase_count(rows, "record").text, phrase_size((double)bytes).text,
                listing->directory);
    return NULL;
}

CoopError *listing_verify(Session *session, const Listing *listing, bool repair)
{
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    cJSON *faults = coop_json_array(&json, json.root, "faults");
    size_t sound = 0;
    size_t left = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const char *path = listing->files[i].path;
        const char *damage = NULL;
        AUTO_ARTIFACT CoopArtifact *artifact = listing_open(listing, &listing->files[i], &damage);
        sound += artifact != NULL;
        if (artifact || (!damage && errno == ENOENT))
            continue;
        const char *fault = damage ? damage : error_reason(errno);
        /* A file that only could not be read may be sound, so it stays. */
        bool removed = repair && damage && unlink(path) == 0;
        left += !removed;
        cJSON *entry = coop_json_object(&json, faults, NULL);
        coop_json_string(&json, entry, "path", path);
        coop_json_string(&json, entry, "fault", fault);
        coop_json_bool(&json, entry, "removed", removed);
        if (!session->json)
            fprintf(session->report, "%s: %s%s\n", path, fault, removed ? "; removed" : "");
    }
    session->failed = left > 0;
    coop_json_number(&json, json.root, "sound", (double)sound);
    if (session->json)
        return session_print_writer(session, &json);
    const char *advice = listing->pack ? "; delete them and run `coopctl pack create` again"
                                       : "; --repair removes damaged ones";
    fprintf(session->report, "%s sound, %zu unusable%s\n", phrase_count(sound, "record").text, left,
            left && !repair ? advice : "");
    return NULL;
}
