/* doctor: follows the way of a request, from the socket to a kernel's result, and says how to mend each step.
 */
#include "client/coopctl/commands.h"
#include "client/lib/artifact.h"
#include "client/lib/client.h"
#include "client/lib/process.h"
#include "client/lib/request.h"
#include "proto/host/files.h"

#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { THREADS = 128, LOW_SPACE = 256 << 20 };

typedef enum Grade { OK, SKIP, WARN, FAIL } Grade;

typedef struct Doctor {
    Session *session;
    CoopJsonWriter json;
    cJSON *checks;
    cJSON *info;              /* NULL if no daemon answered */
    const Endpoint *endpoint; /* where `info` came from */
    const CoopGpuInfo *gpu;   /* or NULL */
} Doctor;

static const char KERNEL[] = "#include <coop.h>\n"
                             "extern \"C\" __global__ void doctor(int* data)\n"
                             "{\n"
                             "    int item = data[threadIdx.x];\n"
                             "    doctor_scan(&item, &item);\n"
                             "    data[threadIdx.x] = item;\n"
                             "}\n";

/* `advice` may be NULL. */
PRINTF_LIKE(5)
static void report(Doctor *doctor, const char *check, Grade grade, const char *advice, const char *format,
                   ...)
{
    static const char *const grades[] = {"ok", "skip", "warn", "fail"};
    char detail[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);

    Session *session = doctor->session;
    session->failed |= grade == FAIL;
    cJSON *entry = coop_json_object(&doctor->json, doctor->checks, NULL);
    coop_json_string(&doctor->json, entry, "check", check);
    coop_json_string(&doctor->json, entry, "verdict", grades[grade]);
    coop_json_string(&doctor->json, entry, "detail", detail);
    coop_json_string(&doctor->json, entry, "advice", advice);
    if (session->json)
        return;
    fprintf(session->report, "%-5s %-8s %s\n", grades[grade], check, detail);
    if (advice)
        fprintf(session->report, "%15s%s\n", "", advice);
    fflush(session->report);
}

static const char *connection_advice(const Endpoint *endpoint, const CoopError *error)
{
    if (error->status == COOP_ERROR_DENIED)
        return "Set COOP_TOKEN to a line of the daemon's --token-file.";
    if (endpoint->broken)
        return "Remove that directory or `chmod 700` it, or set XDG_RUNTIME_DIR to one of your own.";
    if (endpoint->automatic)
        return "Run coopd by hand to see it start, and check COOP_DAEMON, COOP_AUTOSTART and COOPD_* "
               "variables.";
    return "Start coopd there, or correct COOP_ENDPOINT; its entry \"auto\" starts a private daemon.";
}

/* Each entry is tried alone, since falling through would hide a dead one. */
static void check_endpoints(Doctor *doctor)
{
    Session *session = doctor->session;
    const Endpoints *endpoints = &session->client->endpoints;
    bool refused = false;
    for (size_t i = 0; i < endpoints->count; i++) {
        const Endpoint *endpoint = &endpoints->items[i];
        Session separate = {.arguments = session->arguments, .starts_daemon = true};
        AUTO_JSON cJSON *info = NULL;
        AUTO_ERROR CoopError *error =
            session_info_of(separate, endpoint->automatic ? "auto" : endpoint->name, &info);
        if (error) {
            bool last_hope =
                !doctor->info && (i + 1 == endpoints->count || error->status == COOP_ERROR_DENIED);
            refused |= last_hope;
            report(doctor, "socket", last_hope ? FAIL : WARN, connection_advice(endpoint, error), "%s",
                   error->message);
            continue;
        }
        report(doctor, "socket", OK, NULL, "coopd %s answers on %s", member_text(info, "version"),
               endpoint->name);
        if (!doctor->info && !refused) {
            doctor->info = TAKE(info);
            doctor->endpoint = endpoint;
        }
    }
}

/* NULL if it lacks nothing. */
static const char *advice_on(const cJSON *toolchain)
{
    if (!coop_json_text(toolchain, "nvjitlink"))
        return "It has no nvJitLink, so it cannot link; install that beside NVRTC.";
    if (strcmp(member_text(toolchain, "cccl"), "none") == 0)
        return "It has no CCCL, so it compiles only coopd's own code; install CCCL and the runtime's "
               "headers.";
    if (cJSON_IsFalse(coop_json_member(toolchain, "pch")))
        return "It has no precompiled headers, so what is built on CUB compiles slowly; use CUDA 12.8 or "
               "later.";
    return NULL;
}

