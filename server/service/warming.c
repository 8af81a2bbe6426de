/* The file DIR/profiles has a line for each profile used last, the latest first: "sm_90 ltoir 0 13.0", for
 * the architecture, the format, lineinfo and NVRTC's version of one for CUB, and "own 13.0" for own code. It
 * is a hint, so a line that makes no sense is skipped. */
#include "server/service/warming.h"

#include "proto/fields.h"
#include "proto/host/files.h"
#include "server/log.h"
#include "server/task_queue.h"

#include <stdio.h>
#include <string.h>

enum {
    REMEMBERED = 3,
    MAX_WANTED = 64,
    READ_PATIENCE_MS = 2000,
    STOP_PATIENCE_MS = 1000,
    LARGEST_FILE = 4096
};

typedef struct WantedProfile {
    ImplementationKind implementation;
    Target target;         /* if it precompiles */
    CoopCudaVersion nvrtc; /* zero for the default toolchain */
} WantedProfile;

struct Warming {
    Inventory *inventory;
    Profiles *profiles;
    bool by_default; /* there was no --warm */
    bool hash_headers;
    WantedProfile wanted_list[MAX_WANTED];
    unsigned wanted_count;
    unsigned next;
    bool has_gpus, has_history, done;
    ProfileSpec current;

    WantedProfile history[REMEMBERED];
    unsigned history_count;
    bool history_changed;
    const char *directory;
    char *path;
    TaskQueue *queue;
    Task task; /* reads the file once, and then writes it */
    bool task_busy;
    CoopBytes text; /* the task's, while it is busy */
    uv_timer_t patience;
    Closing closing;
};

static bool wanted_equal(const WantedProfile *a, const WantedProfile *b)
{
    return a->implementation == b->implementation && target_equal(a->target, b->target) &&
           coop_cuda_version_compare(a->nvrtc, b->nvrtc) == 0;
}

/* Returns `count` if it is not there. */
static unsigned wanted_index(const WantedProfile *wanted_list, unsigned count, const WantedProfile *wanted)
{
    unsigned index = 0;
    while (index < count && !wanted_equal(&wanted_list[index], wanted))
        index++;
    return index;
}

static void add_wanted(Warming *warming, WantedProfile wanted)
{
    if (warming->wanted_count < MAX_WANTED &&
        wanted_index(warming->wanted_list, warming->wanted_count, &wanted) == warming->wanted_count)
        warming->wanted_list[warming->wanted_count++] = wanted;
}

static void read_file(Task *task)
{
    Warming *warming = CONTAINER_OF(task, Warming, task);
    coop_read_file(warming->path, LARGEST_FILE, &warming->text);
}

static void write_file(Task *task)
{
    Warming *warming = CONTAINER_OF(task, Warming, task);
    if (!warming->text.failed && coop_make_directories(warming->directory, 0700))
        coop_publish_file(warming->path, warming->text.data, warming->text.size);
}

static void print_wanted(CoopBytes *text, const WantedProfile *wanted)
{
    if (wanted->implementation == IMPLEMENTATION_OWN)
        coop_bytes_puts(text, "own");
    else
        coop_bytes_printf(text, "%s %s %d", arch_name(wanted->target.arch).text,
                          format_names[wanted->target.format], wanted->target.lineinfo);
    coop_bytes_printf(text, " %u.%u\n", wanted->nvrtc.major, wanted->nvrtc.minor);
}

static void on_written(Task *task);

static void save_history(Warming *warming)
{
    if (!warming->history_changed || warming->task_busy || !warming->queue)
        return;
    coop_bytes_clear(&warming->text);
    for (const WantedProfile *wanted = warming->history; wanted < warming->history + warming->history_count;
         wanted++)
        print_wanted(&warming->text, wanted);
    warming->history_changed = false;
    warming->task = (Task){.run = write_file, .done = on_written};
    warming->task_busy = task_queue_submit(warming->queue, &warming->task);
}

static void on_written(Task *task)
{
    Warming *warming = CONTAINER_OF(task, Warming, task);
    warming->task_busy = false;
    save_history(warming);
}

static bool parse_wanted(const char *line, WantedProfile *wanted)
{
    char arch[16];
    char format[16];
    char lineinfo = '0';
    char version[16];
    *wanted = (WantedProfile){.implementation = IMPLEMENTATION_OWN};
    if (sscanf(line, "own %15s", version) == 1)
        return coop_cuda_version_parse(version, &wanted->nvrtc);
    if (sscanf(line, "%15s %15s %c %15s", arch, format, &lineinfo, version) != 4)
        return false;
    wanted->implementation = IMPLEMENTATION_CUB;
    wanted->target.format = coop_word_equal(format, format_names[FORMAT_PTX]) ? FORMAT_PTX : FORMAT_LTOIR;
    wanted->target.lineinfo = lineinfo == '1';
    return arch_parse(arch, &wanted->target.arch) && coop_cuda_version_parse(version, &wanted->nvrtc);
}

static void on_patience_over(uv_timer_t *timer)
{
    Warming *warming = CONTAINER_OF(timer, Warming, patience);
    warming->has_history = true;
    warming_advance(warming);
}

