/* Shows that the suite can fail. Each mutant is the daemon's own source with one safeguard taken out. It is
 * built twice, and must be red with the change and green without it. */
#include "proto/host/files.h"
#include "tests/gpu/suite/suite.h"

#include <glob.h>
#include <string.h>

#define DEVICE_CODE "server/primitives/device/"

typedef struct Mutant {
    const char *fault;
    const char *original, *changed;
    const char *tool; /* NULL if the references alone must notice */
    const char *spec;
} Mutant;

#define WARP_EXCHANGE "exchange group=warp warp_width=8 items_per_thread=3 mode=striped_to_blocked"

#define BLOCK_SORT "merge_sort block_dim=256 items_per_thread=4"
#define RAKED(op) op " block_dim=256 dtype=float32"
#define WARPS " block_dim=256 group=warps warps_per_group=2"
#define CLUSTER " block_dim=64 group=cluster cluster_dim=4"

static const Mutant mutants[] = {
    {"a block's last barrier is missing", "coop_block::sync();", "", "racecheck",
     "exchange block_dim=256 items_per_thread=4 mode=striped_to_blocked"},
    {"a warp's last barrier is missing", "coop::Warp<coop_block, 8>::sync();", "", "racecheck",
     WARP_EXCHANGE},
    {"a logical warp's barrier has no mask", "__syncwarp(mask());", "__syncwarp();", NULL, WARP_EXCHANGE},
    {"logical warps share one slice", "slices[G::index()]", "slices[0]", NULL, WARP_EXCHANGE},
    {"a count is narrowed before it is checked", "\"valid_items\", valid_items,",
     "\"valid_items\", int(valid_items),", NULL, "reduce valid_items trap=valid_items:0x100000001"},

    {"warps' totals are read with no barrier", "= value;\n            G::sync();", "= value;", "racecheck",
     "reduce block_dim=64"},
    {"a reduction rakes with no barrier", "of[rank] = value;\n        G::sync();", "of[rank] = value;",
     "racecheck", RAKED("reduce")},
    {"warps' prefixes are read with no barrier", "= through;\n                G::sync();", "= through;",
     "racecheck", "inclusive_scan block_dim=64"},
    {"raked prefixes are read with no barrier", "(rank), row);\n            }\n        }\n        G::sync();",
     "(rank), row);}}", "racecheck", RAKED("inclusive_scan")},
    {"a warp's stripes are read with no barrier", "__syncwarp();", ";", "racecheck",
     "exchange block_dim=64 items_per_thread=4 mode=blocked_to_warp_striped"},
    {"slices follow each other with no barrier", "if (slice > 0)", "if (false)", "racecheck",
     "exchange block_dim=64 items_per_thread=4 mode=blocked_to_striped time_slicing"},
    {"the network's words are read with no barrier", "= pieces[i];\n        G::sync();", "= pieces[i];",
     "racecheck", BLOCK_SORT},
    {"the network writes where another still reads", "at ^= Walks ? step : 0;", "", "racecheck", BLOCK_SORT},
    {"values overwrite the network's words", "if (G::warps > 1 || fetches_keys)", "if (false)", "racecheck",
     BLOCK_SORT " value_dtype=int32"},
    {"a logical warp shuffles with its siblings", "\"r\"(mask))", "\"r\"(~0u))", NULL,
     "merge_sort group=warp warp_width=8 items_per_thread=2"},
    {"threads that do not exist join the network", "if (complete || (rank ^ step) < G::size)", "", NULL,
     "radix_sort block_dim=48"},

    {"vectors have no alignment guard", "bytes % width == 0 && skew == 0", "bytes % width == 0", NULL,
     "load items_per_thread=4"},
    {"vectors have no alignment guard", "bytes % width == 0 && skew == 0", "bytes % width == 0", NULL,
     "store items_per_thread=4"},
    {"an aligned vector is read past the valid items", "if (i * width < done.end)", "", "memcheck",
     "load items_per_thread=8 valid_items"},
    {"an aligned vector is written past the valid items", "if (i * width < done.end)", "", NULL,
     "store items_per_thread=4 valid_items"},
    {"a shifted vector is read past the valid items", "done.holds(offset) && offset < bytes", "true",
     "memcheck", "load items_per_thread=15 valid_items"},
    {"a shifted vector is written past the valid items", "offset < bytes && owner + offset < done.end",
     "offset < bytes", NULL, "store items_per_thread=15 valid_items"},
    {"a warp's last lane writes for a neighbour", "min(end, (G::lanes - lane()) * bytes)", "end", NULL,
     "store block_dim=1024 items_per_thread=15"},

    {"traded vectors are written past their owner's", "offset < bytes && owner + offset", "owner + offset",
     NULL, "store block_dim=64 items_per_thread=12"},
    {"a warp with invalid items skips their checks", "((G::rank() | 31) + 1) * I", "(G::rank() & ~31) * I",
     NULL, "reduce block_dim=64 items_per_thread=16 valid_items"},

    {"a sort forgets the order of its zeros", "zeros.template restore<Order>(words, sorted);", ";", NULL,
     BLOCK_SORT " dtype=float32"},
    {"a sort of pairs puts -0 before +0", "bits = Key::merge_zeros(exact)", "bits = exact", NULL,
     "radix_sort block_dim=256 items_per_thread=4 dtype=float32 value_dtype=int32"},
    {"the caller's order breaks no ties", "(earlier & !(behind & !ahead))", "false", NULL,
     "merge_sort items_per_thread=2 comparator"},
    {"a partial sum is padded with +0", "1.0f : -0.0f", "1.0f : 0.0f", NULL,
     "reduce dtype=float32 items_per_thread=2 valid_items"},
    {"lanes are combined out of order", "(exists, earlier, value,", "(exists, value, earlier,", NULL,
     "inclusive_scan operator=affine"},

    {"a group of warps has no barrier", "barrier.sync %0, %1;", "", "racecheck", "reduce" WARPS},
    {"groups of warps share one slice", "slices[G::index()]", "slices[0]", "racecheck", "sort" WARPS},
    {"a cluster's blocks all read the first's total", "G::read(scratch->total, block)",
     "G::read(scratch->total, 0)", NULL, "reduce" CLUSTER},
    {"a cluster's blocks are combined out of order", "join(true, before, within)",
     "join(true, within, before)", NULL, "inclusive_scan operator=affine" CLUSTER},
    {"a cluster's blocks wait only for themselves", "barrier.cluster.arrive; barrier.cluster.wait;",
     "bar.sync 0;", "racecheck", "reduce" CLUSTER},
    {"a cluster of another shape is accepted", "x, X, X)", "x, 1, X)", NULL,
     "load trap=cluster_dim:2" CLUSTER},

    {"a thread's ties go to its last item", "found = 2 * (I - 2 - i);",
     "found = max(found % (2 * I - 2), 2 * (I - 2 - i));", NULL, "arg_reduce items_per_thread=8"},
    {"a NaN loses to a thread's numbers", "max.NaN.f32", "max.f32", NULL,
     "arg_reduce dtype=float32 items_per_thread=4"},
    {"a winner's place is read with no barrier", "G::sync();\n        return scratch.winner;",
     "return scratch.winner;", "racecheck", "arg_reduce block_dim=128"},
    {"a tie between warps goes to any", "!earlier_warps && lane", "lane", "racecheck",
     "arg_reduce block_dim=128"},
    {"ties ignore the caller's indices", "b.index < a.index", "false", NULL, "arg_reduce indices"},
    {"a sort forgets the order of its NaNs", "place < total)", "false)", NULL,
     "sort block_dim=64 dtype=float32 items_per_thread=4"},
    {"NaNs go by their bits", "return is_nan(key) ?", "return false ?", NULL,
     "sort dtype=bfloat16 items_per_thread=8 value_dtype=int32"},
    {"lanes that tie all win a round", "is_best && (votes & lower_lanes) == 0", "is_best", NULL,
     "topk group=warp items_per_thread=4 value_dtype=int32 sorted"},
    {"a shortlist is sorted with what follows it", "min(k, valid_items));", "G::size);", NULL,
     "topk block_dim=64 items_per_thread=4 sorted valid_items"},
    {"a reverse scan takes its warps forwards", "Reverse ? warps - 1 - rank / 32 : rank / 32", "rank / 32",
     NULL, "inclusive_scan block_dim=64 reverse"},
    {"a reverse scan begins among the invalid items", "cuts = O::with_valid_items && O::reverse",
     "cuts = false", NULL, "inclusive_scan operator=affine reverse valid_items"},
    {"a segment reaches past its head", "&inside, start)", "&inside)", NULL, "inclusive_scan heads"},
    {"a running prefix reaches new segments", "is_head ? fresh :", "is_head ? open :", NULL,
     "exclusive_scan heads running_prefix"},
    {"invalid items are selected", "flags[i] != 0 && (!O::with_valid_items", "flags[i] != 0 && (true", NULL,
     "select items_per_thread=2 valid_items"},
    {"selected values overwrite the items", "G::sync();\n            move(", "move(", "racecheck",
     "select block_dim=64 items_per_thread=2 value_dtype=int32"},
    {"invalid items join the last run", " | 1u << valid;", ";", NULL,
     "reduce_by_key items_per_thread=2 value_dtype=int32 valid_items"},
    {"aggregates overwrite the keys", "unique_keys);\n        G::sync();", "unique_keys);", "racecheck",
     "reduce_by_key block_dim=64 items_per_thread=2 value_dtype=int32"},
    {"digits' counters are scanned with no barrier", "G::sync();\n        scan(*scratch);", "scan(*scratch);",
     "racecheck", "radix_rank block_dim=64"},
    {"ranks are read with no barrier", "scan(*scratch);\n        G::sync();", "scan(*scratch);", "racecheck",
     "radix_rank block_dim=64"},
    {"the upper half's digits count from zero", "start += total << 16;", "", NULL, "radix_rank"},
    {"runs are searched with no barrier", "0, 64);\n        G::sync();", "0, 64);", "racecheck",
     "run_length_decode block_dim=64 decoded_items_per_thread=2"},
    {"a tile comes before its prefix", "apply(before, mine, op)", "apply(mine, before, op)", NULL,
     "grid_prefix operator=affine initial_value"},
    {"look-back takes an aggregate for a prefix", "status == Published::prefix",
     "status != Published::nothing", NULL, "grid_prefix"},
    {"tile numbers repeat", "counter, 1ull)", "counter, 0ull)", NULL, "next_tile"},

    {"a NaN loses the least of a thread", "min.NaN.f32", "min.f32", NULL,
     "inclusive_scan dtype=float32 operator=min items_per_thread=4"},
    {"a NaN loses the least of the threads", "return is_nan(total) ?", "return false ?", NULL,
     "reduce dtype=float32 operator=min"},
    {"a float wraps in a narrow integer", "min(word, Word(extreme<To, true>()))", "word", NULL,
     "store dtype=float32 memory_dtype=int8 items_per_thread=16"},
    {"a double is rounded twice", "| (widen(cut) != value)", "", NULL,
     "store block_dim=256 dtype=float64 memory_dtype=float16 items_per_thread=16"},
    {"vectors ignore the stride", "in_vectors && stride == 1", "in_vectors", NULL,
     "load items_per_thread=4 stride"},
    {"a group's own pointer is moved on", "O::addressing == Addressing::block", "true", NULL,
     "store block_dim=64 group=warp addressing=group"},
    {"an operator gets no state", "typename Op::Functor(state)", "typename Op::Functor(nullptr)", NULL,
     "reduce operator=affine stateful"},
};

