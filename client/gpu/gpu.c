#include "client/gpu/gpu.h"

#include <dlfcn.h>
#include <stdio.h>

static bool step(Gpu *gpu, const char *what, int result)
{
    if (result != 0)
        snprintf(gpu->failure, sizeof gpu->failure, "%s: %s (CUDA error %d)", what,
                 coop_driver_explain(&gpu->driver, result), result);
    return result == 0;
}

Gpu gpu_open(void)
{
    Gpu gpu = {.state = GPU_NO_DRIVER};
    if (!coop_driver_load(&gpu.driver)) {
        snprintf(gpu.failure, sizeof gpu.failure, "%s", dlerror());
        return gpu;
    }
    int started = gpu.driver.init(0);
    CoopGpu first = {0};
    bool ready = step(&gpu, "starting the driver", started) &&
                 step(&gpu, "finding the GPU", coop_driver_describe(&gpu.driver, 0, &first));
    gpu.state = ready                              ? GPU_READY
                : started == COOP_DRIVER_NO_DEVICE ? GPU_NO_DEVICE
                : started == COOP_DRIVER_IS_STUB   ? GPU_NO_DRIVER
                                                   : GPU_BROKEN;
    snprintf(gpu.name, sizeof gpu.name, "%s", first.name);
    snprintf(gpu.arch, sizeof gpu.arch, "sm_%u", first.capability);
    return gpu;
}

bool gpu_run(Gpu *gpu, const GpuLaunch *launch)
{
    const CoopDriver *driver = &gpu->driver;
    int device = 0;
    void *context = NULL;
    if (!step(gpu, "finding the GPU", driver->device(&device, 0)) ||
        !step(gpu, "making a context", driver->retain(&context, device)))
        return false;

    void *module = NULL;
    void *function = NULL;
    CoopDevicePointer data = 0;
    void *arguments[] = {&data};
    bool ran = step(gpu, "entering the context", driver->enter(context)) &&
               step(gpu, "loading the cubin", driver->load(&module, launch->cubin)) &&
               step(gpu, "finding the kernel", driver->function(&function, module, launch->kernel)) &&
               step(gpu, "allocating", driver->allocate(&data, launch->size)) &&
               step(gpu, "copying in", driver->upload(data, launch->data, launch->size)) &&
               step(gpu, "launching",
                    driver->launch(function, launch->blocks, 1, 1, launch->threads, 1, 1, 0, NULL, arguments,
                                   NULL)) &&
               step(gpu, "running", driver->download(launch->data, data, launch->size));
    /* The module and the memory go with the context. */
    driver->release(device);
    return ran;
}
