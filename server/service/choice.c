#include "server/service/choice.h"

#include "server/ulimits.h"

static bool check_can_link(const Toolchain *toolchain, const Survey *survey, bool own_user,
                           CoopProblem *problem)
{
    if (!survey->confined && !own_user)
        return coop_fail(problem, COOP_CODE_FORBIDDEN,
                         "workers cannot be confined here (%s), so only the daemon's own user may send code, "
                         "on a unix socket",
                         survey->confinement);
    if (toolchain->nvjitlink.major && coop_linker_accepts(toolchain->nvjitlink, toolchain->nvrtc))
        return true;
    coop_fail(problem, COOP_CODE_NO_COMPILER,
              "%s has no nvJitLink as new as its NVRTC %u.%u; install the nvjitlink package of that release",
              toolchain->files.root, toolchain->nvrtc.major, toolchain->nvrtc.minor);
    ulimits_blame(problem);
    return false;
}

const Toolchain *choose_toolchain(const Survey *survey, const Request *request, Arch arch, bool own_user,
                                  CoopProblem *problem)
{
    const Toolchain *toolchain = survey_choose(survey, request->linker, problem);
    if (!toolchain || !toolchain_check_arch(toolchain, arch, problem))
        return NULL;
    if (request->kind == JOB_LINK && !check_can_link(toolchain, survey, own_user, problem))
        return NULL;
    return toolchain;
}
