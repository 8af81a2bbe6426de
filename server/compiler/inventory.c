#include "server/compiler/inventory.h"

#include "proto/fields.h"
#include "server/compiler/channel.h"
#include "server/compiler/child.h"
#include "server/compiler/message.h"
#include "server/compiler/worker/worker.h"
#include "server/log.h"
#include "server/ulimits.h"

#include <stdio.h>
#include <string.h>

enum { SURVEY_TIMEOUT_MS = 120000, GPU_TIMEOUT_MS = 20000, EXIT_GRACE_MS = 1000, FRESH_FOR_MS = 1000 };

#define TOOLKIT_HELP                                                                                         \
    "Install the CUDA toolkit, or run `pip install nvidia-cuda-nvrtc nvidia-nvjitlink nvidia-cuda-cccl "     \
    "nvidia-cuda-runtime`; name an unusual place with --toolkit DIR"

typedef struct Scout Scout;

struct Scout {
    Inventory *inventory;
    const char *role;
    void *answer;
    size_t answer_size;
    void (*conclude)(Scout *scout, bool answered);
    CoopBytes request;
    Child *child;
    Channel *channel; /* while it runs */
    bool ended;
};

struct Inventory {
    uv_loop_t *loop;
    const char *const *toolkits;
    bool no_compiler;
    void (*changed)(void *context);
    void *context;
    Scout toolchains, headers[HEADERS_COUNT], devices;
    Fingerprint fingerprints[HEADERS_COUNT][MAX_TOOLCHAINS]; /* the answers of `headers` */
    Survey survey;
    GpuList gpus, gpus_answer;
    bool has_gpus; /* the first scout has ended */
    uint64_t surveyed_ms, gpus_asked_ms;
    unsigned generation;
};

static void scout_reset(Scout *scout, uint64_t grace_ms)
{
    channel_abort(TAKE(scout->channel));
    child_release(TAKE(scout->child), grace_ms);
    coop_bytes_clear(&scout->request);
    scout->ended = false;
}

static void scout_end(Scout *scout, bool answered)
{
    scout_reset(scout, answered ? EXIT_GRACE_MS : 0);
    scout->ended = true;
    scout->conclude(scout, answered);
}

static void on_answer(void *context, ChannelEnd end, const CoopBytes *reply)
{
    Scout *scout = context;
    MessageReader reader = message_read(reply);
    scout->channel = NULL;
    scout_end(scout,
              end == CHANNEL_CLOSED && message_take_struct(&reader, scout->answer, scout->answer_size));
    scout->inventory->changed(scout->inventory->context);
}

static void scout_start(Scout *scout, uint64_t timeout_ms)
{
    uv_loop_t *loop = scout->inventory->loop;
    int socket = -1;
    scout->child = child_start(loop, scout->role, SOCK_STREAM, &socket);
    if (scout->child)
        scout->channel = channel_open(loop, socket, &scout->request, timeout_ms, on_answer, scout);
    if (!scout->channel)
        scout_end(scout, false);
}

static void conclude_survey(Scout *scout, bool answered)
{
    Inventory *inventory = scout->inventory;
    Survey *survey = &inventory->survey;
    inventory->surveyed_ms = uv_now(inventory->loop);
    if (!answered) {
        survey->count = 0;
        snprintf(survey->missing, sizeof survey->missing,
                 "the search for toolkits crashed, hung or could not start");
    }
    UlimitNote note = ulimits_note();
    bool limited = note.text[0] && (!answered || survey->broken > 0);
    snprintf(survey->help, sizeof survey->help, "%s", limited ? note.text : TOOLKIT_HELP);
    for (const Toolchain *next = survey->toolchains; next < survey->toolchains + survey->count; next++)
        log_info("toolchain %s: NVRTC %u.%u%s%s", next->files.root, next->nvrtc.major, next->nvrtc.minor,
                 toolchain_has_pch(next) ? "" : ", too old for a precompiled header",
                 next->nvjitlink.major ? "" : ", without nvJitLink");
    if (survey->count == 0 && inventory->generation == 1)
        log_warning("no compiler: %s. %s", survey->missing, survey->help);
    if (survey->count > 0 && survey->missing[0])
        log_warning("%s", survey->missing);
    if (survey->count > 0 && !survey->confined)
        log_warning("workers cannot be confined (%s), so only this user may send code", survey->confinement);
}

