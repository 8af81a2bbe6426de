/* Questions about this machine that only NVIDIA's libraries, or much reading, can answer. */
#pragma once

#include "server/compiler/message.h"

void scout_toolchains(MessageReader *request, CoopBytes *reply);
void scout_headers(MessageReader *request, CoopBytes *reply);
void scout_gpus(MessageReader *request, CoopBytes *reply);
