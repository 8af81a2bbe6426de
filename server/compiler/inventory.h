/* The toolchains and GPUs of this machine. Scouts find them in the background, so the daemon listens first.
 */
#pragma once

#include "server/compiler/toolchain.h"
#include "server/loop.h"

typedef struct Inventory Inventory;

/* `toolkits` are the values of --toolkit, up to a NULL. `changed` is called when a scout has ended. */
Inventory *inventory_new(uv_loop_t *loop, const char *const *toolkits, void (*changed)(void *context),
                         void *context);
void inventory_free(Inventory *inventory);

/* The first is NULL while its scout runs, and the second until it has first been answered. A result is valid
 * until control returns to the loop. */
const Survey *inventory_survey(const Inventory *inventory);
const GpuList *inventory_gpus(const Inventory *inventory);
/* If none was found a while ago, the driver may have been loaded since. Then this asks again, and is NULL
 * until the answer comes. */
const GpuList *inventory_need_gpus(Inventory *inventory);
/* Whether these of the toolchains' `headers` are filled in. Own primitives need none, so this starts their
 * scout. */
bool inventory_need_headers(Inventory *inventory, Headers which);

/* Surveys again, as the files have changed. */
void inventory_refresh(Inventory *inventory);
/* Does that unless the last survey is fresh: what it lacked may have been installed since. */
void inventory_refresh_if_old(Inventory *inventory);
/* Likewise, if it found nothing at all. */
void inventory_refresh_if_empty(Inventory *inventory);
/* Grows with each refresh. */
unsigned inventory_generation(const Inventory *inventory);

/* Adds toolchains, toolkit_help, gpus, driver and sandbox to /v1/info. All but the callers' headers must be
 * known. */
void inventory_describe(const Inventory *inventory, CoopJsonWriter *json);
