/* Built kernels under compute-sanitizer. */
#include "tests/gpu/suite/suite.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FILES_PER_PROCESS = 3, SANITIZER_LIMIT = 300, OUTPUT_SHOWN = 16000, MOST_WARPS = 32 };

static const char *const tools[] = {"racecheck", "memcheck", "synccheck"};

/* CUDA 13.0's racecheck reports races across a barrier whose threads have passed unequal numbers of named
 * barriers, as they have after an idle group. So for it each size of `warps` runs `apart` from the rest. */
static bool replay_bundle(const char *path, bool apart, CoopBytes *report)
{
    AUTO_BYTES CoopBytes file = {0}, name = {0};
    const Bundle *built = bundle_read(path, &file);
    bundle_name(&name, built, ALL_TOGETHER);
    puts(coop_bytes_text(&name));
    unsigned by_size[MOST_WARPS + 1] = {0};
    for (int i = 0; i < built->count; i++)
        by_size[apart ? number(&built->specs[i], WARPS_PER_GROUP, 0) : 0] |= 1u << i;
    for (int size = 0; size <= MOST_WARPS; size++)
        if (by_size[size] && bundle_run(built, by_size[size], report) != PASSED)
            return false;
    return true;
}

int replay_here(char *const *paths, int count, bool apart)
{
    int status = REPLAY_CLEAN;
    for (int i = 0; i < count && !gpu_is_broken(); i++) {
        AUTO_BYTES CoopBytes report = {0};
        bool is_case = coop_starts_with(basename(paths[i]), CASE_FILE);
        if (!(is_case ? replay_case(paths[i], &report) : replay_bundle(paths[i], apart, &report)))
            status = REPLAY_WRONG;
        fputs(coop_bytes_text(&report), stdout);
    }
    return status;
}

int replay(const char *tool, char *const *paths, int count, CoopBytes *output)
{
    enum { SANITIZER_WORDS = 7 };
    AUTO_FREE char *self = must(realpath("/proc/self/exe", NULL));
    AUTO_FREE char *flagged = must(coop_format("--error-exitcode=%d", REPLAY_FLAGGED));
    const char *option = tool && strcmp(tool, "racecheck") == 0 ? "--replay-apart" : "--replay";
    const char *arguments[SANITIZER_WORDS + 3 + FILES_PER_PROCESS] = {
        "compute-sanitizer", "--tool", tool, flagged, "--print-limit=3",
        "--show-backtrace",  "device", self, option};
    memcpy(arguments + SANITIZER_WORDS + 2, paths, count * sizeof *paths);
    return run_program(tool ? arguments : arguments + SANITIZER_WORDS, output);
}

typedef struct Files {
    char *const *paths;
    int count;
    int shares; /* processes for each tool */
} Files;

/* Starting the tool is slow, so it takes a few files at a time. */
static Verdict sanitize_job(void *context, int job, CoopBytes *report)
{
    const Files *files = context;
    const char *tool = tools[job / files->shares];
    int first = job % files->shares * FILES_PER_PROCESS,
        count = (int)smaller(FILES_PER_PROCESS, files->count - first);
    AUTO_BYTES CoopBytes output = {0};
    if (replay(tool, files->paths + first, count, &output) == REPLAY_CLEAN)
        return PASSED;
    coop_bytes_printf(report, "%.*s\n", OUTPUT_SHOWN, coop_bytes_text(&output));
    return FAILED;
}

static void name_tool(void *context, int job, CoopBytes *name)
{
    coop_bytes_puts(name, tools[job / ((const Files *)context)->shares]);
}

int run_sanitizers(const char *label, char **paths, int count)
{
    AUTO_FREE char *title = must(coop_format("%s, under racecheck, memcheck and synccheck", label));
    Files files = {paths, count, (int)divide_up(count, FILES_PER_PROCESS)};
    int failed = pool_run(&(Jobs){.title = title,
                                  .count = files.shares * (int)COUNT_OF(tools),
                                  .limit = SANITIZER_LIMIT,
                                  .context = &files,
                                  .run = sanitize_job,
                                  .name = name_tool});
    while (count)
        free(paths[--count]);
    return failed;
}
