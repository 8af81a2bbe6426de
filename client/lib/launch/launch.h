/* What a launch shares with its rehearsal. */
#pragma once

#include "client/lib/launch/signature.h"

/* The one that it runs on. */
void *launch_stream(const CoopLaunch *launch, const CoopArgument *arguments, int count);
bool stream_is_capturing(void *stream);
/* Whether the argument is an array of the host's that the kernel gets a copy of. */
bool launch_copies(const Param *param, const CoopArgument *argument);