/* Returns how often the mutant's original occurs. */
static int copy_changed(CoopBytes *copy, const char *text, const Mutant *mutant, bool mutate)
{
    int count = 0;
    for (const char *found; (found = strstr(text, mutant->original)); count++) {
        coop_bytes_append(copy, text, found - text);
        coop_bytes_puts(copy, mutate ? mutant->changed : mutant->original);
        text = found + strlen(mutant->original);
    }
    coop_bytes_puts(copy, text);
    return count;
}

static void write_header(const char *root, const char *name, const CoopBytes *text)
{
    AUTO_FREE char *path = must(coop_format("%s/coop/%s", root, name));
    AUTO_FREE char *directory = must(strndup(path, basename(path) - path));
    if (!coop_make_directories(directory, 0777) || !coop_publish_file(path, text->data, text->size))
        err(2, "%s", path);
}

/* Lays the device code out under `root` by the names that a plan's source includes. */
static int copy_device_code(const char *root, const Mutant *mutant, bool mutate)
{
    AUTO(globfree) glob_t found = {0};
    if (glob(DEVICE_CODE "{,*/}*.cuh", GLOB_BRACE, NULL, &found) != 0)
        errx(2, "nothing is in " DEVICE_CODE "; run this from the project's root");
    int count = 0;
    for (char **path = found.gl_pathv; *path; path++) {
        AUTO_BYTES CoopBytes text = {0}, copy = {0};
        if (!coop_read_file(*path, 1 << 20, &text))
            err(2, "%s", *path);
        count += copy_changed(&copy, text.data, mutant, mutate);
        write_header(root, *path + strlen(DEVICE_CODE), &copy);
    }
    return count;
}