/* Without an answer the stamps stay zero, so a job that needs the headers finds them stale and asks again. */
static void conclude_headers(Scout *scout, bool answered)
{
    Inventory *inventory = scout->inventory;
    ptrdiff_t which = scout - inventory->headers;
    for (unsigned i = 0; answered && i < inventory->survey.count; i++)
        inventory->survey.toolchains[i].headers[which] = inventory->fingerprints[which][i];
    if (!answered)
        log_error("the toolkits' headers could not be read");
}

static void conclude_gpus(Scout *scout, bool answered)
{
    Inventory *inventory = scout->inventory;
    inventory->gpus = answered ? inventory->gpus_answer : (GpuList){.absence = "the driver crashed or hung"};
    inventory->gpus_asked_ms = uv_now(inventory->loop);
    inventory->has_gpus = true;
}

void inventory_refresh(Inventory *inventory)
{
    if (inventory->no_compiler || inventory->toolchains.channel)
        return;
    inventory->generation++;
    scout_reset(&inventory->toolchains, 0);
    for (Headers which = 0; which < HEADERS_COUNT; which++)
        scout_reset(&inventory->headers[which], 0);
    for (const char *const *toolkit = inventory->toolkits; *toolkit; toolkit++)
        message_put_text(&inventory->toolchains.request, *toolkit);
    scout_start(&inventory->toolchains, SURVEY_TIMEOUT_MS);
}

void inventory_refresh_if_old(Inventory *inventory)
{
    if (uv_now(inventory->loop) - inventory->surveyed_ms > FRESH_FOR_MS)
        inventory_refresh(inventory);
}

void inventory_refresh_if_empty(Inventory *inventory)
{
    if (inventory->survey.count == 0)
        inventory_refresh_if_old(inventory);
}

Inventory *inventory_new(uv_loop_t *loop, const char *const *toolkits, void (*changed)(void *context),
                         void *context)
{
    Inventory *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->loop = loop;
    self->toolkits = toolkits;
    self->changed = changed;
    self->context = context;
    self->no_compiler = toolkits[0] && coop_word_equal(toolkits[0], "none");
    self->toolchains =
        (Scout){self, ROLE_TOOLCHAINS, &self->survey, sizeof self->survey, .conclude = conclude_survey};
    for (Headers which = 0; which < HEADERS_COUNT; which++)
        self->headers[which] = (Scout){self, ROLE_HEADERS, self->fingerprints[which],
                                       sizeof self->fingerprints[which], .conclude = conclude_headers};
    self->devices =
        (Scout){self, ROLE_GPUS, &self->gpus_answer, sizeof self->gpus_answer, .conclude = conclude_gpus};
    if (self->no_compiler) {
        snprintf(self->survey.missing, sizeof self->survey.missing, "coopd was started with --toolkit none");
        snprintf(self->survey.confinement, sizeof self->survey.confinement, "there are no workers");
        snprintf(self->survey.help, sizeof self->survey.help,
                 "To compile, name a toolkit in --toolkit or COOPD_TOOLKIT");
        self->toolchains.ended = true;
    }
    inventory_refresh(self);
    scout_start(&self->devices, GPU_TIMEOUT_MS);
    return self;
}

void inventory_free(Inventory *inventory)
{
    if (!inventory)
        return;
    scout_reset(&inventory->toolchains, 0);
    for (Headers which = 0; which < HEADERS_COUNT; which++)
        scout_reset(&inventory->headers[which], 0);
    scout_reset(&inventory->devices, 0);
    free(inventory);
}

