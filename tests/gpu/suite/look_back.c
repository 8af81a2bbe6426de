/* next_tile and grid_prefix on far more tiles than a GPU has room for at once. The sums of floats do round,
 * and must give the bits of a fold from left to right. */
#include "tests/gpu/suite/suite.h"

#include <string.h>

enum { TILES = 200000, GUARD = 256 };

static const char *const grids[] = {
    "grid_prefix block_dim=128",
    "grid_prefix block_dim=32 dtype=float32",
    "grid_prefix block_dim=17 dtype=complex128 initial_value",
    "grid_prefix block_dim=1024 dtype=int64 operator=bit_xor initial_value",
    "grid_prefix block_dim=8x8 dtype=uint8 operator=affine initial_value",
    "grid_prefix block_dim=256 dtype=opaque16/4 operator=matrix initial_value",
    "grid_prefix block_dim=64 dtype=opaque32/8 operator=affine initial_value",
    "grid_prefix block_dim=1 dtype=opaque12/4 operator=affine initial_value",
};

static Value draw_aggregate(Dtype dtype, Random *random)
{
    if (!is_floating(dtype))
        return value_draw(dtype, ARBITRARY, random);
    double real = random_below(random, 1 << 30) / 7e8;
    return from_floating(dtype, real, 1 / (real + 1));
}

static bool check_prefixes(const Spec *spec, const uint8_t *aggregates, const uint8_t *prefixes,
                           CoopBytes *report)
{
    Dtype dtype = spec_dtype(spec);
    Value expected = {0}, aggregate = {0};
    if (has(spec, INITIAL_VALUE))
        memcpy(expected.bytes, aggregates + TILES * dtype.size, dtype.size);
    for (int tile = 0; tile < TILES; tile++) {
        if (memcmp(prefixes + tile * dtype.size, expected.bytes, dtype.size) != 0) {
            coop_bytes_printf(report, "    the prefix of tile %d is wrong\n", tile);
            return false;
        }
        memcpy(aggregate.bytes, aggregates + tile * dtype.size, dtype.size);
        expected = value_combine(dtype, word(spec, OPERATION, "sum"), expected, aggregate);
    }
    return true;
}

static bool run_grid(const Spec *spec, const void *cubin, size_t state_size, Random random, CoopBytes *report)
{
    Dtype dtype = spec_dtype(spec);
    size_t size = (size_t)(TILES + 1) * dtype.size;
    AUTO_FREE uint8_t *aggregates = NEW(uint8_t, size), *prefixes = NEW(uint8_t, size);
    AUTO_FREE uint8_t *state = NEW(uint8_t, state_size + GUARD);
    for (size_t at = 0; at < size; at += dtype.size)
        memcpy(aggregates + at, draw_aggregate(dtype, &random).bytes, dtype.size);

    AUTO(kernel_unload) Kernel kernel = {.blocks = TILES};
    spec_dimensions(spec, BLOCK_DIM, kernel.block_dim);
    AUTO(gpu_free) CUdeviceptr on_state = 0, on_aggregates = 0, on_prefixes = 0;
    if (!kernel_load(&kernel, cubin, report) || !gpu_upload(&on_state, state, state_size + GUARD, report) ||
        !gpu_upload(&on_aggregates, aggregates, size, report) ||
        !gpu_upload(&on_prefixes, prefixes, size, report) ||
        !kernel_launch(&kernel, (void *[]){&on_state, &on_aggregates, &on_prefixes}, report) ||
        !GPU(report, cuMemcpyDtoH, prefixes, on_prefixes, size) ||
        !GPU(report, cuMemcpyDtoH, state, on_state + state_size, GUARD))
        return false;
    if (memcmp(state, (uint8_t[GUARD]){0}, GUARD) == 0)
        return check_prefixes(spec, aggregates, prefixes, report);
    coop_bytes_puts(report, "    memory past the manifest's state changed\n");
    return false;
}

static Verdict grid_job(void *context, int job, CoopBytes *report)
{
    const Suite *suite = context;
    if (!is_sampled(suite, job))
        return SKIPPED;
    Bundle bundle = {.count = 2, .specs = {spec_parse(grids[job]), spec_parse("next_tile")}};
    AUTO_REQUEST CoopRequest *request = bundle_request(&bundle);
    AUTO_ARTIFACT CoopArtifact *artifact = ask_daemon(coop_compile, request, suite->arch, report);
    if (!artifact)
        return FAILED;

    Dtype dtype = spec_dtype(bundle.specs);
    AUTO_BYTES CoopBytes source = {0}, cubin = {0};
    coop_bytes_printf(
        &source,
        "#include \"tests/gpu/kernels/sweep.cuh\"\n#define SIZE %d\n#define ALIGN %d\n#define SEEDED %d\n",
        dtype.size, dtype.align, has(bundle.specs, INITIAL_VALUE));
    declare_primitives(&source, artifact, "primitive_");
    define_functions(&source, bundle.specs, 0);
    coop_bytes_puts(&source, "#include \"tests/gpu/kernels/look_back.cuh\"\n");
    Code code = artifact_code(artifact);
    if (!build_kernel(bundle_target(&bundle, suite->gpu.arch), must(source.data), &code, 1, &cubin, report))
        return FAILED;
    const CoopPrimitiveInfo *primitive = coop_artifact_primitive(artifact, 0);
    size_t state_size = primitive->state_bytes + TILES * primitive->state_bytes_per_tile;
    return suite->link_only || run_grid(bundle.specs, cubin.data, state_size, (Random){suite->seed}, report)
               ? PASSED
               : FAILED;
}

static void name_job(void *context, int job, CoopBytes *name)
{
    (void)context;
    coop_bytes_puts(name, grids[job]);
}

int run_look_back(const Suite *suite)
{
    return pool_run(&(Jobs){.title = "look-back over large grids",
                            .count = COUNT_OF(grids),
                            .limit = 120,
                            .context = (void *)suite,
                            .run = grid_job,
                            .name = name_job});
}
