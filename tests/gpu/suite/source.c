/* Writes a bundle's kernel from the parts in kernels/sweep.cuh, and builds it. */
#include "proto/host/files.h"
#include "tests/gpu/suite/bundle.h"

#include <string.h>

static bool takes_storage(const Spec *spec)
{
    return has(spec, STORAGE) && !spec_is_storage_free(spec);
}

/* A wrong prototype links silently, and a wrong count makes a frontend reserve too little. */
static bool signature_matches(const Trial *trial, const CoopArtifact *artifact, int index, CoopBytes *report)
{
    const CoopPrimitiveInfo *primitive = coop_artifact_primitive(artifact, index);
    int first = primitive->param_count - trial->param_count;
    bool matches = first == takes_storage(trial->spec);
    for (int i = 0; matches && i < trial->param_count; i++) {
        const CoopParamInfo *given = coop_artifact_param(artifact, index, first + i);
        const Param *param = &trial->params[trial->order[i]];
        bool is_state = trial->order[i] == STATE || trial->order[i] == OPERATOR_STATE;
        bool counted = (param->passing == ARRAY || param->passing == SINGLE) && !is_state;
        matches = strcmp(given->name, names[trial->order[i]]) == 0 &&
                  (given->pointer == 0) == (param->passing == BY_VALUE) &&
                  (!counted || given->count == param->count);
    }
    if (!matches)
        coop_bytes_printf(report, "    the manifest's parameters are not the contract's: %s\n",
                          primitive->declaration);
    return matches;
}

static bool is_local(const Trial *trial, const Param *param)
{
    return (param->passing == ARRAY || param->passing == SINGLE) && !has(trial->spec, IN_MEMORY);
}

static void write_locals(CoopBytes *source, const Trial *trial)
{
    static const char *const words[] = {
        [1] = "char", [2] = "short", [4] = "int", [8] = "long long", [16] = "int4"};
    for (int i = 0; i < trial->param_count; i++) {
        const Param *param = &trial->params[trial->order[i]];
        Dtype dtype = param->dtype;
        if (is_local(trial, param) && !param->overlays)
            coop_bytes_printf(source, "    Local<%s, %d, %d> at_%d(frame.at(%d));\n", words[dtype.align],
                              dtype.size / dtype.align, param->count, param->offset, param->offset);
    }
}

static void write_call(CoopBytes *source, const Trial *trial, int index)
{
    bool numba = is(trial->spec, ABI, "numba");
    coop_bytes_printf(source, "    %sprimitive_%d(%s%s", numba ? "frame.header().status = " : "", index,
                      numba ? "nullptr, " : "", takes_storage(trial->spec) ? "storage.pointer(), " : "");
    for (int i = 0; i < trial->param_count; i++) {
        const Param *param = &trial->params[trial->order[i]];
        const char *form = param->passing == BY_VALUE ? "frame.number(%d)"
                           : param->passing == WINDOW ? "frame.window(%d)"
                           : is_local(trial, param)   ? "at_%d.pointer()"
                                                      : "frame.at(%d)";
        coop_bytes_printf(source, form, param->offset);
        coop_bytes_puts(source, i + 1 < trial->param_count ? ", " : ");\n");
    }
}

void define_functions(CoopBytes *source, const Spec *spec, int index)
{
    const char *kind = has(spec, STATEFUL) ? "STATEFUL_" : "";
    if (has_custom_operator(spec))
        coop_bytes_printf(source, "DEFINE_%sOPERATOR(custom_%d, %s, %d)\n", kind, index,
                          spec->values[OPERATION], spec_operand(spec).size);
    if (has_custom_test(spec))
        coop_bytes_printf(source, "DEFINE_%sTEST(custom_test_%d)\n", kind, index);
}

