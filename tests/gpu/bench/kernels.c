/* Builds the kernels of a race. */
#include "proto/digest.h"
#include "proto/host/files.h"
#include "tests/gpu/bench/races.h"
#include "tests/gpu/suite/bundle.h"

#include <ctype.h>
#include <nvrtc.h>
#include <string.h>
#include <unistd.h>

static void include_kernel(CoopBytes *source, const Spec *spec)
{
    static const char *const integers[] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long long"};
    Dtype dtype = spec_dtype(spec);
    coop_bytes_printf(source, "using T = %s%s;\n", dtype.kind == UNSIGNED ? "unsigned " : "",
                      dtype.kind != REAL ? integers[dtype.size]
                      : dtype.size == 4  ? "float"
                                         : "double");
    coop_bytes_printf(source, "constexpr int THREADS = %d, GROUP_SIZE = %d, ITEMS = %d;\n#define op_%s\n",
                      spec_threads(spec), spec_group_size(spec), number(spec, ITEMS_PER_THREAD, 1),
                      family_of(spec)->op);
    coop_bytes_printf(source, "#define VALUE %s\n", has(spec, VALUE_DTYPE) ? "int" : "NullType");
    for (Name name = 0; name < OPTION_COUNT; name++)
        if (has(spec, name))
            coop_bytes_printf(source, "#define %s_%s\n", names[name], spec->values[name]);
    coop_bytes_puts(source, "#include \"tests/gpu/kernels/bench.cuh\"\n");
}

/* CUB's header for BlockRadixSort is block/block_radix_sort.cuh. */
static void include_class(CoopBytes *source, const char *class)
{
    coop_bytes_printf(source, "#include <cub/%s/", *class == 'B' ? "block" : "warp");
    for (const char *letter = class; *letter != '<'; letter++)
        coop_bytes_printf(source, letter > class && isupper(*letter) ? "_%c" : "%c", tolower(*letter));
    coop_bytes_puts(source, ".cuh>\n");
}

static void write_peers(CoopBytes *source, const Race *race)
{
    coop_bytes_puts(source, "#define ON_CUB\n#include <cub/thread/thread_reduce.cuh>\n");
    if (race_copies(race)) {
        include_class(source, "BlockLoad<");
        include_class(source, "BlockStore<");
    }
    for (int i = 0; i < race->count && !race_copies(race); i++)
        if (race->entrants[i].role == ON_CUB)
            include_class(source, race->entrants[i].name);
    include_kernel(source, &race->spec);
    for (int i = 0; i < race->count; i++)
        if (race->entrants[i].role == ON_CUB)
            coop_bytes_printf(source, "KERNEL(kernel%d, %s)\n", i, race->entrants[i].name);
}

/* Kernels on CUB take seconds each, so they are kept, under a name that covers all they depend on. */
static void identify_peers(CoopBytes *identity, const Race *race)
{
    static const char *const files[] = {"bench.cuh", "bench_rows.cuh", "bench_shape.h", "bench_steps.cuh"};
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    coop_bytes_printf(identity, "%d.%d\n", major, minor);
    write_peers(identity, race);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = must(coop_format("tests/gpu/kernels/%s", files[i]));
        AUTO_BYTES CoopBytes text = {0};
        if (!coop_read_file(path, 1 << 20, &text))
            err(2, "%s", path);
        coop_bytes_append(identity, text.data, text.size);
    }
}

char *entrant_path(const Race *race, int entrant, const char *directory, const char *arch)
{
    bool on_cub = race->entrants[entrant].role == ON_CUB;
    AUTO_BYTES CoopBytes identity = {0};
    if (on_cub)
        identify_peers(&identity, race);
    else
        race_name(race, &identity);
    CoopDigest digest = coop_digest(identity.data, identity.size);
    return must(coop_format("%s/%s-%s-%.16s.cubin", directory,
                            on_cub ? "peers" : race->entrants[entrant].name, arch,
                            coop_digest_hex(&digest).text));
}

/* Returns the index of the primitive that the race is about. */
static int bundle_for(const Race *race, Role role, Bundle *bundle)
{
    Spec spec = race->spec;
    if (role == PLAIN) {
        spec_set(&spec, VALID_ITEMS, "");
        spec_set(&spec, REVERSE, "");
        spec_set(&spec, HEADS, "");
    }
    if (role == CUBS)
        spec_set(&spec, IMPLEMENTATION, "cub");
    if (role == METHOD)
        spec_set(&spec, FORMAT, "source");
    *bundle = (Bundle){.count = race_copies(race) ? 2 : 1, .specs = {spec, spec}};
    if (!race_copies(race))
        return 0;
    bundle->specs[0].family = family_index("load");
    bundle->specs[1].family = family_index("store");
    return family_of(&spec) == &store_family;
}

static bool note_method(Race *race, const char *arch, CoopBytes *report)
{
    Bundle bundle;
    int index = bundle_for(race, DEFAULT, &bundle);
    AUTO_REQUEST CoopRequest *request = bundle_request(&bundle);
    race->method = ask_method(request, index, arch, report);
    return *race->method.text;
}

static bool build_on_coopd(const Race *race, int entrant, const char *arch, CoopBytes *cubin,
                           CoopBytes *report)
{
    const Entrant *who = &race->entrants[entrant];
    Bundle bundle;
    int index = bundle_for(race, who->role, &bundle);
    AUTO_REQUEST CoopRequest *request = bundle_request(&bundle);
    AUTO_ARTIFACT CoopArtifact *artifact = ask_daemon(coop_compile, request, arch, report);
    if (!artifact)
        return false;
    Code code = artifact_code(artifact);
    AUTO_BYTES CoopBytes source = {0};
    if (who->role == METHOD) {
        const char *method = find_method(code.data, index);
        coop_bytes_append(&source, code.data, method - (const char *)code.data);
        coop_bytes_printf(&source, "%s%s", who->name, strchr(method, ';'));
    }
    declare_primitives(&source, artifact, "primitive");
    include_kernel(&source, bundle.specs);
    coop_bytes_printf(&source, "KERNEL(kernel%d, Coopd)\n", entrant);
    return build_kernel(bundle_target(&bundle, arch), source.data, &code, who->role != METHOD, cubin, report);
}

static bool build_peers(const Race *race, const char *arch, CoopBytes *cubin, CoopBytes *report)
{
    AUTO_BYTES CoopBytes source = {0};
    write_peers(&source, race);
    return compile_source((Target){.arch = arch, .form = CUBIN}, source.data, cubin, report);
}

bool race_build(Race *race, const char *directory, const char *arch, CoopBytes *report)
{
    for (int i = 0; i < race->count; i++) {
        Role role = race->entrants[i].role;
        AUTO_BYTES CoopBytes cubin = {0};
        AUTO_FREE char *path = entrant_path(race, i, directory, arch);
        if (role == COPY || (role == ON_CUB && access(path, R_OK) == 0))
            continue;
        if (!(role == ON_CUB ? build_peers(race, arch, &cubin, report)
                             : build_on_coopd(race, i, arch, &cubin, report)))
            return false;
        if (!coop_publish_file(path, cubin.data, cubin.size))
            err(2, "%s", path);
    }
    return note_method(race, arch, report);
}
