/* Compiles bundles: CUB's against a precompiled header, which is valid only in the process that made it and
 * in its forks, and own ones as they are. */
#include "proto/host/files.h"
#include "server/compiler/pch_directory.h"
#include "server/compiler/worker/fingerprint.h"
#include "server/compiler/worker/prepared.h"
#include "server/log.h"
#include "server/primitives/primitives.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define UNIT_NAME "bundle.cu"

/* Address space, of which only what is used counts. CCCL 3.5 outgrows the default, and then no PCH is made.
 */
enum { PCH_HEAP_SIZE = 1 << 30 };

/* In memory, no cleaner of temporary files can delete the PCH, and no crash can leave it behind. */
static bool move_to_memory(const char *path)
{
    AUTO_CLOSE int file = open(path, O_RDONLY);
    AUTO_CLOSE int memory = memfd_create("coopd-pch", MFD_ALLOW_SEALING);
    if (file < 0 || memory < 0)
        return false;
    ssize_t sent = 0;
    while ((sent = sendfile(memory, file, NULL, 1 << 30)) > 0) {
    }
    return sent == 0 && fcntl(memory, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0 &&
           dup2(memory, PCH_FD) == PCH_FD;
}

/* Without one, jobs are only slower. The log says why. */
static void make_pch(Prepared *prepared, JobOutput *output)
{
    PchDirectory directory;
    pch_directory_sweep();
    if (!pch_directory_make(&directory)) {
        coop_bytes_printf(&output->log, "no directory can be made under TMPDIR: %s", strerror(errno));
        return;
    }
    if (prepared->nvrtc.set_pch_heap)
        prepared->nvrtc.set_pch_heap(PCH_HEAP_SIZE);
    OptionList options = {0};
    options_for_unit(&options, &prepared->spec, prepared->spec.target);
    options_add_seed(&options, &prepared->spec.toolchain, 0);
    option_add(&options, "--create-pch=%s", directory.file);
    const char *prelude = implementations[prepared->spec.implementation].prelude;
    Unit unit = {UNIT_NAME, prelude, prepared->headers, &options, NULL, prepared->spec.target.format};
    prepared->has_pch =
        unit_compile(&prepared->nvrtc, &unit, output) == JOB_DONE && move_to_memory(directory.file);
    pch_directory_remove(&directory);
}

static bool cub_unchanged(const Toolchain *toolchain)
{
    return headers_unchanged(HEADERS_OF_CUB, &toolchain->headers[HEADERS_OF_CUB]);
}

static JobStatus prepare_cub(Prepared *prepared, JobOutput *output)
{
    const Toolchain *toolchain = &prepared->spec.toolchain;
    bool wants_pch = toolchain_has_pch(toolchain) && !prepared->spec.without_pch;
    if (wants_pch)
        make_pch(prepared, output);
    /* After the PCH, so that a change during its making is seen too. */
    if (!cub_unchanged(toolchain))
        return JOB_STALE;
    if (wants_pch && !prepared->has_pch)
        log_warning("compiles for %s will be slow, as there is no precompiled header: %s",
                    arch_name(prepared->spec.target.arch).text, coop_bytes_text(&output->log));
    return JOB_DONE;
}

JobStatus bundle_job_prepare(Prepared *prepared, JobOutput *output)
{
    for (const DeviceHeader *header = device_headers; header->name; header++)
        if (!header_set_add(&prepared->headers, header->name, header->text))
            return JOB_OUT_OF_MEMORY;
    return implementations[prepared->spec.implementation].needs_cccl ? prepare_cub(prepared, output)
                                                                     : JOB_DONE;
}

static JobStatus compile(const Prepared *prepared, Unit unit, const CompileSettings *settings, bool use_pch,
                         JobOutput *output)
{
    OptionList options = {0};
    options_for_unit(&options, &prepared->spec, settings->target);
    options_add_seed(&options, &prepared->spec.toolchain, settings->seed);
    if (use_pch)
        option_add(&options, "--use-pch=/proc/self/fd/%d", PCH_FD);
    unit.options = &options;
    coop_bytes_clear(&output->log);
    return unit_compile(&prepared->nvrtc, &unit, output);
}

/* A first compile sets up much that every later fork can inherit. */
void bundle_job_rehearse(const Prepared *prepared)
{
    if (implementations[prepared->spec.implementation].needs_cccl)
        return;
    AUTO_OUTPUT JobOutput output = {0};
    Unit unit = {UNIT_NAME, "__device__ int f(int *x) { return *x; }", .format = FORMAT_LTOIR};
    compile(prepared, unit, &(CompileSettings){.target.arch.capability = 80}, false, &output);
}

static JobStatus compile_cub(const Prepared *prepared, Unit unit, const CompileSettings *settings,
                             JobOutput *output)
{
    JobStatus status = compile(prepared, unit, settings, prepared->has_pch, output);
    /* When NVRTC rejects a PCH it only warns, and parses the headers. */
    bool used_pch = strstr(coop_bytes_text(&output->log), "using precompiled header file") != NULL;
    if (used_pch && status != JOB_COMPILE_FAILED)
        return status;
    /* A PCH needs room in TMPDIR, and the lack of it looks like an error in the source. */
    if (prepared->has_pch && status != JOB_DONE)
        status = compile(prepared, unit, settings, false, output);
    output->report.pch_fallback = toolchain_has_pch(&prepared->spec.toolchain);
    return cub_unchanged(&prepared->spec.toolchain) ? status : JOB_STALE;
}

JobStatus bundle_job_run(const Prepared *prepared, MessageReader *request, JobOutput *output)
{
    const char *source = message_take(request, NULL);
    CompileSettings settings;
    if (!message_take_struct(request, &settings, sizeof settings))
        return JOB_BROKEN;
    static const char *const layout[] = {PLAN_LAYOUT_EXPRESSION, NULL};
    Unit unit = {UNIT_NAME, source, prepared->headers, NULL, layout, settings.target.format};
    if (implementations[prepared->spec.implementation].needs_cccl)
        return compile_cub(prepared, unit, &settings, output);
    return compile(prepared, unit, &settings, false, output);
}
