/* A libcuda.so.1 that hands each call to support/model_driver.py, with its first eight arguments. All of
 * those are integers or pointers, so they arrive in the same places whatever their number. */
#include <stdint.h>

int (*shim_hook)(const char *name, const uint64_t *arguments);

#define PARAMETERS                                                                                           \
    uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h
#define CALL(name)                                                                                           \
    int name(PARAMETERS);                                                                                    \
    int name(PARAMETERS)                                                                                     \
    {                                                                                                        \
        return shim_hook(#name, (uint64_t[]){a, b, c, d, e, f, g, h});                                       \
    }

/* clang-format off */
CALL(cuInit) CALL(cuDriverGetVersion) CALL(cuGetErrorString) CALL(cuDeviceGetCount) CALL(cuDeviceGet)
CALL(cuDeviceGetName) CALL(cuDeviceGetAttribute) CALL(cuDevicePrimaryCtxRetain) CALL(cuCtxSetCurrent)
CALL(cuCtxPushCurrent_v2) CALL(cuCtxPopCurrent_v2) CALL(cuCtxGetDevice) CALL(cuCtxGetId) CALL(cuCtxSynchronize)
CALL(cuLibraryLoadData) CALL(cuLibraryUnload) CALL(cuLibraryGetKernel) CALL(cuLibraryGetGlobal)
CALL(cuKernelGetFunction) CALL(cuFuncGetAttribute) CALL(cuFuncSetAttribute) CALL(cuLaunchKernelEx)
CALL(cuMemAlloc_v2) CALL(cuMemFree_v2) CALL(cuMemcpyHtoDAsync_v2) CALL(cuMemcpyDtoHAsync_v2) CALL(cuMemcpyHtoD_v2)
CALL(cuMemcpyDtoH_v2) CALL(cuMemsetD8Async) CALL(cuMemHostRegister_v2) CALL(cuMemHostGetDevicePointer_v2)
CALL(cuPointerGetAttribute) CALL(cuPointerGetAttributes) CALL(cuStreamCreate) CALL(cuStreamDestroy_v2)
CALL(cuStreamSynchronize) CALL(cuStreamIsCapturing) CALL(cuThreadExchangeStreamCaptureMode) CALL(cuEventCreate)
CALL(cuEventDestroy_v2) CALL(cuEventRecord) CALL(cuStreamWaitEvent) CALL(cuEventElapsedTime)
CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor) CALL(cuOccupancyMaxActiveClusters) CALL(cuMemPoolCreate)
CALL(cuMemPoolSetAttribute) CALL(cuMemAllocFromPoolAsync) CALL(cuMemFreeAsync) CALL(cuMemcpyAsync)
#ifndef BEFORE_12_4
CALL(cuKernelGetParamInfo)
#endif
