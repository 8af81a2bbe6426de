#include "client/lib/launch/kernel.h"

#include "client/lib/artifact.h"
#include "client/lib/launch/gpus.h"
#include "client/lib/launch/traps.h"
#include "client/lib/manifest.h"

#include <limits.h>
#include <pthread.h>

enum { FUNCTION_STATIC_SHARED = 1, FUNCTION_MOST_SHARED = 8, FUNCTION_CARVEOUT = 9, INVALID_VALUE = 1 };

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

/* Nothing that loading does is part of a graph, so it need not spoil one that is being captured. */
static int begin_loading(void)
{
    pthread_mutex_lock(&loading);
    return gpus_relax_capture();
}

static void end_loading(int *mode)
{
    gpus_swap_capture_mode(mode);
    pthread_mutex_unlock(&loading);
}

#define WHILE_LOADING AUTO(end_loading) int capture_mode = begin_loading()

static int load_library(CoopArtifact *artifact)
{
    void **library = &artifact_module(artifact)->library;
    return *library ? 0
                    : gpus_launching.load(library, artifact_record(artifact)->payload, NULL, NULL, 0, NULL,
                                          NULL, 0);
}

static CoopError *find_code(const CoopKernel *kernel, const char *symbol, void **code)
{
    int result = load_library(kernel->artifact);
    return gpus_check(result ? result : gpus_launching.kernel(code, kernel->module->library, symbol),
                      "loading %s, for %s", symbol, coop_artifact_info(kernel->artifact)->arch);
}

static void arm_once(const CoopKernel *kernel, unsigned long long context_id)
{
    CoopBytes *armed = &kernel->module->armed;
    for (size_t at = 0; at < armed->size; at += sizeof context_id)
        if (memcmp(armed->data + at, &context_id, sizeof context_id) == 0)
            return;
    coop_bytes_append(armed, &context_id, sizeof context_id);
    traps_arm(kernel->module->library, artifact_record(kernel->artifact));
}

static Loaded *find_loaded(const CoopKernel *kernel, unsigned long long context_id)
{
    Loaded *loaded = kernel->loaded;
    while (loaded && loaded->context_id != context_id)
        loaded = loaded->next;
    return loaded;
}

static CoopError *load_anew(CoopKernel *kernel, unsigned long long context_id)
{
    const Signature *signature = kernel->signature;
    WHILE_LOADING;
    if (find_loaded(kernel, context_id))
        return NULL;
    AUTO_FREE Loaded *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return error_memory();
    void *code = NULL;
    CoopError *error = find_code(kernel, signature->info.symbol, &code);
    if (error)
        return error;
    int most_shared = 0;
    int result = gpus_launching.function(&loaded->function, code);
    if (result == 0)
        result = gpus_launching.function_attribute(&most_shared, FUNCTION_MOST_SHARED, loaded->function);
    if (result == 0 && signature->carveout >= 0)
        result =
            gpus_launching.set_function_attribute(loaded->function, FUNCTION_CARVEOUT, signature->carveout);
    if (result != 0)
        return gpus_check(result, "loading %s, for %s", signature->info.name,
                          coop_artifact_info(kernel->artifact)->arch);
    arm_once(kernel, context_id);
    loaded->context_id = context_id;
    loaded->most_shared = (size_t)most_shared;
    loaded->next = kernel->loaded;
    kernel->loaded = TAKE(loaded);
    return NULL;
}

CoopError *kernel_load(CoopKernel *kernel, unsigned long long context_id, Loaded **loaded)
{
    if ((*loaded = find_loaded(kernel, context_id)))
        return NULL;
    CoopError *error = load_anew(kernel, context_id);
    *loaded = find_loaded(kernel, context_id);
    return error;
}

