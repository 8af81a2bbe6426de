/* A libcuda.so.1 that lists the GPUs in the file beside it, two bytes each: a major and a minor. Only the
 * choice of "native" is tested with it. */
#include <dlfcn.h>
#include <stdio.h>

enum { CAPABILITY_MAJOR = 75 };

int cuInit(unsigned flags);
int cuDriverGetVersion(int *version);
int cuGetErrorString(int result, const char **text);
int cuDeviceGetCount(int *count);
int cuDeviceGet(int *device, int ordinal);
int cuDeviceGetName(char *name, int size, int device);
int cuDeviceGetAttribute(int *value, int attribute, int device);

static unsigned char gpus[8][2];
static size_t gpu_count;

int cuInit(unsigned flags)
{
    Dl_info self;
    char path[4096];
    dladdr(gpus, &self);
    snprintf(path, sizeof path, "%s.gpus", self.dli_fname);
    FILE *file = fopen(path, "rb");
    if (!file)
        return 1;
    gpu_count = fread(gpus, sizeof gpus[0], sizeof gpus / sizeof gpus[0], file);
    fclose(file);
    return flags != 0 || gpu_count == 0;
}

int cuDriverGetVersion(int *version)
{
    *version = 13010;
    return 0;
}

int cuGetErrorString(int result, const char **text)
{
    *text = result ? "no device is detected" : "no error";
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = (int)gpu_count;
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "GPU %d", device);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = gpus[device][attribute != CAPABILITY_MAJOR];
    return 0;
}