/* Even outside the sample this checks that the mutant still finds its place. */
static Verdict build_variant(const Suite *suite, int job, const char *path, CoopBytes *report)
{
    const Mutant *mutant = &mutants[job / 2];
    Bundle bundle = {.seed = suite->seed, .count = 1, .specs = {spec_parse(mutant->spec)}};
    if (!suits_arch(suite, bundle.specs) || !strstr(mutant->spec, suite->only))
        return SKIPPED;
    AUTO_REQUEST CoopRequest *request = bundle_request(&bundle);
    AUTO_ARTIFACT CoopArtifact *plan = ask_daemon(coop_plan, request, suite->arch, report);
    if (!plan)
        return FAILED;
    AUTO_BYTES CoopBytes source = {0}, code = {0};
    AUTO_FREE char *headers = must(coop_format("%s-headers", path));
    int places = copy_changed(&source, coop_artifact_info(plan)->source, mutant, job % 2);
    if (places + copy_device_code(headers, mutant, job % 2) == 0) {
        coop_bytes_printf(report, "    the source no longer has `%s`; update " __FILE__ "\n",
                          mutant->original);
        return FAILED;
    }
    if (!is_sampled(suite, job))
        return SKIPPED;
    Target target = bundle_target(&bundle, coop_artifact_info(plan)->arch);
    target.headers = headers;
    return compile_source(target, source.data, &code, report) &&
                   bundle_build(bundle, suite->gpu.arch, plan, (Code){code.data, code.size}, path, report)
               ? PASSED
               : FAILED;
}