/* Two kernels may be one function, and a limit that the other has raised must stay. */
CoopError *kernel_allow_shared(const CoopKernel *kernel, Loaded *loaded, size_t bytes)
{
    if (bytes <= loaded->most_shared)
        return NULL;
    WHILE_LOADING;
    int most = 0;
    int wanted = bytes < INT_MAX ? (int)bytes : INT_MAX;
    int result = gpus_launching.function_attribute(&most, FUNCTION_MOST_SHARED, loaded->function);
    if (result == 0 && most < wanted)
        result = gpus_launching.set_function_attribute(loaded->function, FUNCTION_MOST_SHARED, most = wanted);
    if (result == 0)
        loaded->most_shared = (size_t)most;
    int fixed = 0;
    gpus_launching.function_attribute(&fixed, FUNCTION_STATIC_SHARED, loaded->function);
    return gpus_check(result, "giving %s %zu bytes of dynamic shared memory, beside its own %d",
                      kernel->signature->info.name, bytes, fixed);
}

void module_clear(Module *module)
{
    if (module->library && !module->is_in_graph) {
        WHILE_LOADING;
        gpus_launching.unload(module->library);
    }
    coop_bytes_clear(&module->armed);
}

/* The driver gives no count of parameters: it refuses the first index past the end. */
static CoopError *ask_driver_for_sizes(CoopKernel *kernel, const char *symbol, CoopJsonWriter *json)
{
    CoopError *error = gpus_start();
    if (error)
        return error;
    int (*param_info)(void *code, size_t index, size_t *offset, size_t *size) = NULL;
    if (!coop_driver_bind("cuKernelGetParamInfo", &param_info))
        return error_new(
            COOP_ERROR_GPU, "driver",
            "the record of %s does not state its parameters, and to find them takes a driver for CUDA "
            "12.4 or later; this one is for %u.%u. Make the pack again, or upgrade the daemon",
            symbol, gpus_driver.cuda.major, gpus_driver.cuda.minor);
    int device = 0;
    AUTO_VISIT Visit visit = {0};
    if ((error = gpus_choose(NULL, 0, &device)) || (error = gpus_enter(device, &visit)))
        return error;
    WHILE_LOADING;
    void *code = NULL;
    if ((error = find_code(kernel, symbol, &code)))
        return error;
    cJSON *params = coop_json_array(json, json->root, "params");
    int result = 0;
    for (size_t index = 0, offset, size; (result = param_info(code, index, &offset, &size)) == 0; index++) {
        cJSON *param = coop_json_object(json, params, NULL);
        coop_json_number(json, param, "size", (double)size);
        coop_json_bool(json, param, "written", size == sizeof(void *));
    }
    return gpus_check(result == INVALID_VALUE ? 0 : result, "finding the parameters of %s", symbol);
}

/* A record of release 0.3 or earlier. */
static CoopError *describe_from_code(CoopKernel *kernel, const char *name, const char *symbol)
{
    const cJSON *first =
        cJSON_GetArrayItem(manifest_list(artifact_manifest(kernel->artifact), "primitives"), 0);
    const cJSON *block = manifest_list(coop_json_member(first, "request"), "block_dim");
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    coop_json_string(&json, json.root, "name", name);
    coop_json_string(&json, json.root, "symbol", symbol);
    if (block)
        coop_json_add(&json, json.root, "block_dim", cJSON_Duplicate(block, true));
    CoopError *error = ask_driver_for_sizes(kernel, symbol, &json);
    if (error)
        return error;
    kernel->description = TAKE(json.root);
    kernel->signature = &kernel->own;
    return !json.failed &&
                   signature_read(artifact_manifest(kernel->artifact), kernel->description, &kernel->own)
               ? NULL
               : error_memory();
}

static CoopError *refuse_name(const CoopArtifact *artifact, const char *name, int matches)
{
    enum { MOST_SHOWN = 12 };
    AUTO_BYTES CoopBytes known = {0};
    const CoopKernelInfo *each = NULL;
    for (int i = 0; i < MOST_SHOWN && (each = coop_artifact_kernel(artifact, i)); i++)
        coop_bytes_printf(&known, "%s%s", i ? ", " : "", matches ? each->symbol : each->name);
    return error_new(COOP_ERROR_ARGUMENT, "unknown_kernel",
                     "%s kernel is called \"%.200s\"; the artifact has %s", matches ? "more than one" : "no",
                     name, known.size ? known.data : "none");
}

