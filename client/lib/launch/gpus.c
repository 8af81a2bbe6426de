#include "client/lib/launch/gpus.h"

#include "proto/bytes.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum {
    POINTER_ON_DEVICE = 3,
    POINTER_IS_MANAGED = 8,
    POINTER_ORDINAL = 9,
    POINTER_MEMORY_TYPE = 2,
    MEMORY_DEVICE = 2
};
enum { ILLEGAL_INSTRUCTION = 715, LAUNCH_FAILED = 719, CAPTURE_RELAXED = 2 };

typedef struct Gpu {
    CoopGpuInfo info;
    CoopGpu description;
    char arch[16];
} Gpu;

CoopDriver gpus_driver;
CoopLaunchDriver gpus_launching;

/* Fixed once `start` has run. */
static CoopError *start_failure;
static Gpu *gpus;
static int gpu_count;
static CoopVersionText driver_version;

static CoopError *describe_gpus(void)
{
    int result = gpus_driver.count(&gpu_count);
    if (!(gpus = calloc((size_t)gpu_count + 1, sizeof *gpus)))
        return error_memory();
    driver_version = coop_cuda_version_text(gpus_driver.cuda);
    for (Gpu *gpu = gpus; result == 0 && gpu < gpus + gpu_count; gpu++) {
        result = coop_driver_describe(&gpus_driver, (int)(gpu - gpus), &gpu->description);
        snprintf(gpu->arch, sizeof gpu->arch, "sm_%u", gpu->description.capability);
        gpu->info = (CoopGpuInfo){(int)(gpu - gpus), gpu->description.name, gpu->arch, driver_version.text};
    }
    return gpus_check(result, "finding the GPUs");
}

static CoopError *load_driver(void)
{
    if (!coop_driver_load(&gpus_driver))
        return error_new(COOP_ERROR_GPU, "no_gpu", "%s", dlerror());
    int result = gpus_driver.init(0);
    if (result == COOP_DRIVER_NO_DEVICE || result == COOP_DRIVER_IS_STUB)
        return error_new(COOP_ERROR_GPU, "no_gpu", "%s", coop_driver_explain(&gpus_driver, result));
    if (result != 0)
        return gpus_check(result, "starting the driver");
    if (!coop_driver_load_launching(&gpus_launching))
        return error_new(COOP_ERROR_GPU, "driver",
                         "a launch needs a driver for CUDA 12.0 or later, and this one is for %u.%u",
                         gpus_driver.cuda.major, gpus_driver.cuda.minor);
    return describe_gpus();
}

static void start(void)
{
    start_failure = load_driver();
}

CoopError *gpus_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return start_failure ? error_copy(start_failure) : NULL;
}

CoopError *gpus_check(int result, const char *format, ...)
{
    if (result == 0)
        return NULL;
    AUTO_BYTES CoopBytes text = {0};
    va_list arguments;
    va_start(arguments, format);
    coop_bytes_vprintf(&text, format, arguments);
    va_end(arguments);
    coop_bytes_printf(&text, ": %s (CUDA error %d)", coop_driver_explain(&gpus_driver, result), result);
    bool may_be_trap = result == LAUNCH_FAILED || result == ILLEGAL_INSTRUCTION;
    const char *trap = may_be_trap ? coop_last_trap() : NULL;
    if (trap)
        coop_bytes_printf(&text, "; a kernel has trapped: %s", trap);
    else if (may_be_trap)
        coop_bytes_puts(&text, "; a kernel has failed, as it does if only some of a group's threads call a "
                               "primitive, which \"checks\": \"explain\" would print");
    return text.failed ? error_memory()
                       : error_new(COOP_ERROR_GPU, trap ? "trapped" : "driver", "%s", text.data);
}

/* -1 if this thread has no context. */
static int current_device(void)
{
    int device = -1;
    return gpus_launching.current_device(&device) == 0 ? device : -1;
}

/* A primary context is never released, so its memory and modules last. Retaining revives one that was reset.
 */