/* False if there is none. */
static bool check_toolkits(Doctor *doctor)
{
    const cJSON *toolchains = coop_json_member(doctor->info, "toolchains");
    const cJSON *toolchain = NULL;
    cJSON_ArrayForEach (toolchain, toolchains) {
        const char *advice = advice_on(toolchain);
        report(doctor, "toolkit", advice ? WARN : OK, advice, "%s: NVRTC %s, CCCL %s",
               member_text(toolchain, "path"), member_text(toolchain, "nvrtc"),
               member_text(toolchain, "cccl"));
    }
    if (cJSON_GetArraySize(toolchains) > 0)
        return true;
    const char *help = coop_json_text(doctor->info, "toolkit_help");
    report(doctor, "toolkit", FAIL, help ? help : "Install a CUDA toolkit, or name one in COOPD_TOOLKIT.",
           "the daemon has no compiler, and serves only what is stored");
    return false;
}

static void check_disk(Doctor *doctor, const cJSON *tier, bool available)
{
    const char *directory = member_text(tier, "directory");
    static const char advice[] =
        "Make room there or make it writable, or set COOPD_CACHE_DIR and restart coopd.";
    struct statvfs space;
    double room = doctor->endpoint->socket && statvfs(directory, &space) == 0
                      ? (double)space.f_bavail * (double)space.f_frsize
                      : -1;
    if (doctor->endpoint->automatic &&
        !(coop_make_directories(directory, 0700) && access(directory, W_OK | X_OK) == 0))
        report(doctor, "cache", WARN, advice, "cannot write to %s: %s", directory, error_reason(errno));
    else if (!available || member_number(tier, "failed_writes") > 0)
        report(doctor, "cache", WARN, advice, "the daemon has failed to use %s", directory);
    else if (room >= 0)
        report(doctor, "cache", room < LOW_SPACE ? WARN : OK, room < LOW_SPACE ? advice : NULL,
               "%s, with %s free", directory, phrase_size(room).text);
    else
        report(doctor, "cache", OK, NULL, "%s", directory);
}

static void check_tiers(Doctor *doctor)
{
    const cJSON *tier = NULL;
    cJSON_ArrayForEach (tier, coop_json_member(doctor->info, "tiers")) {
        const char *name = member_text(tier, "name");
        bool available = !cJSON_IsFalse(coop_json_member(tier, "available"));
        if (strcmp(name, "disk") == 0)
            check_disk(doctor, tier, available);
        else if (!available)
            report(doctor, "cache", WARN,
                   "The daemon's log says why. Until it is back, requests cost more time.",
                   "the %s tier is unavailable", name);
        else if (strcmp(name, "memory") != 0)
            report(doctor, "cache", OK, NULL, "the %s tier is available", name);
    }
}

static void check_sandbox(Doctor *doctor)
{
    const cJSON *sandbox = coop_json_member(doctor->info, "sandbox");
    bool enforced = cJSON_IsTrue(coop_json_member(sandbox, "enforced"));
    report(doctor, "sandbox", enforced ? OK : WARN,
           enforced ? NULL
                    : "Only the daemon's own user may link code. Use Linux 5.13 or later, with Landlock on.",
           "%s", member_text(sandbox, "detail"));
}

static void check_driver(Doctor *doctor)
{
    AUTO_ERROR CoopError *error = NULL;
    if (coop_gpu_for(NULL, 0, &doctor->gpu, &error) == COOP_OK)
        report(doctor, "driver", OK, NULL, "runs CUDA %s on %s (%s)", doctor->gpu->driver, doctor->gpu->name,
               doctor->gpu->arch);
    else if (strcmp(error->code, "no_gpu") != 0)
        report(doctor, "driver", FAIL, "See whether nvidia-smi works; after a driver update, reboot.", "%s",
               error->message);
    else
        report(doctor, "driver", SKIP,
               "Compiling needs no GPU, but each request must then name its \"arch\".", "no GPU here: %s",
               error->message);
}