static CoopError *find_signature(CoopKernel *kernel, const char *name)
{
    const cJSON *manifest = artifact_manifest(kernel->artifact);
    const char *symbol = coop_json_text(coop_json_member(manifest, "lowered_names"), name);
    symbol = symbol ? symbol : name;
    if (!coop_json_member(manifest, "kernels"))
        return describe_from_code(kernel, name, symbol);
    int matches = 0;
    const Signature *each = NULL;
    for (int i = 0; (each = artifact_signature(kernel->artifact, i)); i++) {
        bool is_exact = strcmp(each->info.symbol, symbol) == 0;
        if (!is_exact && strcmp(each->info.name, name) != 0)
            continue;
        kernel->signature = each;
        matches = is_exact ? 1 : matches + 1;
        if (is_exact)
            break;
    }
    if (matches != 1)
        return refuse_name(kernel->artifact, name, matches);
    const char *fault = kernel->signature->fault;
    return fault ? error_argument("%.200s cannot be launched: %s", name, fault) : NULL;
}

static bool has_code(const CoopArtifact *artifact)
{
    const char *format = coop_artifact_info(artifact)->format;
    return artifact_record(artifact) && (strcmp(format, "cubin") == 0 || strcmp(format, "ptx") == 0);
}

CoopStatus coop_kernel_open(const CoopArtifact *artifact, const char *name, CoopKernel **kernel,
                            CoopError **error)
{
    if (!artifact || !name || !kernel)
        return error_deliver(
            error_argument("coop_kernel_open needs an artifact, a name, and a place for the kernel"), error);
    if (!has_code(artifact))
        return error_deliver(error_argument("only a link's artifact has kernels to launch"), error);
    CoopKernel *made = calloc(1, sizeof *made);
    if (!made)
        return error_deliver(error_memory(), error);
    made->artifact = artifact_ref(artifact);
    made->module = artifact_module(made->artifact);
    CoopError *failure = find_signature(made, name);
    if (failure)
        coop_kernel_close(made);
    else
        *kernel = made;
    return error_deliver(failure, error);
}

void coop_kernel_close(CoopKernel *kernel)
{
    if (!kernel)
        return;
    for (Loaded *loaded = kernel->loaded, *next; loaded; loaded = next) {
        next = loaded->next;
        free(loaded);
    }
    free(kernel->own.params);
    cJSON_Delete(kernel->description);
    coop_artifact_free(kernel->artifact);
    free(kernel);
}

const CoopKernelInfo *coop_kernel_info(const CoopKernel *kernel)
{
    return kernel ? &kernel->signature->info : NULL;
}

const CoopKernelParamInfo *coop_kernel_param(const CoopKernel *kernel, int param)
{
    bool exists = kernel && param >= 0 && param < kernel->signature->info.param_count;
    return exists ? &kernel->signature->params[param].info : NULL;
}

CoopStatus coop_kernel_load(CoopKernel *kernel, int device, void **function, CoopError **error)
{
    if (!kernel)
        return error_deliver(error_argument("the kernel is NULL"), error);
    AUTO_VISIT Visit visit = {0};
    Loaded *loaded = NULL;
    CoopError *failure = gpus_start();
    if (failure || (failure = gpus_enter(device, &visit)) ||
        (failure = kernel_load(kernel, visit.context_id, &loaded)))
        return error_deliver(failure, error);
    if (function)
        *function = loaded->function;
    return COOP_OK;
}

CoopStatus coop_artifact_load(CoopArtifact *artifact, void **library, CoopError **error)
{
    CoopError *failure =
        artifact && has_code(artifact) && library
            ? gpus_start()
            : error_argument("coop_artifact_load needs a link's artifact, and a place for the library");
    if (failure)
        return error_deliver(failure, error);
    WHILE_LOADING;
    failure = gpus_check(load_library(artifact), "loading code for %s", coop_artifact_info(artifact)->arch);
    if (!failure)
        *library = artifact_module(artifact)->library;
    return error_deliver(failure, error);
}
