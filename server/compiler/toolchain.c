#include "server/compiler/toolchain.h"

#include "server/resources.h"

#include <stdio.h>

bool toolchain_at_least(const Toolchain *toolchain, unsigned major, unsigned minor)
{
    return coop_cuda_version_compare(toolchain->nvrtc, (CoopCudaVersion){major, minor}) >= 0;
}

bool toolchain_has_pch(const Toolchain *toolchain)
{
    return toolchain_at_least(toolchain, 12, 8);
}

const char *toolchain_cub_absence(const Toolchain *toolchain)
{
    enum { OLDEST_CCCL = 2004000 };
    if (!toolchain->cccl)
        return "the toolkit has NVRTC and not CUB's headers; run `pip install nvidia-cuda-cccl "
               "nvidia-cuda-runtime`";
    return toolchain->cccl < OLDEST_CCCL
               ? "this toolkit's CUB does not compile under NVRTC; use CUDA 12.5 or later"
               : NULL;
}

bool toolchain_check_arch(const Toolchain *toolchain, Arch arch, CoopProblem *problem)
{
    bool known = false;
    for (unsigned i = 0; i < toolchain->architecture_count; i++)
        known |= toolchain->architectures[i] == arch.capability;
    if (known && arch.suffix == 'f' && !toolchain_at_least(toolchain, 12, 9))
        return coop_fail_field(problem, COOP_CODE_INVALID_VALUE, "", "arch",
                               "%s needs NVRTC 12.9, and this is %u.%u; drop the \"f\"", arch_name(arch).text,
                               toolchain->nvrtc.major, toolchain->nvrtc.minor);
    if (known)
        return true;
    AUTO_BYTES CoopBytes offered = {0};
    for (unsigned i = 0; i < toolchain->architecture_count; i++)
        coop_bytes_printf(&offered, "%ssm_%u", i ? ", " : "", toolchain->architectures[i]);
    return coop_fail_field(problem, COOP_CODE_INVALID_VALUE, "", "arch",
                           "NVRTC %u.%u does not compile for %s; it offers %s", toolchain->nvrtc.major,
                           toolchain->nvrtc.minor, arch_name(arch).text, coop_bytes_text(&offered));
}

CoopVersionText toolchain_cccl_version(const Toolchain *toolchain)
{
    CoopVersionText result = {"none"};
    if (toolchain->cccl)
        snprintf(result.text, sizeof result.text, "%u.%u.%u", toolchain->cccl / 1000000,
                 toolchain->cccl / 1000 % 1000, toolchain->cccl % 1000);
    return result;
}

void toolchain_describe(const Toolchain *toolchain, bool with_linker, CoopJsonWriter *json, cJSON *object)
{
    coop_json_string(json, object, "nvrtc", coop_cuda_version_text(toolchain->nvrtc).text);
    coop_json_string(json, object, "cccl", toolchain_cccl_version(toolchain).text);
    if (!with_linker)
        return;
    CoopVersionText linker = coop_cuda_version_text(toolchain->nvjitlink);
    coop_json_string(json, object, "nvjitlink", toolchain->nvjitlink.major ? linker.text : NULL);
    coop_json_string(json, object, "cpu", cpu_name().text);
}

static void refuse_linker(const Survey *survey, CoopCudaVersion linker, CoopProblem *problem)
{
    AUTO_BYTES CoopBytes hosted = {0};
    for (unsigned i = 0; i < survey->count; i++)
        coop_bytes_printf(&hosted, "%s%u.%u", i ? ", " : "", survey->toolchains[i].nvrtc.major,
                          survey->toolchains[i].nvrtc.minor);
    coop_fail_field(problem, COOP_CODE_LINKER_MISMATCH, "", "linker",
                    "nvJitLink %u.%u takes LTO-IR from NVRTC %u.0 to %u.%u, and this daemon has %s; give it "
                    "such a toolkit with --toolkit, or use a linker that matches",
                    linker.major, linker.minor, linker.major, linker.major, linker.minor,
                    coop_bytes_text(&hosted));
}

static bool is_better(const Toolchain *a, const Toolchain *b)
{
    if (!a->cccl != !b->cccl)
        return a->cccl != 0;
    return coop_cuda_version_compare(a->nvrtc, b->nvrtc) > 0;
}

const Toolchain *survey_choose(const Survey *survey, CoopCudaVersion linker, CoopProblem *problem)
{
    if (survey->count == 0) {
        coop_fail(problem, COOP_CODE_NO_COMPILER, "there is no compiler and no stored answer: %s. %s",
                  survey->missing, survey->help);
        return NULL;
    }
    if (!linker.major)
        return &survey->toolchains[0];

    const Toolchain *best = NULL;
    for (const Toolchain *next = survey->toolchains; next < survey->toolchains + survey->count; next++)
        if (coop_linker_accepts(linker, next->nvrtc) && (!best || is_better(next, best)))
            best = next;
    if (!best)
        refuse_linker(survey, linker, problem);
    return best;
}

bool gpus_native(const GpuList *list, Arch *arch, CoopProblem *problem)
{
    if (list->count == 0)
        return coop_fail_field(problem, COOP_CODE_INVALID_VALUE, "", "arch",
                               "\"native\" is the daemon's GPU, and it has none (%s); send an architecture, "
                               "such as \"arch\": \"sm_90\"",
                               list->absence);
    unsigned first = list->gpus[0].capability;
    for (unsigned i = 1; i < list->count; i++)
        if (list->gpus[i].capability != first)
            return coop_fail_field(problem, COOP_CODE_INVALID_VALUE, "", "arch",
                                   "\"native\" is ambiguous, as the daemon has several kinds of GPU; send "
                                   "the one that you mean, such as \"sm_%u\" or \"sm_%u\"",
                                   first, list->gpus[i].capability);
    *arch = (Arch){.capability = first};
    return true;
}
