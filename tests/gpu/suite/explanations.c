/* With "checks": "explain", a value out of range still traps, and is first named by exactly one thread. */
#include "tests/gpu/suite/suite.h"

#include <string.h>

static const struct {
    const char *spec;
    const char *message; /* after the op and the symbol */
} explained[] = {
    {"reduce block_dim=256 valid_items trap=valid_items:257",
     "valid_items is 257, outside its range of 0 to 256\n"},
    {"reduce implementation=cub algorithm=raking valid_items trap=valid_items:0x100000001",
     "valid_items is 4294967297, outside its range of 0 to 32\n"},
    {"store group=warp warp_width=8 format=source valid_items trap=valid_items:-1",
     "valid_items is -1, outside its range of 0 to 8\n"},
    {"topk format=ptx abi=numba trap=k:33", "k is 33, outside its range of 0 to 32\n"},
    {"exchange items_per_thread=2 mode=scatter_to_blocked trap=ranks:64",
     "a rank is 64, outside its range of -2147483648 to 63\n"},
    {"radix_sort end_bit trap=end_bit:33", "end_bit is 33, outside its range of 1 to 32\n"},
    {"run_length_decode decoded_items_per_thread=2 length_dtype=int32 trap=lengths:-7",
     "a length is -7, outside its range of 0 to 9223372036854775807\n"},
    {"reduce group=cluster cluster_dim=4 trap=cluster_dim:2",
     "the launch's cluster_dim x is 2, outside its range of 4 to 4\n"},
};

static Verdict explain_job(void *context, int job, CoopBytes *report)
{
    const Suite *suite = context;
    Bundle bundle = {.seed = suite->seed, .count = 1, .specs = {spec_parse(explained[job].spec)}};
    if (!is_sampled(suite, job) || !suits_arch(suite, bundle.specs))
        return SKIPPED;
    spec_set(bundle.specs, CHECKS, "explain");
    AUTO_FREE char *path = must(coop_format("%s/explained-%d", suite->directory, job));
    AUTO_REQUEST CoopRequest *request = bundle_request(&bundle);
    AUTO_ARTIFACT CoopArtifact *artifact = ask_daemon(coop_compile, request, suite->arch, report);
    if (!artifact || !bundle_build(bundle, suite->gpu.arch, artifact, artifact_code(artifact), path, report))
        return FAILED;
    if (suite->link_only)
        return PASSED;

    const CoopPrimitiveInfo *primitive = coop_artifact_primitive(artifact, 0);
    AUTO_FREE char *line =
        must(coop_format("coopd: %s %s: %s", primitive->op, primitive->symbol, explained[job].message));
    AUTO_BYTES CoopBytes output = {0};
    bool trapped = replay(NULL, &path, 1, &output) == REPLAY_CLEAN;
    const char *first = strstr(coop_bytes_text(&output), "coopd: ");
    if (trapped && first && coop_starts_with(first, line) && !strstr(first + 1, "coopd: "))
        return PASSED;
    coop_bytes_printf(report, "    expected a trap, and once: %s%.600s\n", line, coop_bytes_text(&output));
    return FAILED;
}

static void name_job(void *context, int job, CoopBytes *name)
{
    (void)context;
    coop_bytes_puts(name, explained[job].spec);
}

int run_explanations(const Suite *suite)
{
    return pool_run(&(Jobs){.title = "explained checks",
                            .count = COUNT_OF(explained),
                            .limit = 60,
                            .context = (void *)suite,
                            .run = explain_job,
                            .name = name_job});
}