const Survey *inventory_survey(const Inventory *inventory)
{
    return inventory->toolchains.ended ? &inventory->survey : NULL;
}

const GpuList *inventory_gpus(const Inventory *inventory)
{
    return inventory->has_gpus ? &inventory->gpus : NULL;
}

const GpuList *inventory_need_gpus(Inventory *inventory)
{
    Scout *scout = &inventory->devices;
    bool old = uv_now(inventory->loop) - inventory->gpus_asked_ms > FRESH_FOR_MS;
    if (scout->ended && inventory->gpus.count == 0 && old) {
        scout_reset(scout, 0);
        scout_start(scout, GPU_TIMEOUT_MS);
    }
    return scout->ended ? &inventory->gpus : NULL;
}

bool inventory_need_headers(Inventory *inventory, Headers which)
{
    Scout *scout = &inventory->headers[which];
    if (inventory->toolchains.ended && inventory->survey.count == 0)
        return true;
    if (inventory->toolchains.ended && !scout->ended && !scout->channel) {
        message_put(&scout->request, &inventory->survey, sizeof inventory->survey);
        message_put(&scout->request, &which, sizeof which);
        scout_start(scout, SURVEY_TIMEOUT_MS);
    }
    return scout->ended;
}

unsigned inventory_generation(const Inventory *inventory)
{
    return inventory->generation;
}

static void describe_toolchain(const Toolchain *toolchain, bool is_default, CoopJsonWriter *json, cJSON *list)
{
    cJSON *entry = coop_json_object(json, list, NULL);
    coop_json_string(json, entry, "path", toolchain->files.root);
    toolchain_describe(toolchain, true, json, entry);
    coop_json_bool(json, entry, "pch", toolchain_has_pch(toolchain));
    coop_json_bool(json, entry, "default", is_default);
    CoopDigest parts[] = {toolchain->compiler.contents, toolchain->headers[HEADERS_OF_CUB].contents};
    CoopDigest digest = coop_digest(parts, sizeof parts);
    coop_json_string(json, entry, "digest", coop_digest_hex(&digest).text);
    cJSON *architectures = coop_json_array(json, entry, "architectures");
    for (unsigned i = 0; i < toolchain->architecture_count; i++)
        coop_json_string(json, architectures, NULL,
                         arch_name((Arch){.capability = toolchain->architectures[i]}).text);
}

static void describe_gpus(const GpuList *list, CoopJsonWriter *json)
{
    cJSON *gpus = coop_json_array(json, json->root, "gpus");
    for (unsigned i = 0; i < list->count; i++) {
        cJSON *entry = coop_json_object(json, gpus, NULL);
        coop_json_string(json, entry, "name", list->gpus[i].name);
        coop_json_string(json, entry, "arch", arch_name((Arch){.capability = list->gpus[i].capability}).text);
    }
    CoopVersionText version = coop_cuda_version_text(list->driver);
    coop_json_string(json, json->root, "driver", list->driver.major ? version.text : NULL);
}

void inventory_describe(const Inventory *inventory, CoopJsonWriter *json)
{
    const Survey *survey = &inventory->survey;
    cJSON *toolchains = coop_json_array(json, json->root, "toolchains");
    for (unsigned i = 0; i < survey->count; i++)
        describe_toolchain(&survey->toolchains[i], i == 0, json, toolchains);
    char text[sizeof survey->missing + sizeof survey->help + 2];
    snprintf(text, sizeof text, "%s. %s", survey->missing, survey->help);
    coop_json_string(json, json->root, "toolkit_help", survey->missing[0] ? text : NULL);
    describe_gpus(&inventory->gpus, json);

    cJSON *sandbox = coop_json_object(json, json->root, "sandbox");
    snprintf(text, sizeof text, "%s%s", survey->confinement,
             survey->confined || !survey->count ? "" : "; only the daemon's own user may send code");
    coop_json_bool(json, sandbox, "enforced", survey->confined);
    coop_json_string(json, sandbox, "detail", text);
}