CoopError *gpus_enter(int device, Visit *visit)
{
    const CoopLaunchDriver *driver = &gpus_launching;
    int current = current_device();
    if (current == device && driver->context_id(NULL, &visit->context_id) == 0)
        return NULL;
    void *context = NULL;
    int result = driver->retain(&context, device);
    bool is_guest = current >= 0 && current != device;
    if (result == 0)
        result = is_guest ? driver->push(context) : driver->enter(context);
    visit->has_pushed = is_guest && result == 0;
    return gpus_check(result ? result : driver->context_id(context, &visit->context_id), "entering GPU %d",
                      device);
}

void gpus_leave(Visit *visit)
{
    void *context = NULL;
    if (visit->has_pushed)
        gpus_launching.pop(&context);
}

int gpus_relax_capture(void)
{
    int mode = CAPTURE_RELAXED;
    gpus_launching.swap_capture_mode(&mode);
    return mode;
}

void gpus_swap_capture_mode(int *mode)
{
    gpus_launching.swap_capture_mode(mode);
}

int gpus_attribute(int device, int attribute, int *value)
{
    int handle = 0;
    int result = gpus_driver.device(&handle, device);
    return result ? result : gpus_driver.attribute(value, attribute, handle);
}

static bool must_be_located(const CoopArgument *argument)
{
    return gpu_count > 1 && argument->kind == COOP_ARGUMENT_ARRAY && !argument->has_device && argument->data;
}

/* -1 for memory that is the host's or managed, which any GPU can reach. */
static int home_of(const CoopArgument *array)
{
    unsigned type = 0;
    unsigned is_managed = 0;
    int ordinal = -1;
    gpus_launching.pointer_attributes(3, (int[]){POINTER_MEMORY_TYPE, POINTER_IS_MANAGED, POINTER_ORDINAL},
                                      (void *[]){&type, &is_managed, &ordinal}, array->data);
    return type == MEMORY_DEVICE && !is_managed ? ordinal : -1;
}

/* The current GPU if an array is there, or else the first array's. */
static int locate(const CoopArgument *arguments, int count)
{
    int current = current_device();
    int first = -1;
    for (const CoopArgument *each = arguments; each < arguments + count; each++) {
        int home = must_be_located(each) ? home_of(each) : -1;
        if (home >= 0 && home == current)
            return current;
        first = first < 0 ? home : first;
    }
    return first >= 0 ? first : current >= 0 ? current : 0;
}

CoopError *gpus_choose(const CoopArgument *arguments, int count, int *device)
{
    CoopError *error = gpus_start();
    if (error)
        return error;
    int stating = -1;
    for (int i = 0; i < count; i++) {
        if (arguments[i].kind != COOP_ARGUMENT_ARRAY || !arguments[i].has_device)
            continue;
        if (stating >= 0 && arguments[i].device != arguments[stating].device)
            return error_launch(
                "the arrays must be on one GPU, but argument %d is on GPU %d, and argument %d on GPU %d",
                stating, arguments[stating].device, i, arguments[i].device);
        stating = i;
    }
    *device = stating >= 0 ? arguments[stating].device : locate(arguments, count);
    return NULL;
}

int gpus_find_unreachable(const CoopArgument *arguments, int count)
{
    for (int i = 0; i < count; i++) {
        void *seen = NULL;
        if (must_be_located(&arguments[i]) && home_of(&arguments[i]) >= 0 &&
            gpus_launching.pointer_attribute(&seen, POINTER_ON_DEVICE, arguments[i].data) != 0)
            return i;
    }
    return -1;
}

CoopStatus coop_gpu_for(const CoopArgument *arguments, int count, const CoopGpuInfo **gpu, CoopError **error)
{
    if (!gpu || (count > 0 && !arguments))
        return error_deliver(error_argument("coop_gpu_for needs its arguments, and a place for the GPU"),
                             error);
    int device = 0;
    CoopError *failure = gpus_choose(arguments, count, &device);
    if (!failure && (device < 0 || device >= gpu_count))
        failure = error_new(COOP_ERROR_GPU, "no_gpu", "there is no GPU %d; this process sees %d", device,
                            gpu_count);
    if (!failure)
        *gpu = &gpus[device].info;
    return error_deliver(failure, error);
}
