#include "proto/host/driver.h"

#include "proto/host/bindings.h"

#include <dlfcn.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

static void *open_driver(void)
{
    return dlopen("libcuda.so.1", RTLD_NOW);
}

bool coop_driver_bind(const char *symbol, void *function)
{
    return coop_bind(open_driver(), symbol, function);
}

bool coop_driver_load(CoopDriver *driver)
{
    int (*get_version)(int *version) = NULL;
    const CoopBinding bindings[] = {
        {"cuInit", &driver->init},
        {"cuDriverGetVersion", &get_version},
        {"cuGetErrorString", &driver->explain},
        {"cuDeviceGetCount", &driver->count},
        {"cuDeviceGet", &driver->device},
        {"cuDeviceGetName", &driver->name},
        {"cuDeviceGetAttribute", &driver->attribute},
    };
    if (!coop_bind_all(open_driver(), bindings, COUNT_OF(bindings)))
        return false;
    int version = 0;
    get_version(&version);
    driver->cuda = (CoopCudaVersion){(unsigned)version / 1000, (unsigned)version % 1000 / 10};
    return true;
}

bool coop_driver_load_launching(CoopLaunchDriver *driver)
{
    const CoopBinding bindings[] = {
        {"cuDevicePrimaryCtxRetain", &driver->retain},
        {"cuCtxSetCurrent", &driver->enter},
        {"cuCtxPushCurrent_v2", &driver->push},
        {"cuCtxPopCurrent_v2", &driver->pop},
        {"cuCtxGetDevice", &driver->current_device},
        {"cuCtxGetId", &driver->context_id},
        {"cuLibraryLoadData", &driver->load},
        {"cuLibraryUnload", &driver->unload},
        {"cuLibraryGetKernel", &driver->kernel},
        {"cuLibraryGetGlobal", &driver->variable},
        {"cuKernelGetFunction", &driver->function},
        {"cuFuncGetAttribute", &driver->function_attribute},
        {"cuFuncSetAttribute", &driver->set_function_attribute},
        {"cuLaunchKernelEx", &driver->launch},
        {"cuOccupancyMaxActiveBlocksPerMultiprocessor", &driver->resident_blocks},
        {"cuOccupancyMaxActiveClusters", &driver->resident_clusters},
        {"cuMemAlloc_v2", &driver->allocate},
        {"cuMemFree_v2", &driver->free},
        {"cuMemPoolCreate", &driver->new_pool},
        {"cuMemPoolSetAttribute", &driver->set_pool_attribute},
        {"cuMemAllocFromPoolAsync", &driver->allocate_on},
        {"cuMemFreeAsync", &driver->free_on},
        {"cuMemcpyAsync", &driver->copy},
        {"cuMemcpyHtoDAsync_v2", &driver->upload},
        {"cuMemcpyDtoHAsync_v2", &driver->download},
        {"cuMemsetD8Async", &driver->fill},
        {"cuMemHostRegister_v2", &driver->register_host},
        {"cuMemHostGetDevicePointer_v2", &driver->host_address},
        {"cuPointerGetAttribute", &driver->pointer_attribute},
        {"cuPointerGetAttributes", &driver->pointer_attributes},
        {"cuStreamCreate", &driver->new_stream},
        {"cuStreamDestroy_v2", &driver->free_stream},
        {"cuStreamSynchronize", &driver->synchronize},
        {"cuStreamIsCapturing", &driver->capture_status},
        {"cuThreadExchangeStreamCaptureMode", &driver->swap_capture_mode},
        {"cuEventCreate", &driver->new_event},
        {"cuEventDestroy_v2", &driver->free_event},
        {"cuEventRecord", &driver->record},
        {"cuEventElapsedTime", &driver->milliseconds},
        {"cuStreamWaitEvent", &driver->wait},
    };
    return coop_bind_all(open_driver(), bindings, COUNT_OF(bindings));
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