static void on_read(Task *task)
{
    Warming *warming = CONTAINER_OF(task, Warming, task);
    char *rest = warming->text.data;
    for (char *line; warming->history_count < REMEMBERED && (line = strsep(&rest, "\n"));) {
        WantedProfile wanted;
        if (!parse_wanted(line, &wanted) ||
            wanted_index(warming->history, warming->history_count, &wanted) < warming->history_count)
            continue;
        warming->history[warming->history_count++] = wanted;
        if (warming->by_default)
            add_wanted(warming, wanted);
    }
    uv_timer_start(&warming->patience, on_patience_over, 0, 0);
    on_written(task);
}

void warming_note(Warming *warming, const ProfileSpec *spec)
{
    WantedProfile wanted = {spec->implementation, spec->target, spec->toolchain.nvrtc};
    unsigned index = wanted_index(warming->history, warming->history_count, &wanted);
    warming->history_changed |= index == warming->history_count;
    if (index == REMEMBERED)
        index--;
    else if (index == warming->history_count)
        warming->history_count++;
    memmove(warming->history + 1, warming->history, index * sizeof wanted);
    warming->history[0] = wanted;
    save_history(warming);
}

static bool can_resolve(const Warming *warming, const WantedProfile *wanted)
{
    if (wanted->implementation == IMPLEMENTATION_OWN)
        return true;
    return inventory_need_headers(warming->inventory, HEADERS_OF_CUB) &&
           (wanted->target.arch.capability || inventory_gpus(warming->inventory));
}

static bool resolve(const Warming *warming, const WantedProfile *wanted, ProfileSpec *spec,
                    CoopProblem *problem)
{
    const Toolchain *toolchain = survey_choose(inventory_survey(warming->inventory), wanted->nvrtc, problem);
    if (!toolchain)
        return false;
    *spec = profile_for_compiles(toolchain, wanted->implementation, wanted->target);
    if (wanted->implementation == IMPLEMENTATION_OWN)
        return true;
    if (toolchain_cub_absence(toolchain))
        return coop_fail(problem, COOP_CODE_NO_COMPILER, "%s", toolchain_cub_absence(toolchain));
    Arch *arch = &spec->target.arch;
    return (arch->capability || gpus_native(inventory_gpus(warming->inventory), arch, problem)) &&
           toolchain_check_arch(toolchain, *arch, problem);
}

static void start_profile(Warming *warming, const WantedProfile *wanted)
{
    AUTO_PROBLEM CoopProblem problem = {0};
    if (!resolve(warming, wanted, &warming->current, &problem)) {
        if (!warming->by_default)
            log_warning("--warm: %s", problem.detail);
    } else if (warming->profiles->count < warming->profiles->config.limit) {
        profiles_obtain(warming->profiles, &warming->current);
    }
}

void warming_advance(Warming *warming)
{
    if (warming->done || !inventory_survey(warming->inventory))
        return;
    const GpuList *gpus = inventory_gpus(warming->inventory);
    if (gpus && gpus->count > 0 && warming->by_default)
        add_wanted(warming, (WantedProfile){.implementation = IMPLEMENTATION_OWN});
    warming->has_gpus = gpus != NULL;

    for (;; warming->next++) {
        const ProfileSlot *slot = profiles_find(warming->profiles, &warming->current);
        if (slot && profile_state(slot->profile) == PROFILE_WARMING)
            return;
        if (warming->next == warming->wanted_count)
            break;
        if (!can_resolve(warming, &warming->wanted_list[warming->next]))
            return;
        start_profile(warming, &warming->wanted_list[warming->next]);
    }
    if (warming->hash_headers && !inventory_need_headers(warming->inventory, HEADERS_OF_CUB))
        return;
    warming->done = !warming->by_default || (warming->has_gpus && warming->has_history);
}

bool warming_is_done(const Warming *warming)
{
    return warming->done;
}

Warming *warming_new(uv_loop_t *loop, const WarmingConfig *config, Inventory *inventory, Profiles *profiles)
{
    const char *const *archs = config->archs;
    const char *directory = config->directory;
    Warming *warming = calloc(1, sizeof *warming);
    if (!warming)
        return NULL;
    warming->inventory = inventory;
    warming->profiles = profiles;
    warming->by_default = !archs[0];
    warming->hash_headers = config->hash_headers;
    warming->directory = directory;
    for (WantedProfile wanted = {.implementation = IMPLEMENTATION_CUB}; *archs; archs++) {
        if (!arch_parse(*archs, &wanted.target.arch))
            continue;
        add_wanted(warming, (WantedProfile){.implementation = IMPLEMENTATION_OWN});
        add_wanted(warming, wanted);
    }

    warming->task = (Task){.run = read_file, .done = on_read};
    warming->path = directory ? coop_format("%s/profiles", directory) : NULL;
    warming->queue = warming->path ? task_queue_new(loop, 1) : NULL;
    warming->task_busy = warming->queue && task_queue_submit(warming->queue, &warming->task);
    uv_timer_init(loop, &warming->patience);
    uv_timer_start(&warming->patience, on_patience_over, warming->task_busy ? READ_PATIENCE_MS : 0, 0);
    return warming;
}

bool warming_free(Warming *warming)
{
    if (!warming)
        return true;
    if (!task_queue_stop(TAKE(warming->queue), STOP_PATIENCE_MS)) {
        handle_close(&warming->patience);
        return false;
    }
    coop_bytes_clear(&warming->text);
    free(warming->path);
    handles_close_and_free(&warming->closing, warming, HANDLES(&warming->patience));
    return true;
}
