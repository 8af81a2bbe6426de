/* Builds bundles on every core, then runs them. */
#include "tests/gpu/model/cover.h"
#include "tests/gpu/suite/suite.h"

#include <stdio.h>
#include <string.h>

#define FALLBACKS "coopd_pch_fallbacks_total"

enum { BUILD_LIMIT = 600, RUN_LIMIT = 30, RUNS_PER_BUNDLE = MAX_BUNDLE + 1 };

typedef struct Batch {
    const Suite *suite;
    const char *label;
    Bundles bundles;
    Verdict *built;
    int *runs; /* bundle * RUNS_PER_BUNDLE + member + 1 */
} Batch;

static void batch_clear(Batch *batch)
{
    free(batch->bundles.at);
    free(batch->built);
    free(batch->runs);
}

static char *path_of(const Batch *batch, int bundle)
{
    return must(coop_format("%s/%s-%d", batch->suite->directory, batch->label, bundle));
}

/* ---- Building ---- */

static Verdict build_job(void *context, int job, CoopBytes *report)
{
    const Batch *batch = context;
    const Bundle *bundle = &batch->bundles.at[job];
    AUTO_FREE char *path = path_of(batch, job);
    AUTO_REQUEST CoopRequest *request = bundle_request(bundle);
    AUTO_ARTIFACT CoopArtifact *artifact = ask_daemon(coop_compile, request, batch->suite->arch, report);
    return artifact && bundle_build(*bundle, batch->suite->gpu.arch, artifact, artifact_code(artifact), path,
                                    report)
               ? PASSED
               : FAILED;
}

static void name_build(void *context, int job, CoopBytes *name)
{
    bundle_name(name, &((const Batch *)context)->bundles.at[job], ALL_TOGETHER);
}

static int build(Batch *batch)
{
    AUTO_FREE char *title = must(coop_format("%s, compiled and linked", batch->label));
    batch->built = NEW(Verdict, batch->bundles.count);
    return pool_run(&(Jobs){.title = title,
                            .count = batch->bundles.count,
                            .limit = BUILD_LIMIT,
                            .context = batch,
                            .run = build_job,
                            .name = name_build,
                            .verdicts = batch->built});
}

/* ---- Running ---- */

static Verdict run_job(void *context, int job, CoopBytes *report)
{
    const Batch *batch = context;
    AUTO_FREE char *path = path_of(batch, batch->runs[job] / RUNS_PER_BUNDLE);
    AUTO_BYTES CoopBytes file = {0};
    const Bundle *built = bundle_read(path, &file);
    if (built->static_shared + built->dynamic_shared > batch->suite->gpu.shared_limit) {
        coop_bytes_puts(report, "    this GPU has too little shared memory\n");
        return SKIPPED;
    }
    int member = batch->runs[job] % RUNS_PER_BUNDLE - 1;
    return bundle_run(built, member == ALL_TOGETHER ? ~0u : 1u << member, report);
}

static void name_run(void *context, int job, CoopBytes *name)
{
    const Batch *batch = context;
    bundle_name(name, &batch->bundles.at[batch->runs[job] / RUNS_PER_BUNDLE],
                batch->runs[job] % RUNS_PER_BUNDLE - 1);
}

/* A bundle that does not pass takes no further part, since it could only say the same again. */
static int run(Batch *batch, bool together)
{
    int count = 0;
    free(batch->runs);
    batch->runs = NEW(int, batch->bundles.count *MAX_BUNDLE);
    for (int i = 0; i < batch->bundles.count; i++) {
        int members = batch->built[i] == PASSED ? batch->bundles.at[i].count : 0;
        for (int member = 0; !together && member < members; member++)
            batch->runs[count++] = i * RUNS_PER_BUNDLE + member + 1;
        if (together && members > 1)
            batch->runs[count++] = i * RUNS_PER_BUNDLE;
    }
    if (count == 0)
        return 0;
    AUTO_FREE char *title = must(coop_format("%s, %s", batch->label, together ? "run in bundles" : "run"));
    AUTO_FREE Verdict *verdicts = NEW(Verdict, count);
    int failed = pool_run(&(Jobs){.title = title,
                                  .count = count,
                                  .limit = RUN_LIMIT,
                                  .context = batch,
                                  .run = run_job,
                                  .name = name_run,
                                  .verdicts = verdicts});
    for (int job = 0; job < count; job++)
        if (verdicts[job] != PASSED)
            batch->built[batch->runs[job] / RUNS_PER_BUNDLE] = SKIPPED;
    return failed;
}

static int build_and_run(Batch *batch)
{
    int failed = build(batch);
    if (batch->suite->link_only)
        return failed;
    failed += run(batch, false);
    return failed + run(batch, true);
}

