/* A small JIT frontend: it asks coopd for a load, a sum and a store, has them linked into a kernel, and
 * launches that if there is a GPU. `make demo` runs it on an empty cache.
 *
 *     cc demo.c $(pkg-config --cflags --libs coopclient)
 */
#include <coopclient.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { THREADS = 128, ITEMS = 4, TILE = THREADS * ITEMS, BLOCKS = 8, CACHED_CALLS = 100 };

/* Replaces each item with its tile's sum less the item. */
static const char KERNEL[] = "#include <coop.h>\n"
                             "extern \"C\" __global__ void sum_of_others(int* data)\n"
                             "{\n"
                             "    int* tile = data + blockIdx.x * COOP_THREADS * COOP_ITEMS;\n"
                             "    int items[COOP_ITEMS], total;\n"
                             "    tile_load(tile, items);\n"
                             "    tile_sum(items, &total);\n"
                             "    for (int& item : items)\n"
                             "        item = total - item;\n"
                             "    tile_store(tile, items);\n"
                             "}\n";

static CoopError *error;

static void check(CoopStatus status, const char *what)
{
    if (status == COOP_OK)
        return;
    fprintf(stderr, "demo: %s: %s\n%s", what, error->message, error->log);
    exit(EXIT_FAILURE);
}

static double now_ms(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static CoopRequest *ask_for_primitives(const char *arch, const char *dtype)
{
    CoopRequest *request = coop_request_new();
    coop_request_set(request, COOP_BUNDLE, "arch", arch);
    coop_request_set(request, COOP_BUNDLE, "dtype", dtype);
    coop_request_set_int(request, COOP_BUNDLE, "block_dim", THREADS);
    coop_request_set_int(request, COOP_BUNDLE, "items_per_thread", ITEMS);

    coop_request_set(request, coop_request_add(request, "load"), "symbol", "tile_load");
    coop_request_set(request, coop_request_add(request, "sum"), "symbol", "tile_sum");
    coop_request_set(request, coop_request_add(request, "store"), "symbol", "tile_store");
    return request;
}

/* A frontend with a linker of its own would hand it the artifact's data, which is LTO-IR. */
static void time_request(CoopClient *client, const char *arch, const char *dtype, int calls, const char *what)
{
    CoopArtifact *artifact = NULL;
    double began = now_ms();
    for (int i = 0; i < calls; i++) {
        coop_artifact_free(artifact);
        CoopRequest *request = ask_for_primitives(arch, dtype);
        check(coop_compile(client, request, &artifact, &error), "asking coopd");
        coop_request_free(request);
    }
    printf("%9.2f ms  %s (%s)\n", (now_ms() - began) / calls, what, coop_artifact_info(artifact)->cache);
    coop_artifact_free(artifact);
}

static CoopArtifact *link_kernel(CoopClient *client, const char *arch)
{
    double began = now_ms();
    CoopRequest *request = ask_for_primitives(arch, "int32");
    coop_request_add_input(request, "demo.cu", "cuda", KERNEL, sizeof KERNEL - 1);
    CoopArtifact *cubin = NULL;
    check(coop_link(client, request, &cubin, &error), "linking the kernel");
    coop_request_free(request);
    size_t size = 0;
    coop_artifact_data(cubin, &size);
    printf("%9.2f ms  compile a kernel, and link it to a cubin of %zu bytes\n\n", now_ms() - began, size);
    return cubin;
}

static int input_at(int index)
{
    return index * 7919 % 1000 - 400;
}

/* Returns how many results differ from the host's. */
static int run_kernel(const CoopArtifact *cubin)
{
    static int data[BLOCKS * TILE];
    int sums[BLOCKS] = {0};
    for (int i = 0; i < BLOCKS * TILE; i++)
        sums[i / TILE] += data[i] = input_at(i);

    CoopKernel *kernel = NULL;
    check(coop_kernel_open(cubin, "sum_of_others", &kernel, &error), "finding the kernel");
    CoopArgument argument = coop_host_array(data, "int32", sizeof data / sizeof *data);
    CoopLaunch launch = {.grid = {BLOCKS, 1, 1}};
    check(coop_launch(kernel, &launch, &argument, 1, &error), "running the kernel");
    coop_kernel_close(kernel);

    int wrong = 0;
    for (int i = 0; i < BLOCKS * TILE; i++)
        wrong += data[i] != sums[i / TILE] - input_at(i);
    return wrong;
}

int main(void)
{
    const CoopGpuInfo *gpu = NULL;
    CoopError *no_gpu = NULL;
    const char *arch = coop_gpu_for(NULL, 0, &gpu, &no_gpu) == COOP_OK ? gpu->arch : "sm_90";
    CoopClient *client = NULL;
    check(coop_client_open(NULL, &client, &error), "opening a client");

    printf("A load, a sum and a store, %d threads x %d items, for %s:\n\n", THREADS, ITEMS, arch);
    time_request(client, arch, "float32", 1, "cold: start coopd, and compile for float32");
    time_request(client, arch, "int32", 1, "warm: compile for int32");
    time_request(client, arch, "int32", CACHED_CALLS, "cached: ask for int32 again");

    CoopArtifact *cubin = link_kernel(client, arch);
    for (int i = 0; i < coop_artifact_info(cubin)->primitive_count; i++)
        puts(coop_artifact_primitive(cubin, i)->declaration);
    putchar('\n');

    int wrong = gpu ? run_kernel(cubin) : 0;
    if (!gpu)
        printf("Not run, as there is no usable GPU: %s\n", no_gpu->message);
    else if (wrong)
        printf("Ran it on %s: %d results are WRONG.\n", gpu->name, wrong);
    else
        printf("Ran it on %s: all %d results are right.\n", gpu->name, BLOCKS * TILE);
    coop_error_free(no_gpu);
    coop_artifact_free(cubin);
    coop_client_close(client);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
