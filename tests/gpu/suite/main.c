/* gpu-test: coopd's primitives against host references. docs/gpu-tests.md describes it. */
#include "proto/host/files.h"
#include "tests/gpu/suite/suite.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "usage: gpu-test [OPTION]... [sweep] [traps] [cases] [explanations] [launches] [look-back] [mutants]\n"
    "Run it from the project's root, with a daemon at COOP_ENDPOINT. With no part named, all run.\n"
    "  --link-only ARCH   compile and link for ARCH, such as sm_90, and run nothing\n"
    "  --compile-for ARCH ask for an older architecture's primitives, and run them on this GPU\n"
    "  --implementation I auto or cub, in place of both\n"
    "  --seed N           choose other specs and other arguments (1)\n"
    "  --sample N         do one job in N (1)\n"
    "  --only TEXT        keep the specs that contain TEXT\n"
    "  --spec TEXT        sweep this spec alone; repeatable\n"
    "  --sanitized N      specs of each op for compute-sanitizer; 0 for none (12)\n"
    "  --directory DIR    where built kernels go (build/gpu)\n"
    "  --replay FILE...   run kernels that were built there\n"
    "  --replay-apart     the same, with each size of warps launched alone, for racecheck\n";

static const struct {
    const char *name;
    int (*run)(const Suite *suite);
    bool for_each_implementation;
} parts[] = {
    {"sweep", run_sweep, true},        {"traps", run_traps, true},
    {"cases", run_cases, true},        {"explanations", run_explanations, false},
    {"launches", run_launches, false}, {"look-back", run_look_back, false},
    {"mutants", run_mutants, false},
};

static int read_count(const char *text, int lowest)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (end == text || *end || count < lowest || count > INT32_MAX)
        errx(2, "expected a number from %d up, got \"%s\"", lowest, text);
    return (int)count;
}

static void read_options(int argc, char **argv, Suite *suite)
{
    static const struct option options[] = {
        {"link-only", required_argument, NULL, 'l'},
        {"implementation", required_argument, NULL, 'i'},
        {"seed", required_argument, NULL, 's'},
        {"sample", required_argument, NULL, 'n'},
        {"only", required_argument, NULL, 'o'},
        {"spec", required_argument, NULL, 'p'},
        {"sanitized", required_argument, NULL, 'z'},
        {"directory", required_argument, NULL, 'd'},
        {"replay", no_argument, NULL, 'r'},
        {"replay-apart", no_argument, NULL, 'R'},
        {"compile-for", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        Spec spec;
        switch (option) {
        case 'l':
            suite->link_only = true;
            memccpy(suite->gpu.arch, optarg, '\0', sizeof suite->gpu.arch - 1);
            break;
        case 'c':
            suite->arch = optarg;
            break;
        case 'i':
            if (strcmp(optarg, "auto") != 0 && strcmp(optarg, "cub") != 0)
                errx(2, "expected auto or cub, got \"%s\"", optarg);
            suite->implementation = optarg;
            break;
        case 's':
            suite->seed = read_count(optarg, 0);
            break;
        case 'n':
            suite->sample = read_count(optarg, 1);
            break;
        case 'o':
            suite->only = optarg;
            break;
        case 'p':
            spec = spec_parse(optarg);
            specs_add(&suite->given, &spec);
            break;
        case 'z':
            suite->sanitized = read_count(optarg, 0);
            break;
        case 'd':
            suite->directory = optarg;
            break;
        case 'r':
        case 'R':
            exit(replay_here(argv + optind, argc - optind, option == 'R'));
        default:
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    }
}

/* One bit for each of `parts`. */
static unsigned read_parts(char **words, const Suite *suite)
{
    unsigned chosen = 0;
    for (; *words; words++) {
        size_t part = 0;
        while (part < COUNT_OF(parts) && strcmp(parts[part].name, *words) != 0)
            part++;
        if (part == COUNT_OF(parts))
            errx(2, "no part \"%s\"\n%s", *words, usage);
        chosen |= 1u << part;
    }
    return chosen ? chosen : suite->given.count || *suite->only ? 1 : ~0u;
}

static int run_part(Suite suite, size_t part)
{
    static const char *const implementations[] = {"auto", "cub"};
    if (!parts[part].for_each_implementation)
        return parts[part].run(&suite);
    const char *wanted = suite.implementation;
    int failed = 0;
    for (size_t i = 0; i < COUNT_OF(implementations); i++) {
        suite.implementation = implementations[i];
        if (wanted && strcmp(wanted, suite.implementation) != 0)
            continue;
        printf("-- %s, with the implementation %s\n", parts[part].name, suite.implementation);
        failed += parts[part].run(&suite);
    }
    return failed;
}

int main(int argc, char **argv)
{
    static Suite suite = {.directory = "build/gpu", .only = "", .seed = 1, .sample = 1, .sanitized = 12};
    setlinebuf(stdout);
    read_options(argc, argv, &suite);
    unsigned chosen = read_parts(argv + optind, &suite);
    suite.gpu = gpu_choose(suite.link_only ? suite.gpu.arch : NULL, "gpu-test");
    suite.arch = suite.arch ? suite.arch : suite.gpu.arch;
    if (!coop_make_directories(suite.directory, 0777))
        err(2, "%s", suite.directory);

    int failed = 0;
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        if (chosen >> part & 1)
            failed += run_part(suite, part);
    if (failed)
        printf("gpu-test: %d FAILED\n", failed);
    else
        printf("gpu-test: %s\n", suite.link_only ? "all linked; nothing was run" : "all passed");
    return failed != 0;
}