/* Odd jobs are the mutants, and even ones their controls. */
static Verdict mutant_job(void *context, int job, CoopBytes *report)
{
    const Suite *suite = context;
    const char *tool = mutants[job / 2].tool;
    AUTO_FREE char *path = must(coop_format("%s/mutant-%d", suite->directory, job));
    Verdict built = tool && !suite->sanitized ? SKIPPED : build_variant(suite, job, path, report);
    if (built != PASSED || suite->link_only)
        return built;
    AUTO_BYTES CoopBytes output = {0};
    int status = replay(tool, &path, 1, &output);
    if (job % 2 || status != REPLAY_CLEAN)
        coop_bytes_printf(report, "%.400s\n",
                          status == REPLAY_CLEAN ? "    went unnoticed" : coop_bytes_text(&output));
    return status == (job % 2 == 0 ? REPLAY_CLEAN : tool ? REPLAY_FLAGGED : REPLAY_WRONG) ? PASSED : FAILED;
}

static void name_mutant(void *context, int job, CoopBytes *name)
{
    (void)context;
    coop_bytes_printf(name, "%s: %s", job % 2 ? "mutant" : "control for", mutants[job / 2].fault);
}

int run_mutants(const Suite *suite)
{
    return pool_run(&(Jobs){.title = "mutants and their controls",
                            .count = 2 * COUNT_OF(mutants),
                            .limit = 120,
                            .context = (void *)suite,
                            .run = mutant_job,
                            .name = name_mutant});
}