static void write_step(CoopBytes *source, const Trial *trial, const CoopPrimitiveInfo *primitive, int index)
{
    const Spec *spec = trial->spec;
    define_functions(source, spec, index);
    coop_bytes_printf(source, "static INLINE void step_%d(Frame<Launch, %d, %d, %d> frame)\n{\n", index,
                      trial->threads, trial->group_size, trial->frame_size);
    coop_bytes_puts(source, "    if (!frame.image || frame.idles())\n        return;\n");
    write_locals(source, trial);
    if (takes_storage(spec))
        coop_bytes_printf(source, "    Storage<%d, %d, %d> storage;\n", trial->threads,
                          (int)primitive->storage_size, (int)primitive->storage_align);
    write_call(source, trial, index);
    if (takes_storage(spec))
        coop_bytes_printf(source, "    %sstorage.reuse(frame.header());\n",
                          is(spec, AUTO_SYNC, "false") ? "__syncthreads();\n    " : "");
    coop_bytes_puts(source, "    frame.header().returned = 1;\n}\n");
}

static void write_kernel(CoopBytes *source, const Bundle *bundle)
{
    coop_bytes_printf(
        source,
        "extern \"C\" __global__ void __launch_bounds__(%d) kernel(Images images)\n{\n"
        "#pragma unroll 1\n"
        "    for (int call = Launch::first_call(); call < Launch::first_call() + ROUNDS; call++) {\n",
        spec_threads(bundle->specs));
    for (int i = 0; i < bundle->count; i++)
        coop_bytes_printf(source, "        step_%d({images.of[%d], call});\n", i, i);
    coop_bytes_puts(source, "    }\n}\n");
}

bool bundle_build(Bundle bundle, const char *arch, const CoopArtifact *artifact, Code code, const char *path,
                  CoopBytes *report)
{
    AUTO_BYTES CoopBytes source = {0}, cubin = {0}, file = {0};
    coop_bytes_puts(&source, "#include \"tests/gpu/kernels/sweep.cuh\"\n");
    int cluster[3];
    spec_dimensions(bundle.specs, CLUSTER_DIM, cluster);
    coop_bytes_printf(&source, "using Launch = Grid<%d, %d, %d>;\n", cluster[0], cluster[1], cluster[2]);
    bool pasted = is(bundle.specs, FORMAT, "source");
    coop_bytes_append(&source, code.data, pasted ? code.size : 0);
    declare_primitives(&source, artifact, "primitive_");
    for (int i = 0; i < bundle.count; i++) {
        const CoopPrimitiveInfo *primitive = coop_artifact_primitive(artifact, i);
        Trial trial = trial_layout(&bundle.specs[i]);
        if (!signature_matches(&trial, artifact, i, report))
            return false;
        write_step(&source, &trial, primitive, i);
        if (takes_storage(trial.spec))
            bundle.dynamic_shared = (int)larger(
                bundle.dynamic_shared, primitive->storage_align + primitive->storage_size + STORAGE_GUARD);
    }
    write_kernel(&source, &bundle);

    bundle.static_shared = (int)coop_artifact_info(artifact)->shared_bytes;
    if (!build_kernel(bundle_target(&bundle, arch), must(source.data), &code, !pasted, &cubin, report))
        return false;
    if (memmem(cubin.data, cubin.size, "__assertfail", strlen("__assertfail"))) {
        coop_bytes_puts(report, "    the kernel can reach one of CUB's assertions\n");
        return false;
    }
    coop_bytes_append(&file, &bundle, sizeof bundle);
    coop_bytes_append(&file, cubin.data, cubin.size);
    if (file.failed || !coop_publish_file(path, file.data, file.size))
        err(2, "%s", path);
    return true;
}

const Bundle *bundle_read(const char *path, CoopBytes *file)
{
    if (!coop_read_file(path, 1 << 30, file))
        err(2, "%s", path);
    if (file->size <= sizeof(Bundle))
        errx(2, "%s is not a built bundle", path);
    return (const Bundle *)file->data;
}
