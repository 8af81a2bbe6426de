#include "server/compiler/worker/cuda.h"

#include "proto/host/bindings.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* NVRTC looks for this library by name alone, which fails in a directory that the loader does not search. */
static void load_builtins(const char *nvrtc_path, const Nvrtc *nvrtc)
{
    int major = 0;
    int minor = 0;
    nvrtc->version(&major, &minor);
    AUTO_FREE char *path =
        coop_format("%.*s/libnvrtc-builtins.so.%d.%d", (int)(strrchr(nvrtc_path, '/') - nvrtc_path),
                    nvrtc_path, major, minor);
    if (path)
        dlopen(path, RTLD_NOW);
}

bool nvrtc_load(const char *path, Nvrtc *nvrtc)
{
    const CoopBinding bindings[] = {
        {"nvrtcVersion", &nvrtc->version},
        {"nvrtcGetNumSupportedArchs", &nvrtc->count_architectures},
        {"nvrtcGetSupportedArchs", &nvrtc->list_architectures},
        {"nvrtcGetErrorString", &nvrtc->describe},
        {"nvrtcCreateProgram", &nvrtc->create},
        {"nvrtcDestroyProgram", &nvrtc->destroy},
        {"nvrtcAddNameExpression", &nvrtc->add_name},
        {"nvrtcGetLoweredName", &nvrtc->lowered_name},
        {"nvrtcCompileProgram", &nvrtc->compile},
        {"nvrtcGetProgramLogSize", &nvrtc->log.size},
        {"nvrtcGetProgramLog", &nvrtc->log.copy},
        {"nvrtcGetPTXSize", &nvrtc->ptx.size},
        {"nvrtcGetPTX", &nvrtc->ptx.copy},
        {"nvrtcGetLTOIRSize", &nvrtc->ltoir.size},
        {"nvrtcGetLTOIR", &nvrtc->ltoir.copy},
    };
    void *library = dlopen(path, RTLD_NOW);
    if (!coop_bind_all(library, bindings, COUNT_OF(bindings)))
        return false;
    coop_bind(library, "nvrtcSetPCHHeapSize", &nvrtc->set_pch_heap);
    load_builtins(path, nvrtc);
    return true;
}

bool jitlink_load(const char *path, CoopCudaVersion nvrtc, JitLink *jitlink)
{
    const CoopBinding bindings[] = {
        {"Create", &jitlink->create},
        {"AddData", &jitlink->add},
        {"Complete", &jitlink->complete},
        {"GetErrorLogSize", &jitlink->errors.size},
        {"GetErrorLog", &jitlink->errors.copy},
        {"GetLinkedPtxSize", &jitlink->ptx.size},
        {"GetLinkedPtx", &jitlink->ptx.copy},
        {"GetLinkedCubinSize", &jitlink->cubin.size},
        {"GetLinkedCubin", &jitlink->cubin.copy},
    };
    void *library = dlopen(path, RTLD_NOW);
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        /* Every release of a major exports the names of its first one. */
        char name[64];
        snprintf(name, sizeof name, "__nvJitLink%s_%u_0", bindings[i].symbol, nvrtc.major);
        if (!coop_bind(library, name, bindings[i].function))
            return false;
    }
    int (*version)(unsigned *major, unsigned *minor) = NULL;
    if (!coop_bind(library, "nvJitLinkVersion", &version))
        return false;
    version(&jitlink->version.major, &jitlink->version.minor);
    return true;
}

bool cuda_output_read(const CudaOutput *output, void *handle, bool text, CoopBytes *bytes)
{
    size_t size = 0;
    if (output->size(handle, &size) != 0 || !coop_bytes_reserve(bytes, size))
        return false;
    char *start = bytes->data + bytes->size;
    bool copied = size == 0 || output->copy(handle, start) == 0;
    if (copied)
        bytes->size += text ? strnlen(start, size) : size;
    bytes->data[bytes->size] = '\0';
    return copied;
}