/* So that a spec that does not build hides no other, and is named. */
static int retry_singly(const Batch *batch)
{
    AUTO(batch_clear) Batch singles = {.suite = batch->suite, .label = "members of unbuilt bundles"};
    for (int i = 0; i < batch->bundles.count; i++) {
        const Bundle *bundle = &batch->bundles.at[i];
        for (int member = 0; batch->built[i] == FAILED && bundle->count > 1 && member < bundle->count;
             member++)
            bundles_add(&singles.bundles, &bundle->specs[member], bundle->seed);
    }
    return singles.bundles.count ? build_and_run(&singles) : 0;
}

/* A compile that falls back gives the right code slowly, so nothing else would notice. */
static bool stayed_warm(long fallbacks_before)
{
    long now = daemon_counter(FALLBACKS);
    if (now >= 0 && now == fallbacks_before)
        return true;
    printf("FAILED " FALLBACKS " went from %ld to %ld\n", fallbacks_before, now);
    return false;
}

/* Takes bundles, spread over the sweep, until each op has its share. */
static int sanitize(const Batch *batch)
{
    int seen[FAMILY_COUNT] = {0}, count = 0, specs = 0;
    AUTO_FREE char **paths = NEW(char *, batch->bundles.count);
    AUTO_FREE int *order = NEW(int, batch->bundles.count);
    random_order(&(Random){batch->suite->seed}, order, batch->bundles.count);
    for (int i = 0; i < batch->bundles.count; i++) {
        const Bundle *bundle = &batch->bundles.at[order[i]];
        bool wanted = false;
        for (int member = 0; member < bundle->count; member++)
            wanted |= seen[bundle->specs[member].family] < batch->suite->sanitized;
        if (!wanted || batch->built[order[i]] != PASSED)
            continue;
        for (int member = 0; member < bundle->count; member++, specs++)
            seen[bundle->specs[member].family]++;
        paths[count++] = path_of(batch, order[i]);
    }
    printf("compute-sanitizer sees %d specs in %d bundles\n", specs, count);
    return run_sanitizers(batch->label, paths, count);
}

/* ---- Choosing ---- */

/* Gives the spec the suite's implementation, and says whether it is to be run. */
static bool adopt(const Suite *suite, Spec *spec)
{
    if (!suits_arch(suite, spec))
        return false;
    if (strcmp(suite->implementation, "cub") == 0) {
        if (spec_is_beyond_cub(spec))
            return false;
        spec_set(spec, IMPLEMENTATION, "cub");
        if (is(spec, FORMAT, "source"))
            spec_set(spec, FORMAT, "");
    }
    AUTO_BYTES CoopBytes text = {0};
    spec_print(&text, spec, OPTION_COUNT);
    return strstr(coop_bytes_text(&text), suite->only);
}

static void add_listed(Batch *batch, const char *const *texts)
{
    for (; *texts; texts++) {
        Spec spec = spec_parse(*texts);
        if (adopt(batch->suite, &spec))
            bundles_add(&batch->bundles, &spec, batch->suite->seed);
    }
}

static void add_packed(Batch *batch, const Specs *specs)
{
    Specs wanted = {0};
    for (int i = 0; i < specs->count; i++) {
        Spec spec = specs->at[i];
        if (adopt(batch->suite, &spec))
            specs_add(&wanted, &spec);
    }
    bundles_pack(&batch->bundles, &wanted, batch->suite->seed);
    free(wanted.at);
}

static void add_chosen(Batch *batch)
{
    Specs all = {0};
    for (int family = 0; family < FAMILY_COUNT; family++)
        cover_family(&all, family, batch->suite->seed);
    if (strcmp(batch->suite->implementation, "auto") == 0)
        add_threshold_specs(&all, batch->suite->arch);
    add_listed(batch, chosen_specs);
    add_packed(batch, &all);
    free(all.at);
}

static void keep_sample(Batch *batch)
{
    int kept = 0;
    for (int i = 0; i < batch->bundles.count; i++)
        if (is_sampled(batch->suite, i))
            batch->bundles.at[kept++] = batch->bundles.at[i];
    batch->bundles.count = kept;
}

int run_sweep(const Suite *suite)
{
    AUTO(batch_clear) Batch batch = {.suite = suite, .label = "sweep"};
    if (suite->given.count) {
        add_packed(&batch, &suite->given);
    } else {
        add_chosen(&batch);
        keep_sample(&batch);
    }
    int specs = 0;
    for (int i = 0; i < batch.bundles.count; i++)
        specs += batch.bundles.at[i].count;
    printf("%d specs in %d bundles\n", specs, batch.bundles.count);

    long fallbacks = daemon_counter(FALLBACKS);
    int failed = build_and_run(&batch);
    failed += retry_singly(&batch);
    failed += !stayed_warm(fallbacks);
    return failed + (suite->link_only || !suite->sanitized ? 0 : sanitize(&batch));
}

int run_traps(const Suite *suite)
{
    AUTO(batch_clear) Batch batch = {.suite = suite, .label = "traps"};
    add_listed(&batch, trapping_specs);
    keep_sample(&batch);
    return build_and_run(&batch);
}