/* NULL, and reported, if the step fails. */
static CoopArtifact *build(Doctor *doctor, bool linking)
{
    AUTO_REQUEST CoopRequest *request = coop_request_new();
    coop_request_set(request, COOP_BUNDLE, "arch", doctor->gpu ? doctor->gpu->arch : "sm_90");
    coop_request_set(request, COOP_BUNDLE, "dtype", "int32");
    coop_request_set_int(request, COOP_BUNDLE, "block_dim", THREADS);
    coop_request_set(request, coop_request_add(request, "inclusive_sum"), "symbol", "doctor_scan");
    if (linking)
        coop_request_add_input(request, "doctor.cu", "cuda", KERNEL, sizeof KERNEL - 1);

    const char *check = linking ? "link" : "compile";
    CoopArtifact *artifact = NULL;
    AUTO_ERROR CoopError *error = NULL;
    int64_t began = process_now_ms();
    if ((linking ? coop_link : coop_compile)(doctor->session->client, request, &artifact, &error) !=
        COOP_OK) {
        report(doctor, check, FAIL,
               "Check that the toolkit is complete and new enough for the GPU; see the daemon's log.",
               "%s%s%s", error->message, *error->log ? "\n" : "", error->log);
        return NULL;
    }
    const CoopArtifactInfo *info = coop_artifact_info(artifact);
    report(doctor, check, OK, NULL, "a block scan as %s for %s in %s (%s)", info->format, info->arch,
           phrase_duration((double)(process_now_ms() - began) / 1000).text, info->cache);
    return artifact;
}

static void check_kernel(Doctor *doctor, const CoopArtifact *cubin)
{
    const CoopGpuInfo *gpu = doctor->gpu;
    int data[THREADS];
    for (int i = 0; i < THREADS; i++)
        data[i] = i + 1;
    CoopArgument argument = coop_host_array(data, "int32", THREADS);
    CoopKernel *kernel = NULL;
    AUTO_ERROR CoopError *error = NULL;
    if (coop_kernel_open(cubin, "doctor", &kernel, &error) == COOP_OK)
        coop_launch(kernel, &(CoopLaunch){.grid = {1, 1, 1}}, &argument, 1, &error);
    coop_kernel_close(kernel);
    if (error) {
        bool too_new = strtoul(coop_artifact_info(cubin)->nvrtc, NULL, 10) > strtoul(gpu->driver, NULL, 10);
        report(doctor, "kernel", FAIL,
               too_new ? "The toolkit is newer than the driver: update the driver, or name an older toolkit "
                         "in COOPD_TOOLKIT."
                       : "See whether other CUDA programs run, and whether the GPU has free memory.",
               "%s", error->message);
        return;
    }
    for (int i = 0; i < THREADS; i++) {
        if (data[i] != (i + 1) * (i + 2) / 2) {
            report(doctor, "kernel", FAIL,
                   "This is a fault in coopd or the toolkit. Please report it, with this output.",
                   "thread %d has %d, not %d", i, data[i], (i + 1) * (i + 2) / 2);
            return;
        }
    }
    report(doctor, "kernel", OK, NULL, "ran on %s, and all %d results are right", gpu->name, THREADS);
}

static void examine(Doctor *doctor)
{
    check_endpoints(doctor);
    bool can_compile = doctor->info && check_toolkits(doctor);
    check_driver(doctor);
    AUTO_ARTIFACT CoopArtifact *primitive = can_compile ? build(doctor, false) : NULL;
    AUTO_ARTIFACT CoopArtifact *cubin = primitive ? build(doctor, true) : NULL;
    if (cubin && doctor->gpu)
        check_kernel(doctor, cubin);
    else
        report(doctor, "kernel", SKIP, NULL, "not run: %s", cubin ? "there is no GPU" : "none was built");

    /* A tier's faults show only once it has been used. */
    cJSON *later = NULL;
    if (primitive)
        coop_error_free(session_get(doctor->session, "/v1/info", &later));
    if (later) {
        cJSON_Delete(doctor->info);
        doctor->info = later;
    }
    check_tiers(doctor);
    if (can_compile)
        check_sandbox(doctor);
}

CoopError *command_doctor(Session *session)
{
    CoopError *error = session_connect(session);
    if (error)
        return error;
    Doctor doctor = {.session = session, .json = coop_json_start()};
    doctor.checks = coop_json_array(&doctor.json, doctor.json.root, "checks");
    examine(&doctor);
    coop_json_bool(&doctor.json, doctor.json.root, "ok", !session->failed);
    error = session->json ? session_print_writer(session, &doctor.json) : NULL;
    coop_json_writer_clear(&doctor.json);
    cJSON_Delete(doctor.info);
    return error;
}
