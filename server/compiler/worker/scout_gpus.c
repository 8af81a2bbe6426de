#include "proto/host/driver.h"
#include "server/compiler/toolchain.h"
#include "server/compiler/worker/scout.h"

#include <stdio.h>

/* Returns what to say if that finds none. */
static const char *list_gpus(GpuList *list)
{
    CoopDriver driver;
    if (!coop_driver_load(&driver))
        return "NVIDIA's driver, libcuda.so.1, is not installed";
    list->driver = driver.cuda;

    int count = 0;
    int result = driver.init(0);
    if (result != 0 || (result = driver.count(&count)) != 0)
        return coop_driver_explain(&driver, result);
    for (int ordinal = 0; ordinal < count && ordinal < MAX_GPUS; ordinal++)
        list->count += coop_driver_describe(&driver, ordinal, &list->gpus[list->count]) == 0;
    return "the driver lists no device";
}

void scout_gpus(MessageReader *request, CoopBytes *reply)
{
    (void)request;
    GpuList list = {0};
    const char *absence = list_gpus(&list);
    snprintf(list.absence, sizeof list.absence, "%s", absence);
    message_put(reply, &list, sizeof list);
}
