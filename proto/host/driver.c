#include "proto/host/driver.h"

#include <dlfcn.h>
#include <string.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

bool coop_driver_bind(const char *symbol, void *function)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    void *address = library ? dlsym(library, symbol) : NULL;
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

bool coop_driver_load(CoopDriver *driver)
{
    int (*get_version)(int *version) = NULL;
    const struct {
        const char *symbol;
        void *function;
    } bindings[] = {
        {"cuInit", &driver->init},
        {"cuDriverGetVersion", &get_version},
        {"cuGetErrorString", &driver->explain},
        {"cuDeviceGetCount", &driver->count},
        {"cuDeviceGet", &driver->device},
        {"cuDeviceGetName", &driver->name},
        {"cuDeviceGetAttribute", &driver->attribute},
        {"cuDevicePrimaryCtxRetain", &driver->retain},
        {"cuDevicePrimaryCtxRelease_v2", &driver->release},
        {"cuCtxSetCurrent", &driver->enter},
        {"cuModuleLoadData", &driver->load},
        {"cuModuleGetFunction", &driver->function},
        {"cuMemAlloc_v2", &driver->allocate},
        {"cuMemcpyHtoD_v2", &driver->upload},
        {"cuMemcpyDtoH_v2", &driver->download},
        {"cuLaunchKernel", &driver->launch},
    };
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (!coop_driver_bind(bindings[i].symbol, bindings[i].function))
            return false;
    int version = 0;
    get_version(&version);
    driver->cuda = (CoopCudaVersion){(unsigned)version / 1000, (unsigned)version % 1000 / 10};
    return true;
}

int coop_driver_describe(const CoopDriver *driver, int ordinal, CoopGpu *gpu)
{
    int device = 0;
    int major = 0;
    int minor = 0;
    int result = driver->device(&device, ordinal);
    if (result == 0)
        result = driver->name(gpu->name, sizeof gpu->name - 1, device);
    if (result == 0)
        result = driver->attribute(&major, CAPABILITY_MAJOR, device);
    if (result == 0)
        result = driver->attribute(&minor, CAPABILITY_MINOR, device);
    gpu->capability = (unsigned)(major * 10 + minor);
    return result;
}

const char *coop_driver_explain(const CoopDriver *driver, int result)
{
    const char *text = NULL;
    driver->explain(result, &text);
    return text ? text : "an unknown error";
}
