/* Each toolkit is examined in a fork of its own: two versions of NVRTC cannot share a process, a broken one
 * may crash it, and the forks work in parallel. They report through shared memory. */
#include "proto/host/files.h"
#include "server/compiler/job.h"
#include "server/compiler/worker/compile.h"
#include "server/compiler/worker/fingerprint.h"
#include "server/compiler/worker/sandbox.h"
#include "server/compiler/worker/scout.h"
#include "server/compiler/worker/toolkit.h"
#include "server/resources.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Finding {
    Toolchain toolchain;
    CoopDigest banner;
    bool libraries_work;
    char fault[256];
} Finding;

typedef struct Findings {
    Finding toolkits[MAX_TOOLCHAINS];
    Finding sandbox;
    Survey survey;
} Findings;

static bool note_fault(Finding *finding, const char *what, const char *why)
{
    snprintf(finding->fault, sizeof finding->fault, "%s: %s", what, why);
    return false;
}

static void list_architectures(const Nvrtc *nvrtc, Toolchain *toolchain)
{
    int offered[MAX_ARCHITECTURES];
    int count = 0;
    if (nvrtc->count_architectures(&count) != 0 || count > MAX_ARCHITECTURES ||
        nvrtc->list_architectures(offered) != 0)
        return;
    for (int i = 0; i < count; i++)
        if (offered[i] >= ARCH_OLDEST)
            toolchain->architectures[toolchain->architecture_count++] = (unsigned)offered[i];
}

/* The PTX of an empty unit names NVRTC's exact build, which no call reports, and proves that it works. */
static bool read_banner(const Nvrtc *nvrtc, Finding *finding)
{
    OptionList options = {0};
    options_add_target(&options, &finding->toolchain, (Arch){.capability = 80}, false);
    option_add(&options, "--minimal");
    AUTO_OUTPUT JobOutput output = {0};
    Unit unit = {.name = "empty.cu", .source = "", .options = &options, .format = FORMAT_PTX};
    if (unit_compile(nvrtc, &unit, &output) != JOB_DONE)
        return note_fault(finding, "NVRTC does not work", coop_bytes_text(&output.log));
    finding->banner = coop_digest(output.payload.data, output.payload.size);
    return true;
}

static void examine_libraries(Finding *finding)
{
    Toolchain *toolchain = &finding->toolchain;
    Nvrtc nvrtc;
    if (!nvrtc_load(toolchain->files.nvrtc, &nvrtc)) {
        note_fault(finding, "NVRTC does not load", dlerror());
        return;
    }
    int major = 0;
    int minor = 0;
    nvrtc.version(&major, &minor);
    toolchain->nvrtc = (CoopCudaVersion){(unsigned)major, (unsigned)minor};
    if (!toolchain_at_least(toolchain, 12, 5)) {
        note_fault(finding, "NVRTC is too old", "use CUDA 12.5 or later");
        return;
    }
    list_architectures(&nvrtc, toolchain);

    JitLink jitlink;
    if (toolchain->files.nvjitlink[0] && jitlink_load(toolchain->files.nvjitlink, toolchain->nvrtc, &jitlink))
        toolchain->nvjitlink = jitlink.version;
    finding->libraries_work = read_banner(&nvrtc, finding);
}

/* CUB_VERSION is 200802 where CCCL_VERSION is 2008002. */
static unsigned read_cccl_version(void)
{
    static const char definition[] = "#define CUB_VERSION ";
    AUTO_BYTES CoopBytes text = {0};
    AUTO_CLOSE int fd = openat(CCCL_FD, "cub/version.cuh", O_RDONLY);
    const char *found = fd >= 0 && coop_read_all(fd, 1 << 20, &text) ? strstr(text.data, definition) : NULL;
    unsigned cub = found ? (unsigned)strtoul(found + sizeof definition - 1, NULL, 10) : 0;
    return cub / 100000 * 1000000 + cub / 100 % 1000 * 1000 + cub % 100;
}

