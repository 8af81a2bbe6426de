/* gpu-bench: coopd's defaults against the best of CUB's algorithms, or with --tune against its own other
 * methods. docs/gpu-tests.md describes both. */
#include "proto/host/files.h"
#include "tests/gpu/bench/races.h"
#include "tests/gpu/harness/gpu.h"
#include "tests/gpu/harness/pool.h"
#include "tests/gpu/model/common.h"

#include <getopt.h>
#include <stdio.h>

static const char usage[] = "usage: gpu-bench [--tune] [--link-only ARCH] [--only TEXT] [--directory DIR]\n"
                            "The last three are as in gpu-test.\n";

typedef struct Bench {
    const char *arch, *directory, *only;
    bool tuning;
    Races races;
    Verdict *built;
} Bench;

static Verdict build_job(void *context, int race, CoopBytes *report)
{
    const Bench *bench = context;
    return race_build(&bench->races.at[race], bench->directory, bench->arch, report) ? PASSED : FAILED;
}

static Verdict time_job(void *context, int race, CoopBytes *report)
{
    const Bench *bench = context;
    if (bench->built[race] != PASSED)
        return SKIPPED;
    return race_time(&bench->races.at[race], bench->directory, bench->arch, report) ? PASSED : FAILED;
}

static void name_job(void *context, int race, CoopBytes *name)
{
    race_name(&((const Bench *)context)->races.at[race], name);
}

static void read_options(int argc, char **argv, Bench *bench)
{
    static const struct option options[] = {{"link-only", required_argument, NULL, 'l'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"directory", required_argument, NULL, 'd'},
                                            {"tune", no_argument, NULL, 't'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?')
            errx(2, "%s", usage);
        if (option == 't')
            bench->tuning = true;
        else
            *(option == 'l' ? &bench->arch : option == 'o' ? &bench->only : &bench->directory) = optarg;
    }
    if (optind < argc)
        errx(2, "%s", usage);
}

int main(int argc, char **argv)
{
    Bench bench = {.directory = "build/gpu", .only = ""};
    setlinebuf(stdout);
    read_options(argc, argv, &bench);
    bool link_only = bench.arch;
    GpuInfo gpu = gpu_choose(bench.arch, "gpu-bench");
    bench.arch = gpu.arch;
    if (!coop_make_directories(bench.directory, 0777))
        err(2, "%s", bench.directory);
    bench.races = races_list(bench.tuning, bench.only);
    AUTO_FREE Verdict *built = bench.built = NEW(Verdict, bench.races.count);

    Jobs jobs = {.title = "compiled and linked",
                 .count = bench.races.count,
                 .limit = 300,
                 .context = &bench,
                 .run = build_job,
                 .name = name_job,
                 .verdicts = built};
    int failed = pool_run(&jobs);
    if (link_only)
        return failed != 0;
    jobs.title = "timed";
    jobs.workers = 1;
    jobs.limit = 30;
    jobs.run = time_job;
    jobs.verdicts = NULL;
    failed += pool_run(&jobs);
    if (bench.tuning) {
        report_tuning(&bench.races);
    } else {
        AUTO_FREE char *path = must(coop_format("%s/primitives %s.tsv", bench.directory, gpu.name));
        report_bench(&bench.races);
        save_speeds(&bench.races, path);
    }
    return failed != 0;
}
