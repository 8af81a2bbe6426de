/* Chooses the toolchain for a request, and says why none will do. */
#pragma once

#include "server/service/request.h"

/* NULL, with the problem, if none can make what is asked. */
const Toolchain *choose_toolchain(const Survey *survey, const Request *request, Arch arch, bool own_user,
                                  CoopProblem *problem);