static bool examine_headers(Finding *finding)
{
    Toolchain *toolchain = &finding->toolchain;
    if (!headers_mount(&toolchain->files))
        return note_fault(finding, "its header folders cannot be opened", strerror(errno));
    toolchain->cccl = read_cccl_version();
    return true;
}

static void fingerprint_libraries(Toolchain *toolchain)
{
    toolchain->compiler = fingerprint_library(toolchain->files.nvrtc);
    toolchain->linker = fingerprint_library(toolchain->files.nvjitlink);
}

static void examine_sandbox(Finding *finding)
{
    const char *obstacle = sandbox_enter(false);
    finding->libraries_work = !obstacle || note_fault(finding, obstacle, strerror(errno));
}

static void in_fork(void (*examine)(Finding *), Finding *finding)
{
    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(WORKER_SOCKET_FD);
    examine(finding);
    _exit(EXIT_SUCCESS);
}

static void admit(Finding *finding, Survey *survey)
{
    Toolchain *toolchain = &finding->toolchain;
    /* One build of NVRTC has a library for each CPU, and the two make different code. */
    CpuName cpu = cpu_name();
    CoopDigest parts[] = {toolchain->compiler.contents, finding->banner,
                          coop_digest(cpu.text, strlen(cpu.text))};
    toolchain->compiler.contents = coop_digest(parts, sizeof parts);
    survey->toolchains[survey->count++] = *toolchain;
}

static void examine_all(ToolkitSearch *search, Findings *shared)
{
    for (unsigned i = 0; i < search->count; i++) {
        shared->toolkits[i].toolchain.files = search->found[i];
        if (!examine_headers(&shared->toolkits[i]))
            continue;
        in_fork(examine_libraries, &shared->toolkits[i]);
        fingerprint_libraries(&shared->toolkits[i].toolchain);
    }
    in_fork(examine_sandbox, &shared->sandbox);
    while (wait(NULL) > 0) {
    }

    Survey *survey = &shared->survey;
    for (Finding *finding = shared->toolkits; finding < shared->toolkits + search->count; finding++) {
        survey->broken += !finding->libraries_work;
        if (!finding->libraries_work)
            toolkit_remark(search, "%s: %s", finding->toolchain.files.root,
                           finding->fault[0] ? finding->fault : "NVRTC crashed");
        else if (finding->toolchain.cccl)
            admit(finding, survey);
    }
    /* Last, so that the default toolchain can compile everything if any can. */
    for (Finding *finding = shared->toolkits; finding < shared->toolkits + search->count; finding++)
        if (finding->libraries_work && !finding->toolchain.cccl)
            admit(finding, survey);
    snprintf(survey->missing, sizeof survey->missing, "%s", coop_bytes_text(&search->missing));
    survey->confined = shared->sandbox.libraries_work;
    snprintf(survey->confinement, sizeof survey->confinement, "%.150s",
             survey->confined ? "Landlock and seccomp" : shared->sandbox.fault);
}

void scout_toolchains(MessageReader *request, CoopBytes *reply)
{
    static ToolkitSearch search;
    if (request->left == 0)
        toolkit_search_defaults(&search);
    while (request->left > 0 && !request->failed)
        toolkit_search(&search, message_take(request, NULL), true);

    Findings *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    examine_all(&search, shared);
    message_put(reply, &shared->survey, sizeof shared->survey);
}

void scout_headers(MessageReader *request, CoopBytes *reply)
{
    static Survey survey;
    Headers which = HEADERS_OF_CUB;
    Fingerprint found[MAX_TOOLCHAINS] = {0};
    if (!message_take_struct(request, &survey, sizeof survey) ||
        !message_take_struct(request, &which, sizeof which))
        return;
    for (unsigned i = 0; i < survey.count; i++)
        if (headers_mount(&survey.toolchains[i].files))
            found[i] = fingerprint_headers(which, true);
    message_put(reply, found, sizeof found);
}
